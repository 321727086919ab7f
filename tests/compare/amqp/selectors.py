"""Selectors on what only an AMQP client can put in a message. The grammar is in jms/Selectors.java."""

from uuid import UUID

import proton
from proton import Delivery, Described, symbol, ulong

from tests.compare.amqp.scenario import KINDS, attempt, observe, scenario

SOME_UUID = UUID("01234567-89ab-cdef-0123-456789abcdef")


def matching(s, message, selectors, queue=None):
    """Returns those of the selectors that find the message in a queue."""
    if message:
        s.send(s.name, "queue", message)
    found = []
    for selector in selectors:
        mine = f"scenario = '{s.name}' AND ({selector})"
        bodies = observe(lambda mine=mine: s.bodies(queue or s.name, browse=True, selector=mine))
        if bodies:
            found.append(f"{selector}: {bodies}" if isinstance(bodies, str) else selector)
    return [selector.replace(s.name, "NAME") for selector in found]


@scenario(
    value={
        "uuid": SOME_UUID,
        "char": proton.char("7"),
        "binary": b"7",
        "decimal32": proton.decimal32(0x32800007),
        "decimal64": proton.decimal64(0x31C0000000000007),
        "decimal128": proton.decimal128(bytes.fromhex("3040" + "00" * 13 + "07")),
        "timestamp": proton.timestamp(7),
        "symbol": symbol("7"),
        "string": "7",
        "byte": proton.byte(7),
        "short": proton.short(7),
        "int": proton.int32(7),
        "long": 7,
        "ubyte": proton.ubyte(7),
        "ushort": proton.ushort(7),
        "uint": proton.uint(7),
        "ulong": ulong(7),
        "float": proton.float32(7),
        "double": 7.0,
        "boolean": True,
        "null": None,
    }
)
def property_of_type(s, value):
    selectors = ["p IS NULL", "p IS NOT NULL", "p = 7", "p > 6", "p + 1 = 8", "p = '7'", "p LIKE '%7%'"]
    selectors += ["p IN ('7')", "NOT (p = 'x')", f"p = '{SOME_UUID}'", "p = TRUE"]
    return matching(s, s.message("a", {"p": value}), selectors)


@scenario(
    value={"uuid": SOME_UUID, "char": proton.char("7"), "binary": b"7", "timestamp": proton.timestamp(7)}
)
def equal_properties(s, value):
    return matching(s, s.message("a", {"p": value, "q": value}), ["p = q", "p <> q"])


@scenario(
    name={"message": "JMSMessageID", "user": "AMQUserID", "correlation": "JMSCorrelationID"},
    value={
        "string": "abc",
        "prefixed_string": "ID:abc",
        "uuid": SOME_UUID,
        "ulong": ulong(7),
        "binary": b"\xab\xcd",
        "absent": None,
    },
)
def identifier(s, name, value):
    field = "correlation_id" if name == "JMSCorrelationID" else "id"
    forms = ["abc", "ID:abc", "ID:AMQP_NO_PREFIX:abc", "ID:AMQP_STRING:abc", "ID:ID:abc"]
    forms += [SOME_UUID, f"ID:{SOME_UUID}", f"ID:AMQP_UUID:{SOME_UUID}", "7", "ID:7", "ID:AMQP_ULONG:7"]
    forms += ["ABCD", "abcd", "ID:AMQP_BINARY:ABCD", "ID:AMQP_BINARY:abcd"]
    selectors = [f"{name} IS NULL", f"{name} = 7", *(f"{name} = '{form}'" for form in forms)]
    return matching(s, s.message("a", **{field: value}), selectors)


@scenario
def annotation(s):
    message = s.message("a", annotations={symbol("x-opt-colour"): "red", symbol("x-opt-size"): 7})
    names = ['"m.x-opt-colour"', '"x-opt-colour"', '"m.x-opt-other"']
    return matching(s, message, [*(f"{name} = 'red'" for name in names), '"m.x-opt-size" = 7'])


