"""How the rows of a group of three members are measured."""

import time
from typing import Any

from bench.generator import Options, aim, generate, seconds
from bench.rates import rates
from bench.rows import COPIES_ROWS
from bench.session import Session
from bench.systems.baton import ThreeMembers
from bench.trials import LARGE_BACKLOG, fill, gap_during

KILLS = ("kill-live", "kill-first-backup", "kill-second-backup")
FULL_RATE = ("third-away", "third-catching-up", "third-in-sync", "catch-up", "catch-up-gap")
PACED = ("paced-catching-up", "paced-catch-up", "paced-catch-up-gap")


def kill(session: Session, group: ThreeMembers, key: str) -> None:
    victim = [group.wait_for_live(), *group.backups()][KILLS.index(key)]
    session.record(key, "baton", gap_during(session, group, victim.process.kill))
    group.revive()


def steady_rate(session: Session, group: ThreeMembers) -> float:
    timing = {"warmup": seconds(session.warmup), "duration": seconds(session.seconds)}
    return float(session.load(aim(group, "load") | timing)["rate"])


def load_during_catch_up(session: Session, group: ThreeMembers, load: Options) -> tuple[dict[str, Any], str]:
    """Returns the generator's result, and a note on who used the processors."""
    timing = {"warmup": seconds(session.warmup), "duration": "1h"}
    running = [node.process for node in group.nodes if node.process.running]
    with generate(session.build, aim(group, "load") | load | timing) as generator:
        generator.wait_until_measuring()
        start, before = time.monotonic(), sum(process.cpu_seconds() for process in running)
        group.revive()
        elapsed = time.monotonic() - start
        others = sum(process.cpu_seconds() for process in running) - before
        third = sum(node.process.cpu_seconds() for node in group.nodes if node.process not in running)
        note = (
            f"cores used: {third / elapsed:.2f} by the third member, {others / elapsed:.2f} by the other two"
        )
        return generator.finish(), note


def catch_up_at_full_rate(session: Session, group: ThreeMembers) -> None:
    group.erase(group.backups()[-1])
    session.record("third-away", "baton", steady_rate(session, group))
    result, note = load_during_catch_up(session, group, {})
    session.record("third-catching-up", "baton", result["rate"], note)
    session.record("catch-up", "baton", result["seconds"])
    session.record("catch-up-gap", "baton", result["longest_gap_ms"])
    session.record("third-in-sync", "baton", steady_rate(session, group))


def catch_up_at_set_rate(session: Session, group: ThreeMembers) -> None:
    """This rate leaves the processors room, so whatever the senders lose is not for lack of them."""
    group.erase(group.backups()[-1])
    result, note = load_during_catch_up(session, group, {"rate": 10_000})
    session.record("paced-catching-up", "baton", result["rate"], note)
    session.record("paced-catch-up", "baton", result["seconds"])
    session.record("paced-catch-up-gap", "baton", result["longest_gap_ms"])


def with_backlog(session: Session) -> None:
    filled = None
    for keys in (*((key,) for key in KILLS), FULL_RATE, PACED):
        for _ in range(session.rounds if session.wants("baton", *keys) else 0):
            with session.attempt("baton", *keys):
                group = session.baton()
                assert isinstance(group, ThreeMembers)
                if group is not filled:
                    fill(session, group, session.backlog, LARGE_BACKLOG)
                    filled = group
                if keys is FULL_RATE:
                    catch_up_at_full_rate(session, group)
                elif keys is PACED:
                    catch_up_at_set_rate(session, group)
                else:
                    kill(session, group, *keys)


def measure(session: Session) -> None:
    with session.baton_as(ThreeMembers):
        rates(session, COPIES_ROWS)
        session.stop("rabbitmq")
        with_backlog(session)
