"""Local transactions as AMQP allows them, beyond what a JMS client does."""

from proton import Delivery

from tests.compare.amqp.client import ACCEPTED, REJECTED, RELEASED
from tests.compare.amqp.scenario import attempt, counted, end, observe, scenario

DISCHARGES = ["commit", "roll_back"]


@scenario(discharge=DISCHARGES)
def send(s, discharge):
    coordinator, sender = s.main.coordinator(), s.main.sender(s.name, "queue")
    transaction = coordinator.declare()
    sender.send(s.message("inside"), transaction)
    sender.send(s.message("outside"))
    before = s.bodies(s.name, browse=True)
    getattr(coordinator, discharge)(transaction)
    return {"before": before, "after": s.bodies(s.name)}


@scenario(discharge=DISCHARGES, outcome={"accepted": ACCEPTED, "released": RELEASED, "rejected": REJECTED})
def settle(s, discharge, outcome):
    s.send(s.name, "queue", "a")
    coordinator, receiver = s.main.coordinator(), s.receiver(s.name, "queue")
    transaction = coordinator.declare()
    receiver.hold(1)[0].settle_in(transaction, outcome)
    discharged = attempt(lambda: getattr(coordinator, discharge)(transaction))
    receiver.close()
    return {"discharge": discharged, "left": counted(s.receiver(s.name, "queue").take_available())}


@scenario
def rollback_of_an_unsettled_acknowledgement(s):
    """Proton's own Transaction class leaves deliveries unsettled, and releases them after a rollback."""
    s.send(s.name, "queue", "a")
    coordinator, receiver = s.main.coordinator(), s.receiver(s.name, "queue")
    transaction = coordinator.declare()
    (received,) = receiver.hold(1)
    received.update_in(transaction)
    coordinator.roll_back(transaction)
    received.settle(Delivery.RELEASED)
    s.main.round_trip()
    return counted(receiver.take_available())


@scenario
def two_at_once(s):
    coordinator, sender = s.main.coordinator(), s.main.sender(s.name, "queue")
    transactions = [coordinator.declare() for _ in range(3)]
    for body, transaction in zip("abc", transactions, strict=True):
        sender.send(s.message(body), transaction)
    coordinator.commit(transactions[2])
    coordinator.roll_back(transactions[1])
    coordinator.commit(transactions[0])
    return s.bodies(s.name)


@scenario
def across_sessions(s):
    coordinator = s.main.coordinator()
    transaction = coordinator.declare()
    s.main.session = s.main.begin()
    s.main.sender(s.name, "queue").send(s.message("a"), transaction)
    coordinator.commit(transaction)
    return s.bodies(s.name)


@scenario(ending=["close_link", "end_session", "close_connection", "crash"])
def left_open(s, ending):
    s.send(s.name, "queue", "taken")
    connection = s.connect()
    coordinator = connection.coordinator()
    transaction = coordinator.declare()
    connection.receiver(s.name, "queue").hold(1)[0].settle_in(transaction)
    connection.sender(s.name, "queue").send(s.message("sent"), transaction)
    end(coordinator, ending)
    # Artemis keeps a transaction for as long as its connection.
    if ending in ("close_link", "end_session"):
        connection.close()
    return counted(s.receiver(s.name, "queue").take(1)) + s.bodies(s.name)


@scenario(link=["sender", "receiver"])
def commit_after_a_link_closed(s, link):
    s.send(s.name, "queue", "taken")
    coordinator = s.main.coordinator()
    links = {"sender": s.main.sender(s.name, "queue"), "receiver": s.receiver(s.name, "queue")}
    transaction = coordinator.declare()
    links["receiver"].hold(1)[0].settle_in(transaction)
    links["sender"].send(s.message("sent"), transaction)
    links[link].close()
    return {"commit": attempt(lambda: coordinator.commit(transaction)), "left": s.bodies(s.name)}


@scenario(discharge=DISCHARGES)
def unknown(s, discharge):
    return attempt(lambda: getattr(s.main.coordinator(), discharge)(b"no such transaction"))


@scenario
def committed_twice(s):
    coordinator = s.main.coordinator()
    transaction = coordinator.declare()
    return [attempt(lambda: coordinator.commit(transaction)) for _ in range(2)]


@scenario
def send_in_an_unknown_one(s):
    sender = s.connect().sender(s.name, "queue")
    # Artemis accepts the send or closes the connection, by chance.
    attempt(lambda: sender.send(s.message("a"), b"no such"))
    return s.bodies(s.name)


@scenario(discharge=DISCHARGES)
def send_that_is_settled(s, discharge):
    coordinator, sender = s.main.coordinator(), s.main.sender(s.name, "queue", settled=True)
    transaction = coordinator.declare()
    sender.transfer(s.message("a"), transaction)
    s.main.round_trip()
    getattr(coordinator, discharge)(transaction)
    return s.bodies(s.name)


@scenario
def subscriber_that_comes_before_the_commit(s):
    early = s.receiver(s.name, "topic")
    coordinator = s.main.coordinator()
    transaction = coordinator.declare()
    s.main.sender(s.name, "topic").send(s.message("a"), transaction)
    late = s.receiver(s.name, "topic")
    coordinator.commit(transaction)
    return {"early": early.bodies(), "late": late.bodies()}


@scenario
def distributed(s):
    def capabilities():
        coordinator = s.main.coordinator("amqp:distributed-transactions")
        return "amqp:distributed-transactions" in coordinator.capabilities()

    return observe(capabilities)
