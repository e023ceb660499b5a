// States that only a class, an attribute or a style shows. A view writes each with a question mark, as in `selected?`.

import { swatchColour } from "#variant/looks.js";
import { labelsOf } from "./accessible_names.js";
import { classOf } from "./captions.js";
import { remember } from "./chunk_store.js";
import { addState } from "./controls.js";
import { parentOf } from "./dom.js";
import { drawnToggleOf } from "./drawn_toggles.js";
import { chosenIn, marksInRow, OPTION_ROLES, rowsOfOptions, STATED_CSS } from "./option_rows.js";
import { marksOf, MAY_NAME_STATE } from "./state_marks.js";
import { noteTreeLevels } from "./tree_levels.js";

/** @import { Mark } from "./state_marks.js" */
/** @import { RowOption } from "./option_rows.js" */

const DAY = /^(?:0?[1-9]|[12]\d|3[01])$/;
const SHORTEST_MONTH = 28;
const MIN_SWATCHES = 3;

/** Adds to a walk's controls what can be told only from their markup's words, or by comparing them.
 * @param {Walk} walk */
export function inferStates({ controls }) {
  const entries = [...controls.values()].filter((entry) => !entry.isRegion);
  /** @type {ControlEntry[]} */
  const options = [];
  for (const entry of entries) {
    const { role } = entry.control;
    if (role === "link" || role === "row") {
      // Pages have thousands of links.
      if (remember(entry, "mayBeMarked", mayBeMarked)) inferOfLinkOrRow(entry);
    } else if (OPTION_ROLES.has(role) && !inferOfToggle(entry)) options.push(entry);
  }
  for (const row of rowsOfOptions(options)) {
    inferOfRow(row);
    nameSwatches(row.map(({ entry }) => entry));
  }
  const radios = entries.filter(({ control }) => control.role === "radio");
  for (const group of Map.groupBy(radios, ({ element }) => element.getAttribute("name")).values()) nameSwatches(group);
  noteOtherMonths(entries);
  noteTreeLevels(entries);
}

/** A link or row, and the list item that it starts. @param {Element} element */
function holdersOf(element) {
  const parent = element.parentElement;
  return parent?.localName === "li" && parent.firstElementChild === element ? [element, parent] : [element];
}

/** @param {ControlEntry} entry */
const mayBeMarked = ({ element }) =>
  holdersOf(element).some((holder) => MAY_NAME_STATE.test(classOf(holder)) || holder.hasAttribute("data-active"));

/** @param {ControlEntry} entry */
function inferOfLinkOrRow({ element, control }) {
  const holders = holdersOf(element);
  const marks = holders.flatMap(marksOf);
  const outer = holders[holders.length - 1];
  const neighbours = [outer.previousElementSibling, outer.nextElementSibling].flatMap((other) => other ?? []);
  const isLikeAll = neighbours.length > 0 && neighbours.every((other) => marksOf(other).includes("active"));
  const standsOut = neighbours.some(
    (other) => other.localName === outer.localName && !marksOf(other).includes("prefixed"),
  );
  const isChosen =
    marks.includes("on") || (marks.includes("active") && !isLikeAll) || (marks.includes("prefixed") && standsOut);
  if (isChosen && !holders.some((holder) => holder.matches(STATED_CSS)))
    addState(control, control.role === "link" ? "current?" : "selected?");
  if (marks.includes("disabled") && !control.states?.includes("disabled")) addState(control, "disabled?");
}

/** Returns whether the control is a switch or checkbox with no role. @param {ControlEntry} entry */
function inferOfToggle(entry) {
  const { element, control } = entry;
  const mayToggle = control.role === "clickable" || control.role === "button";
  const toggle = mayToggle && remember(entry, "toggle", () => drawnToggleOf(element));
  if (!toggle) return false;
  if (toggle.isOn !== null) addState(control, toggle.isOn ? "on?" : "off?");
  inferDisabled(entry, toggle.input?.disabled ? ["disabled"] : marksOf(element));
  return true;
}

/** @param {ControlEntry} entry */
const cursorOf = ({ element }) => getComputedStyle(element).cursor;

/** @param {ControlEntry} entry @param {Mark[]} marks */
function inferDisabled(entry, marks) {
  if (entry.control.states?.includes("disabled")) return;
  if (marks.includes("disabled") || remember(entry, "cursor", cursorOf) === "not-allowed")
    addState(entry.control, "disabled?");
}

/** @param {RowOption[]} row */
function inferOfRow(row) {
  const marks = row.map((option) =>
    remember(option.entry, row.length > 1 ? "marks" : "marksAlone", () => marksInRow(option, row)),
  );
  row.forEach(({ entry }, i) => {
    inferDisabled(entry, marks[i]);
    inferExpanded(entry, marks[i]);
  });
  if (row.some(({ entry }) => remember(entry, "isStated", isStated))) return;
  const chosen = chosenIn(row, marks, false);
  row.forEach(({ entry }, i) => {
    if (chosen?.[i]) addState(entry.control, "selected?");
  });
}

/** @param {ControlEntry} entry */
const isStated = ({ element }) => element.matches(`${STATED_CSS},[aria-expanded]:not([role=treeitem])`);

/** A section's header is often marked on the section. Null if ARIA says it. @param {ControlEntry} entry */
function marksOfSection({ element }) {
  if (element.matches("[aria-expanded],summary")) return null;
  const section = element.previousElementSibling || element.nextElementSibling === null ? null : parentOf(element);
  const isHeader = section && !section.matches("dialog,details,[role],[class*=modal],[class*=drawer],nav,aside,body");
  return isHeader && section.childElementCount === 2 ? marksOf(section) : [];
}

/** @param {ControlEntry} entry @param {Mark[]} own */
function inferExpanded(entry, own) {
  const ofSection = remember(entry, "marksOfSection", marksOfSection);
  const marks = ofSection ? [...own, ...ofSection] : [];
  if (marks.includes("expanded")) addState(entry.control, "expanded?");
  else if (marks.includes("collapsed")) addState(entry.control, "collapsed?");
}

/** Names the controls of a row that show nothing but a colour, each another. @param {ControlEntry[]} row */
function nameSwatches(row) {
  const blank = row.filter(({ element, control }) => {
    const isUnnamed =
      !control.name ||
      control.guessed ||
      control.name === element.getAttribute("name") ||
      (/^\d+$/.test(control.name) && control.name === element.getAttribute("value"));
    return isUnnamed && !element.textContent?.trim();
  });
  if (blank.length < MIN_SWATCHES) return;
  const colours = blank.map(({ element }) => swatchColour(labelsOf(element)[0] ?? element));
  if (new Set(colours.filter(Boolean)).size < Math.max(MIN_SWATCHES, 0.75 * blank.length)) return;
  blank.forEach((entry, i) => {
    if (!colours[i]) return;
    Object.assign(entry.control, { name: colours[i], guessed: true, aliases: entry.aliases });
    entry.aliases = [colours[i], ...entry.aliases];
  });
}

/** Marks the days with which a calendar fills its first and last weeks. @param {ControlEntry[]} entries */
function noteOtherMonths(entries) {
  /** Runs of days that count up. @type {{first: number, last: number, days: Control[]}[]} */
  const runs = [];
  for (const { control } of entries) {
    const text = control.caption ?? control.name;
    if (text.length > 2 || !DAY.test(text)) continue;
    const run = runs.at(-1);
    if (run?.last === Number(text) - 1) {
      run.last++;
      run.days.push(control);
    } else runs.push({ first: Number(text), last: Number(text), days: [control] });
  }
  /** @param {typeof runs[0] | undefined} run */
  const isMonth = (run) => run?.first === 1 && run.last >= SHORTEST_MONTH;
  runs.forEach((run, i) => {
    const leads = run.last >= SHORTEST_MONTH && run.days.length <= 7 && isMonth(runs[i + 1]);
    const trails = run.first === 1 && run.last <= 14 && isMonth(runs[i - 1]);
    if (leads || trails) for (const day of run.days) addState(day, "other month?");
  });
}
