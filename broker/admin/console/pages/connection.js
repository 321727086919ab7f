import { path, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, count, counted, NONE, prefetch, time } from "../lib/format.js";
import { queueAddress, route } from "../lib/route.js";
import { administers } from "../lib/session.js";
import { ask } from "../parts/actions.js";
import { table } from "../parts/table.js";
import * as ui from "../parts/widgets.js";

/** @param {Api.Connection} connection */
export const protocolOf = ({ protocol, encrypted }) =>
  (protocol === "amqp" ? "AMQP" : "Core") + (encrypted ? ", TLS" : "");

/**
 * @param {Api.Id} id
 * @param {string} client
 */
export function closeButton(id, client) {
  const confirm = () =>
    ask({
      title: ["Close the connection of ", ui.name(client), "?"],
      text: "The messages that it holds go back to their queues, and its open transactions roll back. The client may connect again.",
      verb: "Close connection",
      danger: true,
      run: async () => {
        /** @type {{ unsettled: number }} */
        const answer = await request("DELETE", path`api/connections/${id}`);
        if (route().place === path`connections/${id}`) location.hash = "#/connections";
        return `Closed the connection. ${counted(answer.unsettled, "message")} went back.`;
      },
    });
  return ui.button("Close…", confirm, { allowed: administers(), danger: true });
}

/** @type {import("../parts/table.js").Column<Api.ConsumerLink>[]} */
const CONSUMER_COLUMNS = [
  {
    label: "Queue",
    cell: ({ queue, browsing, selector }) => [
      ui.queueLink(queue),
      browsing && ui.tag("browsing", "idle"),
      selector && ui.note(h("code", selector)),
    ],
  },
  { label: "Prefetch", number: true, cell: prefetch },
  {
    label: "Unsettled",
    number: true,
    cell: ({ queue, consumer, unsettled }) =>
      unsettled ? ui.link(queueAddress(queue, { state: "in-flight", consumer }), count(unsettled)) : "0",
  },
  { label: "Stuck for", number: true, cell: (consumer) => age(consumer.stuck_seconds) },
];

/** @param {Api.ConnectionDetail} connection */
function details(connection) {
  const { consumer_links: consumers, producer_links: producers } = connection;
  const addresses = producers.map(({ address }) => h("li", address === null ? "any address" : ui.queueLink(address)));
  return [
    h(
      "section.panel",
      ui.facts(
        ["From", connection.remote],
        ["Protocol", protocolOf(connection)],
        ["User", ui.name(connection.user ?? NONE)],
        ["Client ID", ui.name(connection.client_id ?? NONE)],
        ["Connected", `${time(connection.connected_at)}, ${age(connection.age_seconds)} ago`],
        ["Unsettled", count(connection.unsettled)],
      ),
    ),
    ui.panel(
      "Consumers",
      null,
      consumers.length
        ? table({ rows: consumers, columns: CONSUMER_COLUMNS, key: (each) => each.consumer })
        : ui.empty("None."),
    ),
    ui.panel("Producers", null, producers.length ? h("ul", addresses) : ui.empty("None.")),
  ];
}

/**
 * @param {string} id
 * @returns {Page}
 */
export function connectionPage(id) {
  /** @type {Feed<Api.ConnectionDetail>} */
  const connection = new Feed(() => path`api/connections/${id}`);
  return {
    title: `Connection ${id}`,
    feeds: [connection],
    view: () => [
      h("p.back", ui.link("#/connections", "Connections")),
      ui.pageHeading(["Connection ", ui.name(id)], connection.data && closeButton(id, connection.data.remote)),
      ui.fed(connection, details),
    ],
  };
}
