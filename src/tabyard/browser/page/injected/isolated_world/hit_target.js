// Actionability and hit testing: where to click an element, and a guard that cancels a click which would miss it.

import { coverOf } from "#variant/popups.js";
import { findClickPoint } from "#variant/click_point.js";
import { labelsOf } from "./accessible_names.js";
import {
  codeEditorOf,
  controlRole,
  FIELD_CSS,
  isDisabled,
  isNativeField,
  isWidgetInput,
  surfaceOfWidget,
} from "./controls.js";
import { elementAt, isWithin, nearest, PageScriptError, parentOf, shadowOf, shorten, tagOf } from "./dom.js";
import { describeElement, elementOf, plainIdentity, setActedOn, verifiedElement } from "./element_refs.js";
import { withoutNumbers } from "./ref_matching.js";
import { hasShownBox, isShown, shownText } from "./element_visibility.js";
import { CHOICE_CSS, forgetFilledField } from "./form_fields.js";
import { needsHover } from "./hover_controls.js";
import { beginAction, endAction, movingAnimations, withTimeout } from "./settle.js";
import { currentWalk } from "./walk_cache.js";

const MAX_MOVING_TARGET_MS = 2000;
// Only matters when the call dies between arming and the verdict: a person's own clicks must work again.
const GUARD_LIFE_MS = 5000;

/** The target of the coming click. If the click would land on anything else, it is cancelled.
 * @type {{element: Element, text: string | null, verdict: "unseen" | "hit" | "missed", until: number, click?: Event} | null} */
let clickGuard = null;

