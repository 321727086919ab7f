"""The comparison fails when it should."""

import unittest

from tests.compare.results import (
    Difference,
    check_listing,
    check_results,
    parse_differences,
    with_shared,
    without_shared,
)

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

    def test_braces_list_one_difference_for_several_names(self):
        differences = parse_differences('[Row]\n"{core,core-old}.s.{a,b}" = "2"\n"jms.s" = "2"')
        names = ["core.s.a", "core.s.b", "core-old.s.a", "core-old.s.b", "jms.s"]
        self.assertEqual(differences, dict.fromkeys(names, Difference("Row", 2)))

    def test_a_name_is_listed_once(self):
        with self.assertRaisesRegex(ValueError, "core.s twice"):
            parse_differences('[Row]\n"{jms,core}.s" = "2"\n"core.s" = "3"')


class Storage(unittest.TestCase):
    def test_the_old_client_has_a_line_only_where_it_differs(self):
        stored = {"core.alike": 1, "core.unlike": 1, "core-old.unlike": True, "jms.alike": 1}
        results = stored | {"core-old.alike": 1}
        self.assertEqual(without_shared(results), stored)
        self.assertEqual(with_shared(stored), results)
        self.assertIs(with_shared(stored)["core-old.unlike"], True)
