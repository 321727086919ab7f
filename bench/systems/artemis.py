"""ActiveMQ Artemis: a replicated pair with the ZooKeeper lock manager, or one broker."""

import fcntl
import re
import tempfile
from pathlib import Path

from bench.systems.processes import LOOPBACK, Failure, Process, accepts, run, wait_until
from bench.systems.system import CACHE, Node, System

VERSION = "2.40.0"
HOME = CACHE / f"apache-artemis-{VERSION}"
ACTIVE = "AMQ221007"
IN_SYNC = "AMQ221024"


def install() -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "artemis.lock").open("w") as lock, tempfile.TemporaryDirectory(dir=CACHE) as staging:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests that need it may start together.
        if HOME.exists():
            return
        artifact = f"-Dartifact=org.apache.activemq:apache-artemis:{VERSION}:tar.gz:bin"
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        run(["mvn", "--batch-mode", "--quiet", copy, artifact, f"-DoutputDirectory={staging}"])
        run(["tar", "-xzf", f"{staging}/{HOME.name}-bin.tar.gz", "-C", staging])
        Path(staging, HOME.name).rename(HOME)


def replace_once(text: str, pattern: str, replacement: str) -> str:
    changed, count = re.subn(pattern, replacement, text, count=1, flags=re.DOTALL)
    if count == 0:
        raise Failure(f"Artemis's broker.xml has no {pattern}")
    return changed


def create(instance: Path, autotune: bool) -> Path:
    """Returns the new broker's broker.xml. `autotune` times the disk to tune the journal."""
    options = "--silent --no-web --allow-anonymous --user a --password a".split()
    run([HOME / "bin/artemis", "create", *options, *([] if autotune else ["--no-autotune"]), instance])
    return instance / "etc/broker.xml"


def node_in(folder: Path, name: str) -> Node:
    return Node(name, Process([folder / name / "bin/artemis", "run"], folder / f"{name}.log"))


class Artemis(System):
    warmup_seconds = 20.0

    def start(self) -> None:
        install()
        self.make_certificate()
        store = ["-out", f"{self.folder}/keys.p12", "-passout", "pass:loopback"]
        run(["openssl", "pkcs12", "-export", "-in", self.certificate, "-inkey", self.key, *store])
        zookeeper = self.start_zookeeper()
        self.nodes = [node_in(self.folder, name) for name in ("primary", "backup")]

        # Both get the primary's settings, so timing the disk once is enough.
        defaults = create(self.folder / "primary", autotune=True).read_text()
        create(self.folder / "backup", autotune=False)
        for node in self.nodes:
            (self.folder / node.name / "etc/broker.xml").write_text(
                self._settings_of(node, defaults, zookeeper)
            )

        primary = self.nodes[0]
        primary.process.start()
        wait_until("Artemis listens", lambda: accepts(primary.amqp) or not primary.process.running)
        primary.process.check_running()
        self.revive()

    def _settings_of(self, node: Node, defaults: str, zookeeper: str) -> str:
        peer = next(other for other in self.nodes if other is not node)
        # The options of the AMQP acceptor that `create` writes.
        buffers = "tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576"
        amqp = (
            f"{buffers};protocols=AMQP;useEpoll=true;amqpCredits=1000;"
            "amqpLowCredits=300;amqpMinLargeMessageSize=102400;amqpDuplicateDetection=true"
        )
        tls = f"sslEnabled=true;keyStorePath={self.folder}/keys.p12;keyStorePassword=loopback"
        failback = "<allow-failback>false</allow-failback>" if node.name == "backup" else ""
        # Its own timeouts, 18 s and 60 s, would decide the failover rows. The session is as long as Baton's.
        network = f"""
          <acceptors>
            <acceptor name="core">tcp://{LOOPBACK}:{node.core}?protocols=CORE;{buffers}</acceptor>
            <acceptor name="amqp">tcp://{LOOPBACK}:{node.amqp}?{amqp}</acceptor>
            <acceptor name="amqps">tcp://{LOOPBACK}:{node.amqps}?{amqp};{tls}</acceptor>
          </acceptors>
          <connectors>
            <connector name="self">tcp://{LOOPBACK}:{node.core}</connector>
            <connector name="peer">tcp://{LOOPBACK}:{peer.core}</connector>
          </connectors>
          <cluster-user>bench</cluster-user>
          <cluster-password>loopback</cluster-password>
          <cluster-connections><cluster-connection name="pair">
            <connector-ref>self</connector-ref>
            <check-period>1000</check-period>
            <connection-ttl>5000</connection-ttl>
            <static-connectors><connector-ref>peer</connector-ref></static-connectors>
          </cluster-connection></cluster-connections>
          <ha-policy><replication><{node.name}>
            <manager><properties>
              <property key="connect-string" value="{zookeeper}"/>
              <property key="session-ms" value="6000"/>
            </properties></manager>
            {failback}
          </{node.name}></replication></ha-policy>"""
        anycast = "".join(
            f"<default-{of}-routing-type>ANYCAST</default-{of}-routing-type>" for of in ("address", "queue")
        )
        settings = replace_once(defaults, "<acceptors>.*</acceptors>", network)
        return replace_once(settings, '<address-setting match="#">', rf"\g<0>{anycast}")

    def version(self) -> str:
        return VERSION

    def in_sync(self) -> bool:
        live = self.live()
        return live is not None and all(
            IN_SYNC in node.process.output() for node in self.nodes if node is not live
        )


class SingleArtemis(System):
    """One broker as `artemis create` sets it up, but with only its main acceptor, which takes every protocol.

    `address_settings` and `addresses` are further XML for those two elements of broker.xml.
    """

    def __init__(self, folder: Path, address_settings: str = "", addresses: str = "") -> None:
        super().__init__(folder)
        self.additions = {"</address-settings>": address_settings, "</addresses>": addresses}
        self.nodes = [node_in(folder, "single")]

    def start(self) -> None:
        install()
        (node,) = self.nodes
        node.core = node.amqp
        file = create(self.folder / node.name, autotune=False)
        main_acceptor = r'<acceptors>.*?(<acceptor name="artemis">tcp://)[^?]*(.*?</acceptor>).*</acceptors>'
        on_loopback = rf"<acceptors>\g<1>{LOOPBACK}:{node.amqp}\g<2></acceptors>"
        settings = replace_once(file.read_text(), main_acceptor, on_loopback)
        for end_tag, addition in self.additions.items():
            settings = replace_once(settings, end_tag, addition + end_tag)
        file.write_text(settings)
        self.revive()

    def version(self) -> str:
        return VERSION

    def in_sync(self) -> bool:
        return ACTIVE in self.nodes[0].process.output()
