// Elements and redrawing. Names and bodies come from users, and nothing here can turn a text into markup.

import * as preact from "../vendor/preact/preact.js";

/** @typedef {Record<string, unknown>} Attributes */

/**
 * Describes an element, as in h("p.notice.bad", { role: "alert" }, "text"). The attributes are optional.
 * @param {string} selector
 * @param {(Attributes | Content)[]} rest
 */
export function h(selector, ...rest) {
  const [name = "div", ...classes] = selector.split(".");
  const given = /** @type {Attributes} */ (rest[0] && rest[0].constructor === Object ? rest.shift() : {});
  const attributes = { ...given };
  if (classes.length || given.class) attributes.class = [...classes, given.class || ""].join(" ").trim();
  // Preact keeps keys in a plain object, where a queue named __proto__ would be lost.
  if (given.key !== undefined) attributes.key = `=${given.key}`;
  return preact.h(name, attributes, flattened(/** @type {Content[]} */ (rest), "@"));
}

/**
 * Keys each element by its position. Preact would otherwise match by tag, and hand one element's focus and
 * typed text to its neighbour when a notice appears above them.
 * @param {Content[]} children
 * @param {string} position
 * @returns {(preact.VNode | string)[]}
 */
function flattened(children, position) {
  return children.flatMap((child, index) => {
    if (!child) return [];
    if (Array.isArray(child)) return flattened(child, `${position}${index}.`);
    if (typeof child !== "string" && child.key === undefined) child.key = child.attributes.key = position + index;
    return [child];
  });
}

/**
 * A browser drops the focus and the selected text when their element moves, as a row does in a sorted table.
 * @param {() => void} change
 */
function keepingFocusAndSelection(change) {
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = selection ?? {};
  const selected = selection?.isCollapsed === false ? String(selection) : "";
  change();
  if (focused instanceof HTMLElement && document.activeElement === document.body) {
    const heir = focused.isConnected ? focused : document.querySelector("main");
    heir?.focus({ preventScroll: true });
  }
  /** @type {(node: Node, offset: number) => boolean} */
  const exists = (node, offset) => node.isConnected && offset <= (node.nodeValue ?? node.childNodes).length;
  if (!selected || String(selection) === selected || !anchorNode || !focusNode) return;
  if (exists(anchorNode, anchorOffset) && exists(focusNode, focusOffset)) {
    selection?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
}

/** @type {() => preact.VNode} */
let view;
/** @type {Element | undefined} */
let root;
let due = false;

/** @param {() => preact.VNode} wholePage */
export function mount(wholePage) {
  view = wholePage;
  redraw();
}

/** Brings the page up to date, once the code that is running has finished. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    keepingFocusAndSelection(() => {
      root = preact.render(view(), document.body, root);
    });
  });
}
