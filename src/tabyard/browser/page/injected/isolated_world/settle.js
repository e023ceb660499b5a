// Auto-waiting: when the timers and animations that an action started are over.

import { CONTROL_CSS, isNativeField } from "./controls.js";
import { shownText } from "./element_visibility.js";
import { autoUpdated, forgetAutoUpdated, hooksChannel, nextEvent } from "./page_changes.js";
import { walkedRoots } from "./walk_cache.js";

const MAX_ANIMATION_MS = 1000;
const MOVING_PROPERTY =
  /^(opacity|visibility|transform|translate|scale|clip|grid|flex|margin|inset|left|right|top|bottom)|[hH]eight|^(max|min)?[wW]idth/;

/** @param {number} ms @param {(done: () => void) => void} start @returns {Promise<void>} */
export function withTimeout(ms, start) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** Waits for an animation frame. A frame that is off the screen gets none, hence the timeout. */
export const nextFrame = () => withTimeout(100, (done) => requestAnimationFrame(done));

/** Waits until the page's own queued work, such as a React render, is done: only then does a background task run.
 * @param {number} ms */
const idleTurn = (ms) =>
  withTimeout(Math.min(ms, 250), (done) =>
    /** @type {any} */ (window).scheduler.postTask(done, { priority: "background" }),
  );

/** How many of the action's timers, with a delay up to `maxMs`, have not fired yet. @param {number} maxMs */
function pendingTimers(maxMs) {
  let pending = 0;
  hooksChannel?.addEventListener("timer-count", (event) => (pending = /** @type {CustomEvent} */ (event).detail), {
    once: true,
  });
  hooksChannel?.dispatchEvent(new CustomEvent("count-timers", { detail: maxMs }));
  return pending;
}

/** Short animations that move, reveal or hide content. Spinners and ripples are not among them. */
export function movingAnimations(maxMs = MAX_ANIMATION_MS) {
  return [document, ...walkedRoots]
    .flatMap((root) => root.getAnimations())
    .filter((animation) => {
      const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
      if (animation.playState !== "running" || !effect?.target || effect.pseudoElement) return false;
      if (!(Number(effect.getComputedTiming().endTime) - Number(animation.currentTime) <= maxMs)) return false;
      const { target } = effect;
      const hasContent =
        target.textContent?.trim() || target.matches(CONTROL_CSS) || target.querySelector(`${CONTROL_CSS},slot`);
      return (
        hasContent &&
        effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => MOVING_PROPERTY.test(name)))
      );
    });
}

/** Waits for the action's timers up to `maxMs` and for animations. Returns whether longer timers remain.
 * @param {number} ms @param {number} maxMs */
export async function settle(ms, maxMs) {
  const end = performance.now() + ms;
  const left = () => end - performance.now();
  // Each animation can start another; a page that never stops gets two rounds.
  let animationRounds = 2;
  while (left() > 0) {
    await idleTurn(left());
    if (hooksChannel && pendingTimers(maxMs)) {
      noteWrittenText();
      await nextEvent(hooksChannel, "timer-ended", left());
      continue;
    }
    const moving = animationRounds-- > 0 ? movingAnimations() : [];
    if (!moving.length) break;
    await withTimeout(left(), (done) => Promise.allSettled(moving.map((animation) => animation.finished)).then(done));
  }
  return pendingTimers(Infinity) > 0;
}

export let isActing = false;
/** @type {Element[]} */
let writtenElements = [];
/** Texts that the action showed. A toast may come and go while its own timer is awaited. @type {Set<string>} */
const shownBriefly = new Set();
const actionWrites = new MutationObserver((records) => {
  actionWrites.disconnect();
  const nodes = records.flatMap((record) => (record.type === "childList" ? [...record.addedNodes] : [record.target]));
  writtenElements = nodes.slice(0, 5).flatMap((node) => (node instanceof Element ? node : (node.parentElement ?? [])));
});

function noteWrittenText() {
  for (const element of writtenElements.splice(0)) {
    if (!autoUpdated.has(element) && (element.textContent?.length ?? 0) < 200)
      shownBriefly.add(shownText(element, isNativeField));
  }
}

export const briefTexts = () => [...shownBriefly].filter(Boolean);

export function beginAction() {
  if (isActing) return;
  hooksChannel?.dispatchEvent(new CustomEvent("begin"));
  actionWrites.observe(document, { subtree: true, childList: true, characterData: true });
  isActing = true;
}

export function endAction() {
  hooksChannel?.dispatchEvent(new CustomEvent("end"));
  isActing = false;
  actionWrites.disconnect();
  shownBriefly.clear();
  writtenElements = [];
  forgetAutoUpdated();
}
