"""Chromium, driven as a user would drive it: by what the page says."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement

from bench.systems.processes import wait_until

PATIENCE = 60
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --disable-sync "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage"
).split()

FIND = """
const [selector, text, exact] = arguments;
const matches = (shown) => (exact ? shown.trim() === text : shown.includes(text));
return [...document.querySelectorAll(selector)].find((element) => matches(element.innerText));
"""


def part(label: str) -> str:
    """The selector of a panel, a member's box or the list of problems."""
    return f"[aria-label='{label}']"


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or "chromium"
        # It can resolve no name, so it reaches nothing but the members.
        flags = [*FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.accept_insecure_certs = True
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver") or "chromedriver")
        self.driver = webdriver.Chrome(service=service, options=options)
        self.resize(1280)

    def quit(self) -> None:
        self.driver.quit()

    def resize(self, width: int, height: int = 900) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def run(self, script: str, *arguments: object):
        return self.driver.execute_script(script, *arguments)

    def go(self, address: str) -> None:
        """To another page of the console that is open."""
        self.run("location.hash = arguments[0]", address)

    def texts(self, selector: str) -> list[str]:
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)", selector
        )

    def text(self, selector: str = "body") -> str:
        """With one space for each run of blanks."""
        return " ".join(" ".join(self.texts(selector)).split())

    def until(self, what: str, condition) -> None:
        wait_until(what, condition, PATIENCE, pause=0.05)

    def see(self, *texts: str, within: str = "body") -> None:
        def shown() -> bool:
            page = self.text(within)
            return all(text in page for text in texts)

        self.until(f"{within} shows {texts}", shown)

    def see_no(self, text: str, within: str = "body") -> None:
        self.until(f"{within} no longer shows {text!r}", lambda: text not in self.text(within))

    def find(self, selector: str, text: str = "", exact: bool = False) -> WebElement:
        found = []

        def look() -> WebElement | None:
            found.append(self.run(FIND, selector, text, exact))
            return found[-1]

        self.until(f"there is a {selector} with {text!r}", look)
        return found[-1]

    def click(self, label: str, within: str = "body", exact: bool = True) -> None:
        """On a button or a link."""

        def clicked() -> bool:
            element = self.find(f"{within} :is(a, button:enabled)", label, exact)
            try:
                self.run("arguments[0].scrollIntoView({block: 'center'})", element)
                element.click()
            except (
                ElementClickInterceptedException,
                ElementNotInteractableException,
                StaleElementReferenceException,
            ):
                return False
            return True

        self.until(f"{label!r} can be clicked", clicked)

    def type(self, selector: str, text: str) -> None:
        """Replaces what is in the field."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text)

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self) -> str:
        return self.run("const it = document.activeElement; return it.ariaLabel ?? it.innerText")

    def tab_to(self, text: str) -> None:
        def reached() -> bool:
            self.press(Keys.TAB)
            return self.focused() == text

        self.until(f"Tab reaches {text!r}", reached)

    def confirm(self, verb: str, outcome: str, **fields: str) -> None:
        """Fills in the dialog that is open, and waits for the report."""
        for name, value in fields.items():
            self.type(f"dialog[open] [name={name}]", value)
        self.click(verb, within="dialog[open]")
        self.see(outcome, within=".outcome")

    def faults(self) -> list[str]:
        """Exceptions and breaches of the content security policy, since the last call."""
        log = self.driver.get_log("browser")
        return [each["message"] for each in log if each["level"] == "SEVERE" and each["source"] != "network"]

    def screenshot(self, file: Path) -> None:
        """Of the whole page, or of what is on the screen while a dialog is open."""
        width, height = self.run("return [innerWidth, innerHeight]")
        if not self.texts("dialog"):
            self.resize(width, max(height, self.run("return document.documentElement.scrollHeight")))
        self.driver.save_screenshot(str(file))
        self.resize(width, height)
