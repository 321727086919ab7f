"""Consumers of patterns, on topics and on queues."""

from tests.compare.amqp.scenario import CAPABILITIES, KINDS, attempt, observe, scenario

SUFFIXES = ["", ".a", ".b", ".a.b", ".a.a.b", ".a.b.c", ".ab"]


@scenario(
    kind=KINDS,
    pattern={
        "star": ".*",
        "hash": ".#",
        "star_word": ".*.b",
        "hash_word": ".#.b",
        "word_hash": ".a.#",
        "two_stars": ".*.*",
        "star_hash": ".*.#",
        "star_in_a_word": ".a*",
    },
)
def matches(s, kind, pattern):
    def exchange():
        receiver = s.receiver(s.name + pattern, kind)
        for suffix in SUFFIXES:
            s.send(s.name + suffix, kind, suffix)
        return receiver.bodies()

    return observe(exchange)


@scenario(consumer=CAPABILITIES, producer=KINDS)
def beside_a_plain_consumer(s, consumer, producer):
    plain = s.receiver(f"{s.name}.a", producer)
    wild = s.receiver(f"{s.name}.#", consumer)
    s.send(f"{s.name}.a", producer, "1", "2", "3", "4")
    return {"pattern": wild.bodies(), "plain": plain.bodies()}


@scenario(consumer=KINDS, producer=KINDS)
def send_to_a_new_address(s, consumer, producer):
    wild = s.receiver(f"{s.name}.#", consumer)
    s.send(f"{s.name}.a", producer, "1", "2", "3", "4")
    return {"pattern": wild.bodies(), "plain, later": s.bodies(f"{s.name}.a", producer)}


@scenario(consumer=KINDS)
def backlog_of_a_queue(s, consumer):
    s.send(f"{s.name}.a", "queue", "before")
    return {"pattern": s.bodies(f"{s.name}.#", consumer), "plain": s.bodies(f"{s.name}.a")}


@scenario(kind=KINDS)
def two_consumers_of_one_pattern(s, kind):
    receivers = [s.connect().receiver(f"{s.name}.#", kind) for _ in range(2)]
    s.send(f"{s.name}.a", kind, "1", "2", "3", "4")
    return {
        "pattern": [receiver.bodies() for receiver in receivers],
        "plain, later": s.bodies(f"{s.name}.a", kind),
    }


@scenario(kind=KINDS)
def two_patterns(s, kind):
    receivers = [s.receiver(s.name + pattern, kind) for pattern in (".#", ".*")]
    s.send(f"{s.name}.a", kind, "1", "2", "3", "4", "5", "6")
    return {
        "patterns": [receiver.bodies() for receiver in receivers],
        "plain, later": s.bodies(f"{s.name}.a", kind),
    }


@scenario(kind=KINDS)
def after_its_consumer_left(s, kind):
    s.receiver(f"{s.name}.#", kind).close()
    s.send(f"{s.name}.a", kind, "1", "2", "3", "4")
    return {"pattern": s.bodies(f"{s.name}.#", kind), "plain": s.bodies(f"{s.name}.a", kind)}


@scenario(kind=KINDS)
def with_a_selector(s, kind):
    wild = s.receiver(f"{s.name}.#", kind, selector="n > 2")
    s.send(f"{s.name}.a", kind, *(s.message(str(n), {"n": n}) for n in range(1, 5)))
    return {"pattern": wild.bodies(), "plain, later": s.bodies(f"{s.name}.a", kind)}


@scenario(producer=KINDS)
def durable_subscription(s, producer):
    s.main.receiver(f"{s.name}.#", "topic", name="sub", durable=True).detach()
    s.send(f"{s.name}.a", producer, "while away")
    return s.main.receiver(f"{s.name}.#", "topic", name="sub", durable=True).bodies()


@scenario(kind=KINDS)
def qualified_pattern(s, kind):
    def exchange():
        wild = s.receiver(f"{s.name}.#::{s.name}-x", kind)
        s.send(f"{s.name}.a", kind, "1", "2")
        return {"pattern": wild.bodies(), "plain, later": s.bodies(f"{s.name}.a", kind)}

    return observe(exchange)


@scenario(kind=KINDS)
def send_to_a_qualified_name(s, kind):
    named = s.receiver(f"{s.name}.a::{s.name}-x", kind)
    wild = s.receiver(f"{s.name}.#", kind)
    s.send(f"{s.name}.a::{s.name}-x", kind, "1", "2")
    return {"pattern": wild.bodies(), "named": named.bodies()}


@scenario(kind=KINDS)
def send_to_a_pattern(s, kind):
    plain = s.receiver(f"{s.name}.a", kind)
    wild = s.receiver(f"{s.name}.*", kind)
    sent = attempt(lambda: s.send(f"{s.name}.*", kind, "1"))
    return {"sent": sent, "pattern": wild.bodies(), "plain": plain.bodies()}


@scenario(kind=KINDS)
def message_keeps_its_address(s, kind):
    wild = s.receiver(f"{s.name}.#", kind)
    s.send(f"{s.name}.a", kind, s.message("1", address=f"{s.name}.a"), "2", "3", "4")
    return [message.address and message.address.removeprefix(s.name) for message in wild.take_available()]
