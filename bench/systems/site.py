"""Baton as one of two sites, of which one serves and the other stands by."""

import shutil
from pathlib import Path
from typing import Any

from bench.systems.baton import SECRET, Baton, toml
from bench.systems.processes import LOOPBACK
from bench.systems.system import Node


class Site(Baton):
    """The site is named after its folder. Set `remote` to the other site's member ports before starting."""

    def __init__(self, folder: Path, program: Path, pair: bool, start_as_standby: bool) -> None:
        super().__init__(folder, program, pair)
        self.start_as_standby = start_as_standby
        self.remote: list[int] = []

    def _settings_of(self, node: Node) -> str:
        values: dict[str, object] = {
            "ha.site.name": self.folder.name,
            "ha.site.remote": [f"{LOOPBACK}:{port}" for port in self.remote],
            "ha.site.start_as_standby": self.start_as_standby,
        }
        if not self.zookeeper:
            values |= {
                "listen.member": f"{LOOPBACK}:{node.cluster}",
                "ha.group": "bench",
                "ha.secret": SECRET,
            }
        return super()._settings_of(node) + toml(values)

    def site_status(self, node: Node) -> dict[str, Any]:
        """Empty if the member does not answer."""
        return dict(self.status(node).get("site") or {})

    def in_sync(self) -> bool:
        """A standby site is in sync once each of its members holds all that it has heard of."""
        statuses = [self.site_status(node) for node in self.nodes]
        if any(status.get("serving") for status in statuses):
            return super().in_sync()
        return all(status.get("connected") and status["lag_entries"] == 0 for status in statuses)

    def clear(self) -> None:
        """Stops the site, and removes its journals and its record."""
        self.stop()
        for node in self.nodes:
            self.erase(node)
        shutil.rmtree(self.folder / "zookeeper", ignore_errors=True)
