// Dates and times that are entered in sections: a row of spin buttons or small inputs, one for each unit.

import { labelsOf } from "../accessible_names.js";
import { isNativeField } from "../controls.js";
import { cleanText, isWithin, nearest } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { inEnglish, monthNamed } from "./month_names.js";
import { pickersOf } from "./picker_popups.js";
import { elementsIn, labelsIn, TEXT_INPUT_CSS, wrappersOf } from "./shapes.js";

/** @typedef {{element: Element, unit: string}} Section */

const UNIT_WORDS = Object.entries({
  period: /^(day ?period|am ?\/? ?pm|meridiem|aa|[ap]m)$/,
  year: /^(years?|yyyy|yy|jahr|jjjj|année|año|anno|aaaa|jaar)$/,
  minute: /^(minutes?|min|minuten|minutos?)$/,
  month: /^(month|m{3,4}|monat|mois|mes|mese|maand)$/,
  day: /^(day|dd|tag|tt|jour|jj|día|giorno|dag)$/,
  hour: /^(hours?|hh|stunden?|heures?|horas?)$/,
  second: /^(seconds?|sec|ss|sekunden?|secondes?)$/,
});
const PERIOD = /^([ap]\.? ?m\.?|午[前後]|[上下]午|오[전후])$/i;
const AFTERNOON = /^(p|午後|下午|오후)/i;
const MAX_SECTIONS = 14;
const MAX_ELEMENTS = 400;

/** @param {Element} element */
const textOf = (element) =>
  cleanText((isNativeField(element) ? element.value : element.textContent)?.replace(/\p{Cf}/gu, ""));

/** The unit that a section's own names give, or "". @param {Element} element */
function statedUnit(element) {
  const names = [
    ...["data-type", "data-segment", "aria-label", "placeholder"].map((name) => element.getAttribute(name)),
    ...(isNativeField(element) ? labelsOf(element).map((label) => label.textContent) : [element.textContent]),
  ].map((name) => cleanText(name).split(",")[0].toLowerCase());
  for (const name of names) for (const [unit, words] of UNIT_WORDS) if (words.test(name)) return unit;
  return names.includes("mm") ? "mm" : "";
}

/** @param {Element} element */
const limitOf = (element) => Number(element.getAttribute("aria-valuemax") ?? element.getAttribute("max") ?? NaN);

/** @param {Element[]} elements @returns {Section[]} */
function withUnits(elements) {
  /** @type {Section[]} */
  const sections = [];
  for (const [i, element] of elements.entries()) {
    const [limit, before] = [limitOf(element), sections.at(-1)?.unit];
    let unit = PERIOD.test(textOf(element)) ? "period" : statedUnit(element);
    if (unit === "mm") unit = before === "hour" ? "minute" : "month";
    if (!unit && limit === 59) unit = before === "minute" ? "second" : "minute";
    else if (!unit && [11, 12, 23, 24].includes(limit) && elements[i + 1] && limitOf(elements[i + 1]) === 59)
      unit = "hour";
    else if (!unit && (before === "minute" || before === "second") && !(limit > 12)) unit = "period";
    else if (!unit && limit === 12) unit = "month";
    else if (!unit && limit >= 28 && limit <= 31) unit = "day";
    else if (!unit && limit >= 1900) unit = "year";
    if (unit) sections.push({ element, unit });
  }
  return sections;
}

/** @param {Element} element */
function mayBeSection(element) {
  if (element instanceof HTMLSelectElement) return [...element.options].some(({ label }) => PERIOD.test(label));
  if (element.matches("[role=spinbutton]")) return true;
  const takesKeys = element.matches(`${TEXT_INPUT_CSS},[contenteditable]:not(:has([contenteditable]))`);
  return takesKeys && !element.matches("[aria-hidden=true]") && (statedUnit(element) !== "" || limitOf(element) <= 59);
}

