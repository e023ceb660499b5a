// Change detection: whether the page has changed since the latest walk.

import { forgetChunks } from "./chunk_store.js";
import { closedRoots, inThisWorld } from "./dom.js";
import { noteEffect, noteOwnKey, noteRequest, noteUnreadable } from "./side_effects.js";

/** The channel to page_world/hooks.js. It is null in a document that loaded before Tabyard came. @type {Node | null} */
export let hooksChannel = null;
export let changedSinceWalk = true;
const changes = new EventTarget();
export const mutations = new MutationObserver(noteChange);

/** @param {boolean} hasChanged */
export function setChangedSinceWalk(hasChanged) {
  changedSinceWalk = hasChanged;
}

export function noteChange() {
  // One change is enough to outdate the walk, so a busy page pays for no more.
  mutations.disconnect();
  changedSinceWalk = true;
  changes.dispatchEvent(new Event("change"));
}

/** @param {Node} root */
export function watchForChanges(root) {
  mutations.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

/** Listens on the window only: the debugger is asked for the listeners of nodes, and must find none from this world. */
export function listenForChanges() {
  for (const type of ["input", "change", "toggle", "scroll", "resize", "transitionend", "animationend"]) {
    addEventListener(type, noteChange, true);
  }
}

/** @param {Node} announced */
function listenToHooks(announced) {
  const channel = inThisWorld(announced);
  channel.addEventListener("open-root", noteNewRoot);
  channel.addEventListener("closed-root", () => addClosedRoot(/** @type {ShadowRoot} */ (channel.getRootNode())));
  const detailOf = (/** @type {Event} */ told) => /** @type {CustomEvent} */ (told).detail;
  channel.addEventListener("effect", (told) => noteEffect(detailOf(told)));
  channel.addEventListener("own-key", (told) => noteOwnKey(detailOf(told)));
  channel.addEventListener("unreadable", (told) => noteUnreadable(detailOf(told)));
  channel.addEventListener("polled", (told) => noteRequest(detailOf(told), true));
  channel.addEventListener("requested", (told) => noteRequest(detailOf(told), false));
  hooksChannel = channel;
}

export function connectHooks() {
  tabyardEarly.onHooksChannel = listenToHooks;
  if (tabyardEarly.hooksChannel) listenToHooks(tabyardEarly.hooksChannel);
}

/** Asks the hooks, which answer at once with an event of their own.
 * @param {string} question @param {string} answerType @param {number} [detail] @returns {any} */
export function askHooks(question, answerType, detail) {
  let answer;
  const take = (/** @type {Event} */ event) => (answer = /** @type {CustomEvent} */ (event).detail);
  hooksChannel?.addEventListener(answerType, take, { once: true });
  hooksChannel?.dispatchEvent(new CustomEvent(question, { detail }));
  return answer;
}

/** @param {ShadowRoot} root */
export function addClosedRoot(root) {
  closedRoots.set(root.host, root);
  noteNewRoot();
}

function noteNewRoot() {
  forgetChunks();
  noteChange();
}

/** Resolves true on the event, or false when time is up.
 * @param {EventTarget} target @param {string} type @param {number} ms @returns {Promise<boolean>} */
export function nextEvent(target, type, ms) {
  return new Promise((resolve) => {
    /** @param {Event} [event] */
    const done = (event) => {
      clearTimeout(timer);
      target.removeEventListener(type, done);
      resolve(Boolean(event));
    };
    const timer = setTimeout(done, ms);
    target.addEventListener(type, done);
  });
}

/** @param {number} ms */
export const awaitChange = async (ms) => changedSinceWalk || nextEvent(changes, "change", ms);
