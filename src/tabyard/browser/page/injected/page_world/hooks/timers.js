// Follows the page's timers and animation frames: which of them an action started, and which are worth waiting for.

import { action, enter, originNow } from "./causes.js";
import { emit, listen, wrap } from "./channel.js";

const { apply } = Reflect;
const { toString } = Function.prototype;
const { slice } = String.prototype;
const { Map, Number, setTimeout } = window;
const now = performance.now.bind(performance);
const LONG_TASK_MS = 50;
// The browser keeps as many long frames.
const MAX_SLOW_CALLBACKS = 200;
const MAX_TIMER_MS = 2000;
// A longer timer is a session's timeout, which any input starts anew.
const MAX_TOLD_TIMER_MS = 60_000;
// A timer that has re-armed itself this often is a clock or a poll.
const MAX_REPEATS = 3;
const MAX_CHAINED_FRAMES = 40;
// A key of `awaited` that no timer has.
const NEXT_TICK = 0.5;
// A page that keeps its database in step with a server never stops using it.
const MAX_DATABASE_WAITS = 12;

/** `ours` is whether the action waits for the callback, and `frames` how many animation frames led to it.
 * @typedef {import("./causes.js").Cause & {ours: boolean, frames: number}} Callback */

/** Delay of each awaited timer; animation frames have negative keys. @type {Map<number, number>} */
const awaited = new Map();
/** Delay of each timer that the action's input started and that is still to fire. @type {Map<number, number>} */
const started = new Map();
/** @type {Map<string, number>} */
const firedWhileActing = new Map();
/** @type {Map<string, number>} */
const setWhileIdle = new Map();
/** The browser names the wrapper of a slow callback, so these keep its source by its start. @type {Map<number, string>} */
const slowCallbacks = new Map();
/** The hooked callback that is running now. @type {Callback | null} */
let running = null;

