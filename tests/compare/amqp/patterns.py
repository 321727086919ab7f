"""What JMS cannot say about the policies and diverts of policies.toml."""

from proton import Delivery, int32, symbol

from tests.compare.amqp.scenario import attempt, observe, scenario


@scenario(prefix={"queue": "queues", "topic": "queues.topics"})
def default_kind(s, prefix):
    address = f"{prefix}.{s.name}"
    s.send(address, None, "early")
    receivers = [s.receiver(address, None) for _ in range(2)]
    s.send(address, None, "late")
    return [receiver.bodies() for receiver in receivers]


@scenario
def no_auto_create(s):
    address = f"closed.{s.name}"
    return {
        "sender": attempt(lambda: s.send(address, None, "a")),
        "receiver": attempt(lambda: s.receiver(address, None)),
    }


@scenario(policy=["refuse", "drop"], how=["unsettled", "relay"])
def full(s, policy, how):
    address = f"{policy}.{s.name}"
    receiver = s.receiver(address, "queue")
    sender = s.main.sender(None) if how == "relay" else s.main.sender(address, "queue")
    sent = [attempt(lambda body=body: sender.send(s.message(body, address=address))) for body in "abcde"]
    return {"sent": sent, "kept": receiver.bodies()}


@scenario
def new_sender_to_a_full_queue(s):
    address = f"refuse.{s.name}"
    first = s.main.sender(address, "queue")
    for body in "abcd":
        attempt(lambda body=body: first.send(s.message(body)))
    second = s.main.sender(address, "queue")
    s.main.round_trip()
    return {"has credit": second.link.credit > 0}


@scenario(priority={"higher": 5, "lower": -5})
def consumer_priority(s, priority):
    """The one that comes first has credit for only three of the five messages."""
    plain = s.receiver(s.name, "queue")
    other = s.receiver(s.name, "queue", properties={symbol("priority"): int32(priority)})
    plain.grant(3)
    other.grant(3)
    s.send(s.name, "queue", *"abcde")
    s.main.wait(lambda: plain.count() + other.count() == 5)
    return [[held.body for held in receiver.arrived] for receiver in (plain, other)]


@scenario
def dead_letter_queue_with_no_capability(s):
    address = f"each.{s.name}"
    s.send(address, "queue", "a")
    (received,) = s.receiver(address, "queue").hold(1)
    received.settle(Delivery.REJECTED)
    s.main.round_trip()
    return observe(lambda: s.bodies(f"DLA::DLQ.{address}", None, at_least=1))


@scenario
def diverted_message(s):
    receiver = s.receiver("amqp-divert-to", "queue")
    s.send("amqp-divert", "queue", s.message("a", address="amqp-divert", id="one"))
    (message,) = receiver.take(1)
    origin = (message.annotations or {}).get("x-opt-ORIG-ADDRESS")
    return {"to": message.address, "id": message.id, "origin": origin}
