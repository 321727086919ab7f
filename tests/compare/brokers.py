"""Starts either broker, with the queues of queues.toml."""

from pathlib import Path

import tomllib

from bench.systems.artemis import SingleArtemis
from bench.systems.baton import Baton

QUEUES = tomllib.loads((Path(__file__).parent / "queues.toml").read_text())

# The settings that docs/clients.md tells those who come from Artemis to change.
LIKE_ARTEMIS = """
queues.topic_by_default = true
queues.queue_sends_reach_topics = true
queues.wildcards_match_queues = true
"""

# For each field of a policy: Artemis's address setting, and Baton's option with the unit of its value.
POLICY = {
    "max_deliveries": ("max-delivery-attempts", "--max-deliveries", ""),
    "redelivery_delay_ms": ("redelivery-delay", "--redelivery-delay", "ms"),
    "time_to_live_ms": ("expiry-delay", "--time-to-live", "ms"),
    "dead_letter_queue": ("dead-letter-address", "--dead-letter-queue", ""),
    "expiry_queue": ("expiry-address", "--expiry-queue", ""),
}


def policy_of(queue):
    return [(*POLICY[field], value) for field, value in queue.items() if field in POLICY]


def artemis(folder):
    settings, addresses = "", {}
    for name, queue in QUEUES.items():
        address, _, own_name = name.partition("::")
        policy = "".join(f"<{tag}>{value}</{tag}>" for tag, _, _, value in policy_of(queue))
        if policy:
            settings += f'<address-setting match="{address}">{policy}</address-setting>'
        selector = f'<filter string="{queue["selector"]}"/>' if "selector" in queue else ""
        kind = "multicast" if queue.get("topic") else "anycast"
        addresses.setdefault((address, kind), []).append(
            f'<queue name="{own_name or address}">{selector}</queue>'
        )
    declared = "".join(
        f'<address name="{address}"><{kind}>{"".join(queues)}</{kind}></address>'
        for (address, kind), queues in addresses.items()
    )
    return SingleArtemis(folder, settings, declared)


class ConfiguredBaton(Baton):
    def start(self):
        super().start()
        for name, queue in QUEUES.items():
            options = ["--topic" if queue.get("topic") else "--queue"]
            options += ["--selector", queue["selector"]] if "selector" in queue else []
            for _, option, unit, value in policy_of(queue):
                options += [option, f"{value}{unit}"]
            self.command("queue", "create", name, *options)


def baton(folder, program, core):
    return ConfiguredBaton(folder, program, pair=False, settings=LIKE_ARTEMIS, core=core)
