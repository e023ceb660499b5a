// Switches, checkboxes and radio buttons that have no role: they are known by their shape, their classes or a hidden input.

import { isKnobAtEnd, isTrackShaped } from "#variant/looks.js";
import { labelsOf } from "./accessible_names.js";
import { classOf, STATE_TEXT } from "./captions.js";
import { hasWords, shadowOf } from "./dom.js";
import { hasShownBox } from "./element_visibility.js";
import { marksOf } from "./state_marks.js";

const MAX_PARTS = 8;
const SWITCH_CLASS = /(?:^|[\s_-])(?:switch|toggle)(?:[-_]+(?:track|btn|button|control))?(?:\s|$)/i;
const BOX_CLASS = /(?:^|[\s_-])(?:checkbox|check-box|tickbox|radio)(?:\s|$)/i;

/** @typedef {object} DrawnToggle
 * @property {boolean | null} isOn null if nothing shows its state
 * @property {HTMLInputElement} [input] the hidden input that has its state */

/** Whether an element is a checkbox or radio button that no one can see or reach by a label. @param {Element} element */
export const isUnseenToggle = (element) =>
  element.matches("input[type=checkbox],input[type=radio]") &&
  !(element.checkVisibility() && element.clientWidth > 1) &&
  !labelsOf(element).some(hasShownBox);

/** @param {Element} part */
function hasNoCaption(part) {
  const text = (part.textContent ?? "").trim();
  return !hasWords(text) || STATE_TEXT.test(text);
}

/** @param {Element} part */
const isCalledBox = (part) => BOX_CLASS.test(classOf(part)) || /-(?:switch|checkbox|radio)$/.test(part.localName);

/** A button that opens a menu is often called a toggle too. @param {Element} part */
const isCalledSwitch = (part) =>
  SWITCH_CLASS.test(classOf(part)) && (isTrackShaped(part) ?? /switch/i.test(classOf(part)));

/** The switch or checkbox that a control is, or that it holds beside its caption.
 * @param {Element} element @returns {DrawnToggle | null} */
export function drawnToggleOf(element) {
  const isPlainText = !element.firstElementChild && !shadowOf(element) && !hasNoCaption(element);
  if (isPlainText && !isCalledBox(element)) return null;
  if (element.matches("input,[aria-pressed],[aria-expanded],[aria-haspopup]")) return null;
  const parts = [element, ...(shadowOf(element) ?? element).querySelectorAll(":not(svg,svg *,style)")];
  if (parts.length > MAX_PARTS) return null;
  const inputs = parts.filter((part) => part instanceof HTMLInputElement);
  if (inputs.length) return isUnseenToggle(inputs[0]) ? { isOn: inputs[0].checked, input: inputs[0] } : null;
  const blank = parts.filter(hasNoCaption);
  const knob = blank
    .filter((part) => !part.matches("i:empty"))
    .map(isKnobAtEnd)
    .find((isAtEnd) => isAtEnd !== null);
  const named = parts.find((part) => isCalledBox(part) || (blank.includes(part) && isCalledSwitch(part)));
  if (knob === undefined && !named) return null;
  const marks = parts.flatMap(marksOf);
  // A class changes at once, and a knob takes a moment to slide.
  if (marks.includes("on")) return { isOn: true };
  if (knob !== undefined) return { isOn: knob };
  if (marks.includes("active") || marks.includes("off")) return { isOn: marks.includes("active") };
  // Any other class, a style or a tick may be what says "on".
  const isBare = named && named.classList.length <= 1 && !named.hasAttribute("style") && !named.firstElementChild;
  const around = element.parentElement ? marksOf(element.parentElement) : [];
  if (around.includes("on") || around.includes("active")) return { isOn: null };
  return { isOn: isBare && !Object.keys(/** @type {HTMLElement} */ (named).dataset).length ? false : null };
}
