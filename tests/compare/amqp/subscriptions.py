"""Durable and shared subscriptions as a client other than JMS asks for them."""

from proton import Described, symbol

from tests.compare.amqp.scenario import ENDINGS, attempt, counted, end, observe, scenario

NO_LOCAL = {symbol("no-local"): Described(symbol("apache.org:no-local-filter:list"), [])}


def durable(connection, address, **options):
    return connection.receiver(address, "topic", name="sub", durable=True, **options)


@scenario(ending=ENDINGS)
def durable_after(s, ending):
    connection = s.connect(s.name)
    receiver = durable(connection, s.name)
    s.send(s.name, "topic", "held")
    receiver.hold(1)
    end(receiver, ending)
    s.send(s.name, "topic", "while away")
    return durable(s.connect(s.name), s.name).bodies()


@scenario
def durable_in_use(s):
    first = durable(s.connect(s.name), s.name)
    second = attempt(lambda: durable(s.connect(s.name), s.name))
    s.send(s.name, "topic", "a")
    return {"second": second, "first": first.bodies()}


@scenario
def durable_belongs_to_its_container(s):
    receivers = [durable(s.connect(), s.name) for _ in range(2)]
    s.send(s.name, "topic", "a")
    return [receiver.bodies() for receiver in receivers]


@scenario
def durable_on_a_queue(s):
    s.send(s.name, "queue", "a", "b")
    receiver = s.receiver(s.name, "queue", durable=True)
    receiver.take(1)
    receiver.close()
    return s.bodies(s.name)


@scenario
def resumed_without_a_source(s):
    first = s.connect(s.name)
    durable(first, s.name, selector="n = 1")
    first.close()
    s.send(s.name, "topic", s.message("a", {"n": 1}), "b")
    resumed = s.connect(s.name).resume("sub")
    return {"address": resumed.address.replace(s.name, "NAME"), "received": counted(resumed.take_available())}


@scenario
def unknown_without_a_source(s):
    return attempt(lambda: s.main.resume("sub"))


@scenario(durable={"durable": True, "volatile": False}, scope=["container", "global"])
def shared_between_containers(s, durable, scope):
    capabilities = ["topic", "shared", *(["global"] if scope == "global" else [])]
    receivers = [s.connect().receiver(s.name, *capabilities, name=s.name, durable=durable) for _ in range(2)]
    s.send(s.name, "topic", "a")
    return [receiver.bodies() for receiver in receivers]


@scenario(durable={"durable": True, "volatile": False})
def shared_link_closed_while_another_stays(s, durable):
    leaves, stays = (
        s.main.receiver(s.name, "topic", "shared", name=f"sub|{n}", durable=durable) for n in "12"
    )
    s.send(s.name, "topic", "a")
    return {"close": attempt(leaves.close), "stays": observe(stays.bodies)}


@scenario(kind=["queue", "topic"], sender=["same_connection", "same_container", "other"])
def no_local(s, kind, sender):
    connection = s.connect(s.name)
    receiver = connection.receiver(s.name, kind, filters=NO_LOCAL)
    source = {"same_connection": connection, "same_container": s.connect(s.name), "other": s.main}[sender]
    source.sender(s.name, kind).send(s.message("a"))
    return receiver.bodies()


@scenario
def volatile_gets_no_backlog(s):
    s.receiver(s.name, "topic")
    s.send(s.name, "topic", "before")
    receiver = s.receiver(s.name, "topic")
    s.send(s.name, "topic", "after")
    return receiver.bodies()


@scenario
def copy_mode_on_a_topic(s):
    receiver = s.receiver(s.name, "topic", browse=True)
    s.send(s.name, "topic", "a")
    return [receiver.bodies(), receiver.bodies()]
