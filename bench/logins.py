"""Measures how soon clients with their own users are back after a failover: see docs/security.md."""

import argparse
import asyncio
import struct
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from bench.pair import parse_with_program, run_on_pair
from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, run

FLOOD_SOURCE = "127.0.0.2"
CLIENT_TIMEOUT = 15.0  # Qpid JMS's default.
RETRY_DELAY = 0.2
SASL_OUTCOME = 0x44
BINARY, STRING, SYMBOL = 0xA0, 0xA1, 0xA3


def users_file(arguments: argparse.Namespace) -> Path:
    """Each user's password is its name. The file is kept, since hashing takes a while."""
    kept: Path = arguments.build.resolve() / f"bench-users-{arguments.users}.toml"
    if not kept.exists():
        text = ""
        with tempfile.TemporaryDirectory() as folder:
            for name in (f"user{number}" for number in range(arguments.users)):
                file = Path(folder, name)
                run([arguments.program, "user", "add", name, "--file", file], stdin=name)
                text += "\n[users." + file.read_text().partition("[users.")[2]
        kept.write_text(text)
    return kept


def frame(sasl: bool, descriptor: int, *fields: tuple[int, str]) -> bytes:
    items = b"".join(bytes([code, len(text)]) + text.encode() for code, text in fields)
    body = bytes([0, 0x53, descriptor, 0xC0, len(items) + 1, len(fields)]) + items
    return struct.pack(">IBBH", len(body) + 8, 2, sasl, 0) + body


async def read_frame(reader: asyncio.StreamReader) -> bytes:
    (size,) = struct.unpack(">I4x", await reader.readexactly(8))
    return await reader.readexactly(size - 8)


async def log_in(port: int, user: str, password: str, source: str) -> bool:
    """Whether the broker opened the connection. False after a SASL failure."""
    reader, writer = await asyncio.open_connection(LOOPBACK, port, local_addr=(source, 0))
    try:
        writer.write(
            b"AMQP\3\1\0\0" + frame(True, 0x41, (SYMBOL, "PLAIN"), (BINARY, f"\0{user}\0{password}"))
        )
        await reader.readexactly(8)
        await read_frame(reader)
        outcome = await read_frame(reader)
        if outcome[2] != SASL_OUTCOME or outcome[-1] != 0:
            return False
        writer.write(b"AMQP\0\1\0\0" + frame(False, 0x10, (STRING, user)))
        await reader.readexactly(8)
        await read_frame(reader)
        return True
    finally:
        writer.close()


async def come_back(port: int, user: str, outcomes: Counter[str]) -> float | None:
    """The time at which the client got in. Like most, it retries a lost connection but not a SASL failure."""
    while True:
        try:
            if await asyncio.wait_for(log_in(port, user, user, LOOPBACK), CLIENT_TIMEOUT):
                return time.monotonic()
            outcomes["gave up"] += 1
            return None
        except ConnectionRefusedError:
            pass
        except (OSError, EOFError):
            outcomes["retries"] += 1
        await asyncio.sleep(RETRY_DELAY)


async def flood(port: int, user: str) -> None:
    for guess in count():
        with suppress(OSError, EOFError):
            await log_in(port, user, f"wrong{guess}", FLOOD_SOURCE)
        await asyncio.sleep(RETRY_DELAY)


async def report(title: str, port: int, arguments: argparse.Namespace) -> None:
    start = time.monotonic()
    outcomes: Counter[str] = Counter()
    clients = [asyncio.create_task(come_back(port, f"user{n}", outcomes)) for n in range(arguments.users)]
    done, pending = await asyncio.wait(clients, timeout=arguments.seconds)
    for client in pending:
        client.cancel()
    times = [at - start for client in done if (at := client.result()) is not None]
    print(
        f"{title}: {len(times)} of {arguments.users} in, the last after {max(times, default=0):.1f} s;"
        f" {outcomes['retries']} retries, {outcomes['gave up']} gave up",
        flush=True,
    )


async def measure(pair: Baton, arguments: argparse.Namespace) -> None:
    live = pair.wait_for_live()
    backup = next(node for node in pair.nodes if node is not live)
    floods = [asyncio.create_task(flood(backup.amqp, f"user{n}")) for n in range(arguments.flood)]
    live.process.kill()
    await report("after the kill", backup.amqp, arguments)
    print(f"the new live member has used {backup.process.cpu_seconds():.0f} s of processor time")
    await report("once more", backup.amqp, arguments)
    for task in floods:
        task.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.logins", description=__doc__)
    parser.add_argument("--users", type=int, default=2000, help="each has one client")
    parser.add_argument("--flood", type=int, default=0, help="connections that keep sending wrong passwords")
    parser.add_argument("--seconds", type=float, default=120, help="how long the clients keep trying")
    arguments = parse_with_program(parser)
    if arguments.users < 1:
        parser.error("there must be a user")
    anonymous = 'security.allow_anonymous = ["admin"]\n'
    run_on_pair(arguments, lambda: f'security.users_file = "{users_file(arguments)}"\n{anonymous}', measure)


if __name__ == "__main__":
    main()
