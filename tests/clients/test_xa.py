"""Narayana commits across Baton and H2, through Artemis's newest client."""

import json
from pathlib import Path

from bench.systems.processes import wait_until
from tests.clients.core_clients import CoreTestCase


def unread_bytes(port):
    """What the kernel holds for the connections that were accepted on this port."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(int(fields[4].split(":")[1], 16) for fields in sockets if fields[1].endswith(f":{port:04X}"))


class Narayana(CoreTestCase):
    profiles = ("xa",)

    def check(self, name, *arguments):
        # A ping could be mistaken for the request that a test waits for.
        super().check(name, f"{self.url()}&clientFailureCheckPeriod=600000&connectionTTL=-1", *arguments)
        self.assertEqual(self.transactions(), [])

    def test_a_kill_during_the_work(self):
        self.check("Killed", "before end", "rolls back")

    def test_a_kill_before_prepare(self):
        self.check("Killed", "before prepare", "rolls back")

    def test_a_kill_during_prepare(self):
        self.check("Killed", "during prepare")

    def test_a_kill_after_prepare(self):
        self.check("Killed", "after prepare", "commits")

    def test_a_kill_before_the_commit_arrives(self):
        self.check("Killed", "before the commit arrives", "commits")

    def test_a_kill_before_the_commit_is_answered(self):
        self.check("Killed", "before the commit is answered", "commits")

    def test_an_operator_commits(self):
        self.check("Overruled", "commit")

    def test_an_operator_rolls_back(self):
        self.check("Overruled", "rollback")

    def transactions(self):
        return json.loads(self.pair.command("transaction", "list", "--json"))

    def decide(self, verb):
        [prepared] = self.transactions()
        shown = [prepared[key] for key in ("state", "possibly_decided", "sends", "acknowledgements")]
        self.assertEqual(shown, ["prepared", False, 1, 1])
        self.pair.command("transaction", verb, prepared["xid"], "--yes")

    def commit_by_hand(self):
        self.decide("commit")

    def roll_back_by_hand(self):
        self.decide("rollback")

    def freeze_the_backup(self):
        super().freeze_the_backup()
        self.last_index = self.pair.status(self.live)["last_index"]

    def kill_once_it_is_stored(self):
        wait_until("it is stored", lambda: self.pair.status(self.live)["last_index"] != self.last_index)
        self.kill_and_thaw()

    def kill_once_it_is_sent(self):
        wait_until("it is sent", lambda: unread_bytes(self.live.core) > 0)
        self.kill_and_thaw()
