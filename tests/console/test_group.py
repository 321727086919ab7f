"""What the console says while things go wrong in a group."""

from bench.systems.baton import SECRET, Baton, toml
from bench.systems.processes import LOOPBACK, free_port
from tests.console.browser import part
from tests.console.console_test_case import MARKUP, ConsoleTestCase
from tests.console.members import BUILD, SecureGroup, frozen

PROBLEMS = part("Problems")
HEALTHY = ".health.good"

# Notes how long after the member's last answer the title changed. The page keeps the time itself, so that
# a slow test does not count.
WATCH_TITLE = """
let answered = 0;
new PerformanceObserver((list) => {
  for (const entry of list.getEntries()) if (entry.name.endsWith("api/status")) answered = entry.responseEnd;
}).observe({ type: "resource", buffered: true });
new MutationObserver(() => {
  if (document.title.includes("Not answering")) window.silence ??= performance.now() - answered;
}).observe(document.querySelector("title"), { childList: true });
"""


class Pair(ConsoleTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Long enough that neither a loaded machine nor a short freeze causes a failover.
        timeouts = {"ha.failure_timeout": "30s", "ha.session_timeout": "60s"}
        cls.pair = cls.start(SecureGroup(cls.folder / "pair", "ab", timeouts))

    def setUp(self):
        self.pair.revive()
        self.live = self.pair.wait_for_live()
        self.backup = next(node for node in self.pair.nodes if node is not self.live)

    def open_healthy(self, node):
        self.open(self.pair, node)
        self.browser.see("Serving, with two synced copies", within=HEALTHY)

    def test_a_failover_and_a_switchover_back(self):
        browser, old, new = self.browser, self.live, self.backup
        self.pair.send("orders", "one", "two")
        self.open_healthy(old)
        self.open_healthy(new)
        status = self.pair.status(old)
        sequence = status["sequence"]
        browser.see("live", f"Sequence {sequence}", "UTC", "Verdict current", within=part(old.name))
        browser.see("in-sync", "this console", "Replication up to date", within=part(new.name))
        browser.see("orders 2", within=part("Queues"))
        browser.find("canvas[aria-label^='Depth up to']")
        self.check_look("overview")

        old.process.kill()
        browser.see("live", within=f"{part(new.name)} .heading")
        browser.see(
            "not answering", "as live", f"Sequence {sequence}", "Verdict stale", within=part(old.name)
        )
        browser.see("Only one copy", "What to do:", within=PROBLEMS)
        browser.see(f"{new.name} failover", within=part("Activations"))
        browser.see("orders 2", within=f"{part('Queues')} .stack:not(.stale)")
        self.assertEqual(browser.texts(HEALTHY), [])
        self.check_look("failover")
        browser.click("Journal")
        browser.see("not answering", "stale", within=part("Copies"))
        browser.see("It holds every acknowledged message.", "failover")
        self.check_look("journal")

        self.pair.revive()
        browser.click("Overview")
        browser.find(HEALTHY)
        browser.click("Switch over…", within=part(old.name))
        browser.confirm("Switch over", f"Switched over from {new.name} to {old.name}.")
        self.assertIs(self.pair.wait_for_live(), old)
        browser.click(f"{LOOPBACK}:{self.pair.admin[old]}")
        browser.see("Your login has ended")

    def test_a_frozen_member_is_not_shown_as_current(self):
        browser = self.browser
        self.pair.send("frozen", "m")
        self.open_healthy(self.live)
        browser.go("#/queues/frozen")
        browser.see("Waiting 1")
        browser.run(WATCH_TITLE)
        with frozen(self.live.process):
            browser.see(f"{self.live.name} is not answering", within="[role=alert]")
            self.assertIn("Not answering", browser.driver.title)
            self.assertLess(browser.run("return window.silence"), 3000)
            other = browser.find("[role=alert] a").get_property("href")
            self.assertEqual(other, self.pair.console(self.backup) + "#/queues/frozen")
            browser.find("main.stale")
            browser.click("Pause")
            browser.see("Nothing was sent")
            self.check_look("frozen")
        browser.see_no("is not answering.")
        self.assertNotIn("Not answering", browser.driver.title)
        self.assertFalse(self.pair.api("GET", "/api/queues/frozen")["paused"])

    def test_a_backup_marks_what_came_from_a_frozen_live_member(self):
        self.open_healthy(self.backup)
        self.browser.see("Messages queued")
        with frozen(self.live.process):
            self.browser.see("What is shown is from", within=part("Traffic"))
            self.browser.see("Messages queued", within=".stale")
            self.browser.see("not answering", within=part(self.live.name))
            self.browser.see("The live member is not answering", within=".health.bad")
            self.check_look("frozen-peer")
        self.browser.see_no("What is shown is from")

    def test_a_full_disk_leads_every_page(self):
        browser = self.browser
        self.open_healthy(self.live)
        with self.pair.full_disk(self.backup):
            browser.see("critical problem", within=".health.bad h1")
            browser.see(f"Disk full · {self.backup.name}", "Producers are held back", within=PROBLEMS)
            self.assertIn("Disk full", browser.driver.title)
            self.check_look("full-disk")
            browser.click("Queues", within="nav")
            browser.see("Producers are held back", within=".banner.bad")
        browser.see_no("Producers are held back")

    def test_a_stalled_gateway_comes_first(self):
        browser = self.browser
        port = free_port()
        settings = toml({"listen.gateway": f"{LOOPBACK}:{port}", "gateway.secret": SECRET})
        far = self.start(Baton(self.folder / "far", BUILD / "baton", pair=False, settings=settings))
        receivers = {f"to-{letter}": port for letter in "abcde"} | {"to-z": free_port()}
        for name, receiver in receivers.items():
            fields = {"receiver": f"{LOOPBACK}:{receiver}", "addresses": [MARKUP], "dispatcher_threads": 1}
            self.pair.api("POST", "/api/gateways", name=name, **fields)
            self.addCleanup(self.pair.api, "DELETE", f"/api/gateways/{name}")
        self.pair.send(MARKUP, "one", "two", "three")

        self.open(self.pair, self.backup)
        browser.see("Gateway stalled: to-z", within=PROBLEMS)
        browser.see("to-z", "stalled", within=f"{part('Gateways')} tbody tr:first-child")
        browser.see("And 2 more, all running.")
        self.check_look("stalled-gateway")
        browser.click("to-z", within=PROBLEMS)
        browser.see("to-z", "Backlog 3", MARKUP, within=".cards.many > :first-child")
        self.check_look("gateways")
        browser.click("Pause", within=part("to-a"))
        browser.see("paused", within=part("to-a"))

        browser.driver.get(f"http://{LOOPBACK}:{far.admin[far.nodes[0]]}/#/gateways")
        browser.see("to-b a of bench 1 3", within=part("Gateways from other sites"))
        browser.see("no login", within=".user")

    def test_losing_zookeeper_warns_that_failover_is_impossible(self):
        self.open_healthy(self.live)
        zookeeper = self.pair.services[0]
        zookeeper.kill()
        self.addCleanup(zookeeper.start)
        self.browser.see("ZooKeeper away", "Failover is impossible", within=".health.warn")
        self.browser.see("disconnected", within=part("ZooKeeper"))
        self.check_look("no-zookeeper")
