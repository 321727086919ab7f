"""Numbered messages that flow for a whole run, and the check of what has arrived."""

import subprocess
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bench.systems.processes import Failure, run
from tests.upgrade.sites import expect


def body_of(number: int) -> str:
    """Every fiftieth is large, since from level 2 on a large body is stored in a row of its own."""
    return f"{number} {'x' * 40_000}" if number % 50 == 49 else str(number)


def number_in(body: str) -> int:
    number = int(body.partition(" ")[0])
    expect(body == body_of(number), f"message {number} is undamaged")
    return number


class Producer:
    """Sends numbered bodies with `baton send`, which resends what is in doubt under its duplicate ID."""

    def __init__(self, program: Path, log: Path, url: str, *arguments: str) -> None:
        self.sent = 0
        self._log = log
        self._finishing = threading.Event()
        command = [program, "send", *arguments, "--lines", "--timeout", "2min", "--url", url]
        with log.open("w") as output:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def _feed(self) -> None:
        with suppress(BrokenPipeError), self._process.stdin as lines:
            while not self._finishing.wait(0.05):
                lines.write("".join(body_of(self.sent + i) + "\n" for i in range(5)).encode())
                lines.flush()
                self.sent += 5

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise Failure(f"a producer has ended: {self._log.read_text()}")

    def finish(self) -> None:
        """Returns once every message is acknowledged."""
        self._finishing.set()
        self._feeder.join()
        expect(self._process.wait(150) == 0, f"every message is accepted: {self._log.read_text()}")


def receive(program: Path, url: str, *arguments: str) -> list[int]:
    return [number_in(line) for line in run([program, "receive", *arguments, "--url", url]).splitlines()]


def check_arrivals(where: str, received: list[int], sent: int, ordered=True, repeats_allowed=False) -> None:
    counts = Counter(received)
    lost = [number for number in range(sent) if number not in counts]
    repeated = [number for number, count in counts.items() if count > 1]
    print(f"{where}: {sent} acknowledged, {len(lost)} lost, {len(repeated)} repeated")
    expect(not lost, f"{where} has lost nothing, but it lacks {lost[:10]}")
    expect(len(counts) == sent, f"{where} holds only what was sent")
    expect(repeats_allowed or not repeated, f"{where} has no repeats, but it has {repeated[:10]}")
    expect(not ordered or list(counts) == sorted(counts), f"{where} is in order")
