"""Upgrades a pair from the first release, one member at a time and under load. See scripts/upgrade-test."""

import argparse
import hashlib
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench.systems.processes import LOOPBACK, Failure, Process, run, wait_until
from tests.upgrade.load import Producer, check_arrivals, number_in, receive
from tests.upgrade.sites import MixedSite, balance, expect

SUBSCRIPTIONS = ["one", "two"]


def subscription(name):
    return ["news", "--topic", "--subscription", name, "--client-id", "reader"]


def digest_of(directory: Path) -> dict[Path, bytes]:
    return {
        path: hashlib.sha256(path.read_bytes()).digest() for path in directory.rglob("*") if path.is_file()
    }


class RollingUpgrade:
    """The pair exchanges messages both ways with one site of each release, whichever release serves in it."""

    def __init__(self, folder: Path, old: Path, new: Path, cleanup: ExitStack) -> None:
        self.folder, self.old, self.new = folder, old, new
        self.pair = MixedSite(folder / "pair", old, pair=True)
        self.a, self.b = self.pair.nodes
        self.remotes = {
            "old": MixedSite(folder / "old", old, pair=False),
            "new": MixedSite(folder / "new", new, pair=False),
        }
        for site in [self.pair, *self.remotes.values()]:
            cleanup.callback(site.stop)
            site.start()

        to_pair = f"{LOOPBACK}:{balance(list(self.pair.gateway.values()))}"
        for name, remote in self.remotes.items():
            to_remote = f"{LOOPBACK}:{remote.gateway[remote.nodes[0]]}"
            self.pair.ask("gateway", "create", name, "--receiver", to_remote, "--address", "outgoing")
            remote.ask("gateway", "create", "pair", "--receiver", to_pair, "--address", f"from-{name}")
        for name in SUBSCRIPTIONS:
            receive(old, self.pair.url, *subscription(name), "--wait", "0")
        self.pair.ask("queue", "create", "kept", "--max-deliveries", "7")

        sources = {
            "kept": (self.pair, []),
            "worked": (self.pair, []),
            "news": (self.pair, ["--topic", "--delay", "200ms"]),
            "outgoing": (self.pair, []),
        } | {f"from-{name}": (remote, []) for name, remote in self.remotes.items()}
        self.producers = {
            address: Producer(old, folder / f"{address}.log", site.url, address, *options)
            for address, (site, options) in sources.items()
        }
        follow = [old, "receive", "worked", "--follow", "--timeout", "2min", "--url", self.pair.url]
        self.worker = Process(follow, folder / "worker.log")
        cleanup.callback(self.worker.kill)
        self.worker.start()

    def worked(self) -> list[int]:
        whole_lines = self.worker.output().split("\n")[:-1]
        return [number_in(line) for line in whole_lines if line[:1].isdigit()]

    def arrivals(self) -> list[int]:
        """A count for each path that messages take."""
        depths = {queue["name"]: queue["depth"] for queue in self.pair.ask("queue", "list")}
        counts = [depths.get(name, 0) for name in ["kept", "reader.one", "from-old", "from-new"]]
        for remote in self.remotes.values():
            counts.append(sum(q["depth"] for q in remote.ask("queue", "list") if q["name"] == "outgoing"))
        return [*counts, len(self.worked())]

    def passed(self, step: str, level: int) -> None:
        """Waits until new messages have taken every path."""
        before = self.arrivals()

        def all_moved():
            for source in [*self.producers.values(), self.worker]:
                source.check_running()
            return all(now >= then + 20 for now, then in zip(self.arrivals(), before, strict=True))

        wait_until(f"messages flow after this step: {step}", all_moved, pause=0.2)
        formats = [self.pair.stored_format(node) for node in self.pair.nodes]
        expect(formats == [level, level], f"both directories are in format {level}, and not {formats}")
        print(f"ok: {step}", flush=True)

    def expect_refusal(self, node, arguments: list[str], words: str) -> None:
        def refused():
            done = self.pair.cli(node, *arguments, program=self.new)
            expect(done.returncode == 1, f"`baton {' '.join(arguments)}` is refused: {done.stdout}")
            return words in done.stderr

        wait_until(
            f"`baton {' '.join(arguments)}` is refused with '{words}'", refused, patience=20, pause=0.2
        )

    def expect_blocked_by(self, live, name: str) -> None:
        self.expect_refusal(
            live, ["upgrade", "finish", "--yes"], f"because {name} is not known to read level 2"
        )
        expect(self.pair.status(live)["upgrade"]["blocked_by"] == [name], f"the status names {name}")

    def run_mixed(self) -> None:
        pair, a, b = self.pair, self.a, self.b
        self.passed("both members run the first release", 1)

        pair.replace(b, self.new)
        self.expect_refusal(b, ["upgrade", "finish", "--yes"], "older release")
        self.passed("the backup is upgraded", 1)

        pair.fail_over()
        pair.revive()
        self.expect_blocked_by(b, "a")
        self.expect_refusal(b, ["member", "forget", "a", "--yes"], "is following")
        pair.ask("queue", "create", "made-by-new", "--max-messages", "123")
        self.passed("failover from the old program to the new", 1)

        pair.fail_over()
        pair.revive()
        policy = pair.ask("queue", "show", "made-by-new")["policy"]
        expect(policy["max_messages"] == 123, "the old program reads what the new one has defined")
        self.passed("failover from the new program to the old", 1)

        pair.replace(b, self.old)
        pair.switch_over()
        self.passed("the upgraded member is rolled back, and serves", 1)

        pair.replace(a, self.new)
        pair.switch_over()
        pair.replace(b, self.new)
        wait_until("the upgrade is due", lambda: pair.status(a)["upgrade"]["due"])
        self.passed("both members are upgraded", 1)

    def roll_back_unseen(self) -> None:
        """The roster says that b reads level 2, and the old program that b then runs does not correct it."""
        pair, a, b = self.pair, self.a, self.b
        a.process.signal(signal.SIGSTOP)
        b.process.signal(signal.SIGSTOP)
        a.process.kill()
        b.process.kill()
        pair.install(b, self.old)
        b.process.start()
        pair.wait_for_live()
        pair.revive()
        pair.fail_over()
        self.expect_blocked_by(a, "b")
        pair.install(b, self.new)
        pair.revive()
        self.passed("a roll-back that no new member saw still blocks the raise", 1)

    def finish(self) -> None:
        pair = self.pair
        done = pair.cli(self.b, "upgrade", "finish", "--yes")
        expect(done.returncode == 0, f"the upgrade finishes through the backup: {done.stderr}")
        levels = [pair.status(node)["feature_level"] for node in pair.nodes]
        expect(levels == [2, 2], f"both members show level 2, and not {levels}")
        pair.ask("queue", "update", "made-by-new", "--max-deliveries", "3")
        self.passed("the feature level is raised", 2)
        for _ in range(2):
            live = pair.fail_over()
            pair.revive()
            self.passed(f"failover to {live.name} at level 2", 2)

    def refuse_old_program(self) -> None:
        pair, a, b = self.pair, self.a, self.b
        pair.shut_down(b)
        data, aside = pair.folder / "b", pair.folder / "b.aside"
        before = digest_of(data / "journal")
        pair.install(b, self.old)
        start = subprocess.run(b.process.command, capture_output=True, text=True, timeout=60)
        expect(start.returncode == 1 and "is in format 2" in start.stderr, f"it is refused: {start.stderr}")
        expect(digest_of(data / "journal") == before, "the old program leaves the journal untouched")
        self.passed("the old program refuses the directory", 2)

        data.rename(aside)
        b.process.start()
        wait_until(
            "the old member says why it waits", lambda: "feature level 2" in pair.status(b).get("reason", "")
        )
        wait_until("the live member warns", lambda: "b is refused" in (pair.status(a)["warning"] or ""))
        status = pair.status(b)
        expect(
            (status["state"], status["last_index"]) == ("waiting", 0), f"it has received nothing: {status}"
        )
        expect(not pair.status(a)["backup_in_sync"], "it does not count as a copy")
        pair.shut_down(b)
        shutil.rmtree(data)
        aside.rename(data)
        pair.install(b, self.new)
        pair.revive()
        self.passed("the old program is refused as a follower", 2)

    def check_messages(self) -> None:
        for producer in self.producers.values():
            producer.finish()
        sent = {address: producer.sent for address, producer in self.producers.items()}
        for site in [self.pair, *self.remotes.values()]:
            wait_until(
                "the backlogs are empty",
                lambda s=site: not any(g["backlog"] for g in s.ask("gateway", "list")),
            )
            expect(all(q["name"] != "gateway.parked" for q in site.ask("queue", "list")), "nothing is parked")
        wait_until("the worker is done", lambda: self.pair.ask("queue", "show", "worked")["depth"] == 0)

        # A consumer gets a message again if a failover comes before its acknowledgement is stored.
        check_arrivals("worked", self.worked(), sent["worked"], repeats_allowed=True)
        for address in ["kept", "outgoing", "from-old", "from-new"]:
            check_arrivals(address, receive(self.old, self.pair.url, address), sent[address])
        for name in SUBSCRIPTIONS:
            received = receive(self.old, self.pair.url, *subscription(name))
            check_arrivals(f"subscription {name}", received, sent["news"])
        for name, remote in self.remotes.items():
            check_arrivals(
                f"outgoing at the {name} site", receive(self.old, remote.url, "outgoing"), sent["outgoing"]
            )
        policy = self.pair.ask("queue", "show", "kept")["policy"]
        expect(policy["max_deliveries"] == 7, "a definition in format 1 is still read")
        for node in self.pair.nodes:
            expect(
                self.pair.cli(node, "journal", "verify").returncode == 0, f"{node.name}'s journal is intact"
            )


