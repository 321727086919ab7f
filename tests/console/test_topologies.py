"""A group of three, and two sites."""

from bench.systems.processes import LOOPBACK
from bench.systems.site import Site
from tests.console.browser import part
from tests.console.console_test_case import ConsoleTestCase
from tests.console.members import BUILD, SecureGroup


class MarkupSite(Site):
    def _settings_of(self, node):
        return super()._settings_of(node).replace('name = "a"', f'name = "<i>{self.folder.name}"', 1)


class Topologies(ConsoleTestCase):
    def test_three_members_and_sends_that_are_held_back(self):
        browser = self.browser
        settings = {"ha.min_copies": 2, "ha.failure_timeout": "15s", "ha.session_timeout": "30s"}
        group = self.start(SecureGroup(self.folder / "three", "abc", settings))
        a, b, c = group.nodes
        self.open(group, c)
        browser.see("Serving, with three synced copies", "Copies in sync 3 (min 2)")
        for backup in "bc":
            browser.see("in-sync", "Replication up to date", within=part(backup))
        self.check_look("three")

        self.open(group, a)
        browser.see("in-sync", within=part("b"))
        b.process.kill()
        c.process.kill()
        browser.see("Sends are held back, with 1 of 2 copies in sync", within=".health.bad")
        for backup in "bc":
            browser.see("not answering", "as in-sync", within=part(backup))
        self.check_look("held-back")

    def test_two_sites_through_a_switchover_and_a_promotion(self):
        browser = self.browser
        east = MarkupSite(self.folder / "east", BUILD / "baton", pair=False, start_as_standby=False)
        west = MarkupSite(self.folder / "west", BUILD / "baton", pair=False, start_as_standby=True)
        east.remote, west.remote = [west.nodes[0].cluster], [east.nodes[0].cluster]
        self.start(east)
        self.start(west)

        def show(site):
            browser.driver.get(f"http://{LOOPBACK}:{site.admin[site.nodes[0]]}/")

        show(east)
        browser.see("Serving from one copy")
        browser.see("standby", "<i>west up to date", within=part("Site west"))
        show(west)
        browser.see("Standing by for site east", within=".health.good")
        browser.see("Live there <i>east", "This member up to date", within=part("Site east"))
        browser.see("Only the site that serves shows the queues.")
        self.check_look("standby")

        browser.click("Gateways and sites")
        browser.click("Switch sites…")
        browser.confirm("Switch sites", "moved to site west")
        browser.see("serving", within=f"{part('Site west')} .heading")
        browser.see("<i>east up to date", within=part("Site east"))
        self.check_look("sites")

        west.stop()
        show(east)
        browser.see("Standby site, not following the other site")
        browser.until("east may be promoted", lambda: "site promote" in east.status(east.nodes[0])["reason"])
        browser.run("return fetch('api/site/promote', {method: 'POST'}).then((answer) => answer.status)")
        browser.see("Serving from one copy")
        west.nodes[0].process.start()
        browser.until("west answers", lambda: west.status(west.nodes[0]))
        show(west)
        browser.see("This site is deposed", "baton site follow", within=".health.bad")
        self.check_look("deposed")
