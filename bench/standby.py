"""How the rows of a standby site are measured. West serves at first, and the client is beside it."""

import json
import shutil
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass

from bench.delay import delayed
from bench.generator import Options, aim, generate, seconds
from bench.rows import GROUPS, SITES
from bench.session import Session
from bench.systems.processes import LOOPBACK, Failure, wait_until
from bench.systems.site import Site
from bench.trials import LARGE_BACKLOG, fill

DELAY = 0.05  # Seconds in each direction.
FOLLOWING = ("standby-rate", "source-lag", "source-lag-max", "standby-lag", "standby-lag-max")
SWITCHING = ("site-away", "site-back", "site-stored-twice", "site-away-repeats", "site-back-repeats")


@dataclass
class TwoSites:
    west: Site
    east: Site
    url: str  # Both sites, as the client reaches them.

    def wait_until_in_sync(self, source: Site) -> None:
        def all_follow() -> bool:
            standbys = source.site_status(source.wait_for_live()).get("standbys", [])
            return [s["lag_entries"] for s in standbys if s["connected"]] == [0] * len(source.nodes)

        source.wait_until_in_sync()
        wait_until("the standby site has caught up", all_follow, pause=0.05)


def lay_out(session: Session, name: str, stack: ExitStack) -> TwoSites:
    def from_afar(port: int) -> int:
        return stack.enter_context(delayed(port, DELAY, handshake=True))

    folder, program, pair = session.new_folder("sites"), session.build / "baton", name == "baton"
    west = Site(folder / "west", program, pair, start_as_standby=False)
    east = Site(folder / "east", program, pair, start_as_standby=True)
    west.remote = [from_afar(node.cluster) for node in east.nodes]
    east.remote = [from_afar(node.cluster) for node in west.nodes]
    ports = [node.amqp for node in west.nodes] + [from_afar(node.amqp) for node in east.nodes]
    stack.callback(west.stop)
    stack.callback(east.stop)
    return TwoSites(west, east, ",".join(f"amqp://{LOOPBACK}:{port}" for port in ports))


def seed(session: Session, name: str, sites: TwoSites) -> None:
    sites.east.clear()
    start = time.monotonic()
    sites.east.start()
    sites.wait_until_in_sync(sites.west)
    session.record("seed", name, time.monotonic() - start, f"{session.backlog:,} messages")


def shown_lag(site: Site) -> float:
    """The lag of the member that is furthest behind, of those that this site's members report."""
    statuses = [site.site_status(node) for node in site.nodes]
    reports = [standby for status in statuses for standby in status.get("standbys", [])] or statuses
    if not all(report.get("connected") and report["lag_seconds"] is not None for report in reports):
        raise Failure(f"{site.folder.name} shows that a standby is away, or has no copy")
    return float(max(report["lag_seconds"] for report in reports))


def follow(session: Session, name: str, sites: TwoSites) -> None:
    load: Options = {"rate": 20_000, "warmup": seconds(session.warmup), "duration": seconds(session.seconds)}
    lags: dict[str, list[float]] = {"source-lag": [], "standby-lag": []}
    with generate(session.build, aim(sites.west, "load") | load) as generator:
        generator.wait_until_measuring()
        end = time.monotonic() + session.seconds
        while time.monotonic() < end:
            lags["source-lag"].append(shown_lag(sites.west))
            lags["standby-lag"].append(shown_lag(sites.east))
            time.sleep(0.1)
        session.record("standby-rate", name, generator.result()["rate"])
    for key, samples in lags.items():
        session.record(key, name, statistics.median(samples))
        session.record(f"{key}-max", name, max(samples))
    sites.wait_until_in_sync(sites.west)


def depth(site: Site, name: str) -> int:
    queues = json.loads(site.command("queue", "list", "--json"))
    return sum(queue["depth"] for queue in queues if queue["name"] == name)


def switch_over(session: Session, name: str, sites: TwoSites) -> None:
    common: Options = {"url": sites.url, "warmup": seconds(session.warmup), "duration": "1h"}
    # Half of what a window of 1000 carries over this round trip.
    consumed: Options = {"rate": 5000}
    # Nobody consumes this queue, so its depth tells a message stored twice from one delivered twice.
    kept: Options = {"address": "kept", "rate": 1000, "receivers": 0}
    for key, source, target in ("site-away", sites.west, sites.east), ("site-back", sites.east, sites.west):
        before = depth(source, "kept")
        with (
            generate(session.build, common | consumed) as load,
            generate(session.build, common | kept) as keeper,
        ):
            load.wait_until_measuring()
            keeper.wait_until_measuring()
            source.command("site", "switchover")
            target.wait_for_live()
            time.sleep(min(1, session.seconds))
            result, accepted = load.finish(), keeper.finish()["accepted"]
        surplus = depth(target, "kept") - before - accepted
        if surplus < 0:
            raise Failure(f"{-surplus} lost")
        session.record(key, name, result["longest_gap_ms"])
        session.record(f"{key}-repeats", name, result["duplicates"])
        session.record("site-stored-twice", name, surplus)
        sites.wait_until_in_sync(target)


def measure_sites(session: Session, name: str) -> None:
    with ExitStack() as stack:
        sites = lay_out(session, name, stack)
        sites.west.start()
        fill(session, sites.west, session.backlog, LARGE_BACKLOG)
        for _ in range(session.rounds if session.wants(name, "seed") else 1):
            seed(session, name, sites)
        for keys, trial in (FOLLOWING, follow), (SWITCHING, switch_over):
            for _ in range(session.rounds if session.wants(name, *keys) else 0):
                trial(session, name, sites)
    shutil.rmtree(sites.west.folder.parent)


def measure(session: Session) -> None:
    for name in SITES:
        if session.wants(name, *GROUPS["standby"]):
            with session.attempt(name, *GROUPS["standby"]):
                measure_sites(session, name)
