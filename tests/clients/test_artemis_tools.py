"""The commands of Artemis's own distribution."""

import os
import re

from bench.systems import artemis
from bench.systems.processes import run
from tests.clients.core_clients import QUICK_JVM, addresses
from tests.clients.pair_test_case import PairTestCase


class ArtemisTools(PairTestCase):
    core = True

    def artemis(self, command):
        artemis.install()
        url = addresses([self.pair.wait_for_live()])
        quick_start = {"JAVA_TOOL_OPTIONS": QUICK_JVM[0]}
        words = [artemis.HOME / "bin/artemis", *command.split(), "--url", url]
        return run(words, env=os.environ | quick_start, timeout=120)

    def test_producer_browser_consumer_and_queue_stat(self):
        orders = "--destination queue://orders --message-count"
        self.assertIn("Produced: 100 messages", self.artemis(f"producer {orders} 100"))
        self.assertIn("browsed: 100 messages", self.artemis(f"browser {orders} 100"))
        self.assertIn("Consumed: 40 messages", self.artemis(f"consumer {orders} 40"))
        [row] = re.findall(r"^\|orders.*", self.artemis("queue stat --queueName orders"), re.MULTILINE)
        cells = row.replace("|", " ").split()
        self.assertEqual(cells, "orders orders 0 60 100 0 40 0 ANYCAST false".split())

    def test_perf_client(self):
        report = self.artemis("perf client --persistent --message-count 1000 --max-pending 100 queue://perf")
        self.assertRegex(report, r"result:\s+success")
        self.assertRegex(report, r"total received:\s+1000\b")

    def test_check_node(self):
        report = self.artemis("check node --up --diskUsage -1 --memoryUsage 90 --primary --backup --peers 2")
        self.assertIn("Failures: 0, Errors: 0, Skipped: 0", report)

    def test_check_queue(self):
        self.pair.command("queue", "create", "checked")
        report = self.artemis("check queue --name checked --up --produce 10 --browse 10 --consume 10")
        self.assertIn("Checks run: 4, Failures: 0, Errors: 0, Skipped: 0", report)
