// A field that takes a date: what it says of its format, what it shows, and the inputs and buttons that belong to it.

import { labelsOf } from "../accessible_names.js";
import { FIELD_CSS, isNativeField, isReadOnly } from "../controls.js";
import { focusedElement, isWithin, nearest, parentOf, referencedBy } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { shownText } from "../element_visibility.js";
import { currentWalk } from "../walk_cache.js";
import { dayGridsIn, marksDay } from "./calendar_views.js";
import { inEnglish } from "./month_names.js";
import { CLEARS, floatingLayerOf, notePage } from "./picker_popups.js";
import {
  boxOf,
  buttonsIn,
  centreOf,
  elementsIn,
  isDrawn,
  submitsForm,
  TEXT_INPUT_CSS,
  textIn,
  wordsIn,
  wordsOn,
  wrappersOf,
} from "./shapes.js";

const FORMAT_ATTRIBUTES = ["placeholder", "aria-placeholder", "title", "data-date-format", "data-format"];
const OPENS_PICKER = /\b(calendar|date|datepicker|clock|kalender|calendrier|calendario)\b|[📅📆🗓]/u;
const ENDS_RANGE = /\b(end|to|until|till|return|check ?out|departure|bis|ende|enddatum|fin|hasta)\b|结束|終了/;
const DESTROYS = /\b(delete|remove|trash)\b/;
// The room around the days of a calendar that its heading, its clock and its buttons may take.
const CALENDAR_MARGIN_PX = 220;

/** The calendars that were found beside their fields. @type {WeakMap<Element, Element>} */
const inlineCalendars = new WeakMap();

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

/** @param {Element} root */
const textInputsIn = (root) => elementsIn(root).filter((each) => each.matches(TEXT_INPUT_CSS) && isDrawn(each));

/** The wrappers of a field that hold no other field and are no higher than a line or two. @param {Element[]} inputs */
function ownWrappers(inputs) {
  const height = Math.max(boxOf(inputs[0]).height, 40);
  return wrappersOf(inputs[0], 4).filter(
    (wrapper) =>
      !wrapper.matches("form,tr") &&
      boxOf(wrapper).height < 2.5 * height &&
      textInputsIn(wrapper).every((input) => inputs.includes(input)),
  );
}

/** The field, and the input on the same line that takes the end of its range. @param {Element} field */
function pairOf(field) {
  const inputs = wrappersOf(field, 7)
    .map(textInputsIn)
    .find((found) => found.length > 1);
  if (inputs?.length !== 2 || inputs[0] !== field || Math.abs(centreOf(inputs[1]).y - centreOf(field).y) > 8)
    return [field];
  const end = inputs[1];
  const words = [wordsOn(end), ...labelsOf(end).map(textIn)].join(" ").toLowerCase();
  const isAlike =
    !labelsOf(end).length &&
    !end.ariaLabel &&
    ["class", "placeholder"].every((name) => end.getAttribute(name) === field.getAttribute(name));
  return isAlike || ENDS_RANGE.test(words) ? inputs : [field];
}

/** The whole calendar that is always shown in an element, or around a grid of days. @param {Element} area */
export function calendarIn(area) {
  const [grid] = dayGridsIn(area);
  if (!grid) return null;
  const around = wrappersOf(grid.cells[0], 12);
  const frame = grid.heading.length ? grid.frame : around.find((wrapper) => dayGridsIn(wrapper)[0]?.heading.length);
  if (!frame) return null;
  const fields = (/** @type {Element} */ root) =>
    textInputsIn(root).length + buttonsIn(root).filter(submitsForm).length;
  const height = boxOf(grid.cells[27]).bottom - boxOf(grid.cells[0]).top;
  const wider = wrappersOf(frame, 4).filter(
    (wrapper) =>
      isWithin(wrapper, area) &&
      boxOf(wrapper).height < 1.5 * height + CALENDAR_MARGIN_PX &&
      fields(wrapper) === fields(frame),
  );
  return wider.at(-1) ?? frame;
}

/** The calendar whose month or year a dropdown chooses. That dropdown may go by the calendar's caption.
 * @param {Element} field */
export function calendarAround(field) {
  if (!field.matches("[role=combobox]") || field.matches("[aria-haspopup=dialog]")) return null;
  const calendar = wrappersOf(field, 6)
    .filter((wrapper) => !wrapper.matches("form"))
    .map(calendarIn)
    .find(Boolean);
  return calendar && isWithin(field, calendar) ? calendar : null;
}

