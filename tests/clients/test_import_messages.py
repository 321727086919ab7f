"""`baton import messages` from a real Artemis, and from its export."""

import json
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from bench.systems import artemis
from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, Process, run, wait_until
from tests.clients.pair_test_case import BUILD, HERE

BULK = 7000


def described(output):
    """The lines of Backlog.java, by queue, and within that in their order."""
    lines = [line.split(" ", 2)[1:] for line in output.splitlines() if line.startswith("message ")]
    return sorted(lines, key=lambda line: line[0])


class ImportMessages(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="baton-import-")))
        cls.artemis = artemis.SingleArtemis(cls.folder / "artemis")
        cls.addClassCleanup(cls.artemis.stop)
        cls.artemis.start()
        (cls.source,) = cls.artemis.nodes
        libraries = f"{artemis.HOME}/lib/*"
        run(["javac", "-proc:none", "-cp", libraries, "-d", cls.folder, HERE / "jms/Backlog.java"])
        cls.java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{libraries}:{cls.folder}"]
        cls.sent = described(run([*cls.java, "Backlog", "send", str(cls.source.core), str(cls.source.amqp)]))

        cls.source.process.signal(signal.SIGTERM)
        cls.source.process.wait()
        cls.export = cls.folder / "export.xml"
        run([cls.artemis.folder / "single/bin/artemis", "data", "exp", "--output", cls.export])
        cls.source.process.start()

    def setUp(self):
        self.baton = Baton(self.folder / self._testMethodName, BUILD / "baton", pair=False, core=True)
        self.addCleanup(self.baton.stop)
        self.baton.start()
        (self.member,) = self.baton.nodes
        self.target = ["--config", self.baton.folder / "a.toml"]

    def queues(self):
        return {queue["name"]: queue for queue in json.loads(self.baton.command("queue", "list", "--json"))}

    def finish(self, command):
        done = subprocess.run([*command, "--json"], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def check_backlog(self, sent):
        queues = self.queues()
        self.assertEqual([queues[f"{client}.later"]["scheduled"] for client in ("core", "amqp")], [3, 3])
        self.assertEqual(queues["equal"]["depth"], BULK)
        numbers = run([BUILD / "baton", "receive", "numbered", "--wait", "0", *self.target]).split()
        self.assertTrue(numbers == [str(number) for number in range(BULK)], "lost, repeated or out of order")

        counts = [f"-D{name}={count}" for name, count in Counter(name for name, _ in sent).items()]
        ports = [str(self.member.core), str(self.member.amqp)]
        received = described(run([*self.java, *counts, "Backlog", "receive", *ports]))
        self.assertEqual([pair for pair in zip_longest(sent, received) if pair[0] != pair[1]], [])
        left = {name for name, queue in self.queues().items() if queue["depth"] and "import" not in name}
        self.assertEqual(left, {"core.later", "amqp.later", "equal"})

    def test_from_an_export(self):
        command = [BUILD / "baton", "import", "messages", "--file", self.export, *self.target]
        self.assertEqual(self.finish(command)["imported_now"], len(self.sent) + 6 + 2 * BULK)
        self.check_backlog(self.sent)

    def test_from_a_running_broker_through_kills(self):
        self.artemis.wait_until_in_sync()
        source = f"tcp://{LOOPBACK}:{self.source.amqp}"
        command = [BUILD / "baton", "import", "messages", "--from", source, *self.target]
        importer = Process(command, self.folder / "import.log")
        self.addCleanup(importer.kill)

        def stored():
            return sum(self.queues().get(name, {}).get("depth", 0) for name in ("equal", "numbered"))

        # Each kill follows a commit in Baton closely, so some come before Artemis has removed that batch.
        for _ in range(5):
            before = stored()
            if before == 2 * BULK:
                break
            importer.start()
            wait_until("a batch is stored", lambda n=before: stored() > n or not importer.running, pause=0)
            importer.kill()
            self.assertGreater(stored(), before, importer.output())

        # The last queue has a message that Artemis cannot hand over whole.
        importer.start()
        self.assertEqual(importer.wait(), 1, importer.output())
        self.assertIn('"zeros" holds a compressed BytesMessage', importer.output())
        self.assertEqual(self.finish([*command, "--queue=equal", "--queue=numbered"])["imported_now"], 0)
        self.check_backlog([line for line in self.sent if line[0] != "zeros"])
