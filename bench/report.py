"""The tables and the chart."""

import re
from contextlib import suppress
from pathlib import Path

from bench.results import Cell, Cells
from bench.rows import (
    ALONE,
    BROKERS,
    COPIES_ROWS,
    CORE_ROWS,
    CPU,
    JMS_CASES,
    NAMES,
    PAIR_ROWS,
    PAIRS,
    PEERS,
    RATE,
    SITES,
    STANDBY_ROWS,
    THREE_NODES,
    Row,
)

COLOURS = {"baton": "#0b6e99", "artemis": "#c98a1b", "rabbitmq": "#8a8f98"}


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def figure(cell: Cell | None) -> str:
    if cell is None:
        return "not run"
    parts = []
    if cell.values:
        parts.append(number(cell.median))
        if len(cell.values) > 1:
            parts.append(f"({number(min(cell.values))}–{number(max(cell.values))})")
        elif not cell.failures and cell.runs[0].note:
            parts.append(f"({cell.runs[0].note})")
    if cell.failures:
        parts.append(f"failed {len(cell.failures)} of {len(cell.runs)}: {cell.failures[0]}")
    return re.sub(r"[|<]", r"\\\g<0>", " ".join(parts))


def advantage(cells: Cells, row: Row, other: str) -> str:
    """How many times better Baton is."""
    ours, theirs = cells.get((row.key, "baton")), cells.get((row.key, other))
    if not (ours and theirs and ours.values and theirs.values and ours.median and theirs.median):
        return ""
    ratio = ours.median / theirs.median if row.unit == RATE else theirs.median / ours.median
    apart = "" if ours.runs[0].started == theirs.runs[0].started else " (separate runs)"
    return f"{number(float(f'{ratio:.2g}'))}×{apart}"


def verdict(cells: Cells, row: Row) -> str:
    if row.target is None:
        return ""
    medians = {key: cell.median for key, cell in cells.items() if cell.values}
    ours = cells.get((row.key, "baton"))
    with suppress(KeyError):
        met = not (ours and ours.failures) and row.target.met(
            lambda key, system: medians[key or row.key, system]
        )
        return f"{row.target.text}: {'met' if met else '**missed**'}"
    return f"{row.target.text}: not judged"


