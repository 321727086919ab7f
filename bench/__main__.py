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

from bench import copies, core, report, results, standby, trials
from bench.rows import GROUPS, NAMES, ROWS
from bench.session import Session

ROOT = Path(__file__).resolve().parent.parent
QUICK = {"rounds": 1, "peer_rounds": 1, "seconds": 0.5, "backlog": 2000, "soak_seconds": 3}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    rows = [*GROUPS, *(row.key for row in ROWS)]
    add("--rows", nargs="+", choices=rows, default=list(GROUPS), metavar="ROW", help=", ".join(rows))
    add("--systems", nargs="+", choices=NAMES, default=list(NAMES), metavar="SYSTEM", help=", ".join(NAMES))
    add("--rounds", type=int, default=3, help="runs of each row (%(default)s)")
    add("--peer-rounds", type=int, default=1, help="runs of each failover of a peer (%(default)s)")
    add("--seconds", type=float, default=2, help="length of a run (%(default)s)")
    add(
        "--backlog",
        type=int,
        default=1_000_000,
        help="messages queued in failovers and restarts (%(default)s)",
    )
    add("--soak-seconds", type=float, default=600, help="length of the soak (%(default)s)")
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
    add("--publish", action="store_true", help="write the tables and the chart into docs/")
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK, results=ROOT / "build/bench/quick.jsonl")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.peer_rounds, arguments.seconds) <= 0 or arguments.soak_seconds < 3:
        parser.error("rounds and seconds must be positive, and the soak takes at least 3 seconds")
    return arguments


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}) and {memory:.0f} GiB"


def command_line() -> str:
    """The command line for the report, without the options that name local paths."""
    line = shlex.join(["bench/run", *sys.argv[1:]])
    return re.sub(r" --publish| --(results|data|build)[ =]('[^']*'|\S+)", "", line)


def measure(arguments: argparse.Namespace) -> bool:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    arguments.data.mkdir(parents=True, exist_ok=True)
    session = Session(
        build=arguments.build.resolve(),
        folder=Path(tempfile.mkdtemp(prefix="run-", dir=arguments.data.resolve())),
        results=arguments.results,
        setup=f"`{command_line()}` on {hardware()}",
        rows={key for name in arguments.rows for key in GROUPS.get(name, [name])},
        systems=arguments.systems,
        **{name: getattr(arguments, name) for name in QUICK},
    )
    try:
        trials.measure(session)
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
        report.publish(cells, ROOT / "docs/performance.md")
    return 0 if passed else 1


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
