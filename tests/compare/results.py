"""Artemis's recorded results, Baton's deliberate differences, and the checks against them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "artemis.json"
DIFFERENCES = HERE / "differences.toml"
MANUAL = HERE.parent.parent / "docs/clients.md"


@dataclass
class Difference:
    row: str
    result: object


def as_text(result):
    return json.dumps(result, ensure_ascii=False)


def same(one, other):
    """Unlike ==, this tells true from 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def broke(result):
    return isinstance(result, dict) and "broke" in result


def for_the_old_client(results):
    """The results of the set core, under the names that core-old gives them."""
    return {
        name.replace("core.", "core-old.", 1): result
        for name, result in results.items()
        if name.startswith("core.")
    }


def with_shared(stored):
    return for_the_old_client(stored) | stored


def without_shared(results):
    """A result of core-old is stored only where it is not that of core."""
    shared = for_the_old_client(results)
    return {
        name: result
        for name, result in results.items()
        if not (name in shared and same(result, shared[name]))
    }


def read_recorded():
    return with_shared(json.loads(RECORDED.read_text()))


def write_recorded(results):
    """One scenario a line, so that a change reads well in a diff."""
    lines = [
        f"{as_text(name)}: {as_text(result)}" for name, result in sorted(without_shared(results).items())
    ]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def expand(pattern):
    """The names that a pattern such as "{core,core-old}.x.{a,b}" stands for, as in a shell."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [before + choice + rest for choice in braces[1].split(",") for rest in expand(after)]


def parse_differences(text):
    differences = {}
    for row, scenarios in tomllib.loads(text).items():
        for pattern, result in scenarios.items():
            for name in expand(pattern):
                if name in differences:
                    raise ValueError(f"{DIFFERENCES.name} lists {name} twice")
                differences[name] = Difference(row, json.loads(result))
    return differences


def read_differences():
    return parse_differences(DIFFERENCES.read_text())


def explained_rows(manual):
    """The first cell of each row that gives a reason, in the tables whose last column is "Why"."""
    rows = set()
    for table in re.findall(r"^\|.*\| Why \|\n\|.*\n((?:\|.*\n)+)", manual, re.MULTILINE):
        rows.update(re.findall(r"^\| (.+?) \|(?:.*\|)? [^|\s][^|\n]* \|$", table, re.MULTILINE))
    return rows


def check_listing(recorded, differences, manual):
    """Yields what is wrong with the list of differences itself."""
    for row in sorted({difference.row for difference in differences.values()} - explained_rows(manual)):
        yield f'{MANUAL.name} has no row "{row}" that gives a reason under "Why"'
    for name, difference in differences.items():
        if name not in recorded:
            yield f"{name} is in {DIFFERENCES.name}, but has no recorded result"
        elif same(difference.result, recorded[name]):
            yield f"{name} is in {DIFFERENCES.name} with the result that Artemis gives"


def check_results(results, recorded, differences):
    """Yields a report for each result that is not the expected one, and each that is missing."""
    for name in sorted(recorded.keys() - results.keys()):
        yield f"{name} has a recorded result, but no such scenario ran"
    for name, result in sorted(results.items()):
        if broke(result):
            yield f"{name} broke:\n{result['broke']}"
        elif name not in recorded:
            yield f"{name} has no recorded result\n  now:      {as_text(result)}"
        elif name not in differences:
            if not same(result, recorded[name]):
                yield f"{name} differs\n  Artemis:  {as_text(recorded[name])}\n  now:      {as_text(result)}"
        elif same(result, recorded[name]):
            yield f"{name} no longer differs: take it out of {DIFFERENCES.name}"
        elif not same(result, differences[name].result):
            yield (
                f"{name} differs in another way\n  Artemis:  {as_text(recorded[name])}\n"
                f"  listed:   {as_text(differences[name].result)}\n  now:      {as_text(result)}"
            )
