// Hooks in the page's own world, on every engine. They report what the isolated world cannot see: which timers an
// action started, closed shadow roots (which stay closed to the page), and calls to the clipboard.

const { apply } = Reflect;
const { dispatchEvent, addEventListener } = EventTarget.prototype;
const { appendChild, removeChild } = Node.prototype;
const { toString } = Function.prototype;
const { slice } = String.prototype;
const { CustomEvent, MouseEvent, Map, Number } = window;
const now = performance.now.bind(performance);
const MAX_TIMER_MS = 2000;
// A timer that has re-armed itself this often is a clock or a poll.
const MAX_REPEATS = 3;
const MAX_CHAINED_FRAMES = 40;
const INTERVAL = { ours: false, frames: 0 };

// A detached node is a private channel, and document.open() does not wipe its listeners.
const channel = document.createComment("");
window.dispatchEvent(new MouseEvent("tabyard-hooks", { relatedTarget: channel }));
/** @param {string} type @param {number} [detail] */
const emit = (type, detail) => apply(dispatchEvent, channel, [new CustomEvent(type, { detail })]);

/** Delay of each awaited timer; animation frames have negative keys. @type {Map<number, number>} */
const awaited = new Map();
/** @type {Map<string, number>} */
const firedWhileActing = new Map();
/** @type {Map<string, number>} */
const setWhileIdle = new Map();
let acting = true;
let actedAt = 0;
/** The hooked callback that is running now. @type {{ours: boolean, frames: number} | null} */
let running = null;

