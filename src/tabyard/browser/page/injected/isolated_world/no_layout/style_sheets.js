// What the page's style sheets say about generated text, counters and hovering, taken from our own cascade.

import { cachedRuleIndex, styleOf, tryMatch } from "./css_cascade.js";

/** The cascade reads a root's sheets when it first needs them. @type {(root: Document | ShadowRoot) => void} */
export const noteStyleRoot = () => {};

/** @param {Element} element */
export const mayGenerateText = (element) => styleOf(element).drawn.length > 0;

/** @param {Document | ShadowRoot} root */
export const mayCount = (root) => root.querySelectorAll("*");

/** @param {Element} element @param {import("../style_index.js").HidingProperty} property */
export const hasHoverRule = (element, property) =>
  cachedRuleIndex(styleOf(element).root).styleIndex.shownOnHover[property].some((selector) =>
    tryMatch(element, selector),
  );
