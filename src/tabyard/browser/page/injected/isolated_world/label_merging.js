// Label merging: a field and its label, wrapper or styled stand-in are one thing to a person, so they get one ref.

import { labelsOf } from "./accessible_names.js";
import { clickListeners, CONTROL_CSS, isNativeField, TOGGLE_ROLES, VALUE_ROLES } from "./controls.js";
import { tagOf } from "./dom.js";
import { hasShownBox, MIN_OPACITY, shownText } from "./element_visibility.js";

/** Removes the redundant control of each such pair, and returns those removed.
 * @param {Map<Element, ControlEntry>} controls */
export function removeDuplicateControls(controls) {
  /** @type {Set<Part>} */
  const duplicates = new Set();
  for (const field of controls.values()) {
    const { element, control } = field;
    if (!control.name || !(TOGGLE_ROLES.has(control.role) || VALUE_ROLES.has(control.role)) || !isNativeField(element))
      continue;
    const labels = labelsOf(element);
    const near = [element.parentElement, element.previousElementSibling, element.nextElementSibling];
    for (const candidate of [...labels, ...labels.map((label) => label.parentElement), ...near]) {
      const other = candidate && candidate !== element && controls.get(candidate);
      const duplicate = other && !other.isRegion && duplicateOf(field, other, labels);
      if (!duplicate) continue;
      if (duplicate.control.focused) (duplicate === field ? other : field).control.focused = true;
      controls.delete(duplicate.element);
      duplicates.add(duplicate.control);
      if (duplicate === field) break;
    }
  }
  return duplicates;
}

/** Which of the two adds nothing to the other, if either.
 * @param {ControlEntry} field @param {ControlEntry} other @param {Element[]} labels */
function duplicateOf(field, other, labels) {
  const { element, control } = other;
  /** @param {ControlEntry} a @param {ControlEntry} b */
  const saysNoMore = (a, b) => (a.control.states ?? []).every((state) => b.control.states?.includes(state));
  if (isNativeField(element) || !saysNoMore(other, field)) return null;
  const wraps = element.contains(field.element);
  const name = control.name || (wraps ? shownText(element, isNativeField) : "");
  if (name !== field.control.name) return null;
  const areToggles = TOGGLE_ROLES.has(control.role) && TOGGLE_ROLES.has(field.control.role);
  if (labels.includes(element)) return areToggles || control.role === "button" ? other : null;
  if (areToggles) return wraps ? other : !hasShownBox(field.element) || isSeeThrough(field.element) ? field : null;
  if (control.role !== "clickable") return null;
  // A click on the field reaches its wrapper's listener too.
  if (wraps)
    return TOGGLE_ROLES.has(field.control.role) && element.querySelectorAll(CONTROL_CSS).length === 1 ? other : null;
  // A caption with a listener of its own may do something else, such as open the item that the field ticks.
  if (clickListeners.has(element) || element.hasAttribute("onclick")) return null;
  const isLabel = tagOf(element) === "label" || labels.some((label) => element.contains(label));
  return isLabel && hasShownBox(field.element) && !isSeeThrough(field.element) ? other : null;
}

/** @param {Element} element */
const isSeeThrough = (element) => Number(getComputedStyle(element).opacity) <= MIN_OPACITY;
