"""Plants each bug of planted_bugs.toml, and fails unless the simulator catches it. See scripts/plant-bugs.

Only the edited files are compiled. They are linked ahead of the libraries, so that their functions
replace the originals. The sources and the build are left as they are.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
RANDOM_RUNS = {
    "one queue": "Simulator.RandomFaultsLose*",
    "mixed": "Simulator.RandomFaultsBreak*",
    "standby": "Simulator.RandomFaultsDuringSite*",
    "disasters": "Simulator.RandomFaultsAndDisasters*",
}


class Failure(Exception):
    pass


def edited_sources(bug):
    """Returns the text of each file with the bug in it. Any run of white space matches any other."""
    sources = {}
    for edit in bug["edits"]:
        name = edit["file"]
        text = sources.get(name) or (ROOT / name).read_text()
        found = list(re.finditer(r"\s+".join(map(re.escape, edit["old"].split())), text))
        if len(found) != 1:
            raise Failure(f"{name} has {len(found)} places like: {edit['old']}")
        sources[name] = text[: found[0].start()] + edit["new"] + text[found[0].end() :]
    return sources


class Build:
    """The commands that made the simulator."""

    def __init__(self, directory):
        self.directory = directory.resolve()
        self.program = self.directory / "sim_tests"
        self.commands = self.run(["ninja", "-t", "commands", "sim_tests"]).splitlines()

    def run(self, command):
        done = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        if done.returncode != 0:
            raise Failure(f"it does not build:\n{done.stdout}{done.stderr}")
        return done.stdout

    def compile(self, name, source):
        bundle = "unity_" + str(Path(name).parent).replace("/", "_") + "_cxx.cxx"
        words = shlex.split(next(line for line in self.commands if line.endswith(bundle)))
        output = source.with_suffix(".o")
        self.run([*words[: words.index("-MD")], "-w", "-c", source, "-o", output])
        return output

    def link(self, objects, program):
        words = [word for word in shlex.split(self.commands[-1]) if word not in (":", "&&")]
        words[words.index("-o") + 1] = program
        self.run([words[0], "-Wl,--allow-multiple-definition", *objects, *words[1:]])


def simulate(program, test, first_seed, seeds):
    return subprocess.run(
        [program, f"--gtest_filter={test}"],
        env=os.environ | {"BATON_FIRST_SEED": str(first_seed), "BATON_SEEDS": str(seeds)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=300 + 5 * seeds,
    )


def plant(build, bug, seeds):
    """Returns how the bug was caught."""
    test = f"*.{bug['story']}" if "story" in bug else RANDOM_RUNS[bug.get("load", "one queue")]
    with tempfile.TemporaryDirectory() as scratch:
        objects = []
        for name, text in edited_sources(bug).items():
            source = Path(scratch, name.replace("/", "_"))
            source.write_text(text)
            objects.append(build.compile(name, source))
        program = Path(scratch, "sim_tests")
        build.link(objects, program)
        result = simulate(program, test, 1, seeds)
    if result.returncode == 0:
        raise Failure("it is not caught")

    # Only a broken rule counts. A crash or an assertion may only mean that the edit is clumsy.
    caught = re.search(r'^Seed (\d+): .*|(?<=with description ").*', result.stdout, re.MULTILINE)
    if caught is None:
        raise Failure(f"it ends the run without breaking a rule:\n{result.stdout[-600:]}")
    if simulate(build.program, test, caught[1] or 1, 1).returncode != 0:
        raise Failure(f"the run fails without it too. {caught[0]}")
    return caught[0]


def main():
    parser = argparse.ArgumentParser(prog="scripts/plant-bugs")
    parser.add_argument("--build", type=Path, required=True, help="the directory of the built simulator")
    parser.add_argument("--seeds", type=int, default=1000, help="the most seeds to try for each bug")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the bugs to plant; default all")
    options = parser.parse_args()
    bugs = tomllib.loads(Path(__file__).with_name("planted_bugs.toml").read_text())
    if unknown := set(options.names) - set(bugs):
        parser.error(f"there is no bug named {', '.join(sorted(unknown))}")

    build = Build(options.build)
    names = options.names or list(bugs)
    caught = 0
    for name in names:
        try:
            print(f"caught  {name}: {plant(build, bugs[name], options.seeds)}", flush=True)
            caught += 1
        except (Failure, subprocess.TimeoutExpired) as failure:
            print(f"FAILED  {name}: {failure}\n        The rule: {bugs[name]['rule']}", flush=True)
    print(f"{caught} of {len(names)} planted bugs were caught.")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
