"""What outlasts a `kill -9` of the broker. A scenario yields where the broker is to be restarted."""

from proton import Delivery, symbol

from tests.compare.amqp.scenario import KINDS, attempt, counted, scenario


@scenario(durable={"durable": True, "not_durable": False})
def messages(s, durable):
    s.send(s.name, "queue", *(s.message(str(p), priority=p, durable=durable) for p in (4, 9, 0)))
    yield
    return s.bodies(s.name)


@scenario
def large_message(s):
    body = bytes(range(256)) * 4000
    s.send(s.name, "queue", s.message(body))
    yield
    return s.bodies(s.name) == [body]


@scenario
def messages_in_flight(s):
    s.send(s.name, "queue", "a", "b")
    s.receiver(s.name, "queue").hold(1)
    yield
    return counted(s.receiver(s.name, "queue").take_available())


@scenario
def failed_delivery(s):
    s.send(s.name, "queue", "a")
    s.receiver(s.name, "queue").hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    s.main.round_trip()
    s.send(s.name, "queue", "written later")
    yield
    return counted(s.receiver(s.name, "queue").take_available())


@scenario(state=["open", "committed"])
def transaction(s, state):
    s.send(s.name, "queue", "taken")
    coordinator = s.main.coordinator()
    transaction = coordinator.declare()
    s.receiver(s.name, "queue").hold(1)[0].settle_in(transaction)
    s.main.sender(s.name, "queue").send(s.message("sent"), transaction)
    if state == "committed":
        coordinator.commit(transaction)
    yield
    return s.bodies(s.name)


@scenario(kind=KINDS)
def duplicate_id(s, kind):
    name = f"{s.name}::{s.name}-x"
    s.receiver(name, kind).close()
    s.send(s.name, kind, s.message("first", {"_AMQ_DUPL_ID": "one"}))
    yield
    s.send(s.name, kind, s.message("again", {"_AMQ_DUPL_ID": "one"}))
    return s.bodies(name, kind)


@scenario
def schedule_and_expiry(s):
    later = {symbol("x-opt-delivery-delay"): 3_600_000}
    s.send(
        s.name, "queue", s.message("scheduled", annotations=later), s.message("old", expiry_time=1), "plain"
    )
    yield
    return {"delivered": s.bodies(s.name), "expired": s.expired().bodies(at_least=1)}


@scenario(durable={"durable": True, "volatile": False})
def subscription_with_a_selector(s, durable):
    def subscribe():
        options = {"name": "sub", "durable": durable, "selector": "n = 1"}
        return s.connect(s.name).receiver(s.name, "topic", "shared", **options)

    subscribe()
    s.send(s.name, "topic", s.message("before", {"n": 1}))
    yield
    s.send(s.name, "topic", s.message("after", {"n": 1}), "other")
    return subscribe().bodies()


@scenario
def group(s):
    s.send(s.name, "queue", *(s.message(body, group_id="a") for body in ("a1", "a2")))
    s.receiver(s.name, "queue").hold(1)
    yield
    owner, other = (s.receiver(s.name, "queue") for _ in range(2))
    return {"first": owner.take(1)[0].body, "other": other.bodies(), "rest": owner.bodies()}


@scenario
def queue_on_a_pattern(s):
    s.receiver(f"{s.name}.#", "queue")
    s.send(f"{s.name}.a", "queue", "before")
    yield
    s.send(f"{s.name}.b", "queue", "after")
    return s.bodies(f"{s.name}.#")


@scenario(route=["link", "relay"])
def reply_to_a_temporary_queue(s, route):
    address = s.main.receiver(None, dynamic=True).address
    yield
    target = (address, "temporary-queue") if route == "link" else (None,)
    return attempt(lambda: s.main.sender(*target).send(s.message("late", address=address)))
