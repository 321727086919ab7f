"""An AMQP client that only counts the frames it gets, so that one process can be thousands of clients."""

import socket
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bench.systems.processes import LOOPBACK, PATIENCE, Failure

OPEN, BEGIN, ATTACH, FLOW, TRANSFER, DISPOSITION, DETACH, END, CLOSE = range(0x10, 0x19)
NULL, TRUE, FALSE = b"\x40", b"\x41", b"\x42"
# A producer always has at least this much credit once the broker has stored what it sent.
SENDS_PER_ROUND = 1000


def uint(number: int) -> bytes:
    return struct.pack(">BI", 0x70, number)


def sized(code: int, data: bytes) -> bytes:
    return struct.pack(">BI", code, len(data)) + data


def text(string: str) -> bytes:
    return sized(0xB1, string.encode())


def described(descriptor: int, *fields: bytes) -> bytes:
    return bytes([0, 0x53, descriptor]) + sized(0xD0, struct.pack(">I", len(fields)) + b"".join(fields))


WINDOW = uint(2**30)
BODY = b"\0\x53\x75" + sized(0xB0, bytes(64))


def in_group(group: str) -> bytes:
    return described(0x73, *[NULL] * 10, text(group)) + BODY


def leading_uints(frame: bytes, count: int) -> list[int | None]:
    """The first fields of a performative, if they are uints. None stands for a null or a missing one."""
    at = 14 if frame[11] == 0xC0 else 20
    fields: list[int | None] = []
    while len(fields) < count and at < len(frame):
        width = {0x52: 1, 0x70: 4}.get(frame[at], 0)
        fields.append(None if frame[at] == NULL[0] else int.from_bytes(frame[at + 1 : at + 1 + width], "big"))
        at += 1 + width
    return fields + [None] * (count - len(fields))


class Client:
    """One connection with one session. Frames wait in a buffer until it waits for an answer, or flushes."""

    def __init__(self, port: int) -> None:
        self.got: Counter[int] = Counter()
        self._socket = socket.create_connection((LOOPBACK, port), PATIENCE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._output = bytearray(b"AMQP\0\1\0\0")
        self._input = b""
        self._skip = len(self._output)
        self._links = self._sent = 0
        self._last_frame: dict[int, bytes] = {}
        self._transaction = NULL
        self.put(described(OPEN, text("bench")))
        self.put(described(BEGIN, NULL, uint(0), WINDOW, WINDOW))
        self.flush()

    def put(self, body: bytes, channel: int = 0) -> None:
        self._output += struct.pack(">IBBH", 8 + len(body), 2, 0, channel) + body

    def flush(self) -> None:
        self._socket.sendall(self._output)
        self._output.clear()

    def wait_for(self, kind: int, count: int = 1) -> None:
        """Waits until this many frames of that kind have arrived since the connection opened."""
        self.flush()
        while self.got[kind] < count:
            data = self._socket.recv(2**20)
            if not data or self.got[DETACH]:
                raise Failure(f"the broker closed a connection or a link: {self._last_frame.get(DETACH)!r}")
            self._input += data
            at = self._skip
            while at + 8 <= len(self._input):
                size = int.from_bytes(self._input[at : at + 4], "big")
                if at + size > len(self._input):
                    break
                if size > 8:
                    self._last_frame[self._input[at + 10]] = self._input[at : at + size]
                    self.got[self._input[at + 10]] += 1
                at += size
            self._input, self._skip = self._input[at:], max(0, at - len(self._input))

    def wait_until_stored(self) -> None:
        """The broker answers the end of a session once all that came before it is committed."""
        self.put(described(BEGIN, NULL, uint(0), WINDOW, WINDOW), channel=1)
        self.put(described(END), channel=1)
        self.wait_for(END, self.got[END] + 1)

    def _attach(self, name: str, receives: bytes, source: bytes, target: bytes) -> int:
        handle, self._links = self._links, self._links + 1
        fields = (text(name or f"link-{handle}"), uint(handle), receives, NULL, NULL, source, target)
        self.put(described(ATTACH, *fields, NULL, NULL, uint(0)))
        return handle

    def consumer(self, address: str, topic: bool = False, durable_name: str = "") -> int:
        kind = sized(0xB3, b"topic" if topic else b"queue")
        source = described(0x28, text(address), uint(2 if durable_name else 0), *[NULL] * 8, kind)
        return self._attach(durable_name, TRUE, source, described(0x29))

    def producer(self, address: str, topic: bool = False) -> int:
        target = described(0x29, text(address), *[NULL] * 5, sized(0xB3, b"topic" if topic else b"queue"))
        handle = self._attach("", FALSE, described(0x28), target)
        self.wait_until_stored()
        return handle

    def allow(self, link: int, total: int) -> None:
        """Gives a consumer credit for so many messages since it attached."""
        self.put(described(FLOW, NULL, WINDOW, uint(self._sent), WINDOW, uint(link), uint(0), uint(total)))

    def accept_all(self) -> None:
        last = uint(self.got[TRANSFER] - 1)
        self.put(described(DISPOSITION, TRUE, uint(0), last, TRUE, described(0x24)))

    def send(self, link: int, messages: Sequence[bytes]) -> None:
        state = NULL if self._transaction == NULL else described(0x34, self._transaction)
        for start in range(0, len(messages), SENDS_PER_ROUND):
            for message in messages[start : start + SENDS_PER_ROUND]:
                self._transfer(link, message, TRUE, state)
            self.wait_until_stored()

    def send_within_credit(self, link: int, messages: Sequence[bytes]) -> None:
        """For a queue that holds producers back. The link must be this client's only one, and unused."""
        sent = allowed = 0
        while sent < len(messages):
            if self.got[FLOW]:
                *_, delivery_count, credit = leading_uints(self._last_frame[FLOW], 7)
                allowed = max(allowed, (delivery_count or 0) + (credit or 0))
            if sent == allowed:
                self.wait_for(FLOW, self.got[FLOW] + 1)
            else:
                batch = messages[sent : min(allowed, sent + SENDS_PER_ROUND)]
                self.send(link, batch)
                sent += len(batch)

    def _transfer(self, link: int, message: bytes, settled: bytes, state: bytes = NULL) -> None:
        number, self._sent = uint(self._sent), self._sent + 1
        fields = (uint(link), number, sized(0xB0, number), uint(0), settled, FALSE, NULL, state)
        self.put(described(TRANSFER, *fields) + message)

    def _ask(self, coordinator: int, request: bytes) -> bytes:
        self._transfer(coordinator, b"\0\x53\x77" + request, FALSE)
        self.wait_for(DISPOSITION, self.got[DISPOSITION] + 1)
        return self._last_frame[DISPOSITION]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits what is sent inside it."""
        coordinator = self._attach("", FALSE, described(0x28), described(0x30))
        self.wait_until_stored()
        # The answer ends with the transaction's ID, as a short binary.
        declared = self._ask(coordinator, described(0x31))
        self._transaction = declared[declared.rindex(b"\xa0") :]
        yield
        outcome = self._ask(coordinator, described(0x32, self._transaction))
        self._transaction = NULL
        if b"\0\x53\x24" not in outcome:
            raise Failure("a commit was refused")

    def ask_to_close(self) -> None:
        self.put(described(CLOSE))
        self.flush()

    def drop(self) -> None:
        self._socket.close()
