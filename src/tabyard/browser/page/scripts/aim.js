// Aims real input at an element, and checks that it reaches it when it arrives.

const GUARDED_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
const LONGEST_APPROACH_MS = 2000;
// Only matters when the call dies between arming and the verdict: a person's own clicks must work again.
const GUARD_LIFE_MS = 5000;

/** @type {{element: Element, text: string | null, verdict: "unseen" | "hit" | "missed", until: number, click?: Event} | null} */
let guard = null;

/** @param {Event} event */
function guardInput(event) {
  if (!guard || !event.isTrusted || performance.now() > guard.until) return;
  if (guard.verdict === "unseen") {
    const { clientX, clientY } = /** @type {MouseEvent} */ (event);
    const intact = guard.text === null || guard.text === withoutNumbers(plainIdentity(guard.element));
    guard.verdict = intact && reaches(elementAt(clientX, clientY), guard.element) ? "hit" : "missed";
  }
  if (event.type === "click") guard.click = event;
  if (guard.verdict === "missed") {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

function listenForInput() {
  for (const type of GUARDED_EVENTS) addEventListener(type, guardInput, true);
}

// Added before any script of the page runs, so that these listeners hear input first.
listenForInput();

/** @param {Element} element */
function arm(element) {
  beginAction();
  listenForInput();
  const text = element.matches("a,button") ? withoutNumbers(plainIdentity(element)) : null;
  guard = { element, text, verdict: "unseen", until: performance.now() + GUARD_LIFE_MS };
}

function takeVerdict() {
  const verdict = guard?.verdict ?? "unseen";
  const downloads = guard?.click?.defaultPrevented === false && guard.element.closest("a[href][download]");
  guard = null;
  return verdict === "hit" && downloads ? "download" : verdict;
}

/** @param {Element | null} hit @param {Element} element */
function reaches(hit, element) {
  if (!hit) return false;
  if (isWithin(hit, drawingOf(element) ?? element)) return true;
  if (isTuckedAway(element) && hit === element.parentElement) return true;
  // A link inside a label takes the click for itself.
  if (labelsOf(element).some((label) => isWithin(hit, label))) return !hit.closest("a[href],button");
  if (!isWithin(element, hit)) {
    if (element instanceof HTMLLabelElement) return element.control === hit;
    if (element.matches(CHOICE_CSS) || (isTuckedAway(element) && !hasShownBox(element)))
      return !controlRole(hit) && isDecorationOf(hit, element);
    // A card's link is often stretched over its text, which is there to be clicked.
    const card = hit instanceof HTMLAnchorElement && !controlRole(element) ? hit.offsetParent : null;
    return Boolean(card && card !== document.body && card.contains(element) && card.clientHeight < innerHeight);
  }
  // Slotted text belongs to its host, and text that ignores the pointer hands its clicks up.
  if (shadowOf(hit) && element.querySelector("slot")) return true;
  return !controlRole(element) && !element.matches("a,.disabled") && getComputedStyle(element).pointerEvents === "none";
}

/** @param {Element} element @returns {Element[]} what a person would click to work the element */
function surfacesOf(element) {
  const drawing = drawingOf(element);
  if (drawing || !isNativeField(element)) return [drawing ?? element];
  if (isTuckedAway(element) && !hasShownBox(element)) return [/** @type {Element} */ (element.parentElement)];
  const labels = labelsOf(element).filter(hasShownBox);
  return hasShownBox(element) || !labels.length ? [element] : [element, ...labels];
}

/** Widgets lay placeholders and chosen values over their own field. @param {Element | null} hit @param {Element} field */
function isDecorationOf(hit, field) {
  let wrapper = parentOf(field);
  for (let level = 0; hit && wrapper && level < 3; wrapper = parentOf(wrapper), level++) {
    if (wrapper.getBoundingClientRect().height > Math.max(80, field.getBoundingClientRect().height * 1.5)) break;
    if (isWithin(hit, wrapper) && wrapper.querySelectorAll(FIELD_CSS).length <= 2)
      return getComputedStyle(hit).position !== "fixed";
  }
  return false;
}

/** Names the whole thing that is in the way, not the corner of it that was hit.
 * @param {Element | null} blocker @param {Element} element */
function obstruction(blocker, element) {
  const { known } = currentWalk();
  const dialogs = [...known.values()].filter(({ control }) => control.role === "dialog").map((entry) => entry.element);
  const dialog = dialogs.findLast((other) => isWithin(blocker, other)) ?? dialogs.at(-1);
  const inert = nearest(element, (step) => step.hasAttribute("inert"));
  if (!blocker || isWithin(element, blocker)) {
    if (dialog && !isWithin(element, dialog)) return new Fault("covered", { other: describeCover(dialog) });
    return new Fault(inert || getComputedStyle(element).pointerEvents === "none" ? "disabled" : "offscreen");
  }
  const layer =
    nearest(
      blocker,
      (step) =>
        isWithin(element, /** @type {Element} */ (parentOf(step))) || getComputedStyle(step).position === "fixed",
    ) ?? blocker;
  const isBackdrop = !shownText(layer, isNativeField);
  const useDialog =
    dialog && !isWithin(element, dialog) && (isWithin(blocker, dialog) || isWithin(dialog, layer) || isBackdrop);
  return new Fault("covered", { other: describeCover(useDialog ? dialog : layer) });
}

/** @param {Element} cover */
function describeCover(cover) {
  const control = describe(cover);
  const text = shorten(shownText(cover, isNativeField), 60);
  const markup = shorten(cover.getAttribute("id") || cover.getAttribute("class") || tagOf(cover), 40);
  return { ...control, name: (control.role !== "element" && control.name) || text || markup };
}

/** @param {number} id @param {{attempt: number, enabled: boolean, typing: boolean, guarded: boolean}} wanted */
async function aim(id, { attempt, enabled, typing, guarded }) {
  const element = verified(id);
  if (!isShown(element)) throw new Fault("hidden");
  const control = element instanceof HTMLLabelElement ? (element.control ?? element) : element;
  if (enabled && isDisabled(control)) throw new Fault("disabled");
  const moving = movingAnimations(LONGEST_APPROACH_MS).filter(({ effect }) =>
    isWithin(element, /** @type {Element} */ (/** @type {KeyframeEffect} */ (effect).target)),
  );
  if (moving.length)
    await within(LONGEST_APPROACH_MS, (done) => Promise.allSettled(moving.map(({ finished }) => finished)).then(done));
  const point = await pointReaching(id, attempt, typing);
  actedOn = element;
  stylingBefore = stylingOf(element);
  if (guarded) arm(element);
  return point;
}

let stylingBefore = "";

/** Without the classes that merely follow the pointer and the focus. @param {Element} element */
function stylingOf(element) {
  const classes = [element, parentOf(element), document.body, document.documentElement].flatMap((step) => [
    ...(step?.classList ?? []),
  ]);
  return (
    classes.filter((name) => !/focus|hover|ripple|touched/i.test(name)).join(" ") +
    [element, document.body].map((step) => step?.getAttribute("style")) +
    JSON.stringify({ ...document.documentElement.dataset })
  );
}

/** A choice may show in nothing but its colour. */
const wasRestyled = () => Boolean(actedOn?.isConnected && stylingOf(actedOn) !== stylingBefore);

/** Where a frame's content starts in this viewport, and how it is scaled. @param {Element} frame */
function frameBox(frame) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const { offsetWidth, offsetHeight } = /** @type {HTMLElement} */ (frame);
  const [scaleX, scaleY] = [box.width / offsetWidth || 1, box.height / offsetHeight || 1];
  const left = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scaleX;
  const top = box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scaleY;
  return { left, top, scaleX, scaleY };
}

/** A point of a frame's content in this viewport. However a box is turned, its centre is that of its bounds.
 * @param {Element} frame @param {{x: number, y: number}} inner */
function outOfFrame(frame, inner) {
  let matrix = new DOMMatrix().scale(/** @type {any} */ (frame).currentCSSZoom ?? 1);
  nearest(frame, (step) => {
    const { rotate, scale, transform } = getComputedStyle(step);
    const own = [
      /^[-\d.]+deg$/.test(rotate) && `rotate(${rotate})`,
      scale !== "none" && `scale(${scale.split(" ").slice(0, 2)})`,
      transform !== "none" && transform,
    ];
    matrix = new DOMMatrix(own.filter(Boolean).join(" ")).multiply(matrix);
  });
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = /** @type {HTMLElement} */ (frame);
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const x = clientLeft + parseFloat(paddingLeft) + inner.x - offsetWidth / 2;
  const y = clientTop + parseFloat(paddingTop) + inner.y - offsetHeight / 2;
  const box = frame.getBoundingClientRect();
  return {
    x: box.left + box.width / 2 + matrix.a * x + matrix.c * y,
    y: box.top + box.height / 2 + matrix.b * x + matrix.d * y,
  };
}

/** Carries a point from a child frame into this one.
 * @param {number} id @param {{x: number, y: number}} inner @param {boolean} guarded */
async function relay(id, inner, guarded) {
  const frame = elementOf(id);
  // The browser routes input by what was last drawn.
  await nextFrame();
  await nextFrame();
  const point = outOfFrame(frame, { x: inner.x + 0.5, y: inner.y + 0.5 });
  const hit = elementAt(point.x, point.y);
  if (hit !== frame) throw obstruction(hit, frame);
  if (guarded) arm(frame);
  return point;
}

/** @param {number} id */
function refuseIfDisabled(id) {
  if (isDisabled(elementOf(id))) throw new Fault("disabled");
}

/** @param {number} id */
async function dropPoint(id) {
  const element = elementOf(id);
  const inSight = () => overlap(element.getBoundingClientRect(), viewportRect());
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  await nextFrame();
  if (!hasArea(inSight())) throw new Fault("offscreen");
  const { left, top, right, bottom } = inSight();
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}
