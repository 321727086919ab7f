"""The file of results: one line of JSON for each run, only ever appended to."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Result:
    started: str  # When the benchmark started. Only results with the same value are comparable.
    setup: str  # The command and the hardware.
    row: str
    system: str
    version: str = ""
    value: float | None = None
    note: str = ""  # Without a value, what went wrong.


@dataclass
class Cell:
    """The runs of one row on one system."""

    runs: list[Result]

    @property
    def started(self) -> str:
        return self.runs[0].started

    @property
    def values(self) -> list[float]:
        return [run.value for run in self.runs if run.value is not None]

    @property
    def failures(self) -> list[str]:
        return [run.note for run in self.runs if run.value is None]

    @property
    def median(self) -> float:
        return statistics.median(self.values)


Cells = dict[tuple[str, str], Cell]


def append(file: Path, result: Result) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as lines:
        lines.write(json.dumps({"format": 1} | asdict(result)) + "\n")


def latest(file: Path) -> Cells:
    """For each row and system, the runs of the last benchmark that measured it."""
    cells: Cells = {}
    for line in file.read_text().splitlines() if file.exists() else []:
        fields = json.loads(line)
        if fields.pop("format") != 1:
            raise SystemExit(f"{file} was written by a newer benchmark")
        result = Result(**fields)
        cell = cells.setdefault((result.row, result.system), Cell([]))
        cell.runs = [run for run in cell.runs if run.started == result.started] + [result]
    # A baseline says nothing about a Baton that it did not run beside.
    return {
        (row, system): cell
        for (row, system), cell in cells.items()
        if system != "baseline" or cells.get((row, "baton"), cell).started == cell.started
    }
