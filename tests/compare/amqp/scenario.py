"""What a scenario with Proton starts from."""

import itertools

from proton import Message

from tests.compare.amqp.client import Connection, Refused

SCENARIOS = {}

# Variants that several topics use.
KINDS = ["queue", "topic"]
CAPABILITIES = {"queue": "queue", "topic": "topic", "none": None}
ENDINGS = ["close_link", "detach_link", "end_session", "close_connection", "crash"]


def scenario(function=None, **variants):
    """Registers a function, once for each combination of the values in `variants`.

    A variant is a list of words, or a dictionary from a word to the value that the function gets.
    """
    if function is None:
        return lambda function: scenario(function, **variants)
    topic = function.__module__.rpartition(".")[2]
    for words in itertools.product(*variants.values()):
        arguments = {
            parameter: values[word] if isinstance(values, dict) else word
            for (parameter, values), word in zip(variants.items(), words, strict=True)
        }
        name = ".".join(["amqp", topic, function.__name__, *words])
        assert name not in SCENARIOS, name
        SCENARIOS[name] = (function, arguments)
    return function


def end(link, ending):
    """Ends a Sender or a Receiver in one of the ENDINGS."""
    {
        "close_link": link.close,
        "detach_link": link.detach,
        "end_session": lambda: link.connection.end(link.connection.session),
        "close_connection": link.connection.close,
        "crash": link.connection.crash,
    }[ending]()


def counted(messages):
    """The bodies, and after a first delivery also the number of this one, as in "a#2"."""
    return [f"{m.body}#{m.delivery_count + 1}" if m.delivery_count else m.body for m in messages]


def attempt(action):
    """Returns "ok", or how the broker refused."""
    try:
        action()
    except Refused as refusal:
        return str(refusal)
    return "ok"


def observe(action):
    """Returns the action's result, or how the broker refused."""
    try:
        return action()
    except Refused as refusal:
        return str(refusal)


class Scenario:
    """`name` is one word that no other scenario uses, for addresses and container IDs."""

    def __init__(self, port, name):
        self.port = port
        self.name = name.replace(".", "-")
        self.connections = []
        self.main = self.connect()

    def connect(self, container=None, **options):
        container = container or f"{self.name}-{len(self.connections)}"
        self.connections.append(Connection(self.port, container, **options))
        return self.connections[-1]

    def close(self):
        for connection in self.connections:
            connection.socket.close()

    def message(self, body=None, properties=None, **fields):
        """A durable message, marked so that `dead_letters` and `expired` can find it."""
        properties = {"scenario": self.name, **(properties or {})}
        return Message(body, **{"durable": True, "properties": properties, **fields})

    def send(self, address, capability, *messages):
        """Sends messages, or bodies, on a link of their own. The capability may be None."""
        sender = self.main.sender(address, *filter(None, [capability]))
        for message in messages:
            sender.send(message if isinstance(message, Message | bytes) else self.message(message))
        sender.close()

    def receiver(self, address, capability, **options):
        return self.main.receiver(address, *filter(None, [capability]), **options)

    def bodies(self, address, capability="queue", at_least=0, **options):
        """Consumes all that is there, on a link of its own."""
        receiver = self.receiver(address, capability, **options)
        bodies = receiver.bodies(at_least)
        receiver.close()
        return bodies

    def dead_letters(self, queue="DLQ"):
        return self.receiver(queue, "queue", selector=f"scenario = '{self.name}'")

    def expired(self):
        return self.dead_letters("ExpiryQueue")
