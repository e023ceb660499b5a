// Text fields that take a date: what they say of its format, and the calendar that opens beside them.

import { FIELD_CSS } from "../controls.js";
import { isWithin, nearest, parentOf, referencedBy } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { shownText } from "../element_visibility.js";
import { textBeforeOpening } from "../form_fields.js";
import { currentWalk } from "../walk_cache.js";

const FORMAT_ATTRIBUTES = ["placeholder", "aria-placeholder", "title", "data-date-format", "data-format"];
const SHORTEST_MONTH = 28;

/** The texts in which a field may spell out its date format, the most telling first. @param {number} id */
export function formatHints(id) {
  const field = elementOf(id);
  const wrapper = parentOf(field);
  const isOwn = wrapper && wrapper !== document.body && wrapper.querySelectorAll(FIELD_CSS).length === 1;
  return [
    ...FORMAT_ATTRIBUTES.map((name) => field.getAttribute(name) ?? ""),
    ...(currentWalk().controls.get(field)?.aliases ?? []),
    ...[...referencedBy(field, "aria-describedby"), ...(isOwn ? [wrapper] : [])].map((each) =>
      shownText(each, () => false),
    ),
  ].map((hint) => hint.slice(0, 200));
}

/** Whether these texts hold the days of a month. @param {VisibleText[]} texts */
function hasDays(texts) {
  const shown = new Set(texts.map(({ text }) => Number(text)));
  return Array.from({ length: SHORTEST_MONTH }, (_, i) => i + 1).every((day) => shown.has(day));
}

export const isCalendarShown = () => hasDays(currentWalk().texts);

/** Closes a calendar that filling the field opened, by a press beside the field that makes no click.
 * Escape might close the dialog around it, and Enter might send the form.
 * @param {number} id @returns {boolean} whether there was one */
export function dismissCalendar(id) {
  const field = elementOf(id);
  const { texts } = currentWalk();
  if (!hasDays(texts.filter(({ element }) => !textBeforeOpening.has(element)))) return false;
  // The field's own wrappers may count as a part of the picker. What also holds its label does not.
  const earlier = texts.filter(({ element }) => textBeforeOpening.has(element));
  const beside = nearest(field, (step) => earlier.some(({ element }) => isWithin(element, step))) ?? document.body;
  const options = { bubbles: true, composed: true, cancelable: true };
  beside.dispatchEvent(new PointerEvent("pointerdown", options));
  beside.dispatchEvent(new MouseEvent("mousedown", options));
  beside.dispatchEvent(new PointerEvent("pointerup", options));
  beside.dispatchEvent(new MouseEvent("mouseup", options));
  return true;
}
