// What can be done to a queue, and to its messages.

import { ApiError, path, request } from "../lib/api.js";
import { count, counted } from "../lib/format.js";
import { chosen } from "../lib/route.js";
import { act, ask } from "../parts/actions.js";
import { button, name } from "../parts/widgets.js";

/** @import { Field } from "../parts/actions.js" */
/** @typedef {(field: string) => string} Values */

/** @type {Field} */
const TARGET = { name: "to", label: "To the queue", required: true };
const FOR_GOOD = "This cannot be undone.";
const RETRY = "Each goes back to the queue that it came from.";

/** @type {(queue: Api.QueueDetail, right: Api.Right) => boolean} */
export const may = (queue, right) => queue.may?.[right] ?? true;

/** @param {Api.Queue} queue */
export const waitingIn = (queue) => Math.max(0, queue.depth - queue.in_flight - queue.scheduled);

/**
 * It starts with the selector of the list of messages, so that the action takes what the user was looking at.
 * @returns {Field}
 */
const selectorField = () => ({
  name: "selector",
  label: "Only those that match this selector",
  value: chosen("selector"),
  hint: "Leave it empty to take all.",
});

/**
 * @param {Api.Queue} queue
 * @param {"purge" | "move" | "retry"} command
 * @param {Values} value
 * @returns {Promise<{ purged: number, moved: number, retried: number }>}
 */
function takeAll(queue, command, value) {
  const body = { selector: value("selector").trim() || null, to: value("to") || undefined };
  return request("POST", path`api/queues/${queue.name}/${command}`, { body });
}

/** @param {Api.Queue} queue */
const askToPurge = (queue) =>
  ask({
    title: ["Purge ", name(queue.name), "?"],
    text: `This deletes the waiting messages, now ${count(waitingIn(queue))}, and without a selector the scheduled ones too, now ${count(queue.scheduled)}. ${FOR_GOOD}`,
    fields: [selectorField()],
    verb: "Purge",
    danger: true,
    run: async (value) => `Purged ${counted((await takeAll(queue, "purge", value)).purged, "message")}.`,
  });

/** @param {Api.Queue} queue */
const askToMoveAll = (queue) =>
  ask({
    title: ["Move the messages of ", name(queue.name), "?"],
    text: `This moves the waiting messages, now ${count(waitingIn(queue))}.`,
    fields: [TARGET, selectorField()],
    verb: "Move",
    run: async (value) => `Moved ${counted((await takeAll(queue, "move", value)).moved, "message")} to ${value("to")}.`,
  });

/** @param {Api.Queue} queue */
const askToRetryAll = (queue) =>
  ask({
    title: ["Retry the messages of ", name(queue.name), "?"],
    text: `This takes the dead, expired and parked ones among the waiting messages, now ${count(waitingIn(queue))}. ${RETRY}`,
    fields: [selectorField()],
    verb: "Retry",
    run: async (value) => `Retried ${counted((await takeAll(queue, "retry", value)).retried, "message")}.`,
  });

/** @param {Api.Queue} queue */
const askToDelete = (queue) =>
  ask({
    title: [`Delete the ${queue.kind} `, name(queue.name), "?"],
    text:
      queue.kind === "topic"
        ? `Its subscriptions and all their messages go with it. ${FOR_GOOD}`
        : `Its messages, now ${count(queue.depth)}, go with it, and its consumers are detached. ${FOR_GOOD}`,
    verb: "Delete",
    danger: true,
    run: async () => {
      /** @type {{ deleted: number }} */
      const answer = await request("DELETE", path`api/queues/${queue.name}`);
      location.hash = "#/queues";
      return `Deleted ${queue.name}, with ${counted(answer.deleted, "message")}.`;
    },
  });

/** @param {Api.Queue} queue */
const askToSend = (queue) =>
  ask({
    title: ["Send a message to ", name(queue.name)],
    text: "Consumers get it like any other message.",
    fields: [
      { name: "body", label: "Body", lines: 5 },
      { name: "properties", label: "Properties", lines: 2, hint: "One name=value on each line." },
    ],
    verb: "Send",
    run: async (value) => {
      const lines = value("properties").split("\n");
      const body = { body: value("body"), properties: lines.map((line) => line.trim()).filter(Boolean) };
      await request("POST", path`api/queues/${queue.name}/messages`, { body });
      return `Sent a message to ${queue.name}.`;
    },
  });

/** @param {Api.Queue} queue */
const togglePause = (queue) =>
  act(async () => {
    await request("POST", path`api/queues/${queue.name}/${queue.paused ? "resume" : "pause"}`);
    return queue.paused ? `Resumed ${queue.name}.` : `Paused ${queue.name}. It takes messages, and delivers none.`;
  });

/** @param {Api.QueueDetail} queue */
export function queueButtons(queue) {
  const allowed = may(queue, "administer");
  return [
    button("Send…", () => askToSend(queue), { allowed: may(queue, "send") }),
    queue.kind !== "topic" && [
      button(queue.paused ? "Resume" : "Pause", () => togglePause(queue), { allowed }),
      button("Retry all…", () => askToRetryAll(queue), { allowed }),
      button("Move all…", () => askToMoveAll(queue), { allowed }),
      button("Purge…", () => askToPurge(queue), { allowed, danger: true }),
    ],
    button(`Delete ${queue.kind}…`, () => askToDelete(queue), { allowed: may(queue, "delete"), danger: true }),
  ];
}

/**
 * The buttons for some chosen messages.
 * @param {Api.QueueDetail} queue
 * @param {Api.Message[]} messages
 */
export function messageButtons(queue, messages) {
  const these = messages.length === 1 ? "this message" : `these ${messages.length} messages`;

  /**
   * One that has gone, or that a consumer has taken meanwhile, does not hold up the others.
   * @param {string} done
   * @param {(target: string) => Promise<unknown>} take
   */
  async function takeEach(done, take) {
    /** @type {ApiError[]} */
    const refusals = [];
    let taken = 0;
    for (const { id } of messages) {
      try {
        await take(path`api/queues/${queue.name}/messages/${id}`);
        taken += 1;
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        refusals.push(error);
        if (error.status !== 404 && error.status !== 409) break;
      }
    }
    const last = refusals.at(-1);
    if (!last) return `${done} ${counted(taken, "message")}.`;
    throw taken ? new ApiError(last.status, `${done} only ${taken} of ${messages.length}: ${last.message}`) : last;
  }

  const retry = () =>
    ask({
      title: `Retry ${these}?`,
      text: RETRY,
      verb: "Retry",
      run: () => takeEach("Retried", (target) => request("POST", `${target}/retry`)),
    });
  const move = () =>
    ask({
      title: `Move ${these}?`,
      text: ["From ", name(queue.name), "."],
      fields: [TARGET],
      verb: "Move",
      run: (value) => takeEach("Moved", (target) => request("POST", `${target}/move`, { body: { to: value("to") } })),
    });
  const remove = () =>
    ask({
      title: `Delete ${these}?`,
      text: ["From ", name(queue.name), `. ${FOR_GOOD}`],
      verb: "Delete",
      danger: true,
      run: () => takeEach("Deleted", (target) => request("DELETE", target)),
    });

  const allowed = may(queue, "administer");
  return [
    messages.some(({ origin }) => origin) && button("Retry…", retry, { allowed }),
    button("Move…", move, { allowed }),
    button("Delete…", remove, { allowed, danger: true }),
  ];
}
