"""Priority, expiry and scheduling, alone and together."""

import time

import proton
from proton import Delivery, symbol

from tests.compare.amqp.scenario import KINDS, counted, scenario

DELIVERY_TIME = symbol("x-opt-delivery-time")
DELIVERY_DELAY = symbol("x-opt-delivery-delay")
HOUR_MS = 3_600_000


def now_ms():
    return int(time.time() * 1000)


def sleep_past(moment_ms):
    time.sleep(max(0, moment_ms + 20 - now_ms()) / 1000)


def prepared_in_time(s, prepare):
    """Calls prepare(address, moment) until it returns before that moment, which a busy machine can prevent.

    Returns the address, the moment, and what `prepare` returned.
    """
    for margin in (400, 1600, 6400, 25600):
        address, moment = f"{s.name}-{margin}", now_ms() + margin
        prepared = prepare(address, moment)
        if now_ms() < moment:
            return address, moment, prepared
    raise TimeoutError("the machine is too busy")


def wait_until_due(s, address, moment):
    """Returns once the broker has released all that was scheduled up to that moment."""
    delay = max(0, moment - now_ms()) + 50
    s.send(address, "queue", s.message("", {"marker": True}, annotations={DELIVERY_DELAY: delay}))
    s.bodies(address, at_least=1, selector="marker")


@scenario(kind=KINDS)
def priority_order(s, kind):
    receiver = s.receiver(s.name, kind)
    priorities = [4, 0, 9, 4, 5, 9, 1, 3, 8, 2, 7, 6]
    s.send(s.name, kind, *(s.message(f"{p}/{n}", priority=p) for n, p in enumerate(priorities)))
    return receiver.bodies()


@scenario
def priority_above_nine(s):
    s.send(s.name, "queue", *(s.message(str(p), priority=p) for p in (8, 9, 10, 100, 200, 255)))
    return [[message.body, message.priority] for message in s.receiver(s.name, "queue").take_available()]


@scenario
def priority_without_a_header(s):
    only_a_body = b"\x00\x53\x77\xa1\x04none"
    s.send(s.name, "queue", s.message("3", priority=3), "4", only_a_body, s.message("5", priority=5))
    return s.bodies(s.name)


@scenario
def priority_behind_a_deep_backlog(s):
    sender = s.main.sender(s.name, "queue")
    for _ in range(1500):
        sender.transfer(s.message("low", durable=False))
    sender.send(s.message("high", priority=9))
    # Artemis moves what has arrived into the queue a thousand messages at a time.
    s.bodies(s.name, at_least=1, browse=True, selector="JMSPriority = 9")
    return s.receiver(s.name, "queue").take(1)[0].body


@scenario
def priority_of_a_failed_message(s):
    s.send(s.name, "queue", "low", "also low")
    receiver = s.receiver(s.name, "queue")
    (low,) = receiver.hold(1)
    s.send(s.name, "queue", s.message("high", priority=9))
    low.settle(Delivery.MODIFIED, failed=True)
    s.main.round_trip()
    return counted(receiver.take_available())


@scenario
def durable_and_not_keep_their_order(s):
    s.send(s.name, "queue", *(s.message(str(n), durable=n % 2 == 0) for n in range(6)))
    return [[message.body, message.durable] for message in s.receiver(s.name, "queue").take_available()]


@scenario(
    fields={
        "ttl": {"ttl": 0.01},
        "absolute": {"expiry_time": 1},
        "past_absolute_long_ttl": {"expiry_time": 1, "ttl": 3600},
        "future_absolute_short_ttl": {"expiry_time": 4_000_000_000, "ttl": 0.01},
        "long_ttl": {"ttl": 3600},
        "not_durable": {"ttl": 0.01, "durable": False},
    }
)
def expiry(s, fields):
    s.send(s.name, "queue", s.message("a", **fields))
    time.sleep(0.05)
    delivered = s.bodies(s.name)
    return {"delivered": delivered, "expired": s.expired().bodies(at_least=1 - len(delivered))}


@scenario
def lifetime_as_delivered(s):
    s.send(s.name, "queue", s.message("a", ttl=3600))
    time.sleep(0.05)
    (message,) = s.receiver(s.name, "queue").take(1)
    return {"ttl": message.ttl, "absolute": message.expiry_time}


@scenario
def lifetime_in_the_expiry_queue(s):
    s.send(s.name, "queue", s.message("a", ttl=0.01, expiry_time=1, priority=7, address=s.name))
    s.bodies(s.name)
    (message,) = s.expired().take(1)
    return {"ttl": message.ttl, "absolute": message.expiry_time, "priority": message.priority}


@scenario(subscription=["volatile", "durable", "temporary_queue"])
def expiry_on(s, subscription):
    if subscription == "temporary_queue":
        receiver = s.main.receiver(None, dynamic=True)
    else:
        receiver = s.receiver(s.name, "topic", durable=subscription == "durable")
    s.send(receiver.address, None, s.message("old", expiry_time=1), "new")
    delivered = receiver.bodies()
    s.send(f"{s.name}-marker", "queue", s.message("marker", expiry_time=1))
    s.bodies(f"{s.name}-marker")
    expired, moved = s.expired(), []
    while "marker" not in moved:
        moved += expired.bodies(at_least=1)
    return {"delivered": delivered, "expired": sorted(moved)}


@scenario
def expired_messages_are_not_browsed(s):
    s.send(s.name, "queue", s.message("old", expiry_time=1), "new")
    return s.bodies(s.name, browse=True)