/** The sections in an element, as one list for each date or time. @param {Element} root @returns {Section[][]} */
export function sectionsIn(root) {
  const elements = root.querySelectorAll("*").length > MAX_ELEMENTS ? [] : elementsIn(root).filter(mayBeSection);
  if (elements.length < 2 || elements.length > MAX_SECTIONS) return [];
  /** @type {Section[][]} */
  const sets = [[]];
  for (const section of withUnits(elements)) {
    if (sets[sets.length - 1].some(({ unit }) => unit === section.unit)) sets.push([]);
    sets[sets.length - 1].push(section);
  }
  /** @param {Section[]} set @param {string[]} units */
  const has = (set, ...units) => units.every((wanted) => set.some(({ unit }) => unit === wanted));
  return sets.every((set) => has(set, "month", "year") || has(set, "month", "day") || has(set, "hour", "minute"))
    ? sets
    : [];
}

/** The sections that an element holds or is one of. It looks further out for the second half of a range.
 * @param {Element} field */
export function sectionsOf(field, count = 1) {
  /** @type {Section[][]} */
  let found = [];
  const isSection = field.matches("input,[role=spinbutton],[contenteditable]");
  if (isSection && !mayBeSection(field)) return found;
  for (const wrapper of isSection ? wrappersOf(field, 5) : [field]) {
    const sets = sectionsIn(wrapper);
    const own = sets.findIndex((set) => set.some(({ element }) => element === field));
    if (sets.length && (!isSection || own >= 0)) found = isSection ? sets.slice(own, own + count) : sets;
    if (found.length >= count) break;
  }
  return found;
}

/** @param {Section} section */
function describeSection({ element, unit }) {
  const text = textOf(element);
  const stated = element.getAttribute("aria-valuenow");
  const number = /^\d+$/.test(text)
    ? Number(text)
    : monthNamed(text) || (/\p{Nd}/u.test(text) && stated ? Number(stated) : null);
  const period = PERIOD.test(text) ? Number(AFTERNOON.test(text)) : null;
  return {
    control: describeElement(element),
    unit,
    text: inEnglish(text),
    // For the half of the day, 0 or 1.
    number: unit === "period" ? period : number,
    isShortYear:
      unit === "year" && (limitOf(element) === 99 || element.matches("[maxlength='2']") || /^(yy|jj|aa)$/i.test(text)),
    isFocusable: isNativeField(element) || element.matches("[role=spinbutton],[contenteditable]"),
  };
}

/** @param {Element} element */
const isInvalid = (element) => nearest(element, (step) => step.matches("[aria-invalid=true]")) !== null;

/** @param {number} id @param {number} count how many dates are to be entered */
export function dateSections(id, count) {
  const field = elementOf(id);
  const sets = sectionsOf(field, count);
  return {
    sets: sets.map((set) => set.map(describeSection)),
    // Whether the field was named as one section, and not as the whole date.
    isPart: field.matches("input,[role=spinbutton],[contenteditable]") && statedUnit(field) !== "",
    isInvalid: sets.flat().some(({ element }) => isInvalid(element)),
  };
}

/** The sections for the time in a field's popup. The half of the day may be a word that a click switches.
 * @param {number} id */
export function timeSections(id) {
  for (const picker of pickersOf(elementOf(id))) {
    const hour = elementsIn(picker).find(
      (each) =>
        each.matches("input,[role=spinbutton]") &&
        sectionsOf(each)[0]?.some(({ element, unit }) => element === each && unit === "hour"),
    );
    if (!hour || !isWithin(hour, picker)) continue;
    const sections = sectionsOf(hour)[0].filter(({ unit }) => !/year|month|day/.test(unit));
    const words = labelsIn(picker).filter(({ text }) => PERIOD.test(text));
    if (words.length === 1 && !sections.some(({ unit }) => unit === "period"))
      sections.push({ element: words[0].element, unit: "period" });
    return sections.map(describeSection);
  }
  return [];
}
