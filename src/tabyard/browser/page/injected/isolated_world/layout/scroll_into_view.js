// Scrolling into view that moves only what a person could scroll.
// The browser's own also moves boxes with `overflow: hidden`, and nobody can move those back.

import { nearest, overlap, parentOf, viewportRect } from "../dom.js";
import { isScrollable, scrollsTheViewport } from "./visibility.js";

/** A box that clips its content: whether a person can scroll it `across` and `down`, and where it stands.
 * @typedef {{box: Element, across: boolean, down: boolean, left: number, top: number}} Pane */

const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** The panes around an element, from the innermost to the page. @param {Element} element @returns {Pane[]} */
export function panesAround(element) {
  /** @type {Pane[]} */
  const panes = [];
  /** @param {Element} box @param {boolean} across @param {boolean} down */
  const add = (box, across, down) => panes.push({ box, across, down, left: box.scrollLeft, top: box.scrollTop });
  nearest(parentOf(element), (box) => {
    const { overflow, overflowX, overflowY } = getComputedStyle(box);
    if (overflow !== "visible" && !scrollsTheViewport(box)) add(box, isScrollable(overflowX), isScrollable(overflowY));
  });
  const { body, documentElement } = document;
  const { overflowX, overflowY } = getComputedStyle(body && scrollsTheViewport(body) ? body : documentElement);
  add(pageScroller(), !/hidden|clip/.test(overflowX), !/hidden|clip/.test(overflowY));
  return panes;
}

/** Undoes each move that a person could not have made. Returns whether there was one. @param {Pane[]} panes */
export function undoForcedMoves(panes) {
  const forced = panes.filter(
    ({ box, across, down, left, top }) => (!across && box.scrollLeft !== left) || (!down && box.scrollTop !== top),
  );
  for (const { box, across, down, left, top } of forced)
    box.scrollTo({ left: across ? undefined : left, top: down ? undefined : top, behavior: "instant" });
  return forced.length > 0;
}

/** How far to scroll along one axis, so that a stretch lies in a window.
 * @param {number[]} stretch @param {number[]} window @param {ScrollLogicalPosition} alignment */
function distance([start, end], [from, to], alignment) {
  if (alignment === "start") return start - from;
  if (alignment === "end") return end - to;
  if (alignment === "center") return (start + end - from - to) / 2;
  return start < from ? start - from : Math.max(0, Math.min(end - to, start - from));
}

/** Scrolls each pane, in the directions that a person can, to what shows of a rectangle.
 * @param {Pane[]} panes @param {() => Rect} measure @param {ScrollLogicalPosition} block */
export function scrollPanesTo(panes, measure, block) {
  /** @param {Pane} pane */
  const windowOf = ({ box }) => (box === pageScroller() ? viewportRect() : box.getBoundingClientRect());
  panes.forEach((pane, level) => {
    const { left, top, right, bottom } = panes.slice(0, level).map(windowOf).reduce(overlap, measure());
    if (right < left || bottom < top) return;
    // A pane may itself be cut off by a box around it that does not scroll.
    const cutting = panes
      .slice(level + 1)
      .filter(({ across, down, box }) => !across && !down && box !== pageScroller());
    const opening = cutting.map(windowOf).reduce(overlap, windowOf(pane));
    pane.box.scrollBy({
      left: pane.across ? distance([left, right], [opening.left, opening.right], "nearest") : 0,
      top: pane.down ? distance([top, bottom], [opening.top, opening.bottom], block) : 0,
      behavior: "instant",
    });
  });
}

/** @param {Element} element @param {ScrollLogicalPosition} block @param {ScrollLogicalPosition} [inline] */
export function reveal(element, block, inline = "nearest") {
  const panes = panesAround(element);
  element.scrollIntoView({ block, inline, behavior: "instant" });
  // The browser counted on the forced moves when it placed the other panes.
  if (undoForcedMoves(panes)) scrollPanesTo(panes, () => element.getBoundingClientRect(), block);
}
