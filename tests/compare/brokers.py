"""Starts either broker, with what queues.toml and policies.toml define."""

import json
from pathlib import Path
from xml.sax.saxutils import quoteattr

import tomllib

from bench.systems.artemis import SingleArtemis
from bench.systems.baton import Baton, toml

JMS_SETS = ["jms", "core", "core-old"]


def read(file):
    return tomllib.loads((Path(__file__).parent / file).read_text())


def for_each_set(tables):
    """Repeats each table that has SET in its name, because the sets share a broker."""
    return {
        name.replace("SET", word): json.loads(json.dumps(table).replace("SET", word))
        for name, table in tables.items()
        for word in JMS_SETS
    }


QUEUES = for_each_set(read("queues.toml"))
POLICIES = for_each_set(read("policies.toml")["policies"])
DIVERTS = for_each_set(read("policies.toml")["diverts"])

# The settings that docs/clients.md tells those who come from Artemis to change.
LIKE_ARTEMIS = """
queues.topic_by_default = true
queues.queue_sends_reach_topics = true
queues.wildcards_match_queues = true
"""

# For each field of a policy, Artemis's address settings.
ADDRESS_SETTINGS = {
    "max_deliveries": ["max-delivery-attempts"],
    "redelivery_delay_ms": ["redelivery-delay"],
    "redelivery_multiplier": ["redelivery-delay-multiplier"],
    "max_redelivery_delay_ms": ["max-redelivery-delay"],
    "time_to_live_ms": ["expiry-delay"],
    "dead_letter_queue": ["dead-letter-address"],
    "expiry_queue": ["expiry-address"],
    "max_messages": ["max-size-messages"],
    "when_full": ["address-full-policy"],
    "last_value_key": ["default-last-value-key"],
    "ring_size": ["default-ring-size"],
    "non_destructive": ["default-non-destructive"],
    "exclusive": ["default-exclusive-queue"],
    "max_consumers": ["default-max-consumers"],
    "auto_create": ["auto-create-queues", "auto-create-addresses"],
    "default_kind": ["default-queue-routing-type", "default-address-routing-type"],
    "auto_delete": ["auto-delete-queues", "auto-delete-addresses"],
    "auto_delete_delay_ms": ["auto-delete-queues-delay", "auto-delete-addresses-delay"],
}
ARTEMIS_WORDS = {"refuse": "FAIL", "drop": "DROP", "queue": "ANYCAST", "topic": "MULTICAST"}


def element(tag, value):
    return f"<{tag}>{json.dumps(value) if isinstance(value, bool) else value}</{tag}>"


def artemis_filter(table):
    return f"<filter string={quoteattr(table['selector'])}/>" if "selector" in table else ""


def artemis_field(field, value):
    tags = ADDRESS_SETTINGS[field]
    if str(value).endswith("{address}"):
        address, _, prefix = value.removesuffix("{address}").partition("::")
        what = tags[0].removesuffix("-address")
        return (
            element(tags[0], address)
            + element(f"auto-create-{what}-resources", True)
            + element(f"{what}-queue-prefix", prefix)
        )
    return "".join(element(tag, ARTEMIS_WORDS.get(value, value)) for tag in tags)


def artemis_policy(match, table):
    fields = "".join(artemis_field(*item) for item in table.items() if item[0] not in ("topic", "selector"))
    return f'<address-setting match="{match}">{fields}</address-setting>' if fields else ""


def artemis_divert(name, divert):
    parts = element("address", divert["from"]) + element("forwarding-address", divert["to"])
    parts += artemis_filter(divert) + element("exclusive", divert.get("exclusive", False))
    if "kind" in divert:
        parts += element("routing-type", ARTEMIS_WORDS[divert["kind"]])
    return f'<divert name="divert-{name}">{parts}</divert>'


def artemis(folder):
    settings = "".join(artemis_policy(*item) for item in POLICIES.items())
    addresses = {}
    for name, queue in QUEUES.items():
        address, _, own_name = name.partition("::")
        settings += artemis_policy(address, queue)
        kind = "multicast" if queue.get("topic") else "anycast"
        addresses.setdefault((address, kind), []).append(
            f'<queue name="{own_name or address}">{artemis_filter(queue)}</queue>'
        )
    declared = "".join(
        f'<address name="{address}"><{kind}>{"".join(queues)}</{kind}></address>'
        for (address, kind), queues in addresses.items()
    )
    broker = SingleArtemis(folder, settings, declared)
    diverts = element("diverts", "".join(artemis_divert(*item) for item in DIVERTS.items()))
    # It would look for unused queues only every 30 s.
    broker.additions["</core>"] = diverts + element("address-queue-scan-period", 100)
    return broker


def baton_table(section, name, table):
    fields = {
        field.removesuffix("_ms"): f"{value}ms" if field.endswith("_ms") else value
        for field, value in table.items()
        if field != "topic"
    }
    return f'[{section}."{name}"]\n{toml(fields)}'


def baton_definitions():
    topics = {name.partition("::")[0] for name, queue in QUEUES.items() if queue.get("topic")}
    tables = [baton_table("topics", name, {}) for name in sorted(topics)]
    for name, queue in QUEUES.items():
        tables.append(baton_table("subscriptions" if queue.get("topic") else "queues", name, queue))
    tables += [baton_table("policies", *item) for item in POLICIES.items()]
    tables += [baton_table("diverts", *item) for item in DIVERTS.items()]
    return "\n".join(["format = 1", *tables])


class ConfiguredBaton(Baton):
    def start(self):
        super().start()
        # Unlike the setting definitions_file, the command fails if the file has a mistake.
        file = self.folder / "definitions.toml"
        file.write_text(baton_definitions())
        self.command("definitions", "apply", str(file))


def baton(folder, program, core):
    return ConfiguredBaton(folder, program, pair=False, settings=LIKE_ARTEMIS, core=core)