/** @param {Event} event */
function guardInput(event) {
  if (!clickGuard || !event.isTrusted || performance.now() > clickGuard.until) return;
  if (clickGuard.verdict === "unseen") {
    const { clientX, clientY } = /** @type {MouseEvent} */ (event);
    const intact = clickGuard.text === null || clickGuard.text === withoutNumbers(plainIdentity(clickGuard.element));
    clickGuard.verdict = intact && clickReaches(elementAt(clientX, clientY), clickGuard.element) ? "hit" : "missed";
  }
  if (event.type === "click") clickGuard.click = event;
  if (clickGuard.verdict === "missed") {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

// Its listeners were added before any script of the page ran, so they hear input first.
tabyardEarly.onInput = guardInput;

/** @param {Element} element */
export function armClickGuard(element) {
  beginAction();
  tabyardEarly.listenForInput();
  const text = element.matches("a,button") ? withoutNumbers(plainIdentity(element)) : null;
  clickGuard = { element, text, verdict: "unseen", until: performance.now() + GUARD_LIFE_MS };
}

/** Removes the guard, and says what the click did: "hit", "missed", "download", or "unseen" if none arrived. */
export function takeVerdict() {
  const verdict = clickGuard?.verdict ?? "unseen";
  const downloads = clickGuard?.click?.defaultPrevented === false && clickGuard.element.closest("a[href][download]");
  clickGuard = null;
  return verdict === "hit" && downloads ? "download" : verdict;
}

/** Whether a click on `hit` counts as a click on `element`. @param {Element | null} hit @param {Element} element */
export function clickReaches(hit, element) {
  if (!hit) return false;
  if (isWithin(hit, codeEditorOf(element) ?? element)) return true;
  if (isWidgetInput(element) && hit === surfaceOfWidget(element)) return true;
  // A link inside a label takes the click for itself.
  if (labelsOf(element).some((label) => isWithin(hit, label))) return !hit.closest("a[href],button");
  if (!isWithin(element, hit)) {
    if (element instanceof HTMLLabelElement) return element.control === hit;
    if (element.matches(CHOICE_CSS) || (isWidgetInput(element) && !hasShownBox(element)))
      return !controlRole(hit) && isDecorationOf(hit, element);
    if (isLabelOfShape(element, hit)) return true;
    // A card's link is often stretched over its text, which is there to be clicked.
    const card = hit instanceof HTMLAnchorElement && !controlRole(element) ? hit.offsetParent : null;
    return Boolean(card && card !== document.body && card.contains(element) && card.clientHeight < innerHeight);
  }
  // Slotted text belongs to its host, and text that ignores the pointer hands its clicks up.
  if (shadowOf(hit) && (tagOf(element) === "slot" || element.querySelector("slot"))) return true;
  return !controlRole(element) && !element.matches("a,.disabled") && getComputedStyle(element).pointerEvents === "none";
}

/** Whether `text` is drawn over a shape of its own small group, and lets the pointer through, as in a diagram's node.
 * @param {Element} text @param {Element} shape */
function isLabelOfShape(text, shape) {
  if (!(text instanceof SVGElement) || !(shape instanceof SVGGeometryElement) || controlRole(text)) return false;
  const group = nearest(shape, (step) => step.contains(text));
  const isBehind = shape.compareDocumentPosition(text) & Node.DOCUMENT_POSITION_FOLLOWING;
  return (
    Boolean(group === shape.parentElement && group instanceof SVGGElement && isBehind) &&
    getComputedStyle(text).pointerEvents === "none"
  );
}

/** @param {Element} element @returns {Element[]} what a person would click to work the element */
export function clickTargetsOf(element) {
  const codeEditor = codeEditorOf(element);
  if (codeEditor || !isNativeField(element)) return [codeEditor ?? element];
  if (isWidgetInput(element) && !hasShownBox(element)) return [surfaceOfWidget(element)];
  const labels = labelsOf(element).filter(hasShownBox);
  return hasShownBox(element) || !labels.length ? [element] : [element, ...labels];
}

/** Whether `hit` is a placeholder or a chosen value that a widget lays over its own field.
 * @param {Element | null} hit @param {Element} field */
export function isDecorationOf(hit, field) {
  let wrapper = parentOf(field);
  for (let level = 0; hit && wrapper && level < 3; wrapper = parentOf(wrapper), level++) {
    if (wrapper.getBoundingClientRect().height > Math.max(80, field.getBoundingClientRect().height * 1.5)) break;
    if (isWithin(hit, wrapper) && wrapper.querySelectorAll(FIELD_CSS).length <= 2)
      return getComputedStyle(hit).position !== "fixed";
  }
  return false;
}

/** The error for a blocked click. It names the whole thing that is in the way, not the corner of it that was hit.
 * @param {Element | null} blocker @param {Element} element */
export function obstructionError(blocker, element) {
  const walk = currentWalk();
  const modal = coverOf(walk, element);
  if (modal) return new PageScriptError("covered", { other: describeCover(modal) });
  const { controls } = walk;
  const dialogs = [...controls.values()]
    .filter(({ control }) => control.role === "dialog")
    .map((entry) => entry.element);
  const dialog = dialogs.findLast((other) => isWithin(blocker, other)) ?? dialogs.at(-1);
  const inert = nearest(element, (step) => step.hasAttribute("inert"));
  if (!blocker || isWithin(element, blocker)) {
    if (dialog && !isWithin(element, dialog)) return new PageScriptError("covered", { other: describeCover(dialog) });
    return new PageScriptError(inert || getComputedStyle(element).pointerEvents === "none" ? "disabled" : "offscreen");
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
  return new PageScriptError("covered", { other: describeCover(useDialog ? dialog : layer) });
}

/** @param {Element} cover */
export function describeCover(cover) {
  const control = describeElement(cover);
  const text = shorten(shownText(cover, isNativeField), 60);
  const markup = shorten(cover.getAttribute("id") || cover.getAttribute("class") || tagOf(cover), 40);
  return { ...control, name: (control.role !== "element" && control.name) || text || markup };
}

/** Checks that the element is actionable, and returns the point to click.
 * @param {number} id @param {{attempt: number, enabled: boolean, typing: boolean, guarded: boolean}} wanted */
export async function aim(id, { attempt, enabled, typing, guarded }) {
  const element = verifiedElement(id);
  if (!isShown(element)) throw new PageScriptError("hidden");
  const control = element instanceof HTMLLabelElement ? (element.control ?? element) : element;
  if (enabled && isDisabled(control)) throw new PageScriptError("disabled");
  const moving = movingAnimations(MAX_MOVING_TARGET_MS).filter(({ effect }) =>
    isWithin(element, /** @type {Element} */ (/** @type {KeyframeEffect} */ (effect).target)),
  );
  if (moving.length)
    await withTimeout(MAX_MOVING_TARGET_MS, (done) =>
      Promise.allSettled(moving.map(({ finished }) => finished)).then(done),
    );
  // It is listed while it is hidden, and is pressed only once a person would see it.
  if (needsHover(describeElement(element))) throw new PageScriptError("hidden");
  const point = await findClickPoint(id, attempt, typing);
  setActedOn(element);
  if (guarded) armClickGuard(element);
  return point;
}

/** @param {number} id */
export function refuseIfDisabled(id) {
  if (isDisabled(elementOf(id))) throw new PageScriptError("disabled");
}

/** Forgets what was kept for the action that has just been reported.
 * @param {boolean} [isUnread] whether a dialog kept the page from being read after it */
export function finishAction(isUnread) {
  endAction(isUnread);
  setActedOn(null);
  forgetFilledField();
  clickGuard = null;
}
