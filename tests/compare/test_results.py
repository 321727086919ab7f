"""The comparison fails when it should."""

import unittest

from tests.compare.results import Difference, check_listing, check_results

MANUAL = """
| Feature | What was compared |
| --- | --- |
| Alike | Many things. |

| Feature | On Artemis | In Baton | Why |
| --- | --- | --- | --- |
| Unexplained | One thing. | Another. | |
| Explained | One thing. | Another. | A reason. |
"""


class Results(unittest.TestCase):
    def check(self, found, expected, listed=None):
        """Artemis's result for the scenario "s" is 1."""
        differences = {"s": Difference("Explained", listed)} if listed else {}
        reports = check_results(found, {"s": 1}, differences)
        self.assertEqual([report.splitlines()[0] for report in reports], expected)

    def test_the_recorded_result_passes(self):
        self.check({"s": 1}, [])

    def test_another_result_fails(self):
        self.check({"s": 2}, ["s differs"])
        self.check({"s": True}, ["s differs"])

    def test_a_listed_difference_passes_only_with_its_result(self):
        self.check({"s": 2}, [], listed=2)
        self.check({"s": 3}, ["s differs in another way"], listed=2)
        self.check({"s": 1}, ["s no longer differs: take it out of differences.toml"], listed=2)

    def test_a_scenario_that_broke_fails_even_if_listed(self):
        self.check({"s": {"broke": "why"}}, ["s broke:"], listed={"broke": "why"})

    def test_scenarios_and_records_must_pair_up(self):
        self.check(
            {"t": 1}, ["s has a recorded result, but no such scenario ran", "t has no recorded result"]
        )


class Listing(unittest.TestCase):
    def problems(self, name, row, result):
        return list(check_listing({"s": 1}, {name: Difference(row, result)}, MANUAL))

    def test_a_difference_needs_a_row_with_a_reason(self):
        self.assertEqual(self.problems("s", "Explained", 2), [])
        for row in ("Unexplained", "Alike", "Absent"):
            (problem,) = self.problems("s", row, 2)
            self.assertIn(f'no row "{row}"', problem)

    def test_a_difference_needs_a_recorded_result_that_is_another(self):
        self.assertIn("no recorded result", self.problems("t", "Explained", 2)[0])
        self.assertIn("the result that Artemis gives", self.problems("s", "Explained", 1)[0])
