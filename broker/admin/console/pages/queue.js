// One queue, subscription or topic.

import { path, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, count, prefetch, rate, size } from "../lib/format.js";
import { chosen, connectionAddress, queueAddress } from "../lib/route.js";
import { administers } from "../lib/session.js";
import { historyCharts } from "../parts/charts.js";
import { onlyAtServingSite, siteServes } from "../parts/members.js";
import { isAboutQueue, problemList } from "../parts/problems.js";
import { table } from "../parts/table.js";
import * as ui from "../parts/widgets.js";
import { closeButton } from "./connection.js";
import { messageBrowser } from "./messages.js";
import { queueButtons } from "./queue_actions.js";
import { oldestAge, queueTable, queueTags, topicLink } from "./queues.js";

/** @import { Column } from "../parts/table.js" */

const MAX_CONSUMERS = 50;
const MAX_SUBSCRIPTIONS = 100;
const UNLIMITED_AT_ZERO = /^(max_(messages|bytes|deliveries|consumers|hold_time)|ring_size|time_to_live)$/;

/** @param {Api.QueueDetail} queue */
function consumers(queue) {
  if (!queue.clients.length) return ui.empty("No consumer is attached.");
  const longestFirst = queue.clients.toSorted((one, other) => (other.stuck_seconds ?? -1) - (one.stuck_seconds ?? -1));
  /** @param {Api.Consumer} consumer */
  const who = ({ client, connection, browsing, selector }) => [
    administers() ? ui.link(connectionAddress(connection), ui.name(client)) : ui.name(client),
    browsing && ui.tag("browsing", "idle"),
    selector && ui.note(h("code", selector)),
  ];
  /** @param {Api.Consumer} consumer */
  const held = ({ consumer, in_flight: inFlight }) =>
    inFlight ? ui.link(queueAddress(queue.name, { state: "in-flight", consumer }), count(inFlight)) : "0";
  /** @type {Column<Api.Consumer>[]} */
  const columns = [
    { label: "Client", cell: who },
    { label: "Prefetch", number: true, cell: prefetch },
    { label: "Unsettled", number: true, cell: held },
    { label: "Stuck for", number: true, cell: (consumer) => age(consumer.stuck_seconds) },
    { label: "", number: true, cell: (consumer) => closeButton(consumer.connection, consumer.client) },
  ];
  // The order stays while all are shown, so that a button does not move from under the pointer.
  const tooMany = queue.clients.length > MAX_CONSUMERS;
  const rows = tooMany ? longestFirst.slice(0, MAX_CONSUMERS) : queue.clients;
  const all = ui.link(withQuery("#/connections", { queue: queue.name }), "All their connections");
  return [
    table({ rows, columns, key: (consumer) => `${consumer.connection} ${consumer.consumer}` }),
    tooMany && ui.note(`The ${MAX_CONSUMERS} of ${count(queue.consumers)} that have held a message longest. `, all),
  ];
}

/** @param {Api.QueueDetail} queue */
function policy({ policy: fields, policy_sources: sources }) {
  /** @type {[string, Content][]} */
  const lines = Object.entries(fields ?? {}).map(([key, value]) => {
    const field = key.replace(/_seconds$/, "");
    let text = value === "" ? "none" : String(value);
    if (value === 0 && UNLIMITED_AT_ZERO.test(field)) text = "no limit";
    else if (value !== 0 && field !== key) text = `${value} s`;
    else if (field === "max_bytes") text = size(Number(value));
    const source = sources[field] ?? "settings";
    return [field, source === "settings" ? ui.name(text) : [h("b", ui.name(text)), ui.note(`set by ${source}`)]];
  });
  return h("div.policy", ui.facts(...lines));
}

/** @param {Api.Queue} queue */
const figures = (queue) =>
  ui.figures(
    ["Depth", count(queue.depth)],
    ["Growth /s", ui.growth(queue.growth)],
    ["In /s", rate(queue.in_rate)],
    ["Out /s", rate(queue.out_rate)],
    ["Consumers", count(queue.consumers)],
    ["Oldest", oldestAge(queue)],
    ["Size", size(queue.bytes)],
  );

/** @param {Api.Queue} queue */
const counters = (queue) =>
  ui.figures(
    ["Added", count(queue.added)],
    ["Delivered", count(queue.delivered)],
    ["Acknowledged", count(queue.acknowledged)],
    ["Expired", count(queue.expired)],
    ["Dead-lettered", count(queue.dead_lettered)],
    ["Dropped", count(queue.dropped)],
  );

/**
 * @param {string} name
 * @returns {Page}
 */
export function queuePage(name) {
  /** @type {Feed<Api.QueueDetail>} */
  const detail = new Feed(() => path`api/queues/${name}`);
  const isTopic = () => chosen("kind") === "topic" || detail.data?.kind === "topic";
  /** @type {Feed<Api.History>} */
  const history = new Feed(() => (isTopic() ? null : path`api/queues/${name}/history`), { everyMs: 4000 });
  /** @type {Feed<Api.Page<Api.Queue>>} */
  const subscriptions = new Feed(() =>
    isTopic() ? withQuery("api/queues", { kind: "subscription", filter: name, page_size: MAX_SUBSCRIPTIONS }) : null,
  );
  const messages = messageBrowser(name, () => !isTopic());
  const charts = historyCharts();

  /** @param {Api.Page<Api.Queue>} list */
  function subscriptionList({ items, total }) {
    const own = items.filter(({ address }) => address === name);
    const all = ui.link(withQuery("#/queues", { kind: "subscription", filter: name }), "All subscriptions");
    const more = total > items.length;
    if (!own.length && !more) return ui.empty("This topic has no subscription of its own.");
    return [queueTable(own), more && h("p", all)];
  }

  /** @param {Api.QueueDetail} queue */
  const topicView = (queue) => [
    queue.kind !== "topic" &&
      ui.notice("info", "There is also a ", ui.link(queueAddress(name), "queue"), " of this name."),
    ui.panel("Subscriptions", null, ui.fed(subscriptions, subscriptionList)),
  ];

  /** @param {Api.QueueDetail} queue */
  const queueView = (queue) => [
    h("section.panel", { "aria-label": "Traffic" }, figures(queue), ui.fed(history, charts)),
    ui.panel("Consumers", null, consumers(queue)),
    messages.view(queue),
    ui.panel("Policy", null, policy(queue)),
    ui.panel("Since the live member took over", null, counters(queue)),
  ];

  /** @param {Api.Status} status */
  function view(status) {
    if (!siteServes(status)) return [ui.pageHeading(ui.name(name)), onlyAtServingSite("queues")];
    // Where a queue and a topic share the name, the API acts on the queue.
    const queue = isTopic() && detail.data?.kind !== "topic" ? null : detail.data;
    return [
      h("p.back", ui.link("#/queues", "Queues")),
      ui.pageHeading([ui.name(name), queue && queueTags(queue)], queue && queueButtons(queue)),
      queue?.kind === "subscription" &&
        h(
          "p.quiet",
          "Subscription to ",
          topicLink(queue.address),
          queue.selector && [" where ", h("code", queue.selector)],
        ),
      queue?.kind === "queue" && queue.selector && h("p.quiet", "Takes messages where ", h("code", queue.selector)),
      problemList(status.problems.filter((problem) => isAboutQueue(problem) && problem.subject === name)),
      ui.fed(detail, isTopic() ? topicView : queueView),
    ];
  }

  return { title: name, feeds: [detail, history, subscriptions, messages.feed], view };
}
