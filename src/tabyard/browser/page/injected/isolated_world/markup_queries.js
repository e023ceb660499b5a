// Runs CSS and XPath selectors. One that can test a masked value runs on a copy of the document that has the masks.

import { isPassword } from "./controls.js";
import { parentOf, queryDeep, rootsUnder } from "./dom.js";
import { hasMasks, MASK, masked, textOf } from "./masked_text.js";
import { noteUnwalkedText } from "./secret_search.js";
import { holdsSecret } from "./secrets.js";
import { maskMarkup, walkedRoots } from "./walk_cache.js";

/** @typedef {Document | ShadowRoot} Root */

// Without these signs, a selector has only the names of elements.
const TESTS_VALUES = { css: /[[:.#]/, xpath: /[[(@]/ };
const MAY_TEST_FIELD = /value|\\|@\s*(\*|node)|attribute/i;
// What only an element of the live document can be.
const LIVE_STATES = new RegExp(
  ":(hover|active|focus(-visible|-within)?|target|modal|open|popover-open|fullscreen|defined|autofill|checked|" +
    "indeterminate|user-(in)?valid|playing|paused|state\\([\\w-]+\\))(?![\\w-])",
  "gi",
);
const STRINGS_AND_ESCAPES = /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.)/;

/** Throws a `DOMException` or a `TypeError` if the query is not valid.
 * @param {"css" | "xpath"} syntax @param {string} query @returns {Element[]} */
export function queryMarkup(syntax, query) {
  const roots = /** @type {Root[]} */ (syntax === "css" ? rootsUnder(document) : [document, ...walkedRoots]);
  if (!TESTS_VALUES[syntax].test(query)) return roots.flatMap((root) => elementsOf(select(syntax, query, root)));
  noteUnwalkedText();
  const hidden = new Set(
    MAY_TEST_FIELD.test(query) ? queryDeep("input[value]:not([value=''])").filter(hidesValue) : [],
  );
  if (hasMasks()) maskMarkup();
  return roots.flatMap((root) => {
    if (!hasMasks() && ![...hidden].some((field) => field.getRootNode() === root))
      return elementsOf(select(syntax, query, root));
    const copy = new MaskedCopy(root);
    const found = select(syntax, syntax === "css" ? copy.withStates(query) : query, copy.root);
    return elementsOf(found.flatMap((node) => copy.originals.get(node) ?? []));
  });
}

/** Whether views hide what a field holds. A page may keep that in the field's markup too. @param {Element} element */
const hidesValue = (element) => isPassword(element) || holdsSecret(element);

/** @param {Node[]} nodes */
const elementsOf = (nodes) => nodes.flatMap((node) => (node instanceof Element ? node : (parentOf(node) ?? [])));

/** @param {"css" | "xpath"} syntax @param {string} query @param {Root} root @returns {Node[]} */
function select(syntax, query, root) {
  if (syntax === "css") return [...root.querySelectorAll(query)];
  const [owner, start] = root instanceof ShadowRoot ? [root.ownerDocument, root.firstElementChild] : [root, root];
  if (!start) return [];
  const found = owner.evaluate(query, start, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({ length: found.snapshotLength }, (_, i) => /** @type {Node} */ (found.snapshotItem(i)));
}

/** A document or shadow root with its secrets masked. It is in a document with no window, which loads and runs nothing. */
class MaskedCopy {
  /** @param {Root} original */
  constructor(original) {
    this.original = original;
    /** @type {Map<Node, Node>} */
    this.originals = new Map();
    const { implementation, contentType } = document;
    const owner =
      contentType === "text/html" ? implementation.createHTMLDocument() : implementation.createDocument(null, null);
    owner.documentElement?.remove();
    /** @type {Root} */
    this.root = original instanceof ShadowRoot ? owner.createElement("div").attachShadow({ mode: "open" }) : owner;
    for (const child of original.childNodes) {
      if (child.nodeType !== Node.DOCUMENT_TYPE_NODE)
        this.mask(child, this.root.appendChild(owner.importNode(child, true)));
    }
  }

  /** @param {Node} original @param {Node} copy */
  mask(original, copy) {
    const [from, to] = [original, copy].map((root) => document.createTreeWalker(root, NodeFilter.SHOW_ALL));
    do {
      const [node, twin] = [from.currentNode, to.currentNode];
      this.originals.set(twin, node);
      if (node instanceof Element) maskAttributes(node, /** @type {Element} */ (twin));
      else if (node.parentNode instanceof HTMLTextAreaElement && hidesValue(node.parentNode)) twin.nodeValue = MASK;
      else if (textOf(node) !== node.nodeValue) twin.nodeValue = textOf(node);
    } while (from.nextNode() && to.nextNode());
  }

  /** Marks the copies that are hovered over, focused and so on, and returns the CSS with a test of those marks.
   * @param {string} css */
  withStates(css) {
    let marks = 0;
    /** @param {string} state */
    const marked = (state) => {
      const [mark, live] = [`tabyard-state-${++marks}`, new Set(this.original.querySelectorAll(state))];
      for (const [twin, node] of this.originals)
        if (live.has(/** @type {Element} */ (node))) /** @type {Element} */ (twin).setAttribute(mark, "");
      return `[${mark}]`;
    };
    return css
      .split(STRINGS_AND_ESCAPES)
      .map((part, i) => (i % 2 ? part : part.replace(LIVE_STATES, marked)))
      .join("");
  }
}

/** @param {Element} original @param {Element} copy */
function maskAttributes(original, copy) {
  for (const name of original.getAttributeNames()) {
    const value = original.getAttribute(name) ?? "";
    const shown = name === "value" && value && hidesValue(original) ? MASK : masked(value);
    if (masked(name) !== name) copy.removeAttribute(name);
    else if (shown !== value) replaceAttribute(copy, name, shown);
  }
}

/** @param {Element} element @param {string} name @param {string} value */
function replaceAttribute(element, name, value) {
  try {
    element.setAttribute(name, value);
  } catch (error) {
    if (!(error instanceof DOMException || error instanceof TypeError)) throw error;
    // The parser takes names that a script may not set, and Trusted Types refuse a string as a script's address.
    element.removeAttribute(name);
  }
}
