"""A browser and a folder for each test class."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from bench.systems.system import Node, System
from tests.console.browser import Browser
from tests.console.members import PASSWORD, SecureGroup

# It would run, and the policy would report that, if the console took it for markup.
MARKUP = '<img src=x onerror="alert(1)">/?#%&\\'

SMALLEST_TEXT = """
const hasText = (element) => [...element.childNodes].some((node) => node.nodeValue?.trim());
const shown = [...document.querySelectorAll("body *")].filter((each) => hasText(each) && each.offsetWidth);
return Math.min(...shown.map((element) => parseFloat(getComputedStyle(element).fontSize)));
"""


class ConsoleTestCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="baton-console-")))
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.quit)

    @classmethod
    def start(cls, system: System):
        cls.addClassCleanup(system.stop)
        system.start()
        return system

    def run(self, result):
        before = len(result.failures + result.errors)
        super().run(result)
        if len(result.failures + result.errors) > before:
            print(f"--- {self.browser.driver.current_url}\n{self.browser.text()[:3000]}", file=sys.stderr)
            for log in self.folder.glob("*/?.log"):
                print(f"--- {log}\n{log.read_text()[-2000:]}", file=sys.stderr)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.faults(), [])

    def log_in(self, user: str = "ops", password: str = PASSWORD) -> None:
        self.browser.type("[name=user]", user)
        self.browser.type("[name=password]", password + "\n")

    def open(self, group: SecureGroup, node: Node, address: str = "#/", user: str = "ops") -> None:
        """Loads a member's console afresh, and logs in if it asks."""
        self.browser.driver.get("about:blank")
        self.browser.driver.get(group.console(node) + address)
        if self.browser.find("footer, .login").tag_name == "main":
            self.log_in(user)
        self.browser.see(user, within=".user")

    def check_look(self, name: str) -> None:
        """At a desktop's width and a phone's. With BATON_SCREENSHOTS set to a folder, it keeps pictures."""
        browser = self.browser
        self.assertEqual(browser.texts("img:not(.brand img)"), [], "a text became markup")
        for width in 390, 1280:
            browser.resize(width)
            browser.until(
                f"{name} fits into {width} px",
                lambda: browser.run(
                    "const all = document.documentElement; return all.scrollWidth <= all.clientWidth"
                ),
            )
            self.assertGreaterEqual(browser.run(SMALLEST_TEXT), 12)
            if folder := os.environ.get("BATON_SCREENSHOTS"):
                browser.screenshot(Path(folder) / f"{name}-{width}.png")
