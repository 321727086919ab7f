// The gateways in both directions, and the standby site.

import { path, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, count, NONE, size } from "../lib/format.js";
import { administers } from "../lib/session.js";
import { act, ask } from "../parts/actions.js";
import { onlyAtServingSite, otherSiteCard, siteServes } from "../parts/members.js";
import { isAboutGateway, isAboutSite, problemList, problemTone } from "../parts/problems.js";
import { table } from "../parts/table.js";
import * as ui from "../parts/widgets.js";

/** @import { Column } from "../parts/table.js" */
/** @typedef {Api.Gateway & { tone: Tone, label: string }} Judged */

const HEALTHY_IN_SUMMARY = 4;

/**
 * @param {Api.Gateway[]} gateways
 * @param {Api.Problem[]} problems
 * @returns {Judged[]}
 */
function brokenFirst(gateways, problems) {
  const judged = gateways.map((gateway) => {
    const problem = problems.find((each) => isAboutGateway(each) && each.subject === gateway.name);
    /** @type {Tone} */
    const tone = gateway.full ? "bad" : problem ? problemTone(problem) : gateway.state === "running" ? "good" : "warn";
    const trouble = gateway.full ? "full" : problem?.kind.replace("gateway-", "");
    return { ...gateway, tone, label: trouble ? `${gateway.state}, ${trouble}` : gateway.state };
  });
  /** @param {Judged} gateway */
  const rank = ({ tone }) => ["bad", "warn", "good"].indexOf(tone);
  return judged.sort((one, other) => rank(one) - rank(other) || one.name.localeCompare(other.name));
}

/** @param {Api.Gateway} gateway */
const oldest = (gateway) => (gateway.backlog ? age(gateway.oldest_age_seconds) : NONE);

/**
 * For the overview. It may leave out healthy gateways, and never a broken one.
 * @param {Api.Gateway[]} gateways
 * @param {Api.Problem[]} problems
 */
export function gatewaySummary(gateways, problems) {
  const rows = brokenFirst(gateways, problems).filter(
    ({ tone }, index) => tone !== "good" || index < HEALTHY_IN_SUMMARY,
  );
  /** @type {Column<Judged>[]} */
  const columns = [
    { label: "Name", cell: (each) => [ui.link("#/gateways", ui.name(each.name)), ui.tag(each.label, each.tone)] },
    { label: "Receiver", cell: (each) => each.receiver.replaceAll(",", ", ") },
    { label: "Backlog", number: true, cell: (each) => count(each.backlog) },
    { label: "Oldest", number: true, cell: oldest },
    { label: "Sent", number: true, cell: (each) => count(each.sent) },
  ];
  const others = gateways.length - rows.length;
  return [table({ rows, columns, key: ({ name }) => name }), others > 0 && ui.note(`And ${others} more, all running.`)];
}

/** @type {(counts: Api.Undelivered) => ui.Fact[]} */
const undelivered = ({ parked, last_parked_cause: cause, unrouted, last_unrouted_address: address }) => [
  parked > 0 && ["Parked", [count(parked), cause && ui.note(`last: ${cause}`)]],
  unrouted > 0 && ["Unrouted", [count(unrouted), address && ui.note("last to ", ui.name(address))]],
];

/** @param {Judged} gateway */
function senderCard(gateway) {
  const paused = gateway.state === "paused";
  const toggle = () =>
    act(async () => {
      await request("POST", path`api/gateways/${gateway.name}/${paused ? "resume" : "pause"}`);
      return paused ? `Resumed ${gateway.name}.` : `Paused ${gateway.name}. Its backlog keeps the messages.`;
    });
  const linked = gateway.dispatchers.filter((dispatcher) => dispatcher.receiver_member_id).length;
  const card = ui.card(
    { title: gateway.name, state: gateway.label, tone: gateway.tone },
    ui.note(ui.sentence(gateway.reason)),
    ui.facts(
      ["Addresses", ui.name(gateway.addresses.join(", "))],
      ["Receiver", gateway.receiver.replaceAll(",", ", ")],
      ["Pinned to", ui.name(gateway.pinned_name ?? NONE)],
      ["Dispatchers", `${linked} of ${gateway.dispatcher_threads}`],
      [
        "Backlog",
        [count(gateway.backlog), ui.note(`${size(gateway.backlog_bytes)} of ${size(gateway.max_backlog_bytes)}`)],
      ],
      ["Oldest", oldest(gateway)],
      ["Sent", count(gateway.sent)],
      ...undelivered(gateway),
    ),
    h("div.tools", ui.button(paused ? "Resume" : "Pause", toggle, { allowed: administers() })),
  );
  return h("div", { key: gateway.name }, card);
}

