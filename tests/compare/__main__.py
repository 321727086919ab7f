"""Runs scenarios on Baton or on Artemis, and compares their results with those recorded on Artemis."""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.systems.processes import Failure
from tests.compare import amqp, brokers, jms, results

CLIENTS = {
    "amqp": "Proton",
    "jms": "Qpid JMS and Spring",
    "core": "Artemis's newest JMS client",
    "core-old": "its oldest that Baton supports",
    "cross": "between Core and AMQP",
}
NEED_CORE = {"core", "core-old", "cross"}


def parse_arguments():
    build = Path(os.environ.get("BATON_BUILD", "build"))
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression; only scenarios whose name has it run")
    sets = ", ".join(f"{name} ({what})" for name, what in CLIENTS.items())
    add("--client", action="append", choices=CLIENTS, metavar="SET", help=f"run only these sets: {sets}")
    add("--artemis", action="store_true", help="run on Artemis, which is installed if need be")
    add("--record", action="store_true", help="with --artemis: store the results")
    add("--program", type=Path, default=build / "baton", help="the Baton to run (default: %(default)s)")
    add("--show", action="store_true", help="print every result")
    arguments = parser.parse_args()
    if arguments.record and not arguments.artemis:
        parser.error("--record needs --artemis")
    try:
        arguments.pattern = re.compile(arguments.pattern)
    except re.error as error:
        parser.error(f"the pattern is not a regular expression: {error}")
    arguments.clients = set(arguments.client or CLIENTS)
    return arguments


def run_scenarios(arguments, folder):
    if arguments.artemis:
        broker = brokers.artemis(folder / "broker")
    else:
        core = bool(arguments.clients & NEED_CORE)
        broker = brokers.baton(folder / "broker", arguments.program.resolve(), core)
    (node,) = broker.nodes

    def restart():
        node.process.check_running()
        node.process.kill()
        broker.revive()

    found = {}
    try:
        broker.start()
        with ThreadPoolExecutor() as pool:
            with_java = pool.submit(jms.run, folder, arguments.clients - {"amqp"}, node, arguments.pattern)
            if "amqp" in arguments.clients:
                found |= amqp.run(node.amqp, arguments.pattern)
            found |= with_java.result()
        if "amqp" in arguments.clients:
            found |= amqp.run_with_restart(node.amqp, arguments.pattern, restart)
        node.process.check_running()
    finally:
        broker.stop()
    return found


def main():
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="baton-compare-") as folder:
        found = run_scenarios(arguments, Path(folder))
    if not found:
        raise Failure("no scenario matches")
    if arguments.show:
        for name, result in sorted(found.items()):
            print(f"{name}: {results.as_text(result)}")

    def is_selected(name):
        return name.partition(".")[0] in arguments.clients and arguments.pattern.search(name)

    recorded = results.read_recorded()
    if arguments.record:
        recorded = {name: result for name, result in recorded.items() if not is_selected(name)}
        recorded |= {name: result for name, result in found.items() if not results.broke(result)}
        results.write_recorded(recorded)

    differences = {} if arguments.artemis else results.read_differences()
    selected = {name: result for name, result in recorded.items() if is_selected(name)}
    problems = [
        *results.check_results(found, selected, differences),
        *results.check_listing(recorded, differences, results.MANUAL.read_text()),
    ]
    for problem in problems:
        print(problem)
    listed = len(found.keys() & differences.keys())
    print(f"{len(found)} scenarios, {listed} listed as different, {len(problems)} problems")
    return 1 if problems else 0


try:
    sys.exit(main())
except Failure as failure:
    sys.exit(f"scripts/compare: {failure}")
