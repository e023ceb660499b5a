// Change detection: whether the page has changed since the latest walk, and which texts change by themselves.

import { closedRoots, inThisWorld } from "./dom.js";

/** The channel to page_world/hooks.js. It is null in a document that loaded before Tabyard came. @type {Node | null} */
export let hooksChannel = null;
export let changedSinceWalk = true;
const changes = new EventTarget();
export const mutations = new MutationObserver(noteChange);
const timerWrites = new MutationObserver(() => {});
/** Elements whose text a clock or a poll has rewritten since the last call. @type {WeakSet<Node>} */
export let autoUpdated = new WeakSet();

/** @param {boolean} hasChanged */
export function setChangedSinceWalk(hasChanged) {
  changedSinceWalk = hasChanged;
}

export function forgetAutoUpdated() {
  autoUpdated = new WeakSet();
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

addEventListener(
  "tabyard-hooks",
  (event) => {
    const channel = inThisWorld(/** @type {MouseEvent} */ (event).relatedTarget);
    channel.addEventListener("open-root", noteChange);
    channel.addEventListener("closed-root", () => addClosedRoot(/** @type {ShadowRoot} */ (channel.getRootNode())));
    channel.addEventListener("routine-began", () =>
      timerWrites.observe(document, { subtree: true, childList: true, characterData: true }),
    );
    channel.addEventListener("routine-ended", () => {
      for (const { target } of timerWrites.takeRecords())
        autoUpdated.add(target instanceof Text ? (target.parentNode ?? target) : target);
      timerWrites.disconnect();
    });
    hooksChannel = channel;
  },
  { once: true },
);

/** @param {ShadowRoot} root */
export function addClosedRoot(root) {
  closedRoots.set(root.host, root);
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
