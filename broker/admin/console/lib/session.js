// What every page knows: who is logged in, and the status of the member that served the page.

import { request, TOKEN_KEY } from "./api.js";
import { Feed } from "./feed.js";

/** @type {Feed<Api.Status>} */
export const statusFeed = new Feed(() => "api/status", { everyMs: 1000, urgent: true });

/** @type {Feed<Api.Session>} */
export const sessionFeed = new Feed(() => "api/session", { everyMs: 10000 });

/** Whether the user may administer "#". The member checks each request all the same. */
export const administers = () => sessionFeed.data?.administers ?? false;

export const hasToken = () => localStorage.getItem(TOKEN_KEY) !== null;

export const dropToken = () => localStorage.removeItem(TOKEN_KEY);

/**
 * @param {string} user
 * @param {string} password
 */
export async function logIn(user, password) {
  /** @type {{ token: string }} */
  const answer = await request("POST", "api/session", { body: { user, password }, signal: AbortSignal.timeout(30000) });
  localStorage.setItem(TOKEN_KEY, answer.token);
}

/** The browser forgets the token at once, whether or not the member answers. */
export function logOut() {
  request("DELETE", "api/session").catch(() => {});
  dropToken();
}
