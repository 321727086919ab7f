"""The tables and the chart."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.results import Cell, Cells
from bench.rows import (
    ALONE,
    BROKERS,
    BUILDS,
    CLOUD_ROWS,
    COMPARED,
    COPIES_ROWS,
    CORE_ROWS,
    CPU,
    JMS_CASES,
    NAMES,
    PAIR_ROWS,
    PAIRS,
    PEERS,
    PROBE_ROWS,
    RATE,
    SITES,
    STANDBY_ROWS,
    THREE_NODES,
    Row,
    offers,
    with_by_products,
)
from bench.targets import Figures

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
    apart = "" if ours.started == theirs.started else " (separate runs)"
    return f"{number(float(f'{ratio:.2g}'))}×{apart}"


def verdict(cells: Cells, row: Row) -> str:
    return "; ".join(target.verdict(Figures(cells, row.key)) for target in row.targets)


def label(row: Row) -> str:
    return f"{row.title} ({row.unit})"


def grid(lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def table(
    cells: Cells, rows: list[Row], systems: tuple[str, ...], against: tuple[str, ...], targets: bool
) -> str:
    rows = [row for row in rows if any((row.key, system) in cells for system in systems)]
    headings = ["", *(NAMES[system] for system in systems), *(f"Against {NAMES[other]}" for other in against)]
    lines = [headings + ["Target"] * targets, ["---"] * (len(headings) + targets)]
    for row in rows:
        figures = [figure(cells.get((row.key, s))) if offers(row, s) else "not offered" for s in systems]
        ratios = [advantage(cells, row, other) for other in against]
        lines.append([label(row), *figures, *ratios] + [verdict(cells, row)] * targets)
    return grid(lines) if rows else ""


def cpu_table(cells: Cells, rows: Sequence[Row], systems: tuple[str, ...]) -> str:
    headings = [CPU, *(NAMES[system] for system in systems), "Baton's event loop", "Its share of Baton's (%)"]
    lines = []
    for row in rows:
        totals = [(f"{row.key}-cpu", system) for system in systems]
        if any(key in cells for key in totals):
            figures = [figure(cells.get(key)) if key[1] in row.systems else "not offered" for key in totals]
            loop = [figure(cells.get((f"{row.key}-{part}", "baton"))) for part in ("loop", "loop-share")]
            lines.append([row.title, *figures, *loop])
    return grid([headings, ["---"] * len(headings), *lines]) if lines else ""


def pair_tables(cells: Cells) -> str:
    rows = [*PAIR_ROWS, *CLOUD_ROWS]
    # Processor time has a table of its own.
    shown = [each for row in rows for each in ([row] if row.unit == RATE else with_by_products([row]))]
    limits = [row for row in rows if (row.key, "rocksdb") in cells or (row.key, "standalone") in cells]
    compared = [
        row
        for row in COMPARED
        if (row.key, "baseline") in cells and row not in PROBE_ROWS and not row.key.endswith("-share")
    ]
    text = table(cells, [row for row in shown if row.systems != ALONE], BROKERS, PEERS, targets=True)
    if any(system == "artemis" for _, system in cells):
        text += "Artemis's backup does not sync before the primary acknowledges.\n\n"
    text += table(cells, [row for row in shown if row.systems == ALONE], ALONE, (), targets=True)
    text += table(cells, limits, ("baton", "standalone", "rocksdb"), ("rocksdb",), targets=False)
    text += cpu_table(cells, rows, BROKERS)
    text += table(cells, list(PROBE_ROWS), BROKERS, (), targets=False)
    return text + table(cells, compared, BUILDS, ("baseline",), targets=False)


def copies_tables(cells: Cells) -> str:
    text = table(cells, [row for row in COPIES_ROWS if row.load], THREE_NODES, ("rabbitmq",), targets=True)
    text += table(cells, [row for row in COPIES_ROWS if not row.load], ALONE, (), targets=True)
    return text + cpu_table(cells, COPIES_ROWS, THREE_NODES)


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
            if ratio and core.started != amqp.started:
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
        {
            f"{NAMES[run.system]} {run.version}"
            for run in runs
            if run.version and run.system in (*BUILDS, *PEERS)
        }
    )
    text = ". ".join(["Medians, with ranges in brackets", *versions]) + ".\n\n"
    return text + "".join(
        f"- {started}: {setup}\n" for started, setup in sorted({(r.started, r.setup) for r in runs})
    )


@dataclass(frozen=True)
class Section:
    name: str  # In its marker on the page.
    rows: Sequence[Row]
    tables: Callable[[Cells], str]

    def own(self, cells: Cells) -> Cells:
        keys = {row.key for row in with_by_products(self.rows)}
        return {key: cell for key, cell in cells.items() if key[0] in keys}

    def text(self, cells: Cells) -> str:
        own = self.own(cells)
        return self.tables(own) + sources(own) if own else ""


SECTIONS = (
    Section("pair", (*PAIR_ROWS, *CLOUD_ROWS, *PROBE_ROWS), pair_tables),
    Section("copies", COPIES_ROWS, copies_tables),
    Section("standby", STANDBY_ROWS, standby_tables),
    Section("core", CORE_ROWS, core_tables),
)


def markdown(cells: Cells) -> str:
    return "\n".join(text for section in SECTIONS if (text := section.text(cells)))


def chart(cells: Cells) -> str:
    """Bars for the medians and lines for the ranges. Each row has its own scale."""
    left, width, y = 100, 520, 10
    shapes = []
    for row in PAIR_ROWS:
        bars = {s: cell for s in BROKERS if (cell := cells.get((row.key, s))) and cell.values}
        if len(bars) < 2 or not row.targets:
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
