"""Runs baton-load."""

import json
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.systems.processes import Failure, Process, last_line, wait_until
from bench.systems.system import System

Options = dict[str, str | int | Path]


def seconds(value: float) -> str:
    return f"{value * 1000:.0f}ms"


class Generator:
    def __init__(self, process: Process) -> None:
        self.process = process

    def wait_until_measuring(self) -> None:
        wait_until(
            "the load is running", lambda: "measuring" in self.process.output() or not self.process.running
        )
        self.process.check_running()

    def result(self, patience: float = 3600) -> dict[str, Any]:
        """Raises a Failure unless every accepted message arrived as it should."""
        status = self.process.wait(patience)
        output = self.process.output()
        if status not in (0, 3):
            raise Failure(last_line(output))
        result = dict(json.loads(output.splitlines()[-1]))
        if status == 3:
            counts = ("lost", "damaged", "duplicates", "out_of_order")
            raise Failure(
                ", ".join(f"{result[name]} {name.replace('_', ' ')}" for name in counts if result[name])
            )
        return result

    def finish(self) -> dict[str, Any]:
        self.process.signal(signal.SIGINT)
        return self.result()


@contextmanager
def generate(build: Path, options: Options) -> Iterator[Generator]:
    """Each key of `options` is a flag of baton-load."""
    flags = [text for name, value in options.items() for text in (f"--{name.replace('_', '-')}", str(value))]
    with tempfile.TemporaryDirectory() as folder:
        process = Process([build / "baton-load", "--json", "yes", *flags], Path(folder, "output"))
        process.start()
        try:
            yield Generator(process)
        finally:
            process.kill()


def aim(system: System, queue: str, tls: bool = False, fail_over: bool = False) -> Options:
    """Points the generator at the live node. For a failover it starts on another node that takes clients."""
    address = system.address(queue)
    urls = system.urls(tls)
    options: Options = {"address": address, "url": ",".join(reversed(urls)) if fail_over else urls[0]}
    return options | {"ca_file": system.certificate} if tls else options
