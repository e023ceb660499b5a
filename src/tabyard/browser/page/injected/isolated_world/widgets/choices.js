// Toggles and groups of options for `fill_form`: finding them by their captions, and reading which are on.

import { afterTransitions } from "#variant/looks.js";
import { labelsOf } from "../accessible_names.js";
import { isChecked, TOGGLE_ROLES } from "../controls.js";
import { cleanText, hasWords, isWithin, parentOf } from "../dom.js";
import { drawnToggleOf } from "../drawn_toggles.js";
import { describeElement, elementOf } from "../element_refs.js";
import { hasShownBox } from "../element_visibility.js";
import { chosenIn, isCommand, marksInRow, OPTION_ROLES, rowsOfOptions, STATED_CSS } from "../option_rows.js";
import { currentWalk } from "../walk_cache.js";
import { isInlineEditor } from "./inline_editors.js";

const MAX_LEVELS = 4;
const MAX_CAPTION_LENGTH = 100;

/** @param {ControlEntry} entry */
const isDrawnToggle = ({ element, control }) =>
  (control.role === "clickable" || control.role === "button") && drawnToggleOf(element) !== null;

/** @param {ControlEntry} entry */
const hasOwnText = ({ control }) => hasWords(control.caption ?? control.name);

/** A link that loads no other page may be a tab. @param {ControlEntry} entry */
const mayBeOption = ({ element, control }) =>
  OPTION_ROLES.has(control.role) || (control.role === "link" && element.matches("[href^='#'],[href^='javascript:']"));

/** @param {Element} holder */
const entriesIn = (holder) =>
  [...currentWalk().controls.values()].filter(
    ({ element, isRegion }) => !isRegion && element !== holder && isWithin(element, holder),
  );

/** The options among some controls; none unless the controls are a set of options and little else.
 * @param {ControlEntry[]} entries */
function optionsAmong(entries) {
  const toggles = entries.filter((entry) => TOGGLE_ROLES.has(entry.control.role) || isDrawnToggle(entry));
  const hasField = entries.some(
    (entry) => !toggles.includes(entry) && !mayBeOption(entry) && entry.control.role !== "link",
  );
  // A web component may have a role and also hold the input that it stands for.
  if (toggles.length)
    return toggles.filter(({ element }) => !toggles.some((o) => o.element !== element && isWithin(element, o.element)));
  const tabs = entries.filter(({ control }) => control.role === "tab");
  if (tabs.length > 1 && !hasField) return tabs;
  if (hasField || entries.some(({ element }) => element.matches("[aria-haspopup]:not([aria-haspopup=false])")))
    return [];
  const rows = rowsOfOptions(entries.filter(mayBeOption)).filter((row) => row.length > 1);
  const options = rows.flat().map(({ entry }) => entry);
  // An icon beside them may scroll the row or explain it. Another caption, or a wrapper, makes it some other widget.
  const isAside = (/** @type {ControlEntry} */ { element, control }) =>
    (control.role === "link" || !hasWords(control.caption ?? control.name)) &&
    !options.some((option) => isWithin(option.element, element));
  const isOneKind = new Set(options.map(({ control }) => control.role)).size === 1;
  const areNamed = options.every(({ control }) => control.name) && new Set(options.map((o) => o.control.name)).size > 1;
  const isMenu = options[0]?.element.matches("[role=menuitem],[role=treeitem],[role=option]");
  return isOneKind && areNamed && !isMenu && entries.every((entry) => options.includes(entry) || isAside(entry))
    ? options
    : [];
}

/** The row that an option is in. A caption between siblings starts another row. @param {ControlEntry} entry */
function rowAround(entry) {
  const alike = [...currentWalk().controls.values()].filter(({ control }) => control.role === entry.control.role);
  const whole = rowsOfOptions(alike).find((row) => row.some((option) => option.entry === entry)) ?? [];
  const rows = [whole.slice(0, 1)];
  whole.slice(1).forEach((option, i) => {
    let between = whole[i].item.nextSibling;
    while (between && between !== option.item && !hasWords(between.textContent ?? "")) between = between.nextSibling;
    if (between && between !== option.item) rows.push([]);
    rows[rows.length - 1].push(option);
  });
  return rows.find((row) => row.some((option) => option.entry === entry)) ?? [];
}

/** The options of a group, or those that an option is one of. @param {Element} element */
function optionsOf(element) {
  const entry = currentWalk().controls.get(element);
  if (!entry || entry.isRegion) return optionsAmong(entriesIn(element));
  return mayBeOption(entry) && (!isDrawnToggle(entry) || hasOwnText(entry))
    ? rowAround(entry).map((option) => option.entry)
    : [];
}

/** Whether a toggle or option is on: "mixed" if it is in part, and null if nothing shows it.
 * `isInferred` says that this is read from a class or a style. @param {Element} element */