@scenario(queue={"dead": "DLQ", "expired": "ExpiryQueue"})
def origin(s, queue):
    receiver = s.receiver(f"{s.name}::{s.name}-x", "queue")
    if queue == "DLQ":
        s.send(s.name, "queue", "a")
        receiver.hold(1)[0].settle(Delivery.REJECTED)
    else:
        s.send(s.name, "queue", s.message("a", expiry_time=1))
        receiver.bodies()
    arrival = s.dead_letters(queue)
    arrival.hold(1)[0].settle(Delivery.RELEASED)
    arrival.close()
    selectors = [
        f"{form} = '{value}'"
        for what, value in (("QUEUE", f"{s.name}-x"), ("ADDRESS", s.name))
        for form in (f'"m.x-opt-ORIG-{what}"', f'"x-opt-ORIG-{what}"', f"_AMQ_ORIG_{what}")
    ]
    return matching(s, None, selectors, queue)


@scenario
def header_fields(s):
    message = s.message("a", priority=7, subject="kind", group_id="g", group_sequence=3, reply_to="back")
    message.creation_time, message.expiry_time = 1000, 4_000_000_000
    selectors = ["JMSPriority = 7", "AMQPriority = 7", "JMSType = 'kind'", "JMSXGroupID = 'g'"]
    selectors += ["JMSXGroupSeq = 3", "JMSTimestamp = 1000000", "AMQTimestamp = 1000000", "AMQSize > 0"]
    selectors += ["JMSExpiration = 4000000000000", "AMQExpiration = 4000000000000", "AMQDurable = 'DURABLE'"]
    selectors += ["JMSDeliveryMode = 'PERSISTENT'", "JMSReplyTo IS NOT NULL"]
    return matching(s, message, selectors)


@scenario
def address_and_group_by_artemis_names(s):
    message = s.message("a", group_id="g", address=s.name)
    return matching(s, message, ["AMQGroupID = 'g'", "_AMQ_GROUP_ID = 'g'", f"AMQAddress = '{s.name}'"])


@scenario
def absent_header_fields(s):
    selectors = ["JMSPriority = 4", "JMSType IS NULL", "JMSXGroupID IS NULL", "JMSTimestamp = 0"]
    selectors += ["JMSExpiration = 0", "AMQDurable = 'NON_DURABLE'", "JMSDeliveryMode = 'NON_PERSISTENT'"]
    return matching(s, s.message("a", durable=False), selectors)


@scenario
def artemis_extensions(s):
    selectors = ['"my-name" = 7', "hyphenated_props:my-name = 7", "convert_string_expressions:text = 7"]
    selectors += ["XPATH '/order'", '"my-name" % 4 = 3']
    s.send(s.name, "queue", s.message("<order/>", {"my-name": 7, "text": "7"}))
    return {
        selector: observe(lambda selector=selector: len(s.bodies(s.name, browse=True, selector=selector)))
        for selector in selectors
    }


@scenario(descriptor={"code": ulong(0x0000468C00000004), "name": symbol("apache.org:selector-filter:string")})
def filter_under_any_key(s, descriptor):
    s.send(s.name, "queue", s.message("red", {"colour": "red"}), "plain")
    return s.bodies(s.name, filters={symbol("mine"): Described(descriptor, "colour = 'red'")})


@scenario
def unknown_filter(s):
    s.send(s.name, "queue", "a")
    return observe(
        lambda: s.bodies(s.name, filters={symbol("mine"): Described(symbol("example:filter"), "x")})
    )


@scenario(kind=KINDS)
def malformed(s, kind):
    return attempt(lambda: s.receiver(s.name, kind, selector="colour = = 'red'"))


@scenario(text={"empty": "", "blank": "  "})
def without_text(s, text):
    s.send(s.name, "queue", "a")
    return observe(lambda: s.bodies(s.name, selector=text))
