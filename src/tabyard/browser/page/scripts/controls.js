// What an element is to a person: its role, value and state.

const CONTROL_CSS = "a[href],button,input,select,textarea,summary,[role],[contenteditable]";
const FIELD_CSS =
  "input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),select,textarea," +
  "[contenteditable]:not([contenteditable=false]),[role=textbox],[role=combobox],[role=listbox]," +
  "[role=checkbox],[role=switch],[role=radio],[role=slider],[role=spinbutton]";
const LONGEST_VALUE = 400;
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
const VALUE_ROLES = new Set([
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
const TOGGLE_ROLES = new Set(["checkbox", "switch", "radio"]);

/** A "show password" button changes the type, and the value must stay out all the same. @type {WeakSet<Element>} */
const passwordFields = new WeakSet();
/** @type {Map<string, Element>} */
const passwordByName = new Map();
/** Elements with a click listener, as the browser's debugger reports them. @type {WeakSet<Element>} */
const listening = new WeakSet();

/** @param {Element} element */
const ariaRole = (element) => element.getAttribute("role")?.trim().split(" ")[0].toLowerCase() ?? "";

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} */
const isNativeField = (element) =>
  element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement;

/** @param {Element} element */
const isEditorRoot = (element) =>
  element instanceof HTMLElement &&
  (element.hasAttribute("contenteditable") || element === document.body) &&
  element.isContentEditable &&
  !element.parentElement?.matches("[contenteditable]:read-write, [contenteditable] :read-write");

/** @param {Element} element @param {string} [tag] @param {string} [aria] @returns {string | undefined} */
function controlRole(element, tag = tagOf(element), aria = ariaRole(element)) {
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
  // A menu that is closed shows only what opens it, and some give that no role.
  if (aria === "menu" && element.getAttribute("aria-expanded") === "false" && element.hasAttribute("aria-haspopup"))
    return "button";
  if (aria === "presentation" && element.matches("[role=menu] > [aria-haspopup]")) return "menuitem";
  if (tag === "a") return element.hasAttribute("href") ? "link" : undefined;
  if (tag === "button" || tag === "summary") return "button";
  return tag === "textarea" || isEditorRoot(element) ? "textbox" : undefined;
}

/** @param {Element} element */
function isPassword(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  const name = element.name || element.id || element.ariaLabel;
  const isMasked =
    element.type === "password" ||
    /-password/.test(element.autocomplete) ||
    /disc|circle|square/.test(getComputedStyle(element).getPropertyValue("-webkit-text-security"));
  // To show a password, some pages put a plain field in its place.
  const predecessor = name ? passwordByName.get(name) : undefined;
  if (isMasked || (predecessor && !predecessor.checkVisibility())) passwordFields.add(element);
  if (isMasked && name) passwordByName.set(name, element);
  return passwordFields.has(element);
}

const openModal = () => [...document.querySelectorAll("dialog:modal")].at(-1) ?? null;

/** Inert by attribute, or by lying behind a modal dialog. @param {Element} element @param {Element | null} modal */
function isInert(element, modal) {
  return Boolean(modal && !isWithin(element, modal)) || nearest(element, (step) => step.hasAttribute("inert")) !== null;
}

/** @param {HTMLImageElement} image */
const areasOf = (image) =>
  image.useMap ? [...document.querySelectorAll(`map[name="${CSS.escape(image.useMap.slice(1))}"] area[href]`)] : [];

/** @param {HTMLSelectElement} select */
const offeredBy = (select) =>
  [...select.options].filter(
    (option) => !option.hidden && (!option.hasAttribute("style") || option.style.display !== "none"),
  );

/** @param {Element} element */
const isDisabled = (element) =>
  element.matches(":disabled") || element.closest("[aria-disabled=true],button:disabled") !== null;

/** @param {Element} element */
const isReadOnly = (element) =>
  element.getAttribute("aria-readonly") === "true" || (isNativeField(element) && element.hasAttribute("readonly"));

/** @param {Element} element */
function isChecked(element) {
  if (element instanceof HTMLInputElement) return element.checked;
  return ["aria-checked", "aria-pressed", "aria-selected"].some((name) => element.getAttribute(name) === "true");
}

/** @param {Element} element */
const isOpenSelect = (element) =>
  element instanceof HTMLSelectElement && CSS.supports("selector(:open)") && element.matches(":open");

/** @param {Element} element */
function valueOf(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => tidy(option.label)).join(", ");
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

/** @param {Element} element @param {string} role */
function statesOf(element, role) {
  /** @type {string[]} */
  const states = [];
  if (role === "link" && !element.getAttributeNames().some((name) => name.startsWith("aria-"))) return states;
  /** @param {string} name */
  const aria = (name) => element.getAttribute(`aria-${name}`) ?? "false";
  const mixed = aria("checked") === "mixed" || (element instanceof HTMLInputElement && element.indeterminate);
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
    if (rejected)
      states.push(`invalid: ${isPassword(element) && !element.validity.valueMissing ? "" : element.validationMessage}`);
    else if (aria("invalid") !== "false") states.push("invalid");
  }
  return states;
}

