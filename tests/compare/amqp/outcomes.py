"""What each outcome, and each way to leave without one, does to a message."""

from proton import Delivery, Link

from tests.compare.amqp.scenario import ENDINGS, KINDS, counted, end, scenario

OUTCOMES = {
    "accepted": {"outcome": Delivery.ACCEPTED},
    "released": {"outcome": Delivery.RELEASED},
    "rejected": {"outcome": Delivery.REJECTED},
    "modified": {"outcome": Delivery.MODIFIED},
    "failed": {"outcome": Delivery.MODIFIED, "failed": True},
    "undeliverable": {"outcome": Delivery.MODIFIED, "undeliverable": True},
    "failed_undeliverable": {"outcome": Delivery.MODIFIED, "failed": True, "undeliverable": True},
    "none": {"outcome": None},
}


def annotations_of(s, message):
    """The names, with the values of those that do not change from run to run."""
    return {
        str(name): value.replace(s.name, "NAME") if isinstance(value, str) else "a number"
        for name, value in sorted((message.annotations or {}).items())
    }


@scenario(outcome=OUTCOMES)
def first_of_two(s, outcome):
    s.send(s.name, "queue", "a", "b")
    receiver = s.receiver(s.name, "queue")
    receiver.hold(1)[0].settle(**outcome)
    s.main.round_trip()
    same_link = counted(receiver.take_available())
    receiver.close()
    return {"same link": same_link, "next link": counted(s.receiver(s.name, "queue").take_available())}


@scenario(ending=ENDINGS)
def unsettled_at_the_end(s, ending):
    s.send(s.name, "queue", "a", "b", "c")
    connection = s.connect()
    receiver = connection.receiver(s.name, "queue")
    receiver.hold(2)
    end(receiver, ending)
    again = s.receiver(s.name, "queue").take(3)
    # After a crash, Artemis counts all unsettled deliveries or none, by chance.
    return sorted(message.body for message in again) if ending == "crash" else sorted(counted(again))


@scenario
def released_in_reverse_order(s):
    s.send(s.name, "queue", "a", "b", "c", "d")
    receiver = s.receiver(s.name, "queue")
    for received in reversed(receiver.hold(3)):
        received.settle(Delivery.RELEASED)
    s.main.round_trip()
    return receiver.bodies()


@scenario
def released_in_order(s):
    s.send(s.name, "queue", "a", "b", "c", "d")
    receiver = s.receiver(s.name, "queue")
    for received in receiver.hold(3):
        received.settle(Delivery.RELEASED)
    s.main.round_trip()
    return receiver.bodies()


@scenario
def accepted_out_of_order(s):
    s.send(s.name, "queue", "a", "b", "c")
    receiver = s.receiver(s.name, "queue")
    receiver.hold(3)[1].settle()
    receiver.close()
    return s.bodies(s.name)


@scenario(outcome={name: OUTCOMES[name] for name in ("released", "modified", "failed")})
def repeated(s, outcome):
    s.send(s.name, "queue", "a")
    receiver = s.receiver(s.name, "queue")
    seen = []
    while len(seen) < 12 and (held := receiver.hold_available(1)):
        seen += counted([held[0].message])
        held[0].settle(**outcome)
        s.main.round_trip()
    return {"seen": seen, "dead": s.dead_letters().bodies(at_least=int(len(seen) < 12))}


@scenario
def modified_with_annotations(s):
    s.send(s.name, "queue", "a")
    receiver = s.receiver(s.name, "queue")
    (received,) = receiver.hold(1)
    received.delivery.local.annotations = {"x-opt-note": "tried"}
    received.settle(Delivery.MODIFIED, failed=True)
    return annotations_of(s, receiver.take(1)[0])


@scenario
def settled_by_the_broker(s):
    s.send(s.name, "queue", "a", "b")
    receiver = s.receiver(s.name, "queue", settled=True)
    (received,) = receiver.hold(1)
    receiver.close()
    return {"settled": received.delivery.settled, "left": s.bodies(s.name)}


@scenario
def settled_by_the_producer(s):
    sender = s.main.sender(s.name, "queue", settled=True)
    for body in "abc":
        sender.transfer(s.message(body))
    return s.bodies(s.name, at_least=3)