def grid(lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def table(
    cells: Cells, rows: list[Row], systems: tuple[str, ...], against: tuple[str, ...], targets: bool
) -> str:
    rows = [row for row in rows if any((row.key, system) in cells for system in systems)]
    headings = ["", *(NAMES[system] for system in systems), *(f"Against {NAMES[other]}" for other in against)]
    lines = [headings + ["Target"] * targets, ["---"] * (len(headings) + targets)]
    for row in rows:
        figures = [figure(cells.get((row.key, s))) if s in row.systems else "not offered" for s in systems]
        ratios = [advantage(cells, row, other) for other in against]
        lines.append([f"{row.title} ({row.unit})", *figures, *ratios] + [verdict(cells, row)] * targets)
    return grid(lines) if rows else ""


def pair_tables(cells: Cells) -> str:
    limits = [row for row in PAIR_ROWS if (row.key, "rocksdb") in cells or (row.key, "standalone") in cells]
    text = table(cells, [row for row in PAIR_ROWS if row.systems != ALONE], BROKERS, PEERS, targets=True)
    if any(system == "artemis" for _, system in cells):
        text += "Artemis's backup does not sync before the primary acknowledges.\n\n"
    text += table(cells, [row for row in PAIR_ROWS if row.systems == ALONE], ALONE, (), targets=True)
    return text + table(cells, limits, ("baton", "standalone", "rocksdb"), ("rocksdb",), targets=False)


def copies_tables(cells: Cells) -> str:
    text = table(cells, [row for row in COPIES_ROWS if row.load], THREE_NODES, ("rabbitmq",), targets=True)
    return text + table(cells, [row for row in COPIES_ROWS if not row.load], ALONE, (), targets=True)


def standby_tables(cells: Cells) -> str:
    return table(cells, list(STANDBY_ROWS), SITES, (), targets=True)


def protocols_table(cells: Cells) -> str:
    """Baton's processor time over Core and over AMQP. The rates are there since it falls as they rise."""
    headings = ["Baton", f"Core ({CPU})", f"AMQP ({CPU})", "Core to AMQP"]
    headings += ["Core (messages/s)", "AMQP (messages/s)", "Target"]
    lines = []
    for case in JMS_CASES:
        both = (case, case.over_amqp)
        core, amqp = (cells.get((each.key("cpu"), "baton")) for each in both)
        if case.protocol == "core" and core and amqp:
            ratio = f"{core.median / amqp.median:.2f}×" if core.values and amqp.values and amqp.median else ""
            if ratio and core.runs[0].started != amqp.runs[0].started:
                ratio += " (separate runs)"
            rates = [figure(cells.get((each.key("rate"), "baton"))) for each in both]
            _, cpu = case.rows()
            lines.append([case.title, figure(core), figure(amqp), ratio, *rates, verdict(cells, cpu)])
    return grid([headings, ["---"] * len(headings), *lines]) if lines else ""


def core_tables(cells: Cells) -> str:
    rows = [case.rows() for case in JMS_CASES if case.protocol == "core"]
    text = table(cells, [rate for rate, _ in rows], PAIRS, ("artemis",), targets=True)
    text += table(cells, [cpu for _, cpu in rows], PAIRS, ("artemis",), targets=False)
    return text + protocols_table(cells)


def sources(cells: Cells) -> str:
    runs = [run for cell in cells.values() for run in cell.runs]
    versions = sorted(
        {f"{NAMES[run.system]} {run.version}" for run in runs if run.version and run.system in BROKERS}
    )
    text = ". ".join(["Medians, with ranges in brackets", *versions]) + ".\n\n"
    return text + "".join(
        f"- {started}: {setup}\n" for started, setup in sorted({(r.started, r.setup) for r in runs})
    )


def sections(cells: Cells) -> dict[str, str]:
    """The text of each section that has results, by the name in its marker."""
    texts = {}
    for name, rows, tables in (
        ("pair", PAIR_ROWS, pair_tables),
        ("copies", COPIES_ROWS, copies_tables),
        ("standby", STANDBY_ROWS, standby_tables),
        ("core", CORE_ROWS, core_tables),
    ):
        keys = {row.key for row in rows}
        if own := {key: cell for key, cell in cells.items() if key[0] in keys}:
            texts[name] = tables(own) + sources(own)
    return texts


def markdown(cells: Cells) -> str:
    return "\n".join(sections(cells).values())


def chart(cells: Cells) -> str:
    """Bars for the medians and lines for the ranges. Each row has its own scale."""
    left, width, y = 100, 520, 10
    shapes = []
    for row in PAIR_ROWS:
        bars = {s: cell for s in BROKERS if (cell := cells.get((row.key, s))) and cell.values}
        if len(bars) < 2 or row.target is None:
            continue
        better = "more" if row.unit == RATE else "less"
        title = f"{row.title.replace('`', '')} ({row.unit}, {better} is better)"
        shapes.append(f'<text x="10" y="{y + 14}" font-weight="bold">{title}</text>')
        y += 22
        scale = width / max(1e-9, *(max(cell.values) for cell in bars.values()))
        for system, cell in bars.items():
            low, high = left + scale * min(cell.values), left + scale * max(cell.values)
            length, colour = scale * cell.median, COLOURS[system]
            shapes += [
                f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{NAMES[system]}</text>',
                f'<rect x="{left}" y="{y}" width="{length:.1f}" height="15" fill="{colour}"/>',
                f'<path d="M{low:.1f} {y + 7.5}H{high:.1f}" stroke="#222"/>',
                f'<text x="{high + 6:.1f}" y="{y + 12}">{number(cell.median)}</text>',
            ]
            y += 19
        y += 10
    font = 'font-family="sans-serif" font-size="12"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {y}" {font}>'
    return "\n".join([frame, f'<rect width="700" height="{y}" fill="#fff"/>', *shapes, "</svg>\n"])


def publish(cells: Cells, page: Path) -> None:
    """Rewrites each section that has results, between its markers. The chart goes beside the page."""
    text = page.read_text()
    for name, content in sections(cells).items():
        found = re.search(rf"(?s)<!-- bench/run --publish: {name} -->\n(.*?)<!-- end -->", text)
        if found is None:
            raise SystemExit(f"{page} has lost the markers of the section {name}")
        heading = ""
        if name == "pair":
            picture = page.with_suffix(".svg")
            picture.write_text(chart(cells))
            heading = f"![The rows that have a target, as bars]({picture.name})\n\n"
        text = text[: found.start(1)] + heading + content + text[found.end(1) :]
    page.write_text(text)
