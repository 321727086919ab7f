// The messages on a queue's page. Browsing leaves them in the queue.

import { ApiError, path, request, withQuery } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { age, asSentence, count, counted, size, time, words } from "../lib/format.js";
import { choose, chosen, connectionAddress } from "../lib/route.js";
import { administers } from "../lib/session.js";
import { report } from "../parts/actions.js";
import { chosenPage, stepper, table } from "../parts/table.js";
import * as ui from "../parts/widgets.js";
import { messageButtons, waitingIn } from "./queue_actions.js";

/** @import { Column } from "../parts/table.js" */

const PAGE_SIZE = 20;
// The API's limits.
const MAX_OFFSET = 10000;
const MAX_BODY_BYTES = 1024 * 1024;

const MAX_POLLED_BYTES = 4 * 1024 * 1024;
const MAX_SEARCH_MS = 300000;
const PREVIEW_LETTERS = 160;

const chosenState = () => chosen("state") || "waiting";
const chosenOffset = () => Math.min(MAX_OFFSET, (chosenPage() - 1) * PAGE_SIZE);

/** @param {Api.Message} message */
function preview({ body, body_encoding: encoding }) {
  if (encoding === "hex") return h("i", "binary");
  return body.trim() ? body.slice(0, PREVIEW_LETTERS) : h("i", "empty");
}

/** @param {Api.Message} message */
function stateCell({ state, holder, origin, due_at: dueAt, failed_deliveries: failures }) {
  const client = holder && ui.name(holder.client);
  return [
    state === "scheduled" && [ui.tag("scheduled", "info"), ui.note(`due ${time(dueAt)}`)],
    state === "in-flight" && ui.tag("in flight", "info"),
    holder &&
      ui.note(
        `for ${age(holder.held_seconds)}, at `,
        administers() ? ui.link(connectionAddress(holder.connection), client) : client,
      ),
    origin && [ui.tag(words(origin.cause), "warn"), ui.note("from ", ui.queueLink(origin.queue))],
    state === "waiting" && !origin && "waiting",
    failures > 0 && ui.note(counted(failures, "failed delivery", "failed deliveries")),
  ];
}

/** @param {Api.Message} message */
function headers(message) {
  /** @type {(label: string, value: string | null) => ui.Fact} */
  const given = (label, value) => value !== null && [label, ui.name(value)];
  const { origin } = message;
  return ui.facts(
    origin && ["Cause of death", [`${words(origin.cause)}, in `, ui.queueLink(origin.queue)]],
    given("Message ID", message.message_id),
    given("Correlation ID", message.correlation_id),
    given("Subject", message.subject),
    given("Reply to", message.reply_to),
    given("Content type", message.content_type),
    given("Group ID", message.group_id),
    ["Priority", String(message.priority)],
    given("Sent", message.sent_at),
    given("Due", message.due_at),
    given("Expires", message.expires_at),
    ["Failed deliveries", count(message.failed_deliveries)],
  );
}

