"""Has a released program write every kind of row, for tests/system/format/. Run it once for each release:

    /usr/bin/python3 -m tests.upgrade.write_fixture PROGRAM tests/system/format/LEVEL

It leaves the data directories `hub` and `edge` there. every_row_test.cpp says what must come out of them.
"""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from proton import Delivery, Described, Message, symbol
from proton.reactor import Container, DurableSubscription, Filter, LinkOption
from proton.utils import BlockingConnection

from bench.systems.processes import LOOPBACK, free_port, run, wait_until
from tests.upgrade.sites import MixedSite

YEAR_2200 = 7_258_118_400
PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 0x4206, 0x4207, 0x40000000


class Capability(LinkOption):
    def __init__(self, name):
        self.name = name

    def apply(self, link):
        (link.target if link.is_sender else link.source).capabilities.put_symbol(symbol(self.name))


class Client:
    def __init__(self, site, client_id):
        container = Container()
        container.container_id = client_id
        self.connection = BlockingConnection(site.url, 30, container)

    def send(self, address, body, **fields):
        sender = self.connection.create_sender(address)
        sender.send(Message(body=body, durable=True, **fields))
        sender.close()

    def subscribe(self, name, *options, capability="topic"):
        options = [DurableSubscription(), Capability(capability), *options]
        return self.connection.create_receiver("news", credit=0, name=name, options=options)

    def take(self, address):
        """Returns the link, which holds one message unsettled."""
        receiver = self.connection.create_receiver(address, credit=0)
        receiver.receive()
        return receiver


def fail(receiver):
    receiver.fetcher.unsettled[0].local.failed = True
    receiver.settle(Delivery.MODIFIED)


def stop_reads(site):
    """Stops the journal's reading thread. Some rows exist only until a read returns, and so they stay."""
    pid = site.nodes[0].process.pid
    thread = next(
        t for t in Path(f"/proc/{pid}/task").iterdir() if (t / "comm").read_text() == "journal-read\n"
    )
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        if libc.ptrace(request, int(thread.name), None, None) != 0:
            raise OSError(ctypes.get_errno(), "ptrace")
    os.waitpid(int(thread.name), WAIT_FOR_THREADS)
    return int(thread.name)


def keep(site, target):
    shutil.copytree(
        site.folder / "a/journal", target / "journal", ignore=shutil.ignore_patterns("LOCK", "OPTIONS-*")
    )


def write_gateway_rows(program, hub, edge, target):
    """The kept edge still has a message in its backlog that the hub has taken since."""
    to_hub, to_edge = (f"{LOOPBACK}:{site.gateway[site.nodes[0]]}" for site in (hub, edge))
    edge.ask("gateway", "create", "hub", "--receiver", to_hub, "--address", "readings")
    hub.ask(
        "gateway", "create", "edge", "--receiver", to_edge, "--address", "commands.#", "--batch-size", "7"
    )
    hub.ask(
        "gateway",
        "create",
        "far",
        "--receiver",
        f"{LOOPBACK}:{free_port()}",
        "--address",
        "readings",
        "--paused",
    )
    for site, name in ((edge, "hub"), (hub, "edge")):
        wait_until("it is pinned", lambda s=site, n=name: s.ask("gateway", "status", n)["pinned_journal_id"])
        site.ask("gateway", "pause", name)
    run([program, "send", "commands.east", "in the backlog", "--url", hub.url])
    run([program, "send", "readings", "taken once", "--url", edge.url])
    edge.shut_down(edge.nodes[0])
    keep(edge, target / "edge")
    edge.revive()
    edge.ask("gateway", "resume", "hub")
    wait_until("the hub has it", lambda: edge.ask("gateway", "status", "hub")["backlog"] == 0)


def write_lasting_rows(hub):
    policy = (
        "--max-messages 50 --max-bytes 1MiB --max-deliveries 4 --redelivery-delay 1ms --time-to-live 36500d"
    )
    hub.ask(
        "queue", "create", "policy", *policy.split(), "--dead-letter-queue", "dead", "--expiry-queue", "late"
    )
    hub.ask("queue", "create", "fragile", "--max-deliveries", "1")
    hub.ask("queue", "create", "held")
    hub.ask("queue", "pause", "held")

    reader, writer = Client(hub, "reader"), Client(hub, "writer")
    for name in ("fast", "slow", "doomed"):
        reader.subscribe(name)
    reader.subscribe("team", capability="shared")
    selector = Described(symbol("apache.org:selector-filter:string"), "region = 'north'")
    no_local = Described(symbol("apache.org:no-local-filter:list"), [])
    reader.subscribe("picky", Filter({symbol("selector"): selector, symbol("no-local"): no_local}))
    writer.send("news", "first")
    writer.send("news", "second", properties={"region": "north"})

    writer.send("orders", "failed once")
    writer.send("orders", "expires", expiry_time=YEAR_2200)
    writer.send("orders", "ends its group", group_id="g", group_sequence=2**32 - 1)
    writer.send("orders", "has an ID", properties={"_AMQ_DUPL_ID": "order-7"})
    writer.send("orders", "scheduled", annotations={symbol("x-opt-delivery-time"): YEAR_2200 * 1000})
    fail(link := writer.take("orders"))
    link.close()
    writer.send("orders", "urgent", priority=9)
    writer.send("held", "waits")
    writer.send("policy", "delayed after a failure")
    fail(link := writer.take("policy"))
    link.close()
    writer.send("refused", "rejected earlier")
    (link := writer.take("refused")).reject()
    link.close()
    writer.send("refused", "rejected at the crash")
    writer.send("fragile", "failed at the crash")
    wait_until("the delay is over", lambda: hub.ask("queue", "show", "policy")["scheduled"] == 0)
    wait_until("the dead letter has moved", lambda: any(q["name"] == "DLQ" for q in hub.ask("queue", "list")))
    for client in (reader, writer):
        client.connection.close()


def crash_between_entries(hub):
    """Leaves the rows that ordinarily exist only for a moment."""
    reader = Client(hub, "reader")
    fast, doomed = reader.subscribe("fast"), reader.subscribe("doomed")
    fast.receive()
    fast.accept()
    fast.receive()
    refused, fragile = reader.take("refused"), reader.take("fragile")
    temporary = reader.connection.create_receiver(None, credit=0, dynamic=True)
    reader.send(temporary.remote_source.address, "a reply")
    # The collector of shared bodies writes one entry about 20 ms after the first acknowledgement.
    time.sleep(1)

    thread = stop_reads(hub)
    fast.accept()
    refused.reject()
    fail(fragile)
    doomed.close()
    reader.send("held", "last")
    hub.nodes[0].process.signal(signal.SIGKILL)
    os.waitpid(thread, WAIT_FOR_THREADS)
    hub.nodes[0].process.wait()


def main():
    program, target = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="baton-fixture-")))
        hub, edge = (MixedSite(folder / name, program, pair=False) for name in ("hub", "edge"))
        for site in (hub, edge):
            cleanup.callback(site.stop)
            site.start()
        write_gateway_rows(program, hub, edge, target)
        write_lasting_rows(hub)
        hub.replace(hub.nodes[0], program)  # So that no message is in memory.
        crash_between_entries(hub)
        keep(hub, target / "hub")


if __name__ == "__main__":
    main()
