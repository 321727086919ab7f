"""Scenarios with Proton for Python. Each module but client and scenario is a topic."""

import importlib
import inspect
import pkgutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.compare.amqp.scenario import SCENARIOS, Scenario

THREADS = 8


def matching(pattern, with_restart):
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return [
        name
        for name, (function, _) in SCENARIOS.items()
        if pattern.search(name) and inspect.isgeneratorfunction(function) == with_restart
    ]


def steps_of(port, name):
    """Runs a scenario, and yields None where it needs a restart, and at the end its result."""
    function, arguments = SCENARIOS[name]
    try:
        with closing(Scenario(port, name)) as scenario:
            result = function(scenario, **arguments)
            if inspect.isgenerator(result):
                next(result)
                yield
                scenario.main = scenario.connect()
                result = yield from result
    except Exception:
        result = {"broke": traceback.format_exc(limit=-4)}
    yield result


def run(port, pattern):
    """Returns the result of each scenario whose name matches, and which needs no restart."""
    names = matching(pattern, with_restart=False)
    with ThreadPoolExecutor(THREADS) as pool:
        return dict(zip(names, pool.map(lambda name: next(steps_of(port, name)), names), strict=True))


def run_with_restart(port, pattern, restart):
    """The same for the others, which share one call of `restart`."""
    running = {name: steps_of(port, name) for name in matching(pattern, with_restart=True)}
    broken = {name: result for name, steps in running.items() if (result := next(steps))}
    if running:
        restart()
    return {name: broken.get(name) or next(steps) for name, steps in running.items()}
