"""Writes results into docs/performance.md."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from bench import report
from bench.results import Cells


def without_outdated(cells: Cells, published: str) -> Cells:
    """Leaves out the results that are older than the section's last run, unless it already shows them."""
    shown = re.findall(r"(?m)^- (\d{4}-.*? UTC): ", published)
    newest = max(shown, default="")
    return {key: cell for key, cell in cells.items() if cell.started in shown or cell.started > newest}


def labels(text: str) -> Counter[str]:
    return Counter(re.findall(r"(?m)^\| (.+?) \|", text))


def publish(cells: Cells, rows: Collection[str], page: Path) -> None:
    """Rewrites the sections that hold any of `rows`, or nothing if one of them would lose a row."""
    text, chart = page.read_text(), ""
    picture = page.with_suffix(".svg")
    for section in report.SECTIONS:
        if not any(row.key in rows for row in section.rows):
            continue
        found = re.search(rf"(?s)<!-- bench/run --publish: {section.name} -->\n(.*?)<!-- end -->", text)
        if found is None:
            raise SystemExit(f"{page} has lost the markers of the section {section.name}")
        current = without_outdated(section.own(cells), found[1])
        content = section.text(current)
        # A row that the benchmark no longer has may go.
        known = {report.label(row) for row in section.rows}
        if lost := [label for label in labels(found[1]) - labels(content) if label in known]:
            raise SystemExit(
                f"Nothing is published, since these rows of the section {section.name} have no current "
                f"results. Measure them too, or delete them from {page.name}:\n  " + "\n  ".join(lost)
            )
        if section.name == "pair":
            chart = report.chart(current)
            content = f"![The rows that have a target, as bars]({picture.name})\n\n{content}"
        text = text[: found.start(1)] + content + text[found.end(1) :]
    page.write_text(text)
    if chart:
        picture.write_text(chart)
