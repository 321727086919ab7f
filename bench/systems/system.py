"""What the benchmark needs from a broker."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from bench.systems.processes import LOOPBACK, Process, accepts, free_port, run, wait_until

# Downloads, shared by every checkout.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "baton"


@dataclass(eq=False)
class Node:
    name: str
    process: Process
    amqp: int = field(default_factory=free_port)
    amqps: int = field(default_factory=free_port)
    core: int = field(default_factory=free_port)
    cluster: int = field(default_factory=free_port)


class System(ABC):
    """Brokers that keep copies of the same queues, with everything under `folder`."""

    warmup_seconds = 2.0

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.nodes: list[Node] = []
        self.services: list[Process] = []
        self.certificate = folder / "certificate.pem"
        self.key = folder / "key.pem"

    @abstractmethod
    def start(self) -> None:
        """Installs what is missing, and returns once in sync."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def in_sync(self) -> bool:
        """Whether the loss of any one node would be survived."""

    def live(self) -> Node | None:
        """The node that takes the writes."""
        return next((node for node in self.nodes if accepts(node.amqp)), None)

    def address(self, queue: str) -> str:
        """Makes the queue if need be."""
        return queue

    def topic(self, name: str, subscribers: int) -> tuple[str, str]:
        """Returns its address, and the prefix of the subscribers' queues if they cannot subscribe to that."""
        return name, ""

    def urls(self, tls: bool = False) -> list[str]:
        """The live node's URL comes first."""
        live = self.wait_for_live()
        nodes = sorted(self.nodes, key=lambda node: node is not live)
        return [f"amqps://{LOOPBACK}:{n.amqps}" if tls else f"amqp://{LOOPBACK}:{n.amqp}" for n in nodes]

    def wait_for_live(self) -> Node:
        found: list[Node | None] = []

        def look() -> Node | None:
            found.append(self.live())
            return found[-1]

        wait_until("a node is live", look)
        assert found[-1] is not None
        return found[-1]

    def wait_until_in_sync(self) -> None:
        def ready() -> bool:
            for node in self.nodes:
                node.process.check_running()
            return self.in_sync()

        wait_until("the nodes are in sync", ready, patience=300, pause=0.05)

    def revive(self) -> None:
        """Starts every node that is not running, and returns once in sync."""
        for node in self.nodes:
            if not node.process.running:
                node.process.start()
        self.wait_until_in_sync()

    def stop(self) -> None:
        for process in [node.process for node in self.nodes] + self.services:
            process.kill()

    def make_certificate(self, days: int = 2) -> None:
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -days {days} -subj /CN=bench -addext".split()
        run([*request, f"subjectAltName=IP:{LOOPBACK}", "-keyout", self.key, "-out", self.certificate])

    def start_zookeeper(self) -> str:
        """Returns its address."""
        port = free_port()
        settings = self.folder / "zoo.cfg"
        settings.write_text(
            f"tickTime=200\nmaxSessionTimeout=60000\ndataDir={self.folder}/zookeeper\npreAllocSize=64\n"
            f"clientPort={port}\nclientPortAddress={LOOPBACK}\nadmin.enableServer=false\n"
        )
        java = (
            "java -Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp /usr/share/java/zookeeper.jar".split()
        )
        server = Process(
            [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", settings],
            self.folder / "zookeeper.log",
        )
        self.services.append(server)
        server.start()
        wait_until("ZooKeeper listens", lambda: accepts(port) or not server.running)
        server.check_running()
        return f"{LOOPBACK}:{port}"
