"""Names of the form address::queue."""

from tests.compare.amqp.scenario import CAPABILITIES, KINDS, attempt, observe, scenario


def coloured(s):
    return [s.message(colour, {"colour": colour}) for colour in ("red", "blue")]


@scenario(consumer=CAPABILITIES, producer=CAPABILITIES)
def new_name_on_a_topic(s, consumer, producer):
    subscriber = s.receiver(s.name, "topic")
    named = observe(lambda: s.receiver(f"{s.name}::{s.name}-x", consumer))
    sent = attempt(lambda: s.send(s.name, producer, "a", "b"))
    return {
        "sent": sent,
        "subscriber": subscriber.bodies(),
        "named": named if isinstance(named, str) else named.bodies(),
    }


@scenario(consumer=CAPABILITIES)
def new_name_on_a_queue(s, consumer):
    plain = s.receiver(s.name, "queue")
    named = observe(lambda: s.receiver(f"{s.name}::{s.name}-x", consumer))
    s.send(s.name, "queue", "a", "b", "c", "d")
    return {"plain": len(plain.bodies()), "named": named if isinstance(named, str) else len(named.bodies())}


@scenario(consumer=CAPABILITIES, producer=CAPABILITIES)
def two_new_names_on_a_new_address(s, consumer, producer):
    receivers = [s.receiver(f"{s.name}::{s.name}-{queue}", consumer) for queue in "xy"]
    sent = attempt(lambda: s.send(s.name, producer, "a", "b", "c", "d"))
    return {"sent": sent, "received": [len(receiver.bodies()) for receiver in receivers]}


@scenario(capability=CAPABILITIES)
def outlasts_its_consumer(s, capability):
    s.receiver(s.name, "topic")
    name = f"{s.name}::{s.name}-x"
    s.receiver(name, capability).close()
    s.send(s.name, "topic", "while away")
    return s.bodies(name, capability)


@scenario(capability=CAPABILITIES, route=["topic", "qualified", "relay"])
def selector_of_the_first_consumer_on_a_topic(s, capability, route):
    s.receiver(s.name, "topic")
    name = f"{s.name}::{s.name}-x"
    first = s.receiver(name, capability, selector="colour = 'red'")
    if route == "relay":
        relay = s.main.sender(None)
        for message in coloured(s):
            message.address = name
            relay.send(message)
    else:
        s.send(s.name if route == "topic" else name, "topic", *coloured(s))
    taken = first.bodies()
    return {"first": taken, "second, with no selector": observe(lambda: s.bodies(name, capability))}


@scenario(capability=CAPABILITIES)
def selector_of_the_first_consumer_on_a_new_address(s, capability):
    name = f"{s.name}::{s.name}-x"
    first = s.receiver(name, capability, selector="colour = 'red'")
    s.send(s.name, capability, *coloured(s))
    taken = first.bodies()
    return {"first": taken, "second, with no selector": observe(lambda: s.bodies(name, capability))}


@scenario(later={"same": "colour = 'red'", "other": "colour = 'blue'", "none": None}, first=["stays", "left"])
def selector_of_a_later_consumer(s, later, first):
    name = f"{s.name}::{s.name}-x"
    creator = s.receiver(name, "topic", selector="colour = 'red'")
    if first == "left":
        creator.close()
    s.send(s.name, "topic", *coloured(s))

    def consume():
        receiver = s.receiver(name, "topic", selector=later)
        backlog = receiver.bodies()
        s.send(s.name, "topic", *coloured(s))
        return {"backlog": backlog, "afterwards": receiver.bodies()}

    return observe(consume)


@scenario
def selector_on_a_subscription_that_has_none(s):
    name = f"{s.name}::{s.name}-x"
    s.receiver(name, "topic").close()
    s.send(s.name, "topic", *coloured(s))
    return {"selected": s.bodies(name, "topic", selector="colour = 'red'"), "left": s.bodies(name, "topic")}


@scenario(kind=KINDS, capability=CAPABILITIES)
def consumed_by_its_own_name(s, kind, capability):
    name = f"{s.name}::{s.name}-x"
    s.receiver(name, kind).close()
    s.send(s.name, kind, "a")
    return {"short": observe(lambda: s.bodies(f"{s.name}-x", capability)), "left": s.bodies(name, kind)}


@scenario(kind=KINDS)
def sent_to_by_its_own_name(s, kind):
    receiver = s.receiver(f"{s.name}::{s.name}-x", kind)
    return {"sent": attempt(lambda: s.send(f"{s.name}-x", "queue", "a")), "received": receiver.bodies()}


@scenario(kind=KINDS, producer=CAPABILITIES)
def send_reaches_one_queue(s, kind, producer):
    receivers = [s.receiver(f"{s.name}::{s.name}-{queue}", kind) for queue in "xy"]
    sent = attempt(lambda: s.send(f"{s.name}::{s.name}-y", producer, "a", "b"))
    return {"sent": sent, "received": [receiver.bodies() for receiver in receivers]}


@scenario(capability=CAPABILITIES)
def send_to_a_new_name(s, capability):
    name = f"{s.name}::{s.name}-x"
    sent = attempt(lambda: s.send(name, capability, "a"))
    return {"sent": sent, "received": observe(lambda: s.bodies(name, capability))}


@scenario(capability=CAPABILITIES)
def send_to_a_new_name_on_a_topic(s, capability):
    subscriber = s.receiver(s.name, "topic")
    name = f"{s.name}::{s.name}-x"
    sent = attempt(lambda: s.send(name, capability, "direct"))
    s.send(s.name, "topic", "published")
    return {
        "sent": sent,
        "named": observe(lambda: s.bodies(name, capability)),
        "subscriber": subscriber.bodies(),
    }


@scenario(kind=KINDS)
def name_taken_on_another_address(s, kind):
    s.receiver(f"{s.name}-a::{s.name}-x", kind)
    s.send(f"{s.name}-a", kind, "for a")
    return observe(lambda: s.bodies(f"{s.name}-b::{s.name}-x", kind))


@scenario
def plain_queue_by_its_qualified_name(s):
    s.send(s.name, "queue", "a")
    s.send(f"{s.name}::{s.name}", "queue", "b")
    return s.bodies(f"{s.name}::{s.name}")


@scenario(capability=CAPABILITIES)
def durable_subscription_by_its_qualified_name(s, capability):
    s.connect(s.name).receiver(s.name, "topic", name="sub", durable=True).detach()
    s.send(s.name, "topic", "a")
    return observe(lambda: s.bodies(f"{s.name}::{s.name}.sub", capability))


@scenario(kind=KINDS)
def consumers_share_it(s, kind):
    name = f"{s.name}::{s.name}-x"
    receivers = [s.connect().receiver(name, kind) for _ in range(2)]
    s.send(s.name, kind, "a", "b")
    return [receiver.take(1)[0].body for receiver in receivers]


@scenario(kind=KINDS)
def browsed(s, kind):
    name = f"{s.name}::{s.name}-x"
    s.receiver(name, kind).close()
    s.send(s.name, kind, "a")
    return {"browsed": s.bodies(name, "queue", browse=True), "left": s.bodies(name, kind)}
