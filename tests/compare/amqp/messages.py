"""A message arrives as it was sent, whatever its sections, types and size."""

import random
from uuid import UUID

import proton
from proton import Array, Data, Delivery, Described, Message, symbol, ulong

from tests.compare.amqp.scenario import KINDS, attempt, scenario

SECTIONS = {
    0x70: "header",
    0x71: "delivery-annotations",
    0x72: "message-annotations",
    0x73: "properties",
    0x74: "application-properties",
    0x75: "data",
    0x76: "sequence",
    0x77: "value",
    0x78: "footer",
}
CODES = {name: code for code, name in SECTIONS.items()}

SIMPLE_VALUES = {
    "null": None,
    "boolean": True,
    "byte": proton.byte(-128),
    "short": proton.short(-32768),
    "int": proton.int32(-(2**31)),
    "long": -(2**63),
    "ubyte": proton.ubyte(255),
    "ushort": proton.ushort(65535),
    "uint": proton.uint(2**32 - 1),
    "ulong": ulong(2**64 - 1),
    "float": proton.float32(1.5),
    "double": 1e-300,
    "decimal32": proton.decimal32(7),
    "decimal64": proton.decimal64(7),
    "decimal128": proton.decimal128(bytes(range(16))),
    "char": proton.char("ü"),
    "timestamp": proton.timestamp(1_700_000_000_000),
    "uuid": UUID(int=7),
    "binary": bytes(range(256)),
    "string": "größe 注文 🍕 \0",
    "symbol": symbol("a:b"),
}
COMPOUND_VALUES = {
    "list": [1, "two", [3.0, None]],
    "map": {"a": 1, 2: {"b": b"c"}},
    "array": Array(proton.UNDESCRIBED, Data.INT, 1, 2, 3),
    "described": Described(symbol("example:order"), ["pizza", 3]),
}


def section(name, value):
    data = Data()
    data.put_object(Described(ulong(CODES[name]), value))
    return data.encode()


def sections_of(encoded):
    """Each section's name with its bytes."""
    found = []
    while encoded:
        data = Data()
        size = data.decode(encoded)
        data.rewind()
        data.next()
        data.enter()
        data.next()
        found.append((SECTIONS[data.get_ulong()], encoded[:size]))
        encoded = encoded[size:]
    return found


def changes(sent, received):
    """Names the sections that did not arrive byte for byte. A broker may rewrite the header."""
    before, after = ([pair for pair in sections_of(e) if pair[0] != "header"] for e in (sent, received))
    lost = [name for name, encoded in before if (name, encoded) not in after]
    return {"lost": lost, "new": [name for name, encoded in after if (name, encoded) not in before]}


def passed_through(s, encoded, kind="queue"):
    receiver = s.receiver(s.name, kind)
    sent = attempt(lambda: s.connect().sender(s.name, kind).send(encoded))
    return changes(encoded, receiver.hold(1)[0].encoded) if sent == "ok" else sent


@scenario
def value_bodies(s):
    bodies = {name: section("value", value) for name, value in (SIMPLE_VALUES | COMPOUND_VALUES).items()}
    s.send(s.name, "queue", *bodies.values())
    held = s.receiver(s.name, "queue").hold(len(bodies))
    return [
        name for (name, body), got in zip(bodies.items(), held, strict=True) if got.encoded.endswith(body)
    ]


@scenario(
    sections={
        "one_data": [("data", b"abc")],
        "empty_data": [("data", b"")],
        "two_data": [("data", b"abc"), ("data", b"def")],
        "two_sequences": [("sequence", [1, 2]), ("sequence", ["a"])],
        "no_body": [("properties", ["id"])],
        "footer": [("value", "a"), ("footer", {symbol("x-opt-hash"): b"123"})],
        "delivery_annotations": [("delivery-annotations", {symbol("x-opt-hop"): 1}), ("value", "a")],
        "message_annotations": [("message-annotations", {symbol("x-opt-a"): [1, {"b": 2}]}), ("value", "a")],
        "simple_properties": [("application-properties", SIMPLE_VALUES), ("value", "a")],
        "compound_properties": [("application-properties", COMPOUND_VALUES), ("value", "a")],
        "many_properties": [("application-properties", {f"p{n}": n for n in range(1000)}), ("value", "a")],
    }
)
def with_sections(s, sections):
    return passed_through(s, b"".join(section(name, value) for name, value in sections))


