// What surrounds every page: the header, the warnings that must be seen anywhere, and the tab's title.

import { h } from "../lib/dom.js";
import { ago, asSentence, time } from "../lib/format.js";
import { route } from "../lib/route.js";
import { hasToken, sessionFeed, statusFeed } from "../lib/session.js";
import { consoleAddress } from "./members.js";
import { problemCounts, problemTitle, problemTone } from "./problems.js";
import { button, link, name, notice, sentence } from "./widgets.js";

/** @type {() => [section: string, label: Content][]} */
const sections = () => [
  ["", "Overview"],
  ["queues", "Queues"],
  ["connections", "Connections"],
  ["gateways", ["Gateways", h("span.wide-only", " and sites")]],
  ["journal", "Journal"],
];

export const brand = () => h("span.brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Baton");

/** @param {Page} page */
export function tabTitle(page) {
  const status = statusFeed.data;
  const worst = status?.problems[0];
  const alarm = statusFeed.stale ? "Not answering" : worst && `(${status.problems.length}) ${problemTitle(worst)}`;
  const member = status && (statusFeed.stale ? status.name : `${status.name}: ${status.state}`);
  return [alarm && `⚠ ${alarm}`, page.title, member, "Baton"].filter(Boolean).join(" · ");
}

/** @param {() => void} onLogOut */
function header(onLogOut) {
  const status = statusFeed.data;
  const session = sessionFeed.data;
  const group = status && `${status.group ?? "standalone"}${status.site ? ` · site ${status.site.site}` : ""}`;
  const tabs = sections().map(([section, label]) =>
    h("a", { href: `#/${section}`, "aria-current": section === route().section ? "page" : null }, label),
  );
  return h(
    "header",
    h("div.identity", brand(), group && h("span.group", name(group))),
    h("nav", { "aria-label": "Pages" }, tabs),
    h(
      "div.user",
      session && h("span", session.user === null ? "no login" : name(session.user)),
      hasToken() && button("Log out", onLogOut),
    ),
  );
}

function silenceBanner() {
  const { data: status, error, heardAt } = statusFeed;
  const others = (status?.reports ?? []).flatMap((other) =>
    !other.self && other.admin ? [link(consoleAddress(other.admin), name(other.name))] : [],
  );
  return h(
    "div.banner.silence",
    { role: "alert" },
    h("b", status ? name(status.name) : "This member", " is not answering. "),
    error?.status ? [sentence(asSentence(error.message)), " "] : null,
    // A screen reader would repeat the alert each second if it included the age.
    status && [
      `What is shown is from ${time(heardAt)}`,
      h("span", { "aria-hidden": "true" }, `, ${ago(heardAt)}`),
      ".",
    ],
    others.length > 0 && [" Try the console of ", others.map((other, index) => [index > 0 && " or ", other]), "."],
  );
}

/** @param {Api.Problem[]} problems */
function problemBanner(problems) {
  const [worst] = problems;
  if (!worst || route().section === "") return null;
  return h(
    "div.banner",
    { class: problemTone(worst) },
    link("#/", h("b", problemCounts(problems))),
    " ",
    sentence(worst.cause),
  );
}

/** @param {Api.Status} status */
function olderLiveMember({ reports, zookeeper }) {
  const live = reports.find(({ member_id: id }) => id === zookeeper?.lock?.member_id);
  if (!live?.answering || live.state !== null) return null;
  const own = live.admin && [" Use ", link(consoleAddress(live.admin), "its own console"), " for the rest."];
  return notice(
    "info",
    name(live.name),
    " is live and runs an older release, which answers only part of what these pages ask.",
    own,
  );
}

/**
 * An exception would otherwise leave the last picture on the screen, as if it were current.
 * @param {Page} page
 * @param {Api.Status} status
 */
function drawn(page, status) {
  try {
    return page.view(status);
  } catch (error) {
    reportError(error);
    return notice("bad", `This page cannot be drawn: ${error}`);
  }
}

/**
 * @param {Page} page
 * @param {() => void} onLogOut
 */
export function frame(page, onLogOut) {
  const { data: status, stale } = statusFeed;
  const skip = () => document.querySelector("main")?.focus();
  return [
    h("button.skip", { type: "button", onClick: skip }, "Skip to the page"),
    header(onLogOut),
    stale ? silenceBanner() : problemBanner(status?.problems ?? []),
    h(
      "main",
      { tabIndex: -1, class: stale && "stale" },
      status && h("div.stack", { key: route().place }, olderLiveMember(status), drawn(page, status)),
    ),
    status &&
      h(
        "footer",
        "Seen from ",
        name(status.name),
        ` · release ${status.release}`,
        status.feature_level !== null && ` · feature level ${status.feature_level}`,
      ),
  ];
}
