"""Measures Baton beside its peers, on loopback. docs/performance.md describes the method."""

import argparse
import os
import re
import resource
import shlex
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from bench import cloud, copies, core, report, results, standby, trials
from bench.publish import publish
from bench.rows import CHOOSABLE, GROUPS, NAMES, chosen
from bench.session import Session

ROOT = Path(__file__).resolve().parent.parent
QUICK = {
    "rounds": 1,
    "peer_rounds": 1,
    "seconds": 0.5,
    "backlog": 2000,
    "soak_seconds": 3,
    "mixed_soak_seconds": 3,
}
SYSTEMS = [name for name in NAMES if name != "baseline"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    rows = [*GROUPS, *(row.key for row in CHOOSABLE)]
    add("--rows", nargs="+", choices=rows, metavar="ROW", help=", ".join(rows))
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, metavar="SYSTEM", help=", ".join(SYSTEMS))
    add(
        "--baseline",
        type=Path,
        metavar="PROGRAM",
        help="another build's baton, which takes turns with this one",
    )
    add("--baseline-name", default="", metavar="NAME", help="what the tables call it, such as its commit")
    add("--rounds", type=int, default=3, help="runs of each row (%(default)s)")
    add("--peer-rounds", type=int, default=1, help="runs of each failover of a peer (%(default)s)")
    add("--seconds", type=float, default=10, help="length of a run (%(default)s)")
    add(
        "--backlog",
        type=int,
        default=1_000_000,
        help="messages queued in failovers and restarts (%(default)s)",
    )
    add("--soak-seconds", type=float, default=600, help="length of the soak (%(default)s)")
    add(
        "--mixed-soak-seconds",
        type=float,
        default=1800,
        help="length of the soak of mixed sizes (%(default)s)",
    )
    add("--quick", action="store_true", help="very short runs, which show only that the rows work")
    add("--results", type=Path, default=ROOT / "build/bench/results.jsonl", help="where results accumulate")
    add("--data", type=Path, default=ROOT / "build/bench", help="a folder on the disk to measure")
    add(
        "--build",
        type=Path,
        default=ROOT / "build",
        help="use the programs in this folder, and build nothing",
    )
    add("--report", action="store_true", help="measure nothing, and print the results so far")
    add("--publish", action="store_true", help="write the sections that hold the chosen rows into docs/")
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK, results=ROOT / "build/bench/quick.jsonl")
    arguments = parser.parse_args()
    soaks = arguments.soak_seconds, arguments.mixed_soak_seconds
    if min(arguments.rounds, arguments.peer_rounds, arguments.seconds) <= 0 or min(soaks) < 3:
        parser.error("rounds and seconds must be positive, and a soak takes at least 3 seconds")
    if arguments.publish and arguments.quick:
        parser.error("--quick measures nothing that is fit to publish")
    if arguments.publish and arguments.report and not arguments.rows:
        parser.error("--report --publish needs --rows to name the sections: pair, copies, standby or core")
    if arguments.baseline and not (arguments.baseline.is_file() and os.access(arguments.baseline, os.X_OK)):
        parser.error(f"--baseline: {arguments.baseline} is not a program")
    if arguments.baseline and "baton" not in arguments.systems:
        parser.error("--baseline needs baton among the --systems")
    arguments.rows = chosen(arguments.rows or list(GROUPS))
    return arguments


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}) and {memory:.0f} GiB"


def command_line() -> str:
    """The command line for the report, without the options that name local paths."""
    line = shlex.join(["bench/run", *sys.argv[1:]])
    line = re.sub(r" --baseline[ =]('[^']*'|\S+)", " --baseline PROGRAM", line)
    return re.sub(r" --publish| --(results|data|build)[ =]('[^']*'|\S+)", "", line)


def measure(arguments: argparse.Namespace) -> bool:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    arguments.data.mkdir(parents=True, exist_ok=True)
    session = Session(
        build=arguments.build.resolve(),
        baseline=arguments.baseline and arguments.baseline.resolve(),
        baseline_name=arguments.baseline_name,
        folder=Path(tempfile.mkdtemp(prefix="run-", dir=arguments.data.resolve())),
        results=arguments.results,
        setup=f"`{command_line()}` on {hardware()}, with rounds of {arguments.seconds:g} s",
        rows=arguments.rows,
        systems=arguments.systems + ["baseline"] * bool(arguments.baseline),
        **{name: getattr(arguments, name) for name in QUICK},
    )
    try:
        trials.measure(session)
        cloud.measure(session)
        copies.measure(session)
        standby.measure(session)
        core.measure(session)
    finally:
        with suppress(OSError):
            session.folder.rmdir()
    if session.failed:
        print(f"The logs of what failed are in {session.folder}", file=sys.stderr)
    return not session.failed


def main() -> int:
    arguments = parse_arguments()
    passed = arguments.report or measure(arguments)
    cells = results.latest(arguments.results)
    if not cells:
        raise SystemExit(f"{arguments.results} holds no results")
    print(report.markdown(cells), end="")
    arguments.results.with_suffix(".svg").write_text(report.chart(cells))
    if arguments.publish:
        publish(cells, arguments.rows, ROOT / "docs/performance.md")
    return 0 if passed else 1


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
