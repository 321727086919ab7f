import { ApiError, request } from "./api.js";
import { redraw } from "./dom.js";

// A feed whose answer takes longer than this is no longer shown as current.
const PATIENCE_MS = 1300;
// An answer that was slow to make is asked for less often, since it takes the live member's time.
const REST_PER_WORK = 4;
const MAX_REST_MS = 5000;

/** @type {Set<Feed<unknown>>} */
const running = new Set();

export function refreshAll() {
  for (const feed of running) feed.refresh();
}

/** Asks again wherever the page's address has changed the question. */
export function refreshChanged() {
  for (const feed of running) if (feed.changed) feed.refresh();
}

document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  for (const feed of running) if (feed.overdue) feed.refresh();
});

/**
 * Polls one URL, and knows whether its last answer is still current.
 * @template Data
 */
export class Feed {
  /** @type {Data | null} */
  data = null;
  /** @type {ApiError | null} */
  error = null;
  /** When `data` came. */
  heardAt = new Date(0);
  /** A newer answer should have come by now. */
  overdue = false;

  #target;
  #options;
  /** @type {string | null} */
  #asked = null;
  #answered = "";
  #request = new AbortController();
  #timer = 0;

  /**
   * @param {() => string | null} target Null while the page has no use for it.
   * @param {object} [options]
   * @param {number} [options.everyMs]
   * @param {number} [options.giveUpMs] When to drop a request, and ask anew.
   * @param {boolean} [options.urgent] It keeps its pace, in a hidden tab too.
   * @param {() => boolean} [options.resting] While this holds, it asks only when told to.
   */
  constructor(target, { everyMs = 2000, giveUpMs = 15000, urgent = false, resting = () => false } = {}) {
    this.#target = target;
    this.#options = { everyMs, giveUpMs, urgent, resting };
  }

  get stale() {
    return this.overdue || this.error !== null;
  }

  get changed() {
    return this.#asked !== this.#target();
  }

  start() {
    running.add(this);
    this.refresh();
  }

  /** Forgets the data too: the next user may not have the right to it. */
  stop() {
    running.delete(this);
    this.#cancel();
    this.data = this.error = null;
    this.overdue = false;
  }

  async refresh() {
    this.#cancel();
    const cancelled = this.#request.signal;
    const target = this.#target();
    const began = performance.now();
    this.#asked = target;
    if (target === null) return this.#wait(this.#options.everyMs);
    this.#timer = setTimeout(() => {
      this.overdue = true;
      redraw();
    }, PATIENCE_MS);

    const signal = AbortSignal.any([cancelled, AbortSignal.timeout(this.#options.giveUpMs)]);
    const outcome = await request("GET", target, { signal }).catch((error) => error);
    if (cancelled.aborted) return;
    this.#take(target, outcome);
    const { everyMs, urgent } = this.#options;
    const rest = urgent || this.error ? 0 : Math.min(MAX_REST_MS, REST_PER_WORK * (performance.now() - began));
    this.#wait(Math.max(everyMs, rest));
    redraw();
  }

  /**
   * @param {string} target
   * @param {Data | ApiError} outcome
   */
  #take(target, outcome) {
    this.overdue = false;
    if (outcome instanceof ApiError) {
      this.error = outcome;
      // The last answer is worth keeping through an outage, but not after a refusal, or for another question.
      if ((outcome.status >= 400 && outcome.status < 500) || target !== this.#answered) this.data = null;
      return;
    }
    this.error = null;
    this.data = outcome;
    this.heardAt = new Date();
    this.#answered = target;
  }

  /** @param {number} milliseconds */
  #wait(milliseconds) {
    const { everyMs, urgent, resting } = this.#options;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (!this.error && resting()) return this.#wait(everyMs);
      if (urgent || !document.hidden) return this.refresh();
      this.overdue = true;
    }, milliseconds);
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#request.abort();
    this.#request = new AbortController();
  }
}
