// Scrolling of the page or of a pane.

import { isWithin, nearest } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { topModal } from "../selector_engine.js";
import { nextFrame } from "../settle.js";
import { currentWalk } from "../walk_cache.js";
import { scrollIntoView } from "./click_point.js";
import { isScrollable, scrollsTheViewport } from "./visibility.js";

/** @param {Element} element */
export function canScroll(element) {
  return (
    isScrollable(getComputedStyle(element).overflowY) &&
    element.scrollHeight > element.clientHeight + 1 &&
    !scrollsTheViewport(element)
  );
}

/** @param {number | null} id @returns {Element} */
function scrollerFor(id) {
  const page = document.scrollingElement ?? document.documentElement;
  const target = id === null ? (topModal(currentWalk()) ?? null) : elementOf(id);
  /** @param {Element[]} panes */
  const largest = (panes) =>
    panes.filter(canScroll).sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
  const panes = [...currentWalk().controls.values()].filter(({ isRegion }) => isRegion).map(({ element }) => element);
  // A grid's scrolling pane is inside the element that names it.
  const own =
    target &&
    (canScroll(target)
      ? target
      : (largest(panes.filter((pane) => isWithin(pane, target))) ?? nearest(target, canScroll)));
  // Many apps keep the page still and scroll a pane in its place.
  return own ?? (page.scrollHeight > page.clientHeight + 1 || id !== null ? page : (largest(panes) ?? page));
}

/** @param {number | null} id @param {string} direction "up", "down", "top" or "bottom" */
export async function scrollPane(id, direction) {
  const pane = scrollerFor(id);
  const before = pane.scrollTop;
  const step = pane.clientHeight * 0.85;
  const distance = { up: -step, down: step, top: -pane.scrollHeight, bottom: pane.scrollHeight }[direction];
  pane.scrollBy({ top: distance, behavior: "instant" });
  // One frame for scroll handlers, and one for intersection observers.
  await nextFrame();
  await nextFrame();
  const spare = pane.scrollHeight - pane.clientHeight;
  return {
    moved: pane.scrollTop !== before,
    percent: spare > 1 ? Math.round((100 * Math.abs(pane.scrollTop)) / spare) : null,
    pane: pane === (document.scrollingElement ?? document.documentElement) ? null : describeElement(pane),
  };
}

/** Whether the options that exist fill only part of their pane's height. @param {number} id an option */
export function isInVirtualList(id) {
  const pane = nearest(elementOf(id), canScroll);
  const drawn = [...(pane?.querySelectorAll("[role=option]") ?? [])].reduce(
    (sum, option) => sum + option.clientHeight,
    0,
  );
  return pane !== null && drawn < 0.6 * pane.scrollHeight;
}

/** @param {number} id */
export const scrollToElement = (id) => scrollIntoView(elementOf(id), "center");
