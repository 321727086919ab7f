"""Artemis's own JMS clients, each in a JVM that runs the checks in core/, and the faults they ask for."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from bench.systems.processes import LOOPBACK, run, wait_until
from tests.clients.pair_test_case import HERE, PairTestCase

# A short run gains nothing from the optimising compiler.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
OPTIONS = "ha=true&reconnectAttempts=-1&initialConnectAttempts=-1&retryInterval=100"


def addresses(nodes):
    return ",".join(f"tcp://{LOOPBACK}:{node.core}" for node in nodes)


class Client:
    """`profiles` are those of core/pom.xml, with commas between them."""

    def __init__(self, profiles, folder):
        self.name = profiles.replace(",", "-") or "newest"
        self.folder = folder / self.name
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.jvm = None
        self.options = []
        listing = self.folder / "classpath"
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
        maven = [
            "mvn",
            "--batch-mode",
            "--quiet",
            "-f",
            HERE / "core/pom.xml",
            f"-Dmdep.outputFile={listing}",
        ]
        quick_start = {"MAVEN_OPTS": " ".join(QUICK_JVM)}
        run([*maven, *([f"-P{profiles}"] if profiles else []), goal], env=quick_start | os.environ)
        self.class_path = f"{self.folder}:{listing.read_text()}"

    def compile(self):
        package = "javax.jms" if "javax" in self.name else "jakarta.jms"
        own = list(HERE.glob(f"core/{self.name}/*.java"))
        for source in [HERE / "core/Check.java", *own] if own else HERE.glob("core/*.java"):
            (self.folder / source.name).write_text(source.read_text().replace("jakarta.jms", package))
        javac = ["javac", *(f"-J{option}" for option in QUICK_JVM), "-encoding", "UTF-8", "-proc:none"]
        subprocess.run([*javac, "-cp", self.class_path, *self.folder.glob("*.java")], check=True)

    def tell(self, line):
        if self.jvm is None:
            with self.log.open("w") as log:
                java = ["setpriv", "--pdeathsig", "KILL", "java", *QUICK_JVM, *self.options]
                java += ["-cp", self.class_path, "Check"]
                pipe = subprocess.PIPE
                self.jvm = subprocess.Popen(
                    java, stdin=pipe, stdout=pipe, stderr=log, text=True, cwd=self.folder
                )
        print(line, file=self.jvm.stdin, flush=True)

    def listen(self):
        deadline = threading.Timer(120, self.jvm.kill)
        deadline.start()
        try:
            return self.jvm.stdout.readline().strip() or "failed"
        finally:
            deadline.cancel()

    def stop(self):
        if self.jvm:
            self.jvm.kill()
            self.jvm.communicate()
            self.jvm = None


@cache
def clients(profiles):
    """They last until the end of the test module."""
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="baton-core-")))
    unittest.addModuleCleanup(clients.cache_clear)
    # One Maven at a time, since they download into one repository.
    made = [Client(each, folder) for each in profiles]
    for client in made:
        unittest.addModuleCleanup(client.stop)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Client.compile, made))
    return made


class CoreTestCase(PairTestCase):
    core = True
    profiles = ("", "javax", "old", "old,javax")

    def setUp(self):
        self.clients = clients(self.profiles)
        self.revive()

    def logs(self):
        logs = {client.name: client.log.read_text() for client in self.clients if client.log.exists()}
        return super().logs() | {
            name: re.sub(r"\tat .*\.(?:artemis|netty|arjuna)\..*\n", "", log) for name, log in logs.items()
        }

    def url(self):
        """The live member comes last."""
        return f"({addresses([*self.backups(), self.pair.wait_for_live()])})?{OPTIONS}"

    def check(self, name, url, *arguments):
        """Runs a check in all clients at once. What they ask for is done once, when all have asked."""
        for client in self.clients:
            client.tell("\t".join([f"{self._testMethodName}.{client.name}", name, url, *arguments]))
        try:
            while True:
                said = {client.name: client.listen() for client in self.clients}
                requests = set(said.values())
                self.assertTrue(len(requests) == 1 and requests != {"failed"}, said)
                if requests == {"passed"}:
                    break
                getattr(self, requests.pop())()
                for client in self.clients:
                    client.tell("")
        except BaseException:
            for client in self.clients:
                client.stop()
            raise
        for pause in re.findall(rf"{self._testMethodName}\.(.* paused .*)", self.clients[0].log.read_text()):
            print(pause, file=sys.stderr)

    def backups(self):
        live = self.pair.wait_for_live()
        return [node for node in self.pair.nodes if node is not live]

    def kill(self):
        self.pair.wait_for_live().process.kill()
        self.pair.wait_for_live()

    def revive(self):
        self.pair.revive()

    def switch_over(self):
        self.pair.command("switchover")

    def freeze_the_backup(self):
        """The live member then stores what it is sent, and cannot answer."""
        self.live = self.pair.wait_for_live()
        self.freeze(self.backups()[0])

    def freeze_the_live_member(self):
        self.live = self.pair.wait_for_live()
        self.freeze(self.live)

    def freeze(self, node):
        self.frozen = node.process
        self.frozen.signal(signal.SIGSTOP)
        self.addCleanup(self.frozen.signal, signal.SIGCONT)
        wait_until(
            "it has stopped", lambda: "State:\tT" in Path(f"/proc/{self.frozen.pid}/status").read_text()
        )

    def kill_and_thaw(self):
        self.live.process.kill()
        self.frozen.signal(signal.SIGCONT)
        self.pair.wait_for_live()
