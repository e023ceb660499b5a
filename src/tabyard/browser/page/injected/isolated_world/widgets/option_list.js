// The open part of a custom select: which boxes it opened, and the rows in them. Roles are used where there are any.
// Otherwise a row is whatever the opening brought that looks as if it can be clicked.

import { ariaRole, controlRole, isChecked, isDisabled, isNativeField } from "../controls.js";
import { cleanText, hasWords, isWithin, nearest, parentOf, queryDeep, referencedBy } from "../dom.js";
import { isInTopLayer, shownLines } from "../element_visibility.js";
import { textBeforeOpening } from "../form_fields.js";
import { regionName } from "../regions.js";
import { currentWalk } from "../walk_cache.js";
import { markupWords } from "./select_box.js";

export const INLINE_LIST_CSS = "[role=listbox]:not([aria-expanded]),[role=tree],[role=treegrid]";
const ITEM_CSS = "[role=option],[role^=menuitem],[role=radio],[role=checkbox]";
const TREE_ITEM_CSS = "[role=treeitem],[role=row][aria-level]";
const TICK_CSS = "input[type=checkbox],input[type=radio],[role=checkbox],[role=radio],[class*=checkbox i]";
const MESSAGE_CSS = "[role=alert],[role=status],[role=tooltip],[role=log]";
const NO_OPTION = /^(no\b|nothing|loading|searching|type to|start typing|please (enter|type)|keine?\b|aucun)/i;
const NEAR_PX = 40;
const MAX_ROWS = 5000;

/** @param {Element} element */
const floats = (element) => /absolute|fixed/.test(getComputedStyle(element).position) || isInTopLayer(element);

/** The outermost positioned box around an element that does not hold the field.
 * @param {Element} element @param {Element} field @param {Map<Element, Element | null>} known
 * @returns {Element | null} */
function floatAround(element, field, known) {
  if (known.has(element)) return known.get(element) ?? null;
  const parent = parentOf(element);
  /** @type {Element | null} */
  let found = null;
  if (parent && !isWithin(field, element))
    found = floatAround(parent, field, known) ?? (floats(element) ? element : null);
  known.set(element, found);
  return found;
}

/** @param {Element} element @param {DOMRect} box */
function isNear(element, box) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return Math.max(left - box.right, box.left - right, top - box.bottom, box.top - bottom) <= NEAR_PX;
}

/** Whether all of an element lies in the field's box, as its placeholder does. @param {Element} element @param {DOMRect} box */
function liesIn(element, box) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && top >= box.top - NEAR_PX / 2 && bottom <= box.bottom + 2;
}

/** The boxes that hold a select's options now. @param {Element} field @param {Element} frame @param {Element} widget */
export function popupsOf(field, frame, widget) {
  if (field.matches(INLINE_LIST_CSS)) return [field];
  const { texts, modal } = currentWalk();
  const combobox = nearest(field, (step) => step.hasAttribute("aria-expanded") && isWithin(step, widget)) ?? field;
  const owned = [field, combobox]
    .flatMap((owner) => [...referencedBy(owner, "aria-controls"), ...referencedBy(owner, "aria-owns")])
    .filter((list) => !isWithin(field, list));
  const isExpanded = combobox.getAttribute("aria-expanded") === "true";
  const box = frame.getBoundingClientRect();
  /** @type {Map<Element, Element | null>} */
  const known = new Map();
  /** @type {Map<Element, Element[]>} */
  const candidates = new Map();
  for (const { element } of texts) {
    const isNew = !textBeforeOpening.has(element);
    if (!isNew && !isExpanded && !owned.length) continue;
    const float = floatAround(element, field, known);
    const own = owned.find((list) => isWithin(element, list));
    // A list in the page's flow pushes the rest down.
    const inFlow =
      isNew &&
      !isWithin(element, frame) &&
      (element.closest("[role=listbox],[role=menu]") ?? listAround(element, widget));
    const holder = float ?? own ?? inFlow;
    if (holder && !nearest(element, (step) => step.matches(MESSAGE_CSS)) && !candidates.get(holder)?.push(element))
      candidates.set(holder, [element]);
  }
  /** @type {Element[]} */
  const popups = [];
  for (const [holder, inner] of candidates) {
    const isOwn = owned.some((list) => isWithin(list, holder));
    const isNew = inner.every((element) => !textBeforeOpening.has(element));
    const isList = inner.some((element) => element.closest(`${ITEM_CSS},${TREE_ITEM_CSS}`));
    if (isWithin(holder, frame) && liesIn(holder, box) && !isOwn) continue;
    if (holder.matches("label") || !(isOwn || isNew || (isExpanded && isList))) continue;
    const isModal = modal && (isWithin(modal, holder) || isWithin(holder, modal));
    const beside = [box, ...popups.map((popup) => popup.getBoundingClientRect())];
    const isBeside = beside.some((other) => isNear(holder, other) || isNear(inner[0], other));
    if (isOwn || isModal || isBeside || (isNew && isList)) popups.push(holder);
  }
  return popups;
}

