// The states that an element's classes and attributes name, where it has no ARIA for them.

import { classOf } from "./captions.js";
import { tagOf } from "./dom.js";

/** `active` is weaker than `on`: lists also use it for the item that the pointer or the keys are on.
 * `prefixed` is weaker still: a class such as `lib-active` may only give every button its pressed look.
 * @typedef {"on" | "off" | "active" | "prefixed" | "expanded" | "collapsed" | "disabled"} Mark */

/** @type {Map<string, Mark>} */
const MARKS = new Map([
  ["selected", "on"],
  ["checked", "on"],
  ["chosen", "on"],
  ["picked", "on"],
  ["pressed", "on"],
  ["toggled", "on"],
  ["current", "on"],
  ["on", "on"],
  ["active", "active"],
  ["off", "off"],
  ["unchecked", "off"],
  ["unselected", "off"],
  ["inactive", "off"],
  ["expanded", "expanded"],
  ["open", "expanded"],
  ["opened", "expanded"],
  ["collapsed", "collapsed"],
  ["closed", "collapsed"],
  ["disabled", "disabled"],
]);
/** Whether a class list may name a state. It spares most elements the closer look. */
export const MAY_NAME_STATE =
  /select|check|chosen|picked|pressed|toggled|current|active|expand|open|collaps|closed|disabled|(?:\b|_)o(?:n|ff)\b/i;
// In `delete-selected` and `has-active` the last word is not the element's own state.
const NO_STATE_AFTER =
  /^(?:not?|non|has|with|if|when|show|hide|delete|remove|clear|export|get|set|mark|use|tap|text|bg|cursor)$/;
// Words that are also verbs or prepositions, as in `btn-open` and `add-on`.
const AMBIGUOUS = /^(?:on|off|open|closed)$/;
const STATE_PREFIX = /^(?:is|state|switch|toggle|item|node)$/;

/** The state that one class names, such as `is-active`, `tab--selected` or `Tab_active__x3f`.
 * @param {string} name @param {Element} element @returns {Mark | undefined} */
function markOfClass(name, element) {
  // A utility class such as `disabled:opacity-50` is there in every state.
  if (/[:[]/.test(name)) return undefined;
  const unhashed = name.replace(/__(?=\w*[\dA-Z])[\w-]{5}$|_(?=[a-z]*\d)[a-z\d]{5}_\d+$/, "");
  const words = unhashed
    .replace(/([a-z])([A-Z])/g, "$1-$2")
    .toLowerCase()
    .split(/[-_]+/)
    .filter(Boolean);
  const [last = "", before] = words.toReversed();
  if (before && NO_STATE_AFTER.test(before)) return undefined;
  if (before && AMBIGUOUS.test(last) && !STATE_PREFIX.test(before) && !name.endsWith(`--${last}`)) return undefined;
  const base = /^(.*[^-])-active$/.exec(name)?.[1];
  if (base && !STATE_PREFIX.test(before ?? "") && !element.classList.contains(base)) return "prefixed";
  return MARKS.get(last);
}

/** @param {Element} element @param {string} name @returns {Mark | undefined} */
function markOfAttribute(element, name) {
  const value = element.getAttribute(name) ?? "";
  // A closed tooltip says so on its button.
  if (name === "data-state") return value === "closed" ? undefined : MARKS.get(value);
  const word = /^(?:data-(?:\w+-)?)?([a-z]+)$/.exec(name)?.[1] ?? "";
  // React Aria's `data-pressed` means that the button is held down.
  const mark = name === "data-pressed" ? undefined : MARKS.get(word);
  if (/^(?:|true|1)$/.test(value) || value === word) return mark;
  return /^(?:false|0)$/.test(value) && (mark === "on" || mark === "active") ? "off" : undefined;
}

/** The web components that keep their state where only CSS can ask for it. Their `checked` attribute, like an
 * input's, may be only the state that they began with. @type {Set<string>} */
const tagsWithCustomStates = new Set();

/** @param {Element} element @returns {Mark[]} */
export function marksOf(element) {
  const tag = tagOf(element);
  const mayHaveStates = tag.includes("-") && CSS.supports("selector(:state(on))");
  const isOn = mayHaveStates && element.matches(":state(checked),:state(selected),:state(pressed)");
  if (isOn) tagsWithCustomStates.add(tag);
  const classes = MAY_NAME_STATE.test(classOf(element)) ? [...element.classList] : [];
  const attributes = element.getAttributeNames().filter((name) => MAY_NAME_STATE.test(name) || name === "data-state");
  const named = [
    ...classes.map((name) => markOfClass(name, element)),
    ...attributes.map((name) => markOfAttribute(element, name)),
  ];
  const marks = named.flatMap((mark) => mark ?? []);
  return tagsWithCustomStates.has(tag) ? [isOn ? "on" : "off", ...marks.filter((mark) => mark !== "on")] : marks;
}