/** @param {Api.Message} message */
function properties(message) {
  /** @type {ui.Fact[]} */
  const lines = Object.entries(message.properties).map(([name, value]) => [
    name,
    ui.name(typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  return lines.length ? ui.facts(...lines) : h("p.quiet", "None.");
}

/**
 * @param {string} name
 * @param {() => boolean} wanted Whether the page has messages at all.
 */
export function messageBrowser(name, wanted) {
  /** @type {Set<string>} */
  const opened = new Set();
  /** @type {Set<string>} */
  const ticked = new Set();
  /** @type {WeakMap<Api.Message, Api.Message>} The same messages, with more of their bodies. */
  const fuller = new WeakMap();

  /** @param {Record<string, number>} range */
  function target(range) {
    const holder = chosenState() === "in-flight" && { consumer: chosen("consumer"), connection: chosen("connection") };
    const fields = { state: chosenState(), selector: chosen("selector"), ...holder, ...range };
    return withQuery(path`api/queues/${name}/messages`, fields);
  }

  /**
   * A message must not vanish while it is being read. And a search, or a page of large messages, is too much
   * work to repeat unasked.
   * @returns {boolean}
   */
  const heldStill = () =>
    shown().some(({ id }) => opened.has(id) || ticked.has(id)) ||
    Boolean(chosen("selector")) ||
    shown().reduce((sum, message) => sum + message.body_bytes, 0) > MAX_POLLED_BYTES;
  // One more than a page tells whether there is a next page.
  /** @type {Feed<Api.Message[]>} */
  const feed = new Feed(() => (wanted() ? target({ offset: chosenOffset(), limit: PAGE_SIZE + 1 }) : null), {
    resting: heldStill,
    giveUpMs: MAX_SEARCH_MS,
  });
  const shown = () => feed.data?.slice(0, PAGE_SIZE) ?? [];

  /** @type {(set: Set<string>, ids: string[], on: boolean) => void} */
  function mark(set, ids, on) {
    for (const id of ids) on ? set.add(id) : set.delete(id);
    redraw();
  }

  /** @param {Api.Message} message */
  async function loadBody(message) {
    const range = { offset: chosenOffset() + shown().indexOf(message), limit: 1, max_body_bytes: MAX_BODY_BYTES };
    /** @type {Api.Message[] | ApiError} */
    const answer = await request("GET", target(range)).catch((error) => error);
    if (answer instanceof ApiError) return report({ text: asSentence(answer.message), tone: "bad" });
    if (answer[0]?.id !== message.id) return report({ text: "The queue has changed. Refresh the list.", tone: "bad" });
    fuller.set(message, answer[0]);
    redraw();
  }

  /** @type {(queue: Api.QueueDetail, message: Api.Message) => Content} */
  function detail(queue, message) {
    const { body, body_encoding: encoding, body_truncated: truncated } = fuller.get(message) ?? message;
    const more = !fuller.has(message) && ui.button("Show more", () => loadBody(message));
    return h(
      "div.stack",
      h(
        "div.columns",
        h("div", h("h3", "Headers"), headers(message)),
        h("div", h("h3", "Properties"), properties(message)),
      ),
      h(
        "div",
        h("h3", "Body ", h("span.quiet", size(message.body_bytes), encoding === "hex" && ", in hex")),
        h("pre", { tabIndex: 0 }, encoding === "hex" ? body.replaceAll(/../g, "$& ") : body),
      ),
      truncated && h("div.tools", h("span.quiet", "This is only the start of the body."), more),
      message.state !== "in-flight" && h("div.tools", messageButtons(queue, [message])),
    );
  }

  /** @type {(label: string, ids: string[]) => Content} */
  function tickBox(label, ids) {
    const checked = ids.every((id) => ticked.has(id));
    return h("input", { type: "checkbox", "aria-label": label, checked, onChange: () => mark(ticked, ids, !checked) });
  }

  /** @param {Api.Message} message */
  function messageCell(message) {
    const { id, state } = message;
    const onClick = () => mark(opened, [id], !opened.has(id));
    return h(
      "div.message",
      state !== "in-flight" && tickBox("Select this message", [id]),
      h(
        "button.opener",
        { type: "button", "aria-expanded": String(opened.has(id)), onClick },
        h("span", preview(message)),
      ),
    );
  }

  /** @type {(queue: Api.QueueDetail, found: Api.Message[]) => Content} */
  function list(queue, found) {
    const rows = shown();
    const offset = chosenOffset();
    const selected = rows.filter(({ id }) => ticked.has(id));
    const ids = rows.filter(({ state }) => state !== "in-flight").map(({ id }) => id);
    /** @type {Column<Api.Message>[]} */
    const columns = [
      { label: "Message", cell: messageCell },
      { label: "State", cell: stateCell },
      { label: "Sent", number: true, cell: (message) => time(message.sent_at) },
      { label: "Size", number: true, cell: (message) => size(message.body_bytes) },
    ];
    const still = heldStill() && [
      `Held still, as of ${time(feed.heardAt)}`,
      ui.button("Refresh", () => feed.refresh()),
    ];
    const range = rows.length ? `${count(offset + 1)}–${count(offset + rows.length)}` : "";
    return [
      h(
        "div.heading.selection",
        h(
          "div.tools",
          ids.length > 0 &&
            h(
              "label",
              tickBox("Select all on this page", ids),
              selected.length ? `${selected.length} selected` : "Select all",
            ),
          selected.length > 0 && messageButtons(queue, selected),
        ),
        h("div.tools.quiet", still),
      ),
      rows.length
        ? table({ rows, columns, key: ({ id }) => id, detail: (row) => opened.has(row.id) && detail(queue, row) })
        : ui.empty(
            `No ${offset ? "further " : ""}message ${chosen("selector") ? "that matches " : ""}is ${words(chosenState())}.`,
          ),
      stepper(range, offset / PAGE_SIZE + 1, found.length > PAGE_SIZE && offset < MAX_OFFSET),
    ];
  }

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  function search(event) {
    event.preventDefault();
    choose({ selector: String(new FormData(event.target).get("selector")).trim(), page: null });
  }

  /** @param {Api.QueueDetail} queue */
  function view(queue) {
    /** @type {[string, string][]} */
    const states = [
      ["waiting", `Waiting ${count(waitingIn(queue))}`],
      ["scheduled", `Scheduled ${count(queue.scheduled)}`],
      ["in-flight", `In flight ${count(queue.in_flight)}`],
    ];
    const anyHolder = { consumer: null, connection: null, page: null };
    const input = { name: "selector", type: "search", "aria-label": "Selector", defaultValue: chosen("selector") };
    const tools = [
      ui.choices("State", states, chosenState(), (state) => choose({ state, ...anyHolder })),
      h(
        "form.tools",
        { onSubmit: search },
        h("input", { ...input, placeholder: "Selector: region = 'eu'" }),
        h("button", { type: "submit" }, "Find"),
      ),
    ];
    const holder = ["consumer", "connection"].find(chosen);
    return ui.panel(
      "Messages",
      tools,
      holder &&
        h(
          "div.tools",
          `Only what ${holder} ${chosen(holder)} holds.`,
          ui.button("Show all", () => choose(anyHolder)),
        ),
      ui.fed(feed, (found) => list(queue, found)),
    );
  }

  return { feed, view };
}
