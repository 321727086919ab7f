"""The pages of queues and connections, on a standalone broker."""

import shutil
from contextlib import closing, suppress

from proton import Message, ProtonException, symbol
from selenium.webdriver.common.keys import Keys

from bench.systems.processes import Process, accepts, free_port
from tests.console.browser import part
from tests.console.console_test_case import MARKUP, ConsoleTestCase
from tests.console.members import SecureGroup, queue_path

MESSAGES = part("Messages")
NAMES = "tbody td:first-child a"
FILTER = "input[type=search]"
YEAR_2100_MS = 4102444800000
PROXY = """
listen console
  mode http
  bind 127.0.0.1:{port}
  http-request deny unless {{ path_beg /brokers/a/ }}
  http-request replace-path /brokers/a(/.*) \\1
  server a 127.0.0.1:{admin} ssl verify none
"""


class Queues(ConsoleTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.broker = cls.start(SecureGroup(cls.folder / "broker", "a"))

    def show(self, address, user="ops"):
        self.open(self.broker, self.broker.nodes[0], address, user)

    def create(self, name, **fields):
        self.broker.api("PUT", queue_path(name), self.broker.nodes[0], **fields)

    def see_names(self, names):
        self.browser.until(f"the list is {names}", lambda: self.browser.texts(NAMES) == names)

    def tick(self, body):
        self.browser.find(".message", body).find_element("css selector", "input").click()

    def test_the_growing_queue_is_found_among_300(self):
        browser = self.browser
        names = [f"many.{number:03}" for number in range(300)]
        self.broker.api("POST", "/api/definitions", text="".join(f'[queues."{name}"]\n' for name in names))
        self.broker.send("many.287", *["m"] * 150)
        self.show("#/")
        browser.see("many.287", within=part("Queues"))
        browser.click("Queues", within="nav")
        browser.type(FILTER, "MANY.")
        self.see_names(names[:50])
        browser.click("Next")
        self.see_names(names[50:100])
        browser.see("51–100 of 300")
        browser.click("Growth /s")
        browser.until("it is first", lambda: browser.texts(NAMES)[:1] == ["many.287"])
        self.check_look("queues")

        browser.driver.refresh()
        browser.until("the address has kept the order", lambda: browser.texts(NAMES)[:1] == ["many.287"])
        self.assertEqual(browser.find(FILTER).get_property("value"), "MANY.")

    def test_a_redraw_keeps_the_focus_the_selection_and_the_filter(self):
        browser = self.browser
        names = ["keep.a", "keep.b", "keep.c"]
        for name in names:
            self.create(name)
        self.show("#/queues?sort=depth")
        browser.type(FILTER, "keep")
        self.see_names(names)
        browser.press(Keys.LEFT)
        self.broker.send("keep.b", "m")
        self.see_names(["keep.b", "keep.a", "keep.c"])
        browser.press("!")
        self.assertEqual(browser.find(FILTER).get_property("value"), "kee!p")
        browser.see("Nothing matches.")
        browser.press(Keys.BACKSPACE)

        link = browser.find(NAMES, "keep.c")
        browser.run("arguments[0].focus(); getSelection().selectAllChildren(arguments[0])", link)
        self.broker.send("keep.c", "m", "m")
        self.see_names(["keep.c", "keep.b", "keep.a"])
        self.assertEqual(browser.focused(), "keep.c")
        self.assertEqual(browser.run("return String(getSelection())"), "keep.c")

    def test_long_and_odd_names_are_shown_whole(self):
        names = ["odd" + "x" * 200 + end for end in (" a", "  a", ".b")] + ["odd" + MARKUP]
        for name in [*names, "__proto__"]:
            self.create(name)
        self.show("#/queues?filter=odd")
        self.see_names(sorted(names))
        self.check_look("long-names")
        self.browser.click(names[0])
        self.browser.see("No consumer is attached.")
        self.check_look("long-name")
        self.browser.go("#/queues?filter=proto")
        self.see_names(["__proto__"])
        self.browser.go("#/queues/nowhere%")
        self.browser.see('There is no queue "nowhere%"')

    def test_a_dead_letter_shows_its_cause_and_goes_back(self):
        browser = self.browser
        self.create(MARKUP, dead_letter_queue="dead", max_deliveries=3)
        properties = {"<i>name": MARKUP, "order": 2**63 - 1}
        self.broker.send(MARKUP, Message(body=f"</pre>{MARKUP}", subject="<u>subject", properties=properties))
        with closing(self.broker.connect()) as connection:
            receiver = connection.create_receiver(MARKUP)
            receiver.receive()
            receiver.reject()
        self.show("#/")
        browser.click("dead", within=part("Problems"))
        browser.click("</pre>", within=MESSAGES, exact=False)
        browser.see(
            f"Cause of death rejected, in {MARKUP}",
            "Subject <u>subject",
            f"<i>name {MARKUP}",
            "order 9223372036854775807",
            within="tr.detail",
        )
        self.assertEqual(browser.texts("pre"), [f"</pre>{MARKUP}"])
        self.check_look("dead-letter")
        browser.click("Retry…")
        browser.confirm("Retry", "Retried 1 message.")
        self.assertEqual(self.broker.bodies("dead"), [])

        browser.go("#/queues?filter=onerror")
        browser.click(MARKUP)
        browser.see("max_deliveries 3 set by queue", "dead_letter_queue dead", within=part("Policy"))
        browser.see(f"</pre>{MARKUP}", within=MESSAGES)
        self.assertIn(MARKUP, browser.driver.title)

    def test_messages_are_sent_moved_deleted_and_purged(self):
        browser = self.browser
        self.broker.send("work", *[f"job {number:02}" for number in range(25)])
        self.create("aside")
        self.show("#/queues/work")
        browser.click("Send…")
        browser.confirm("Send", "Sent a message", body="by hand", properties="colour=red\n\n")
        browser.click("Next", within=MESSAGES)
        browser.see("job 24", "by hand", "21–26", within=MESSAGES)

        self.tick("job 21")
        self.tick("job 23")
        browser.see("2 selected", "Held still")
        browser.click("Move…")
        browser.type("dialog [name=to]", "work\n")
        browser.find("dialog [role=alert]")
        self.check_look("dialog")
        browser.confirm("Move", "Moved 2 messages.", to="aside")
        self.assertEqual(self.broker.bodies("aside"), ["job 21", "job 23"])

        browser.see_no("job 21")
        self.tick("job 22")
        browser.click("Delete…")
        browser.confirm("Delete", "Deleted 1 message.")
        self.assertEqual(self.broker.bodies("work")[20:], ["job 20", "job 24", "by hand"])

        browser.type("[name=selector]", "colour = 'red'\n")
        browser.see("by hand", "1–1", within=MESSAGES)
        browser.click("Purge…")
        browser.confirm("Purge", "Purged 1 message.")
        browser.click("Move all…")
        browser.confirm("Move", "Moved 22 messages to aside.", to="aside", selector="")
        browser.click("Delete queue…")
        browser.confirm("Delete", "Deleted work, with 0 messages.")
        browser.find("h1", "Queues", exact=True)

    def test_the_keyboard_alone_will_do(self):
        browser = self.browser
        self.broker.send("keys", "one", "two")
        self.show("#/queues?filter=keys")
        browser.tab_to("keys")
        browser.press(Keys.ENTER)
        browser.tab_to("Pause")
        browser.press(Keys.ENTER)
        browser.see("paused", within="h1")
        self.assertEqual(browser.focused(), "Resume")
        browser.tab_to("Delete queue…")
        for way_out in Keys.ENTER, Keys.ESCAPE:
            browser.press(Keys.ENTER)
            browser.see("Its messages, now 2, go with it", within="dialog")
            browser.press(way_out)
            browser.until("the focus is back", lambda: browser.focused() == "Delete queue…")
        self.assertEqual(self.broker.bodies("keys"), ["one", "two"])
        browser.press(Keys.SHIFT, Keys.TAB)
        browser.tab_to("Purge…")
        browser.press(Keys.ENTER)
        browser.tab_to("Purge")
        browser.press(Keys.ENTER)
        browser.see("Purged 2 messages.")

    def test_a_subscription_shows_its_topic_and_its_scheduled_messages(self):
        browser = self.browser
        self.create("prices::audit", topic=True, selector="price > 1")
        later = {symbol("x-opt-delivery-time"): YEAR_2100_MS}
        self.broker.send(
            "prices", Message(body="x" * 5000 + "end", properties={"price": 2}, annotations=later)
        )
        self.show("#/queues?kind=subscription")
        browser.see("subscription to prices")
        browser.click("audit", exact=False)
        browser.see("Subscription to prices where price > 1", "No message is waiting.")
        browser.click("Scheduled 1")
        browser.see("scheduled due 2100-01-01 00:00:00 UTC", within=MESSAGES)
        browser.click("xxx", within=MESSAGES, exact=False)
        browser.click("Show more")
        browser.see("xend", within="pre")
        self.check_look("subscription")
        browser.click("prices")
        browser.see("audit", within=part("Subscriptions"))
        self.check_look("topic")

    def test_a_stuck_consumer_is_found_and_closed(self):
        browser = self.browser
        self.broker.send("stuck", "held 1", "held 2")
        connection = self.broker.connect()
        connection.create_receiver("stuck", credit=10).receive()
        self.show("#/connections")
        browser.see("ops", connection.container.container_id, within="tbody")
        self.check_look("connections")
        browser.click("127.0.0.1", within="tbody", exact=False)
        browser.see("stuck", within=part("Consumers"))
        self.check_look("connection")
        browser.click("2", within=part("Consumers"))
        browser.see("held 1", "held 2", "in flight", "Only what consumer", within=MESSAGES)
        self.check_look("queue")
        browser.click("Close…")
        browser.confirm("Close connection", "2 messages went back.")
        browser.see("No consumer is attached.", "Waiting 2")
        with suppress(ProtonException):
            connection.close()

    def test_logins_and_rights(self):
        browser = self.browser
        self.broker.send("private", "a secret")
        self.broker.send("public.news", "the news")
        self.show("#/queues/private")
        browser.see("a secret")
        token = browser.run("return Object.values(localStorage)[0]")
        browser.click("Log out")
        browser.see("You have logged out.")
        ask = "return fetch('api/status', {headers: arguments[0]}).then((answer) => answer.status)"
        headers = {"Authorization": f"Bearer {token}", "X-Requested-With": "test"}
        browser.until("the token has ended", lambda: browser.run(ask, headers) == 401)
        self.log_in("<b>viewer", "wrong")
        browser.see("The user or the password is wrong.")
        self.check_look("login")

        self.log_in("<b>viewer")
        self.addCleanup(browser.click, "Log out")
        browser.see("<b>viewer", within=".user")
        browser.see("You may not", within=MESSAGES)
        self.assertNotIn("a secret", browser.text())
        browser.go("#/queues/public.news")
        browser.see("the news")
        browser.find("button:disabled", "Purge…")
        browser.go("#/connections")
        browser.see("administer", within=".notice")

    def test_it_works_under_a_proxys_prefix(self):
        port = free_port()
        settings = self.folder / "haproxy.cfg"
        admin = self.broker.admin[self.broker.nodes[0]]
        settings.write_text(PROXY.format(port=port, admin=admin))
        proxy = Process(
            [shutil.which("haproxy") or "/usr/sbin/haproxy", "-f", settings], self.folder / "proxy.log"
        )
        self.addCleanup(proxy.kill)
        proxy.start()
        self.browser.until("the proxy listens", lambda: accepts(port))
        self.broker.send("proxied", "through the proxy")
        self.browser.driver.get(f"http://127.0.0.1:{port}/brokers/a/#/queues/proxied")
        self.log_in()
        self.browser.see("through the proxy")
        self.browser.click("Pause")
        self.browser.see("Paused proxied.")
        proxy.kill()
        self.browser.see("a is not answering.")

    def test_another_sites_page_can_neither_act_nor_frame_the_console(self):
        self.broker.send("guarded", "m")
        self.show("#/queues/guarded")
        console = self.broker.console(self.broker.nodes[0])
        page = self.folder / "other.html"
        page.write_text(
            f'<iframe src="{console}"></iframe>'
            f'<form method="post" action="{console}api/queues/guarded/purge"><button>Go</button></form>'
        )
        self.browser.driver.get(page.as_uri())
        self.browser.driver.switch_to.frame(0)
        self.assertNotIn(console, self.browser.run("return location.href"))
        self.browser.driver.switch_to.default_content()
        self.browser.click("Go")
        self.browser.see("requests from other sites are refused")
        self.assertEqual(self.broker.bodies("guarded"), ["m"])
        self.browser.faults()
