// Who changed each part of the page since the last call: the action, or the page by itself.

import { noteReplaced, noteShownText } from "./brief_texts.js";
import { isWithin, parentOf } from "./dom.js";
import { isDecoration, noteMarkupChange } from "./markup_changes.js";
import { masked } from "./masked_text.js";
import { askHooks } from "./page_changes.js";
import { isActing } from "./settle.js";
import { hasSentRequest, inputTarget } from "./side_effects.js";
import { walkedRoots } from "./walk_cache.js";

// A page that animates by script makes records without end, so between calls it is watched only for so long.
const MAX_IDLE_RECORDS = 5000;
const MAX_ACTION_RECORDS = 50_000;
const MAX_UNWALKED = 1000;
const MAX_OWN_REMOVALS = 50;
const MAX_REMOVED_CHARS = 1000;
// A place that has changed by itself this often, each time after a pause, keeps changing.
const MIN_REPEATS = 3;
const MIN_PAUSE_MS = 30;
// The page is read a moment before the action begins, so a change in between would look like the action's.
const JUST_BEFORE_MS = 500;
const WATCHED = {
  subtree: true,
  childList: true,
  attributes: true,
  attributeOldValue: true,
  characterData: true,
  characterDataOldValue: true,
};

/** `place` is the element that was changed, or that the node was added to. `isDeep` covers all that is inside.
 * `idleAt` is the time of a write that came between calls.
 * @typedef {{origin: Origin, place: Node, isDeep: boolean, isNumeric: boolean, idleAt?: number}} Write */

/** The latest write to each element since the last call. @type {WeakMap<Node, Write>} */
let writes = new WeakMap();
/** When each place has changed by itself. @type {WeakMap<Node, {times: number, first: number, last: number}>} */
const histories = new WeakMap();
/** @type {WeakSet<Node>} */
let watchedRoots = new WeakSet();
let recordCount = 0;
let watchedSince = 0;
let watchedUntil = Infinity;
// False on a quiet page, whose walk then looks nothing up.
let mayHaveOwnWrites = false;
/** The writes that removed an element or may have hidden one. @type {Write[]} */
let removals = [];
/** The page's own writes since the last walk, which no reply has dealt with. @type {Map<Element, Write>} */
const unwalked = new Map();
/** The texts of the elements that the page removed or restyled by itself during the action. @type {Set<string>} */
const ownRemovals = new Set();
const observer = new MutationObserver(noteRecords);

/** Starts to watch the page, or goes on. */
export function watchOrigins() {
  noteRecords(observer.takeRecords());
  recordCount = 0;
  watchedSince = performance.now();
  watchedUntil = Infinity;
  for (const root of [document, ...walkedRoots]) {
    if (!watchedRoots.has(root)) observer.observe(root, WATCHED);
    watchedRoots.add(root);
  }
}

/** Forgets the writes of the call that ends. One that came after its last walk belongs to the time between calls. */
export function forgetOrigins() {
  writes = new WeakMap();
  removals = [];
  ownRemovals.clear();
  for (const [element, write] of unwalked) writes.set(element, { ...write, idleAt: write.idleAt ?? performance.now() });
  mayHaveOwnWrites = unwalked.size > 0;
  unwalked.clear();
}

export function noteWalk() {
  unwalked.clear();
}

/** @param {MutationRecord[]} records */
function noteRecords(records) {
  if (!records.length) return;
  recordCount += records.length;
  if (recordCount > (isActing ? MAX_ACTION_RECORDS : MAX_IDLE_RECORDS)) {
    observer.disconnect();
    watchedRoots = new WeakSet();
    watchedUntil = performance.now();
    // What was not seen may be the action's.
    if (isActing) forgetOrigins();
    records = records.slice(0, MAX_IDLE_RECORDS);
  }
  const texts = records.map(textsOf);
  const hasChanged = texts.some((pair) => !pair || pair[0] !== pair[1]);
  /** @type {Origin} */
  const origin = askHooks("ask-origin", "origin", Number(hasChanged)) ?? "unknown";
  records.forEach((record, index) => noteRecord(record, origin, texts[index]));
}

/** What a record replaced, and with what. Null if it only added or only removed.
 * @param {MutationRecord} record @returns {string[] | null} */
function textsOf({ type, target, oldValue, attributeName, addedNodes, removedNodes }) {
  if (type === "characterData") return [oldValue ?? "", target.nodeValue ?? ""];
  if (attributeName) return [`${oldValue}`, `${Element.prototype.getAttribute.call(target, attributeName)}`];
  if (!addedNodes.length || !removedNodes.length) return null;
  return [removedNodes, addedNodes].map((nodes) => Array.from(nodes, (node) => node.textContent).join(""));
}

/** @param {string} text */
const withoutDigits = (text) => text.replace(/[-+−]?\d+/g, "");

