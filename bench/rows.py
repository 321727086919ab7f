"""What is measured, on which systems, and what Baton is meant to reach."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bench.generator import Options

NAMES = {
    "baton": "Baton",
    "artemis": "Artemis",
    "rabbitmq": "RabbitMQ",
    "standalone": "Baton standalone",
    "rocksdb": "RocksDB alone",
}
PEERS = ("artemis", "rabbitmq")
BROKERS = ("baton", *PEERS)
ALONE = ("baton",)
RATE = "messages/s"

# Gives the median of a row on a system. The row is "" for the one being judged.
Median = Callable[[str, str], float]


@dataclass(frozen=True)
class Target:
    text: str
    met: Callable[[Median], bool]


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    unit: str
    systems: tuple[str, ...]
    target: Target | None = None
    load: Options = field(default_factory=dict)  # Set for the rows that are one run of the generator.


def at_most(limit: float, unit: str) -> Target:
    return Target(f"at most {limit:,g} {unit}", lambda median: median("", "baton") <= limit)


def half_of(key: str, name: str) -> Target:
    return Target(f"half the {name} rate", lambda median: median("", "baton") >= median(key, "baton") / 2)


AHEAD = Target(
    "3× RabbitMQ, ahead of Artemis",
    lambda median: median("", "baton") >= 3 * median("", "rabbitmq")
    and median("", "baton") > median("", "artemis"),
)
BELOW = Target("below both", lambda median: all(median("", "baton") < median("", peer) for peer in PEERS))
STEADY = Target("at least 90%", lambda median: median("", "baton") >= 90)
LEVEL = Target("at most 110%", lambda median: median("", "baton") <= 110)


def scale_rows(key: str, title: str, item: str) -> tuple[Row, ...]:
    """The rows for one of the loads in bench/scale.py."""
    level = Target(
        "within 1.5× of the row above", lambda median: median("", "baton") <= 1.5 * median(key, "baton")
    )
    return (
        Row(key, title, f"µs for each {item}", ALONE),
        Row(f"{key}-10x", "… ten times as many", f"µs for each {item}", ALONE, level),
        Row(f"{key}-stall", "… the loop's longest stall with those", "ms", ALONE, at_most(50, "ms")),
    )


SCALE_ROWS = (
    *scale_rows("closing", "100 consumers with 1,000 messages each close together", "message"),
    *scale_rows("crashing", "100 such consumers lose their connections together", "message"),
    *scale_rows("wildcards", "Publishing beside 1,000 wildcard subscriptions", "message"),
    *scale_rows("stuck-group", "Consumers leave behind 20,000 messages of a stuck group", "consumer"),
    *scale_rows("subscriptions", "1,000 subscriptions are made, filled, listed and deleted", "subscription"),
    *scale_rows("transaction", "One transaction of 10,000 sends", "message"),
)

PAIR_ROWS = (
    Row("window-1", "One sender, window 1", RATE, tuple(NAMES), AHEAD, {"window": 1}),
    Row("window-1000", "One sender, window 1000", RATE, tuple(NAMES), AHEAD, {"window": 1000}),
    Row(
        "senders-32",
        "32 senders, window 1, 4 consumers",
        RATE,
        tuple(NAMES),
        AHEAD,
        {"senders": 32, "window": 1, "receivers": 4},
    ),
    Row("p99", "p99 of send to accept at 500 messages/s", "ms", BROKERS, BELOW, {"rate": 500}),
    Row("small", "100-byte messages, window 1000", RATE, BROKERS, None, {"size": 100}),
    Row(
        "large",
        "1 MiB messages, window 8",
        RATE,
        BROKERS,
        None,
        {"size": "1MiB", "window": 8, "prefetch": 8, "lead": 32},
    ),
    Row("tls", "TLS to the clients, window 1000", RATE, BROKERS, None, {"window": 1000}),
    Row("transactions", "Transactions of 10 sends", RATE, ("baton", "artemis"), None, {"transaction": 10}),
    Row("kill", "Longest gap after `kill -9`", "ms", BROKERS, at_most(250, "ms")),
    Row("freeze", "Longest gap after SIGSTOP", "ms", BROKERS, at_most(2500, "ms")),
    Row("rejoin", "Killed node's start to in sync", "s", BROKERS),
    Row("sigterm", "Longest gap after SIGTERM", "ms", ALONE, at_most(250, "ms")),
    Row("switchover", "Longest gap in a switchover", "ms", ALONE, at_most(250, "ms")),
    Row("failback", "Longest gap in a rejoin and failback", "ms", ALONE, at_most(250, "ms")),
    Row(
        "many-queues",
        "1,000 queues and connections, window 16",
        RATE,
        ALONE,
        half_of("window-1000", "one-queue"),
        {"queues": 1000, "senders": 1000, "receivers": 1000, "share": "yes", "window": 16, "lead": 32000},
    ),
    Row("restart", "Restart with a backlog", "s", ALONE, at_most(2, "s")),
    Row("memory", "Peak memory with that backlog", "MiB", ALONE, at_most(300, "MiB")),
    Row("deep-restart", "Restart with ten times the backlog", "s", ALONE, at_most(2, "s")),
    Row("deep-memory", "Peak memory with ten times the backlog", "MiB", ALONE, at_most(300, "MiB")),
    Row("shallow", "256-byte messages through a shallow queue", RATE, ALONE, None, {"size": 256}),
    Row("drain", "Draining ten times the backlog", RATE, ALONE, half_of("shallow", "shallow-queue")),
    Row("soak-rate", "Soak: rate, last third against middle third", "%", ALONE, STEADY),
    Row("soak-memory", "Soak: peak memory, likewise", "%", ALONE, LEVEL),
    Row("soak-disk", "Soak: peak disk use, likewise", "%", ALONE, LEVEL),
    Row("soak-stall", "Soak: longest gap", "ms", ALONE, at_most(250, "ms")),
    *SCALE_ROWS,
)

THREE_NODES = ("baton", "rabbitmq")
WELL_AHEAD = Target("2.5× RabbitMQ", lambda median: median("", "baton") >= 2.5 * median("", "rabbitmq"))

COPIES_ROWS = (
    *(
        replace(row, key=f"copies-{row.key}", systems=THREE_NODES, target=WELL_AHEAD)
        for row in PAIR_ROWS
        if row.target is AHEAD
    ),
    Row("kill-live", "Longest gap after `kill -9` of the live member", "ms", ALONE, at_most(250, "ms")),
    Row("kill-first-backup", "… of the first backup", "ms", ALONE, at_most(250, "ms")),
    Row("kill-second-backup", "… of the second backup", "ms", ALONE, at_most(250, "ms")),
    Row("third-away", "Window 1000 with the third member away", RATE, ALONE),
    Row("third-catching-up", "… while it catches up from an empty directory", RATE, ALONE),
    Row("third-in-sync", "… once it is in sync", RATE, ALONE),
    Row("catch-up", "Its time to catch up under that load", "s", ALONE),
    Row("catch-up-gap", "Longest gap meanwhile", "ms", ALONE, at_most(250, "ms")),
    Row("paced-catching-up", "Rate while it catches up, with 10,000 offered", RATE, ALONE),
    Row("paced-catch-up", "Its time to catch up under that load", "s", ALONE),
    Row("paced-catch-up-gap", "Longest gap meanwhile", "ms", ALONE, at_most(250, "ms")),
)

# Each site is a pair, or each is a standalone broker.
SITES = ("baton", "standalone")
KEEPS_UP = Target("within 1% of that", lambda median: median("", "baton") >= 19_800)
NONE = Target("none", lambda median: median("", "baton") == 0)

STANDBY_ROWS = (
    Row("standby-rate", "Rate with 20,000 offered", RATE, SITES, KEEPS_UP),
    Row("source-lag", "Lag shown at the source, median", "s", SITES),
    Row("source-lag-max", "… highest", "s", SITES, at_most(1, "s")),
    Row("standby-lag", "Lag shown at the standby, median", "s", SITES),
    Row("standby-lag-max", "… highest", "s", SITES, at_most(1, "s")),
    Row("seed", "Seeding an empty site with the backlog", "s", SITES),
    Row(
        "site-away",
        "Longest gap in a site switchover, away from the client",
        "ms",
        SITES,
        at_most(2000, "ms"),
    ),
    Row("site-back", "… and back", "ms", SITES, at_most(2000, "ms")),
    Row("site-stored-twice", "Stored twice in either switchover", "messages", SITES, NONE),
    Row("site-away-repeats", "Delivered twice in the switchover away", "messages", SITES, NONE),
    Row("site-back-repeats", "… and back", "messages", SITES, NONE),
)

PAIRS = ("baton", "artemis")
CPU = "µs of CPU for each message"
BODIES = {"bytes": "BytesMessage", "text": "TextMessage"}
AHEAD_OF_ARTEMIS = Target("ahead of Artemis", lambda median: median("", "baton") > median("", "artemis"))


@dataclass(frozen=True)
class JmsLoad:
    key: str
    title: str
    mode: str
    senders: int = 1
    consumers: int = 1
    window: int = 0  # Asynchronous sends in flight.
    batch: int = 1  # Sends in a transaction.

    @property
    def options(self) -> Options:
        return {name: getattr(self, name) for name in ("mode", "senders", "consumers", "window", "batch")}


@dataclass(frozen=True)
class JmsCase:
    """One run of the JMS load, which gives two rows: its "rate" and the brokers' "cpu"."""

    load: JmsLoad
    protocol: str
    body: str

    def key(self, figure: str) -> str:
        return f"{self.protocol}-{self.load.key}-{self.body}-{figure}"

    @property
    def keys(self) -> tuple[str, str]:
        return self.key("rate"), self.key("cpu")

    @property
    def title(self) -> str:
        return f"{self.load.title}, {BODIES[self.body]}"

    @property
    def over_amqp(self) -> "JmsCase":
        return replace(self, protocol="amqp")

    def rows(self) -> tuple[Row, Row]:
        rate, cpu = self.keys
        if self.protocol == "amqp":
            return Row(rate, self.title, RATE, ALONE), Row(cpu, self.title, CPU, ALONE)
        near_amqp = Target(
            "within 1.3× of AMQP",
            lambda median: median("", "baton") <= 1.3 * median(self.over_amqp.key("cpu"), "baton"),
        )
        return (
            Row(rate, self.title, RATE, PAIRS, AHEAD_OF_ARTEMIS),
            Row(cpu, self.title, CPU, PAIRS, near_amqp if self.over_amqp in jms_cases(self.load) else None),
        )


