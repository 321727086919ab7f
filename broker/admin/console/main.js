// Shows the page that the address names, or the login form.

import { apiEvents, TOKEN_KEY } from "./lib/api.js";
import { h, mount, redraw } from "./lib/dom.js";
import { refreshChanged } from "./lib/feed.js";
import { route } from "./lib/route.js";
import { dropToken, hasToken, logOut, sessionFeed, statusFeed } from "./lib/session.js";
import { connectionPage } from "./pages/connection.js";
import { connectionsPage } from "./pages/connections.js";
import { gatewaysPage } from "./pages/gateways.js";
import { journalPage } from "./pages/journal.js";
import { overviewPage } from "./pages/overview.js";
import { queuePage } from "./pages/queue.js";
import { queuesPage } from "./pages/queues.js";
import { closeDialog, dialogView, outcomeView, report } from "./parts/actions.js";
import { frame, tabTitle } from "./parts/frame.js";
import { loginForm } from "./parts/login.js";
import { empty, link } from "./parts/widgets.js";

/** @returns {Page} */
function pageAtAddress() {
  const { section, name } = route();
  if (section === "") return overviewPage();
  if (section === "queues") return name ? queuePage(name) : queuesPage();
  if (section === "connections") return name ? connectionPage(name) : connectionsPage();
  if (section === "gateways") return gatewaysPage();
  if (section === "journal") return journalPage();
  return {
    title: "Not found",
    feeds: [],
    view: () => empty("There is no such page. ", link("#/", "Go to the overview.")),
  };
}

let place = route().place;
let page = pageAtAddress();
/** @type {(() => Content) | null} */
let login = null;

/** @param {Page} next */
function openPage(next) {
  for (const feed of page.feeds) feed.stop();
  closeDialog();
  place = route().place;
  page = next;
  if (!login) for (const feed of page.feeds) feed.start();
}

function begin() {
  login = null;
  statusFeed.start();
  sessionFeed.start();
  openPage(pageAtAddress());
}

/** @param {string} reason */
function askForLogin(reason) {
  dropToken();
  report(null);
  login = loginForm(reason, begin);
  statusFeed.stop();
  sessionFeed.stop();
  openPage(page);
}

function onLogOut() {
  logOut();
  askForLogin("You have logged out.");
}

apiEvents.addEventListener("unauthorized", () => {
  const ended = "Your login has ended, as it does after 12 hours and when the member restarts.";
  if (!login) askForLogin(hasToken() ? ended : "");
});

// Another tab has logged in or out.
addEventListener("storage", ({ key }) => key === TOKEN_KEY && begin());

addEventListener("hashchange", () => {
  if (route().place === place) {
    refreshChanged();
    return redraw();
  }
  openPage(pageAtAddress());
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
});

mount(() => {
  document.title = login ? "Log in · Baton" : tabTitle(page);
  return h("div", login ? login() : [frame(page, onLogOut), dialogView(), outcomeView()]);
});
begin();
