// Grid cells and click-to-edit texts: how one is opened, the field that then appears, and what it shows afterwards.

import { classOf, looksLikePicker } from "../captions.js";
import { clickListeners, controlRole, FIELD_CSS } from "../controls.js";
import { cleanText, focusedElement, isWithin, PageScriptError } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { hasShownBox, shownText } from "../element_visibility.js";
import { drawsIcon } from "../icon_names.js";
import { cellIcon } from "../regions.js";
import { currentWalk } from "../walk_cache.js";
import { elementAfter, gapBetween } from "./neighbours.js";

const CELL_CSS = "td,[role=gridcell],[role=cell],[role=rowheader]";
const ROW_CSS = "tr,[role=row]";
const TABLE_CSS = "table,[role=table],[role=grid],[role=treegrid]";
const EDIT_WORD = /\b(edit|rename|pencil)\b/i;
const EDITABLE_CLASS = /(?<!non|non-|not-|un)editable|inline-?edit|to-?edit|in-?place/i;
const SAVE_NAME = /^(save|ok|apply|done|confirm|update|submit|check|[✓✔])(\s|$)/i;
const MAX_TEXT_LENGTH = 300;
// An editor in a popover opens beside its text.
const NEAR_PX = 90;

/** A cell or text that is being edited. A page may draw it anew, so its place is kept too.
 * @typedef {{element: Element, path: [Element, number][], rowName: string, before: Set<Element>, form: Element | null,
 *   isCell: boolean}} Edit */
/** By the id that the element had when it was opened. @type {Map<number, Edit>} */
const edits = new Map();

/** The listed controls in an element. @param {Element} element */
const controlsIn = (element) =>
  [...currentWalk().controls.values()].filter((entry) => !entry.isRegion && element.contains(entry.element));

/** @param {Element} element */
const holdsField = (element) => controlsIn(element).some((entry) => entry.element.matches(FIELD_CSS));

/** The button that opens an element's editor. @param {Element} element */
function editButtonOf(element) {
  const next = element.matches(CELL_CSS) ? null : element.nextElementSibling;
  const beside = next && !hasOtherWords(next) ? controlsIn(next) : [];
  const buttons = [...controlsIn(element), ...beside].filter(
    ({ element: button, control }) =>
      button !== element && /^(button|clickable)$/.test(control.role) && control.name.search(EDIT_WORD) === 0,
  );
  return buttons.length === 1 ? buttons[0].element : null;
}

/** @param {Element} element */
const hasOtherWords = (element) =>
  /\p{L}/u.test(shownText(element, (inner) => Boolean(controlRole(inner))).replace(EDIT_WORD, "")) &&
  !controlRole(element);

/** Whether a text says or shows that it can be edited. @param {Element} element */
function invitesEditing(element) {
  const words = ["title", "aria-label", "aria-description"].map((name) => element.getAttribute(name)).join(" ");
  const { cursor, borderBottomStyle, borderTopStyle } = getComputedStyle(element);
  const isDashed = /dashed|dotted/.test(borderBottomStyle) && borderTopStyle === "none";
  return (
    EDIT_WORD.test(words) ||
    EDITABLE_CLASS.test(classOf(element)) ||
    cursor === "text" ||
    isDashed ||
    element.hasAttribute("ondblclick")
  );
}

/** Whether a clickable is bare text. A select has a frame, an arrow or a list. @param {Element} element */
function isBareText(element) {
  const { borderTopWidth, backgroundColor } = getComputedStyle(element);
  const hasFrame = parseFloat(borderTopWidth) > 0 || !/^transparent$|, 0\)$/.test(backgroundColor);
  const next = element.nextElementSibling;
  const mayHaveList =
    element.firstElementChild || (next && !next.matches("input,textarea,script") && !hasShownBox(next));
  return (
    !hasFrame &&
    !mayHaveList &&
    !drawsIcon(element) &&
    !/[▾▼▽⌄˅]|^(choose|select|pick)\b/i.test(element.textContent ?? "")
  );
}

/** @param {Element} element */
function isClickToEdit(element) {
  if (
    element.matches(`${FIELD_CSS},body,form,label`) ||
    looksLikePicker(element) ||
    (element.querySelector(FIELD_CSS) && holdsField(element))
  )
    return false;
  if ((element.textContent ?? "").length > MAX_TEXT_LENGTH || /** @type {HTMLElement} */ (element).isContentEditable)
    return false;
  const entry = currentWalk().controls.get(element);
  if (entry && !/^(button|clickable)$/.test(entry.control.role)) return false;
  if (entry?.control.role === "clickable" && isBareText(element)) return true;
  return invitesEditing(element) || (!entry && editButtonOf(element) !== null);
}

