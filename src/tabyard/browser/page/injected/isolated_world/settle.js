// Auto-waiting: when the timers and animations that an action started are over.

import { forgetBriefTexts, readShownTexts } from "./brief_texts.js";
import { changerOfAll, forgetOrigins, noteEndlessAnimation, watchOrigins } from "./change_origins.js";
import { CONTROL_CSS } from "./controls.js";
import { forgetMarkupChanges } from "./markup_changes.js";
import { askHooks, hooksChannel, nextEvent } from "./page_changes.js";
import { forgetSideEffects, noteSentRequests, sideEffects, watchSideEffects } from "./side_effects.js";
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
const pendingTimers = (maxMs) => askHooks("count-timers", "timer-count", maxMs) ?? 0;

const allAnimations = () => [document, ...walkedRoots].flatMap((root) => root.getAnimations());

/** @param {Animation} animation */
const targetOf = ({ effect }) => /** @type {Element} */ (/** @type {KeyframeEffect} */ (effect).target);

/** Short animations that move, reveal or hide content. Spinners and ripples are not among them. */
export function movingAnimations(maxMs = MAX_ANIMATION_MS, animations = allAnimations()) {
  return animations.filter((animation) => {
    const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
    if (animation.playState !== "running" || !effect?.target || effect.pseudoElement) return false;
    if (!(Number(effect.getComputedTiming().endTime) - Number(animation.currentTime) <= maxMs)) return false;
    const { target } = effect;
    const hasContent =
      target.textContent?.trim() || target.matches(CONTROL_CSS) || target.querySelector(`${CONTROL_CSS},slot`);
    return (
      hasContent && effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => MOVING_PROPERTY.test(name)))
    );
  });
}

/** The moving animations, less those that the page runs by itself, as a carousel does. */
function actionAnimations() {
  const animations = allAnimations();
  for (const animation of animations) {
    const isEndless = animation.effect?.getComputedTiming().endTime === Infinity;
    const isOlder = animation.startTime !== null && Number(animation.startTime) < beganAt;
    if (
      isEndless &&
      isOlder &&
      !(/** @type {KeyframeEffect} */ (animation.effect).pseudoElement) &&
      targetOf(animation)
    )
      noteEndlessAnimation(targetOf(animation));
  }
  return movingAnimations(MAX_ANIMATION_MS, animations).filter(
    (each) => changerOfAll(() => [targetOf(each)]) !== "page",
  );
}

/** Waits for the action's timers up to `maxMs` and for animations. Returns whether longer timers remain, and the
 * action's side effects.
 * @param {number} ms @param {number} maxMs @param {string[]} sentUrls the requests that the action may have caused */
export async function settle(ms, maxMs, sentUrls) {
  noteSentRequests(sentUrls);
  const end = performance.now() + ms;
  const left = () => end - performance.now();
  // Each animation can start another; a page that never stops gets two rounds.
  let animationRounds = 2;
  while (left() > 0) {
    await idleTurn(left());
    if (hooksChannel && pendingTimers(maxMs)) {
      readShownTexts();
      await nextEvent(hooksChannel, "timer-ended", left());
      continue;
    }
    const moving = animationRounds-- > 0 ? actionAnimations() : [];
    if (!moving.length) break;
    await withTimeout(left(), (done) => Promise.allSettled(moving.map((animation) => animation.finished)).then(done));
  }
  return { timersRemain: pendingTimers(Infinity) > 0, sideEffects: isActing ? sideEffects() : null };
}

export let isActing = false;
let beganAt = 0;

export function beginAction() {
  if (isActing) return;
  watchOrigins();
  watchSideEffects();
  hooksChannel?.dispatchEvent(new CustomEvent("begin"));
  // An animation's start is dated by the latest frame.
  beganAt = Number(document.timeline?.currentTime ?? 0);
  isActing = true;
}

/** @param {boolean} [isUnread] whether the next call is the first to see what has changed */
export function endAction(isUnread) {
  hooksChannel?.dispatchEvent(new CustomEvent("end"));
  isActing = false;
  watchOrigins();
  if (!isUnread) forgetOrigins();
  forgetBriefTexts();
  forgetMarkupChanges();
  forgetSideEffects();
}
