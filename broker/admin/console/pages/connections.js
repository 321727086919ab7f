import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, count, NONE, prefetch } from "../lib/format.js";
import { choose, chosen, connectionAddress } from "../lib/route.js";
import { onlyAtServingSite, siteServes } from "../parts/members.js";
import { filterBox, listQuery, pager, table } from "../parts/table.js";
import { button, choices, empty, fed, link, name, note, pageHeading, queueLink } from "../parts/widgets.js";
import { closeButton, protocolOf } from "./connection.js";

/** @type {[string, string][]} */
const PROTOCOLS = [
  ["", "All"],
  ["amqp", "AMQP"],
  ["core", "Core"],
];

/** @type {import("../parts/table.js").Column<Api.Connection>[]} */
const COLUMNS = [
  {
    label: "From",
    sort: "remote",
    cell: (each) => [link(connectionAddress(each.id), each.remote), note(protocolOf(each))],
  },
  { label: "User", sort: "user", cell: (each) => name(each.user ?? NONE) },
  { label: "Client ID", sort: "client_id", cell: (each) => name(each.client_id ?? NONE) },
  { label: "Age", sort: "age", number: true, cell: (each) => age(each.age_seconds) },
  { label: "Links", sort: "links", number: true, cell: (each) => count(each.links) },
  { label: "Prefetch", number: true, cell: prefetch },
  { label: "Unsettled", sort: "unsettled", number: true, cell: (each) => count(each.unsettled) },
  { label: "Held for", sort: "oldest_unsettled", number: true, cell: (each) => age(each.oldest_unsettled_seconds) },
  { label: "Stuck for", sort: "stuck", number: true, cell: (each) => age(each.stuck_seconds) },
  { label: "", number: true, cell: (each) => closeButton(each.id, each.remote) },
];

const narrowing = () => ({ protocol: chosen("protocol"), queue: chosen("queue") });

/** @param {Api.Page<Api.Connection>} list */
function listView(list) {
  const narrowed = chosen("filter") || Object.values(narrowing()).some(Boolean);
  if (!list.total) return empty(narrowed ? "No connection matches." : "No client is connected.");
  return [table({ rows: list.items, columns: COLUMNS, key: ({ id }) => id, defaultSort: "stuck" }), pager(list)];
}

/** @returns {Page} */
export function connectionsPage() {
  /** @type {Feed<Api.Page<Api.Connection>>} */
  const connections = new Feed(() => withQuery("api/connections", { ...listQuery(), ...narrowing() }));
  const showAll = () => choose({ queue: null, page: null });
  return {
    title: "Connections",
    feeds: [connections],
    view: (status) => [
      pageHeading(
        "Connections",
        choices("Protocol", PROTOCOLS, chosen("protocol"), (protocol) => choose({ protocol, page: null })),
        filterBox("Filter by address, user or client ID"),
      ),
      chosen("queue") &&
        h("div.tools", "Only those with a link to", queueLink(chosen("queue")), button("Show all", showAll)),
      h("section.panel", siteServes(status) ? fed(connections, listView) : onlyAtServingSite("connections")),
    ],
  };
}
