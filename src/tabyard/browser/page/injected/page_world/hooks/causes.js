// Why the page's code is running now: because of the action, or by itself. A cause is handed on to the timers,
// renders and requests that it starts.

import { emit, listen, wrap } from "./channel.js";

const { apply, getOwnPropertyDescriptor } = Reflect;
const { then } = Promise.prototype;
const { MessageChannel, MessagePort, WebSocket, EventSource, Request, URL, WeakMap } = window;
// A page may have a global of its own with this name.
const eventGetter = getOwnPropertyDescriptor(window, "event")?.get;
const INPUT = /^(key|touch|drag|drop|paste|cut|copy|submit|change|wheel|contextmenu)|(click|input|down|up)$/;
const POINTING = /^(pointer|mouse|focus|blur)/;
// Frameworks render a few microtasks after the callback that changed their state.
const LINGERING_MICROTASKS = 12;
// An interval that has changed nothing for this many ticks draws what others change, such as the action.
const SILENT_TICKS = 3;

/** `origin` is what the cause counts as during the action in which it arose, whose number is `action`.
 * An interval counts its ticks, until it has been seen to change the page by itself.
 * `awaitNextTick` makes the action wait until a timer has had time to fire again.
 * @typedef {{origin: Origin, action: number, isFrame?: boolean, silentTicks?: number, awaitNextTick?: () => void}} Cause */

/** Loading counts as action 0. */
export const action = { number: 0, isRunning: true };
/** @type {Cause | null} */
let current = null;
/** @type {Cause | null} */
let posted = null;
/** Whether the page queues its renders as messages, as React does. */
let queuesRenders = false;
/** The page's own timer whose update may still be waiting for a render. @type {Cause | null} */
let queuedTick = null;
/** `window.event` is not set for a listener inside a shadow root. @type {Event | null} */
let latestInput = null;
/** The responses and XMLHttpRequests of polls. @type {WeakMap<object, Cause>} */
const polls = new WeakMap();

/** @param {Origin} origin @returns {Cause} */
const causeFrom = (origin) => ({ origin, action: action.number });

/** @returns {Cause | null} */
function causeNow() {
  if (current) return current;
  if (latestInput?.eventPhase) return causeFrom("input");
  /** @type {any} */
  const event = eventGetter && apply(eventGetter, window, []);
  if (!event?.isTrusted) return null;
  const { type, target } = event;
  // With a button held, a move is a drag and no hover.
  if (INPUT.test(type) || (event.buttons && type.endsWith("move"))) return causeFrom("input");
  if (POINTING.test(type)) return causeFrom("pointing");
  if (type !== "message") return polls.get(target) ?? null;
  if ((WebSocket && target instanceof WebSocket) || (EventSource && target instanceof EventSource))
    return causeFrom("push");
  return MessagePort && target instanceof MessagePort && event.data === null ? posted : null;
}

/** @returns {Origin} */
export function originNow() {
  const cause = causeNow();
  if (!cause) return "unknown";
  if (cause.origin === "poll" || cause.origin === "push") return cause.origin;
  if (action.isRunning && cause.action === action.number) return cause.origin;
  return cause.isFrame || (cause.silentTicks ?? 0) > SILENT_TICKS ? "loop" : "timer";
}

/** Makes this the cause of what runs now, and of the microtasks that follow. @param {Cause} cause */
export async function enter(cause) {
  current = cause;
  for (let turn = 0; turn < LINGERING_MICROTASKS; turn++) await undefined;
  if (current !== cause) return;
  const mayHaveQueued = cause === posted || (cause.silentTicks ?? Infinity) <= SILENT_TICKS;
  if (queuesRenders && mayHaveQueued && cause.awaitNextTick && originNow() === "timer") noteQueuedTick(cause);
  current = null;
}

/** @type {MessageChannel | undefined} */
let queueProbe;
let probesOut = 0;