@scenario
def accepted_without_settling(s):
    s.send(s.name, "queue", "a")
    receiver = s.receiver(s.name, "queue", second=True)
    (received,) = receiver.hold(1)
    received.delivery.update(Delivery.ACCEPTED)
    agreed = receiver.link.remote_rcv_settle_mode == Link.RCV_SECOND
    if agreed:
        receiver.wait(lambda: received.delivery.settled)
    receiver.close()
    return {"broker settles": agreed, "left": s.bodies(s.name)}


def dead_letter(s, kind, message, address=None):
    receiver = s.receiver(f"{s.name}::{s.name}-x", kind)
    s.send(address or s.name, kind, message)
    receiver.hold(1)[0].settle(Delivery.REJECTED)
    return s.dead_letters().take(1)[0]


@scenario(kind=KINDS, target=["address", "qualified"])
def origin_of_a_dead_letter(s, kind, target):
    message = dead_letter(s, kind, "a", f"{s.name}::{s.name}-x" if target == "qualified" else None)
    annotations = annotations_of(s, message)
    return [annotations.get(name) for name in ("x-opt-ORIG-ADDRESS", "x-opt-ORIG-QUEUE")]


@scenario
def origin_of_a_dead_letter_from_a_pattern(s):
    receiver = s.receiver(f"{s.name}.#::{s.name}-x", "topic")
    s.send(f"{s.name}.a", "topic", "a")
    receiver.hold(1)[0].settle(Delivery.REJECTED)
    return annotations_of(s, s.dead_letters().take(1)[0]).get("x-opt-ORIG-ADDRESS")


@scenario
def annotations_of_a_dead_letter(s):
    return list(annotations_of(s, dead_letter(s, "queue", "a")))


@scenario
def annotations_of_an_expired_message(s):
    s.send(s.name, "queue", s.message("a", expiry_time=1))
    s.bodies(s.name)
    return list(annotations_of(s, s.expired().take(1)[0]))


@scenario
def fields_of_a_dead_letter(s):
    fields = {
        "id": "id",
        "correlation_id": "c",
        "priority": 7,
        "subject": "s",
        "group_id": "g",
        "reply_to": "r",
    }
    message = dead_letter(s, "queue", s.message("a", {"n": 1}, **fields))
    return [message.body, message.properties["n"], *(getattr(message, field) for field in fields)]


@scenario
def address_of_a_dead_letter(s):
    return dead_letter(s, "queue", s.message("a", address=s.name)).address.replace(s.name, "NAME")


@scenario
def lifetime_of_a_dead_letter(s):
    message = dead_letter(s, "queue", s.message("a", ttl=3600, expiry_time=4_000_000_000))
    return {"ttl": message.ttl, "expiry": message.expiry_time}


@scenario
def dead_letter_with_a_duplicate_id(s):
    receivers = [s.receiver(f"{s.name}::{s.name}-{queue}", "topic") for queue in "xy"]
    s.send(s.name, "topic", s.message("a", {"_AMQ_DUPL_ID": s.name}))
    for receiver in receivers:
        receiver.hold(1)[0].settle(Delivery.REJECTED)
    return [message.properties.get("_AMQ_DUPL_ID") == s.name for message in s.dead_letters().take(2)]


@scenario
def rejected_by_one_subscriber(s):
    one, other = (s.receiver(s.name, "topic") for _ in range(2))
    s.send(s.name, "topic", "a")
    one.hold(1)[0].settle(Delivery.REJECTED)
    return {"dead": s.dead_letters().bodies(at_least=1), "other": counted(other.take_available())}


@scenario
def failed_by_one_subscriber(s):
    one, other = (s.receiver(s.name, "topic") for _ in range(2))
    s.send(s.name, "topic", "a")
    one.hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    return {"one": counted(one.take(1)), "other": counted(other.take_available())}


@scenario
def failing_in_the_dead_letter_queue(s):
    s.send(s.name, "queue", "a")
    s.receiver(s.name, "queue").hold(1)[0].settle(Delivery.REJECTED)
    dead = s.dead_letters()
    for _ in range(12):
        dead.hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    return dead.bodies(at_least=1)
