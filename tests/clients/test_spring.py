"""The application in examples/spring-boot, as it stands, through each kind of failover."""

import json
import os
import re
import shutil
import signal
from collections import Counter

from bench.systems.processes import LOOPBACK, Process, run, wait_until
from tests.clients.pair_test_case import BUILD, HERE, PairTestCase


class SpringBoot(PairTestCase):
    # One test waits this long for the backup to replace a frozen member.
    failure_timeout = "5s"
    profile = "qpid"
    classes = "target/classes"

    @classmethod
    def members(cls):
        return [f"--baton.members={','.join(cls.pair.urls())}"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        project = shutil.copytree(HERE.parent.parent / "examples/spring-boot", cls.folder / "shop")
        listing = project / "classpath"
        goals = [f"-P{cls.profile}", "compile", "dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
        quick_start = {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1"}
        run(["mvn", "--batch-mode", "--quiet", "-f", project, *goals], env=quick_start | os.environ)
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{project}/{cls.classes}:{listing.read_text()}"]
        cls.shop = Process([*java, "shop.Shop", *cls.members()], cls.folder / "shop.log")
        cls.addClassCleanup(cls.shop.kill)

    def setUp(self):
        self.pair.revive()
        self.backlog = []
        if not self.shop.running:
            self.shop.start()
        self.earlier_repeats = self.repeats_by_the_client()
        self.wait_for_new_orders()
        self.earlier_orders = set(self.ordered())
        self.live = self.pair.wait_for_live()

    def logs(self):
        return super().logs() | {"shop": "\n".join(re.findall(r"(?:WARN|ERROR) .*", self.shop.output()))}

    def ordered(self):
        self.shop.check_running()
        return re.findall(r"^ordered (.*)\n", self.shop.output(), re.MULTILINE)

    def wait_for_new_orders(self):
        """Each takes a request, a reply and a send."""
        enough = len(self.ordered()) + 10
        wait_until("the shop places orders", lambda: len(self.ordered()) >= enough)

    def baton(self, member, *arguments, stdin=""):
        url = f"amqp://{LOOPBACK}:{member.amqp}"
        return run([BUILD / "baton", *arguments, "--url", url], stdin=stdin)

    def queues(self):
        return {queue["name"]: queue for queue in json.loads(self.pair.command("queue", "list", "--json"))}

    def keep_the_listeners_busy(self):
        """The fault that follows then finds open transactions and prefetched messages."""
        self.backlog = [f"{self.id()} {number}" for number in range(500)]
        self.baton(self.live, "send", "orders", "--lines", stdin="\n".join(self.backlog))

    def check_each_order_is_billed_once(self, member):
        self.wait_for_new_orders()
        promised = {*self.backlog, *self.ordered()}
        invoices = []

        def all_billed():
            invoices[:] = self.baton(member, "receive", "invoices", "--browse", "--wait", "0").splitlines()
            return promised <= set(invoices)

        wait_until("every order has its invoice", all_billed, pause=0.2)
        repeated = {order for order, count in Counter(invoices).items() if count > 1}
        allowed = self.repeats_by_the_client()
        self.assertLessEqual(len(repeated), allowed, repeated)
        in_this_test = repeated & (promised - self.earlier_orders)
        self.assertLessEqual(len(in_this_test), allowed - self.earlier_repeats, in_this_test)
        self.assertEqual(self.baton(member, "receive", "DLQ", "--browse", "--wait", "0"), "")
        self.check_the_log()

    def repeats_by_the_client(self):
        return 0

    def check_the_log(self):
        self.assertEqual(self.shop.output().count("resetting the underlying JMS Connection"), 0)

    def backup(self):
        return next(node for node in self.pair.nodes if node is not self.live)

    def test_a_kill(self):
        self.keep_the_listeners_busy()
        self.live.process.kill()
        self.check_each_order_is_billed_once(self.backup())

    def test_a_freeze(self):
        self.keep_the_listeners_busy()
        self.live.process.signal(signal.SIGSTOP)
        try:
            self.check_each_order_is_billed_once(self.backup())
        finally:
            self.live.process.signal(signal.SIGCONT)
        self.pair.wait_until_in_sync()
        self.check_each_order_is_billed_once(self.backup())

    def test_a_switchover(self):
        self.keep_the_listeners_busy()
        self.pair.command("switchover")
        self.check_each_order_is_billed_once(self.backup())

    def test_replies_that_nobody_waits_for(self):
        # The first request loses its temporary queue to a failover, and the second to its timeout.
        self.pair.command("queue", "pause", "prices")
        wait_until("a request waits", lambda: self.queues()["prices"]["depth"] > 0)
        self.pair.command("switchover")
        enough = self.queues()["prices"]["depth"] + 2
        wait_until("the shop asks again", lambda: self.queues()["prices"]["depth"] >= enough, pause=0.2)
        self.pair.command("queue", "resume", "prices")
        wait_until("the requests are consumed", lambda: self.queues()["prices"]["depth"] == 0)
        self.check_each_order_is_billed_once(self.backup())

    def test_the_subscription_outlasts_the_application(self):
        self.keep_the_listeners_busy()
        ordered = self.ordered()
        self.shop.signal(signal.SIGTERM)
        self.shop.wait()
        self.baton(self.live, "send", "shipped", "while the shop was closed", "--topic")
        self.backlog += [*ordered, "while the shop was closed"]
        self.shop.start()
        self.check_each_order_is_billed_once(self.live)
