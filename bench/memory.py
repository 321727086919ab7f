"""Offers a pair ten times its memory budget, and reports the members' peak memory: see docs/limits.md."""

import argparse
import asyncio
import struct
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from bench import wire
from bench.pair import parse_with_program, run_on_pair
from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, Failure
from bench.wire import FALSE, NULL, TRUE, WINDOW, described, sized, text, uint

MIB = 2**20
PIECE = 120_000
LARGEST_MIB = 60
ACCEPTED = b"\0\x53\x24"


def body(size: int) -> memoryview:
    return memoryview(b"\0\x53\x75" + sized(0xB0, bytes(size)))


class Connection:
    """One session, with a sender on handle 0 and a coordinator or a receiver on handle 1."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._deliveries = 0

    @staticmethod
    async def open(port: int) -> "Connection":
        connection = Connection(*await asyncio.open_connection(LOOPBACK, port, limit=MIB))
        connection._writer.write(b"AMQP\0\1\0\0")
        connection.put(described(wire.OPEN, text("memory")))
        connection.put(described(wire.BEGIN, NULL, uint(0), WINDOW, WINDOW))
        await connection._reader.readexactly(8)
        return connection

    def put(self, performative: bytes, payload: bytes | memoryview = b"") -> None:
        header = struct.pack(">IBBH", 8 + len(performative) + len(payload), 2, 0, 0)
        self._writer.write(header + performative + payload)

    async def expect(self, kind: int) -> bytes:
        while True:
            (size,) = struct.unpack(">I4x", await self._reader.readexactly(8))
            frame = await self._reader.readexactly(size - 8)
            if frame and frame[2] == kind:
                return frame
            if frame and frame[2] in (wire.DETACH, wire.END, wire.CLOSE):
                raise Failure(f"the broker closed a link or a connection: {frame!r}")

    async def attach_sender(self, handle: int, target: bytes) -> None:
        self.put(described(wire.ATTACH, text(str(handle)), uint(handle), FALSE, NULL, NULL, NULL, target))
        await self.expect(wire.FLOW)

    def attach_receiver(self, queue: str, credit: int) -> None:
        self.put(described(wire.ATTACH, text("r"), uint(1), TRUE, NULL, NULL, described(0x28, text(queue))))
        self.put(described(wire.FLOW, uint(0), WINDOW, uint(0), WINDOW, uint(1), uint(0), uint(credit)))

    async def transfer(
        self, handle: int, message: memoryview, state: bytes = NULL, whole: bool = True
    ) -> None:
        number, self._deliveries = uint(self._deliveries), self._deliveries + 1
        for start in range(0, len(message), PIECE):
            more = FALSE if whole and start + PIECE >= len(message) else TRUE
            fields = (uint(handle), number, sized(0xB0, number), uint(0), FALSE, more, NULL, state)
            self.put(described(wire.TRANSFER, *fields), message[start : start + PIECE])
            await self._writer.drain()

    async def send(self, handle: int, message: memoryview, state: bytes = NULL) -> None:
        await self.transfer(handle, message, state)
        if ACCEPTED not in (outcome := await self.expect(wire.DISPOSITION)):
            raise Failure(f"a message or a commit was refused: {outcome!r}")

    async def declare(self) -> bytes:
        """Returns the transaction's encoded ID."""
        await self.attach_sender(1, described(0x30))
        await self.transfer(1, memoryview(b"\0\x53\x77" + described(0x31)))
        declared = await self.expect(wire.DISPOSITION)
        return declared[declared.rindex(b"\xa0") :]

    async def receive(self, size: int) -> None:
        """Takes one message of that size, and accepts it."""
        while size > 0:
            frame = await self.expect(wire.TRANSFER)
            size -= len(frame) - 8 - int.from_bytes(frame[4:8], "big")
        self.put(described(wire.DISPOSITION, TRUE, uint(self._deliveries), NULL, TRUE, described(0x24)))
        self._deliveries += 1

    async def close(self) -> None:
        self.put(described(wire.CLOSE))
        await self.expect(wire.CLOSE)
        self._writer.close()