def jms_cases(load: JmsLoad) -> list[JmsCase]:
    protocols = ("core",) if load.mode == "xa" else ("core", "amqp")  # Qpid JMS has no XA.
    return [JmsCase(load, protocol, body) for body in BODIES for protocol in protocols]


JMS_LOADS = (
    JmsLoad("single", "One blocking sender", "blocking"),
    JmsLoad("many", "32 blocking senders, 4 consumers", "blocking", senders=32, consumers=4),
    JmsLoad("async", "Asynchronous sends, 1,000 in flight", "async", window=1000),
    JmsLoad("batches", "Transactions of 100 sends", "transacted", batch=100),
    JmsLoad("xa", "XA transactions of one send, in two phases", "xa"),
)
JMS_CASES = [case for load in JMS_LOADS for case in jms_cases(load)]
CORE_ROWS = tuple(row for case in JMS_CASES for row in case.rows())

ROWS = (*PAIR_ROWS, *COPIES_ROWS, *STANDBY_ROWS, *CORE_ROWS)

GROUPS = {
    "rates": [row.key for row in PAIR_ROWS if row.load],
    "failover": ["kill", "freeze", "rejoin", "sigterm", "switchover", "failback"],
    "backlog": ["restart", "memory", "deep-restart", "deep-memory", "shallow", "drain"],
    "scale": [row.key for row in SCALE_ROWS],
    "soak": [row.key for row in ROWS if row.key.startswith("soak-")],
    "copies": [row.key for row in COPIES_ROWS],
    "standby": [row.key for row in STANDBY_ROWS],
    "core": [row.key for row in CORE_ROWS],
    **{f"core-{load.key}": [key for case in jms_cases(load) for key in case.keys] for load in JMS_LOADS},
}
