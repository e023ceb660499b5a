// What an action did that a view does not show. tools/replies/side_effects.py puts it into words.

import { briefTexts } from "./brief_texts.js";
import { mayHaveRemoved, ownRemovedTexts } from "./change_origins.js";
import { lastingMarkupChange } from "./markup_changes.js";
import { askHooks } from "./page_changes.js";
import { isActing } from "./settle.js";

const MAX_KEPT = 200;

/** @type {Set<string>} */
const effects = new Set();
/** For each address that was requested during the action, whether only the page's own timers did so. @type {Map<string, boolean>} */
const addresses = new Map();
/** The storage keys that the page's own timers wrote. @type {Set<string>} */
const ownKeys = new Set();
/** The addresses of no-cors requests, whose answers the page cannot read. @type {Set<string>} */
const unreadable = new Set();
let hasSent = false;
let hasBoxScrolled = false;
let selectionBefore = "";
/** The scroll position when the input arrived. @type {string | null} */
let scrollBefore = null;
/** The element that the action's input last went to. @type {Element | null} */
export let inputTarget = null;

/** @param {string} effect */
export function noteEffect(effect) {
  if (isActing) effects.add(effect);
}

/** @param {string} key */
export function noteOwnKey(key) {
  if (ownKeys.size < MAX_KEPT) ownKeys.add(key);
}

/** The address as the browser's events give it. @param {string} address */
function absolute(address) {
  try {
    return new URL(address, document.baseURI).href.split("#")[0];
  } catch {
    return address;
  }
}

/** @param {string} address @param {boolean} isPoll */
export function noteRequest(address, isPoll) {
  const url = absolute(address);
  if (addresses.size < MAX_KEPT) addresses.set(url, isPoll && addresses.get(url) !== false);
}

/** @param {string} address */
export function noteUnreadable(address) {
  if (unreadable.size < MAX_KEPT) unreadable.add(absolute(address));
}

/** Takes note of the requests that the browser has sent since the action began. @param {string[]} urls */
export function noteSentRequests(urls) {
  hasSent ||= urls.some((url) => !addresses.get(url));
}

export const hasSentRequest = () => hasSent;

const selectedText = () => (getSelection()?.type === "Range" ? `${getSelection()}` : "");
const scrollPosition = () => `${scrollX} ${scrollY}`;

/** @param {Event} event */
function noteInput(event) {
  if (!isActing) return;
  const [target] = event.composedPath();
  if (target instanceof Element && event.type !== "click") inputTarget = target;
  if (event.type !== "click") scrollBefore ??= scrollPosition();
  else if (target instanceof HTMLInputElement && target.type === "color") effects.add("picker");
}

/** @param {Event} event */
function noteScroll(event) {
  hasBoxScrolled ||= isActing && event.target !== document;
}

export function watchSideEffects() {
  for (const type of ["pointerdown", "keydown", "click"]) addEventListener(type, noteInput, true);
  addEventListener("scroll", noteScroll, true);
  selectionBefore = selectedText();
}

/** All that is known of the running action, beyond what a walk finds. */
export function sideEffects() {
  const found = new Set(effects);
  // A canvas that is drawn all the time may show what a click on it did.
  if (found.delete("animated-canvas") && inputTarget instanceof HTMLCanvasElement) found.add("animated-canvas");
  if (selectedText() && selectedText() !== selectionBefore) found.add("selection");
  if (scrollBefore !== null && scrollBefore !== scrollPosition()) found.add("scroll");
  // A box also scrolls to bring the target into view, and a call to scroll may move nothing.
  if (found.delete("scroll-call") && hasBoxScrolled) found.add("box-scroll");
  return {
    effects: [...found],
    markup: lastingMarkupChange(),
    timerMs: askHooks("ask-started-timer", "started-timer") ?? 0,
    briefTexts: briefTexts(),
    mayHaveRemoved: mayHaveRemoved(),
    ownRemovedTexts: ownRemovedTexts(),
    ownKeys: [...ownKeys],
    unreadable: [...unreadable],
    polls: [...addresses].filter(([, isPoll]) => isPoll).map(([url]) => url),
  };
}

export function forgetSideEffects() {
  effects.clear();
  addresses.clear();
  unreadable.clear();
  ownKeys.clear();
  hasSent = hasBoxScrolled = false;
  scrollBefore = inputTarget = null;
}