/** @param {Element} element */
function isDataCell(element) {
  const table = element.matches(CELL_CSS) && element.closest(TABLE_CSS);
  if (!table || !(element.hasAttribute("role") || table.querySelector("th + th,[role=columnheader]"))) return false;
  return !element.matches(FIELD_CSS) && !holdsField(element);
}

/** Whether a click opens a field in the element's place. @param {Element} element */
export const isInlineEditor = (element) => isDataCell(element) || isClickToEdit(element);

/** The click-to-edit text that a caption stands before. @param {Element} caption */
export function inlineEditorOfCaption(caption) {
  if (currentWalk().controls.has(caption) || isClickToEdit(caption)) return null;
  let value = elementAfter(caption);
  if (value?.matches(CELL_CSS) && isDataCell(value)) return null;
  // The text may be wrapped, as in a <dd>.
  while (value && !isClickToEdit(value)) value = value.childElementCount === 1 ? value.firstElementChild : null;
  return value && hasShownBox(value) ? value : null;
}

/** What tells a cell's row from the others: the first other cell that has text. @param {Element} row @param {number} column */
const nameOfRow = (row, column) =>
  [...row.children].map((cell, n) => (n === column ? "" : cleanText(cell.textContent))).find(Boolean) ?? "";

/** @param {Element} element */
const indexOf = (element) => [...(element.parentElement?.children ?? [])].indexOf(element);

/** Starts an edit, and says how the element may be opened. @param {number} id */
export function beginEdit(id) {
  const given = elementOf(id);
  const cell = given.closest(CELL_CSS);
  const isCell = cell !== null && isDataCell(cell);
  const element = isCell ? cell : given;
  const stated = element.closest("[aria-readonly]");
  if (stated?.ariaReadOnly === "true") return { isReadOnly: true };
  /** @type {[Element, number][]} */
  const path = [];
  for (let step = element; step.parentElement; step = step.parentElement)
    path.push([step.parentElement, indexOf(step)]);
  const { controls } = currentWalk();
  const row = isCell ? element.closest(ROW_CSS) : null;
  const rowName = row && row === element.parentElement ? nameOfRow(row, indexOf(element)) : "";
  // The text itself may be made editable, and so become a new field.
  const before = new Set([...controls.keys()].filter((each) => !element.contains(each)));
  edits.set(id, { element, path, rowName, before, form: element.closest("form"), isCell });
  const inside = controlsIn(element);
  const button = editButtonOf(element);
  const listens = (/** @type {Element} */ each) => clickListeners.has(each) || each.hasAttribute("onclick");
  // A grid listens on all of its cells, editable or not.
  const own = inside.find(
    ({ element: each, control }) =>
      (control.role === "clickable" && !each.matches("[role=gridcell]")) || invitesEditing(each),
  )?.element;
  const trigger =
    button ??
    own ??
    [element, ...element.querySelectorAll("*")].find((each) => invitesEditing(each) && hasShownBox(each));
  // A click on a link, on a button or on a row that takes clicks would do something else.
  const clickDoesMore =
    inside.some((entry) => entry.element !== element) || Boolean(row && (listens(row) || controls.has(row)));
  return {
    isCell,
    trigger: describeElement(trigger ?? element),
    mayClick: Boolean(trigger) || !clickDoesMore,
    // In a grid, a click selects the cell or its row.
    clicksFirst: Boolean(button) || !element.matches("[role=gridcell]"),
    shows: shownIn(element),
  };
}

/** The element of an edit as the page draws it now, or null if it has gone. @param {Edit} edit */
function placeOf(edit) {
  let place = /** @type {Element | undefined} */ (edit.element);
  if (!place?.isConnected) {
    const levels = edit.path.findIndex(([parent]) => parent.isConnected);
    place = edit.path[levels]?.[0];
    for (let level = levels; level >= 0; level--) place = place?.children[edit.path[level][1]];
  }
  const column = edit.path[0][1];
  if (!edit.rowName || (place?.parentElement && nameOfRow(place.parentElement, column) === edit.rowName))
    return place ?? null;
  // The rows may have been sorted anew.
  const table = edit.path.find(([parent]) => parent.isConnected && parent.matches(`${TABLE_CSS},body`))?.[0];
  const rows = [...(table?.querySelectorAll(ROW_CSS) ?? [])].filter((row) => nameOfRow(row, column) === edit.rowName);
  if (rows.length === 1) return rows[0].children[column] ?? null;
  // All the cells of a row may be fields for a while.
  return place?.parentElement?.querySelector(FIELD_CSS) ? place : null;
}

/** @param {number} id */
function editOf(id) {
  const edit = edits.get(id);
  if (!edit) throw new PageScriptError("gone");
  return edit;
}

/** The controls that have appeared since an edit began. @param {Edit} edit */
const newControls = ({ before }) =>
  [...currentWalk().controls.values()].filter(({ element, isRegion }) => !isRegion && !before.has(element));