class Load:
    """Each kind of client offers `offered` bytes in all."""

    def __init__(self, port: int, offered: int) -> None:
        self.port, self.offered = port, offered
        self.done: Counter[str] = Counter()
        self._large, self._medium, self._small = body(LARGEST_MIB * MIB), body(MIB), body(64 * 1024)

    async def _producer(self, queue: str) -> Connection:
        connection = await Connection.open(self.port)
        await connection.attach_sender(0, described(0x29, text(queue)))
        return connection

    async def _consume(self, queue: str, message: memoryview, count: int) -> None:
        connection = await Connection.open(self.port)
        connection.attach_receiver(queue, count)
        for _ in range(count):
            await connection.receive(len(message))
        await connection.close()

    async def _pass(self, queue: str, message: memoryview, count: int) -> None:
        connection = await self._producer(queue)
        for _ in range(count):
            await connection.send(0, message)
        await connection.close()
        await self._consume(queue, message, count)

    async def _transaction(self, queue: str, commit: bool) -> None:
        connection = await self._producer(queue)
        transaction = await connection.declare()
        for _ in range(100):
            await connection.send(0, self._medium, described(0x34, transaction))
        if not commit:
            await connection.expect(wire.CLOSE)
        await connection.send(1, memoryview(b"\0\x53\x77" + described(0x32, transaction)))
        await connection.close()
        await self._consume(queue, self._medium, 100)

    async def _stop_in_a_message(self, queue: str) -> None:
        connection = await self._producer(queue)
        await connection.transfer(0, self._large, whole=False)
        await connection.expect(wire.CLOSE)

    async def _never_read(self, queue: str) -> None:
        connection = await self._producer(queue)
        await connection.send(0, self._large)
        connection.attach_receiver(queue, 1)
        await asyncio.Future()

    async def _many(self, kind: str, bytes_each: int, client: Callable[[str], Awaitable[None]]) -> None:
        async def counted(number: int) -> None:
            await asyncio.sleep(number / 1000)  # The listener's backlog is finite.
            await client(f"{kind}.{number}")
            self.done[kind] += 1

        await asyncio.gather(*map(counted, range(max(1, self.offered // bytes_each))))

    def honest(self) -> dict[str, Callable[[], Coroutine[Any, Any, None]]]:
        return {
            "large": lambda: self._many("large", len(self._large), lambda q: self._pass(q, self._large, 1)),
            "transactions": lambda: self._many(
                "transactions", 100 * MIB, lambda q: self._transaction(q, True)
            ),
            "many": lambda: self._many("many", MIB, lambda q: self._pass(q, self._small, 16)),
        }

    async def stalled(self) -> None:
        """Clients that stop in a message, leave a transaction open, or never read. None of them ever ends."""

        async def client(queue: str) -> None:
            kinds = [self._stop_in_a_message, lambda q: self._transaction(q, False), self._never_read]
            with suppress(Failure, OSError, EOFError):
                await kinds[int(queue.rpartition(".")[2]) % 3](queue)

        await self._many("stalled", 75 * MIB, client)


async def offer(pair: Baton, arguments: argparse.Namespace) -> None:
    kinds = arguments.kinds.split(",")
    live = pair.wait_for_live()
    load = Load(live.amqp, int(arguments.times * arguments.budget * MIB) // len(kinds))
    start = time.monotonic()
    stalled = [asyncio.create_task(load.stalled()) for kind in kinds if kind == "stalled"]
    clients = [make() for kind, make in load.honest().items() if kind in kinds]
    await asyncio.wait_for(asyncio.gather(*clients), arguments.seconds)

    del load.done["stalled"]
    print(f"clients that got everything through in {time.monotonic() - start:.0f} s: {dict(load.done)}")
    print(f"stalled clients that lost what they held: {pair.metric('memory_evictions_total'):.0f}")
    print(f"longest turn of the loop: {1000 * pair.metric('loop_longest_stall_seconds'):.0f} ms")
    for node in pair.nodes:
        print(f"peak resident memory of {node.name}: {node.process.memory_mib(peak=True):.0f} MiB")
    allowed = 1.4 * arguments.budget + 3 * LARGEST_MIB
    if any(node.process.memory_mib(peak=True) > allowed for node in pair.nodes):
        raise Failure(f"a member took more than the {allowed:.0f} MiB that docs/limits.md says to allow")
    if pair.live() is not live or not pair.in_sync():
        raise Failure("the members did not keep their roles")
    for task in stalled:
        task.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.memory", description=__doc__)
    parser.add_argument("--budget", type=int, default=512, help="limits.max_memory in MiB, at least 512")
    parser.add_argument("--times", type=float, default=10, help="how many budgets the clients offer together")
    parser.add_argument("--kinds", default="large,transactions,many,stalled", help="the clients in the mix")
    parser.add_argument("--seconds", type=float, default=600, help="how long the clients may take")
    arguments = parse_with_program(parser)
    if unknown := set(arguments.kinds.split(",")) - set(parser.get_default("kinds").split(",")):
        parser.error(f"unknown kinds: {', '.join(sorted(unknown))}")
    # These clients send no heartbeats.
    settings = f'limits.max_memory = "{arguments.budget}MiB"\nlimits.idle_timeout = "1h"\n'
    run_on_pair(arguments, lambda: settings, offer)


if __name__ == "__main__":
    main()
