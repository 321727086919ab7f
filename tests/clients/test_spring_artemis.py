"""The application in examples/spring-boot on spring-boot-starter-artemis, through the same faults."""

from bench.systems.processes import wait_until
from tests.clients import test_spring
from tests.clients.core_clients import addresses


class SpringBootArtemis(test_spring.SpringBoot):
    core = True
    profile = "artemis"
    classes = "target/artemis/classes"

    @classmethod
    def members(cls):
        return [f"--baton.{node.name}={addresses([node])}" for node in cls.pair.nodes]

    def repeats_by_the_client(self):
        """A thread that recovers closes the connection of its listener's three other threads, and each
        of those may then commit without its acknowledgement. docs/core.md has the details."""
        return 3 * self.shop.log.read_text().count("trying to recover")

    def check_the_log(self):
        """Boot's own factory replaces its connection at each failover, and says so."""

    def test_a_failback(self):
        self.pair.reconfigure(failback=True)
        self.addCleanup(self.pair.reconfigure, failback=False)
        primary, backup = self.pair.nodes
        wait_until("the primary is live", lambda: self.pair.live() is primary and self.pair.in_sync())
        self.wait_for_new_orders()
        primary.process.kill()
        self.live = self.pair.wait_for_live()
        self.check_each_order_is_billed_once(backup)
        self.keep_the_listeners_busy()
        primary.process.start()
        wait_until("the primary is live again", lambda: self.pair.live() is primary)
        self.check_each_order_is_billed_once(primary)

    def test_a_freeze(self):
        self.shop.kill()
        self.addCleanup(setattr, self.shop, "command", self.shop.command)
        self.addCleanup(self.shop.kill)
        self.shop.command = [*self.shop.command, "--spring.profiles.active=freeze"]
        self.shop.start()
        self.wait_for_new_orders()
        super().test_a_freeze()
