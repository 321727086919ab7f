"""Measures how fast a gateway drains a backlog of 1 KiB messages. docs/gateways.md describes the method."""

import argparse
import json
import shutil
import signal
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

from bench.delay import delayed
from bench.generator import Options, generate
from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, Failure, free_port, wait_until
from bench.systems.system import Node

ROOT = Path(__file__).resolve().parent.parent
ADDRESSES = 100
# The delay in each direction in seconds, and the number of dispatchers.
CASES = [(0.0, 5), (0.05, 1), (0.05, 5), (0.05, 10)]


class Site(Baton):
    def __init__(self, folder: Path, program: Path, pair: bool) -> None:
        super().__init__(folder, program, pair, 'gateway.secret = "only ever used on loopback"\n')
        self.gateway = {node: free_port() for node in self.nodes}

    def _settings_of(self, node: Node) -> str:
        return f'listen.gateway = "{LOOPBACK}:{self.gateway[node]}"\n{super()._settings_of(node)}'

    def backlog(self) -> int:
        """Starts no process, since it is polled during the measurement."""
        with closing(HTTPConnection(LOOPBACK, self.admin[self.nodes[0]], timeout=30)) as connection:
            connection.request("GET", "/api/gateways/bench")
            return int(json.load(connection.getresponse())["backlog"])


def drain_rate(folder: Path, arguments: argparse.Namespace, delay: float, dispatchers: int) -> float:
    build, count = arguments.build.resolve(), arguments.messages
    with ExitStack() as stack:
        west, east = (Site(folder / name, build / "baton", arguments.pairs) for name in ("west", "east"))
        port = stack.enter_context(delayed(east.gateway[east.nodes[0]], delay))
        for site in west, east:
            stack.callback(site.stop)
            site.start()
        options = f"--receiver {LOOPBACK}:{port} --address load.# --dispatcher-threads {dispatchers}"
        west.command("gateway", "create", "bench", "--paused", *options.split())
        load: Options = {"url": west.urls()[0], "address": "load.to", "count": count, "window": 10}
        with generate(build, load | dict.fromkeys(("queues", "senders", "receivers"), ADDRESSES)) as filling:
            filling.result()
        backlog = west.backlog()

        started = time.monotonic()
        west.command("gateway", "resume", "bench")
        wait_until("the backlog is drained", lambda: west.backlog() == 0, patience=600)
        seconds = time.monotonic() - started
        arrived = sum(queue["depth"] for queue in json.loads(east.command("queue", "list", "--json")))
        if not arrived == backlog == count:
            raise Failure(f"{count} messages were sent, {backlog} were in the backlog and {arrived} arrived")
        return backlog / seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gateway", description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000, help="in the backlog (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each case (%(default)s)")
    parser.add_argument("--pairs", action="store_true", help="make each site a pair, not a standalone broker")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds baton and baton-load")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.messages < 1 or arguments.messages % ADDRESSES:
        parser.error(f"rounds must be positive, and messages a positive multiple of {ADDRESSES}")
    if not (arguments.build / "baton-load").exists():
        parser.error(f"{arguments.build} holds no baton-load: build with `cmake --build --preset release`")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))

    rates: dict[tuple[float, int], list[float]] = {case: [] for case in CASES}
    for _ in range(arguments.rounds):
        for case in CASES:
            folder = Path(tempfile.mkdtemp(prefix="gateway-", dir=arguments.build.resolve()))
            try:
                rates[case].append(drain_rate(folder, arguments, *case))
            except Failure as failure:
                raise SystemExit(f"{failure}; the logs are in {folder}") from None
            shutil.rmtree(folder)

    print("| delay each way | dispatchers | messages/s, median | range |\n| --- | --- | --- | --- |")
    for (delay, dispatchers), runs in rates.items():
        figures = f"{statistics.median(runs):,.0f} | {min(runs):,.0f} to {max(runs):,.0f}"
        print(f"| {delay * 1000:.0f} ms | {dispatchers} | {figures} |")


if __name__ == "__main__":
    main()
