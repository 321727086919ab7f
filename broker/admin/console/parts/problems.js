// The member's list of what is wrong. The console adds nothing to it, so that it agrees with status and metrics.

import { h } from "../lib/dom.js";
import { capitalised, count, counted, words } from "../lib/format.js";
import { choose, chosen, queueAddress } from "../lib/route.js";
import { button, link, name, sentence, tag } from "./widgets.js";

/** Other kinds read well as they are, such as "disk-full". */
const TITLES = new Map([
  ["too-few-copies", "Sends are held back"],
  ["single-copy", "Only one copy"],
  ["no-failover", "Failover is impossible"],
  ["zookeeper-away", "ZooKeeper away"],
  ["disk-low", "Disk nearly full"],
  ["gateway-parking", "Gateway parks messages"],
]);
// More would push the members off the screen.
const MAX_UNFOLDED = 6;
const QUEUE_KINDS = ["queue-full", "dead-letters", "consumer-stuck"];

/** @param {Api.Problem} problem */
export const problemTitle = ({ kind }) => TITLES.get(kind) ?? capitalised(words(kind));

/** @type {(problem: Api.Problem) => Tone} */
export const problemTone = ({ severity }) => (severity === "critical" ? "bad" : "warn");

/** @param {Api.Problem} problem */
export const isAboutQueue = ({ kind }) => QUEUE_KINDS.includes(kind);

/** @param {Api.Problem} problem */
export const isAboutGateway = ({ kind }) => kind.startsWith("gateway-");

/** @param {Api.Problem} problem */
export const isAboutSite = ({ kind }) => kind.startsWith("standby-");

/** @param {Api.Problem[]} problems Such as "1 critical problem and 2 warnings". */
export function problemCounts(problems) {
  const critical = problems.filter(({ severity }) => severity === "critical").length;
  const warnings = problems.length - critical;
  const parts = [critical && counted(critical, "critical problem"), warnings && counted(warnings, "warning")];
  return parts.filter(Boolean).join(" and ");
}

/** @param {Api.Problem} problem */
function subjectOf(problem) {
  if (problem.subject === null) return null;
  const subject = name(problem.subject);
  if (isAboutGateway(problem)) return link("#/gateways", subject);
  if (!isAboutQueue(problem)) return subject;
  return link(
    queueAddress(problem.subject, { state: problem.kind === "consumer-stuck" ? "in-flight" : null }),
    subject,
  );
}

/** @param {Api.Problem[]} problems */
export function problemList(problems) {
  if (!problems.length) return null;
  const all = chosen("problems") === "all";
  const items = (all ? problems : problems.slice(0, MAX_UNFOLDED)).map((problem) => {
    const subject = subjectOf(problem);
    const member = problem.member !== null && problem.member !== problem.subject && problem.member;
    return h(
      "li",
      { class: problemTone(problem) },
      h(
        "div.heading",
        h("h3", problemTitle(problem), subject && [": ", subject], member && h("span.quiet", " · ", name(member))),
        tag(problem.severity, problemTone(problem)),
      ),
      h("p", sentence(problem.cause)),
      h("p.remedy", h("b", "What to do: "), sentence(problem.remedy)),
    );
  });
  const label = all ? "Show the worst only" : `Show all ${count(problems.length)}`;
  return [
    h("ul.problems", { "aria-label": "Problems" }, items),
    problems.length > MAX_UNFOLDED &&
      h(
        "div.tools",
        button(label, () => choose({ problems: all ? null : "all" })),
      ),
  ];
}
