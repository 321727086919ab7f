"""Dynamic nodes: temporary queues and topics."""

from proton import byte, symbol

from tests.compare.amqp.scenario import attempt, end, observe, scenario


@scenario
def request_and_reply(s):
    replies = s.connect().receiver(None, dynamic=True)
    s.send(replies.address, None, "reply")
    return replies.bodies()


@scenario
def dynamic_target(s):
    sender = s.main.sender(None, dynamic=True)
    sender.send(s.message("a"))
    return observe(lambda: s.bodies(sender.address, None))


@scenario
def consumed_by_another_connection(s):
    replies = s.connect().receiver(None, dynamic=True)
    s.send(replies.address, None, "reply")
    return observe(lambda: s.bodies(replies.address, None))


@scenario(capability={"none": None, "queue": "queue", "temporary_queue": "temporary-queue"})
def attach_after_deletion(s, capability):
    replies = s.connect().receiver(None, dynamic=True)
    replies.close()
    return {
        "sender": attempt(lambda: s.send(replies.address, capability, "late")),
        "receiver": observe(lambda: s.bodies(replies.address, capability)),
    }


@scenario(ending=["close_link", "close_connection", "crash"])
def send_on_an_older_link_after_deletion(s, ending):
    replies = s.connect().receiver(None, dynamic=True)
    sender = s.main.sender(replies.address)
    end(replies, ending)
    return [attempt(lambda: sender.send(s.message("late"))) for _ in range(2)]


@scenario(kind={"none": None, "temporary_queue": 2})
def relay_after_deletion(s, kind):
    replies = s.connect().receiver(None, dynamic=True)
    replies.close()
    relay = s.main.sender(None)
    annotations = None if kind is None else {symbol("x-opt-jms-dest"): byte(kind)}
    return {
        "late": attempt(lambda: relay.send(s.message(address=replies.address, annotations=annotations))),
        "next, elsewhere": attempt(lambda: relay.send(s.message(address=s.name))),
    }


@scenario
def other_consumer_at_deletion(s):
    replies = s.connect().receiver(None, dynamic=True)
    other = s.receiver(replies.address, None)
    replies.close()
    return observe(other.bodies)


@scenario(capability=["temporary-queue", "temporary-topic"])
def made_as_jms_does_and_consumed_by_another_connection(s, capability):
    maker = s.connect().sender(None, capability, dynamic=True)
    return attempt(lambda: s.receiver(maker.address, capability))


@scenario
def send_after_a_detach_that_does_not_close(s):
    replies = s.connect().receiver(None, dynamic=True)
    replies.detach()
    return attempt(lambda: s.send(replies.address, None, "late"))
