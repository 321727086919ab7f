"""Message groups. Each consumer gets credit only when the scenario says, so that no broker has a choice."""

from proton import Delivery

from tests.compare.amqp.scenario import ENDINGS, counted, end, scenario


def grouped(s, *bodies, **fields):
    """The first letter of a body is its group."""
    return [s.message(body, group_id=body[0], **fields) for body in bodies]


def owner_and_other(s, address=None, kind="queue"):
    """Two consumers, and the held first message of the group "a", which went to the first of them."""
    owner, other = (s.connect().receiver(address or s.name, kind) for _ in range(2))
    s.send(s.name, kind, *grouped(s, "a1"))
    return owner, other, owner.hold(1)[0]


def accept(received):
    received.settle()
    received.connection.round_trip()


def taken(owner, other):
    return {"other": counted(other.take_available()), "owner": counted(owner.take_available())}


@scenario(first=["held", "accepted"])
def stays_with_its_consumer(s, first):
    owner, other, received = owner_and_other(s)
    if first == "accepted":
        accept(received)
    s.send(s.name, "queue", *grouped(s, "a2", "a3"))
    return taken(owner, other)


@scenario(behind={"other_group": "b", "no_group": None})
def waiting_group_and_what_is_behind_it(s, behind):
    owner, other, _ = owner_and_other(s)
    s.send(s.name, "queue", *grouped(s, "a2"), s.message("behind", group_id=behind))
    return {"other": other.bodies(), "owner": owner.take(1)[0].body}


@scenario(ending=ENDINGS)
def moves_when_its_consumer_leaves(s, ending):
    owner, other, _ = owner_and_other(s)
    s.send(s.name, "queue", *grouped(s, "a2"))
    end(owner, ending)
    return other.bodies(at_least=2)


@scenario(outcome={"released": Delivery.RELEASED, "failed": Delivery.MODIFIED, "rejected": Delivery.REJECTED})
def after_an_outcome(s, outcome):
    owner, other, received = owner_and_other(s)
    s.send(s.name, "queue", *grouped(s, "a2"))
    received.settle(outcome, failed=outcome == Delivery.MODIFIED)
    owner.connection.round_trip()
    return taken(owner, other)


@scenario
def undeliverable_to_its_consumer(s):
    owner, other, received = owner_and_other(s)
    received.settle(Delivery.MODIFIED, undeliverable=True)
    owner.connection.round_trip()
    meanwhile = taken(owner, other)
    owner.close()
    return {**meanwhile, "after the owner left": other.bodies()}


@scenario
def after_a_rollback(s):
    owner, other, received = owner_and_other(s)
    s.send(s.name, "queue", *grouped(s, "a2"))
    coordinator = owner.connection.coordinator()
    transaction = coordinator.declare()
    received.settle_in(transaction)
    coordinator.roll_back(transaction)
    return taken(owner, other)


@scenario(sequence={"minus_one": -1, "minus_two": -2, "zero": 0})
def ended_by_its_sequence(s, sequence):
    owner, other, received = owner_and_other(s)
    accept(received)
    s.send(s.name, "queue", *grouped(s, "a2", group_sequence=sequence % 2**32))
    last = taken(owner, other)
    owner.connection.round_trip()
    s.send(s.name, "queue", *grouped(s, "a3"))
    return {"last": last, "next": taken(owner, other)}


@scenario
def priority_within_a_group(s):
    s.send(s.name, "queue", *grouped(s, "a1"), *grouped(s, "a2", priority=9))
    return s.bodies(s.name)


@scenario
def on_a_shared_subscription(s):
    owner, other, _ = owner_and_other(s, f"{s.name}::{s.name}-x", "topic")
    separate = s.receiver(s.name, "topic")
    s.send(s.name, "topic", *grouped(s, "a2"))
    return {**taken(owner, other), "separate": separate.bodies()}


@scenario
def owner_whose_selector_does_not_match(s):
    owner = s.receiver(s.name, "queue", selector="n = 1")
    other = s.receiver(s.name, "queue")
    s.send(s.name, "queue", s.message("a1", {"n": 1}, group_id="a"))
    accept(owner.hold(1)[0])
    s.send(s.name, "queue", s.message("a2", {"n": 2}, group_id="a"))
    return taken(owner, other)


@scenario
def browser_takes_no_group(s):
    s.send(s.name, "queue", *grouped(s, "a1", "a2"))
    return {"browsed": s.receiver(s.name, "queue", browse=True).bodies(), "consumed": s.bodies(s.name)}


@scenario(name={"jms": "JMSXGroupID", "core": "_AMQ_GROUP_ID"})
def named_by_an_application_property(s, name):
    owner, other = (s.receiver(s.name, "queue") for _ in range(2))
    s.send(s.name, "queue", *(s.message(body, {name: "a"}) for body in ("a1", "a2")))
    owner.hold(1)
    return taken(owner, other)


@scenario
def two_queues_on_one_address(s):
    receivers = [s.receiver(f"{s.name}::{s.name}-{queue}", "queue") for queue in "xy"]
    s.send(s.name, "queue", *grouped(s, "a1", "a2", "a3", "a4"))
    return sorted(len(receiver.bodies()) for receiver in receivers)
