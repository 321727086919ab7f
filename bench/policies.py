"""Measures a pair with a deep last-value queue, and with many policies and queues."""

import argparse
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench import wire
from bench.pair import parse_with_program, run_on_pair
from bench.systems.baton import Baton
from bench.systems.processes import Failure, run
from bench.wire import described, sized, text

MIB = 2**20


def message(key: int, version: str) -> bytes:
    header = described(0x70, wire.TRUE)
    properties = b"\0\x53\x74" + sized(0xD1, (2).to_bytes(4, "big") + text("key") + text(f"key-{key}"))
    return header + properties + b"\0\x53\x77" + text(body(key, version))


def body(key: int, version: str) -> str:
    return f"{version} {key}".ljust(100, ".")


@contextmanager
def measured(pair: Baton, what: str, messages: int = 0) -> Iterator[None]:
    start = time.monotonic()
    yield
    seconds = time.monotonic() - start
    rate = f", {messages / seconds:,.0f} messages/s" if messages else ""
    resident = " and ".join(
        f"{n.process.memory_mib(peak=False):.0f}" for n in pair.nodes if n.process.running
    )
    print(
        f"{what}: {seconds:.2f} s{rate}; resident {resident} MiB, "
        f"budget used {pair.metric('memory_used_bytes') / MIB:.1f} MiB, "
        f"longest recent stall {1000 * pair.metric('loop_longest_stall_seconds'):.0f} ms",
        flush=True,
    )


def fail_over(pair: Baton, queue: str) -> None:
    live = pair.wait_for_live()
    with measured(pair, "from kill -9 until a consumer is attached"):
        live.process.kill()
        client = wire.Client(pair.wait_for_live().amqp)
        client.consumer(queue)
        client.wait_for(wire.ATTACH)
    client.drop()
    pair.revive()


def fill(pair: Baton, keys: int, version: str) -> None:
    messages = [message(key, version) for key in range(keys)]
    client = wire.Client(pair.wait_for_live().amqp)
    with measured(pair, f"sending the {version} values", keys):
        client.send_within_credit(client.producer("prices"), messages)
    client.drop()


def drain(pair: Baton, keys: int, version: str) -> None:
    with measured(pair, "receiving", keys):
        bodies = run([pair.program, "receive", "prices", "--wait", "0", "--url", pair.urls()[0]]).splitlines()
    if bodies != [body(key, version) for key in range(keys)]:
        raise Failure(f"{len(bodies)} messages arrived, and they are not exactly the {version} values")


async def plain(pair: Baton, arguments: argparse.Namespace) -> None:
    pair.command("queue", "create", "prices")
    fill(pair, arguments.keys, "first")
    fail_over(pair, "prices")
    drain(pair, arguments.keys, "first")


async def last_value(pair: Baton, arguments: argparse.Namespace) -> None:
    pair.command("queue", "create", "prices", "--last-value-key", "key")
    fill(pair, arguments.keys, "first")
    fill(pair, arguments.keys, "last")
    fail_over(pair, "prices")
    drain(pair, arguments.keys, "last")


async def definitions(pair: Baton, arguments: argparse.Namespace) -> None:
    file = pair.folder / "definitions.toml"
    tables = (
        f'[policies."app{n}.#"]\nmax_deliveries = {n + 1}\ndead_letter_queue = "DLQ.{{queue}}"\n'
        f'[queues."app{n}.orders"]\n'
        for n in range(arguments.policies)
    )
    file.write_text("format = 1\n" + "".join(tables))
    with measured(pair, "before"):
        pass
    with measured(pair, "applying"):
        pair.command("definitions", "apply", str(file))
    fail_over(pair, "app0.orders")
    with measured(pair, "applying again"):
        again = pair.command("definitions", "apply", str(file))
    queues = json.loads(pair.command("queue", "list", "--json"))
    if "Nothing to change" not in again or len(queues) < arguments.policies:
        raise Failure("the failover lost definitions")


def main() -> None:
    cases = {"plain": plain, "last-value": last_value, "definitions": definitions}
    parser = argparse.ArgumentParser(prog="python3 -m bench.policies", description=__doc__)
    parser.add_argument("--keys", type=int, default=1_000_000, help="the depth of the two queues")
    parser.add_argument("--policies", type=int, default=10_000, help="each comes with one queue")
    parser.add_argument("--only", choices=cases)
    arguments = parse_with_program(parser)
    for name in [arguments.only] if arguments.only else cases:
        print(f"{name}, at a load of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)
        run_on_pair(arguments, lambda: "", cases[name])


if __name__ == "__main__":
    main()
