import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { ago, count, rate, size, time } from "../lib/format.js";
import { choose, chosen } from "../lib/route.js";
import { historyCharts } from "../parts/charts.js";
import { causeTag, liveAnswers, memberCards, onlyAtServingSite, siteServes } from "../parts/members.js";
import { problemCounts, problemList, problemTone } from "../parts/problems.js";
import { table } from "../parts/table.js";
import { choices, empty, fed, figures, link, name, note, notice, panel, sentence } from "../parts/widgets.js";
import { gatewaySummary } from "./gateways.js";
import { activationFeed } from "./journal.js";
import { NO_QUEUES, QUEUE_COLUMNS } from "./queues.js";

const MAX_QUEUES = 6;
const MAX_ACTIVATIONS = 5;

/** @type {(status: Api.Status) => [text: string, tone: Tone]} */
function serviceOf(status) {
  const { site, copies } = status;
  if (site?.role === "deposed") return ["This site is deposed, and does not serve", "bad"];
  if (site?.role === "standby") {
    if (!site.connected) return ["Standby site, not following the other site", "warn"];
    return status.ready ? [`Standing by for site ${site.other_site}`, "good"] : ["Standby site, catching up", "warn"];
  }
  if (!status.zookeeper) return status.serving ? ["Serving from one copy", "good"] : ["Not serving", "bad"];
  if (copies > 0 && !liveAnswers(status)) return ["The live member is not answering", "bad"];
  if (copies > 0 && copies < status.min_copies) {
    return [`Sends are held back, with ${copies} of ${status.min_copies} copies in sync`, "bad"];
  }
  const silent = status.reports.find(({ answering }) => !answering);
  if (copies > 1 && silent) return [`Serving, but ${silent.name} is not answering`, "warn"];
  if (copies > 1) return [`Serving, with ${["two", "three", "four", "five"][copies - 2]} synced copies`, "good"];
  if (status.serving) return ["Serving, with no backup in sync", "warn"];
  if (status.state === "syncing") return ["The backup is catching up", "warn"];
  return liveAnswers(status)
    ? ["Another member serves, and this one waits", "info"]
    : ["No live member is in reach", "bad"];
}

/**
 * The headline is green only while the list of problems is empty.
 * @param {Api.Status} status
 */
function health(status) {
  const [service, serviceTone] = serviceOf(status);
  const [worst] = status.problems;
  const allIsWell = serviceTone === "good" && status.reports.every(({ state }) => state !== null);
  return h(
    "section.panel.health",
    { "aria-label": "Health", class: worst && serviceTone !== "bad" ? problemTone(worst) : serviceTone },
    h(
      "div",
      h("h1", { "aria-live": "polite" }, worst ? problemCounts(status.problems) : service),
      h("p.quiet", worst ? `${service}. ` : allIsWell && "No problems. ", sentence(status.reason)),
    ),
    problemList(status.problems),
  );
}

/**
 * @param {Api.Status} status
 * @param {Api.Sample | undefined} now
 */
function totals({ copies, min_copies: minCopies, zookeeper, site, disk }, now) {
  return figures(
    now && ["Messages queued", count(now.depth)],
    now && ["In /s", rate(now.in_rate)],
    now && ["Out /s", rate(now.out_rate)],
    zookeeper && copies > 0 && ["Copies in sync", `${copies} (min ${minCopies})`],
    site && ["Epoch", count(site.epoch)],
    ["Journal here", size(disk.journal_bytes)],
    ["Disk free here", size(disk.free_bytes)],
  );
}

/** @param {Api.Activation[]} history */
function latestActivations(history) {
  const items = history.slice(-MAX_ACTIVATIONS).map(({ sequence, member, cause, activated_at: at }) => {
    const when = note(`sequence ${count(sequence)} · ${time(at)} · ${ago(at)}`);
    return h("li", { key: sequence }, h("b", name(member)), causeTag(cause), when);
  });
  return items.length ? h("ol.timeline", items.reverse()) : empty("None yet.");
}

/** @returns {Page} */
export function overviewPage() {
  const sort = () => chosen("sort") || "growth";
  /** @type {Feed<Api.Page<Api.Queue>>} */
  const queues = new Feed(() => withQuery("api/queues", { sort: sort(), page_size: MAX_QUEUES }));
  /** @type {Feed<Api.History>} */
  const history = new Feed(() => "api/history");
  /** @type {Feed<Api.Gateway[]>} */
  const gateways = new Feed(() => "api/gateways");
  const activations = activationFeed();
  const charts = historyCharts();

  function topQueues() {
    const { name, depth, growth, consumers, oldest } = QUEUE_COLUMNS;
    const columns = [name, depth, growth, consumers, oldest];
    /** @type {[string, string][]} */
    const orders = [
      ["growth", "Growing"],
      ["depth", "Deepest"],
      ["oldest_age", "Oldest"],
    ];
    return panel(
      "Queues",
      choices("Order", orders, sort(), (picked) => choose({ sort: picked })),
      fed(queues, ({ items, total }) =>
        total
          ? [
              table({ rows: items, columns, key: (queue) => `${queue.kind} ${queue.name}` }),
              total > items.length &&
                h("p", link(withQuery("#/queues", { sort: sort() }), `All ${count(total)} queues`)),
            ]
          : empty(sentence(NO_QUEUES)),
      ),
    );
  }

  /** @param {Api.Status} status */
  function view(status) {
    const serves = siteServes(status);
    const traffic = serves ? fed(history, (data) => [totals(status, data.samples.at(-1)), charts(data)]) : null;
    return [
      health(status),
      status.upgrade && notice("info", sentence(status.upgrade.advice)),
      h("section", { "aria-label": "Members" }, memberCards(status)),
      serves &&
        Boolean(gateways.data?.length) &&
        panel(
          "Gateways",
          link("#/gateways", "Details"),
          fed(gateways, (data) => gatewaySummary(data, status.problems)),
        ),
      panel(serves ? "Traffic" : "Storage", null, (!serves || !history.data) && totals(status, undefined), traffic),
      h(
        "div.columns.uneven",
        serves ? topQueues() : panel("Queues", null, onlyAtServingSite("queues")),
        panel("Activations", link("#/journal", "All"), fed(activations, latestActivations)),
      ),
    ];
  }

  return { title: "Overview", feeds: [queues, history, gateways, activations], view };
}
