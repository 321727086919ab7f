import json
import sys
import time
from collections import defaultdict

from proton import Delivery, Message, Timeout, symbol
from proton.handlers import MessagingHandler, TransactionHandler
from proton.reactor import Container, Copy, DurableSubscription, LinkOption, Selector
from proton.utils import BlockingConnection, LinkDetached

from tests.clients.pair_test_case import PairTestCase, example

PATIENCE = 60


class Topic(LinkOption):
    def apply(self, link):
        (link.target if link.is_sender else link.source).capabilities.put_symbol(symbol("topic"))


class Move(MessagingHandler, TransactionHandler):
    """Moves one message in a transaction, and then calls `finish` with that."""

    def __init__(self, url, source, target, finish):
        super().__init__(prefetch=0, auto_accept=False)
        self.url, self.source, self.target, self.finish = url, source, target, finish
        self.outcome = None
        Container(self).run()

    def on_start(self, event):
        self.connection = event.container.connect(self.url, reconnect=False)
        self.sender = event.container.create_sender(self.connection, self.target)
        self.receiver = event.container.create_receiver(self.connection, self.source)
        event.container.declare_transaction(self.connection, handler=self)

    def on_transaction_declared(self, event):
        self.transaction = event.transaction
        self.receiver.flow(1)

    def on_message(self, event):
        self.transaction.accept(event.delivery)
        self.transaction.send(self.sender, Message(event.message.body))

    def on_settled(self, event):
        if event.link == self.sender:
            self.finish(self.transaction)

    def end(self, outcome):
        self.outcome = self.outcome or outcome
        self.connection.close()

    def on_transaction_committed(self, event):
        self.end("committed")

    def on_transaction_aborted(self, event):
        self.end("aborted")

    def on_disconnected(self, event):
        self.end("disconnected")


class ProtonTestCase(PairTestCase):
    def setUp(self):
        self.queue = self._testMethodName
        self.links = 0
        self.connection = self.connect()

    def connect(self, container_id=None, **options):
        container = Container()
        container.container_id = container_id or container.container_id
        connection = BlockingConnection(self.pair.urls()[0], PATIENCE, container, **options)
        self.addCleanup(self.disconnect, connection)
        return connection

    @staticmethod
    def disconnect(connection):
        if connection.conn is not None:
            connection.close()

    def fail_over(self):
        """A blocking connection does not reconnect by itself."""
        self.connection.close()
        super().fail_over()
        self.connection = self.connect()

    def link_name(self):
        self.links += 1
        return f"link-{self.links}"

    def send(self, *messages, to=None, options=None):
        sender = self.connection.create_sender(to or self.queue, name=self.link_name(), options=options)
        for message in messages:
            sender.send(message if isinstance(message, Message) else Message(message))
        sender.close()

    def receiver(self, address=None, **options):
        return self.connection.create_receiver(address or self.queue, **{"name": self.link_name()} | options)

    def drain(self, receiver):
        """Accepts all that the broker has for it now, and returns the messages."""
        receiver.link.drain(100)
        self.connection.wait(lambda: not receiver.link.draining() and receiver.link.queued == 0)
        messages = []
        while receiver.fetcher.has_message:
            messages.append(receiver.fetcher.pop())
            if receiver.fetcher.unsettled:
                receiver.accept()
        return messages

    def bodies(self, address=None, **options):
        receiver = self.receiver(address, **options)
        messages = self.drain(receiver)
        receiver.close()
        return [message.body for message in messages]

    @staticmethod
    def fail_delivery(receiver):
        receiver.fetcher.unsettled[0].local.failed = True
        receiver.settle(Delivery.MODIFIED)


