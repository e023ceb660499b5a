// Texts that an action showed, such as toasts. They are read as they appear, since they may be gone before the reply.

import { isNativeField } from "./controls.js";
import { cleanText, MAX_SECRET_LENGTH, nearest } from "./dom.js";
import { shownLines, shownText } from "./element_visibility.js";
import { filledLast } from "./form_fields.js";
import { maskedBetween, textNodesIn, withoutMasks } from "./masked_text.js";
import { mayHaveSecrets, noteUnwalkedText } from "./secret_search.js";

const TOAST_CSS =
  "[role=alert],[aria-live=assertive],[class*=toast i],[class*=snack i],[class*=notif i],[class*=alert i],[class*=flash i]";
const WIDGET_CSS =
  "[role=listbox],[role=option],[role=menu],[role=grid],[class*=datepicker i],[class*=datetimepicker i]";
const MAX_LENGTH = 300;
// How many elements are followed, of toasts and of others. A redrawn list must not crowd a toast out.
const MAX_FOLLOWED = 12;
const MAX_TEXTS = 60;
// A toast that fades or slides in is not visible at once.
const RECHECK_MS = 40;
const MAX_CHECKS = 25;

/** @typedef {{place: Element, isToast: boolean, isCaused: () => boolean}} Source */

/** The elements that were written to and have not been seen yet. @type {Map<Element, Source & {checks: number}>} */
const unread = new Map();
/** By their text, unmasked. @type {Map<string, Source & {isReplaced: boolean, before: string, after: string}>} */
const shown = new Map();
let timer = 0;

/** @param {MutationRecord} record @param {Element} place @param {() => boolean} isCaused */
export function noteShownText({ type, addedNodes }, place, isCaused) {
  const written = type === "childList" ? [...addedNodes].slice(0, MAX_FOLLOWED) : [place];
  for (const node of written) {
    const element = node instanceof Element ? node : place;
    const length = node.textContent?.trim().length;
    if (!length) continue;
    if (length > MAX_LENGTH || shown.size >= MAX_TEXTS) continue;
    const isToast = mayBeToast(element);
    if (!isToast && isPartOfWidget(element)) continue;
    if (unread.size >= MAX_FOLLOWED * (isToast ? 2 : 1)) continue;
    unread.set(element, { place, isToast, isCaused, checks: 0 });
    // Reading forces a layout, which must not happen in the middle of the page's own work.
    if (unread.size === 1 || isToast) readAfter(0);
  }
}

/** Takes note that other text came to a place. @param {Element} place */
export function noteReplaced(place) {
  for (const each of shown.values()) each.isReplaced ||= each.place === place;
}

/** @param {Element} element */
function mayBeToast(element) {
  const { matches, querySelector } = Element.prototype;
  const isToast = (/** @type {Element} */ step) => step !== document.body && matches.call(step, TOAST_CSS);
  return Boolean(nearest(element, isToast) ?? querySelector.call(element, TOAST_CSS));
}

/** A list of options, a calendar or a form that was drawn for a moment has told no one anything.
 * @param {Element} element */
const isPartOfWidget = (element) =>
  Boolean(element.closest(WIDGET_CSS) ?? element.querySelector(`${WIDGET_CSS},input,nav`));

/** @param {number} ms */
function readAfter(ms) {
  clearTimeout(timer);
  timer = setTimeout(readShownTexts, ms);
}

export function readShownTexts() {
  for (const [element, source] of unread) {
    const isSmall = element.isConnected && (element.textContent?.trim().length ?? 0) <= MAX_LENGTH;
    const text = isSmall ? withoutMasks(() => shownText(element, isNativeField)) : "";
    // The rows of a popup that filling a field has opened.
    const isList = filledLast && !source.isToast && text && shownLines(element, isNativeField, MAX_LENGTH).length > 3;
    if (text && !isList) shown.set(text, { ...source, isReplaced: false, ...textsBeside(element) });
    if (text || !isSmall || ++source.checks > MAX_CHECKS) unread.delete(element);
  }
  if (unread.size) readAfter(RECHECK_MS);
}

/** The rest of an inline element's paragraph, since the element may hold only a part of a secret.
 * @param {Element} element */
function textsBeside(element) {
  const beside = { before: "", after: "" };
  if (!mayHaveSecrets()) return beside;
  noteUnwalkedText();
  const block = nearest(element, (step) => !getComputedStyle(step).display.startsWith("inline")) ?? element;
  let isPast = false;
  for (const node of textNodesIn(block)) {
    if (element.contains(node)) isPast = true;
    else beside[isPast ? "after" : "before"] += node.nodeValue;
  }
  // The element's own text has been trimmed.
  const own = element.textContent ?? "";
  return {
    before: beside.before.slice(-MAX_SECRET_LENGTH) + (/^\s/.test(own) ? " " : ""),
    after: (/\s$/.test(own) ? " " : "") + beside.after.slice(0, MAX_SECRET_LENGTH),
  };
}

/** The texts with what stood beside them, to be searched for secrets. */
export const briefParagraphs = () => [...shown].map(([text, { before, after }]) => before + text + after);

/** `isPassing` marks a text that only led to another in its place, as a count or a state does. */
export const briefTexts = () =>
  [...shown]
    .filter(([, { isCaused }]) => isCaused())
    .map(([text, { isToast, isReplaced, before, after }]) => ({
      text: cleanText(maskedBetween(before, text, after)),
      isToast,
      isPassing: isReplaced && !isToast,
    }))
    .filter(({ text }) => text);

export function forgetBriefTexts() {
  clearTimeout(timer);
  unread.clear();
  shown.clear();
}
