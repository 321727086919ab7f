"""Baton, standalone, as a pair or with three members."""

import http.client
import json
import re
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.systems.processes import LOOPBACK, Failure, Process, free_port, run
from bench.systems.system import Node, System

SECRET = "only ever used on loopback"


def toml(values: dict[str, object]) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


class Baton(System):
    """`settings` is further TOML, with dotted keys, for every member. `core` opens the Core ports."""

    def __init__(
        self, folder: Path, program: Path, pair: bool = True, settings: str = "", core: bool = False
    ) -> None:
        super().__init__(folder)
        self.core = core
        self.program = program
        self.settings = settings
        self.tls = False
        self.failback = False
        self.zookeeper = ""
        self.admin: dict[Node, int] = {}
        for name in "ab" if pair else "a":
            self._add(name)

    def _add(self, name: str) -> None:
        file = self.folder / f"{name}.toml"
        node = Node(name, Process([self.program, "serve", "--config", file], file.with_suffix(".log")))
        self.nodes.append(node)
        self.admin[node] = free_port()

    def start(self) -> None:
        if len(self.nodes) > 1:
            self.zookeeper = self.start_zookeeper()
        self._restart()

    def reconfigure(self, tls: bool = False, failback: bool = False) -> None:
        """Restarts the members if their settings change."""
        if (tls, failback) != (self.tls, self.failback):
            self.tls, self.failback = tls, failback
            self._restart()

    def _restart(self) -> None:
        if self.tls:
            self.make_certificate()
        for node in self.nodes:
            node.process.kill()
            (self.folder / f"{node.name}.toml").write_text(self._settings_of(node))
        self.revive()

    def erase(self, node: Node) -> None:
        """Kills the member and removes its journal."""
        node.process.kill()
        shutil.rmtree(self.folder / node.name, ignore_errors=True)

    def _settings_of(self, node: Node) -> str:
        values: dict[str, object] = {
            "name": node.name,
            "data_dir": node.name,
            "listen.amqp": f"{LOOPBACK}:{node.amqps if self.tls else node.amqp}",
            "listen.admin": f"{LOOPBACK}:{self.admin[node]}",
        }
        if self.core:
            values["listen.core"] = f"{LOOPBACK}:{node.core}"
        if self.zookeeper:
            values |= {
                "listen.member": f"{LOOPBACK}:{node.cluster}",
                "ha.group": "bench",
                "ha.role": "primary" if node is self.nodes[0] else "backup",
                "ha.zookeeper": self.zookeeper,
                "ha.peers": [f"{LOOPBACK}:{peer.cluster}" for peer in self.nodes if peer is not node],
                "ha.secret": SECRET,
                "ha.failback": self.failback,
            }
        if self.tls:
            values |= {"tls.amqp.certificate_file": str(self.certificate), "tls.amqp.key_file": str(self.key)}
        return toml(values) + self.settings

    def version(self) -> str:
        return run([self.program, "--version"]).split()[-1]

    def status(self, node: Node) -> dict[str, Any]:
        """Empty if the member does not answer."""
        try:
            with closing(http.client.HTTPConnection(LOOPBACK, self.admin[node], timeout=2)) as connection:
                connection.request("GET", "/api/status")
                return dict(json.load(connection.getresponse()))
        except (OSError, http.client.HTTPException):
            return {}

    def metric(self, name: str, node: Node | None = None) -> float:
        """One sample of this member, or of the live one. The name has its labels, and lacks "baton_"."""
        with closing(
            http.client.HTTPConnection(LOOPBACK, self.admin[node or self.wait_for_live()], timeout=30)
        ) as connection:
            connection.request("GET", "/metrics")
            found = re.search(
                rf"^baton_{re.escape(name)} (\S+)$", connection.getresponse().read().decode(), re.MULTILINE
            )
        if found is None:
            raise Failure(f"there is no metric baton_{name}")
        return float(found[1])

    def live(self) -> Node | None:
        return next((node for node in self.nodes if self.status(node).get("state") == "live"), None)

    def in_sync(self) -> bool:
        states = sorted(self.status(node).get("state", "") for node in self.nodes)
        return states == ["in-sync"] * (len(self.nodes) - 1) + ["live"]

    def urls(self, tls: bool = False) -> list[str]:
        self.reconfigure(tls, self.failback)
        return super().urls(tls)

    def command(self, *arguments: str) -> str:
        """Runs a `baton` command against the live member."""
        return run([self.program, *arguments, "--admin", f"{LOOPBACK}:{self.admin[self.wait_for_live()]}"])


class ThreeMembers(Baton):
    def __init__(self, folder: Path, program: Path, core: bool = False) -> None:
        super().__init__(folder, program, settings="ha.min_copies = 2\n", core=core)
        self._add("c")

    def backups(self) -> list[Node]:
        live = self.wait_for_live()
        return [node for node in self.nodes if node is not live]
