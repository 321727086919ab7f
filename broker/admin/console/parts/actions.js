// Runs what a user asks for, after a dialog if it needs one, and says how it went.

import { ApiError, request } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { refreshAll } from "../lib/feed.js";
import { asSentence } from "../lib/format.js";
import { button, note, sentence } from "./widgets.js";

const SUCCESS_SHOWN_MS = 8000;
const PROBE_MS = 3000;

/**
 * @typedef {(value: (field: string) => string) => Promise<string>} Run Gives the sentence that reports success.
 *
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [value]
 * @property {string} [hint]
 * @property {boolean} [required]
 * @property {number} [lines]
 *
 * @typedef {object} Question
 * @property {Content} title
 * @property {Content} text What will happen.
 * @property {string} verb On the button that confirms.
 * @property {boolean} [danger]
 * @property {Field[]} [fields]
 * @property {Run} run
 */

/** @type {{ question: Question, busy: boolean, error: string } | null} */
let open = null;
/** @type {HTMLDialogElement | null} */
let dialog = null;
/** @type {{ text: string, tone: Tone } | null} */
let outcome = null;
let outcomeTimer = 0;

/** @param {{ text: string, tone: Tone } | null} next A failure stays until it is dismissed. */
export function report(next) {
  outcome = next;
  clearTimeout(outcomeTimer);
  if (next?.tone === "good") outcomeTimer = setTimeout(() => report(null), SUCCESS_SHOWN_MS);
  redraw();
}

/**
 * @param {() => Promise<string>} run
 * @returns {Promise<{ text: string, tone: Tone }>}
 */
async function attempt(run) {
  // A frozen member would carry the request out whenever it wakes, perhaps hours later.
  const probe = await request("GET", "api/session", { signal: AbortSignal.timeout(PROBE_MS) }).catch((error) => error);
  if (probe instanceof ApiError)
    return { text: `Nothing was sent, since a check of this member failed: ${probe.message}.`, tone: "bad" };
  try {
    return { text: await run(), tone: "good" };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const unknown = error.status === 0 || error.status === 504;
    const advice = unknown ? " It may have been done all the same: check before you repeat it." : "";
    return { text: asSentence(error.message) + advice, tone: "bad" };
  } finally {
    refreshAll();
  }
}

/** @param {() => Promise<string>} run Something that puts no data at stake. */
export async function act(run) {
  report(await attempt(run));
}

/** @param {Question} question */
export function ask(question) {
  open = { question, busy: false, error: "" };
  report(null);
}

export function closeDialog() {
  // Closing, unlike removing, gives the focus back to the button that opened it.
  dialog?.close();
  open = null;
  redraw();
}

/** @param {SubmitEvent & { target: HTMLFormElement }} event */
async function submit(event) {
  event.preventDefault();
  const mine = open;
  if (!mine || mine.busy) return;
  const values = new FormData(event.target);
  Object.assign(mine, { busy: true, error: "" });
  redraw();
  const result = await attempt(() => mine.question.run((field) => String(values.get(field) ?? "")));
  if (open === mine && result.tone === "bad") {
    Object.assign(mine, { busy: false, error: result.text });
    return redraw();
  }
  if (open === mine) closeDialog();
  report(result);
}

/** @param {HTMLDialogElement | null} element */
function attach(element) {
  dialog = element;
  // It is not in the document yet.
  if (element) queueMicrotask(() => element.showModal());
}

/** @param {Field} field */
function formField({ name, label, value = "", hint, required = false, lines }) {
  const attributes = { name, required, defaultValue: value, autocomplete: "off", autocapitalize: "off" };
  const input = lines ? h("textarea", { ...attributes, rows: lines }) : h("input", attributes);
  return h("label", label, input, hint && note(hint));
}

export function dialogView() {
  if (!open) return null;
  const { question, busy, error } = open;
  const style = question.danger ? "primary danger" : "primary";
  // The first control gets the focus. Without fields that is Cancel, so a stray Enter does no harm.
  const form = h(
    "form.stack",
    { onSubmit: submit },
    h("h2", { id: "question" }, question.title),
    h("p", question.text),
    question.fields?.map(formField),
    error && h("p.notice.bad", { role: "alert" }, sentence(error)),
    h(
      "div.tools",
      button(busy ? "Close" : "Cancel", closeDialog),
      h("button", { type: "submit", class: style, "aria-disabled": String(busy) }, busy ? "Working…" : question.verb),
    ),
  );
  return h("dialog", { ref: attach, onCancel: closeDialog, "aria-labelledby": "question" }, form);
}

export function outcomeView() {
  const shown = outcome && [h("span", sentence(outcome.text)), button("Dismiss", () => report(null))];
  return h("div.outcome", { role: "status" }, outcome && h("p.notice", { class: outcome.tone }, shown));
}