/** The parent of a row that can be clicked, in the field's own wrapper. @param {Element} element @param {Element} widget */
function listAround(element, widget) {
  const row = isWithin(element, widget) ? nearest(element, (step) => step === widget || isPressable(step)) : null;
  const list = row && row !== widget ? parentOf(row) : null;
  return list && list !== widget && !row?.querySelector("svg,button") ? list : null;
}

/** @param {Element} element */
const isPressable = (element) =>
  currentWalk().controls.get(element)?.isRegion === undefined && currentWalk().controls.has(element);

/** @param {Element} element */
const refusesPointer = (element) => getComputedStyle(element).cursor === "not-allowed";

/** The row with a role that an element is in. @param {Element} element @param {Element} popup */
function declaredRow(element, popup) {
  /** @param {(step: Element) => unknown} test */
  const inPopup = (test) => {
    const found = nearest(element, (step) => step === popup || test(step));
    return found === popup ? null : found;
  };
  return (
    inPopup((step) => step.matches(TREE_ITEM_CSS)) ??
    inPopup((step) => step.matches("[role=option],[role^=menuitem]")) ??
    inPopup((step) => step.matches(ITEM_CSS) || (step instanceof HTMLLabelElement && step.control?.matches(TICK_CSS)))
  );
}

/** The row without a role that an element is in. @param {Element} element @param {Element} popup */
function bareRow(element, popup) {
  /** @param {Element} step */
  const isRow = (step) =>
    (isPressable(step) && !step.querySelector("li")) ||
    step.matches("[aria-selected],[aria-disabled]") ||
    (refusesPointer(step) && !refusesPointer(parentOf(step) ?? step));
  const row = nearest(element, (step) => step === popup || isRow(step));
  return row === popup ? null : row;
}

/** @typedef {{element: Element, label: Element, lines: string[], group: string}} Row */

/** The rows of the open list, in order. Text between them is the name of their group. @param {Element[]} popups */
export function rowsOf(popups) {
  const inside = currentWalk().texts.flatMap(({ element, text }) => {
    const popup = popups.find((each) => isWithin(element, each));
    return popup ? [{ element, text, popup }] : [];
  });
  let found = inside.map(({ element, popup }) => declaredRow(element, popup));
  if (!found.some(Boolean)) found = inside.map(({ element, popup }) => bareRow(element, popup));
  if (!found.some(Boolean)) {
    // Nothing marks the rows, so each line is one.
    found = inside.map(({ element, text }) =>
      NO_OPTION.test(text.trim()) ? null : nearest(element, (step) => getComputedStyle(step).display !== "inline"),
    );
  }
  const all = new Set(found);
  /** @type {Map<Element, Row>} */
  const rows = new Map();
  let heading = "";
  for (const [i, { element, text }] of inside.entries()) {
    const row = found[i];
    if (!row) heading = cleanText(text);
    if (!row || rows.has(row) || rows.size >= MAX_ROWS) continue;
    /** @param {Element} inner */
    const isNoName = (inner) =>
      all.has(inner) || (controlRole(inner) === "button" && !hasWords(inner.textContent ?? ""));
    if (element !== row && nearest(element, isNoName) !== row) continue;
    const lines = shownLines(row, isNoName, 1000).map(cleanText).filter(Boolean);
    const group = row.closest("[role=group]");
    // A heading that is an option in name only cannot be chosen.
    if (isHeading(row)) heading = lines.join(" ");
    else if (
      !NO_OPTION.test(lines[0] ?? "") ||
      !/no-?(result|choice|data|option|match)|notice|empty/i.test(markupWords(row))
    )
      rows.set(row, { element: row, label: element, lines, group: (group && regionName(group)) || heading });
  }
  return [...rows.values()];
}

