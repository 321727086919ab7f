"""Messages that are larger than a member's memory, with Artemis's client and Qpid ProtonJ2.

BATON_STREAM_MIB sets their size.
"""

import itertools
import json
import os
import sys

from bench.systems.processes import wait_until
from tests.clients.core_clients import CoreTestCase

SIZE = int(os.environ.get("BATON_STREAM_MIB", "256")) * 2**20
PROTOCOLS = ("core", "amqp")
# Of the messages whose send is cut off.
CUT_SIZE = SIZE // 8


class Streams(CoreTestCase):
    profiles = ("streams",)
    settings = 'limits.max_message_size = "4GiB"\n'

    def arguments(self, action, protocol, size):
        return ["Streams", self.url(), action, protocol, str(size), str(self.pair.wait_for_live().amqp)]

    def transfer(self, action, protocol, *fault, size=SIZE):
        self.check(*self.arguments(action, protocol, size), *fault)

    def body_files(self):
        return [file for file in self.folder.glob("pair/*/journal/*") if file.suffix in (".body", ".spare")]

    def wait_until_nothing_is_left(self):
        wait_until("both members have deleted their body files", lambda: not self.body_files())

    def test_within_and_across_the_protocols_in_little_memory(self):
        for sender, receiver in itertools.product(PROTOCOLS, PROTOCOLS):
            self.transfer("send", sender)
            queue = f"{self._testMethodName}.streams"
            (shown,) = json.loads(self.pair.command("queue", "browse", queue, "--json"))
            self.assertEqual((shown["body_bytes"], shown["body_truncated"]), (SIZE, True))
            self.transfer("receive", receiver)
            self.wait_until_nothing_is_left()
        peaks = [round(node.process.memory_mib(peak=True)) for node in self.pair.nodes]
        print(f"peak memory in MiB: {peaks}", file=sys.stderr)
        self.assertLess(max(peaks), 200)

    def test_a_sender_that_is_killed_leaves_no_file(self):
        (client,) = self.clients
        for protocol in PROTOCOLS:
            client.tell("\t".join(["killed", *self.arguments("send", protocol, CUT_SIZE), "halfway"]))
            self.assertEqual(client.listen(), "halfway")
            wait_until("parts are stored", self.body_files)
            client.stop()
            self.wait_until_nothing_is_left()

    def test_a_failover_in_the_middle_of_a_send_and_of_a_delivery(self):
        for protocol in PROTOCOLS:
            self.transfer("send", protocol, "kill", size=CUT_SIZE)
            self.revive()
            self.wait_until_nothing_is_left()
            self.transfer("send", protocol)
            self.transfer("receive", protocol, "kill")
            self.revive()
            self.transfer("receive", protocol)
            self.wait_until_nothing_is_left()
