// DOM helpers that follow the tree as it is drawn: through slots, and through open and closed shadow roots.

import { readEveryTime } from "./chunk_store.js";
import { masked } from "./masked_text.js";

/** A failure that the Python side turns into a typed error. */
export class PageScriptError extends Error {
  /** @param {string} kind @param {object} [evidence] */
  constructor(kind, evidence) {
    super(kind);
    this.report = { fault: kind, ...evidence };
  }
}

export const NEVER_DRAWN = new Set([
  "script",
  "style",
  "noscript",
  "template",
  "head",
  "link",
  "meta",
  "source",
  "col",
  "colgroup",
]);

export const { closedRoots } = tabyardEarly;
/** `assignedSlot` is null under a closed root. @type {WeakMap<Node, Element>} */
const slotOf = new WeakMap();

/** Lightpanda hands a listener the page's own objects. This gives the same node as this world knows it.
 * @param {EventTarget | null} node */
export const inThisWorld = (node) => document.createTreeWalker(/** @type {Node} */ (node)).root;

/** @param {Element} element */
export const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element) ?? null;

/** The tag name. A form's fields shadow its properties, even `localName`. @type {(element: Element) => string} */
export const tagOf = ({ localName }) => (typeof localName === "string" ? localName : "form");

/** A text on one line, with its secrets masked. @param {string | null | undefined} text */
export const cleanText = (text) => (text ? masked(text).replace(/\s+/g, " ").trim() : "");

export const MAX_SECRET_LENGTH = 4096;
/** The texts cut short since the last walk began, each with its longer form, so that Python can mask a secret
 * that was cut. @type {Map<string, string>} */
export const cutTexts = new Map();

/** @param {string} text @param {number} limit */
export function shorten(text, limit) {
  if (text.length <= limit) return text;
  const cut = text.slice(0, limit - 1) + "…";
  cutTexts.set(cut, text.slice(0, limit + MAX_SECRET_LENGTH));
  return cut;
}

/** @param {string} text */
export const hasWords = (text) => text !== "" && (/[a-z\d]/i.test(text) || /[\p{L}\p{N}]/u.test(text));

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = /** @type {Element} */ (node).assignedSlot ?? slotOf.get(node) ?? node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/** @param {Element} element @returns {Node[]} */
export function childrenOf(element, tag = tagOf(element), shadow = shadowOf(element)) {
  if (tag === "slot" && element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    for (const node of assigned) slotOf.set(node, element);
    if (assigned.length) return assigned;
  }
  // Changes inside a shadow root do not outdate a chunk.
  if (shadow) readEveryTime();
  const children = [];
  for (let child = (shadow ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The element itself or its nearest ancestor that passes the test.
 * @param {Element | null} element @param {(element: Element) => unknown} test */
export function nearest(element, test) {
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element | null} inner @param {Element} outer */
export const isWithin = (inner, outer) => nearest(inner, (element) => element === outer) !== null;

/** The elements whose ids an attribute lists.
 * @param {Element} element @param {string} attribute @returns {Element[]} */
export function referencedBy(element, attribute) {
  const root = /** @type {Document} */ (element.getRootNode());
  return (element.getAttribute(attribute) ?? "").split(/\s+/).flatMap((id) => (id && root.getElementById?.(id)) || []);
}

/** @param {Document | Element} start @returns {(Document | Element | ShadowRoot)[]} */
export function rootsUnder(start) {
  /** @type {(Document | Element | ShadowRoot)[]} */
  const roots = [start];
  const own = start instanceof Element && shadowOf(start);
  if (own) roots.push(own);
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      const shadow = shadowOf(element);
      if (shadow) roots.push(shadow);
    }
  }
  return roots;
}

/** @param {string} css @param {Document | Element} [start] */
export const queryDeep = (css, start = document) =>
  rootsUnder(start).flatMap((root) => [...root.querySelectorAll(css)]);

/** @param {(root: Document | ShadowRoot) => Element | null} pick */
function descendShadowRoots(pick) {
  let element = pick(document);
  for (;;) {
    const shadow = element && shadowOf(element);
    const inner = shadow && pick(shadow);
    if (!inner || inner.getRootNode() !== shadow) return element;
    element = inner;
  }
}

export const focusedElement = () => descendShadowRoots((root) => root.activeElement);

/** @param {number} x @param {number} y */
export const elementAt = (x, y) => descendShadowRoots((root) => root.elementFromPoint(x, y));

/** @param {Rect} a @param {Rect} b @returns {Rect} */
export const overlap = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

/** @returns {Rect} */
export const viewportRect = () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });
