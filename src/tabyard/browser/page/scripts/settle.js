// Knows when the page has changed, and when the work that an action started is over.

const LONGEST_ANIMATION_MS = 1000;
const MOVING_PROPERTY =
  /^(opacity|visibility|transform|translate|scale|clip|grid|flex|margin|inset|left|right|top|bottom)|[hH]eight|^(max|min)?[wW]idth/;

/** The channel to hooks.js. It is null in a document that loaded before Tabyard came. @type {Node | null} */
let hooks = null;
let changedSinceWalk = true;
const changes = new EventTarget();
const mutations = new MutationObserver(noteChange);
const routineWrites = new MutationObserver(() => {});
/** Elements whose text a clock or a poll has rewritten since the last call. @type {WeakSet<Node>} */
let restless = new WeakSet();

function noteChange() {
  // One change is enough to outdate the walk, so a busy page pays for no more.
  mutations.disconnect();
  changedSinceWalk = true;
  changes.dispatchEvent(new Event("change"));
}

/** @param {Node} root */
function watchForChanges(root) {
  mutations.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

/** On the window only: the debugger is asked for the listeners of nodes, and must meet none from this world. */
function listenForChanges() {
  for (const type of ["input", "change", "toggle", "scroll", "resize", "transitionend", "animationend"]) {
    addEventListener(type, noteChange, true);
  }
}

addEventListener(
  "tabyard-hooks",
  (event) => {
    const channel = asOurs(/** @type {MouseEvent} */ (event).relatedTarget);
    channel.addEventListener("open-root", noteChange);
    channel.addEventListener("closed-root", () => adoptRoot(/** @type {ShadowRoot} */ (channel.getRootNode())));
    channel.addEventListener("routine-began", () =>
      routineWrites.observe(document, { subtree: true, childList: true, characterData: true }),
    );
    channel.addEventListener("routine-ended", () => {
      for (const { target } of routineWrites.takeRecords())
        restless.add(target instanceof Text ? (target.parentNode ?? target) : target);
      routineWrites.disconnect();
    });
    hooks = channel;
  },
  { once: true },
);

/** @param {ShadowRoot} root */
function adoptRoot(root) {
  closedRoots.set(root.host, root);
  noteChange();
}

/** Resolves true on the event, or false when time is up.
 * @param {EventTarget} target @param {string} type @param {number} ms @returns {Promise<boolean>} */
function nextEvent(target, type, ms) {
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

/** @param {number} ms @param {(done: () => void) => void} start @returns {Promise<void>} */
function within(ms, start) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** A frame that is out of sight gets no animation frames, hence the limit. */
const nextFrame = () => within(100, (done) => requestAnimationFrame(done));

/** A background task runs only once the page's own queued work, such as a React render, is done. @param {number} ms */
const idleTurn = (ms) =>
  within(Math.min(ms, 250), (done) => /** @type {any} */ (window).scheduler.postTask(done, { priority: "background" }));

/** @param {number} longest */
function pendingTimers(longest) {
  let pending = 0;
  hooks?.addEventListener("timer-count", (event) => (pending = /** @type {CustomEvent} */ (event).detail), {
    once: true,
  });
  hooks?.dispatchEvent(new CustomEvent("count-timers", { detail: longest }));
  return pending;
}

/** Short animations that move, reveal or hide content. Spinners and ripples are not among them. */
function movingAnimations(longest = LONGEST_ANIMATION_MS) {
  return [document, ...walkedRoots]
    .flatMap((root) => root.getAnimations())
    .filter((animation) => {
      const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
      if (animation.playState !== "running" || !effect?.target || effect.pseudoElement) return false;
      if (!(Number(effect.getComputedTiming().endTime) - Number(animation.currentTime) <= longest)) return false;
      const { target } = effect;
      const hasContent =
        target.textContent?.trim() || target.matches(CONTROL_CSS) || target.querySelector(`${CONTROL_CSS},slot`);
      return (
        hasContent &&
        effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => MOVING_PROPERTY.test(name)))
      );
    });
}

/** Waits for awaited timers up to `longest` and for animations. Returns whether longer timers remain.
 * @param {number} ms @param {number} longest */
async function settle(ms, longest) {
  const end = performance.now() + ms;
  const left = () => end - performance.now();
  // Each animation can start another; a page that never stops gets two rounds.
  let animationRounds = 2;
  while (left() > 0) {
    await idleTurn(left());
    if (hooks && pendingTimers(longest)) {
      noteWrittenText();
      await nextEvent(hooks, "timer-ended", left());
      continue;
    }
    const moving = animationRounds-- > 0 ? movingAnimations() : [];
    if (!moving.length) break;
    await within(left(), (done) => Promise.allSettled(moving.map((animation) => animation.finished)).then(done));
  }
  return pendingTimers(Infinity) > 0;
}

/** @param {number} ms */
const awaitChange = async (ms) => changedSinceWalk || nextEvent(changes, "change", ms);

let acting = false;
/** @type {Element[]} */
let written = [];
/** A toast may come and go while its own timer is awaited. @type {Set<string>} */
const shownBriefly = new Set();
const actionWrites = new MutationObserver((records) => {
  actionWrites.disconnect();
  const nodes = records.flatMap((record) => (record.type === "childList" ? [...record.addedNodes] : [record.target]));
  written = nodes.slice(0, 5).flatMap((node) => (node instanceof Element ? node : (node.parentElement ?? [])));
});

function noteWrittenText() {
  for (const element of written.splice(0)) {
    if (!restless.has(element) && (element.textContent?.length ?? 0) < 200)
      shownBriefly.add(shownText(element, isNativeField));
  }
}

const briefTexts = () => [...shownBriefly].filter(Boolean);

function beginAction() {
  if (acting) return;
  hooks?.dispatchEvent(new CustomEvent("begin"));
  actionWrites.observe(document, { subtree: true, childList: true, characterData: true });
  acting = true;
}

function endAction() {
  hooks?.dispatchEvent(new CustomEvent("end"));
  acting = false;
  actionWrites.disconnect();
  shownBriefly.clear();
  written = [];
  restless = new WeakSet();
}
