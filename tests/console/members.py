"""Members as production has them: with logins, and with TLS on the admin port."""

import base64
import http.client
import json
import os
import signal
import ssl
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from proton import Message
from proton.utils import BlockingConnection

from bench.systems.baton import SECRET, Baton, toml
from bench.systems.processes import LOOPBACK, Failure, Process, run
from bench.systems.system import Node

BUILD = Path(os.environ.get("BATON_BUILD", Path(__file__).parents[2] / "build")).resolve()
PASSWORD = "correct horse"
USERS = {
    "ops": ["--administer", "#", "--send", "#", "--receive", "#"],
    "<b>viewer": ["--receive", "public.#"],
}
# Fault::kNearlyFull in tests/faulty_disk/control.h.
NO_FREE_SPACE = 3


def queue_path(name: str) -> str:
    return f"/api/queues/{quote(name, safe='')}"


@contextmanager
def frozen(process: Process) -> Iterator[None]:
    process.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.signal(signal.SIGCONT)


class SecureGroup(Baton):
    """One member for each letter of `names`. A single one is standalone."""

    def __init__(self, folder: Path, names: str, settings: dict[str, object] | None = None) -> None:
        values = {
            "security.users_file": "users.toml",
            "tls.admin.certificate_file": "certificate.pem",
            "tls.admin.key_file": "key.pem",
            "gateway.secret": SECRET,
        }
        super().__init__(folder, BUILD / "baton", pair=False, settings=toml(values | (settings or {})))
        for name in names[1:]:
            self._add(name)
        self.make_certificate(days=90)
        self.trust = ssl.create_default_context(cafile=self.certificate)
        for user, rights in USERS.items():
            run([self.program, "user", "add", user, *rights, "--file", folder / "users.toml"], stdin=PASSWORD)

    def _add(self, name: str) -> None:
        super()._add(name)
        control = self.folder / f"{name}-disk"
        control.mkdir()
        (control / "switches").write_bytes(struct.pack("I", 0))
        (control / "ledger").touch()
        environment = {
            "LD_PRELOAD": str(BUILD / "libfaulty_disk.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "FAULTY_DISK_ROOT": str(self.folder / name),
            "FAULTY_DISK_CONTROL": str(control),
        }
        plain = self.nodes[-1].process
        self.nodes[-1].process = Process(plain.command, plain.log, os.environ | environment)

    @contextmanager
    def full_disk(self, node: Node) -> Iterator[None]:
        with (self.folder / f"{node.name}-disk/switches").open("r+b", buffering=0) as switches:
            switches.write(struct.pack("I", NO_FREE_SPACE))
            try:
                yield
            finally:
                os.pwrite(switches.fileno(), struct.pack("I", 0), 0)

    def console(self, node: Node) -> str:
        return f"https://{LOOPBACK}:{self.admin[node]}/"

    def api(self, method: str, path: str, node: Node | None = None, **fields: object) -> Any:
        """Asks the live member, unless another is given."""
        port = self.admin[node or self.wait_for_live()]
        login = {"Authorization": "Basic " + base64.b64encode(f"ops:{PASSWORD}".encode()).decode()}
        with closing(http.client.HTTPSConnection(LOOPBACK, port, timeout=30, context=self.trust)) as link:
            link.request(method, path, json.dumps(fields) if fields else None, login)
            response = link.getresponse()
            answer = json.load(response)
        if response.status != 200:
            raise Failure(f"{method} {path}: {answer['message']}")
        return answer

    def status(self, node: Node) -> dict[str, Any]:
        try:
            return self.api("GET", "/api/status", node)
        except (OSError, http.client.HTTPException, Failure):
            return {}

    def bodies(self, queue: str) -> list[str]:
        return [message["body"] for message in self.api("GET", f"{queue_path(queue)}/messages?limit=1000")]

    def connect(self) -> BlockingConnection:
        url = f"amqp://{LOOPBACK}:{self.wait_for_live().amqp}"
        return BlockingConnection(url, user="ops", password=PASSWORD, allow_insecure_mechs=True, timeout=60)

    def send(self, address: str, *messages: str | Message) -> None:
        with closing(self.connect()) as connection:
            sender = connection.create_sender(address)
            for message in messages:
                sender.send(Message(body=message, durable=True) if isinstance(message, str) else message)
