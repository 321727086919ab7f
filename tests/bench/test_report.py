"""The benchmark's verdicts, and what it publishes."""

import tempfile
import unittest
from pathlib import Path

from bench import report, results
from bench.publish import publish
from bench.rows import ROWS, chosen

MONDAY, TUESDAY, WEDNESDAY = (f"2026-01-0{day} 12:00:00 UTC" for day in (5, 6, 7))


class ReportTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file, self.page = folder / "results.jsonl", folder / "page.md"
        self.page.write_text(
            "".join(f"<!-- bench/run --publish: {each.name} -->\n<!-- end -->\n" for each in report.SECTIONS)
        )

    def add(self, started: str, row: str, **systems: list[float | None]) -> None:
        for system, values in systems.items():
            for value in values:
                results.append(self.file, results.Result(started, "setup", row, system, "1", value))

    def verdict(self, row: str) -> str:
        return report.verdict(results.latest(self.file), ROWS[row])

    def publish(self, *rows: str) -> str:
        publish(results.latest(self.file), chosen(rows), self.page)
        return self.page.read_text()

    def test_p99_is_judged_round_by_round(self) -> None:
        self.add(MONDAY, "p99", baton=[1, 5, 1], artemis=[2, 6, 2])
        self.assertEqual(self.verdict("p99"), "below Artemis in every round: met")
        self.add(TUESDAY, "p99", baton=[1, 3, 1], artemis=[6, 2, 6])
        self.assertEqual(self.verdict("p99"), "below Artemis in every round: **missed**")
        self.add(WEDNESDAY, "p99", baton=[1, 1, 1], artemis=[2, None, 2])
        self.assertEqual(self.verdict("p99"), "below Artemis in every round: not judged")

    def test_the_faster_peer_counts_and_only_from_the_same_run(self) -> None:
        self.add(MONDAY, "large", baton=[150], artemis=[50], rabbitmq=[100])
        self.assertEqual(self.verdict("large"), "1.5× the faster peer: met")
        self.add(TUESDAY, "large", baton=[150], artemis=[50], rabbitmq=[101])
        self.assertEqual(self.verdict("large"), "1.5× the faster peer: **missed**")
        self.add(WEDNESDAY, "large", baton=[900])
        self.assertEqual(self.verdict("large"), "1.5× the faster peer: not judged")

    def test_a_baseline_counts_only_beside_the_build_that_it_ran_with(self) -> None:
        self.add(MONDAY, "kill", baton=[69], baseline=[100])
        self.assertIn("0.7× the baseline: met", self.verdict("kill"))
        self.add(TUESDAY, "kill", baton=[71], baseline=[100])
        self.assertIn("0.7× the baseline: **missed**", self.verdict("kill"))
        self.add(WEDNESDAY, "kill", baton=[10])
        self.assertIn("0.7× the baseline: not judged", self.verdict("kill"))
        self.assertNotIn("Baseline", report.markdown(results.latest(self.file)))

    def test_only_the_chosen_rows_sections_are_published(self) -> None:
        self.add(MONDAY, "seed", baton=[777])
        self.add(TUESDAY, "small", baton=[888])
        page = self.publish("small")
        self.assertIn("888", page)
        self.assertNotIn("777", page)

    def test_results_older_than_the_page_do_not_replace_its_figures(self) -> None:
        self.add(TUESDAY, "small", baton=[888])
        page = self.publish("small")
        self.file.unlink()
        self.add(MONDAY, "small", baton=[777])
        self.add(WEDNESDAY, "tls", baton=[999])
        with self.assertRaisesRegex(SystemExit, "100-byte messages"):
            self.publish("tls")
        self.assertEqual(self.page.read_text(), page)

    def test_a_section_keeps_the_results_that_it_shows(self) -> None:
        for started, row, value in ((MONDAY, "small", 777), (TUESDAY, "tls", 888), (WEDNESDAY, "large", 999)):
            self.add(started, row, baton=[value])
            page = self.publish(row)
        for figure in ("777", "888", "999"):
            self.assertIn(figure, page)
