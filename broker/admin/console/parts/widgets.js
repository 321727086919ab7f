// The small pieces that pages are made of.

import { h } from "../lib/dom.js";
import { asSentence, rate, time } from "../lib/format.js";
import { queueAddress } from "../lib/route.js";

/** @import { Feed } from "../lib/feed.js" */
/** @typedef {[label: string, value: Content] | false | null | undefined | ""} Fact */

/** @type {(text: string, tone: Tone) => Content} The space keeps it apart when it is copied or read aloud. */
export const tag = (text, tone) => [" ", h("span.tag", { class: tone }, text)];

/**
 * A text that a user chose. It wraps, and is never cut short: long names often differ only at the end.
 * @param {string} text
 */
export const name = (text) => h("bdi.name", text);

/** @type {(href: string, ...content: Content[]) => Content} */
export const link = (href, ...content) => h("a", { href }, ...content);

/** @param {string} queue */
export const queueLink = (queue) => link(queueAddress(queue), name(queue));

/** @param {string} text From the member, with any commands in backticks. */
export const sentence = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

/** @type {(tone: Tone, ...content: Content[]) => Content} */
export const notice = (tone, ...content) => h("p.notice", { class: tone }, ...content);

/** @type {(...content: Content[]) => Content} */
export const empty = (...content) => h("p.empty", ...content);

/** @type {(...content: Content[]) => Content} */
export const note = (...content) => [" ", h("small", ...content)];

/**
 * @param {string} label
 * @param {() => void} onClick
 * @param {{ danger?: boolean, allowed?: boolean }} [options] `allowed` is false if the user lacks the right.
 */
export function button(label, onClick, { danger = false, allowed = true } = {}) {
  const title = allowed ? null : "You lack the right to do this";
  return h("button", { type: "button", class: danger && "danger", disabled: !allowed, title, onClick }, label);
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} current
 * @param {(value: string) => void} onPick
 */
export function choices(label, options, current, onPick) {
  const buttons = options.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === current), onClick: () => onPick(value) }, text),
  );
  return h("div.choices", { role: "group", "aria-label": label }, buttons);
}

/** @type {(title: Content, ...tools: Content[]) => Content} */
export const pageHeading = (title, ...tools) => h("div.heading", h("h1", title), h("div.tools", ...tools));

/** @type {(title: string, tools: Content, ...content: Content[]) => Content} */
export const panel = (title, tools, ...content) =>
  h("section.panel", { "aria-label": title }, h("div.heading", h("h2", title), h("div.tools", tools)), ...content);

/** @type {(style: string, list: Fact[]) => Content} */
const definitions = (style, list) =>
  h(
    "dl",
    { class: style },
    list.map((fact) => fact && h("div", h("dt", fact[0]), h("dd", fact[1]))),
  );

/** @type {(...list: Fact[]) => Content} A label and its value on each line. */
export const facts = (...list) => definitions("facts", list);

/** @type {(...list: Fact[]) => Content} A row of large numbers. */
export const figures = (...list) => definitions("figures", list);

/** @type {(about: { title: string, state: string, tone: Tone }, ...content: Content[]) => Content} */
export const card = ({ title, state, tone }, ...content) =>
  h(
    "article.card",
    { class: tone, "aria-label": title },
    h("div.heading", h("h3", name(title)), tag(state, tone)),
    ...content,
  );

/** @param {number} perSecond */
export function growth(perSecond) {
  const text = rate(perSecond);
  return perSecond > 0 && text !== "0" ? h("span.growing", `+${text}`) : text;
}

/**
 * Draws a feed's data. If that is not current, it says so, and greys it out.
 * @template Data
 * @param {Feed<Data>} feed
 * @param {(data: Data) => Content} draw
 */
export function fed(feed, draw) {
  const { data, error, stale } = feed;
  const cause = error ? sentence(asSentence(error.message)) : "The answer is overdue.";
  const asOf = data !== null && ` What is shown is from ${time(feed.heardAt)}.`;
  return h(
    "div.fed",
    stale && h("p.notice.warn.feed-note", { role: "status" }, cause, asOf),
    data === null ? !stale && empty("Loading…") : h("div.stack", { class: stale && "stale" }, draw(data)),
  );
}
