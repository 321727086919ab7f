import { h } from "../lib/dom.js";
import { Feed } from "../lib/feed.js";
import { ago, count, NONE, size, time } from "../lib/format.js";
import { statusFeed } from "../lib/session.js";
import { causeTag, stateOf, verdictTag } from "../parts/members.js";
import { chosenPage, pager, table } from "../parts/table.js";
import * as ui from "../parts/widgets.js";

/** @import { Column } from "../parts/table.js" */

const PAGE_SIZE = 25;

/** The list is asked for again only when this member's sequence is not its last. */
export function activationFeed() {
  /** @type {Feed<Api.Activation[]>} */
  const feed = new Feed(() => "api/journal/history", {
    resting: () => feed.data?.at(-1)?.sequence === statusFeed.data?.sequence,
  });
  return feed;
}

/** @param {Api.Report} report */
function memberCell(report) {
  const { state, tone } = stateOf(report);
  const lastKnown = !report.answering && report.heard_at && ui.note(`as last heard, ${ago(report.heard_at)}`);
  return [ui.name(report.name), ui.tag(state, tone), lastKnown];
}

/** @type {Column<Api.Report>[]} */
const COPY_COLUMNS = [
  { label: "Member", cell: memberCell },
  { label: "Verdict", cell: (report) => verdictTag(report.verdict) },
  { label: "Sequence", number: true, cell: (report) => count(report.sequence) },
  { label: "Last entry", number: true, cell: (report) => count(report.last_index) },
  { label: "Last write", number: true, cell: (report) => time(report.last_write_at) },
  { label: "Member ID", number: true, cell: (report) => report.member_id?.slice(0, 8) || NONE },
];

/** @param {Api.Journal} journal */
const ownJournal = (journal) => [
  h("p", verdictTag(journal.verdict), " ", ui.sentence(journal.advice)),
  ui.facts(
    ["Sequence", count(journal.sequence)],
    journal.quorum_sequence !== null && ["In ZooKeeper", count(journal.quorum_sequence)],
    ["Journal ID", journal.journal_id ?? NONE],
    ["Member ID", journal.member_id ?? NONE],
  ),
];

/** @param {Api.Status} status */
const diskFacts = ({ disk }) =>
  ui.facts(
    ["Journal", size(disk.journal_bytes)],
    ["Free", `${size(disk.free_bytes)} of ${size(disk.capacity_bytes)}`],
    disk.spare_bytes !== null && ["Spare room", size(disk.spare_bytes)],
    ["Reserve", size(disk.reserve_bytes)],
  );

/** @param {Api.Activation[]} history */
function activationList(history) {
  if (!history.length) return ui.empty("None yet.");
  const page = Math.min(chosenPage(), Math.ceil(history.length / PAGE_SIZE));
  const items = history.toReversed().slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  /** @type {Column<Api.Activation>[]} */
  const columns = [
    { label: "Member", cell: ({ member, cause }) => [ui.name(member), causeTag(cause)] },
    { label: "Sequence", number: true, cell: ({ sequence }) => count(sequence) },
    { label: "First entry", number: true, cell: (activation) => count(activation.first_index) },
    { label: "Time", number: true, cell: (activation) => time(activation.activated_at) },
  ];
  if (history.some(({ epoch }) => epoch > 0)) {
    columns.push({ label: "Epoch", number: true, cell: (each) => [count(each.epoch), ui.note(each.epoch_site)] });
  }
  return [
    table({ rows: items, columns, key: ({ sequence }) => sequence }),
    pager({ total: history.length, page, page_size: PAGE_SIZE, items }),
  ];
}

/** @returns {Page} */
export function journalPage() {
  /** @type {Feed<Api.Journal>} */
  const journal = new Feed(() => "api/journal");
  const activations = activationFeed();
  return {
    title: "Journal",
    feeds: [journal, activations],
    view: (status) => [
      ui.pageHeading("Journal"),
      ui.panel(
        "Copies",
        null,
        table({ rows: status.reports, columns: COPY_COLUMNS, key: (each) => each.member_id ?? each.name }),
      ),
      h(
        "div.columns",
        ui.panel("This member's journal", null, ui.fed(journal, ownJournal)),
        ui.panel("This member's disk", null, diskFacts(status)),
      ),
      ui.panel("Activations", null, ui.fed(activations, activationList)),
    ],
  };
}