/** @param {Element} element @param {Element} place @param {number} reach */
const isNear = (element, place, reach) =>
  gapBetween(element.getBoundingClientRect(), place.getBoundingClientRect()) < reach;

/** The field that has opened for an edit, or null. @param {number} id */
export function openedField(id) {
  const edit = editOf(id);
  const fields = newControls(edit).flatMap(({ element }) => (element.matches(FIELD_CSS) ? element : []));
  const place = placeOf(edit);
  // A text may be hidden or removed, and its field drawn beside where it was.
  const area = place && hasShownBox(place) ? place : edit.path.find(([parent]) => parent.isConnected)?.[0];
  if (!area || !fields.length) return null;
  const inside = fields.filter((field) => isWithin(field, area));
  const over = fields.filter((field) => isNear(field, area, -4) && !field.closest("dialog,[aria-modal=true]"));
  const beside =
    fields.length === 1 &&
    !fields[0].closest(`dialog,[aria-modal=true]${edit.isCell ? `,${CELL_CSS}` : ""}`) &&
    isNear(fields[0], area, NEAR_PX);
  const candidates = inside.length ? inside : over.length === fields.length || beside ? fields : [];
  const field = candidates.length === 1 ? candidates[0] : candidates.find((each) => isWithin(focusedElement(), each));
  return field ? describeElement(field) : null;
}

/** Whether a dialog has opened, so that more input would go to it. @param {number} id */
export function hasOpenedDialog(id) {
  const { before } = editOf(id);
  return [...currentWalk().controls.values()].some(
    ({ element, control }) => control.role === "dialog" && !before.has(element),
  );
}

/** Tells an element of a double click, without the two clicks, which might select or open its row.
 * @param {number} id that of the edit @param {number} triggerId */
export function announceDoubleClick(id, triggerId) {
  const trigger = editOf(id).element.isConnected ? elementOf(triggerId) : null;
  if (!trigger) return;
  const { left, top, width, height } = trigger.getBoundingClientRect();
  const init = { clientX: left + width / 2, clientY: top + height / 2, detail: 2, view: window };
  const hit = document.elementFromPoint(init.clientX, init.clientY);
  (hit && trigger.contains(hit) ? hit : trigger).dispatchEvent(
    new MouseEvent("dblclick", { ...init, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Focuses the element of an edit, if it takes the focus, so that a key can open it. @param {number} id */
export function focusPlace(id) {
  const place = /** @type {HTMLElement | null} */ (placeOf(editOf(id)));
  if (place?.hasAttribute("tabindex")) place.focus();
  return place !== null && isWithin(focusedElement(), place);
}

/** The button that has appeared with an editor to save its value, or null. @param {number} id */
export function saveButtonOf(id, orClose = false) {
  const wanted = orClose ? /^close$/i : SAVE_NAME;
  const buttons = newControls(editOf(id)).filter(
    ({ control }) => /^(button|link|clickable)$/.test(control.role) && wanted.test(control.name),
  );
  return buttons.length === 1 ? buttons[0].control : null;
}

/** @param {KeyboardEvent} event */
function stopEnter(event) {
  if (event.key === "Enter") event.preventDefault();
}

/** Keeps Enter from submitting the form around an editor, or from adding a line. An editor's own form is submitted.
 * @param {number} id @param {boolean} isOn */
export function guardEnter(id, isOn) {
  const field = focusedElement();
  const form = field instanceof HTMLInputElement ? field.form : null;
  const hasOwnForm = isOn && form && (form !== editOf(id).form || form.querySelectorAll(FIELD_CSS).length === 1);
  if (isOn && !hasOwnForm) addEventListener("keypress", stopEnter, true);
  else removeEventListener("keypress", stopEnter, true);
}

/** Whether the focus is in a field of the same table, as when Tab has opened the next cell. @param {number} id */
export function isEditingNextCell(id) {
  const { before, path } = editOf(id);
  const field = focusedElement();
  const table = path.find(([parent]) => parent.matches(TABLE_CSS))?.[0];
  return Boolean(field?.matches(FIELD_CSS) && table?.contains(field) && !before.has(field) && hasShownBox(field));
}

/** @param {Element} place */
function shownIn(place) {
  const button = editButtonOf(place);
  return shownText(place, (inner) => inner === button) || cellIcon(place);
}

/** What the element of an edit shows now, or null if it has gone. @param {number} id */
export function editedText(id) {
  currentWalk();
  const edit = editOf(id);
  const place = placeOf(edit);
  return place && hasShownBox(place) ? shownIn(place) : null;
}

/** Whether an editor's field still shows. A text that was made editable in place is no longer a field.
 * @param {number} fieldId */
export function isEditorOpen(fieldId) {
  const field = elementOf(fieldId);
  return currentWalk().controls.has(field) && field.matches(FIELD_CSS);
}
