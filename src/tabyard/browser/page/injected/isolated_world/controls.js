// The role, value and states of a control.

import { isInReach } from "#variant/visibility.js";
import { attributeText, contentNames, fieldNames, labelsOf } from "./accessible_names.js";
import { describeHandle } from "./clickables.js";
import { cleanText, focusedElement, hasWords, isWithin, nearest, parentOf, shorten, tagOf } from "./dom.js";
import { exactText, hasShownBox, isBoxShown, KEEPS_SPACES, shownLines } from "./element_visibility.js";
import { MASK, masked } from "./masked_text.js";
import { holdsSecret, wasGivenSecret } from "./secrets.js";
import { walkedVisibility } from "./walk_cache.js";

export const CONTROL_CSS = "a[href],button,input,select,textarea,summary,[role],[contenteditable]";
export const FIELD_CSS =
  "input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),select,textarea," +
  "[contenteditable]:not([contenteditable=false]),[role=textbox],[role=combobox],[role=listbox]," +
  "[role=checkbox],[role=switch],[role=radio],[role=slider],[role=spinbutton]";
const MAX_VALUE_LENGTH = 400;
const OPTIONS_SHOWN = 8;

/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button",
  submit: "button",
  reset: "button",
  image: "button",
  checkbox: "checkbox",
  radio: "radio",
  range: "slider",
  number: "number",
  file: "file",
  color: "color",
  date: "date",
  time: "time",
  month: "month",
  week: "week",
  "datetime-local": "datetime",
};
/** @type {Record<string, string>} */
const ARIA_CONTROL_ROLES = {
  button: "button",
  link: "link",
  checkbox: "checkbox",
  switch: "switch",
  radio: "radio",
  tab: "tab",
  option: "option",
  menuitem: "menuitem",
  menuitemcheckbox: "checkbox",
  menuitemradio: "radio",
  treeitem: "treeitem",
  textbox: "textbox",
  searchbox: "textbox",
  combobox: "combobox",
  slider: "slider",
  spinbutton: "number",
};
/** Roles whose content is a value, and whose name must come from a label. */
export const VALUE_ROLES = new Set([
  "textbox",
  "combobox",
  "select",
  "slider",
  "number",
  "file",
  "color",
  "date",
  "time",
  "month",
  "week",
  "datetime",
]);
export const TOGGLE_ROLES = new Set(["checkbox", "switch", "radio"]);

/** Fields that have ever been masked. A "show password" button changes the type, and the value must stay hidden.
 * @type {WeakSet<Element>} */
const passwordFields = new WeakSet();
/** @type {Map<string, Element>} */
const passwordByName = new Map();
/** The `aria-checked` that each input had at first, or "changes". @type {WeakMap<Element, string>} */
const firstStated = new WeakMap();
/** Elements with a click listener, as the browser's debugger reports them. @type {WeakSet<Element>} */
export const clickListeners = new WeakSet();

/** @param {Element} element */
export const ariaRole = (element) => element.getAttribute("role")?.trim().split(" ")[0].toLowerCase() ?? "";

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} */
export const isNativeField = (element) =>
  element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement;

/** @param {Element} element */
export const isEditorRoot = (element) =>
  element instanceof HTMLElement &&
  (element.hasAttribute("contenteditable") || element === document.body) &&
  element.isContentEditable &&
  !element.parentElement?.matches("[contenteditable]:read-write, [contenteditable] :read-write");

/** Whether a grid is a list of chips or options: its rows can be selected, and each is one cell.
 * @param {Element | null} grid */
export function isListOfOptions(grid) {
  const row = grid?.querySelector("[role=row]");
  return Boolean(row?.hasAttribute("aria-selected") && row.querySelectorAll("[role=gridcell],td").length === 1);
}

/** @param {Element} element @param {string} [tag] @param {string} [aria] @returns {string | undefined} */
export function controlRole(element, tag = tagOf(element), aria = ariaRole(element)) {
  if (tag === "select") return "select";
  if (element instanceof HTMLInputElement) {
    if (aria === "switch" || aria === "combobox") return aria;
    return INPUT_ROLES[element.type] ?? "textbox";
  }
  if (Object.hasOwn(ARIA_CONTROL_ROLES, aria)) {
    // The older combobox pattern puts the role on a wrapper of the real field.
    return aria === "combobox" && element.querySelector("input:not([type=hidden],[aria-hidden=true])")
      ? undefined
      : ARIA_CONTROL_ROLES[aria];
  }
  if (aria === "row" && element.hasAttribute("aria-selected") && isListOfOptions(element.closest("[role=grid]")))
    return "option";
  // A menu that is closed shows only what opens it, and some give that no role.
  if (aria === "menu" && element.getAttribute("aria-expanded") === "false" && element.hasAttribute("aria-haspopup"))
    return "button";
  if (aria === "presentation" && element.matches("[role=menu] > [aria-haspopup]")) return "menuitem";
  if (tag === "a") return element.hasAttribute("href") ? "link" : undefined;
  if (tag === "button" || tag === "summary") return "button";
  return tag === "textarea" || isEditorRoot(element) ? "textbox" : undefined;
}

/** @param {Element} element */
export function isPassword(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  const name = element.name || element.id || element.ariaLabel;
  const isMasked =
    element.type === "password" ||
    // Selects say "new-password" to keep the browser's own suggestions away.
    (/-password/.test(element.autocomplete) && ariaRole(element) !== "combobox") ||
    /disc|circle|square/.test(getComputedStyle(element).getPropertyValue("-webkit-text-security"));
  // To show a password, some pages put a plain field in its place.
  const predecessor = name ? passwordByName.get(name) : undefined;
  if (isMasked || (predecessor && !predecessor.checkVisibility())) passwordFields.add(element);
  if (isMasked && name) passwordByName.set(name, element);
  return passwordFields.has(element);
}

export const openModal = () => [...document.querySelectorAll("dialog:modal")].at(-1) ?? null;

/** Inert by attribute, or by lying behind a modal dialog. @param {Element} element @param {Element | null} modal */
export function isInert(element, modal) {
  return Boolean(modal && !isWithin(element, modal)) || nearest(element, (step) => step.hasAttribute("inert")) !== null;
}

/** @param {HTMLImageElement} image */
export const areasOf = (image) =>
  image.useMap ? [...document.querySelectorAll(`map[name="${CSS.escape(image.useMap.slice(1))}"] area[href]`)] : [];

/** @param {HTMLSelectElement} select */
export const visibleOptions = (select) =>
  [...select.options].filter(
    (option) => !option.hidden && (!option.hasAttribute("style") || option.style.display !== "none"),
  );

/** @param {Element} element */
export const isDisabled = (element) =>
  element.matches(":disabled") || element.closest("[aria-disabled=true],button:disabled") !== null;

/** @param {Element} element */
export const isReadOnly = (element) =>
  element.getAttribute("aria-readonly") === "true" || (isNativeField(element) && element.hasAttribute("readonly"));

/** @param {Element} element */
export function isChecked(element) {
  if (element instanceof HTMLInputElement) {
    // A widget that cancels the click keeps its state in the attribute alone. Other pages write it once and forget it.
    const stated = element.getAttribute("aria-checked");
    const first = firstStated.get(element);
    if (stated !== null && first !== stated) firstStated.set(element, first === undefined ? stated : "changes");
    return firstStated.get(element) === "changes" ? stated === "true" : element.checked;
  }
  return ["aria-checked", "aria-pressed", "aria-selected"].some((name) => element.getAttribute(name) === "true");
}

/** @param {Element} element */
export const isOpenSelect = (element) =>
  element instanceof HTMLSelectElement && CSS.supports("selector(:open)") && element.matches(":open");

/** @param {Element} element */
export function valueOf(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => cleanText(option.label)).join(", ");
  if (element instanceof HTMLInputElement && element.files)
    return [...element.files].map((file) => file.name).join(", ");
  if (isNativeField(element)) return element.value;
  const stated = element.getAttribute("aria-valuenow") ?? element.getAttribute("aria-valuetext");
  if (stated !== null) return stated;
  /** @param {Element} inner */
  const skip = (inner) => ariaRole(inner) === "listbox" || inner.getAttribute("aria-hidden") === "true";
  if (isEditorRoot(element) && KEEPS_SPACES.test(getComputedStyle(element).whiteSpace)) {
    const text = exactText(element, skip).replace(/[\u200b\ufeff]/g, "");
    return text.trim() ? text : "";
  }
  return shownLines(element, skip, Infinity)
    .join(controlRole(element) === "textbox" ? "\n" : " ")
    .replace(/[\u200b\ufeff]/g, "")
    .trim();
}

/** @param {Control} control @param {string} state */
export function addState(control, state) {
  control.states = [...(control.states ?? []), state];
}

/** A slider's limits, as `0..100`, and its step unless that is 1. @param {Element} slider */
function rangeOf(slider) {
  const [min, max] = ["min", "max"].map(
    (name) => slider.getAttribute(name) ?? slider.getAttribute(`aria-value${name}`) ?? "",
  );
  const step = Number(slider.getAttribute("step"));
  const limits = [parseFloat(min || "0"), parseFloat(max || "100")];
  if (limits.some(Number.isNaN)) return [];
  return [limits.join("..") + (step > 0 && step !== 1 ? ` step ${step}` : "")];
}

/** @param {Element} element @param {string} role */
function statesOf(element, role) {
  /** @type {string[]} */
  const states = [];
  if (role === "link" && !element.getAttributeNames().some((name) => name.startsWith("aria-"))) return states;
  /** @param {string} name */
  const aria = (name) => element.getAttribute(`aria-${name}`) ?? "false";
  const mixed = aria("checked") === "mixed" || (element instanceof HTMLInputElement && element.indeterminate);
  if (role === "slider") states.push(...rangeOf(element));
  if (!TOGGLE_ROLES.has(role) && role !== "slider" && aria("checked") !== "false")
    states.push(mixed ? "mixed" : "checked");
  if (TOGGLE_ROLES.has(role) && (mixed || isChecked(element))) states.push(mixed ? "mixed" : "checked");
  if (role !== "link" && aria("pressed") === "true") states.push("pressed");
  if (!TOGGLE_ROLES.has(role) && aria("selected") === "true") states.push("selected");
  const order =
    role === "link" || VALUE_ROLES.has(role) ? null : element.closest("[aria-sort]")?.getAttribute("aria-sort");
  if (/^(a|de)scending$/.test(order ?? "") && element.textContent?.trim()) states.push(`sorted ${order}`);
  if (aria("current") !== "false") states.push("current");
  const details = tagOf(element) === "summary" ? element.parentElement : null;
  const expanded = details ? String(details.hasAttribute("open")) : element.getAttribute("aria-expanded");
  if (expanded === "true" || isOpenSelect(element)) states.push("expanded");
  else if (expanded === "false" && role !== "combobox" && role !== "link") states.push("collapsed");
  if (role !== "link" ? isDisabled(element) : aria("disabled") === "true") states.push("disabled");
  if (VALUE_ROLES.has(role) || TOGGLE_ROLES.has(role)) {
    if (isReadOnly(element)) states.push("readonly");
    if (element.hasAttribute("required") || aria("required") === "true") states.push("required");
    if (element instanceof HTMLSelectElement && element.multiple) states.push("multiple");
    const rejected = isNativeField(element) && element.matches(":user-invalid");
    // The browser's message may quote a part of the value.
    const isHidden = rejected && (isPassword(element) || wasGivenSecret(element)) && !element.validity.valueMissing;
    if (rejected) states.push(`invalid: ${isHidden ? "" : masked(element.validationMessage)}`);
    else if (aria("invalid") !== "false") states.push("invalid");
  }
  return states;
}

/** @param {HTMLInputElement} button */
function captionOfInputButton(button) {
  if (button.hasAttribute("value")) return cleanText(button.value);
  return { submit: "Submit", reset: "Reset" }[button.type] ?? "";
}

/** @param {Element} element @param {string} role @param {string} content @param {boolean} whole with all its options and text
 * @returns {ControlEntry} */
export function describeControl(element, role, content, whole) {
  const handle = role === "clickable" && !hasWords(content) ? describeHandle(element) : null;
  if (handle) return handle;
  const isField = VALUE_ROLES.has(role) || (TOGGLE_ROLES.has(role) && isNativeField(element));
  const isInputButton = element instanceof HTMLInputElement && role === "button";
  const caption = isInputButton ? captionOfInputButton(element) : content;
  /** @type {import("./accessible_names.js").Naming} */
  const naming = isField ? { names: fieldNames(element, role) } : contentNames(element, role, caption);
  const aliases = naming.names;
  if (isInputButton && caption && !element.hasAttribute("value")) aliases.push(element.type);
  /** @type {Control} */
  const control = { id: 0, role, name: aliases[0] ?? "" };
  if (role === "textbox" && codeEditorOf(element)) {
    // Its text follows in the page's own lines. The field holds at most a part of it.
    control.name = attributeText(element, "aria-label") || "Editor";
    const states = isReadOnly(element) ? ["readonly"] : undefined;
    return { element, control: { ...control, states }, aliases: [control.name, ...aliases] };
  }
  if (aliases.length > 1 || naming.isBlank) control.aliases = [...aliases.slice(1), ...(naming.isBlank ? [""] : [])];
  if (naming.isGuess) control.guessed = true;
  if (naming.showsValue) control.value = shorten(aliases[1], MAX_VALUE_LENGTH);
  if (!isField && control.name !== caption) control.caption = caption;
  if (role === "button" && element.matches("form :is(button:not([type]),[type=submit],[type=image])"))
    control.submits = true;
  const states = statesOf(element, role);
  if (holdsSecret(element) && !isPassword(element)) {
    control.value = MASK;
  } else if (isPassword(element)) {
    states.unshift(valueOf(element) ? "password filled" : "password");
    if (
      element.matches("input[type=text]") &&
      getComputedStyle(element).getPropertyValue("-webkit-text-security") === "none"
    )
      states.push("revealed");
  } else if (VALUE_ROLES.has(role)) {
    const value = masked(valueOf(element));
    if (value) control.value = whole ? value : shorten(value, MAX_VALUE_LENGTH);
    if (!whole && value.length > MAX_VALUE_LENGTH) states.push(`(${value.length} characters: get_text shows all)`);
  }
  if (element instanceof HTMLSelectElement) {
    const options = visibleOptions(element);
    control.options = options.map((option) => cleanText(option.label));
    if (element.querySelector("optgroup"))
      control.optionGroups = options.map((option) => cleanText(option.closest("optgroup")?.label));
    if (
      !whole &&
      control.options.length > OPTIONS_SHOWN &&
      !isOpenSelect(element) &&
      !element.multiple &&
      element.size < 2
    )
      control.optionCount = control.options.length;
  }
  if (states.length) control.states = states;
  if ((element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement) && element.href)
    control.href = masked(element.href);
  return { element, control, aliases };
}

/** @param {Element} element @param {string} role @param {Visibility} visibility */
export function isFieldShown(element, role, visibility) {
  if (element.getAttribute("aria-hidden") === "true" && element.getAttribute("tabindex") === "-1") return false;
  if (isBoxShown(element, visibility) || codeEditorOf(element)) return true;
  // Styled widgets lay the real field, see-through, over their drawing.
  let parent = visibility.parent;
  // A slider's input may be clipped to a pixel inside its thumb.
  if (role === "slider" && parent?.element && parent.element.clientWidth <= 1) parent = parent.parent;
  if (isWidgetInput(element))
    while (parent?.element && parent.element !== surfaceOfWidget(element)) parent = parent.parent;
  if (!parent?.element || !isBoxShown(parent.element, parent)) return false;
  if (role === "slider" || isWidgetInput(element)) return visibility.style?.visibility === "visible";
  const overlaid = TOGGLE_ROLES.has(role) || role === "select" || role === "file" || role === "combobox";
  return (overlaid || element === focusedElement()) && isInReach(element, visibility);
}

/** The code editor that a field serves, if any. Such editors draw their text themselves, and take keys in a field that
 * cannot be seen. A honeypot field is unseen too, but it has a name.
 * @param {Element} field @returns {Element | null} */
export function codeEditorOf(field) {
  if (!field.matches("textarea:not([name]),[role=textbox]:empty") || field.getAttribute("tabindex") === "-1")
    return null;
  // An element with an `EditContext` may be given the size of the selection, and still shows no text.
  const onlyTakesKeys = Boolean(/** @type {any} */ (field).editContext);
  if ((hasShownBox(field) && !onlyTakesKeys) || !field.checkVisibility({ visibilityProperty: true })) return null;
  for (let holder = parentOf(field), level = 0; holder && level < 2; holder = parentOf(holder), level++) {
    if (holder.matches("body,form")) break;
    if (holder.clientWidth < 60 || holder.clientHeight < 12 || !hasShownBox(holder)) continue;
    const inner = [...holder.querySelectorAll("div,pre")].slice(0, 60);
    return inner.some((each) => /mono|courier/i.test(getComputedStyle(each).fontFamily)) ? holder : null;
  }
  return null;
}

/** Whether a control with no box of its own is drawn by another element: a link by the float in it, or a switch or select by its
 * label. @param {Element} element */
export function hasShownChild(element) {
  if (
    (TOGGLE_ROLES.has(ariaRole(element)) || element.hasAttribute("aria-haspopup")) &&
    labelsOf(element).some(hasShownBox)
  )
    return true;
  const child = element.firstElementChild;
  const visibility = child && walkedVisibility.get(child);
  return Boolean(child && visibility && isBoxShown(child, visibility));
}

/** The box that is clicked in place of a select widget's input, whose own wrapper may be clipped away too.
 * @param {Element} field */
export function surfaceOfWidget(field) {
  const holder = /** @type {Element} */ (field.parentElement);
  /** @param {Element | null} box */
  const hasSize = (box) => box && box.clientWidth > 20 && box.clientHeight > 8 && getComputedStyle(box).opacity !== "0";
  const outer = [holder.parentElement, holder.parentElement?.parentElement ?? null].find(hasSize);
  return !hasSize(holder) && outer && outer.clientHeight < 150 && getComputedStyle(outer).cursor === "pointer"
    ? outer
    : holder;
}

/** Whether this is the input of a select or of a code in boxes, which may draw its value itself and hide the input.
 * @param {Element} field */
export function isWidgetInput(field) {
  const holder = field.parentElement;
  const isDrawnOver = ariaRole(field) === "combobox" || field.getAttribute("autocomplete") === "one-time-code";
  return Boolean(holder && tagOf(field) === "input" && isDrawnOver && holder.offsetHeight < 150);
}