/** @param {MutationRecord} record @param {Origin} origin @param {string[] | null} texts */
function noteRecord(record, origin, texts) {
  const { target, type } = record;
  const place = target instanceof Element ? target : target instanceof ShadowRoot ? target.host : parentOf(target);
  if (!place || isDecoration(record, origin)) return;
  // A render that the pointer's arrival scheduled may carry a ticker's update.
  if (origin === "pointing" && keepsChanging(place)) origin = "unknown";
  if (origin === "unknown" && endsOwnFade(record)) origin = "timer";
  const isInput = origin === "input" || origin === "pointing";
  const isSame = texts !== null && texts[0] === texts[1];
  if (isSame && (!isInput || type !== "childList")) return;
  const isNumeric = !isInput && texts !== null && withoutDigits(texts[0]) === withoutDigits(texts[1]);
  /** @type {Write} */
  const write = {
    origin,
    place,
    isDeep: type === "attributes",
    isNumeric,
    idleAt: isActing ? undefined : performance.now(),
  };
  const isPageWide = write.isDeep && (place === document.body || place === document.documentElement);
  if (isInput) histories.delete(place);
  else if (!isActing || origin === "timer" || origin === "poll") noteRepeat(place);
  mayHaveOwnWrites ||= !isInput && (origin !== "unknown" || histories.has(place));
  const added = [...record.addedNodes];
  for (const node of added) if (node instanceof Element) keep(node, { ...write, isDeep: true });
  if (!isPageWide && (type !== "childList" || added.some((node) => node instanceof Text))) keep(place, write);
  if (!isActing) return;
  if (type !== "attributes" && texts?.[1].trim()) noteReplaced(place);
  if (origin === "timer") {
    if (!isPageWide && (write.isDeep || !texts)) noteOwnRemovals(write.isDeep ? [place] : record.removedNodes);
    return;
  }
  const isRewrite = texts !== null && [...record.removedNodes].every((node) => node instanceof Text) && texts[1];
  const mayRemove = write.isDeep || (!isRewrite && (texts !== null || record.removedNodes.length));
  if (mayRemove && removals.length < 200) removals.push(write);
  const isCaused = () => !isByItself(write);
  noteMarkupChange(record, origin, isCaused);
  noteShownText(record, place, isCaused);
}

/** Whether it removes an element that the page's own timer has restyled, as a toast goes once it has faded.
 * @param {MutationRecord} record */
function endsOwnFade({ removedNodes, addedNodes }) {
  const write = removedNodes.length === 1 && !addedNodes.length && writes.get(removedNodes[0]);
  return write && write.origin === "timer" && write.place === removedNodes[0] && write.isDeep && !hasSentRequest();
}

/** @param {Iterable<Node>} nodes */
function noteOwnRemovals(nodes) {
  for (const node of nodes) {
    if (ownRemovals.size >= MAX_OWN_REMOVALS || (node instanceof Element && node.childElementCount > 20)) return;
    const text = node.textContent ?? "";
    if (text.trim() && text.length <= MAX_REMOVED_CHARS) ownRemovals.add(masked(text));
  }
}

export const ownRemovedTexts = () => [...ownRemovals];

/** A ticker may rewrite an element just after the action did. @param {Element} element @param {Write} write */
function keep(element, write) {
  const earlier = writes.get(element);
  if (earlier?.origin !== "input" || write.origin === "input") writes.set(element, write);
  const isOwn = write.origin === "timer" || write.origin === "poll";
  if (!isOwn) unwalked.delete(element);
  else if (isActing && unwalked.size < MAX_UNWALKED) unwalked.set(element, write);
}

/** @param {Node} place */
function noteRepeat(place) {
  const now = performance.now();
  const history = histories.get(place);
  if (!history) histories.set(place, { times: 1, first: now, last: now });
  else if (now - history.last >= MIN_PAUSE_MS) Object.assign(history, { times: history.times + 1, last: now });
}

/** Whether the place has changed by itself again and again, and has not stopped. @param {Node} place */
function keepsChanging(place) {
  const history = histories.get(place);
  if (!history || history.times < MIN_REPEATS) return false;
  const pause = (history.last - history.first) / (history.times - 1);
  return Math.min(performance.now(), watchedUntil) - history.last < 3 * pause + 1000;
}

/** @param {Write} write */
function isByItself({ origin, place, isNumeric, idleAt }) {
  if (origin === "input" || origin === "pointing") return false;
  if (idleAt !== undefined) {
    // A frame hears of no action in the page around it, which may well have changed it.
    if (origin === "unknown") return (isActing || window === window.top) && keepsChanging(place);
    // A single change between calls may be the late result of an earlier action, which is shown in full.
    return !isActing || isNumeric || hasRepeated(place) || watchedSince - idleAt < JUST_BEFORE_MS;
  }
  if (origin === "timer") return true;
  // The answer to a request may come by any way, and to any place.
  if (hasSentRequest()) return isNumeric && keepsChanging(place);
  return origin === "poll" || origin === "push" || keepsChanging(place);
}

/** @param {Node} place */
const hasRepeated = (place) => (histories.get(place)?.times ?? 0) > 1;

/** Marks what a style sheet keeps moving, such as a marquee. @param {Element} element */
export function noteEndlessAnimation(element) {
  if (!writes.has(element)) keep(element, { origin: "timer", place: element, isDeep: true, isNumeric: false });
  mayHaveOwnWrites = true;
}

/** Who last changed what the element shows, if anyone did. @param {Element} element */
function changerOf(element) {
  let changer = null;
  for (let step = /** @type {Element | null} */ (element); step; step = parentOf(step)) {
    const write = writes.get(step);
    if (!write || (!write.isDeep && step !== element)) continue;
    if (!isByItself(write)) {
      if (write.origin === "input" || !changer) return "other";
    } else if (step === element || step !== write.place || !isWithin(inputTarget, step)) {
      // A class that ticks on a wrapper of the action's target does not explain all that changes in there.
      changer = "page";
    }
  }
  return changer;
}

/** Who changed these elements: "page" if it changed some by itself and nothing else changed any. It is only worked
 * out for a page that has changed by itself. @param {() => Element[]} elements */
export function changerOfAll(elements) {
  if (!mayHaveOwnWrites) return null;
  const changers = elements().map(changerOf);
  return changers.includes("other") ? "other" : changers.includes("page") ? "page" : null;
}

/** Whether the action may have removed or hidden something. */
export const mayHaveRemoved = () => watchedUntil < Infinity || removals.some((write) => !isByItself(write));
