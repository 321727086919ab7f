"""What Baton is meant to reach in a row, and whether the results show it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.results import Cell, Cells


class NotJudged(Exception):
    """The results lack what a target needs."""


@dataclass(frozen=True)
class Figures:
    """The results, as seen from one row."""

    cells: Cells
    row: str

    def _cell(self, row: str, system: str) -> Cell:
        cell = self.cells.get((row, system))
        if cell is None or not cell.values:
            raise NotJudged
        return cell

    def median(self, row: str = "") -> float:
        """Baton's, in this row or another."""
        return self._cell(row or self.row, "baton").median

    def of(self, system: str) -> Cell:
        """Another system's runs count only beside Baton's, since a machine's speed drifts."""
        cell = self._cell(self.row, system)
        if cell.started != self._cell(self.row, "baton").started:
            raise NotJudged
        return cell

    def rounds(self, system: str) -> list[tuple[float, float]]:
        """Baton's value and the other system's, for each round."""
        ours, theirs = self.of("baton").values, self.of(system).values
        if len(ours) != len(theirs):
            raise NotJudged
        return list(zip(ours, theirs, strict=True))


@dataclass(frozen=True)
class Target:
    text: str
    met: Callable[[Figures], bool]

    def verdict(self, figures: Figures) -> str:
        ours = figures.cells.get((figures.row, "baton"))
        try:
            met = not (ours and ours.failures) and self.met(figures)
        except NotJudged:
            return f"{self.text}: not judged"
        return f"{self.text}: {'met' if met else '**missed**'}"


def at_most(limit: float, unit: str) -> Target:
    return Target(f"at most {limit:,g} {unit}", lambda figures: figures.median() <= limit)


def half_of(key: str, name: str) -> Target:
    return Target(f"half the {name} rate", lambda figures: figures.median() >= figures.median(key) / 2)


def times(factor: float, name: str, *systems: str) -> Target:
    """A rate of at least `factor` times that of the fastest of these systems."""
    return Target(
        f"{factor:g}× {name}",
        lambda figures: figures.median() >= factor * max(figures.of(system).median for system in systems),
    )


NONE = Target("none", lambda figures: figures.median() == 0)
STEADY = Target("at least 90%", lambda figures: figures.median() >= 90)
LEVEL = Target("at most 110%", lambda figures: figures.median() <= 110)
UNDER_A_SECOND = Target("under 1,000 ms", lambda figures: figures.median() < 1000)
KEEPS_UP = Target("within 1% of that", lambda figures: figures.median() >= 19_800)
AHEAD_OF_ARTEMIS = Target("ahead of Artemis", lambda figures: figures.median() > figures.of("artemis").median)
ALWAYS_BELOW_ARTEMIS = Target(
    "below Artemis in every round",
    lambda figures: all(ours < theirs for ours, theirs in figures.rounds("artemis")),
)
BELOW_BASELINE = Target(
    "at most 0.7× the baseline", lambda figures: figures.median() <= 0.7 * figures.of("baseline").median
)
