"""Artemis's JMS clients, 2.19.1 and the newest, for javax and for jakarta."""

import json

from bench.systems.baton import Baton, ThreeMembers, toml
from bench.systems.processes import run, wait_until
from bench.systems.site import Site
from tests.clients.core_clients import OPTIONS, CoreTestCase, addresses
from tests.clients.pair_test_case import BUILD

PASSWORD = "loopback"


class Pair(CoreTestCase):
    """AMQP and Core share a port here."""

    settings = 'core.queue_prefix = "jms.queue."\ncore.topic_prefix = "jms.topic."\n'

    @classmethod
    def make_pair(cls, settings):
        pair = super().make_pair(settings)
        for node in pair.nodes:
            node.core = node.amqp
        return pair

    def test_consumers_through_a_kill(self):
        self.check("Consumers", self.url(), "kill")

    def test_consumers_through_a_switchover(self):
        self.check("Consumers", self.url(), "switch_over")

    def test_completion_listeners_through_a_kill(self):
        self.check("Confirmations", self.url())

    def test_one_address_is_enough(self):
        url = f"{addresses([self.pair.wait_for_live()])}?{OPTIONS}"
        self.check("Traffic", url, "kill", "revive", "kill", "revive", "switch_over")

    def test_prefixes(self):
        self.check("Prefixes", self.url())
        names = [queue["name"] for queue in json.loads(self.pair.command("queue", "list", "--json"))]
        self.assertEqual([name for name in names if name.startswith("jms.")], [])

    def test_amqp_on_the_same_port(self):
        self.check("Traffic", self.url(), "exchange_over_amqp")

    def exchange_over_amqp(self):
        url = ["--url", self.pair.urls()[0]]
        run([BUILD / "baton", "send", "shared", "over AMQP", *url])
        self.assertEqual(run([BUILD / "baton", "receive", "shared", "--wait", "0", *url]), "over AMQP\n")

    def test_a_management_call_that_is_not_supported(self):
        self.check("Management", self.url())


class TlsAndLogins(CoreTestCase):
    @classmethod
    def make_pair(cls, settings):
        pair = Baton(cls.folder / "pair", BUILD / "baton", core=True)
        pair.make_certificate()
        cls.trust_store = cls.folder / "trust.p12"
        store = ["-keystore", cls.trust_store, "-storepass", PASSWORD]
        run(["keytool", "-importcert", "-noprompt", "-file", pair.certificate, *store])
        users = cls.folder / "users"
        for user, rights in {
            "shop": ["--send", "#", "--receive", "#"],
            "sender": ["--send", "open.#"],
            "receiver": ["--receive", "open.#"],
        }.items():
            run([BUILD / "baton", "user", "add", user, *rights, "--file", users], stdin=PASSWORD)
        pair.settings = settings + toml(
            {
                "tls.core.certificate_file": str(pair.certificate),
                "tls.core.key_file": str(pair.key),
                "security.users_file": str(users),
                "security.allow_anonymous": ["admin"],
            }
        )
        return pair

    def setUp(self):
        super().setUp()
        # Before 2.29, a client dials the announced backup without the URL's options.
        options = [
            f"-Djavax.net.ssl.trustStore={self.trust_store}",
            f"-Djavax.net.ssl.trustStorePassword={PASSWORD}",
        ]
        for client in self.clients:
            if "old" in client.name and client.options != options:
                client.stop()
                client.options = options

    def url(self):
        tls = f"sslEnabled=true&trustStorePath={self.trust_store}&trustStorePassword={PASSWORD}"
        nodes = [self.pair.wait_for_live(), *self.backups()]
        return f"({','.join(f'{addresses([node])}?name={node.name}' for node in nodes)})?{OPTIONS}&{tls}"

    def test_traffic(self):
        url = f"{self.url()}&user=shop&password={PASSWORD}"
        self.check("Traffic", url, "kill", "revive", "kill", "revive", "switch_over")

    def test_rights(self):
        self.check("Rights", self.url(), PASSWORD)


class Three(CoreTestCase):
    @classmethod
    def make_pair(cls, settings):
        members = ThreeMembers(cls.folder / "three", BUILD / "baton", core=True)
        members.settings += settings
        return members

    def test_successive_kills(self):
        # The switchover has only the third member to go to.
        self.check("Traffic", self.url(), "kill", "switch_over_when_ready", *["revive", "kill"] * 3)

    def switch_over_when_ready(self):
        def states():
            return [self.pair.status(node).get("state") for node in self.pair.nodes]

        wait_until("a backup is in sync", lambda: "in-sync" in states())
        self.switch_over()


class TwoSites(CoreTestCase):
    """`pair` is the site that serves."""

    @classmethod
    def make_pair(cls, settings):
        west = Site(cls.folder / "west", BUILD / "baton", pair=True, start_as_standby=False)
        east = Site(cls.folder / "east", BUILD / "baton", pair=True, start_as_standby=True)
        for site, other in (west, east), (east, west):
            site.core, site.settings, site.remote = True, settings, [node.cluster for node in other.nodes]
        cls.standby = east
        cls.addClassCleanup(east.stop)
        return west

    def test_there_and_back_with_one_site_in_the_url(self):
        self.standby.start()
        self.check("Traffic", self.url(), *["move", "kill", "revive"] * 2)

    def move(self):
        def connected():
            return all(self.standby.site_status(node).get("connected") for node in self.standby.nodes)

        wait_until("the standby site follows", connected)
        self.pair.command("site", "switchover", "--yes")
        self.pair, self.standby = self.standby, self.pair
        self.pair.wait_until_in_sync()