/** @param {Api.Receiver} receiver */
function receiverView(receiver) {
  if (!receiver.listening)
    return ui.empty(ui.sentence("This site receives nothing, since `listen.gateway` is not set."));
  /** @type {Column<Api.Receiver["senders"][number]>[]} */
  const columns = [
    { label: "Gateway", cell: ({ name }) => ui.name(name) },
    { label: "From", cell: ({ from }) => ui.name(from.group ? `${from.name} of ${from.group}` : from.name) },
    { label: "Links", number: true, cell: ({ links }) => count(links) },
    { label: "Received", number: true, cell: ({ received }) => count(received) },
  ];
  return [
    ui.facts(
      ["Received", count(receiver.received)],
      ["Repeats dropped", count(receiver.repeats_dropped)],
      ...undelivered(receiver),
      receiver.parked > 0 && ["Parked in", ui.queueLink(receiver.parking_queue)],
    ),
    receiver.senders.length
      ? table({ rows: receiver.senders, columns, key: (_sender, index) => index })
      : ui.empty("No other site is connected."),
  ];
}

/** @param {Api.Site} site */
function askToSwitchSites(site) {
  const to = (site.role === "standby" ? site.site : site.other_site) ?? "";
  ask({
    title: ["Move the service to site ", ui.name(to), "?"],
    text: "No message is lost. All clients are disconnected, and must be able to reach that site.",
    verb: "Switch sites",
    danger: true,
    run: async () => {
      await request("POST", "api/site/switchover");
      return `The service has moved to site ${to}.`;
    },
  });
}

/** @param {Api.Status} status */
function sites(status) {
  const { site } = status;
  if (!site) return ui.empty(ui.sentence("There is no standby site, since `[ha.site]` is not set."));
  /** @type {Tone} */
  const tone = site.role === "serving" ? "good" : site.role === "standby" ? "info" : "bad";
  const switchSites = ui.button("Switch sites…", () => askToSwitchSites(site), { allowed: administers() });
  const own = ui.card(
    { title: `Site ${site.site}`, state: site.role ?? "unknown", tone },
    ui.note("this site"),
    h("p", ui.sentence(site.reason)),
    ui.facts(["Epoch", count(site.epoch)]),
  );
  const other = otherSiteCard(status, site, site.connected && site.role !== "deposed" && h("div.tools", switchSites));
  return h("div.cards", h("div", own), h("div", other));
}

/** @returns {Page} */
export function gatewaysPage() {
  /** @type {Feed<Api.Gateway[]>} */
  const senders = new Feed(() => "api/gateways");
  /** @type {Feed<Api.Receiver>} */
  const receiver = new Feed(() => "api/gateway-receiver");

  /** @param {Api.Status} status */
  function view(status) {
    /** @param {Api.Gateway[]} gateways */
    const cards = (gateways) =>
      gateways.length
        ? h("div.cards.many", brokenFirst(gateways, status.problems).map(senderCard))
        : ui.empty(ui.sentence("There are none. `baton gateway create` makes one."));
    const serves = siteServes(status);
    return [
      ui.pageHeading("Gateways and sites"),
      problemList(status.problems.filter((problem) => isAboutGateway(problem) || isAboutSite(problem))),
      ui.panel("Gateways to other sites", null, serves ? ui.fed(senders, cards) : onlyAtServingSite("gateways")),
      serves && ui.panel("Gateways from other sites", null, ui.fed(receiver, receiverView)),
      ui.panel("Standby site", null, sites(status)),
    ];
  }

  return { title: "Gateways and sites", feeds: [senders, receiver], view };
}
