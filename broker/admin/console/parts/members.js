// The boxes for the members, ZooKeeper and the other site.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { age, ago, count, lag, NONE, time, words } from "../lib/format.js";
import { administers } from "../lib/session.js";
import { ask } from "./actions.js";
import { isAboutSite, problemTone } from "./problems.js";
import { button, card, empty, facts, link, name, note, tag } from "./widgets.js";

const MAX_BACKUPS = 4;

/** @type {Record<string, Tone>} */
const STATE_TONES = { live: "good", "in-sync": "info", standby: "info" };
/** @type {Record<string, Tone>} */
const VERDICT_TONES = {
  current: "good",
  standalone: "good",
  standby: "info",
  stale: "warn",
  empty: "warn",
  unknown: "warn",
};
/** @type {Record<string, Tone>} */
const CAUSE_TONES = {
  failover: "bad",
  forced: "bad",
  promoted: "bad",
  "backup-lost": "warn",
  "zookeeper-lost": "warn",
  "handover-failed": "warn",
};

/** @param {Api.Status} status */
export const siteServes = ({ site }) => site?.role !== "standby" && site?.role !== "deposed";

/** @param {Api.Status} status */
export const liveAnswers = ({ reports }) =>
  reports.some(({ answering, state }) => answering && (state === "live" || state === null));

/** @param {string} what */
export const onlyAtServingSite = (what) => empty(`Only the site that serves shows the ${what}.`);

/** @param {string | null} verdict */
export const verdictTag = (verdict) => (verdict === null ? NONE : tag(verdict, VERDICT_TONES[verdict] ?? "bad"));

/** @param {string} cause Of an activation. */
export const causeTag = (cause) => tag(words(cause), CAUSE_TONES[cause] ?? "info");

/** @type {(report: Api.Report) => { state: string, tone: Tone }} */
export function stateOf({ answering, state }) {
  if (!answering) return { state: "not answering", tone: "bad" };
  // The first release answers, but cannot report.
  if (state === null) return { state: "no report", tone: "idle" };
  return { state, tone: STATE_TONES[state] ?? "warn" };
}

/**
 * The same page at another member, which is taken to use TLS if this one does.
 * @param {string} admin
 */
export const consoleAddress = (admin) => `${location.protocol}//${admin}/${location.hash}`;

/** @param {string} to */
function askToSwitchOver(to) {
  ask({
    title: ["Switch over to ", name(to), "?"],
    text: "The live member hands over without losing a message. All clients are disconnected, and must connect again.",
    verb: "Switch over",
    run: async () => {
      /** @type {{ from: string, to: string }} */
      const answer = await request("POST", "api/switchover", { body: { to } });
      return `Switched over from ${answer.from} to ${answer.to}.`;
    },
  });
}

/**
 * @param {Api.Status} status
 * @param {Api.Report} report
 */
function memberCard(status, report) {
  /** @param {{ member_id: string } | null | undefined} other */
  const same = (other) => other?.member_id === report.member_id;
  const { answering, self, admin } = report;
  const live = answering && report.state === "live";
  const backup = answering ? status.backups.find(same) : undefined;
  const unfit = backup?.state === "in-sync" && !backup.can_take_over;
  const registration = status.members.find(same);
  const ports = self ? status.addresses : registration;
  const remarks = [
    report.role,
    self && "this console",
    same(status.zookeeper?.lock) && "has the lock",
    unfit && "cannot take over",
    answering && !live && !backup && status.backups.length >= MAX_BACKUPS && "spare",
    status.zookeeper?.connected && !registration && "not in ZooKeeper",
  ];
  const lastHeard = report.heard_at ? [ago(report.heard_at), report.state && `, as ${report.state}`] : "never";
  const { state, tone } = stateOf(report);
  return card(
    { title: report.name, state, tone: unfit ? "warn" : tone },
    note(remarks.filter(Boolean).join(" · ")),
    facts(
      !answering && ["Last heard", lastHeard],
      // A standby holds no sequence of its own.
      ["Sequence", report.state === "standby" ? NONE : count(report.sequence)],
      [
        "Last write",
        [time(report.last_write_at), report.last_index !== null && note(`entry ${count(report.last_index)}`)],
      ],
      ["Verdict", verdictTag(report.verdict)],
      backup && ["Replication", lag(backup)],
      live && ports?.amqp && ["AMQP", ports.amqp],
      live && ports?.core && ["Core", ports.core],
      !self && admin && ["Console", link(consoleAddress(admin), admin)],
    ),
    backup?.state === "in-sync" &&
      !unfit &&
      liveAnswers(status) &&
      h(
        "div.tools",
        button("Switch over…", () => askToSwitchOver(report.name), { allowed: administers() }),
      ),
  );
}

/** @param {Api.ZooKeeper} zookeeper */
function zooKeeperCard({ servers, connected, record, lock }) {
  return card(
    { title: "ZooKeeper", state: connected ? "connected" : "disconnected", tone: connected ? "good" : "warn" },
    note(connected ? "decides who is live" : "out of this member's reach; as last seen"),
    facts(
      ["Record", record ? [`sequence ${count(record.sequence)}, by `, name(record.member)] : "none"],
      ["Lock", lock ? name(lock.name) : "free"],
      ["Servers", servers.replaceAll(",", ", ")],
    ),
  );
}

/**
 * @param {Api.Status} status
 * @param {Api.Site} site
 * @param {Content} [tools]
 */
export function otherSiteCard({ partner, problems }, site, tools) {
  const title = site.other_site ? `Site ${site.other_site}` : "Other site";
  const problem = problems.find(isAboutSite);
  const tone = problem ? problemTone(problem) : site.connected ? "info" : "warn";
  if (site.role === "standby") {
    // Without a link a standby cannot know what the other site has written since.
    const unlinked = site.lag_seconds === null ? "lag unknown" : `up to ${age(site.lag_seconds)} behind`;
    return card(
      { title, state: site.connected ? "serving" : "not linked", tone },
      facts(site.connected && partner && ["Live there", name(partner.name)], [
        "This member",
        site.connected ? lag({ ...site, checkpoint: partner?.checkpoint }) : unlinked,
      ]),
      tools,
    );
  }
  // At the serving site, only the live member and its backups hear of the standby.
  if (!site.serving && site.role !== "deposed") return card({ title, state: "unknown", tone: "idle" });
  const standbys = site.standbys.toSorted((one, other) => one.name.localeCompare(other.name));
  /** @type {[string, Content][]} */
  const lags = standbys.map((standby) => [standby.name, `${standby.connected ? "" : "away, "}${lag(standby)}`]);
  const state = !standbys.length ? "not linked" : site.connected ? "standby" : "away";
  return card({ title, state, tone }, facts(...lags), tools);
}

/**
 * The members keep their places through a failover, in the order of their names.
 * @param {Api.Status} status
 */
export function memberCards(status) {
  return h(
    "div.cards",
    status.reports.map((report) => h("div", { key: report.member_id ?? report.name }, memberCard(status, report))),
    status.zookeeper && h("div", zooKeeperCard(status.zookeeper)),
    status.site && h("div", otherSiteCard(status, status.site)),
  );
}