/** @param {Map<string, number>} counts @param {string} key */
function count(counts, key) {
  if (counts.size > 500) counts.clear();
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** @param {number} start @param {Function} callback */
function noteSlow(start, callback) {
  if (slowCallbacks.size < MAX_SLOW_CALLBACKS) slowCallbacks.set(start, apply(toString, callback, []));
}

/** @param {Callback} cause @param {Function} callback @param {() => void} after */
function traced(cause, callback, after) {
  /** @this {any} @param {any[]} args */
  return function (...args) {
    running = cause;
    enter(cause);
    const start = now();
    try {
      return apply(callback, this, args);
    } finally {
      running = null;
      if (now() - start >= LONG_TASK_MS) noteSlow(start, callback);
      after();
    }
  };
}

/** Whether what is scheduled now may be the action's work. @param {Origin} origin */
function mayBeOurs(origin) {
  if (!action.isRunning) return false;
  if (running) return running.ours && (running.frames > 0 || running.action === action.number);
  return origin !== "timer" && origin !== "poll";
}

/** @param {number} key */
function finish(key) {
  started.delete(key);
  return awaited.delete(key) && emit("timer-ended");
}

/** @param {number} id @param {number} ms @param {Origin} origin */
function noteStarted(id, ms, origin) {
  if (origin === "input" && action.isRunning && ms <= MAX_TOLD_TIMER_MS) started.set(id, ms);
}

/** Makes the action wait for this long, once. @param {number} ms */
function awaitTickOf(ms) {
  if (ms > MAX_TIMER_MS || awaited.has(NEXT_TICK)) return;
  awaited.set(NEXT_TICK, 0);
  apply(setTimeout, window, [() => finish(NEXT_TICK), ms]);
}

/** An interval that has been silent may be passing on work of the action. @returns {Origin} */
function originOfTimer() {
  const origin = originNow();
  return origin === "loop" && !running?.frames ? "unknown" : origin;
}

wrap(window, "setTimeout", (original, self, args) => {
  const [callback, delay, ...rest] = args;
  if (typeof callback !== "function") return apply(original, self, args);
  const ms = Number(delay) || 0;
  const origin = originOfTimer();
  const site = ms > MAX_TIMER_MS ? "" : ms + apply(slice, apply(toString, callback, []), [0, 160]);
  if (!action.isRunning) count(setWhileIdle, site);
  const repeats = (firedWhileActing.get(site) ?? 0) >= (ms < 20 ? 25 : MAX_REPEATS);
  const routine = ms >= 20 && (setWhileIdle.get(site) ?? 0) >= 2;
  const ours = ms <= MAX_TIMER_MS && mayBeOurs(origin) && !repeats && !routine;
  const cause = { origin, action: action.number, ours, frames: 0, awaitNextTick: () => awaitTickOf(ms) };
  const after = () => finish(id) && count(firedWhileActing, site);
  /** @type {number} */
  const id = apply(original, self, [traced(cause, callback, after), delay, ...rest]);
  if (ours) awaited.set(id, ms);
  noteStarted(id, ms, origin);
  return id;
});

wrap(window, "setInterval", (original, self, args) => {
  const [callback, ...rest] = args;
  if (typeof callback !== "function") return apply(original, self, args);
  const ms = Number(rest[0]) || 0;
  const awaitNextTick = () => awaitTickOf(ms);
  const cause = {
    origin: originOfTimer(),
    action: action.number,
    ours: false,
    frames: 0,
    silentTicks: 0,
    awaitNextTick,
  };
  // Nothing watches the page while it loads.
  const after = () => (action.number || !action.isRunning) && cause.silentTicks++;
  /** @type {number} */
  const id = apply(original, self, [traced(cause, callback, after), ...rest]);
  noteStarted(id, ms, cause.origin);
  return id;
});

wrap(window, "requestAnimationFrame", (original, self, args) => {
  if (typeof args[0] !== "function") return apply(original, self, args);
  const frames = (running?.frames ?? 0) + 1;
  const origin = originNow();
  // While the page loads, a chain of frames is decoration more often than work.
  const ours = mayBeOurs(origin) && frames <= (action.number ? MAX_CHAINED_FRAMES : 2);
  const cause = { origin, action: action.number, ours, frames, isFrame: true };
  /** @type {number} */
  const id = apply(original, self, [traced(cause, args[0], () => finish(-id))]);
  if (ours) awaited.set(-id, 0);
  return id;
});

for (const [name, sign] of Object.entries({ clearTimeout: 1, clearInterval: 1, cancelAnimationFrame: -1 })) {
  wrap(window, name, (original, self, args) => {
    finish(sign * args[0]);
    return apply(original, self, args);
  });
}

let databaseWaits = 0;

/** Makes the action wait for IndexedDB as for a short timer, since apps draw only once they have read from it.
 * @param {string[]} endings @returns {(original: Function, self: any, args: any[]) => any} */
const awaitingDatabase = (endings) => (original, self, args) => {
  const work = apply(original, self, args);
  if (mayBeOurs(originNow()) && databaseWaits < MAX_DATABASE_WAITS) {
    const key = NEXT_TICK + ++databaseWaits;
    awaited.set(key, 0);
    for (const type of endings) work.addEventListener(type, () => finish(key));
  }
  return work;
};
wrap(window.IDBFactory?.prototype, "open", awaitingDatabase(["success", "error", "blocked"]));
wrap(window.IDBDatabase?.prototype, "transaction", awaitingDatabase(["complete", "abort"]));

listen("begin", () => {
  databaseWaits = 0;
  awaited.clear();
  started.clear();
  firedWhileActing.clear();
});
listen("count-timers", (maxMs) => {
  let pending = 0;
  awaited.forEach((delay) => (pending += delay <= maxMs ? 1 : 0));
  emit("timer-count", pending);
});
listen("ask-slow-callback", (moment) => {
  // No two of them start this close together.
  slowCallbacks.forEach(
    (source, start) => Math.abs(start - moment) < LONG_TASK_MS / 2 && emit("slow-callback", source),
  );
});
listen("ask-started-timer", () => {
  let longest = 0;
  started.forEach((delay) => (longest = delay > longest ? delay : longest));
  emit("started-timer", longest);
});
