"""The main rates with the slower syncs and links of a cloud.

They are measured by a second Python process, in a network namespace of its own. Everything that it starts
inherits both delays.
"""

import math
import os
import pickle
import shutil
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bench.generator import aim
from bench.rates import rates
from bench.rows import BUILDS, CLOUD_ROWS, GROUPS, PEERS, PROBE_ROWS
from bench.session import Session
from bench.systems import artemis, rabbitmq
from bench.systems.processes import LOOPBACK, Failure, Process, last_line, run, wait_until
from bench.systems.system import System

SYNC_MS = 1.0
ROUND_TRIP_MS = 0.5
# Far more than a broker needs for a message, so that the delays alone decide how long a send takes.
PROBE_MS = 50.0
LIBRARY = "libbaton-slow-disk.so"
SOME_ROWS_FAILED = 3

# A packet that a process sends is routed to the device. When it comes back, it is delivered.
# Nothing uses the device's address, but without one ZooKeeper's client resolves no IPv4 address at all.
ROUTES = f"""
link set lo up
link set slow mtu 65535 txqueuelen 10000 up
address add 192.0.2.1/32 dev slow
route add {LOOPBACK} dev slow src {LOOPBACK} table 10
rule add priority 10 iif lo table 10
rule add priority 20 table local
rule delete priority 0
"""


def set_delays(folder: Path, sync_ms: float = SYNC_MS, round_trip_ms: float = ROUND_TRIP_MS) -> None:
    """Overwrites the file of bench/cloud_delays.h in place, since processes have it mapped."""
    with (folder / "delays").open("r+b") as file:
        file.write(struct.pack("qq", round(sync_ms * 1e6), round(round_trip_ms * 1e6 / 2)))


@contextmanager
def slow_link(session: Session) -> Iterator[None]:
    link = Process([session.build / "baton-slow-link"], session.folder / "link.log")
    link.start()
    try:
        wait_until("the slow link is ready", lambda: "ready" in link.output() or not link.running)
        link.check_running()
        for setting in (
            "all/rp_filter=0",
            "slow/rp_filter=0",
            "slow/route_localnet=1",
            "slow/accept_local=1",
        ):
            name, value = setting.split("=")
            Path("/proc/sys/net/ipv4/conf", name).write_text(value)
        for line in ROUTES.strip().splitlines():
            run(["ip", *line.split()])
        yield
    finally:
        link.kill()


def median_ms(action: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(25))


def sync_ms(system: System) -> float:
    with (system.folder / "probe").open("wb", buffering=0) as file:

        def overwrite() -> None:
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())

        return median_ms(overwrite)


def round_trip_ms(system: System) -> float:
    port = system.wait_for_live().amqp

    def connect() -> None:
        with socket.socket() as client:
            client.connect((LOOPBACK, port))

    return median_ms(connect)


def waits_of_a_send(session: Session, system: System, **raised: float) -> int:
    """How often the quickest of a few lone sends waits for the delay that is raised to PROBE_MS."""
    options = aim(system, "load") | {"window": 1, "rate": 4, "count": 6}
    set_delays(session.folder, **raised)
    try:
        return math.floor(float(session.load(options)["min_ms"]) / PROBE_MS)
    finally:
        set_delays(session.folder)


def probe(session: Session, name: str) -> None:
    """Fails unless this system's acknowledgements wait for both delays."""
    system = session.system(name)
    for node in system.nodes:
        if not node.process.has_loaded(LIBRARY):
            raise Failure(f"{node.name} has not loaded {LIBRARY}")
    found = (
        (sync_ms(system), SYNC_MS),
        (round_trip_ms(system), ROUND_TRIP_MS),
        (waits_of_a_send(session, system, sync_ms=PROBE_MS), 1),
        # One from the client, and one to another copy.
        (waits_of_a_send(session, system, round_trip_ms=PROBE_MS), 2),
    )
    for row, (value, least) in zip(PROBE_ROWS, found, strict=True):
        if value < least:
            raise Failure(
                f'a delay is not in effect: "{row.title}" is {value:.2g}, and not at least {least:g}'
            )
    for row, (value, _) in zip(PROBE_ROWS, found, strict=True):
        session.record(row.key, name, value)


def measure_inside(session: Session) -> None:
    with slow_link(session):
        try:
            proven = []
            for name in session.systems:
                with session.attempt(name, *GROUPS["cloud"]):
                    probe(session, name)
                    proven.append(name)
            session.systems = proven
            rates(session, CLOUD_ROWS)
        finally:
            session.stop()


def run_inside(session: Session) -> bool:
    """Returns whether every row was measured."""
    library = session.build / LIBRARY
    if not library.exists():
        raise Failure(f"{LIBRARY} is not built")
    session.folder.mkdir(parents=True)
    (session.folder / "delays").touch()
    set_delays(session.folder)
    env = os.environ | {"LD_PRELOAD": str(library), "BATON_DELAYS": str(session.folder / "delays")}
    command = ["unshare", "--map-root-user", "--net", "setpriv", "--pdeathsig", "TERM"]
    run([*command, "true"])
    with subprocess.Popen(
        [*command, sys.executable, "-m", "bench.cloud"],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            cause = child.communicate(pickle.dumps(session))[0].decode()
        finally:
            child.terminate()
            child.wait()
    if child.returncode not in (0, SOME_ROWS_FAILED):
        raise Failure(f"the delays could not be set up: {last_line(cause)}")
    return child.returncode == 0


def measure(session: Session) -> None:
    names = [name for name in (*BUILDS, *PEERS) if session.wants(name, *GROUPS["cloud"])]
    if not names:
        return
    # The namespace has no network. If an installation fails, the system's start tries again and reports it.
    for name, install in (("artemis", artemis.install), ("rabbitmq", rabbitmq.install)):
        if name in names:
            with suppress(Failure):
                install()
    folder = session.new_folder("cloud")
    try:
        if run_inside(replace(session, folder=folder, systems=names, failed=False)):
            shutil.rmtree(folder)
        else:
            session.failed = True
    except Failure as failure:
        for name in names:
            session.record_failure(name, GROUPS["cloud"], failure)


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    session: Session = pickle.load(sys.stdin.buffer)
    try:
        measure_inside(session)
    except Failure as failure:
        print(failure)
        return 1
    return SOME_ROWS_FAILED if session.failed else 0


if __name__ == "__main__":
    sys.exit(main())
