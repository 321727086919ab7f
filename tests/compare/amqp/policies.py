"""Queues with a policy of their own. They are in queues.toml."""

import time

from proton import Delivery

from tests.compare.amqp.scenario import counted, scenario


def fail_until_gone(s, queue):
    """Sends a message that fails each time, with one behind it. Returns the deliveries up to that one."""
    s.send(queue, "queue", "poison", "next")
    receiver = s.receiver(queue, "queue")
    seen = []
    while len(seen) < 20 and "next" not in seen:
        (received,) = receiver.hold(1)
        seen += counted([received.message])
        if received.body == "poison":
            received.settle(Delivery.MODIFIED, failed=True)
        else:
            received.settle()
        s.main.round_trip()
    return seen


@scenario(queue=["three-deliveries", "one-delivery"])
def max_deliveries(s, queue):
    return {"seen": fail_until_gone(s, queue), "dead": s.dead_letters().bodies(at_least=1)}


@scenario
def own_dead_letter_queue(s):
    fail_until_gone(s, "own-dead-letters")
    return {"own": s.bodies("own-dead-letters-dead", at_least=1), "DLQ": s.dead_letters().bodies()}


@scenario
def no_dead_letter_queue(s):
    return {"seen": fail_until_gone(s, "no-dead-letters"), "DLQ": s.dead_letters().bodies()}


@scenario
def own_expiry_queue(s):
    s.send("own-expiry", "queue", s.message("a", expiry_time=1))
    return {
        "queue": s.bodies("own-expiry"),
        "own": s.bodies("own-expiry-expired", at_least=1),
        "ExpiryQueue": s.expired().bodies(),
    }


@scenario
def no_expiry_queue(s):
    s.send("no-expiry-queue", "queue", s.message("a", expiry_time=1))
    return {"queue": s.bodies("no-expiry-queue"), "ExpiryQueue": s.expired().bodies()}


@scenario
def time_to_live(s):
    s.send("short-lived", "queue", "brings none", s.message("brings its own", ttl=3600))
    time.sleep(0.1)
    return {"queue": s.bodies("short-lived"), "expired": s.expired().bodies(at_least=1)}


@scenario(cause=["failure", "release", "close", "rollback"])
def redelivery_delay(s, cause):
    queue = f"delayed-after-{cause}"
    s.send(queue, "queue", "a", "b")
    receiver = s.receiver(queue, "queue")
    (received,) = receiver.hold(1)
    if cause == "failure":
        received.settle(Delivery.MODIFIED, failed=True)
    elif cause == "release":
        received.settle(Delivery.RELEASED)
    elif cause == "rollback":
        coordinator = s.main.coordinator()
        transaction = coordinator.declare()
        received.settle_in(transaction)
        coordinator.roll_back(transaction)
    receiver.close()
    return s.bodies(queue)


@scenario
def redelivery_delay_until_dead(s):
    s.send("briefly-delayed", "queue", "a")
    receiver = s.receiver("briefly-delayed", "queue")
    seen, times = [], []
    for _ in range(3):
        (received,) = receiver.hold(1)
        seen += counted([received.message])
        times.append(time.time())
        received.settle(Delivery.MODIFIED, failed=True)
    waited = all(later - earlier > 0.29 for earlier, later in zip(times, times[1:], strict=False))
    return {"seen": seen, "waited": waited, "dead": s.dead_letters().bodies(at_least=1)}


@scenario
def two_queues_on_one_address(s):
    s.send("two-queues", "queue", "a", "b", "c", "d")
    return sorted(s.bodies(f"two-queues::two-queues-{queue}") for queue in "xy")


@scenario
def subscription_made_by_the_operator(s):
    s.send("preloaded", "topic", "before any consumer")
    return s.bodies("preloaded::preloaded-all", "topic")


@scenario
def selective_subscription_made_by_the_operator(s):
    s.send("preloaded-selective", "topic", s.message("wanted", {"n": 1}), "other")
    connection = s.connect("preloaded-selective")
    return connection.receiver(
        "preloaded-selective", "topic", name="one", durable=True, selector="n = 1"
    ).bodies()


@scenario
def durable_subscription_made_by_the_operator(s):
    s.send("preloaded-durable", "topic", "before any consumer")
    return (
        s.connect("preloaded-durable")
        .receiver("preloaded-durable", "topic", name="all", durable=True)
        .bodies()
    )