/** @param {Element} row */
const isHeading = (row) => /sub-?header|group-?(heading|label|title)/i.test(markupWords(row));

/** The checkbox or radio button of a row, real or drawn. @param {Row} row */
export function tickOf({ element }) {
  if (element instanceof HTMLLabelElement) return element.control;
  const own = queryDeep(TICK_CSS, element).filter((tick) => isOwnPart(tick, element));
  return own.find((tick) => isNativeField(tick) || ariaRole(tick)) ?? own[0] ?? null;
}

/** Whether a part belongs to this row, and not to one nested in it. @param {Element} part @param {Element} row */
const isOwnPart = (part, row) => nearest(part, (step) => step === row || step.matches(TREE_ITEM_CSS)) === row;

/** What to click to unfold a row of a tree. @param {Row} row */
export function toggleOf({ element, label }) {
  if (!element.matches(`${TREE_ITEM_CSS},[aria-level]`)) return label;
  const parts = queryDeep("*", element).filter(
    (part) =>
      isOwnPart(part, element) &&
      !isWithin(label, part) &&
      !part.matches(TICK_CSS) &&
      part.clientHeight + part.getBoundingClientRect().height > 0,
  );
  return (
    parts.find((part) => /expand|toggle|switcher|caret|chevron|arrow/i.test(markupWords(part))) ??
    parts.find((part) => controlRole(part) === "button") ??
    label
  );
}

/** @param {Element} element @param {RegExp} word */
const hasClass = (element, word) => [...element.classList].some((name) => word.test(name));

/** What Python needs to know of a row. `isMarked` is only what `aria-selected` says, which may mean highlighted.
 * @param {Row} row @param {string | null} activeId */
export function describeRow(row, activeId) {
  const { element, label, lines, group } = row;
  const tick = tickOf(row);
  const chosenClass = /(?<!(un|not|non)-?)(\b|_)(selected|checked)$/;
  const isTicked = tick && (isChecked(tick) || hasClass(tick, chosenClass));
  const isHighlighted = (element.id && element.id === activeId) || hasClass(element, /highlight/);
  const isMarked = element.getAttribute("aria-selected") === "true";
  const { left, right } = element.getBoundingClientRect();
  const expanded = element.getAttribute("aria-expanded");
  return {
    name: lines.join(" "),
    group,
    is_chosen: Boolean(
      isTicked ||
      element.getAttribute("aria-checked") === "true" ||
      element.matches("[data-checked]:not([data-checked=false]),[data-state=checked]") ||
      (!tick && (hasClass(element, chosenClass) || (isMarked && !isHighlighted))),
    ),
    is_marked: isMarked,
    is_highlighted: Boolean(isHighlighted),
    is_disabled: isDisabled(element) || refusesPointer(element) || hasClass(element, /(\b|_)disabled$/),
    is_expanded: expanded === null ? null : expanded === "true",
    has_checkbox: Boolean(element.matches("[role$=checkbox]") || (tick && !tick.matches("[type=radio],[role=radio]"))),
    is_empty: element.matches("[data-value=''],[value='']"),
    depth: Number(element.getAttribute("aria-level")) || Math.round(textStart(label) / 6),
    left,
    right,
  };
}

/** How far a row's text is indented. @param {Element} label */
function textStart(label) {
  const range = new Range();
  range.selectNodeContents([...label.childNodes].find((node) => node instanceof Text && node.data.trim()) ?? label);
  const { left, right } = range.getBoundingClientRect?.() ?? { left: 0, right: 0 };
  return getComputedStyle(label).direction === "rtl" ? innerWidth - right : left;
}
