"""A real pair for each test class, and the checks that all clients share."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from bench.systems.baton import Baton
from bench.systems.processes import Process, run, wait_until

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BATON_BUILD", HERE.parent.parent / "build")).resolve()


def example(language):
    """The code that the manual shows."""
    page = (HERE.parent.parent / "docs/clients.md").read_text()
    return re.search(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]


class PairTestCase(unittest.TestCase):
    settings = ""
    core = False
    # Long enough that a loaded machine causes no failover.
    failure_timeout = "15s"

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="baton-clients-")))
        timeouts = f'ha.failure_timeout = "{cls.failure_timeout}"\nha.session_timeout = "30s"\n'
        cls.pair = cls.make_pair(timeouts + cls.settings)
        cls.addClassCleanup(cls.pair.stop)
        cls.pair.start()

    @classmethod
    def make_pair(cls, settings):
        return Baton(cls.folder / "pair", BUILD / "baton", settings=settings, core=cls.core)

    def run(self, result):
        before = len(result.failures + result.errors)
        super().run(result)
        if len(result.failures + result.errors) > before:
            for name, log in self.logs().items():
                print(f"--- {name}\n{log[-3000:]}", file=sys.stderr)

    def logs(self):
        """What a failed test prints the end of."""
        return {node.name: node.process.log.read_text() for node in self.pair.nodes}

    def urls(self):
        """The backup's comes first."""
        return self.pair.urls()[::-1]

    def fail_over(self):
        """Kills the live member, and returns when the other serves and the killed one is its backup."""
        self.pair.wait_for_live().process.kill()
        self.pair.wait_for_live()
        self.pair.revive()

    def check_example(self, command):
        """An example sends "order 0", "order 1" and so on for ever, and prints each once it is accepted."""
        producer = Process([*command, *self.urls()], self.folder / "example.log")
        self.addCleanup(producer.kill)

        def accepted():
            producer.check_running()
            return re.findall(r"^order \d+(?=\n)", producer.output(), re.MULTILINE)

        producer.start()
        wait_until("orders are accepted", lambda: len(accepted()) >= 200)
        self.pair.wait_for_live().process.kill()
        self.pair.wait_for_live()
        # More than the outcomes that may have been on their way.
        enough = len(accepted()) + 200
        wait_until("orders are accepted again", lambda: len(accepted()) >= enough)
        promised = accepted()
        producer.kill()
        self.pair.revive()

        received = run(
            [BUILD / "baton", "receive", "orders", "--wait", "0", "--url", self.pair.urls()[0]]
        ).splitlines()
        self.assertEqual(set(promised) - set(received), set(), "accepted and lost")
        misplaced = [(place, body) for place, body in enumerate(received) if body != f"order {place}"]
        self.assertEqual(misplaced[:5], [], "repeated or out of order")

    def check_features(self, command):
        """Runs a program of checks. When it prints "fail over", it gets an empty line once that is done."""
        passed = []
        pipe = subprocess.PIPE
        with subprocess.Popen([*command, *self.urls()], stdin=pipe, stdout=pipe, text=True) as program:
            deadline = threading.Timer(300, program.kill)
            deadline.start()
            try:
                for line in program.stdout:
                    print(line, end="", file=sys.stderr)
                    if line == "fail over\n":
                        self.fail_over()
                        print(file=program.stdin, flush=True)
                    elif line.startswith("passed "):
                        passed.append(line)
                program.wait()
            finally:
                deadline.cancel()
                program.kill()
        self.assertEqual(program.returncode, 0)
        self.assertTrue(passed)
