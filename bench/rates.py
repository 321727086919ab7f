"""How the rows are measured that are one run of the generator: the rates and the latencies."""

import json
import shutil
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bench.generator import Options, aim, generate, seconds
from bench.rows import BUILDS, NAMES, RATE, TOP_RATE, Row, by_products
from bench.session import Session
from bench.systems.processes import Failure, Process, run
from bench.systems.system import System

# The first message can take over a second to reach a hundred of RabbitMQ's queues.
TOPIC_SECONDS = 3.0


@dataclass(frozen=True)
class Usage:
    """Processor time so far, in seconds."""

    when: float
    brokers: float
    loop: float  # The live node's main thread, which in Baton is the event loop.

    @staticmethod
    def now(system: System, live: Process) -> "Usage":
        brokers = sum(node.process.cpu_seconds() for node in system.nodes)
        return Usage(time.monotonic(), brokers, live.main_thread_seconds())


def costs(key: str, before: Usage, after: Usage, rate: float) -> dict[str, float]:
    messages = rate * (after.when - before.when)
    brokers, loop = after.brokers - before.brokers, after.loop - before.loop
    if not (messages and brokers):
        raise Failure("no message got through")
    return {
        f"{key}-cpu": 1e6 * brokers / messages,
        f"{key}-loop": 1e6 * loop / messages,
        f"{key}-loop-share": 100 * loop / brokers,
    }


def rocksdb_rate(session: Session, row: Row) -> float:
    batch = int(str(row.load.get("senders", 1))) * int(str(row.load["window"]))
    folder = session.new_folder("rocksdb")
    folder.mkdir(parents=True)

    def write(name: str) -> float:
        flags = ["--batch", str(batch), "--duration", seconds(session.seconds)]
        output = run([session.build / "baton-disk-limit", *flags, "--directory", folder / name])
        return float(json.loads(output)["rate"])

    session.settle()
    with ThreadPoolExecutor() as threads:
        rate = min(threads.map(write, "ab"))
    shutil.rmtree(folder)
    return rate


def destination(system: System, row: Row) -> Options:
    options = aim(system, "load", tls=row.key == "tls")
    if "topic" in row.load:
        options["address"], queues = system.topic("news", int(str(row.load["receivers"])))
        if queues:
            options["subscriber_queues"] = queues
    return options


def run_round(session: Session, row: Row, name: str, first: bool) -> dict[str, float]:
    """Returns the values of the row and of its by-products, by their keys."""
    if name == "rocksdb":
        return {row.key: rocksdb_rate(session, row)}
    system = session.system(name)
    # Each new kind of work gets a warm-up, so that a JVM can compile its code.
    warmup = session.warmup * (6 if name == "artemis" and first else 1)
    duration = session.seconds
    if "topic" in row.load:
        warmup, duration = max(warmup, TOPIC_SECONDS), max(duration, TOPIC_SECONDS)
    timing: Options = {"warmup": seconds(warmup), "duration": seconds(duration)}
    options = destination(system, row) | row.load | timing
    live = system.wait_for_live()
    session.settle()
    with generate(session.build, options) as generator:
        generator.wait_until_measuring()
        before = Usage.now(system, live.process)
        time.sleep(duration)
        after = Usage.now(system, live.process)
        result = generator.result()
    if result["reconnects"] or result["resent"]:
        raise Failure(f"{result['reconnects']} reconnects and {result['resent']} resends without a fault")
    if name in BUILDS and not system.in_sync():
        raise Failure("the members did not stay in sync")
    if row.unit == RATE:
        return {row.key: result["rate"]} | costs(row.key, before, after, result["rate"])
    return {row.key: result["p99_ms"], f"{row.key}-reached": result["rate"]}


def take_turns(session: Session, row: Row, note: str = "") -> None:
    keys = [row.key, *(each.key for each in by_products(row))]
    for number, name in session.turns([name for name in NAMES if session.wants(name, row.key)]):
        with session.attempt(name, *keys):
            for key, value in run_round(session, row, name, first=number == 0).items():
                session.record(key, name, value, note)


def at_half_of_artemis(session: Session, row: Row) -> None:
    if (top := session.median(TOP_RATE, "artemis")) is None:
        print(f"{row.key} is left out, since this run has no {TOP_RATE} of Artemis", file=sys.stderr)
        return
    rate = max(1, round(top / 2))
    take_turns(session, replace(row, load=row.load | {"rate": rate}), f"{rate:,} offered")


def rates(session: Session, candidates: Sequence[Row]) -> None:
    rows = [row for row in candidates if row.load and row.key in session.rows]
    for row in rows:
        # No system starts while another is in the middle of its rounds.
        for name in session.systems:
            if name != "rocksdb" and session.wants(name, row.key):
                with session.attempt(name):
                    session.system(name)
        if row.key == "p99-busy":
            at_half_of_artemis(session, row)
        else:
            take_turns(session, row)
        # Later rows are not to carry this row's subscriptions or queues.
        if "topic" in row.load or "queues" in row.load:
            session.stop()
