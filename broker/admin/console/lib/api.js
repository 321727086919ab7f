// Requests to the member that served the page. Every URL is relative, so that a proxy may add a prefix.

// Several members may be behind one proxy, and a token holds only at the member that gave it.
export const TOKEN_KEY = `baton token ${location.pathname}`;

export class ApiError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if no answer came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Raises "unauthorized" when the member asks for a login. */
export const apiEvents = new EventTarget();

/**
 * A template tag that encodes the names in a path.
 * @param {TemplateStringsArray} parts
 * @param {Api.Id[]} names
 */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

/**
 * @param {string} start
 * @param {Record<string, string | number | null>} fields Empty ones are left out.
 */
export function withQuery(start, fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== "");
  const query = given.map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`);
  return query.length ? `${start}?${query.join("&")}` : start;
}

/**
 * A 64-bit property, such as an order number, stays a text: as a number it would lose its last digits.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
const exactly = (_key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;

/**
 * @template Answer
 * @param {string} method
 * @param {string} target
 * @param {{ body?: object, signal?: AbortSignal }} [options]
 * @returns {Promise<Answer>}
 */
export async function request(method, target, { body, signal } = {}) {
  // A browser resolves these as in a file's path, so the request would reach something else.
  if (/^[^?]*\/\.\.?(\/|\?|$)/.test(target)) {
    throw new ApiError(400, 'a browser cannot ask for the names "." and "..": use the `baton` command');
  }
  const token = localStorage.getItem(TOKEN_KEY);
  // With X-Requested-With, a 401 does not bring up the browser's own login dialog.
  const headers = new Headers({ "X-Requested-With": "fetch" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (body) headers.set("Content-Type", "application/json");

  let response;
  let answer;
  try {
    // fetch refuses the user:password@ that the page's own address may have.
    const url = new URL(target, location.origin + location.pathname);
    response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
    answer = JSON.parse(await response.text(), exactly);
  } catch {
    throw new ApiError(0, response?.ok === false ? `a proxy answered ${response.status}` : "no answer came");
  }
  if (response.ok) return answer;
  if (response.status === 401 && token === localStorage.getItem(TOKEN_KEY)) {
    apiEvents.dispatchEvent(new Event("unauthorized"));
  }
  throw new ApiError(response.status, answer.message ?? `the answer was ${response.status}`);
}
