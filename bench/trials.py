"""How the rows of a pair are measured."""

import json
import shutil
import signal
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from bench import scale
from bench.generator import Options, aim, generate, seconds
from bench.rows import BROKERS, GROUPS, PAIR_ROWS, RATE, Row
from bench.session import Session
from bench.systems.baton import Baton
from bench.systems.processes import Failure, run, wait_until
from bench.systems.system import Node, System

# The same run and size let one generator check the messages that another left.
BACKLOG: Options = {"size": 256, "run": 1}
# For the rows that copy a backlog, whose time depends on its bytes.
LARGE_BACKLOG: Options = BACKLOG | {"size": 1024}


def rocksdb_rate(session: Session, row: Row) -> float:
    batch = int(str(row.load.get("senders", 1))) * int(str(row.load["window"]))
    folder = session.new_folder("rocksdb")
    folder.mkdir(parents=True)

    def write(name: str) -> float:
        flags = [
            "--batch",
            str(batch),
            "--duration",
            seconds(session.seconds),
            "--directory",
            str(folder / name),
        ]
        return float(json.loads(run([session.build / "baton-disk-limit", *flags]))["rate"])

    session.settle()
    with ThreadPoolExecutor() as threads:
        rate = min(threads.map(write, "ab"))
    shutil.rmtree(folder)
    return rate


def run_load(session: Session, row: Row, name: str, turn: int) -> float:
    if name == "rocksdb":
        return rocksdb_rate(session, row)
    options = aim(session.system(name), "load", tls=row.key == "tls") | row.load
    session.settle()
    # Each new kind of work gets a warm-up, so that a JVM can compile its code.
    warmup = session.seconds * (1.5 if name == "artemis" and turn == 0 else 0.25)
    result = session.load(options | {"warmup": seconds(warmup), "duration": seconds(session.seconds)})
    if result["reconnects"] or result["resent"]:
        raise Failure(f"{result['reconnects']} reconnects and {result['resent']} resends without a fault")
    return float(result["rate" if row.unit == RATE else "p99_ms"])


def rates(session: Session, candidates: Sequence[Row]) -> None:
    """The systems take turns, and a different one goes first in each round."""
    rows = [row for row in candidates if row.load]
    for name in session.systems:
        if name != "rocksdb" and session.wants(name, *(row.key for row in rows if row.key != "shallow")):
            with session.attempt(name):
                session.system(name)
    for row in rows:
        names = [name for name in row.systems if session.wants(name, row.key)]
        for turn in range(session.rounds):
            for name in sorted(names, key=lambda name: (names.index(name) - turn) % len(names)):
                with session.attempt(name, row.key):
                    session.record(row.key, name, run_load(session, row, name, turn))


def fill(session: Session, system: System, count: int, messages: Options = BACKLOG) -> None:
    if count > 0:
        session.load(aim(system, "backlog") | messages | {"count": count, "receivers": 0})
    system.wait_until_in_sync()


def gap_during(session: Session, system: System, fault: Callable[[], object]) -> float:
    # The shortest idle timeout that RabbitMQ allows.
    options = aim(system, "load", fail_over=True) | {"idle_timeout": "2s", "patience": "120s"}
    session.settle()
    with generate(
        session.build, options | {"warmup": seconds(session.seconds / 4), "duration": "1h"}
    ) as generator:
        generator.wait_until_measuring()
        fault()
        time.sleep(min(1, session.seconds))
        return float(generator.finish()["longest_gap_ms"])


def await_live(pair: Baton, node: Node) -> None:
    wait_until(f"{node.name} is live", lambda: pair.status(node).get("state") == "live")


def lose_live_node(session: Session, name: str, key: str) -> None:
    system = session.system(name)
    system.address("load")
    live = system.wait_for_live()
    number = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP, "sigterm": signal.SIGTERM}[key]
    session.record(key, name, gap_during(session, system, lambda: live.process.signal(number)))
    live.process.kill()
    start = time.monotonic()
    system.revive()
    if key == "kill":
        session.record("rejoin", name, time.monotonic() - start)


def switch_over(session: Session) -> None:
    pair = session.baton()
    session.record("switchover", "baton", gap_during(session, pair, lambda: pair.command("switchover")))
    pair.wait_until_in_sync()