/** @param {Element} element @param {string} role @param {string} content @param {boolean} whole with all its options and text
 * @returns {Known} */
function describeControl(element, role, content, whole) {
  const isField = VALUE_ROLES.has(role) || (TOGGLE_ROLES.has(role) && isNativeField(element));
  const caption =
    element instanceof HTMLInputElement && role === "button"
      ? tidy(element.value) || (element.type === "image" || element.hasAttribute("value") ? "" : element.type)
      : content;
  const aliases = isField ? fieldNames(element, role) : contentNames(element, role, caption);
  /** @type {Control} */
  const control = { id: 0, role, name: aliases[0] ?? "" };
  if (role === "textbox" && drawingOf(element)) {
    // Its text follows in the page's own lines. The field holds at most a part of it.
    control.name = unseenName(element, "aria-label") || "Editor";
    const states = isReadOnly(element) ? ["readonly"] : undefined;
    return { element, control: { ...control, states }, aliases: [control.name, ...aliases] };
  }
  if (!isField && control.name !== caption) control.caption = caption;
  if (role === "button" && element.matches("form :is(button:not([type]),[type=submit],[type=image])"))
    control.submits = true;
  const states = statesOf(element, role);
  if (holdsSecret(element) && !isPassword(element)) {
    control.value = "••••";
  } else if (isPassword(element)) {
    states.unshift(valueOf(element) ? "password filled" : "password");
    if (
      element.matches("input[type=text]") &&
      getComputedStyle(element).getPropertyValue("-webkit-text-security") === "none"
    )
      states.push("revealed");
  } else if (VALUE_ROLES.has(role)) {
    const value = valueOf(element);
    if (value) control.value = whole ? value : shorten(value, LONGEST_VALUE);
    if (!whole && value.length > LONGEST_VALUE) states.push(`(${value.length} characters: get_text shows all)`);
  }
  if (element instanceof HTMLSelectElement) {
    control.options = offeredBy(element).map((option) => tidy(option.label));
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
    control.href = element.href;
  return { element, control, aliases };
}

/** @param {Element} element @param {string} role @param {Sight} sight */
function isFieldShown(element, role, sight) {
  if (element.getAttribute("aria-hidden") === "true" && element.getAttribute("tabindex") === "-1") return false;
  if (isBoxShown(element, sight) || drawingOf(element)) return true;
  // Styled widgets lay the real field, see-through, over their drawing.
  const parent = sight.parent;
  if (!parent?.element || !isBoxShown(parent.element, parent)) return false;
  if (role === "slider" || isTuckedAway(element)) return sight.style?.visibility === "visible";
  const overlaid = TOGGLE_ROLES.has(role) || role === "select" || role === "file" || role === "combobox";
  return (overlaid || element === focusedElement()) && isInReach(element, sight);
}

/** Code editors draw their text themselves, and take keys in a field that cannot be seen. A trap for bots has a name.
 * @param {Element} field @returns {Element | null} the editor that such a field serves */
function drawingOf(field) {
  if (!field.matches("textarea:not([name]),[role=textbox]:empty") || field.getAttribute("tabindex") === "-1")
    return null;
  if (hasShownBox(field) || !field.checkVisibility({ visibilityProperty: true })) return null;
  for (let holder = parentOf(field), level = 0; holder && level < 2; holder = parentOf(holder), level++) {
    if (holder.matches("body,form")) break;
    if (holder.clientWidth < 60 || holder.clientHeight < 12 || !hasShownBox(holder)) continue;
    const inner = [...holder.querySelectorAll("div,pre")].slice(0, 60);
    return inner.some((each) => /mono|courier/i.test(getComputedStyle(each).fontFamily)) ? holder : null;
  }
  return null;
}

/** A link around a float has no box of its own. @param {Element} element */
function hasShownChild(element) {
  const child = element.firstElementChild;
  const sight = child && walkedSights.get(child);
  return Boolean(child && sight && isBoxShown(child, sight));
}

/** A select widget that shows its choice in a chip tucks its real field away beside it. @param {Element} field */
function isTuckedAway(field) {
  const holder = field.parentElement;
  return Boolean(holder && tagOf(field) === "input" && ariaRole(field) === "combobox" && holder.offsetHeight < 150);
}
