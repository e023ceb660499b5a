// The details of an element that a person is shown before they approve an action on it.

import { isNativeField } from "./controls.js";
import { focusedElement, nearest, parentOf, shorten } from "./dom.js";
import { describeElement, elementOf, verifiedElement } from "./element_refs.js";
import { ROW_CSS } from "./row_text.js";
import { corners, shownText } from "./element_visibility.js";
import { clickTargetsOf } from "./hit_target.js";

/** The element that would get a key, or null if the page itself would. */
export function focusedControl() {
  const element = focusedElement();
  return element && !element.matches("html,body") ? describeElement(element) : null;
}

/** The nearest text around an element that the page model does not list, such as a bare icon. @param {number} id */
export function textAround(id) {
  const element = verifiedElement(id);
  const textOf = (/** @type {Element} */ step) => shownText(step, (inner) => inner === element || isNativeField(inner));
  const holder =
    element.parentElement?.closest(ROW_CSS) ??
    nearest(parentOf(element), (step) => step !== document.body && step !== document.documentElement && textOf(step));
  return holder ? shorten(textOf(holder), 300) : "";
}

/** Where an element is drawn in its document's viewport. Nothing is scrolled. @param {number} id */
export function outlineOf(id) {
  return corners(clickTargetsOf(elementOf(id))[0].getBoundingClientRect());
}
