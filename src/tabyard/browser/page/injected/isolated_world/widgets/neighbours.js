// What is next to what: on the screen, and in the markup.

import { nearest } from "../dom.js";

/** How far apart two boxes are. It is negative if they overlap. @param {DOMRect} a @param {DOMRect} b */
export const gapBetween = (a, b) => Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom);

/** The element that follows a caption, or follows the wrappers that hold only that caption. @param {Element} caption */
export function elementAfter(caption) {
  const isLast = (/** @type {Element} */ step) =>
    step.nextElementSibling || step.parentElement?.textContent !== caption.textContent;
  return nearest(caption, isLast)?.nextElementSibling ?? null;
}
