// Sections that fade in when they are scrolled to. No style tells them from text that is hidden for good, so each is
// scrolled to once, and only those that the page then shows are read.

import { chunkAround, noteChangedNode, readEveryTime } from "../chunk_store.js";
import { focusedElement, nearest, parentOf } from "../dom.js";
import { MIN_OPACITY } from "../element_visibility.js";
import { nextFrame } from "../settle.js";
import * as snapshot from "../snapshot.js";
import { latestWalk, walkedVisibility } from "../walk_cache.js";
import { hasHoverRule } from "./style_sheets.js";
import { scrollsTheViewport } from "./visibility.js";

const MIN_CHARACTERS = 4;
// Scroll handlers are often throttled.
const WAIT_AT_A_STOP_MS = 150;
const MAX_TOTAL_MS = 2500;
const MAX_FRUITLESS_STOPS = 2;
const MAX_FRUITLESS_VISITS = 2;
const MAX_FADE_MS = 5000;
const TABLE_ROW_CSS = "td,[role=row]";

/** The transparent boxes that the latest walk met, and that have not been scrolled to. @type {Set<Element>} */
const faded = new Set();
/** @type {WeakSet<Element>} */
const tried = new WeakSet();
/** Those that faded in. Some pages fade them out again when they are left. @type {WeakSet<Element>} */
const revealed = new WeakSet();
/** A page that keeps drawing hidden boxes is not scrolled at every snapshot. */
let fruitlessVisits = 0;

/** Forgets those that the coming walk will meet again. */
export function forgetFadedBoxes() {
  for (const element of faded) if (!chunkAround(element)) faded.delete(element);
}

/** Takes note of a box that `visibility` hides, which a page may undo as it does a transparency. @param {Element} element */
export function noteInvisibleBox(element) {
  if (!tried.has(element)) faded.add(element);
}

/** A page may wait until a section is well inside the screen. @param {Element} element */
function isYetToBeScrolledTo(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top > 0.7 * innerHeight || bottom < 0;
}

/** The opacity that a box has when a person looks at it. @param {Element} element @param {number} opacity its own, now */
export function opacityOnceScrolledTo(element, opacity) {
  if (opacity <= MIN_OPACITY && !tried.has(element)) faded.add(element);
  if (revealed.has(element)) readEveryTime();
  return revealed.has(element) && isYetToBeScrolledTo(element) ? 1 : opacity;
}

/** @param {Element} element */
function isFadingIn(element) {
  const { opacity, visibility } = getComputedStyle(element);
  if (visibility !== "visible") return false;
  if (Number(opacity) > MIN_OPACITY) return true;
  return element.getAnimations().some(({ effect, playState }) => {
    const end = effect instanceof KeyframeEffect && effect.getKeyframes().at(-1)?.opacity;
    return playState === "running" && Number(end) > 0.5 && Number(effect?.getComputedTiming().endTime) < MAX_FADE_MS;
  });
}

/** @param {Element} element */
function mayBeSection(element) {
  const hasText = (element.textContent ?? "").trim().length >= MIN_CHARACTERS;
  if (!hasText || latestWalk?.controls.has(element) || !element.getBoundingClientRect().height) return false;
  const isForHovering =
    element.closest(TABLE_ROW_CSS) || hasHoverRule(element, "opacity") || hasHoverRule(element, "visibility");
  return isYetToBeScrolledTo(element) && element.checkVisibility() && !isForHovering;
}

/** @param {Element} element */
function scrollerOf(element) {
  /** @param {Element} step */
  const scrolls = (step) =>
    walkedVisibility.get(step)?.scrolls && !scrollsTheViewport(step) && step.scrollHeight > step.clientHeight;
  return nearest(parentOf(element), scrolls) ?? document.scrollingElement ?? document.documentElement;
}

/** Scrolls to each section, and back. Returns whether the page showed any. @param {Element[]} sections */
async function visit(sections) {
  /** @type {Map<Element, number>} */
  const positions = new Map();
  const ends = performance.now() + MAX_TOTAL_MS;
  let [left, fruitless] = [sections, 0];
  while (left.length && fruitless < MAX_FRUITLESS_STOPS && performance.now() < ends) {
    const scroller = scrollerOf(left[0]);
    if (!positions.has(scroller)) positions.set(scroller, scroller.scrollTop);
    const paneTop = scrollsTheViewport(scroller) ? 0 : scroller.getBoundingClientRect().top;
    scroller.scrollBy({ top: left[0].getBoundingClientRect().top - paneTop - innerHeight / 8, behavior: "instant" });
    const inSight = left.filter((section, n) => n === 0 || !isYetToBeScrolledTo(section));
    const waitEnds = performance.now() + WAIT_AT_A_STOP_MS;
    // An observer is told after the first frame, and the page's answer shows in the next.
    for (let frames = 0; !inSight.every(isFadingIn) && (frames < 3 || performance.now() < waitEnds); frames++)
      await nextFrame();
    for (const section of inSight.filter(isFadingIn)) revealed.add(section);
    fruitless = sections.some((section) => revealed.has(section)) ? 0 : fruitless + 1;
    left = left.filter((section) => !inSight.includes(section));
  }
  for (const [scroller, top] of positions) scroller.scrollTo({ top, behavior: "instant" });
  await nextFrame();
  sections.forEach(noteChangedNode);
  // The next snapshot goes on where the time ran out.
  for (const section of sections) if (fruitless || !left.includes(section)) tried.add(section);
  return sections.some((section) => revealed.has(section));
}

/** The page's snapshot, with the sections that fade in. @type {(...args: Parameters<typeof snapshot.readPage>) => Promise<unknown>} */
export async function readPage(held, extent) {
  const first = snapshot.readPage(held, extent);
  if (extent === "noticed" || !faded.size || fruitlessVisits >= MAX_FRUITLESS_VISITS) return first;
  // Scrolling would close an open popup.
  if (
    latestWalk?.modal ||
    focusedElement()?.matches("[aria-expanded=true],:read-write:not(:placeholder-shown,[autofocus])")
  )
    return first;
  const sections = [...faded].filter(mayBeSection);
  if (!sections.length) return first;
  fruitlessVisits = (await visit(sections)) ? 0 : fruitlessVisits + 1;
  return snapshot.readPage(held, extent);
}
