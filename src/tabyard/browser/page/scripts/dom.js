// The tree as it is drawn: through slots and through open and closed shadow roots.

/** A failure that the Python side turns into a typed error. */
class Fault extends Error {
  /** @param {string} kind @param {object} [evidence] */
  constructor(kind, evidence) {
    super(kind);
    this.report = { fault: kind, ...evidence };
  }
}

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** `assignedSlot` is null under a closed root. @type {WeakMap<Node, Element>} */
const slotOf = new WeakMap();

/** Lightpanda hands a listener the page's own objects. This gives the same node as this world knows it.
 * @param {EventTarget | null} node */
const asOurs = (node) => document.createTreeWalker(/** @type {Node} */ (node)).root;

/** @param {Element} element */
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element) ?? null;

/** A form's fields shadow its properties. @type {(element: Element) => string} */
const tagOf = ({ localName }) => (typeof localName === "string" ? localName : "form");

/** @param {string | null | undefined} text */
const tidy = (text) => (text ? text.replace(/\s+/g, " ").trim() : "");

const LONGEST_SECRET = 4096;
/** How each text went on that was cut since the last walk began. @type {Map<string, string>} */
const cutTexts = new Map();

/** @param {string} text @param {number} most */
function shorten(text, most) {
  if (text.length <= most) return text;
  const cut = text.slice(0, most - 1) + "…";
  cutTexts.set(cut, text.slice(0, most + LONGEST_SECRET));
  return cut;
}

/** @param {string} text */
const hasWords = (text) => text !== "" && (/[a-z\d]/i.test(text) || /[\p{L}\p{N}]/u.test(text));

/** @param {Node} node @returns {Element | null} */
function parentOf(node) {
  const parent = /** @type {Element} */ (node).assignedSlot ?? slotOf.get(node) ?? node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/** @param {Element} element @returns {Node[]} */
function childrenOf(element, tag = tagOf(element), shadow = shadowOf(element)) {
  if (tag === "slot" && element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    for (const node of assigned) slotOf.set(node, element);
    if (assigned.length) return assigned;
  }
  const children = [];
  for (let child = (shadow ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The element itself or its nearest ancestor that passes.
 * @param {Element | null} element @param {(element: Element) => unknown} test */
function nearest(element, test) {
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element | null} inner @param {Element} outer */
const isWithin = (inner, outer) => nearest(inner, (element) => element === outer) !== null;

/** @param {Element} element @param {string} attribute @returns {Element[]} */
function referenced(element, attribute) {
  const root = /** @type {Document} */ (element.getRootNode());
  return (element.getAttribute(attribute) ?? "").split(/\s+/).flatMap((id) => (id && root.getElementById?.(id)) || []);
}

/** @param {Document | Element} start @returns {(Document | Element | ShadowRoot)[]} */
function rootsUnder(start) {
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
const queryDeep = (css, start = document) => rootsUnder(start).flatMap((root) => [...root.querySelectorAll(css)]);

/** @param {(root: Document | ShadowRoot) => Element | null} pick */
function descend(pick) {
  let element = pick(document);
  for (;;) {
    const shadow = element && shadowOf(element);
    const inner = shadow && pick(shadow);
    if (!inner || inner.getRootNode() !== shadow) return element;
    element = inner;
  }
}

const focusedElement = () => descend((root) => root.activeElement);

/** @param {number} x @param {number} y */
const elementAt = (x, y) => descend((root) => root.elementFromPoint(x, y));

/** @param {Rect} a @param {Rect} b @returns {Rect} */
const overlap = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

/** @returns {Rect} */
const viewportRect = () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });
