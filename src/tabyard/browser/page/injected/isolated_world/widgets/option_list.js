// The rows of a custom select's open list. Roles are used where there are any. Otherwise a row is whatever looks as
// if it can be clicked.

import { ariaRole, controlRole, isChecked, isDisabled, isNativeField } from "../controls.js";
import { cleanText, hasWords, isWithin, nearest, parentOf, queryDeep } from "../dom.js";
import { shownLines } from "../element_visibility.js";
import { regionName } from "../regions.js";
import { currentWalk } from "../walk_cache.js";
import { markupWords } from "./select_box.js";

export const INLINE_LIST_CSS = "[role=listbox]:not([aria-expanded]),[role=tree],[role=treegrid]";
export const ITEM_CSS = "[role=option],[role^=menuitem],[role=radio],[role=checkbox]";
export const TREE_ITEM_CSS = "[role=treeitem],[role=row][aria-level]";
const TICK_CSS = "input[type=checkbox],input[type=radio],[role=checkbox],[role=radio],[class*=checkbox i]:not(svg)";
const NO_OPTION = /^(no\b|nothing|loading|searching|type to|start typing|please (enter|type)|keine?\b|aucun)/i;
const MAX_ROWS = 5000;

/** @param {Element} element */
export function isPressable(element) {
  const entry = currentWalk().controls.get(element);
  return Boolean(entry && !entry.isRegion);
}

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

/** @typedef {{element: Element, label: Element, node: Text, lines: string[], group: string}} Row */

/** The rows of the open list, in order. Text between them is the name of their group. @param {Element[]} popups */
export function rowsOf(popups) {
  const inside = currentWalk().texts.flatMap(({ element, node, text }) => {
    const popup = popups.find((each) => isWithin(element, each));
    return popup ? [{ element, node, text, popup }] : [];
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
  for (const [i, { element, node, text }] of inside.entries()) {
    const row = found[i];
    if (!row) heading = cleanText(text);
    if (!row || rows.has(row) || rows.size >= MAX_ROWS) continue;
    /** @param {Element} inner */
    const isNoName = (inner) =>
      all.has(inner) || (controlRole(inner) === "button" && !hasWords(inner.textContent ?? ""));
    if (element !== row && nearest(element, isNoName) !== row) continue;
    const lines = shownLines(row, isNoName, 1000)
      .map((line) => withoutHint(cleanText(line), row))
      .filter(Boolean);
    const group = row.closest("[role=group]");
    // A heading that is an option in name only cannot be chosen.
    if (isHeading(row)) heading = lines.join(" ");
    else if (
      !NO_OPTION.test(lines[0] ?? "") ||
      !/no-?(result|choice|data|option|match)|notice|empty/i.test(markupWords(row))
    )
      rows.set(row, {
        element: row,
        label: nearest(element, hasBox) ?? row,
        node,
        lines,
        group: (group && regionName(group)) || heading,
      });
  }
  return [...rows.values()];
}

/** A row's line without what a style sheet lays over its end, such as "Press to select".
 * @param {string} line @param {Element} row */
function withoutHint(line, row) {
  const { content, position } = getComputedStyle(row, "::after");
  const hint = position === "absolute" ? content.slice(1, -1) : "";
  return hint && line.endsWith(hint) ? line.slice(0, -hint.length).trim() : line;
}

/** Slotted text has its slot for a parent. @param {Element} element */
const hasBox = (element) => getComputedStyle(element).display !== "contents";

/** @param {Element} row */
const isHeading = (row) => /sub-?header|option-?group(?!ed)|group-?(heading|label|title)/i.test(markupWords(row));

/** The checkbox or radio button of a row, real or drawn. @param {Row} row */
export function tickOf({ element }) {
  if (element instanceof HTMLLabelElement) return element.control;
  const own = queryDeep(TICK_CSS, element).filter((tick) => isOwnPart(tick, element));
  return own.find((tick) => isNativeField(tick) || ariaRole(tick)) ?? own[0] ?? null;
}

/** Whether a part belongs to this row, and not to one nested in it. @param {Element} part @param {Element} row */
const isOwnPart = (part, row) => nearest(part, (step) => step === row || step.matches(TREE_ITEM_CSS)) === row;

/** @param {Element} part */
const isArrow = (part) => /expand|toggle|switcher|caret|chevron|arrow/i.test(markupWords(part));

/** The arrow before the name of a row without a role. It may be beside the part that takes a click.
 * @param {Element} row @param {Element} label */
function arrowBefore(row, label) {
  const line = nearest(row, (step) => cleanText(parentOf(step)?.textContent) !== cleanText(row.textContent)) ?? row;
  /** @param {Element} part */
  const isBefore = (part) =>
    !isWithin(label, part) && part.compareDocumentPosition(label) & Node.DOCUMENT_POSITION_FOLLOWING;
  return queryDeep("*", line).find(
    (part) => isArrow(part) && isBefore(part) && part.getBoundingClientRect().height > 0,
  );
}

/** What to click to unfold a row of a tree. @param {Row} row */
export function toggleOf({ element, label }) {
  if (!element.matches(`${TREE_ITEM_CSS},[aria-level]`)) return arrowBefore(element, label) ?? label;
  const parts = queryDeep("*", element).filter(
    (part) =>
      isOwnPart(part, element) &&
      !isWithin(label, part) &&
      !part.matches(TICK_CSS) &&
      part.clientHeight + part.getBoundingClientRect().height > 0,
  );
  return parts.find(isArrow) ?? parts.find((part) => controlRole(part) === "button") ?? label;
}

/** @param {Element} element @param {RegExp} word */
const hasClass = (element, word) => [...element.classList].some((name) => word.test(name));

/** What Python needs to know of a row. `isMarked` is only what `aria-selected` says, which may mean highlighted.
 * @param {Row} row @param {string | null} activeId */
export function describeRow(row, activeId) {
  const { element, lines, group } = row;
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
    depth: Number(element.getAttribute("aria-level")) || Math.round(textStart(row) / 6),
    left,
    right,
  };
}

/** How far a row's text is indented. @param {Row} row */
function textStart({ label, node }) {
  const range = new Range();
  range.selectNodeContents(node.isConnected ? node : label);
  const { left, right } = range.getBoundingClientRect?.() ?? { left: 0, right: 0 };
  return getComputedStyle(label).direction === "rtl" ? innerWidth - right : left;
}
