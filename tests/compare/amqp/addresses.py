"""Which queue or topic a link's address and capability lead to."""

from proton import byte, symbol

from tests.compare.amqp.scenario import CAPABILITIES, KINDS, attempt, observe, scenario


@scenario(existing=KINDS, producer=CAPABILITIES)
def send_to_an_existing(s, existing, producer):
    receiver = s.receiver(s.name, existing)
    sent = attempt(lambda: s.send(s.name, producer, "a"))
    return {"sent": sent, "received": receiver.bodies()}


@scenario(existing=KINDS, kind={"queue": 0, "topic": 1, "none": None})
def relay_to_an_existing(s, existing, kind):
    receiver = s.receiver(s.name, existing)
    annotations = None if kind is None else {symbol("x-opt-jms-dest"): byte(kind)}
    sent = attempt(lambda: s.main.sender(None).send(s.message("a", address=s.name, annotations=annotations)))
    return {"sent": sent, "received": receiver.bodies()}


@scenario(existing=KINDS, consumer=CAPABILITIES)
def consume_from_an_existing(s, existing, consumer):
    first = s.receiver(s.name, existing)
    second = observe(lambda: s.receiver(s.name, consumer))
    s.send(s.name, existing, "a")
    return {"second": second if isinstance(second, str) else second.bodies(), "first": first.bodies()}


@scenario(producer=CAPABILITIES)
def send_before_any_consumer(s, producer):
    s.send(s.name, producer, "a")
    return s.bodies(s.name, None)


@scenario
def two_consumers_with_no_capability(s):
    receivers = [s.receiver(s.name, None) for _ in range(2)]
    s.send(s.name, None, "a")
    return [receiver.bodies() for receiver in receivers]


@scenario
def queue_and_topic_of_one_name(s):
    def exchange():
        receivers = {kind: s.receiver(s.name, kind) for kind in KINDS}
        for kind in KINDS:
            s.send(s.name, kind, f"for the {kind}")
        return {kind: receiver.bodies() for kind, receiver in receivers.items()}

    return observe(exchange)


@scenario(kind={"queue": 0, "topic": 1, "none": None})
def relay_to_a_new_address(s, kind):
    annotations = None if kind is None else {symbol("x-opt-jms-dest"): byte(kind)}
    sent = attempt(lambda: s.main.sender(None).send(s.message("a", address=s.name, annotations=annotations)))
    return {"sent": sent, "queued": s.bodies(s.name, None)}


@scenario
def relay_without_an_address(s):
    relay = s.main.sender(None)
    return [attempt(lambda to=to: relay.send(s.message("a", address=to))) for to in (None, s.name)]


@scenario
def link_address_wins_over_the_message(s):
    s.send(s.name, "queue", s.message("a", address=f"{s.name}-other"))
    (message,) = s.receiver(s.name, "queue").take_available()
    return {"to": message.address.removeprefix(s.name), "other": s.bodies(f"{s.name}-other")}


@scenario(
    suffix={
        "spaces": " with spaces",
        "unicode": "-größe-注文",
        "slashes": "/a/b",
        "colon": ":a",
        "dots": ".a..b.",
        "long": "x" * 150,
    }
)
def unusual_name(s, suffix):
    def exchange():
        s.send(s.name + suffix, "queue", "a")
        return s.bodies(s.name + suffix)

    return observe(exchange)


@scenario
def names_differ_by_case(s):
    s.send(f"{s.name}-a", "queue", "lower")
    s.send(f"{s.name}-A", "queue", "upper")
    return s.bodies(f"{s.name}-a")
