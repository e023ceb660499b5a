// A custom select as Python drives it: one reading of its box and its list, and the parts of that reading to click.

import { ariaRole, isNativeField, isReadOnly } from "../controls.js";
import { focusedElement, isWithin, PageScriptError, queryDeep } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { isShown } from "../element_visibility.js";
import { currentWalk } from "../walk_cache.js";
import { bestOptions } from "./option_matching.js";
import { describeRow, INLINE_LIST_CSS, rowsOf, tickOf, toggleOf } from "./option_list.js";
import { pressOutside } from "./outside_press.js";
import { drawnBoxOf, ownWrappers, readBox } from "./select_box.js";
import { SEARCH_BOX_CSS } from "./select_fields.js";
import { popupsOf } from "./select_popups.js";

const CONFIRMS = /^(ok|okay|done|apply|confirm|select|choose|übernehmen|fertig|valider|aceptar|确定|確定)$/i;
const CANCELS = /^(cancel|close|abbrechen|annuler|cancelar|取消)$/i;

/** @typedef {ReturnType<typeof readBox> & {field: Element, popups: Element[], rows: import("./option_list.js").Row[]}} Reading */

/** The latest reading, to whose rows and chips Python refers by number. @type {Reading} */
export let reading;
/** The selects that the running call has read. A pick may change what an id stands for, or put a new input in the box.
 * @type {Map<number, {field: Element, box: Element}>} */
export const readSelects = new Map();

/** @param {number} id */
function fieldNow(id) {
  const { field, box } = readSelects.get(id) ?? {};
  if (field?.isConnected) return field;
  return (box?.isConnected && queryDeep(`${SEARCH_BOX_CSS},[role=combobox]`, box).find(isShown)) || elementOf(id);
}

/** @param {Element | null} element */
const takesText = (element) =>
  Boolean(element?.matches(SEARCH_BOX_CSS) && element.matches(":read-write") && !isReadOnly(element));

/** The button of the open list that has one of these names. @param {RegExp} names */
const buttonNamed = (names) =>
  [...currentWalk().controls.values()].find(
    ({ element, control }) =>
      control.role === "button" &&
      names.test(control.name) &&
      reading.popups.some((popup) => isWithin(element, popup)) &&
      !reading.rows.some((row) => row.element === element && ariaRole(element)),
  )?.control;

/** Everything that Python needs to take the next step.
 * @param {number} id @param {boolean} mayHaveOpened whether the last step was meant to bring options */
export function readSelect(id, mayHaveOpened = false) {
  const field = fieldNow(id);
  const wrappers = ownWrappers(field);
  const frame = drawnBoxOf(field, wrappers) ?? field;
  const popups = popupsOf(field, frame, wrappers.at(-1) ?? field, mayHaveOpened);
  reading = { ...readBox(field, popups), field, popups, rows: rowsOf(popups) };
  readSelects.set(id, { field, box: reading.box });
  /** @param {Element} element */
  const isInPopup = (element) => popups.some((popup) => isWithin(element, popup));
  const focused = focusedElement();
  const inner = [...currentWalk().controls.keys()].filter((each) => isInPopup(each) || isWithin(each, field));
  const searchBox = [...inner.filter(isInPopup), field, ...inner].find(takesText);
  const activeId = [focused, field, ...wrappers]
    .map((each) => each?.getAttribute("aria-activedescendant"))
    .find(Boolean);
  const isInline = field.matches(INLINE_LIST_CSS);
  const lists = popups.flatMap((popup) => [popup, ...queryDeep("[aria-multiselectable]", popup)]);
  return {
    shown: reading.shown,
    options: reading.rows.map((row) => describeRow(row, activeId ?? null)),
    removableChips: reading.chips.flatMap(({ remover }, number) => (remover ? [number] : [])),
    isOpen: popups.length > 0,
    isInline,
    isMultiple: reading.isMultiple || lists.some((list) => list.getAttribute("aria-multiselectable") === "true"),
    mayTakeTags: reading.mayTakeTags,
    hasFocus: Boolean(focused && !isInPopup(focused) && isWithin(focused, reading.box)),
    field: describeElement(field),
    box: describeElement(reading.box),
    searchBox: searchBox ? describeElement(searchBox) : null,
    isOwnSearchBox: searchBox === field,
    hasInputInBox: Boolean(searchBox && !isInPopup(searchBox)),
    clearButton: reading.clearer && describeElement(reading.clearer),
    confirmButton: (!isInline && buttonNamed(CONFIRMS)) || null,
    cancelButton: (!isInline && buttonNamed(CANCELS)) || null,
  };
}

/** The rows of the latest reading, among those given by number, that best match a name.
 * @param {number[]} numbers @param {string} wanted */
export function matchRows(numbers, wanted) {
  const rows = numbers.map((number) => reading.rows[number]);
  const [elements, groups] = [rows.map((row) => row.element), rows.map((row) => row.group)];
  const whole = bestOptions(
    rows.map(({ lines }) => lines.join(" ")),
    elements,
    wanted,
    groups,
  );
  if (!whole.partial) return whole;
  // An option may have a description under its name, and a search result may give the path to it.
  const short = bestOptions(
    rows.map(({ lines }) => lines[0]?.split(/ [/>›] /).at(-1) ?? ""),
    [],
    wanted,
    groups,
  );
  return short.partial ? whole : { ...short, labels: whole.labels };
}

/** What to click in the latest reading.
 * @param {"option" | "label" | "checkbox" | "toggle" | "remover"} part @param {number} number */
export function partOfSelect(part, number) {
  const row = reading.rows[number];
  let element;
  if (part === "remover") element = reading.chips[number].remover;
  else if (part === "toggle") element = toggleOf(row);
  else if (part === "checkbox") element = shownPartOf(tickOf(row)) ?? row.label;
  else
    element =
      part === "label" ||
      row.element.querySelector("button,[role=button],[role=treeitem]") ||
      ariaRole(row.element) === "treeitem"
        ? row.label
        : row.element;
  if (!element?.isConnected) throw new PageScriptError("gone");
  return describeElement(element);
}

/** A drawn checkbox stands for the input that it hides. @param {Element | null} tick */
function shownPartOf(tick) {
  const part = tick && isNativeField(tick) && !isShown(tick) ? tick.parentElement : tick;
  return part && getComputedStyle(part).pointerEvents !== "none" ? part : null;
}

/** @param {Event} event */
function cancel(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Keeps Enter from sending the form, in a field that turns out not to take the key itself. @param {boolean} isOn */
export function blockSubmits(isOn) {
  if (isOn) addEventListener("submit", cancel, { capture: true, signal: AbortSignal.timeout(5000) });
  else removeEventListener("submit", cancel, true);
}

/** Presses beside the field, where a press works nothing but makes an open list close. */
export function pressBeside() {
  const outside = ownWrappers(reading.field, reading.popups).at(-1) ?? reading.box;
  const beside = outside.parentElement?.closest("form,dialog,[role=dialog],main,body") ?? document.body;
  // A click on a dialog itself is often taken for a click on its backdrop.
  pressOutside(beside, beside.matches("form,main,body") ? beside : outside.parentElement);
}
