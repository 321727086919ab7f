import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, count, NONE, rate, size } from "../lib/format.js";
import { choose, chosen, queueAddress } from "../lib/route.js";
import { onlyAtServingSite, siteServes } from "../parts/members.js";
import { filterBox, listQuery, pager, table } from "../parts/table.js";
import { choices, empty, fed, growth, link, name, note, pageHeading, sentence, tag } from "../parts/widgets.js";

/** @import { Column } from "../parts/table.js" */

export const NO_QUEUES = "There are no queues yet. Try `baton send orders hello`.";

/** @type {[string, string][]} */
const KINDS = [
  ["", "All"],
  ["queue", "Queues"],
  ["topic", "Topics"],
  ["subscription", "Subscriptions"],
];

/**
 * The address says "topic", since a queue may have the same name.
 * @param {string} topic
 */
export const topicLink = (topic) => link(queueAddress(topic, { kind: "topic" }), name(topic));

/** @param {Api.Queue} queue */
export const queueTags = ({ kind, temporary, paused, full }) => [
  kind === "topic" && tag("topic", "idle"),
  temporary && tag("temporary", "idle"),
  paused && tag("paused", "warn"),
  full && tag("full", "bad"),
];

/** @param {Api.Queue} queue */
const nameCell = (queue) => [
  queue.kind === "topic" ? topicLink(queue.name) : link(queueAddress(queue.name), name(queue.name)),
  queueTags(queue),
  queue.kind === "subscription" && note("subscription to ", name(queue.address)),
];

/** @param {Api.Queue} queue */
export const oldestAge = (queue) => (queue.depth > queue.scheduled ? age(queue.oldest_age_seconds) : NONE);

/** @type {(label: string, sort: string, cell: (queue: Api.Queue) => Content) => Column<Api.Queue>} */
const figure = (label, sort, cell) => ({ label, sort, cell, number: true });

export const QUEUE_COLUMNS = {
  name: { label: "Name", sort: "name", cell: nameCell },
  depth: figure("Depth", "depth", (queue) => count(queue.depth)),
  growth: figure("Growth /s", "growth", (queue) => growth(queue.growth)),
  in: figure("In /s", "in_rate", (queue) => rate(queue.in_rate)),
  out: figure("Out /s", "out_rate", (queue) => rate(queue.out_rate)),
  inFlight: figure("In flight", "in_flight", (queue) => count(queue.in_flight)),
  scheduled: figure("Scheduled", "scheduled", (queue) => count(queue.scheduled)),
  consumers: figure("Consumers", "consumers", (queue) => count(queue.consumers)),
  oldest: figure("Oldest", "oldest_age", oldestAge),
  size: figure("Size", "bytes", (queue) => size(queue.bytes)),
};

/** @type {(rows: Api.Queue[], defaultSort?: string) => Content} */
export const queueTable = (rows, defaultSort) =>
  table({ rows, columns: Object.values(QUEUE_COLUMNS), key: (queue) => `${queue.kind} ${queue.name}`, defaultSort });

/** @param {Api.Page<Api.Queue>} list */
function listView(list) {
  if (list.total) return [queueTable(list.items, "name"), pager(list)];
  return empty(chosen("filter") || chosen("kind") ? "Nothing matches." : sentence(NO_QUEUES));
}

/** @returns {Page} */
export function queuesPage() {
  /** @type {Feed<Api.Page<Api.Queue>>} */
  const queues = new Feed(() => withQuery("api/queues", { ...listQuery(), kind: chosen("kind") }));
  return {
    title: "Queues",
    feeds: [queues],
    view: (status) => [
      pageHeading(
        "Queues",
        choices("Kind", KINDS, chosen("kind"), (kind) => choose({ kind, page: null })),
        filterBox("Filter by name"),
      ),
      h("section.panel", siteServes(status) ? fed(queues, listView) : onlyAtServingSite("queues")),
    ],
  };
}
