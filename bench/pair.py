"""A pair of its own, for the benchmarks that run by themselves."""

import argparse
import asyncio
import resource
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from bench.systems.baton import Baton
from bench.systems.processes import Failure

ROOT = Path(__file__).resolve().parent.parent


def parse_with_program(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--program", type=Path, help="another baton than the build's")
    arguments = parser.parse_args()
    arguments.program = (arguments.program or arguments.build / "baton").resolve()
    return arguments


def run_on_pair(
    arguments: argparse.Namespace,
    settings: Callable[[], str],
    measure: Callable[[Baton, argparse.Namespace], Awaitable[None]],
) -> None:
    """Starts a pair with those further settings, measures, and stops it whatever happens."""

    async def until_terminated(pair: Baton) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, sys.exit, 1)
        await measure(pair, arguments)

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        with tempfile.TemporaryDirectory(prefix="pair-", dir=arguments.build.resolve()) as folder:
            pair = Baton(Path(folder, "pair"), arguments.program, settings=settings())
            try:
                pair.start()
                asyncio.run(until_terminated(pair))
            finally:
                pair.stop()
    except Failure as failure:
        raise SystemExit(str(failure)) from None
