// Numbers and times as words. Times are in UTC, as in the logs and the commands. During an upgrade the live
// member may leave a newer figure out altogether, which is shown like null.

export const NONE = "–";

/** @param {number | null} number */
export const count = (number) => (typeof number !== "number" ? NONE : Math.round(number).toLocaleString("en-US"));

/**
 * @param {number} number
 * @param {string} one
 * @param {string} [many]
 */
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @param {number} perSecond */
export function rate(perSecond) {
  if (typeof perSecond !== "number") return NONE;
  const digits = Math.abs(perSecond) < 1 ? 2 : Math.abs(perSecond) < 10 ? 1 : 0;
  // Adding 0 turns -0 into 0.
  return (Number(perSecond.toFixed(digits)) + 0).toLocaleString("en-US");
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number | null} seconds */
export function age(seconds) {
  if (typeof seconds !== "number") return NONE;
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/**
 * Leaves out the date if it is today's.
 * @param {Api.Time | Date | null} when
 */
export function time(when) {
  if (when === null) return NONE;
  const date = new Date(when);
  // A client may set an expiry that no calendar reaches.
  if (Number.isNaN(date.getTime())) return String(when);
  const [day = "", clock = ""] = date.toISOString().split("T");
  return `${new Date().toISOString().startsWith(day) ? "" : `${day} `}${clock.slice(0, 8)} UTC`;
}

/** @param {Api.Time | Date} when */
export const ago = (when) => `${age(Math.max(1, (Date.now() - new Date(when).getTime()) / 1000))} ago`;

/** @param {string} name Such as "backup-lost". */
export const words = (name) => name.replaceAll(/[-_]/g, " ");

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text One of the API's errors, which have neither a capital nor a full stop. */
export const asSentence = (text) => capitalised(text) + (/[.?!]$/.test(text) ? "" : ".");

/** @param {Api.Lag} lag Of a backup, a standby member or a site. */
export function lag({ checkpoint, lag_entries: entries, lag_seconds: seconds }) {
  if (checkpoint) return `checkpoint ${size(checkpoint.done_bytes)} of ${size(checkpoint.total_bytes)}`;
  if (entries === null) return "lag unknown";
  if (entries === 0) return "up to date";
  return `${counted(entries, "entry", "entries")}${typeof seconds === "number" ? `, ${age(seconds)}` : ""} behind`;
}

/** @param {Api.Holding} holding */
export function prefetch({ prefetch: messages, prefetch_bytes: bytes }) {
  return messages === null && bytes !== null ? size(bytes) : count(messages);
}
