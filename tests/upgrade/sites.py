"""Sites whose members can each run another program, and a load balancer for a pair's gateway port."""

import json
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from bench.gateway import Site
from bench.systems.processes import LOOPBACK, Failure, free_port, wait_until
from bench.systems.system import Node

# Long enough that a loaded machine causes no failover. A killed member is noticed at once.
TIMEOUTS = 'ha.failure_timeout = "15s"\nha.session_timeout = "30s"\n'


def expect(holds, what):
    if not holds:
        raise Failure(f"expected that {what}")


class MixedSite(Site):
    def __init__(self, folder: Path, program: Path, pair: bool) -> None:
        super().__init__(folder, program, pair)
        self.settings += TIMEOUTS if pair else ""
        self.url = ",".join(f"amqp://{LOOPBACK}:{node.amqp}" for node in self.nodes)

    def install(self, node: Node, program: Path) -> None:
        """Counts from the member's next start."""
        node.process.command = [program, *node.process.command[1:]]

    def shut_down(self, node: Node) -> None:
        node.process.signal(signal.SIGTERM)
        expect(node.process.wait() == 0, f"{node.name} stops cleanly")

    def replace(self, node: Node, program: Path) -> None:
        """What an operator does to upgrade a member, or to roll it back."""
        self.shut_down(node)
        self.install(node, program)
        self.revive()

    def fail_over(self) -> Node:
        """Kills the live member, and returns the other once it serves. The killed one stays down."""
        self.wait_for_live().process.kill()
        return self.wait_for_live()

    def switch_over(self) -> None:
        live = self.wait_for_live()
        # The first release reports a backup as in sync a moment before that one may take over.
        wait_until("the role is handed over", lambda: self.cli(live, "switchover").returncode == 0)
        self.wait_until_in_sync()

    def cli(self, node: Node, *arguments: str, program: Path | None = None):
        """Runs a command at a member's admin port, by default with the program that the member runs."""
        command = [
            program or node.process.command[0],
            *arguments,
            "--admin",
            f"{LOOPBACK}:{self.admin[node]}",
        ]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)

    def ask(self, *arguments: str):
        """The live member's answer to a command that must succeed."""
        done = self.cli(self.wait_for_live(), *arguments, "--json")
        expect(done.returncode == 0, f"`baton {' '.join(arguments)}` succeeds: {done.stderr}")
        return json.loads(done.stdout)

    def stored_format(self, node: Node) -> int:
        return int((self.folder / node.name / "journal/FORMAT").read_text().split()[-1])


def balance(ports: list[int]) -> int:
    """Returns a port that leads to the first of `ports` that takes the connection, until the program ends."""
    server = socket.create_server((LOOPBACK, free_port()))

    def carry(source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def relay(near):
        with near:
            for port in ports:
                with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)) as far:
                    threading.Thread(target=carry, args=(far, near), daemon=True).start()
                    return carry(near, far)

    def accept():
        while True:
            threading.Thread(target=relay, args=(server.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return server.getsockname()[1]
