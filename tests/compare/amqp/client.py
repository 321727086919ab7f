"""A blocking client on Proton's engine. Unlike Proton's own, it can drain, and lose its socket on purpose."""

import functools
import itertools
import socket
import time

import proton
from proton import Array, Data, Delivery, Described, Endpoint, Link, Terminus, symbol

from bench.systems.processes import LOOPBACK

PATIENCE = 30
TRANSACTIONAL_STATE = 0x34
ACCEPTED = 0x24
REJECTED = 0x25
RELEASED = 0x26


class Refused(Exception):
    """The broker refused something. The message says how, without the broker's own words."""


def symbols(names):
    return Array(proton.UNDESCRIBED, Data.SYMBOL, *map(symbol, names))


def selector_filter(text):
    return {symbol("selector"): Described(symbol("apache.org:selector-filter:string"), text)}


def is_closed(endpoint):
    return bool(endpoint.state & Endpoint.REMOTE_CLOSED)


def is_answered(endpoint):
    return not endpoint.state & Endpoint.REMOTE_UNINIT


def condition_of(endpoint):
    return str(endpoint.remote_condition.name) if endpoint.remote_condition else "no error"


class Connection:
    def __init__(self, port, container, capabilities=(), sasl=True, max_frame_size=None):
        self.socket = socket.create_connection((LOOPBACK, port), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.numbers = itertools.count()
        self.events = proton.Collector()
        self.detached = []
        self.endpoint = proton.Connection()
        self.endpoint.collect(self.events)
        self.endpoint.container = container
        if capabilities:
            self.endpoint.desired_capabilities = symbols(capabilities)
        self.transport = proton.Transport()
        if sasl:
            self.transport.sasl().allowed_mechs("ANONYMOUS")
        if max_frame_size:
            self.transport.max_frame_size = max_frame_size
        self.transport.bind(self.endpoint)
        self.endpoint.open()
        self.session = self.begin()

    def flush(self):
        while (size := self.transport.pending()) > 0:
            self.socket.sendall(self.transport.peek(size))
            self.transport.pop(size)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.flush()
        while not condition():
            if is_closed(self.endpoint):
                raise Refused(f"connection closed: {condition_of(self.endpoint)}")
            if time.monotonic() > deadline:
                raise TimeoutError("the broker did not answer")
            received = self.socket.recv(self.transport.capacity())
            if not received:
                raise Refused("connection lost")
            self.transport.push(received)
            while event := self.events.peek():
                if event.type == proton.Event.LINK_REMOTE_DETACH:
                    self.detached.append(event.link)
                self.events.pop()
            self.flush()

    def begin(self):
        session = self.endpoint.session()
        session.open()
        self.wait(lambda: is_answered(session))
        return session

    def end(self, session):
        session.close()
        self.wait(lambda: is_closed(session))

    def round_trip(self):
        """Returns once the broker has read all that was sent before."""
        self.end(self.begin())

    def close(self):
        self.endpoint.close()
        self.wait(lambda: is_closed(self.endpoint))

    def crash(self):
        """Ends the socket without a close frame, and returns once the broker has ended its side."""
        self.flush()
        self.socket.shutdown(socket.SHUT_WR)
        while self.socket.recv(65536):
            pass

    def sender(self, address, *capabilities, name=None, dynamic=False, settled=False):
        link = self.session.sender(name or f"sender-{next(self.numbers)}")
        describe(link.target, address, capabilities, dynamic)
        link.snd_settle_mode = Link.SND_SETTLED if settled else Link.SND_UNSETTLED
        return Sender(self, link)

    def receiver(self, address, *capabilities, name=None, selector=None, filters=None, **options):
        """The options are dynamic, durable, browse, settled, second and properties."""
        link = self.session.receiver(name or f"receiver-{next(self.numbers)}")
        describe(link.source, address, capabilities, options.pop("dynamic", False))
        if filters := selector_filter(selector) if selector is not None else filters:
            link.source.filter.put_dict(filters)
        if options.pop("durable", False):
            link.source.durability = Terminus.DELIVERIES
            link.source.expiry_policy = Terminus.EXPIRE_NEVER
        if options.pop("browse", False):
            link.source.distribution_mode = Terminus.DIST_MODE_COPY
        if options.pop("second", False):
            link.rcv_settle_mode = Link.RCV_SECOND
        link.properties = options.pop("properties", None)
        link.snd_settle_mode = Link.SND_SETTLED if options.pop("settled", False) else Link.SND_UNSETTLED
        assert not options, options
        return Receiver(self, link)

    def resume(self, name):
        """Attaches to the durable subscription of that name, without naming a source."""
        link = self.session.receiver(name)
        link.source.type = Terminus.UNSPECIFIED
        return Receiver(self, link)

    def coordinator(self, capability="amqp:local-transactions"):
        link = self.session.sender(f"coordinator-{next(self.numbers)}")
        link.target.type = Terminus.COORDINATOR
        link.target.capabilities.put_object(symbols([capability]))
        return Coordinator(self, link)


def describe(terminus, address, capabilities, dynamic):
    terminus.address = address
    terminus.dynamic = dynamic
    if capabilities:
        terminus.capabilities.put_object(symbols(capabilities))


class Attached:
    def __init__(self, connection, link):
        self.connection = connection
        self.link = link
        link.open()
        connection.wait(lambda: is_answered(link))
        self.terminus = link.remote_target if link.is_sender else link.remote_source
        if self.terminus.type == Terminus.UNSPECIFIED:
            connection.wait(lambda: is_closed(link))
        if is_closed(link):
            link.close()
            raise Refused(f"link refused: {condition_of(link)}")
        self.address = self.terminus.address

    def wait(self, condition):
        self.connection.wait(lambda: condition() or is_closed(self.link))
        if not condition():
            raise Refused(f"link closed: {condition_of(self.link)}")

    def close(self):
        self.link.close()
        self.connection.wait(lambda: is_closed(self.link))
        if self.link.remote_condition:
            raise Refused(f"link closed: {condition_of(self.link)}")

    def detach(self):
        """Unlike a close, this keeps a durable subscription."""
        self.link.detach()
        self.connection.wait(lambda: self.link in self.connection.detached or is_closed(self.link))


class Sender(Attached):
    def transfer(self, message, transaction=None):
        """Sends a Message or encoded sections, and does not wait for the outcome."""
        self.wait(lambda: self.link.credit > 0)
        delivery = self.link.delivery(str(next(self.connection.numbers)))
        if transaction:
            delivery.local.data = [transaction]
            delivery.update(TRANSACTIONAL_STATE)
        self.link.stream(message if isinstance(message, bytes) else message.encode())
        self.link.advance()
        if self.link.snd_settle_mode == Link.SND_SETTLED:
            delivery.settle()
        return delivery

    def send(self, message, transaction=None):
        """Returns the answered delivery, unless the broker rejects it."""
        delivery = self.transfer(message, transaction)
        self.wait(lambda: delivery.remote_state)
        if delivery.remote_state == Delivery.REJECTED:
            condition = delivery.remote.condition
            raise Refused(f"rejected: {condition.name if condition else 'no error'}")
        if delivery.remote_state in (Delivery.RELEASED, Delivery.MODIFIED):
            raise Refused(str(delivery.remote_state).lower())
        return delivery


class Coordinator(Sender):
    def capabilities(self):
        offered = self.terminus.capabilities
        offered.rewind()
        return list(offered.get_object()) if offered.next() else []

    def declare(self):
        declare = Described(symbol("amqp:declare:list"), [None])
        return bytes(self.send(proton.Message(declare)).remote.data[0])

    def commit(self, transaction):
        self._discharge(transaction, fail=False)

    def roll_back(self, transaction):
        self._discharge(transaction, fail=True)

    def _discharge(self, transaction, fail):
        self.send(proton.Message(Described(symbol("amqp:discharge:list"), [transaction, fail])))


class Received:
    """A delivery that the client holds."""

    def __init__(self, connection, delivery, encoded):
        self.connection = connection
        self.delivery = delivery
        self.encoded = encoded

    @functools.cached_property
    def message(self):
        message = proton.Message()
        message.decode(self.encoded)
        return message

    @property
    def body(self):
        return self.message.body

    def settle(self, outcome=Delivery.ACCEPTED, failed=False, undeliverable=False):
        self.delivery.local.failed = failed
        self.delivery.local.undeliverable = undeliverable
        if outcome:
            self.delivery.update(outcome)
        self.delivery.settle()
        self.connection.flush()

    def update_in(self, transaction, outcome=ACCEPTED):
        self.delivery.local.data = [transaction, Described(proton.ulong(outcome), [])]
        self.delivery.update(TRANSACTIONAL_STATE)
        self.connection.flush()

    def settle_in(self, transaction, outcome=ACCEPTED):
        self.delivery.local.data = [transaction, Described(proton.ulong(outcome), [])]
        self.settle(TRANSACTIONAL_STATE)


class Receiver(Attached):
    def __init__(self, connection, link):
        super().__init__(connection, link)
        self.arrived = []

    def _read(self):
        while (delivery := self.link.current) and not delivery.partial:
            encoded = self.link.recv(delivery.pending)
            self.link.advance()
            self.arrived.append(Received(self.connection, delivery, encoded))
        return self.arrived

    def _is_drained(self):
        self._read()
        return self.link.credit == 0

    def count(self):
        """How many messages have arrived and wait to be taken."""
        return len(self._read())

    def grant(self, credit):
        """Returns once the broker has the credit."""
        self.link.drain_mode = False
        self.link.flow(credit)
        self.connection.round_trip()

    def hold(self, count):
        """Waits for that many messages, and leaves them unsettled."""
        self.link.drain_mode = False
        self.link.flow(max(0, count - self.count() - self.link.credit))
        self.wait(lambda: self.count() >= count)
        held, self.arrived = self.arrived[:count], self.arrived[count:]
        return held

    def hold_available(self, credit=1000):
        """Drains the link, and leaves the messages unsettled."""
        self.link.drain(credit)
        self.wait(self._is_drained)
        held, self.arrived = self.arrived, []
        return held

    def take(self, count):
        """Waits for that many messages, and accepts them."""
        return accept(self.hold(count))

    def take_available(self):
        return accept(self.hold_available())

    def bodies(self, at_least=0):
        """Accepts all that the broker has for this link, after waiting for `at_least` messages."""
        return [message.body for message in self.take(at_least) + self.take_available()]


def accept(held):
    for received in held:
        received.settle()
    return [received.message for received in held]
