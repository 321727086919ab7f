"""How the rows of a pair are measured."""

import signal
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from bench import scale
from bench.generator import Options, aim, generate, seconds
from bench.rates import rates
from bench.rows import BUILDS, GROUPS, PAIR_ROWS, PEERS, RATE
from bench.session import Session
from bench.systems.baton import Baton
from bench.systems.processes import wait_until
from bench.systems.system import Node, System

# The same run and size let one generator check the messages that another left.
BACKLOG: Options = {"size": 256, "run": 1}
# For the rows that copy a backlog, whose time depends on its bytes.
LARGE_BACKLOG: Options = BACKLOG | {"size": 1024}
MIXED_SIZES = "256,4KiB,64KiB,1MiB,16MiB"
# The shortest that RabbitMQ allows.
IDLE_TIMEOUT = "2s"
# For both `failure_timeout` and the client's idle timeout.
SHORT_TIMEOUT = "500ms"


def fill(session: Session, system: System, count: int, messages: Options = BACKLOG) -> None:
    if count > 0:
        session.load(aim(system, "backlog") | messages | {"count": count, "receivers": 0})
    system.wait_until_in_sync()


def gap_during(
    session: Session, system: System, fault: Callable[[], object], idle_timeout: str = IDLE_TIMEOUT
) -> float:
    options = aim(system, "load", fail_over=True) | {"idle_timeout": idle_timeout, "patience": "120s"}
    session.settle()
    with generate(
        session.build, options | {"warmup": seconds(session.warmup), "duration": "1h"}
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
    number = {"kill": signal.SIGKILL, "sigterm": signal.SIGTERM}.get(key, signal.SIGSTOP)
    idle_timeout = SHORT_TIMEOUT if key == "short-freeze" else IDLE_TIMEOUT
    session.record(key, name, gap_during(session, system, lambda: live.process.signal(number), idle_timeout))
    live.process.kill()
    start = time.monotonic()
    system.revive()
    if key == "kill":
        session.record("rejoin", name, time.monotonic() - start)


def switch_over(session: Session, name: str) -> None:
    pair = session.baton(name)
    session.record("switchover", name, gap_during(session, pair, lambda: pair.command("switchover")))
    pair.wait_until_in_sync()


def fail_back(session: Session, name: str) -> None:
    pair = session.baton(name)
    primary, backup = pair.nodes
    # A backup that went live by a switchover does not fail back.
    if pair.wait_for_live() is backup:
        pair.command("switchover")
        await_live(pair, primary)
        pair.wait_until_in_sync()
    pair.reconfigure(failback=True)
    await_live(pair, primary)
    pair.wait_until_in_sync()
    primary.process.kill()
    await_live(pair, backup)

    def bring_back() -> None:
        primary.process.start()
        await_live(pair, primary)

    session.record("failback", name, gap_during(session, pair, bring_back))
    pair.wait_until_in_sync()
    pair.reconfigure()


def fail_over(session: Session, name: str, key: str) -> None:
    if key == "switchover":
        switch_over(session, name)
    elif key == "failback":
        fail_back(session, name)
    else:
        lose_live_node(session, name, key)


def failovers(session: Session, names: Sequence[str], keys: Sequence[str]) -> None:
    """These systems run together, each with a backlog, and take turns."""
    filled: dict[str, System] = {}

    def prepare(name: str) -> None:
        if (system := session.system(name)) is not filled.get(name):
            fill(session, system, session.backlog)
            filled[name] = system

    for key in keys:
        outcomes = (key, "rejoin") if key == "kill" else (key,)
        wanted = [name for name in names if session.wants(name, *outcomes)]
        for _, name in session.turns(wanted, session.rounds if names == BUILDS else session.peer_rounds):
            with session.attempt(name, *outcomes):
                prepare(name)
                fail_over(session, name, key)
    session.stop(*names)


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


def mixed_soak(session: Session) -> None:
    """No fault happens here, so every failover is a false one."""
    keys = GROUPS["mixed-soak"]
    if not session.wants("baton", *keys):
        return
    with session.attempt("baton", *keys):
        pair = session.baton()

        def counts() -> tuple[float, float]:
            pair.wait_until_in_sync()
            return sum(pair.metric("failovers_total", node) for node in pair.nodes), pair.metric("sequence")

        before = counts()
        load: Options = {"size": MIXED_SIZES, "idle_timeout": SHORT_TIMEOUT}
        timing: Options = {"warmup": 0, "duration": seconds(session.mixed_soak_seconds)}
        with generate(session.build, aim(pair, "load", fail_over=True) | load | timing) as generator:
            result = generator.result(patience=session.mixed_soak_seconds + 3600)
        after = counts()
        note = f"{result['accepted']:,} messages in {result['seconds']:,.0f} s"
        session.record("mixed-failovers", "baton", after[0] - before[0], note)
        session.record("mixed-advances", "baton", after[1] - before[1])
        session.record("mixed-reconnects", "baton", result["reconnects"])
        session.record("mixed-gap", "baton", result["longest_gap_ms"])
        if after != before:
            session.stop("baton", keep_files=True)
            print(f"The members' logs of that soak are in {pair.folder}", file=sys.stderr)


def measure(session: Session) -> None:
    try:
        rates(session, PAIR_ROWS)
        session.stop()
        # Each peer runs alone, since a backlog keeps it busy.
        for names in (BUILDS, *((peer,) for peer in PEERS)):
            failovers(session, names, ("kill", "freeze", "sigterm", "switchover", "failback"))
        with session.baton_as(partial(Baton, settings=f'ha.failure_timeout = "{SHORT_TIMEOUT}"\n')):
            failovers(session, BUILDS, ["short-freeze"])
            mixed_soak(session)
        backlog(session, "", session.backlog)
        backlog(session, "deep-", 10 * session.backlog)
        scale.measure(session)
        soak(session)
    finally:
        session.stop()
