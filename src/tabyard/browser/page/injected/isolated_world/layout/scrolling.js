// Scrolling of the page or of a pane, on either axis.

import { forgetBriefTexts } from "../brief_texts.js";
import { isWithin, nearest, overlap, PageScriptError, queryDeep, viewportRect } from "../dom.js";
import { codeEditorOf } from "../controls.js";
import { describeElement, elementOf } from "../element_refs.js";
import { hasArea, hasShownBox } from "../element_visibility.js";
import { masked } from "../masked_text.js";
import { topModal } from "../selector_engine.js";
import { nextFrame } from "../settle.js";
import { matchText } from "../text_matching.js";
import { currentWalk } from "../walk_cache.js";
import { scrollIntoView } from "./click_point.js";
import { reveal } from "./scroll_into_view.js";
import { isScrollable, scrollsTheViewport } from "./visibility.js";

const SCREEN_SHARE = 0.85;
const MIN_PANE_PX = 60;
const MAX_SEARCHED_PANES = 6;
const GRID_CSS = "table,[role=table],[role=grid],[role=treegrid]";

const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** How far an element's content reaches past its box. @param {Element} element @param {boolean} sideways */
const spareOf = (element, sideways) =>
  sideways ? element.scrollWidth - element.clientWidth : element.scrollHeight - element.clientHeight;

/** @param {Element} element @param {boolean} sideways */
const scrollsOn = (element, sideways) =>
  spareOf(element, sideways) > 1 &&
  isScrollable(getComputedStyle(element)[sideways ? "overflowX" : "overflowY"]) &&
  !scrollsTheViewport(element);

/** Whether an element has a vertical scroll bar. @param {Element} element */
export const canScroll = (element) => scrollsOn(element, false);

/** Whether a box cuts off much of its content, and so may move it by script when the wheel turns.
 * @param {Element} element @param {boolean} sideways */
const mayTakeWheel = (element, sideways) =>
  element.clientHeight >= MIN_PANE_PX &&
  spareOf(element, sideways) > MIN_PANE_PX &&
  getComputedStyle(element).overflow === "hidden" &&
  !scrollsTheViewport(element);

/** @param {Element[]} panes */
const largestFirst = (panes) =>
  panes.filter(hasShownBox).sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);

/** The code editors that draw their own text and scroll bars. */
const codeEditors = () => [...currentWalk().controls.keys()].flatMap((control) => codeEditorOf(control) ?? []);

/** @param {number | null} id @param {boolean} sideways @returns {Element} */
function scrollerFor(id, sideways) {
  const page = pageScroller();
  const named = id === null ? (topModal(currentWalk()) ?? null) : elementOf(id);
  /** @param {Element} element */
  const scrolls = (element) => scrollsOn(element, sideways);
  if (named) {
    const editor = codeEditors().find((each) => isWithin(named, each));
    const target = editor ?? named;
    if (scrolls(target)) return target;
    // A grid's scrolling pane is inside the element that names it, and may be beside that of its header.
    const inside = queryDeep("*", target.closest(GRID_CSS) ?? target);
    const own =
      largestFirst(inside.filter(scrolls))[0] ??
      editor ??
      largestFirst([target, ...inside].filter((each) => id !== null && mayTakeWheel(each, sideways)))[0] ??
      nearest(target, scrolls);
    if (own || id !== null) return own ?? page;
  }
  if (spareOf(page, sideways) > 1) return page;
  // Many apps keep the page still and scroll a pane in its place.
  return largestFirst(queryDeep("*").filter(scrolls))[0] ?? largestFirst(codeEditors())[0] ?? page;
}

/** The panes of this frame in which a text may lie out of sight, the largest first. */
export function searchablePanes() {
  const panes = queryDeep("*").filter(
    (each) => each.clientHeight >= MIN_PANE_PX && (scrollsOn(each, false) || scrollsOn(each, true)),
  );
  const modal = topModal(currentWalk());
  const reachable = [...panes, ...codeEditors()].filter((pane) => !modal || isWithin(pane, modal));
  return largestFirst(reachable).slice(0, MAX_SEARCHED_PANES).map(describeElement);
}

/** The panes that are being scrolled, by whether sideways. They stay, while the row that named them may go.
 * @type {Map<boolean, Element>} */
const chosenPanes = new Map();