function stateOf(element) {
  const entry = currentWalk().controls.get(element);
  if (!entry || TOGGLE_ROLES.has(entry.control.role) || element.matches(STATED_CSS)) {
    const isOn = isChecked(element) || Boolean(entry?.control.states?.includes("current"));
    const isKnown = entry || element.matches(`input,${STATED_CSS}`);
    return { isOn: entry?.control.states?.includes("mixed") ? "mixed" : isKnown ? isOn : null, isInferred: false };
  }
  const toggle = drawnToggleOf(element);
  if (toggle && (toggle.isOn !== null || !hasOwnText(entry))) return { isOn: toggle.isOn, isInferred: !toggle.input };
  const row = rowAround(entry);
  if (row.some((option) => option.entry.element.matches(STATED_CSS))) return { isOn: false, isInferred: false };
  const marks = row.map((option) => marksInRow(option, row));
  const chosen = chosenIn(row, marks, true);
  // Buttons such as "Edit" and "Delete" look like options of which none is chosen.
  const hasNoState = !marks.flat().some((mark) => /^(on|off|active)$/.test(mark));
  const isUnknown = !chosen || (hasNoState && row.some((option) => isCommand(option.entry)));
  return { isOn: isUnknown ? null : chosen[row.findIndex((option) => option.entry === entry)], isInferred: true };
}

/** The kind of field that an element is, if it is a toggle or a group that `CHOICE_CSS` does not cover.
 * @param {Element} element @returns {"toggle" | "group" | ""} */
export function choiceKind(element) {
  const entry = currentWalk().controls.get(element);
  if (!entry || entry.isRegion)
    return !element.matches("[role=listbox],[role=tree]") && isGroupOfOptions(element) ? "group" : "";
  if (isDrawnToggle(entry) || entry.control.role === "tab") return "toggle";
  const isPlain =
    /^(button|clickable)$/.test(entry.control.role) &&
    !element.matches("[aria-haspopup],[aria-expanded],td,[role=gridcell],[role=cell]");
  if (!isPlain || entry.control.value) return "";
  const row = rowAround(entry);
  if (row.some((option) => option.entry.control.states?.includes("selected?"))) return "toggle";
  if (isInlineEditor(element)) return "";
  const isOption = row.length > 1 && row.every((option) => !isCommand(option.entry) && !option.entry.control.value);
  return isOption && !/select(?!ed|able)|dropdown|picker/i.test(element.getAttribute("class") ?? "") ? "toggle" : "";
}

/** @param {Element} element */
function isGroupOfOptions(element) {
  const entries = entriesIn(element);
  const options = optionsAmong(entries);
  return (
    options.length > 1 &&
    entries.every((entry) => options.includes(entry) || mayBeOption(entry) || entry.control.role === "link")
  );
}

/** The toggle or the group of options that an element is, or is the caption of.
 * @param {Element} element @returns {Element | null} */
export function choiceFieldOf(element) {
  const { controls } = currentWalk();
  const own = controls.get(element);
  if (own && !own.isRegion) return choiceKind(element) ? element : null;
  if (choiceKind(element)) return element;
  const text = cleanText(element.textContent);
  if (text.length > MAX_CAPTION_LENGTH || element.closest("label")?.control) return null;
  let caption = /** @type {Element | null} */ (element);
  for (
    let level = 0;
    caption && caption !== document.body && level < MAX_LEVELS;
    caption = parentOf(caption), level++
  ) {
    const beside = entriesIn(parentOf(caption) ?? caption);
    const named = beside.find((entry) => entry.control.name === text && isDrawnToggle(entry));
    if (named) return named.element;
    for (let next = caption.nextElementSibling; next; next = next.nextElementSibling) {
      const entry = controls.get(next);
      if (entry && !entry.isRegion && hasOwnText(entry))
        return mayBeOption(entry) && rowAround(entry).length > 1 && !entry.control.value ? next : null;
      if (entry && !entry.isRegion && !mayBeOption(entry) && entry.control.role !== "link") return null;
      if (entriesIn(next).length) return choiceKind(next) === "group" ? next : null;
      // Another caption has come first.
      if (
        next.localName === caption.localName &&
        next.className === caption.className &&
        hasWords(next.textContent ?? "")
      )
        return null;
    }
    if (beside.some(hasOwnText)) return null;
  }
  return null;
}

/** What to click to work a toggle: its label, if that draws it. @param {number} id */
export function choiceSurface(id) {
  const toggle = elementOf(id);
  const label = hasShownBox(toggle) ? null : labelsOf(toggle).find(hasShownBox);
  // A click on a plain input finds its label by itself.
  const isPlainInput = toggle instanceof HTMLInputElement && !label?.querySelector("slot");
  return describeElement(label && !isPlainInput ? label : toggle);
}

/** @param {number} id */
export const choiceOptions = (id) => optionsOf(elementOf(id)).map(({ control }) => control);

/** @param {number} id */
export function choiceState(id) {
  currentWalk();
  return afterTransitions(() => stateOf(elementOf(id)));
}
