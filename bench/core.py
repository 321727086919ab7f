"""How the rows with Artemis's Core client are measured, and those with Qpid JMS beside them."""

import shutil
from functools import partial

from bench.jms import JmsGenerator
from bench.rows import GROUPS, JMS_LOADS, PAIRS, JmsCase, jms_cases
from bench.session import Session
from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, Failure

# In lengths of the usual warm-up, for each case. Against Baton only the client has code to compile.
WARMUP = {"baton": 4, "artemis": 10}

Turn = tuple[JmsCase, str]  # With the system's name.


def run_case(session: Session, java: JmsGenerator, turn: Turn, seconds: float) -> dict[str, float]:
    case, name = turn
    system = session.system(name, warm_up=False)
    live = system.wait_for_live()
    options = case.load.options | {
        "protocol": case.protocol,
        "body": case.body,
        "broker": f"{LOOPBACK}:{live.core if case.protocol == 'core' else live.amqp}",
        "pids": ",".join(str(node.process.pid) for node in system.nodes),
    }
    session.settle()
    result = java.run(options, seconds, warmup=session.warmup / 2)
    if system.live() is not live or not system.in_sync():
        raise Failure("the pair did not stay in sync")
    return result


def take_turns(session: Session, java: JmsGenerator, loads: list[list[Turn]]) -> None:
    """All warm-ups come first. Then each round has every load, and begins it with a different turn."""
    for turns in loads:
        for case, name in turns:
            with session.attempt(name, *case.keys):
                run_case(session, java, (case, name), WARMUP[name] * session.warmup)
    for number in range(session.rounds):
        for turns in loads:
            first = number % len(turns)
            for case, name in turns[first:] + turns[:first]:
                with session.attempt(name, *case.keys):
                    for figure, value in run_case(session, java, (case, name), session.seconds).items():
                        session.record(case.key(figure), name, value)


def measure(session: Session) -> None:
    loads = [
        [(case, name) for case in jms_cases(load) for name in PAIRS if session.wants(name, *case.keys)]
        for load in JMS_LOADS
    ]
    if not any(loads):
        return
    folder = session.new_folder("jms")
    with session.attempt("baton", *GROUPS["core"]), session.baton_as(partial(Baton, core=True)):
        java = JmsGenerator(folder)
        try:
            take_turns(session, java, [turns for turns in loads if turns])
        finally:
            java.stop()
    if not session.failed:
        shutil.rmtree(folder)
