"""The commands of docs/moving-from-artemis.md: a shop moves from a real Artemis to a pair, and back."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from contextlib import closing
from pathlib import Path

import tomllib
from proton import Message
from proton.reactor import Copy
from proton.utils import BlockingConnection, LinkDetached

from bench.systems import artemis
from bench.systems.baton import Baton, toml
from bench.systems.processes import LOOPBACK, Process, run, wait_until
from tests.clients.core_clients import OPTIONS, QUICK_JVM
from tests.clients.pair_test_case import BUILD, HERE

ROOT = HERE.parent.parent
PAGE = (ROOT / "docs/moving-from-artemis.md").read_text()
ROLES = {"admin": "amq", "shop": "apps", "clerk": "hr"}
ENVIRONMENT = os.environ | {
    "BATON_USER": "admin",
    "BATON_PASSWORD": "admin-password",
    "JAVA_ARGS": " ".join(QUICK_JVM),
    "MAVEN_OPTS": " ".join(QUICK_JVM),
}


def rights(match, roles):
    kinds = "createAddress createDurableQueue createNonDurableQueue deleteAddress deleteNonDurableQueue"
    grants = dict.fromkeys(f"{kinds} send consume browse".split(), roles)
    grants |= {"deleteDurableQueue": "amq", "manage": "amq"}
    permissions = "".join(f'<permission type="{kind}" roles="{who}"/>' for kind, who in grants.items())
    return f'<security-setting match="{match}">{permissions}</security-setting>'


def broker_xml(defaults, port):
    queues = {"orders": "", "audit": "", "returns": "", "payroll.slips": "", "stock": 'last-value-key="item"'}
    addresses = "".join(
        f'<address name="{name}"><anycast><queue name="{name}" {options}/></anycast></address>'
        for name, options in queues.items()
    )
    for pattern, replacement in {
        "<acceptors>.*</acceptors>": f"""
          <acceptors>
            <acceptor name="artemis">tcp://{LOOPBACK}:{port}?protocols=CORE,AMQP</acceptor>
          </acceptors>
          <ha-policy><shared-store><primary/></shared-store></ha-policy>
          <diverts><divert name="audit-orders">
            <address>orders</address>
            <forwarding-address>audit</forwarding-address>
            <exclusive>false</exclusive>
          </divert></diverts>""",
        "<security-setting .*</security-setting>": rights("#", "amq,apps") + rights("payroll.#", "amq,hr"),
        "</address-settings>": """
          <address-setting match="returns.#">
            <dead-letter-address>DLA</dead-letter-address>
            <auto-create-dead-letter-resources>true</auto-create-dead-letter-resources>
            <max-delivery-attempts>3</max-delivery-attempts>
          </address-setting></address-settings>""",
        "</addresses>": f"{addresses}</addresses>",
    }.items():
        defaults = artemis.replace_once(defaults, pattern, replacement)
    return defaults


def hashed(password):
    salt = os.urandom(32)
    digest = hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 1024, 64)
    return f"ENC(1024:{salt.hex().upper()}:{digest.hex().upper()})"


def dotted(table, prefix=""):
    for key, value in table.items():
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def connect(node, user="admin"):
    login = {"user": user, "password": f"{user}-password", "allowed_mechs": "PLAIN"}
    return closing(BlockingConnection(f"{LOOPBACK}:{node.amqp}", 30, allow_insecure_mechs=True, **login))


def send(node, address, bodies, user="admin", key="_AMQ_DUPL_ID", value=None):
    with connect(node, user) as connection:
        sender = connection.create_sender(address)
        for body in bodies:
            sender.send(Message(body, durable=True, properties={key: value or body}))


def baton(node, *arguments, stdin=""):
    url = f"amqp://{LOOPBACK}:{node.amqp}"
    return run([BUILD / "baton", *arguments, "--url", url], ENVIRONMENT, timeout=60, stdin=stdin)


def browse(node, queue, *options):
    return baton(node, "receive", queue, "--browse", *options).splitlines()


def browse_when_it_has(node, queue, expected):
    """
    For a queue that the shop keeps filling, where only a drain can end a browse. A busy Artemis answers a
    browser's drain before it has sent everything, so one listing may lack the queue's end.
    """
    listing = []

    def has_all():
        listing[:] = browse(node, queue, "--wait", "0")
        return expected <= set(listing)

    wait_until(f"{queue} has every order", has_all, 30)
    return listing


class ImportedPair(Baton):
    """Its admin ports want a login."""

    def ask(self, node, *arguments):
        command = [self.program, *arguments, "--json", "--admin", f"{LOOPBACK}:{self.admin[node]}"]
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
        return json.loads(done.stdout or "{}")

    def status(self, node):
        return self.ask(node, "status")


class Moving(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="baton-moving-")))
        self.blocks = re.findall(r"^```sh\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
        self.orders = set()

        self.artemis = artemis.SingleArtemis(self.folder / "artemis")
        self.addCleanup(self.artemis.stop)
        (self.old,) = self.artemis.nodes
        self.instance = self.artemis.folder / self.old.name
        self.old.process = Process(self.old.process.command, self.old.process.log, ENVIRONMENT)
        artemis.install()
        settings = artemis.create(self.instance, autotune=False)
        settings.write_text(broker_xml(settings.read_text(), self.old.amqp))
        login = settings.with_name("login.config")
        login.write_text(artemis.replace_once(login.read_text(), r"\S+GuestLoginModule.*?;", ""))
        users = "".join(f"{user} = {hashed(f'{user}-password')}\n" for user in ROLES)
        settings.with_name("artemis-users.properties").write_text(users)
        roles = "".join(f"{role} = {user}\n" for user, role in ROLES.items())
        settings.with_name("artemis-roles.properties").write_text(roles)
        self.old.process.start()

        self.pair = ImportedPair(self.folder / "pair", BUILD / "baton")
        self.addCleanup(self.pair.stop)
        self.zookeeper = self.pair.start_zookeeper()

        project = shutil.copytree(ROOT / "examples/spring-boot", self.folder / "shop")
        listing = project / "classpath"
        goals = ["-Partemis", "compile", "dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
        run(["mvn", "--batch-mode", "--quiet", "-f", project, *goals], env=ENVIRONMENT)
        self.java = ["java", *QUICK_JVM, "-cp", f"{project}/target/artemis/classes:{listing.read_text()}"]
        self.artemis.wait_until_in_sync()

    def localised(self, text, member):
        """Puts this test's folders and ports in place of the page's."""
        names = {
            "/var/lib/artemis": str(self.instance),
            "/var/lib/baton": str(self.pair.folder / f"{member.name}-data"),
            "/etc/baton": str(self.pair.folder / member.name),
            "artemis.example:61616": f"{LOOPBACK}:{self.old.amqp}",
            "zk.example:2181": self.zookeeper,
        }
        for node in self.pair.nodes:
            names[f"{node.name}.example:61616"] = f"{LOOPBACK}:{node.core}"
            names[f"{node.name}.example:7450"] = f"{LOOPBACK}:{node.cluster}"
        text = re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], text)
        self.assertNotIn(".example", text)
        return text

    def block(self, words):
        """The page's commands that have these words."""
        (block,) = [block for block in self.blocks if words in block]
        self.blocks.remove(block)
        return block

    def shell(self, commands, member=None):
        done = subprocess.run(
            ["bash", "-ec", self.localised(commands, member or self.pair.nodes[0])],
            env=ENVIRONMENT | {"PATH": f"{BUILD}:{self.instance}/bin:{os.environ['PATH']}"},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def start_the_pair(self):
        a, b = self.pair.nodes
        shutil.copytree(self.pair.folder / a.name, self.pair.folder / b.name)
        rows = re.findall(r"^\| `([a-z._]+)` \| `(.*)` \| `(.*)` \|$", PAGE, re.MULTILINE)
        check, serve = self.block("baton serve").splitlines()
        for column, node in enumerate(self.pair.nodes):
            file = self.pair.folder / node.name / "baton.toml"
            settings = dict(dotted(tomllib.loads(file.read_text())))
            settings |= {key: json.loads(self.localised(values[column], node)) for key, *values in rows}
            node.amqp = node.core
            ports = dict(amqp=node.amqp, core=node.core, member=node.cluster, admin=self.pair.admin[node])
            settings |= {f"listen.{name}": f"{LOOPBACK}:{port}" for name, port in ports.items()}
            file.write_text(toml(settings))
            self.shell(check, node)
            node.process.command = [self.pair.program, *self.localised(serve, node).split()[1:]]
        self.pair.revive()

    def open_the_shop(self, url):
        login = ["--spring.artemis.user=shop", "--spring.artemis.password=shop-password"]
        # With more threads, the client itself may bill an order twice at the kill. docs/core.md says how.
        options = [*login, f"--{url}", "--shop.threads=1"]
        self.shop = Process([*self.java, "shop.Shop", *options], self.folder / "shop.log")
        self.addCleanup(self.shop.kill)
        self.shop.start()
        self.wait_for_new_orders()

    def ordered(self):
        return re.findall(r"^ordered (.*)\n", self.shop.output(), re.MULTILINE)

    def wait_for_new_orders(self):
        enough = len(self.ordered()) + 10
        wait_until("the shop places orders", lambda: self.shop.check_running() or self.ordered()[enough:])
        self.orders.update(self.ordered())

    def close_the_shop(self):
        self.shop.signal(signal.SIGTERM)
        self.shop.wait()
        self.orders.update(self.ordered())

    def queue_command(self, node, words):
        return self.shell(f"baton queue {words} --config /etc/baton/baton.toml", node)

    def depths(self, node):
        """Of the queues that have messages, without the import's own."""
        listed = json.loads(self.queue_command(node, "list --json"))
        depths = {queue["name"]: queue["depth"] for queue in listed if queue["depth"] > 0}
        return {name: depth for name, depth in depths.items() if not name.startswith("baton.import.")}

    def close_the_shop_during_a_request(self, node):
        self.queue_command(node, "pause prices")
        wait_until("a request waits", lambda: "prices" in self.depths(node))
        self.close_the_shop()
        self.queue_command(node, "resume prices")

    def stop_artemis(self):
        self.old.process.signal(signal.SIGTERM)
        self.old.process.wait()

    def leave_a_backlog(self, node, name):
        """In the queue and in the subscription, with a dead letter and some replaced values."""
        orders = [f"{name} {number}" for number in range(100)]
        send(node, "orders", orders)
        self.orders.update(orders)
        send(node, "shipped", [f"shipped {name}"])
        send(node, "stock", ["stale", name], key="item", value="pizza")
        send(node, "returns", [name])
        with connect(node) as connection:
            receiver = connection.create_receiver("returns")
            receiver.receive()
            receiver.reject()

    def check(self, node, backlogs):
        """Each order is billed once and audited once, and the other queues are as the backlogs left them."""
        promised = self.orders | {f"shipped {name}" for name in backlogs}
        for queue, expected in ("invoices", promised), ("audit", self.orders):
            counts = Counter(browse_when_it_has(node, queue, expected))
            self.assertEqual([order for order, count in counts.items() if count > 1], [], queue)
        self.assertEqual(browse(node, "stock"), backlogs[-1:])
        self.assertEqual(browse(node, "DLA::DLQ.returns"), backlogs)

    def check_the_rights(self, node):
        for user, allowed, refused in (
            ("clerk", "payroll.slips", "orders"),
            ("shop", "orders", "payroll.slips"),
        ):
            with connect(node, user) as connection:
                connection.create_receiver(allowed, credit=0, options=Copy())
                with self.assertRaisesRegex(LinkDetached, "unauthorized-access"):
                    connection.create_receiver(refused, credit=0)

    def test_there_and_back(self):
        a, b = self.pair.nodes
        old_url = f"spring.artemis.broker-url=tcp://{LOOPBACK}:{self.old.amqp}?{OPTIONS}"
        new_url = self.localised(re.search(r"^spring\.artemis.*", PAGE, re.MULTILINE)[0], a)
        self.open_the_shop(old_url)
        self.check_the_rights(self.old)

        self.shell(self.block("baton import artemis"))
        self.start_the_pair()
        self.assertIn("Nothing to change", self.shell(self.block("baton status")))

        self.close_the_shop()
        self.leave_a_backlog(self.old, "first")
        self.shell(self.block("--from-user"))
        self.stop_artemis()
        self.open_the_shop(new_url)
        self.check_the_rights(a)
        self.check(a, ["first"])

        # The kill finds open transactions and prefetched messages.
        rush = [f"rush {number}" for number in range(500)]
        self.orders.update(rush)
        baton(a, "send", "orders", "--lines", stdin="\n".join(rush))
        a.process.kill()
        self.assertIs(self.pair.wait_for_live(), b)
        self.wait_for_new_orders()
        self.check(b, ["first"])
        self.check_the_rights(b)

        self.close_the_shop_during_a_request(b)
        shutil.rmtree(self.instance / "data")
        self.old.process.start()
        self.pair.revive()
        if self.pair.live() is b:
            self.pair.ask(b, "switchover")
        wait_until("the primary is live", lambda: self.pair.live() is a and self.pair.in_sync())
        self.leave_a_backlog(a, "second")
        self.artemis.wait_until_in_sync()
        self.shell(self.block("artemis transfer"))
        self.assertEqual(self.depths(a), {})
        self.open_the_shop(old_url)
        self.check(self.old, ["first", "second"])

        # Baton is empty again, so the other way to import can have its turn.
        self.close_the_shop()
        self.stop_artemis()
        self.shell(self.block("artemis data exp"))
        self.open_the_shop(new_url)
        self.check(a, ["first", "second"])
        self.assertEqual(self.blocks, [], "commands that were not run")
