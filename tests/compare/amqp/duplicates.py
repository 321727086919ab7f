"""Duplicate detection by _AMQ_DUPL_ID. Transactions are in jms/Duplicates.java."""

from uuid import UUID

from proton import symbol

from tests.compare.amqp.scenario import KINDS, attempt, scenario


def with_id(s, body, duplicate_id="one", **fields):
    return s.message(body, {"_AMQ_DUPL_ID": duplicate_id}, **fields)


@scenario(kind=KINDS)
def repeated(s, kind):
    receiver = s.receiver(s.name, kind)
    s.send(s.name, kind, with_id(s, "first"))
    again = attempt(lambda: s.send(s.name, kind, with_id(s, "again"), with_id(s, "other", "two")))
    return {"again": again, "received": receiver.bodies()}


@scenario(
    value={
        "binary": b"\x00\x01",
        "symbol": symbol("one"),
        "long": 7,
        "uuid": UUID(int=7),
        "empty": "",
        "null": None,
    }
)
def of_type(s, value):
    sent = [attempt(lambda body=body: s.send(s.name, "queue", with_id(s, body, value))) for body in "ab"]
    return {"sent": sent, "received": s.bodies(s.name)}


@scenario
def string_and_its_bytes(s):
    s.send(s.name, "queue", with_id(s, "string", "one"), with_id(s, "binary", b"one"))
    return s.bodies(s.name)


@scenario
def outlasts_its_message(s):
    s.send(s.name, "queue", with_id(s, "first"))
    first = s.bodies(s.name)
    s.connect().sender(s.name, "queue").send(with_id(s, "again"))
    return first + s.bodies(s.name)


@scenario
def each_address_has_its_own(s):
    for suffix in "ab":
        s.send(f"{s.name}-{suffix}", "queue", with_id(s, suffix))
    return [s.bodies(f"{s.name}-{suffix}") for suffix in "ab"]


@scenario(kind=KINDS)
def queues_of_one_address(s, kind):
    receivers = [s.receiver(f"{s.name}::{s.name}-{queue}", kind) for queue in "xy"]
    for queue in "xy":
        s.send(f"{s.name}::{s.name}-{queue}", kind, with_id(s, queue))
    return [receiver.bodies() for receiver in receivers]


@scenario
def by_link_and_by_relay(s):
    s.send(s.name, "queue", with_id(s, "link"))
    s.main.sender(None).send(with_id(s, "relay", address=s.name))
    return s.bodies(s.name)


@scenario
def first_had_no_subscriber(s):
    s.send(s.name, "topic", with_id(s, "first"))
    receiver = s.receiver(s.name, "topic")
    s.send(s.name, "topic", with_id(s, "again"))
    return receiver.bodies()


@scenario
def not_durable(s):
    s.send(s.name, "queue", *(with_id(s, body, durable=False) for body in "ab"))
    return s.bodies(s.name)


@scenario
def first_is_scheduled(s):
    later = {symbol("x-opt-delivery-delay"): 3_600_000}
    s.send(s.name, "queue", with_id(s, "first", annotations=later), with_id(s, "again"))
    return s.bodies(s.name)


@scenario
def sent_without_waiting(s):
    sender = s.main.sender(s.name, "queue")
    for number in range(20):
        sender.transfer(with_id(s, str(number), str(number % 3)))
    sender.send(s.message("last"))
    return s.bodies(s.name)


@scenario
def large_message(s):
    s.send(s.name, "queue", *(with_id(s, letter * 300_000) for letter in "ab"))
    return [body[0] for body in s.bodies(s.name)]


@scenario
def message_id_is_not_one(s):
    s.send(s.name, "queue", *(s.message(body, id="one") for body in "ab"))
    return s.bodies(s.name)


@scenario
def seen_by_the_consumer(s):
    s.send(s.name, "queue", with_id(s, "a"))
    return s.receiver(s.name, "queue").take(1)[0].properties.get("_AMQ_DUPL_ID")
