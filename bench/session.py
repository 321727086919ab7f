"""One benchmark: its settings, its running systems and its results."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import results
from bench.generator import Options, generate, seconds
from bench.rows import BUILDS, ROWS, offers
from bench.systems.artemis import Artemis
from bench.systems.baton import Baton
from bench.systems.processes import Failure, wait_until
from bench.systems.rabbitmq import RabbitMq
from bench.systems.system import System


@dataclass
class Session:
    build: Path
    baseline: Path | None  # The program of another build.
    baseline_name: str
    folder: Path
    results: Path
    setup: str
    rows: set[str]
    systems: Sequence[str]
    rounds: int
    peer_rounds: int
    seconds: float
    backlog: int
    soak_seconds: float
    mixed_soak_seconds: float
    started: str = field(default_factory=lambda: time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime()))
    failed: bool = False
    _group: Callable[[Path, Path], Baton] = Baton
    _running: dict[str, System] = field(default_factory=dict)
    _unstartable: dict[str, str] = field(default_factory=dict)
    _versions: dict[str, str] = field(default_factory=dict)
    _starts: int = 0

    @property
    def warmup(self) -> float:
        """In seconds. Short runs are for trying things out, so their warm-up is short too."""
        return min(0.5, self.seconds / 4)

    def wants(self, system: str, *keys: str) -> bool:
        return system in self.systems and any(key in self.rows and offers(ROWS[key], system) for key in keys)

    def turns(self, names: Sequence[str], rounds: int | None = None) -> Iterator[tuple[int, str]]:
        """Each round's number with each name. A different one goes first in each round."""
        for number in range(rounds or self.rounds):
            for place in range(len(names)):
                yield number, names[(number + place) % len(names)]

    def median(self, key: str, system: str) -> float | None:
        """Of what this benchmark has measured so far."""
        cell = results.latest(self.results).get((key, system))
        return cell.median if cell and cell.values and cell.started == self.started else None

    def record(self, key: str, system: str, value: float | None, note: str = "") -> None:
        if not self.wants(system, key):
            return
        version = self.baseline_name if system == "baseline" else self._versions.get(system, "")
        results.append(
            self.results, results.Result(self.started, self.setup, key, system, version, value, note)
        )
        shown = "failed:" if value is None else f"{value:,.2f}"
        print(f"{time.strftime('%H:%M:%S')} {key:28} {system:11} {shown} {note}", file=sys.stderr)

    def record_failure(self, system: str, keys: Sequence[str], failure: Failure) -> None:
        self.failed = True
        for key in keys:
            self.record(key, system, None, str(failure))

    @contextmanager
    def attempt(self, system: str, *keys: str) -> Iterator[None]:
        """A failure goes into the table, and the system starts afresh for the next attempt."""
        try:
            yield
        except Failure as failure:
            self.record_failure(system, keys, failure)
            self.stop(system, keep_files=True)

    def system(self, name: str, warm_up: bool = True) -> System:
        """Returns the system, which is started on first use. `warm_up` then runs baton-load against it."""
        if name in self._unstartable:
            raise Failure(self._unstartable[name])
        if name not in self._running:
            try:
                self._start(name)
                if warm_up:
                    self._warm_up(self._running[name])
            except Failure as failure:
                self._unstartable[name] = f"could not be started: {failure}"
                raise Failure(self._unstartable[name]) from None
        return self._running[name]

    def program(self, name: str) -> Path:
        return self.baseline if self.baseline and name == "baseline" else self.build / "baton"

    def baton(self, name: str = "baton") -> Baton:
        system = self.system(name)
        assert isinstance(system, Baton)
        return system

    @contextmanager
    def baton_as(self, group: Callable[[Path, Path], Baton]) -> Iterator[None]:
        """Meanwhile each build of Baton runs as this group instead of a pair."""
        self.stop()
        self._group = group
        try:
            yield
        finally:
            self.stop()
            self._group = Baton

    def new_folder(self, name: str) -> Path:
        self._starts += 1
        return self.folder / f"{name}-{self._starts}"

    def _start(self, name: str) -> None:
        folder = self.new_folder(name)
        system: System
        if name in BUILDS:
            system = self._group(folder, self.program(name))
        elif name == "standalone":
            system = Baton(folder, self.program(name), pair=False)
        else:
            system = Artemis(folder) if name == "artemis" else RabbitMq(folder)
        self._running[name] = system
        system.start()
        self._versions[name] = system.version()

    def _warm_up(self, system: System) -> None:
        duration = seconds(system.warmup_seconds * self.warmup)
        warmup: Options = {
            "address": system.address("load"),
            "url": system.urls()[0],
            "warmup": 0,
            "duration": duration,
        }
        self.load(warmup)
        self.load(warmup | {"senders": 32, "window": 1, "receivers": 4})

    def load(self, options: Options) -> dict[str, Any]:
        with generate(self.build, options) as generator:
            return generator.result()

    def settle(self) -> None:
        """Lets one system's clean-up end before another is measured."""
        processes = [node.process for system in self._running.values() for node in system.nodes]

        def idle() -> bool:
            before = sum(process.cpu_seconds() for process in processes)
            time.sleep(0.2)
            return sum(process.cpu_seconds() for process in processes) - before < 0.04

        with suppress(Failure):
            wait_until("the systems are idle", idle, patience=self.seconds, pause=0)

    def stop(self, *names: str, keep_files: bool = False) -> None:
        """Stops these systems, or all."""
        for name in names or list(self._running):
            if system := self._running.pop(name, None):
                system.stop()
                if not keep_files:
                    shutil.rmtree(system.folder, ignore_errors=True)
