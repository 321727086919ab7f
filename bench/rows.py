"""What is measured, on which systems, and what Baton is meant to reach."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bench.generator import Options
from bench.targets import (
    AHEAD_OF_ARTEMIS,
    ALWAYS_BELOW_ARTEMIS,
    BELOW_BASELINE,
    KEEPS_UP,
    LEVEL,
    NONE,
    STEADY,
    UNDER_A_SECOND,
    Target,
    at_most,
    half_of,
    times,
)

NAMES = {
    "baton": "Baton",
    "baseline": "Baseline",  # Another build of Baton.
    "artemis": "Artemis",
    "rabbitmq": "RabbitMQ",
    "standalone": "Baton standalone",
    "rocksdb": "RocksDB alone",
}
BUILDS = ("baton", "baseline")
PEERS = ("artemis", "rabbitmq")
BROKERS = ("baton", *PEERS)
WITH_LIMITS = (*BROKERS, "standalone", "rocksdb")
ALONE = ("baton",)
RATE = "messages/s"
CPU = "µs of CPU for each message"
# The row in which Artemis is fastest with bodies of 1 KiB.
TOP_RATE = "window-1000"


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    unit: str
    systems: tuple[str, ...]
    targets: Sequence[Target] = ()
    load: Options = field(default_factory=dict)  # Set for the rows that are one run of the generator.


def by_products(row: Row) -> tuple[Row, ...]:
    """The rows that are measured in the same runs as this one."""
    brokers = tuple(system for system in row.systems if system in BROKERS)
    if row.key == "p99-busy":
        return (Row(f"{row.key}-reached", "… the rate reached with that offered", RATE, brokers),)
    if not row.load or row.unit != RATE:
        return ()
    return (
        Row(f"{row.key}-cpu", row.title, CPU, brokers),
        Row(f"{row.key}-loop", row.title, "µs of the event loop for each message", ALONE),
        Row(f"{row.key}-loop-share", row.title, "% of the CPU in the event loop", ALONE),
    )


def with_by_products(rows: Sequence[Row]) -> tuple[Row, ...]:
    return tuple(each for row in rows for each in (row, *by_products(row)))


def scale_rows(key: str, title: str, item: str) -> tuple[Row, ...]:
    """The rows for one of the loads in bench/scale.py."""
    level = Target(
        "within 1.5× of the row above", lambda figures: figures.median() <= 1.5 * figures.median(key)
    )
    return (
        Row(key, title, f"µs for each {item}", ALONE),
        Row(f"{key}-10x", "… ten times as many", f"µs for each {item}", ALONE, [level]),
        Row(f"{key}-stall", "… the loop's longest stall with those", "ms", ALONE, [at_most(50, "ms")]),
    )


SCALE_ROWS = (
    *scale_rows("closing", "100 consumers with 1,000 messages each close together", "message"),
    *scale_rows("crashing", "100 such consumers lose their connections together", "message"),
    *scale_rows("wildcards", "Publishing beside 1,000 wildcard subscriptions", "message"),
    *scale_rows("stuck-group", "Consumers leave behind 20,000 messages of a stuck group", "consumer"),
    *scale_rows("subscriptions", "1,000 subscriptions are made, filled, listed and deleted", "subscription"),
    *scale_rows("transaction", "One transaction of 10,000 sends", "message"),
)


def main_rate(key: str, title: str, of_artemis: float, of_rocksdb: float, load: Options) -> Row:
    targets = [times(of_artemis, "Artemis", "artemis"), times(of_rocksdb, "RocksDB alone", "rocksdb")]
    return Row(key, title, RATE, WITH_LIMITS, targets, load)


def against_faster_peer(key: str, title: str, factor: float, load: Options) -> Row:
    return Row(key, title, RATE, BROKERS, [times(factor, "the faster peer", *PEERS)], load)


MAIN_RATES = (
    main_rate("window-1", "One sender, window 1", 2, 0.75, {"window": 1}),
    main_rate("window-1000", "One sender, window 1000", 3.2, 1, {"window": 1000}),
    main_rate(
        "senders-32",
        "32 senders, window 1, 4 consumers",
        2.7,
        0.5,
        {"senders": 32, "window": 1, "receivers": 4},
    ),
)

MIXED_SOAK_ROWS = (
    Row("mixed-failovers", "Soak of mixed sizes, timeouts of 500 ms", "failovers", ALONE, [NONE]),
    Row("mixed-advances", "… advances of the sequence", "count", ALONE),
    Row("mixed-reconnects", "… the client's reconnects", "count", ALONE),
    Row("mixed-gap", "… longest gap", "ms", ALONE),
)

PAIR_ROWS = (
    *MAIN_RATES,
    Row(
        "p99", "p99 of send to accept at 500 messages/s", "ms", BROKERS, [ALWAYS_BELOW_ARTEMIS], {"rate": 500}
    ),
    Row(
        "p99-busy",
        "p99 at half of Artemis's top rate",
        "ms",
        BROKERS,
        [ALWAYS_BELOW_ARTEMIS],
        {"window": 1000},
    ),
    Row("small", "100-byte messages, window 1000", RATE, BROKERS, (), {"size": 100}),
    against_faster_peer(
        "medium",
        "64 KiB messages, window 128",
        1.5,
        {"size": "64KiB", "window": 128, "prefetch": 128, "lead": 512},
    ),
    against_faster_peer(
        "large", "1 MiB messages, window 8", 1.5, {"size": "1MiB", "window": 8, "prefetch": 8, "lead": 32}
    ),
    Row("tls", "TLS to the clients, window 1000", RATE, BROKERS, (), {"window": 1000}),
    Row("transactions", "Transactions of 10 sends", RATE, ("baton", "artemis"), (), {"transaction": 10}),
    against_faster_peer(
        "topic",
        "A topic with 100 subscribers, window 100",
        2,
        {"topic": "yes", "receivers": 100, "window": 100, "lead": 400},
    ),
    Row("kill", "Longest gap after `kill -9`", "ms", BROKERS, [at_most(250, "ms"), BELOW_BASELINE]),
    Row("freeze", "Longest gap after SIGSTOP", "ms", BROKERS, [at_most(2500, "ms")]),
    Row("short-freeze", "Longest gap after SIGSTOP, timeouts of 500 ms", "ms", ALONE, [UNDER_A_SECOND]),
    Row("rejoin", "Killed node's start to in sync", "s", BROKERS),
    Row("sigterm", "Longest gap after SIGTERM", "ms", ALONE, [at_most(250, "ms")]),
    Row("switchover", "Longest gap in a switchover", "ms", ALONE, [at_most(250, "ms")]),
    Row("failback", "Longest gap in a rejoin and failback", "ms", ALONE, [at_most(250, "ms")]),
    Row(
        "many-queues",
        "1,000 queues and connections, window 16",
        RATE,
        ALONE,
        [half_of("window-1000", "one-queue")],
        {"queues": 1000, "senders": 1000, "receivers": 1000, "share": "yes", "window": 16, "lead": 32000},
    ),
    Row("restart", "Restart with a backlog", "s", ALONE, [at_most(2, "s")]),
    Row("memory", "Peak memory with that backlog", "MiB", ALONE, [at_most(300, "MiB")]),
    Row("deep-restart", "Restart with ten times the backlog", "s", ALONE, [at_most(2, "s")]),
    Row("deep-memory", "Peak memory with ten times the backlog", "MiB", ALONE, [at_most(300, "MiB")]),
    Row("shallow", "256-byte messages through a shallow queue", RATE, ALONE, (), {"size": 256}),
    Row("drain", "Draining ten times the backlog", RATE, ALONE, [half_of("shallow", "shallow-queue")]),
    Row("soak-rate", "Soak: rate, last third against middle third", "%", ALONE, [STEADY]),
    Row("soak-memory", "Soak: peak memory, likewise", "%", ALONE, [LEVEL]),
    Row("soak-disk", "Soak: peak disk use, likewise", "%", ALONE, [LEVEL]),
    Row("soak-stall", "Soak: longest gap", "ms", ALONE, [at_most(250, "ms")]),
    *MIXED_SOAK_ROWS,
    *SCALE_ROWS,
)

CLOUD_ROWS = tuple(
    Row(f"cloud-{row.key}", f"Cloud: {row.title[0].lower()}{row.title[1:]}", RATE, BROKERS, (), row.load)
    for row in MAIN_RATES
)
PROBE_ROWS = (
    Row("cloud-sync", "Cloud: a sync of 4 KiB", "ms", BROKERS),
    Row("cloud-round-trip", "Cloud: a round trip", "ms", BROKERS),
    Row("cloud-syncs", "Cloud: syncs that a lone send waits for in turn", "count", BROKERS),
    Row("cloud-round-trips", "Cloud: round trips that it waits for", "count", BROKERS),
)

THREE_NODES = ("baton", "rabbitmq")
WELL_AHEAD = times(2.5, "RabbitMQ", "rabbitmq")

COPIES_ROWS = (
    *(replace(row, key=f"copies-{row.key}", systems=THREE_NODES, targets=[WELL_AHEAD]) for row in MAIN_RATES),
    Row("kill-live", "Longest gap after `kill -9` of the live member", "ms", ALONE, [at_most(250, "ms")]),
    Row("kill-first-backup", "… of the first backup", "ms", ALONE, [at_most(250, "ms")]),
    Row("kill-second-backup", "… of the second backup", "ms", ALONE, [at_most(250, "ms")]),
    Row("third-away", "Window 1000 with the third member away", RATE, ALONE),
    Row("third-catching-up", "… while it catches up from an empty directory", RATE, ALONE),
    Row("third-in-sync", "… once it is in sync", RATE, ALONE),
    Row("catch-up", "Its time to catch up under that load", "s", ALONE),
    Row("catch-up-gap", "Longest gap meanwhile", "ms", ALONE, [at_most(250, "ms")]),
    Row("paced-catching-up", "Rate while it catches up, with 10,000 offered", RATE, ALONE),
    Row("paced-catch-up", "Its time to catch up under that load", "s", ALONE),
    Row("paced-catch-up-gap", "Longest gap meanwhile", "ms", ALONE, [at_most(250, "ms")]),
)

# Each site is a pair, or each is a standalone broker.
SITES = ("baton", "standalone")

STANDBY_ROWS = (
    Row("standby-rate", "Rate with 20,000 offered", RATE, SITES, [KEEPS_UP]),
    Row("source-lag", "Lag shown at the source, median", "s", SITES),
    Row("source-lag-max", "… highest", "s", SITES, [at_most(1, "s")]),
    Row("standby-lag", "Lag shown at the standby, median", "s", SITES),
    Row("standby-lag-max", "… highest", "s", SITES, [at_most(1, "s")]),
    Row("seed", "Seeding an empty site with the backlog", "s", SITES),
    Row(
        "site-away",
        "Longest gap in a site switchover, away from the client",
        "ms",
        SITES,
        [at_most(2000, "ms")],
    ),
    Row("site-back", "… and back", "ms", SITES, [at_most(2000, "ms")]),
    Row("site-stored-twice", "Stored twice in either switchover", "messages", SITES, [NONE]),
    Row("site-away-repeats", "Delivered twice in the switchover away", "messages", SITES, [NONE]),
    Row("site-back-repeats", "… and back", "messages", SITES, [NONE]),
)

PAIRS = ("baton", "artemis")
BODIES = {"bytes": "BytesMessage", "text": "TextMessage"}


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
            lambda figures: figures.median() <= 1.3 * figures.median(self.over_amqp.key("cpu")),
        )
        return (
            Row(rate, self.title, RATE, PAIRS, [AHEAD_OF_ARTEMIS]),
            Row(cpu, self.title, CPU, PAIRS, [near_amqp] if self.over_amqp in jms_cases(self.load) else []),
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

CHOOSABLE = (*PAIR_ROWS, *CLOUD_ROWS, *COPIES_ROWS, *STANDBY_ROWS, *CORE_ROWS)
ROWS = {row.key: row for row in with_by_products((*CHOOSABLE, *PROBE_ROWS))}

GROUPS = {
    "pair": [row.key for row in (*PAIR_ROWS, *CLOUD_ROWS)],
    "rates": [row.key for row in PAIR_ROWS if row.load],
    "cloud": [row.key for row in with_by_products((*CLOUD_ROWS, *PROBE_ROWS))],
    "failover": ["kill", "freeze", "short-freeze", "rejoin", "sigterm", "switchover", "failback"],
    "backlog": ["restart", "memory", "deep-restart", "deep-memory", "shallow", "drain"],
    "scale": [row.key for row in SCALE_ROWS],
    "soak": [row.key for row in PAIR_ROWS if row.key.startswith("soak-")],
    "mixed-soak": [row.key for row in MIXED_SOAK_ROWS],
    "copies": [row.key for row in COPIES_ROWS],
    "standby": [row.key for row in STANDBY_ROWS],
    "core": [row.key for row in CORE_ROWS],
    **{f"core-{load.key}": [key for case in jms_cases(load) for key in case.keys] for load in JMS_LOADS},
}

# The rows in which a baseline takes turns with Baton.
COMPARED = with_by_products(
    [ROWS[key] for group in ("rates", "failover", "scale") for key in GROUPS[group]]
) + with_by_products((*CLOUD_ROWS, *PROBE_ROWS))


def offers(row: Row, system: str) -> bool:
    return row in COMPARED if system == "baseline" else system in row.systems


def chosen(names: Sequence[str]) -> set[str]:
    """The keys of the named rows and groups, and of what must be measured with them."""
    keys = {key for name in names for key in GROUPS.get(name, [name])}
    if "p99-busy" in keys:
        keys.add(TOP_RATE)
    if any(row.key in keys for row in CLOUD_ROWS):
        keys |= {row.key for row in PROBE_ROWS}
    return {row.key for row in with_by_products([ROWS[key] for key in keys])}