def fail_back(session: Session) -> None:
    pair = session.baton()
    primary, backup = pair.nodes
    pair.reconfigure(failback=True)
    await_live(pair, primary)
    pair.wait_until_in_sync()
    primary.process.kill()
    await_live(pair, backup)

    def bring_back() -> None:
        primary.process.start()
        await_live(pair, primary)

    session.record("failback", "baton", gap_during(session, pair, bring_back))
    pair.wait_until_in_sync()
    # The restart also makes the members forget this failback. Otherwise they would delay the next one.
    pair.reconfigure()


def failovers(session: Session) -> None:
    """One system at a time, since a backlog keeps a broker busy."""
    keys = GROUPS["failover"]
    for name in BROKERS:
        if not session.wants(name, *keys):
            continue
        filled: System | None = None
        for key in ("kill", "freeze", "sigterm", "switchover", "failback"):
            outcomes = (key, "rejoin") if key == "kill" else (key,)
            for _ in range(session.rounds if name == "baton" else session.peer_rounds):
                if not session.wants(name, *outcomes):
                    break
                with session.attempt(name, *outcomes):
                    if session.system(name) is not filled:
                        filled = session.system(name)
                        fill(session, filled, session.backlog)
                    if key == "switchover":
                        switch_over(session)
                    elif key == "failback":
                        fail_back(session)
                    else:
                        lose_live_node(session, name, key)
        session.stop(name)


def memory_mib(system: System, peak: bool) -> float:
    return max(node.process.memory_mib(peak) for node in system.nodes)


def backlog(session: Session, prefix: str, count: int) -> None:
    restart, memory = f"{prefix}restart", f"{prefix}memory"
    keys = [restart, memory] + ["drain"] * bool(prefix)
    if not session.wants("baton", *keys):
        return
    with session.attempt("baton", *keys):
        pair = session.baton()
        fill(session, pair, count)
        peak = 0.0
        for _ in range(session.rounds):
            peak = max(peak, memory_mib(pair, peak=True))
            probe = aim(pair, "load", fail_over=True) | {"count": 1}
            # The backup goes first, or it would take over.
            for node in sorted(pair.nodes, key=lambda node: pair.status(node).get("state") == "live"):
                node.process.kill()
            start = time.monotonic()
            for node in pair.nodes:
                node.process.start()
            session.load(probe)
            session.record(restart, "baton", time.monotonic() - start)
            pair.wait_until_in_sync()
        if count > 0:
            drained = session.load(aim(pair, "backlog") | BACKLOG | {"count": count, "senders": 0})
            if prefix:
                session.record("drain", "baton", drained["rate"], f"{count:,} messages")
        session.record(memory, "baton", max(peak, memory_mib(pair, peak=True)), f"{count:,} messages")
    session.stop()


def disk_mib(folder: Path) -> float:
    blocks = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):
            blocks += file.stat().st_blocks
    return blocks / 2048


def soak(session: Session) -> None:
    if not session.wants("baton", *GROUPS["soak"]):
        return
    with session.attempt("baton", *GROUPS["soak"]):
        pair = session.baton()
        memory, disk = [], []
        with generate(
            session.build, aim(pair, "load") | {"duration": seconds(session.soak_seconds)}
        ) as generator:
            generator.wait_until_measuring()
            while generator.process.running:
                memory.append(memory_mib(pair, peak=False))
                disk.append(max(disk_mib(pair.folder / node.name) for node in pair.nodes))
                time.sleep(min(2, session.soak_seconds / 30))
            result = generator.result()

        def compare(
            key: str, samples: list[float], summarize: Callable[[list[float]], float], unit: str
        ) -> None:
            third = len(samples) // 3
            middle, last = summarize(samples[third : 2 * third]), summarize(samples[2 * third :])
            session.record(key, "baton", 100 * last / max(middle, 1), f"{middle:,.0f} to {last:,.0f} {unit}")

        whole_seconds = int(session.soak_seconds)
        compare(
            "soak-rate", (result["per_second"] + [0] * whole_seconds)[:whole_seconds], statistics.fmean, RATE
        )
        compare("soak-memory", memory, max, "MiB")
        compare("soak-disk", disk, max, "MiB")
        session.record("soak-stall", "baton", result["longest_gap_ms"], f"in {session.soak_seconds:.0f} s")


def measure(session: Session) -> None:
    try:
        rates(session, PAIR_ROWS)
        # Only Baton is restarted, to drop its thousand queues and its TLS before the failover rows.
        session.stop("baton", "standalone")
        failovers(session)
        session.stop()
        backlog(session, "", session.backlog)
        backlog(session, "deep-", 10 * session.backlog)
        scale.measure(session)
        soak(session)
    finally:
        session.stop()