/** @param {number | null} id an element in them or around them, or null for the page's main ones */
export function choosePanes(id) {
  for (const sideways of [false, true]) chosenPanes.set(sideways, scrollerFor(id, sideways));
}

/** @param {boolean} sideways */
function chosenPane(sideways) {
  const pane = chosenPanes.get(sideways);
  if (!pane?.isConnected) throw new PageScriptError("gone");
  return pane;
}

/** Scrolls the pane of an element, as `scrollChosenPane` does. @param {number} id @param {string} direction */
export function scrollPane(id, direction) {
  choosePanes(id);
  return scrollChosenPane(direction);
}

/** Scrolls by a screen, or to an end. A pane with no scroll bar is left to the wheel, for which `wheelAt` is the point.
 * @param {string} direction "up", "down", "left", "right", or the ends "top", "bottom", "start" and "end"
 * @param {number} pixels how far, in place of a screen */
export async function scrollChosenPane(direction, pixels = 0) {
  const sideways = ["left", "right", "start", "end"].includes(direction);
  const pane = chosenPane(sideways);
  const isPage = pane === pageScroller();
  const hasBar = isPage ? spareOf(pane, sideways) > 1 : scrollsOn(pane, sideways);
  const position = () => (sideways ? pane.scrollLeft : pane.scrollTop);
  const before = position();
  const contentBefore = sideways && hasBar ? textIn(pane) : "";
  const screen = sideways ? pane.clientWidth : pane.clientHeight;
  const isToEnd = ["top", "bottom", "start", "end"].includes(direction);
  const distance = isToEnd ? spareOf(pane, sideways) : pixels || screen * SCREEN_SHARE;
  const sign = ["up", "top", "left", "start"].includes(direction) ? -1 : 1;
  if (hasBar) {
    pane.scrollBy({ [sideways ? "left" : "top"]: sign * distance, behavior: "instant" });
    // One frame for scroll handlers, and one for intersection observers.
    await nextFrame();
    await nextFrame();
  }
  const shown = pane.closest(GRID_CSS) ?? pane;
  return {
    moved: position() !== before,
    percent: hasBar ? Math.round((100 * Math.abs(position())) / spareOf(pane, sideways)) : null,
    // A pane that the view does not list would be named by its text, which is scrolling away.
    pane: (!isPage && (currentWalk().controls.get(shown) ?? currentWalk().controls.get(pane))?.control) || null,
    isPage,
    contentBefore,
    screen,
    wheelAt: hasBar || isPage ? null : await middleInSight(pane),
  };
}

/** @param {Element} pane */
async function middleInSight(pane) {
  const inSight = () => overlap(pane.getBoundingClientRect(), viewportRect());
  if (!hasArea(inSight())) await scrollIntoView(pane, "center");
  const { left, top, right, bottom } = inSight();
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}

/** What a chosen pane holds, to tell whether scrolling draws new text in it. @param {boolean} sideways */
export async function paneContent(sideways) {
  await nextFrame();
  return textIn(chosenPane(sideways));
}

/** @param {Element} pane */
const textIn = (pane) =>
  currentWalk()
    .texts.filter(({ element }) => isWithin(element, pane))
    .map(({ text }) => text)
    .join("\n");

/** The best match of a text in the chosen panes. @param {string} text */
export function textInPane(text) {
  const pane = chosenPane(chosenPane(false) === pageScroller());
  const scope = pane.closest(GRID_CSS) ?? pane;
  const matches = [...matchText(currentWalk(), masked(text), true)].filter(({ holder }) => isWithin(holder, scope));
  const best = matches.sort((a, b) => a.rank - b.rank)[0];
  return best ? describeElement(best.holder) : null;
}

/** @param {number} id */
export async function scrollToElement(id) {
  reveal(elementOf(id), "center", "center");
  await nextFrame();
  // The rows that went by on the way are no messages.
  forgetBriefTexts();
}

/** How far a chosen pane is scrolled, or null if it has no scroll bar to tell by. @param {boolean} sideways */
export function paneOffset(sideways) {
  const pane = chosenPane(sideways);
  const hasBar = pane === pageScroller() || scrollsOn(pane, sideways);
  return hasBar ? pane[sideways ? "scrollLeft" : "scrollTop"] : null;
}

/** @param {number} left a sideways offset that `paneOffset` gave */
export async function returnSideways(left) {
  chosenPane(true).scrollTo({ left, behavior: "instant" });
  await nextFrame();
  await nextFrame();
}
