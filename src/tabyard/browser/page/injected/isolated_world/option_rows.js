// Rows of options, such as tabs, chips and segments, and which of them are chosen where no ARIA state says so.

import { emphasisOf, isStronglyFilled, itemAtMarker } from "#variant/looks.js";
import { classOf } from "./captions.js";
import { remember } from "./chunk_store.js";
import { parentOf, shadowOf, tagOf } from "./dom.js";
import { marksOf } from "./state_marks.js";

/** A control among its like. `item` is the control, or the outermost wrapper that holds only it.
 * @typedef {{entry: ControlEntry, item: Element}} RowOption */

export const OPTION_ROLES = new Set(["button", "clickable", "tab", "option", "menuitem", "treeitem"]);
export const STATED_CSS = "[aria-pressed],[aria-selected],[aria-checked],[aria-current]:not([aria-current=false])";
const MAX_WRAPPERS = 2;
const MAX_COMPARED = 45;
const MIN_EMPHASIS_GAP = 0.04;
const COMMAND =
  /^\W*(?:ok|save|submit|send|apply|cancel|close|delete|remove|discard|edit|add|create|reset|clear|back|next|previous|continue|confirm|export|import|print|share|download|upload|copy|search|refresh|sign|log|buy|pay|approve|reject|accept|decline|publish|reply)\b/i;
const COMMAND_CLASS = /primary|danger|success|warning|destructive|cta\b/i;
const MAX_REMEMBERED = 500;

/** The styling that a chosen option has had, by the names in its row. Once all are chosen, none stands out.
 * @type {Map<string, string>} */
const chosenStylings = new Map();

/** @param {Element} element */
function itemOf(element) {
  let item = element;
  for (let level = 0, parent; level < MAX_WRAPPERS && (parent = parentOf(item)); level++) {
    const isOnlyChild = (shadowOf(parent) ?? parent).querySelectorAll(":scope > :not(style)").length <= 1;
    if (!isOnlyChild || parent.matches("body,form")) break;
    item = parent;
  }
  return item;
}

/** @param {ControlEntry} entry */
function placeInRow({ element }) {
  const item = element.previousElementSibling || element.nextElementSibling ? element : itemOf(element);
  // The days of a calendar are one set, though each week has its own parent.
  const parent = item.matches("td,[role=gridcell]") ? (parentOf(item)?.parentElement ?? null) : parentOf(item);
  return { item, parent };
}

/** Controls in rows: those of one role and tag whose items have one parent. A row may have one control.
 * @param {ControlEntry[]} entries @returns {RowOption[][]} */
export function rowsOfOptions(entries) {
  /** @type {Map<Element | null, RowOption[]>} */
  const byParent = new Map();
  for (const entry of entries) {
    const { item, parent } = remember(entry, "placeInRow", placeInRow);
    if (!byParent.get(parent)?.push({ entry, item })) byParent.set(parent, [{ entry, item }]);
  }
  /** @param {RowOption} option */
  const kindOf = ({ entry }) => `${entry.control.role} ${tagOf(entry.element)}`;
  return [...byParent.values()].flatMap((options) => [...Map.groupBy(options, kindOf).values()]);
}

/** The marks of an option. A wrapper's count only in a row: alone, it may be a pane or a slide.
 * @param {RowOption} option @param {RowOption[]} row */
export function marksInRow({ entry, item }, row) {
  const marks = marksOf(entry.element);
  for (let step = entry.element; step !== item;) {
    step = /** @type {Element} */ (parentOf(step));
    if (row.length > 1 || shadowOf(step)) marks.push(...marksOf(step));
  }
  return marks;
}

/** Whether a control's name or type says that it does something, and is not there to be chosen.
 * @param {ControlEntry} entry */
export const isCommand = ({ control }) => Boolean(control.submits) || COMMAND.test(control.name);

/** The markup that may set an option apart, without what the pointer and the focus add. @param {RowOption} option */
const stylingOf = ({ entry, item }) =>
  [...new Set([item, entry.element, entry.element.firstElementChild ?? item])]
    .map((part) => `${classOf(part).replace(/\S*(?:hover|focus|ripple)\S*/gi, "")} ${part.getAttribute("style") ?? ""}`)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();

/** The emphasis of each option. The pointer changes the look of what it is on, so another stands in for that one.
 * @param {RowOption[]} row @param {string[]} stylings */
function emphasesOf(row, stylings) {
  const areAllUnique = row.length > 2 && new Set(stylings).size === row.length;
  return row.map(({ item }, i) => {
    if (!item.matches(":hover")) return emphasisOf(item);
    const twin = row.find((_, j) => j !== i && stylings[j] === stylings[i]);
    const plain = row.find((other) => other.item !== item && other.item.classList.length >= item.classList.length);
    return emphasisOf((twin ?? (areAllUnique && !isStronglyFilled(item) ? plain : undefined))?.item ?? item);
  });
}

/** Which options stand out from the others by how they are drawn; null if that does not tell.
 * @param {RowOption[]} row @param {boolean} isChoice @returns {boolean[] | null} */
function chosenByLook(row, isChoice) {
  const marked = itemAtMarker(row.map(({ item }) => item));
  if (marked) return row.map(({ item }) => item === marked);
  const names = row.map(({ entry }) => entry.control.name).join("\n");
  const stylings = row.map(stylingOf);
  const known = chosenStylings.get(names);
  const levels = new Set(stylings).size > 1 ? emphasesOf(row, stylings) : [0];
  const distinct = [...new Set(levels)].flatMap((level) => level ?? []).sort((a, b) => a - b);
  if (distinct.length === 1) {
    if (known) return row.map(() => stylings.includes(known));
    // Options that are all filled with colour may all be on.
    return row.every(({ item }) => isStronglyFilled(item)) ? null : row.map(() => false);
  }
  if (distinct.length !== 2 || distinct[1] - distinct[0] < MIN_EMPHASIS_GAP) return null;
  const chosen = levels.map((level) => level === distinct[1]);
  const [on, off] = [chosen.indexOf(true), chosen.indexOf(false)];
  // Where most stand out, the odd one may as well be the chosen one.
  const isSure =
    2 * chosen.filter(Boolean).length <= row.length ||
    stylings[on] === known ||
    stylings[off].split(" ").every((word) => stylings[on].split(" ").includes(word)) ||
    (isChoice && isStronglyFilled(row[on].item) && !isStronglyFilled(row[off].item));
  if (!isSure) return null;
  if (chosenStylings.size > MAX_REMEMBERED) chosenStylings.clear();
  chosenStylings.set(names, stylings[on]);
  return chosen;
}

/** Which options of a row their classes or attributes call chosen; null if they say nothing.
 * @param {RowOption[]} row @param {import("./state_marks.js").Mark[][]} marks */
function chosenByMarks(row, marks) {
  if (marks.some((own) => own.includes("on"))) return marks.map((own) => own.includes("on"));
  const active = marks.map((own) => own.includes("active") || (row.length > 1 && own.includes("prefixed")));
  const hasInactive = row.some(({ entry }, i) => !active[i] && !entry.control.states?.includes("disabled"));
  const isHighlight = /^(option|menuitem)$/.test(row[0].entry.control.role);
  // Where all are "active", it means that they can be used.
  if (active.includes(true) && !isHighlight && (row.length === 1 || hasInactive)) return active;
  return marks.every((own) => own.includes("off")) ? marks.map(() => false) : null;
}

/** Whether a row is surely one of options, so that one which looks different is the chosen one. @param {RowOption[]} row */
function isPlainlyOptions(row) {
  const [{ entry }] = row;
  if (row.some((option) => isCommand(option.entry) || option.entry.control.caption === "")) return false;
  if (entry.control.role !== "button") return entry.control.role !== "menuitem";
  const stressed = row.filter((option) => COMMAND_CLASS.test(classOf(option.entry.element)));
  const isGroup = parentOf(row[0].item)?.matches(
    "[role=group],[role=tablist],[class*=group],[class*=segment],[class*=tabs]",
  );
  return Boolean(isGroup) || (row.length > 2 && !stressed.length);
}

/** Which options of a row are chosen; null if that cannot be told.
 * @param {RowOption[]} row @param {import("./state_marks.js").Mark[][]} marks those of each option
 * @param {boolean} isChoice whether the agent has said that the row is a choice, by filling it */
export function chosenIn(row, marks, isChoice) {
  const byMarks = chosenByMarks(row, marks);
  // The one that is open differs for that reason.
  if (!byMarks && marks.some((own) => own.includes("expanded"))) return null;
  if (byMarks || row.length < 2 || row.length > MAX_COMPARED || !(isChoice || isPlainlyOptions(row))) return byMarks;
  const usable = row.filter(
    ({ entry }, i) => !marks[i].includes("disabled") && !entry.control.states?.some((state) => /^disabled/.test(state)),
  );
  const byLook = usable.length > 1 ? chosenByLook(usable, isChoice) : null;
  return byLook && row.map((option) => byLook[usable.indexOf(option)] ?? false);
}
