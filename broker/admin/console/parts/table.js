// Tables, and the controls of a list that the member sorts, filters and pages.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { choose, chosen } from "../lib/route.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Content} cell
 * @property {boolean} [number] It is aligned to the right, and sorted with the largest first.
 * @property {string} [sort] The API's name for sorting by it.
 */

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string | undefined} defaultSort
 */
function header({ label, number, sort }, defaultSort) {
  const style = number ? "number" : "";
  if (!sort || !defaultSort) return h("th", { scope: "col", class: style }, label);
  const active = (chosen("sort") || defaultSort) === sort;
  const usual = number ? "descending" : "ascending";
  const order = chosen("order") || usual;
  const next = !active ? usual : order === "ascending" ? "descending" : "ascending";
  const onClick = () => choose({ sort, order: next === usual ? null : next, page: null });
  return h(
    "th.sortable",
    { scope: "col", class: style, "aria-sort": active ? order : null },
    h("button", { type: "button", onClick }, label),
  );
}

/**
 * On a narrow screen each row becomes a block, in which the cells show their own labels.
 * @template Row
 * @param {object} table
 * @param {Row[]} table.rows
 * @param {Column<Row>[]} table.columns
 * @param {(row: Row, index: number) => Api.Id} table.key Identifies a row from one redraw to the next.
 * @param {string} [table.defaultSort] Makes the headers buttons that sort.
 * @param {(row: Row) => Content} [table.detail] What to show beneath a row, if anything.
 */
export function table({ rows, columns, key, defaultSort, detail }) {
  const headers = columns.map((column) => header(column, defaultSort));
  const body = rows.map((row, index) => {
    const id = key(row, index);
    const cells = columns.map(({ label, number, cell }) =>
      h("td", { class: number && "number", "data-label": label }, cell(row)),
    );
    const more = detail?.(row);
    return [
      h("tr", { key: `row ${id}` }, cells),
      more && h("tr.detail", { key: `detail ${id}` }, h("td", { colSpan: columns.length }, more)),
    ];
  });
  return h("table", h("thead", h("tr", headers)), h("tbody", body));
}

/** The page that the address asks for, from 1. */
export const chosenPage = () => Math.max(1, Number.parseInt(chosen("page"), 10) || 1);

/** The fields that ask the member for what the address has chosen. */
export const listQuery = () => ({
  filter: chosen("filter"),
  sort: chosen("sort"),
  order: chosen("order"),
  page: chosenPage(),
});

/** @param {string} label */
export function filterBox(label) {
  /** @param {{ target: HTMLInputElement }} event */
  const onInput = ({ target }) => choose({ filter: target.value, page: null }, { typed: true });
  return h("input", { type: "search", placeholder: label, "aria-label": label, value: chosen("filter"), onInput });
}

/**
 * @param {string} range Which items are shown.
 * @param {number} page
 * @param {boolean} hasNext
 */
export function stepper(range, page, hasNext) {
  // A button that is `disabled` would lose the keyboard's focus.
  /** @type {(label: string, to: number, possible: boolean) => Content} */
  const step = (label, to, possible) => {
    const onClick = () => possible && choose({ page: to > 1 ? to : null });
    return h("button", { type: "button", "aria-disabled": String(!possible), onClick }, label);
  };
  const steps = (page > 1 || hasNext) && [step("Previous", page - 1, page > 1), step("Next", page + 1, hasNext)];
  return h("div.pager", h("span", range), steps);
}

/** @param {Api.Page<unknown>} list */
export function pager({ total, page, page_size: pageSize, items }) {
  const before = (page - 1) * pageSize;
  const last = before + items.length;
  return stepper(`${count(before + 1)}–${count(last)} of ${count(total)}`, page, last < total);
}