@scenario(outcome={"accepted": Delivery.ACCEPTED, "released": Delivery.RELEASED})
def expires_while_held(s, outcome):
    def prepare(address, moment):
        s.send(address, "queue", s.message("a", expiry_time=moment / 1000))
        return s.receiver(address, "queue").hold_available()

    address, moment, (received,) = prepared_in_time(s, prepare)
    sleep_past(moment)
    received.settle(outcome)
    s.main.round_trip()
    left = s.bodies(address)
    expired = s.receiver("ExpiryQueue", "queue", selector=f"_AMQ_ORIG_QUEUE = '{address}'")
    return {"left": left, "expired": expired.bodies(at_least=int(outcome == Delivery.RELEASED) - len(left))}


@scenario(
    annotations={
        "time": lambda: {DELIVERY_TIME: now_ms() + HOUR_MS},
        "timestamp": lambda: {DELIVERY_TIME: proton.timestamp(now_ms() + HOUR_MS)},
        "ulong_time": lambda: {DELIVERY_TIME: proton.ulong(now_ms() + HOUR_MS)},
        "delay": lambda: {DELIVERY_DELAY: HOUR_MS},
        "int_delay": lambda: {DELIVERY_DELAY: proton.int32(HOUR_MS)},
        "past_time": lambda: {DELIVERY_TIME: 1000},
        "zero_delay": lambda: {DELIVERY_DELAY: 0},
        "negative_delay": lambda: {DELIVERY_DELAY: -5},
        "past_time_and_delay": lambda: {DELIVERY_TIME: 1000, DELIVERY_DELAY: HOUR_MS},
    }
)
def scheduled_by(s, annotations):
    s.send(s.name, "queue", s.message("scheduled", annotations=annotations()), "plain")
    return {"browsed": s.bodies(s.name, browse=True), "delivered": s.bodies(s.name)}


@scenario
def scheduled_by_the_core_property(s):
    s.send(s.name, "queue", s.message("scheduled", {"_AMQ_SCHED_DELIVERY": now_ms() + HOUR_MS}), "plain")
    return s.bodies(s.name)


@scenario(kind=KINDS, annotation=["time", "delay"])
def never_early(s, kind, annotation):
    receiver = s.receiver(s.name, kind)
    due = now_ms() + 300
    annotations = {DELIVERY_TIME: due} if annotation == "time" else {DELIVERY_DELAY: 300}
    s.send(s.name, kind, s.message("a", annotations=annotations))
    (message,) = receiver.take(1)
    return {"early": now_ms() < due, "annotations": list(message.annotations or {})}


@scenario
def order_of_due_messages(s):
    def prepare(address, moment):
        for body, offset in (("third", 200), ("first", 0), ("second", 100)):
            s.send(address, "queue", s.message(body, annotations={DELIVERY_TIME: moment + offset}))
        receiver = s.receiver(address, "queue")
        receiver.grant(3)
        return receiver

    return prepared_in_time(s, prepare)[2].bodies(at_least=3)


@scenario
def due_at_one_time(s):
    def prepare(address, moment):
        s.send(address, "queue", *(s.message(body, annotations={DELIVERY_TIME: moment}) for body in "abcd"))

    return s.bodies(prepared_in_time(s, prepare)[0], at_least=4)


@scenario(priority={"lower": 2, "same": 4, "higher": 6})
def due_message_and_backlog(s, priority):
    def prepare(address, moment):
        scheduled = s.message("scheduled", priority=priority, annotations={DELIVERY_TIME: moment})
        s.send(address, "queue", "before", scheduled, "after")

    address, moment, _ = prepared_in_time(s, prepare)
    wait_until_due(s, address, moment)
    return s.bodies(address, at_least=3)


@scenario
def due_messages_and_no_consumer(s):
    def prepare(address, moment):
        for body, offset in (("first", 0), ("second", 150)):
            s.send(address, "queue", s.message(body, annotations={DELIVERY_TIME: moment + offset}))

    address, moment, _ = prepared_in_time(s, prepare)
    wait_until_due(s, address, moment + 150)
    return s.bodies(address, at_least=2)


@scenario
def expires_before_it_is_due(s):
    due = now_ms() + 300
    s.send(s.name, "queue", s.message("a", expiry_time=(due - 200) / 1000, annotations={DELIVERY_TIME: due}))
    wait_until_due(s, s.name, due)
    delivered = s.bodies(s.name)
    return {"delivered": delivered, "expired": s.expired().bodies(at_least=1 - len(delivered))}


@scenario
def ttl_runs_during_the_delay(s):
    s.send(s.name, "queue", s.message("a", ttl=0.2, annotations={DELIVERY_DELAY: 300}))
    wait_until_due(s, s.name, now_ms() + 300)
    delivered = s.bodies(s.name)
    return {"delivered": delivered, "expired": s.expired().bodies(at_least=1 - len(delivered))}


@scenario
def delay_is_not_repeated(s):
    s.send(s.name, "queue", s.message("a", annotations={DELIVERY_DELAY: 500}))
    receiver = s.receiver(s.name, "queue")
    receiver.hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    s.main.round_trip()
    return counted(receiver.take_available())


@scenario
def scheduled_goes_to_the_subscribers_at_the_send(s):
    early = s.receiver(s.name, "topic")
    s.send(s.name, "topic", s.message("a", annotations={DELIVERY_DELAY: 300}))
    late = s.receiver(s.name, "topic")
    return {"early": early.bodies(at_least=1), "late": late.bodies()}