/** Keeps the timer as `queuedTick` until the messages that are queued now have arrived. @param {Cause} cause */
function noteQueuedTick(cause) {
  queueProbe ??= new MessageChannel();
  queueProbe.port1.onmessage ??= () => --probesOut || (queuedTick = null);
  queuedTick = cause;
  probesOut++;
  queueProbe.port2.postMessage(0);
}

/** Whether the element is a part of the control that the latest input went to. @param {Element} element */
export function isInPressedControl(element) {
  const target = /** @type {Element | undefined} */ (latestInput?.target);
  const control = target?.closest?.("button,a,label,[role=button]") ?? (target?.shadowRoot && target);
  for (let step = /** @type {any} */ (element); control && step; step = step.parentNode ?? step.host)
    if (step === control) return true;
  return false;
}

for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup", "click", "keydown", "keyup", "input"])
  addEventListener(type, noteInput, true);

/** @param {Event} event */
function noteInput(event) {
  if (!event.isTrusted) return;
  latestInput = event;
  // React posts no second message while a ticker's is on its way, so that render serves this input too.
  posted = causeFrom("input");
}

listen("begin", () => {
  action.number++;
  action.isRunning = true;
});
listen("end", () => (action.isRunning = false));
listen("ask-origin", (hasChangedPage) => {
  const cause = causeNow();
  if (hasChangedPage && cause?.silentTicks !== undefined) {
    if (!action.isRunning || cause.silentTicks <= SILENT_TICKS) cause.silentTicks = -Infinity;
  }
  const origin = originNow();
  // One scheduled render may serve the action and a ticker.
  let isShared = origin === "input" && cause === posted && cause !== current;
  if (queuedTick && action.isRunning && /input|pointing|unknown/.test(origin)) {
    // The ticker's next update shows which places are its own.
    queuedTick.awaitNextTick?.();
    isShared = true;
  }
  emit("origin", isShared ? "unknown" : origin);
});

// React schedules a render by posting null to itself.
wrap(MessagePort?.prototype, "postMessage", (original, self, args) => {
  if (args[0] === null) {
    posted = causeNow();
    queuesRenders = true;
  }
  return apply(original, self, args);
});

/** Tells the isolated world of a request. Returns the cause of its answer, if the page may be polling.
 * @param {unknown} address @param {boolean} [isUnreadable] whether the page cannot read the answer */
function noteRequest(address, isUnreadable) {
  const origin = originNow();
  const isByItself = origin === "timer" || origin === "poll" || origin === "loop";
  const url = Request && address instanceof Request ? address.url : address;
  if (action.isRunning && action.number && (typeof url === "string" || url instanceof URL)) {
    emit(isByItself ? "polled" : "requested", `${url}`);
    if (isUnreadable) emit("unreadable", `${url}`);
  }
  if (isByItself) return causeFrom("poll");
  // A poll's first requests look like part of the load or action that started it, but are none of the next action.
  const mayRepeat = current?.silentTicks !== undefined || (current?.awaitNextTick && !action.number);
  return mayRepeat ? causeFrom("unknown") : null;
}

/** @param {Promise<any>} promise @param {Cause} cause */
const continued = (promise, cause) =>
  apply(then, promise, [
    (/** @type {any} */ result) => {
      enter(cause);
      if (result && typeof result === "object") polls.set(result, cause);
      return result;
    },
  ]);

wrap(window, "fetch", (original, self, args) => {
  const promise = apply(original, self, args);
  const cause = noteRequest(args[0], args[1]?.mode === "no-cors");
  return cause ? continued(promise, cause) : promise;
});
for (const name of ["json", "text"]) {
  wrap(window.Response?.prototype, name, (original, self, args) => {
    const promise = apply(original, self, args);
    const cause = polls.get(self);
    return cause ? continued(promise, cause) : promise;
  });
}
wrap(window.XMLHttpRequest?.prototype, "open", (original, self, args) => {
  const result = apply(original, self, args);
  const cause = noteRequest(args[1]);
  if (cause) polls.set(self, cause);
  else polls.delete(self);
  return result;
});
