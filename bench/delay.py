"""A proxy on loopback that stands in for the distance between two sites."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

from bench.systems.processes import LOOPBACK, free_port


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """Needs no limit of its own: the sender's window bounds the bytes that wait here."""
    held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        while (piece := await held.get())[1]:
            await asyncio.sleep(piece[0] - time.monotonic())
            sink.write(piece[1])
        sink.close()

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await source.read(2**20):
            held.put_nowait((time.monotonic() + delay, data))
    held.put_nowait((0, b""))
    await delivering


@contextmanager
def delayed(target: int, delay: float, handshake: bool = False) -> Iterator[int]:
    """A port that leads to `target`, with all bytes held for `delay` in each direction.

    With `handshake`, a new connection first waits for the round trip that TCP would take.
    """
    if not delay:
        yield target
        return
    port, done = free_port(), Event()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError), closing(writer):
            await asyncio.sleep(2 * delay if handshake else 0)
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, target, limit=2**20)
            await asyncio.gather(carry(reader, far_writer, delay), carry(far_reader, writer, delay))

    async def serve() -> None:
        async with await asyncio.start_server(relay, LOOPBACK, port, limit=2**20):
            await asyncio.to_thread(done.wait)
            await asyncio.sleep(4 * delay)  # For the closes that are on their way.

    thread = Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield port
    finally:
        done.set()
        thread.join()
