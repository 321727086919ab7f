"""Loads whose cost for each item must not grow with their size. Each also runs at ten times its size."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from bench.rows import BUILDS
from bench.session import Session
from bench.systems.baton import Baton
from bench.systems.processes import Failure, wait_until
from bench.wire import ATTACH, BODY, CLOSE, TRANSFER, Client, in_group

PREFETCH = 1000
LINKS_PER_CLIENT = 100


class Trial:
    """One run of a shape on a new pair."""

    def __init__(self, pair: Baton, clients: ExitStack) -> None:
        self.pair = pair
        self.live = pair.wait_for_live()
        self.microseconds_each = 0.0
        self._clients = clients

    def connect(self) -> Client:
        client = Client(self.live.amqp)
        self._clients.callback(client.drop)
        return client

    def subscribe(self, topics: list[str], durable: bool) -> None:
        clients = [self.connect() for _ in range(0, len(topics), LINKS_PER_CLIENT)]
        for number, topic in enumerate(topics):
            clients[number // LINKS_PER_CLIENT].consumer(topic, True, f"s{number}" if durable else "")
        for client in clients:
            client.flush()
        for client in clients:
            client.wait_for(ATTACH, LINKS_PER_CLIENT)

    @contextmanager
    def timed(self, items: int) -> Iterator[None]:
        before = self.live.process.main_thread_seconds()
        yield
        self.microseconds_each = (self.live.process.main_thread_seconds() - before) / items * 1e6


def consumers_with_full_prefetch(trial: Trial, count: int) -> list[Client]:
    producer = trial.connect()
    producer.send(producer.producer("q"), [BODY] * (count * PREFETCH))
    consumers = [trial.connect() for _ in range(count)]
    for consumer in consumers:
        consumer.allow(consumer.consumer("q"), PREFETCH)
        consumer.flush()
    for consumer in consumers:
        consumer.wait_for(TRANSFER, PREFETCH)
    return consumers


def closing(trial: Trial, scale: int) -> None:
    consumers = consumers_with_full_prefetch(trial, 100 * scale)
    with trial.timed(len(consumers) * PREFETCH):
        for consumer in consumers:
            consumer.ask_to_close()
        for consumer in consumers:
            consumer.wait_for(CLOSE)


def crashing(trial: Trial, scale: int) -> None:
    consumers = consumers_with_full_prefetch(trial, 100 * scale)
    with trial.timed(len(consumers) * PREFETCH):
        for consumer in consumers:
            consumer.drop()
        wait_until("the messages are back", lambda: trial.pair.metric('queue_in_flight{queue="q"}') == 0)


def wildcards(trial: Trial, scale: int) -> None:
    trial.subscribe([f"device.{number}.#" for number in range(1000 * scale)], durable=False)
    producer = trial.connect()
    link = producer.producer("device.7.reading", topic=True)
    with trial.timed(50_000):
        producer.send(link, [BODY] * 50_000)


def stuck_group(trial: Trial, scale: int) -> None:
    producer = trial.connect()
    link = producer.producer("q")
    producer.send(link, [in_group("stuck")] * (20_000 * scale))

    def take_next(consumer: Client, group: str) -> None:
        producer.send(link, [in_group(group)])
        count = consumer.got[TRANSFER] + 1
        consumer.allow(0, count)
        consumer.wait_for(TRANSFER, count)

    stuck, healthy, *leavers = consumers = [trial.connect() for _ in range(22)]
    for consumer in consumers:
        consumer.consumer("q")
    take_next(stuck, "stuck")
    for number, consumer in enumerate(leavers):
        take_next(consumer, f"group-{number}")
        consumer.accept_all()
        consumer.flush()
    take_next(healthy, "healthy")
    with trial.timed(len(leavers)):
        for leaver in leavers:
            leaver.ask_to_close()
            leaver.wait_for(CLOSE)
            take_next(healthy, "healthy")


def subscriptions(trial: Trial, scale: int) -> None:
    count = 1000 * scale
    with trial.timed(count):
        trial.subscribe(["news"] * count, durable=True)
        producer = trial.connect()
        link = producer.producer("news", topic=True)
        for _ in range(3):
            producer.send(link, [BODY])
        trial.pair.command("queue", "list")
        trial.pair.metric("connections")
        trial.pair.command("queue", "delete", "news", "--yes")


def transaction(trial: Trial, scale: int) -> None:
    count = 10_000 * scale
    producer = trial.connect()
    link = producer.producer("q")
    with trial.timed(count), producer.transaction():
        producer.send(link, [BODY] * count)


SHAPES: dict[str, Callable[[Trial, int], None]] = {
    "closing": closing,
    "crashing": crashing,
    "wildcards": wildcards,
    "stuck-group": stuck_group,
    "subscriptions": subscriptions,
    "transaction": transaction,
}


def run_once(session: Session, name: str, shape: str, scale: int) -> tuple[float, float]:
    """Returns the event loop's microseconds for each item, and its longest stall in milliseconds."""
    pair = Baton(session.new_folder(name), session.program(name), settings='limits.idle_timeout = "0s"\n')
    with ExitStack() as stack:
        stack.callback(pair.stop)
        pair.start()
        trial = Trial(pair, stack)
        SHAPES[shape](trial, scale)
        if pair.live() is not trial.live:
            raise Failure("the pair failed over")
        stall = pair.metric("loop_longest_stall_seconds")
    shutil.rmtree(pair.folder)
    return trial.microseconds_each, stall * 1000


def measure(session: Session) -> None:
    for shape in SHAPES:
        keys = (shape, f"{shape}-10x", f"{shape}-stall")
        for _, name in session.turns([name for name in BUILDS if session.wants(name, *keys)]):
            with session.attempt(name, *keys):
                small = run_once(session, name, shape, 1)[0]
                for key, value in zip(keys, (small, *run_once(session, name, shape, 10)), strict=True):
                    session.record(key, name, value)
