// A page's address is #/SECTION/NAME?QUERY. All that a user chooses on a page is in the query, so that the
// address can be reloaded or passed on.

import { path, withQuery } from "./api.js";
import { redraw } from "./dom.js";
import { refreshChanged } from "./feed.js";

const TYPING_PAUSE_MS = 200;
let typing = 0;

function split() {
  const [place = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { place, query: new URLSearchParams(query.join("?")) };
}

/** @returns {{ place: string, section: string, name: string }} */
export function route() {
  const { place } = split();
  const [section = "", ...rest] = place.split("/");
  try {
    return { place, section, name: decodeURIComponent(rest.join("/")) };
  } catch {
    // A lone % in an address that was typed by hand.
    return { place, section, name: rest.join("/") };
  }
}

/** @param {string} field */
export const chosen = (field) => split().query.get(field) ?? "";

/**
 * @param {Record<string, string | number | null>} changes
 * @param {{ typed?: boolean }} [how] The member is asked about a typed text only after a pause.
 */
export function choose(changes, { typed = false } = {}) {
  const { place, query } = split();
  history.replaceState(null, "", withQuery(`#/${place}`, { ...Object.fromEntries(query), ...changes }));
  clearTimeout(typing);
  if (typed) typing = setTimeout(refreshChanged, TYPING_PAUSE_MS);
  else refreshChanged();
  redraw();
}

/**
 * @param {string} name
 * @param {Record<string, string | number | null>} [query]
 */
export const queueAddress = (name, query = {}) => withQuery(path`#/queues/${name}`, query);

/** @param {Api.Id} id */
export const connectionAddress = (id) => path`#/connections/${id}`;