@scenario(kind=KINDS, identifier={"string": "id", "ulong": ulong(7), "uuid": UUID(int=7), "binary": b"\0\1"})
def every_field(s, kind, identifier):
    message = Message("a", id=identifier, correlation_id=identifier, user_id=b"someone", address="elsewhere")
    message.subject, message.reply_to, message.reply_to_group_id = "subject", "back", "theirs"
    message.content_type, message.content_encoding = "text/plain", "identity"
    message.creation_time, message.expiry_time = 1000, 4_000_000_000
    message.group_id, message.group_sequence = "group", 3
    return passed_through(s, message.encode(), kind)["lost"]


@scenario
def redelivered_unchanged(s):
    sent = section("application-properties", SIMPLE_VALUES) + section("data", b"a") + section("footer", {})
    s.send(s.name, "queue", sent)
    receiver = s.receiver(s.name, "queue")
    receiver.hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    return changes(sent, receiver.hold(1)[0].encoded)


@scenario
def header_from_the_producer(s):
    s.send(s.name, "queue", s.message("a", delivery_count=5, first_acquirer=True))
    receiver = s.receiver(s.name, "queue")
    seen = []
    for _ in range(2):
        (received,) = receiver.hold(1)
        seen.append({"count": received.message.delivery_count, "first": received.message.first_acquirer})
        received.settle(Delivery.MODIFIED, failed=True)
    return seen


@scenario(kind=KINDS, size={"100_kib": 100 << 10, "1_mib": 1 << 20, "8_mib": 8 << 20})
def large(s, kind, size):
    return passed_through(s, section("data", random.Random(size).randbytes(size)), kind)


@scenario
def large_in_small_frames(s):
    body = random.Random(0).randbytes(200_000)
    connection = s.connect(max_frame_size=512)
    connection.sender(s.name, "queue").send(s.message(body))
    return connection.receiver(s.name, "queue").bodies(at_least=1) == [body]


@scenario
def large_and_small_keep_their_order(s):
    sender = s.main.sender(s.name, "queue")
    for size in (1, 300_000, 2, 400_000):
        sender.transfer(s.message("x" * size))
    sender.send(s.message("xxx"))
    return [len(body) for body in s.bodies(s.name, at_least=5)]


@scenario
def large_selected_failed_and_dead(s):
    body = random.Random(1).randbytes(300_000)
    s.send(s.name, "queue", s.message(b"other" * 60_000), s.message(body, {"n": 1}))
    receiver = s.receiver(s.name, "queue", selector="n = 1")
    receiver.hold(1)[0].settle(Delivery.MODIFIED, failed=True)
    (again,) = receiver.hold(1)
    again.settle(Delivery.REJECTED)
    return [again.message.delivery_count, again.body == body, s.dead_letters().bodies(at_least=1) == [body]]


@scenario(ending=["abort", "crash"])
def large_and_unfinished(s, ending):
    connection = s.connect()
    sender = connection.sender(s.name, "queue")
    sender.wait(lambda: sender.link.credit > 0)
    delivery = sender.link.delivery("unfinished")
    sender.link.stream(s.message(b"x" * 400_000).encode()[:300_000])
    connection.round_trip()
    if ending == "abort":
        delivery.abort()
        sender.send(s.message("next"))
    else:
        connection.crash()
        s.send(s.name, "queue", "next")
    return s.bodies(s.name)


@scenario
def not_a_message(s):
    sender = s.connect().sender(s.name, "queue")
    return [
        attempt(lambda: sender.send(b"\xff\xfe not AMQP")),
        attempt(lambda: sender.send(s.message("next"))),
    ]