class Proton(ProtonTestCase):
    def test_the_example_through_a_kill(self):
        self.connection.close()
        source = self.folder / "orders.py"
        source.write_text(example("python"))
        self.check_example([sys.executable, source])

    def test_a_message_arrives_unchanged_without_sasl_and_in_many_frames(self):
        self.connection = self.connect(sasl_enabled=False, max_frame_size=4096)
        sent = Message(bytes(range(256)) * 4096, id=7, subject="s", correlation_id="c", properties={"n": 1.5})
        self.send(sent)
        (received,) = self.drain(self.receiver())
        for field in ("body", "id", "subject", "correlation_id", "properties"):
            self.assertTrue(getattr(received, field) == getattr(sent, field), field)

    def test_a_duplicate_is_known_after_its_message_is_gone_and_after_a_failover(self):
        order = Message("first", properties={"_AMQ_DUPL_ID": "1"})
        self.send(order, order)
        self.assertEqual(self.bodies(), ["first"])
        self.fail_over()
        self.send(order, Message("second", properties={"_AMQ_DUPL_ID": "2"}))
        self.assertEqual(self.bodies(), ["second"])

    def test_a_poison_message_is_counted_across_a_failover_dead_lettered_and_retried(self):
        self.pair.command(
            "queue", "create", self.queue, "--max-deliveries", "2", "--dead-letter-queue", "poison"
        )
        self.send("bad")
        receiver = self.receiver()
        receiver.receive()
        receiver.release(delivered=False)
        self.assertEqual(receiver.receive().delivery_count, 0)
        self.fail_delivery(receiver)
        self.fail_over()

        receiver = self.receiver()
        self.assertEqual(receiver.receive().delivery_count, 1)
        self.fail_delivery(receiver)
        receiver.close()
        dead = self.receiver("poison", options=Copy()).receive()
        self.assertEqual((dead.body, dead.annotations["x-opt-ORIG-QUEUE"]), ("bad", self.queue))
        self.assertEqual(self.bodies(), [])
        self.pair.command("queue", "retry", "poison")
        self.assertEqual((self.bodies(), self.bodies("poison")), (["bad"], []))

    def test_a_failed_delivery_waits_for_the_redelivery_delay(self):
        self.pair.command("queue", "create", self.queue, "--redelivery-delay", "300ms")
        self.send("again")
        receiver = self.receiver()
        receiver.receive()
        failed_at = time.monotonic()
        self.fail_delivery(receiver)
        self.assertEqual(receiver.receive().body, "again")
        self.assertGreaterEqual(time.monotonic() - failed_at, 0.29)

    def test_expired_messages_go_to_the_expiry_queue(self):
        self.send(Message("ttl", ttl=0.05), Message("deadline", expiry_time=time.time() + 0.05), "lasting")
        expired = self.receiver("ExpiryQueue")
        self.assertEqual({expired.receive().body, expired.receive().body}, {"ttl", "deadline"})
        self.assertEqual(self.bodies(), ["lasting"])

    def test_priorities_and_schedules_survive_a_failover(self):
        due = time.time() + 1
        self.send(
            Message("low", priority=1),
            Message("tomorrow", priority=9, annotations={symbol("x-opt-delivery-delay"): 86_400_000}),
            "normal",
            Message("high", priority=8),
        )
        self.send(Message("soon", annotations={symbol("x-opt-delivery-time"): int(due * 1000)}), to="timed")
        self.fail_over()
        self.assertEqual(self.bodies(), ["high", "normal", "low"])
        self.assertEqual(self.receiver("timed").receive().body, "soon")
        self.assertGreaterEqual(time.time(), due - 0.001)

    def test_a_group_stays_with_one_consumer(self):
        receivers = [self.receiver(credit=100) for _ in range(2)]
        self.send(*(Message(number, group_id="abc"[number % 3]) for number in range(12)))
        self.connection.wait(lambda: sum(receiver.fetcher.has_message for receiver in receivers) == 12)
        seen = defaultdict(list)
        for receiver in receivers:
            for message, _ in receiver.fetcher.incoming:
                seen[message.group_id, receiver.link.name].append(message.body)
        self.assertEqual(sorted(seen.values()), [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]])

    def test_selectors_and_browsing(self):
        self.send(*(Message(n, properties={"n": n, "odd": n % 2 == 1}) for n in range(6)), "bare")
        self.assertEqual(self.bodies(options=[Copy(), Selector("n < 2")]), [0, 1])
        self.assertEqual(self.bodies(options=Selector("NOT odd AND n > 0")), [2, 4])
        self.assertEqual(self.bodies(), [0, 1, 3, 5, "bare"])
        with self.assertRaises(LinkDetached) as refusal:
            self.receiver(options=Selector("n <"))
        self.assertEqual(refusal.exception.condition, "amqp:invalid-field")

    def test_a_durable_subscription_outlasts_a_failover_and_a_volatile_one_does_not(self):
        durable = {"name": "audit", "options": [Topic(), DurableSubscription()]}
        self.connection = self.connect("app")
        self.receiver("prices", **durable)
        volatile = self.receiver("prices", options=Topic())
        self.send("before", to="prices", options=Topic())
        self.assertEqual(volatile.receive().body, "before")
        self.doCleanups()
        self.fail_over()

        self.send("after", to="prices")
        self.send("direct", to="prices::app.audit")
        self.assertEqual(self.bodies("prices"), [])
        self.connection = self.connect("app")
        self.assertEqual(self.bodies("prices", **durable), ["before", "after", "direct"])
        self.assertEqual(self.bodies("prices", **durable), [])

    def test_a_reply_reaches_a_temporary_queue_through_the_anonymous_relay(self):
        replies = self.connection.create_receiver(None, dynamic=True)
        self.send(Message("ping", reply_to=replies.link.remote_source.address))
        server = self.connect()
        request = server.create_receiver(self.queue).receive()
        server.create_sender(None).send(Message("pong", address=request.reply_to))
        self.assertEqual(replies.receive().body, "pong")

    def test_transactions_are_whole_through_a_failover(self):
        def move(finish):
            return Move(self.pair.urls()[0], self.queue, "moved", finish).outcome

        self.send("one", "two")
        self.connection.close()
        self.assertEqual(move(lambda transaction: transaction.abort()), "aborted")
        self.assertEqual(move(lambda transaction: transaction.commit()), "committed")
        self.assertEqual(move(lambda _: PairTestCase.fail_over(self)), "disconnected")
        self.connection = self.connect()
        self.assertEqual((self.bodies(), self.bodies("moved")), (["two"], ["one"]))

    def test_a_full_queue_holds_producers_back_while_consumers_carry_on(self):
        self.pair.command("queue", "create", self.queue, "--max-messages", "2")
        self.send("one", "two")
        sender = self.connection.create_sender(self.queue, name="held")
        with self.assertRaises(Timeout):
            self.connection.wait(lambda: sender.link.credit > 0, timeout=0.2)
        self.assertEqual(self.bodies(), ["one", "two"])
        sender.send(Message("three"))
        self.assertEqual(json.loads(self.pair.command("queue", "show", self.queue, "--json"))["depth"], 1)


class ProtonOnAStrictPair(ProtonTestCase):
    settings = 'queues.auto_create = false\nlimits.min_free_disk = "1000 TiB"\n'

    def test_an_unknown_address_is_refused(self):
        for open_link in (self.connection.create_sender, self.connection.create_receiver):
            with self.assertRaises(LinkDetached) as refusal:
                open_link("unknown", name=self.link_name())
            self.assertEqual(refusal.exception.condition, "amqp:not-found")

    def test_a_full_disk_withholds_credit(self):
        self.pair.command("queue", "create", self.queue)
        sender = self.connection.create_sender(self.queue)
        self.assertEqual(self.bodies(), [])
        self.assertEqual(sender.link.credit, 0)
