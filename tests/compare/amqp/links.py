"""Connections, credit, draining and browsing."""

import re
import socket

from proton import Transport, int32, symbol

from bench.systems.processes import LOOPBACK
from tests.compare.amqp.client import PATIENCE
from tests.compare.amqp.scenario import attempt, observe, scenario

SOLE = "sole-connection-for-container"


@scenario
def offered_capabilities(s):
    offered = s.connect(capabilities=[SOLE]).endpoint.remote_offered_capabilities
    return [name for name in ("ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS", SOLE) if name in offered]


@scenario
def without_sasl(s):
    return attempt(lambda: s.connect(sasl=False).sender(s.name, "queue").send(s.message("a")))


@scenario(first={"sole": [SOLE], "plain": []}, second={"sole": [SOLE], "plain": []})
def one_container_twice(s, first, second):
    holder = s.connect(s.name, capabilities=first)
    return {
        "second": attempt(lambda: s.connect(s.name, capabilities=second)),
        "first": attempt(holder.round_trip),
    }


@scenario
def idle_timeout_in_the_open(s):
    return s.main.transport.remote_idle_timeout


@scenario
def one_link_name_for_both_directions(s):
    receiver = s.receiver(s.name, "queue", name="both")
    s.main.sender(s.name, "queue", name="both").send(s.message("a"))
    return receiver.bodies()


@scenario
def receiver_without_an_address(s):
    return attempt(lambda: s.main.receiver(None))


@scenario
def credit_limits_deliveries(s):
    s.send(s.name, "queue", *"abcde")
    held = s.receiver(s.name, "queue").hold(2)
    return {"held": [received.body for received in held], "for others": s.bodies(s.name)}


@scenario(waiting={"none": "", "fewer": "ab", "as_many": "abc", "more": "abcd"})
def drain_of_three(s, waiting):
    s.send(s.name, "queue", *waiting)
    receiver = s.receiver(s.name, "queue")
    held = receiver.hold_available(3)
    s.send(s.name, "queue", "later")
    return {"held": [received.body for received in held], "for others": s.bodies(s.name)}


@scenario
def consumers_take_turns(s):
    receivers = [s.receiver(s.name, "queue") for _ in range(3)]
    for receiver in receivers:
        receiver.grant(10)
    s.send(s.name, "queue", *"abcdef")
    s.main.wait(lambda: sum(receiver.count() for receiver in receivers) == 6)
    return sorted(receiver.bodies() for receiver in receivers)


@scenario
def consumer_priority(s):
    low, high = (s.receiver(s.name, "queue", properties={symbol("priority"): int32(n)}) for n in (0, 9))
    for receiver in (low, high):
        receiver.grant(10)
    s.send(s.name, "queue", *"abcd")
    s.main.wait(lambda: low.count() + high.count() == 4)
    return {"low": low.count(), "high": high.count()}


@scenario
def more_than_the_first_credit(s):
    sender = s.main.sender(s.name, "queue")
    for number in range(2500):
        sender.transfer(b"\x00\x53\x77\x71" + number.to_bytes(4, "big"))
    sender.send(s.message(2500))
    return s.bodies(s.name, at_least=2501) == list(range(2501))


@scenario
def outcome_owed_at_the_end_of_a_session(s):
    connection = s.connect()
    connection.sender(s.name, "queue").transfer(s.message("a"))
    # Proton forgets a session's deliveries when it sends the end, so only its trace shows the outcome.
    frames = []
    connection.transport.tracer = lambda _, frame: frames.append(frame)
    connection.transport.trace(Transport.TRACE_FRM)
    connection.end(connection.session)
    answers = re.findall(r"<- @(disposition|end)", "".join(frames))
    return {"answers": answers, "stored": s.bodies(s.name, at_least=1)}


@scenario
def browser_leaves_messages(s):
    s.send(s.name, "queue", "a", s.message("b", priority=9), "c")
    return {"browsed": s.bodies(s.name, browse=True), "left": s.bodies(s.name)}


@scenario
def browser_sees_later_messages(s):
    s.send(s.name, "queue", "a")
    browser = s.receiver(s.name, "queue", browse=True)
    first = browser.bodies()
    s.send(s.name, "queue", "b")
    return [first, browser.bodies()]


@scenario
def browser_and_messages_in_flight(s):
    s.send(s.name, "queue", "a", "b")
    s.receiver(s.name, "queue").hold(1)
    return s.bodies(s.name, browse=True)


@scenario
def management_address(s):
    def ask():
        replies = s.main.receiver(None, dynamic=True)
        request = {"_AMQ_ResourceName": "broker", "_AMQ_OperationName": "getQueueNames"}
        s.send("activemq.management", None, s.message("[]", request, reply_to=replies.address))
        return len(replies.bodies())

    return observe(ask)


@scenario(
    greeting={
        "stomp": b"CONNECT\naccept-version:1.2\nhost:localhost\n\n\0",
        "mqtt": b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01c",
        "websocket": b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Protocol: amqp\r\n\r\n",
    }
)
def other_protocol(s, greeting):
    """Returns how the answer starts."""
    with socket.create_connection((LOOPBACK, s.port), timeout=PATIENCE) as connection:
        connection.sendall(greeting)
        return connection.recv(4, socket.MSG_WAITALL).decode("latin-1")