def start_mixed_pair(folder: Path, primary: Path, backup: Path, cleanup: ExitStack) -> None:
    """Either way round, the new journal must stay at level 1."""
    pair = MixedSite(folder, primary, pair=True)
    cleanup.callback(pair.stop)
    pair.install(pair.nodes[1], backup)
    pair.start()
    run([primary, "send", "orders", "1", "--url", pair.url])
    pair.fail_over()
    expect(receive(primary, pair.url, "orders", "--count", "1") == [1], "the backup serves the message")
    expect([pair.stored_format(node) for node in pair.nodes] == [1, 1], "both directories are in format 1")
    pair.stop()
    print(f"ok: a first start with {folder.name.replace('-', ' ')}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old", type=Path, required=True, help="the first release's program")
    parser.add_argument("--new", type=Path, required=True, help="the program to upgrade to")
    parser.add_argument("--logs", type=Path, help="a new directory that keeps the logs and the data")
    arguments = parser.parse_args()
    old, new = arguments.old.resolve(), arguments.new.resolve()
    with ExitStack() as cleanup:
        folder = arguments.logs or Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="baton-upgrade-"))
        )
        folder = folder.resolve()
        try:
            start_mixed_pair(folder / "a-new-primary", new, old, cleanup)
            start_mixed_pair(folder / "an-old-primary", old, new, cleanup)
            upgrade = RollingUpgrade(folder, old, new, cleanup)
            upgrade.run_mixed()
            upgrade.roll_back_unseen()
            upgrade.finish()
            upgrade.refuse_old_program()
            upgrade.check_messages()
        except Failure as failure:
            for log in sorted(folder.glob("*/[ab].log")):
                print(f"--- {log.relative_to(folder)}\n{log.read_text()[-2000:]}", file=sys.stderr)
            print(f"FAILED: {failure}", file=sys.stderr)
            return 1
    print("The upgrade has lost nothing.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