/** @param {Map<string, number>} counts @param {string} key */
function count(counts, key) {
  if (counts.size > 500) counts.clear();
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** @param {any} owner @param {string} name @param {(original: Function, self: any, args: any[]) => any} hook */
function wrap(owner, name, hook) {
  owner[name] = new Proxy(owner[name], { apply: hook });
}

/** @param {{ours: boolean, frames: number}} cause @param {Function} callback @param {() => void} after */
function traced(cause, callback, after) {
  /** @this {any} @param {any[]} args */
  return function (...args) {
    const isUnrelated = cause === INTERVAL || (acting && actedAt && !cause.ours && !cause.frames);
    if (isUnrelated) emit("routine-began");
    running = cause;
    try {
      return apply(callback, this, args);
    } finally {
      running = null;
      if (isUnrelated) emit("routine-ended");
      after();
    }
  };
}

/** @param {number} key */
const finish = (key) => awaited.delete(key) && emit("timer-ended");

wrap(window, "setTimeout", (original, self, args) => {
  const [callback, delay, ...rest] = args;
  const ms = Number(delay) || 0;
  if (typeof callback !== "function" || ms > MAX_TIMER_MS) return apply(original, self, args);
  const site = ms + apply(slice, apply(toString, callback, []), [0, 160]);
  if (!acting) count(setWhileIdle, site);
  const repeats = (firedWhileActing.get(site) ?? 0) >= (ms < 20 ? 25 : MAX_REPEATS);
  const routine = ms >= 20 && (setWhileIdle.get(site) ?? 0) >= 2;
  const ours = acting && (running?.ours ?? true) && !repeats && !routine;
  const startedIn = actedAt;
  const cause = {
    get ours() {
      return ours && startedIn === actedAt;
    },
    frames: 0,
  };
  const after = () => finish(id) && count(firedWhileActing, site);
  /** @type {number} */
  const id = apply(original, self, [traced(cause, callback, after), delay, ...rest]);
  if (ours) awaited.set(id, ms);
  return id;
});

wrap(window, "setInterval", (original, self, [callback, ...rest]) => {
  const tick = typeof callback === "function" ? traced(INTERVAL, callback, () => {}) : callback;
  return apply(original, self, [tick, ...rest]);
});

wrap(window, "requestAnimationFrame", (original, self, args) => {
  if (typeof args[0] !== "function") return apply(original, self, args);
  const frames = (running?.frames ?? 0) + 1;
  // While the page loads, a chain of frames is decoration more often than work.
  const ours = acting && (running?.ours ?? true) && frames <= (actedAt ? MAX_CHAINED_FRAMES : 2);
  /** @type {number} */
  const id = apply(original, self, [traced({ ours, frames }, args[0], () => finish(-id))]);
  if (ours) awaited.set(-id, 0);
  return id;
});

for (const [name, sign] of Object.entries({ clearTimeout: 1, clearInterval: 1, cancelAnimationFrame: -1 })) {
  wrap(window, name, (original, self, args) => {
    finish(sign * args[0]);
    return apply(original, self, args);
  });
}

wrap(Element.prototype, "attachShadow", (original, self, args) => {
  const root = apply(original, self, args);
  if (root.mode === "closed") {
    apply(appendChild, root, [channel]);
    emit("closed-root");
    apply(removeChild, root, [channel]);
  } else {
    emit("open-root");
  }
  return root;
});

/** @param {string} type @param {(detail: number) => void} listener */
const listen = (type, listener) =>
  apply(addEventListener, channel, [type, (/** @type {CustomEvent} */ event) => listener(event.detail)]);
listen("begin", () => {
  acting = true;
  actedAt = now();
  awaited.clear();
  firedWhileActing.clear();
});
listen("end", () => (acting = false));
listen("count-timers", (maxMs) => {
  let pending = 0;
  awaited.forEach((delay) => (pending += delay <= maxMs ? 1 : 0));
  emit("timer-count", pending);
});

let isAllowed = false;
function openClipboardChannel() {
  const opened = document.createComment("");
  apply(addEventListener, opened, ["clipboard-allowed", () => (isAllowed = true)]);
  apply(dispatchEvent, window, [new MouseEvent("tabyard-clipboard", { relatedTarget: opened })]);
  return opened;
}
let clipboardChannel = openClipboardChannel();

/** Whether the session's clipboard allowed the call, or null if it is left to the browser.
 * @param {string} type @param {string} [detail] */
function askClipboard(type, detail) {
  isAllowed = false;
  // A popup's first page can inherit this world from its blank start, and have a new isolated one.
  if (clipboardChannel.ownerDocument !== document) clipboardChannel = openClipboardChannel();
  const isLeft = apply(dispatchEvent, clipboardChannel, [new CustomEvent(type, { detail, cancelable: true })]);
  return isLeft ? null : isAllowed;
}
const refusal = () => Promise.reject(new DOMException("Clipboard permission denied.", "NotAllowedError"));

/** @param {ClipboardItem[]} items */
async function contentOf([item]) {
  /** @type {Record<string, string>} */
  const content = {};
  for (const type of item?.types ?? []) {
    const blob = await item.getType(type);
    if (type === "image/png") {
      const bytes = new Uint8Array(await blob.arrayBuffer());
      content[type] = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    } else {
      content[type] = await blob.text();
    }
  }
  return content;
}

// Only secure pages have it.
const clipboard = window.Clipboard?.prototype;
if (clipboard && "read" in clipboard) {
  for (const name of ["read", "readText"]) {
    wrap(clipboard, name, (original, self, args) =>
      askClipboard("clipboard-read") === null ? apply(original, self, args) : refusal(),
    );
  }
  for (const name of ["write", "writeText"]) {
    wrap(clipboard, name, async (original, self, args) => {
      const mayWrite = askClipboard("clipboard-write");
      if (!mayWrite) return mayWrite === null ? apply(original, self, args) : refusal();
      const content = name === "write" ? await contentOf(args[0]) : { "text/plain": String(args[0]) };
      askClipboard("clipboard-content", JSON.stringify(content));
    });
  }
}
if ("execCommand" in Document.prototype) {
  wrap(Document.prototype, "execCommand", (original, self, [command, ...rest]) => {
    // Converted once, so that the browser gets the same name.
    const name = `${command}`;
    const answer = /^(copy|cut)$/i.test(name) ? askClipboard("clipboard-command", name.toLowerCase()) : null;
    return answer ?? apply(original, self, [name, ...rest]);
  });
}
