"""RabbitMQ: three nodes, with quorum queues."""

import os
import re
import secrets
from pathlib import Path

from bench.systems.processes import LOOPBACK, Failure, Process, accepts, free_port, run, wait_until
from bench.systems.system import CACHE, Node, System

HOME = CACHE / "rabbitmq"
SERVER = HOME / "lib/rabbitmq/sbin/rabbitmq-server"


def install() -> None:
    if not SERVER.exists():
        run(["micromamba", "create", "--yes", "--prefix", HOME, "-c", "conda-forge", "rabbitmq-server=4.2.5"])


def resource(kind: str, name: str) -> str:
    return f'rabbit_misc:r(<<"/">>, {kind}, <<"{name}">>)'


class RabbitMq(System):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.queues: list[str] = []  # The last is the one in use.
        self.topics: set[str] = set()
        self.port_mapper = free_port()
        self.env = {
            "PATH": f"{HOME}/bin:{HOME}/lib/erlang/bin:{os.environ['PATH']}",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(self.port_mapper),
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            # The slow syncs of bench/cloud.py.
            **{name: os.environ[name] for name in ("LD_PRELOAD", "BATON_DELAYS") if name in os.environ},
        }

    def start(self) -> None:
        install()
        self.make_certificate()
        cookie = self.folder / ".erlang.cookie"
        cookie.touch(0o600)
        cookie.write_text(secrets.token_hex(16))
        self.services.append(Process([HOME / "bin/epmd"], self.folder / "epmd.log", self.env))
        self.services[0].start()
        wait_until("epmd listens", lambda: accepts(self.port_mapper))
        for name in ("r1", "r2", "r3"):
            self._add(name)
        # One at a time, so that they form one cluster.
        for node in self.nodes:
            node.process.start()
            self._wait_for_port(node)
        self.address("load")
        self.wait_until_in_sync()

    def _wait_for_port(self, node: Node) -> None:
        wait_until("RabbitMQ listens", lambda: accepts(node.amqp) or not node.process.running, patience=300)
        node.process.check_running()

    def _add(self, name: str) -> None:
        cluster = free_port()
        env = self.env | {
            "RABBITMQ_NODENAME": f"{name}@localhost",
            "RABBITMQ_DIST_PORT": str(cluster),
            "RABBITMQ_CONFIG_FILE": f"{self.folder}/{name}.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{self.folder}/plugins",
            "RABBITMQ_MNESIA_BASE": str(self.folder),
            "RABBITMQ_LOG_BASE": str(self.folder),
            # The script then becomes the server, so that signals reach it.
            "RUNNING_UNDER_SYSTEMD": "true",
            # Spinning schedulers would take the cores from the other two nodes.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none +stbt u",
        }
        node = Node(name, Process([SERVER], self.folder / f"{name}.log", env), cluster=cluster)
        self.nodes.append(node)
        known = (
            f"cluster_formation.classic_config.nodes.{n.name} = {n.name}@localhost\n" for n in self.nodes
        )
        (self.folder / "plugins").write_text("[].\n")
        (self.folder / f"{name}.conf").write_text(
            f"listeners.tcp.1 = {LOOPBACK}:{node.amqp}\n"
            f"listeners.ssl.1 = {LOOPBACK}:{node.amqps}\n"
            f"ssl_options.certfile = {self.certificate}\n"
            f"ssl_options.keyfile = {self.key}\n"
            "ssl_options.verify = verify_none\n"
            f"distribution.listener.interface = {LOOPBACK}\n"
            "cluster_formation.peer_discovery_backend = classic_config\n" + "".join(known)
        )

    def _evaluate(self, node: Node, erlang: str) -> str:
        """Unlike rabbitmqctl, this starts no virtual machine, which would disturb the measurement."""
        flags = ["-address", f"{LOOPBACK}:{node.cluster}", "-r", "-e"]
        return run([HOME / "lib/erlang/bin/erl_call", *flags], self.env, timeout=60, stdin=erlang + ".\n")

    def _member(self, node: Node, queue: str) -> tuple[str, int] | None:
        """The Raft state of the queue on this node, and the last entry that it has applied."""
        if not accepts(node.amqp):
            return None
        metrics = f"#{{state := S, last_applied := A}} = ra:key_metrics({{'%2F_{queue}', node()}}), {{S, A}}"
        found = re.search(r"\{(leader|follower), (\d+)\}", self._evaluate(node, metrics))
        return (found[1], int(found[2])) if found else None

    def version(self) -> str:
        return next(HOME.glob("conda-meta/rabbitmq-server-*")).name.split("-")[2]

    def _declare(self, queue: str) -> None:
        quorum = '[{<<"x-queue-type">>, longstr, <<"quorum">>}]'
        name = resource("queue", queue)
        declare = f'element(1, rabbit_amqqueue:declare({name}, true, false, {quorum}, none, <<"bench">>))'
        if "new" not in (answer := self._evaluate(self.nodes[0], declare)):
            raise Failure(f"RabbitMQ made no queue: {answer}")

    def address(self, queue: str) -> str:
        if queue in self.queues:
            self.queues.remove(queue)
        else:
            self._declare(queue)
        self.queues.append(queue)
        return f"/queues/{queue}"

    def topic(self, name: str, subscribers: int) -> tuple[str, str]:
        """A fanout exchange, with a quorum queue for each subscriber."""
        if name not in self.topics:
            exchange = resource("exchange", name)
            declare = f'rabbit_exchange:declare({exchange}, fanout, true, false, false, [], <<"bench">>)'
            self._evaluate(self.nodes[0], declare)
            for queue in (f"{name}-{number}" for number in range(subscribers)):
                self._declare(queue)
                binding = f'{{binding, {exchange}, <<>>, {resource("queue", queue)}, []}}'
                answer = self._evaluate(self.nodes[0], f'rabbit_binding:add({binding}, <<"bench">>)')
                if answer.strip() != "{ok, ok}":
                    raise Failure(f"RabbitMQ bound no queue: {answer}")
            self.topics.add(name)
        return f"/exchanges/{name}", f"/queues/{name}"

    def live(self) -> Node | None:
        members = ((node, self._member(node, self.queues[-1])) for node in self.nodes)
        return next((node for node, member in members if member and member[0] == "leader"), None)

    def in_sync(self) -> bool:
        if not all(accepts(node.amqp) for node in self.nodes):
            return False
        for queue in self.queues:
            members = [member for node in self.nodes if (member := self._member(node, queue))]
            states = sorted(state for state, _ in members)
            if states != ["follower", "follower", "leader"] or len({applied for _, applied in members}) > 1:
                return False
        return True