/** @param {Element} field */
function inlineCalendarOf(field) {
  if (calendarAround(field)) return calendarAround(field);
  if (!field.matches("input,button")) return calendarIn(field);
  for (const wrapper of wrappersOf(field, 2)) {
    const calendar = calendarIn(wrapper);
    if (!calendar) continue;
    const isOwn = textInputsIn(wrapper).every((input) => input === field || isWithin(input, calendar));
    return isOwn && !floatingLayerOf(calendar, field) && !isWithin(field, calendar) ? calendar : null;
  }
  return null;
}

/** What a click may open the picker with, the likeliest first. @param {Element} field @param {Element[]} inputs */
function openersOf(field, inputs) {
  if (!isNativeField(field)) return [buttonsIn(field).find((each) => !isClearButton(each) && textIn(each)) ?? field];
  const beside = ownWrappers(inputs)
    .flatMap(buttonsIn)
    .filter((button) => !isWithin(field, button) && !submitsForm(button) && !/[\p{L}\d]{2}/u.test(textIn(button)))
    .filter((button) => !isClearButton(button) && !DESTROYS.test(wordsIn(button)))
    .find(
      (button) => OPENS_PICKER.test(wordsIn(button)) || button.matches("[aria-haspopup=dialog],[aria-haspopup=grid]"),
    );
  return beside ? [field, beside] : [field];
}

/** Notes what the page shows before a date is entered, and finds the parts of the field.
 * @param {number} id @param {number} count how many dates are to be entered; with none, the field is to be emptied */
export function startDateEntry(id, count) {
  const field = elementOf(id);
  const pair = count !== 1 && isNativeField(field) ? pairOf(field) : [field];
  // An end that has a label of its own is emptied by that label.
  const inputs = count ? pair : pair.filter((input) => input === field || !(labelsOf(input).length || input.ariaLabel));
  const inline = inlineCalendarOf(field);
  if (inline) inlineCalendars.set(field, inline);
  notePage(field, inline);
  return {
    inputs: inputs.map(describeElement),
    openers: inline ? [] : openersOf(field, inputs).map(describeElement),
    isInline: inline !== null,
    isOnlyCalendar: inline !== null && (!isNativeField(field) || isWithin(field, inline)),
    hadFocus: focusedElement() === field,
    promisesPopup:
      !isNativeField(field) ||
      isReadOnly(field) ||
      field.matches("[aria-haspopup]:not([aria-haspopup=false])") ||
      [field, ...wrappersOf(field, 4)].some((each) => /picker|date input/.test(wordsOn(each))),
  };
}

/** Whether the field takes keys. Some are read-only until they have the focus. @param {number} id */
export const takesTyping = (id) => isNativeField(elementOf(id)) && !isReadOnly(elementOf(id));

/** What a field shows, as it is and with its month in English. @param {number} id */
export function shownDate(id) {
  const field = elementOf(id);
  const text = textIn(field);
  const isInvalid =
    field.matches("[aria-invalid=true]") || (isNativeField(field) && !field.validity.valid && text !== "");
  return { text, english: inEnglish(text), isInvalid };
}

/** As `marksDay`, for a field that is only a calendar. @param {number} id @param {number[]} date */
export function calendarMarks(id, date) {
  const field = elementOf(id);
  const known = inlineCalendars.get(field);
  return marksDay([known?.isConnected ? known : field], field, date);
}

/** @param {Element} button */
const isClearButton = (button) =>
  CLEARS.test(wordsIn(button)) || /\bclose\b|^\s*[×✕✖]\s*$/.test(wordsOn(button)) || /^[×✕✖]$/.test(textIn(button));

/** The button in or beside a field that empties it. It may show only under the pointer. @param {number} id */
export function clearButtonOf(id) {
  const field = elementOf(id);
  const dialog = nearest(field, (step) => step.matches("dialog,[role=dialog]"));
  const button = [field, ...ownWrappers(isNativeField(field) ? pairOf(field) : [field])]
    .filter((wrapper) => wrapper !== dialog)
    .flatMap(buttonsIn)
    .find(
      (each) =>
        !isWithin(field, each) &&
        !submitsForm(each) &&
        !each.matches("[type=reset]") &&
        !/\w \w/.test(textIn(each)) &&
        isClearButton(each),
    );
  return button ? describeElement(button) : null;
}
