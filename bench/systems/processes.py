"""Child processes that cannot outlive this one, free ports, and waiting."""

import os
import random
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
PATIENCE = 120.0

Command = Sequence[str | Path]

_reservations: list[socket.socket] = []


class Failure(Exception):
    """A failure whose message is shown in the report's table."""


def free_port() -> int:
    """Reserves a port for this process, in the same way as tests/support/ports.cpp."""
    while True:
        port = random.randrange(20000, 32000)
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0baton-test-port-{port}".ljust(108, "\0"))
            socket.create_server((LOOPBACK, port)).close()
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        return port


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until(
    what: str, condition: Callable[[], object], patience: float = PATIENCE, pause: float = 0.02
) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {patience:.0f} s until {what}")
        time.sleep(pause)


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no output"])[-1][:300]


def run(command: Command, env: Mapping[str, str] | None = None, timeout: float = 900, stdin: str = "") -> str:
    """Returns what the command printed."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=timeout)
    except FileNotFoundError:
        raise Failure(f"{name} is not installed") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"{name} took over {timeout:.0f} s") from None
    if done.returncode != 0:
        raise Failure(f"{name} failed: {last_line(done.stdout + done.stderr)}")
    return done.stdout


class Process:
    """A command that can be started again and again. Its output is appended to `log`."""

    def __init__(self, command: Command, log: Path, env: Mapping[str, str] | None = None) -> None:
        self.command = command
        self.log = log
        self._env = env
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def start(self) -> None:
        assert not self.running
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=self._env,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        assert self._child is not None
        return self._child.pid

    def output(self) -> str:
        """Since the latest start."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def check_running(self) -> None:
        if not self.running:
            raise Failure(f"{Path(self.command[0]).name} ended: {last_line(self.output())}")

    def signal(self, number: signal.Signals) -> None:
        if self._child is not None and self.running:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)

    def wait(self, patience: float = PATIENCE) -> int:
        assert self._child is not None
        try:
            return self._child.wait(patience)
        except subprocess.TimeoutExpired:
            raise Failure(f"{Path(self.command[0]).name} did not end within {patience:.0f} s") from None

    def kill(self) -> None:
        if self.running:
            self.signal(signal.SIGKILL)
            self.wait()

    def _proc(self, name: str) -> str:
        self.check_running()
        assert self._child is not None
        return Path(f"/proc/{self._child.pid}/{name}").read_text()

    def memory_mib(self, peak: bool) -> float:
        found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", self._proc("status"))
        return int(found[1]) / 1024 if found else 0

    def has_loaded(self, library: str) -> bool:
        return library in self._proc("maps")

    def main_thread_seconds(self) -> float:
        """Processor time, to the nanosecond."""
        return int(self._proc("schedstat").split()[0]) / 1e9

    def cpu_seconds(self) -> float:
        fields = self._proc("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
