// What an element is to a person: its role, name, value and state.

const CONTROL_CSS = "a[href],button,input,select,textarea,summary,[role],[contenteditable]";
const FIELD_CSS =
  "input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),select,textarea," +
  "[contenteditable]:not([contenteditable=false]),[role=textbox],[role=combobox],[role=listbox]," +
  "[role=checkbox],[role=switch],[role=radio],[role=slider],[role=spinbutton]";
const LONGEST_UNSEEN_NAME = 80;
const LONGEST_VALUE = 400;
const OPTIONS_SHOWN = 8;

/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "number", file: "file", color: "color", date: "date", time: "time", month: "month",
  week: "week", "datetime-local": "datetime",
};
/** @type {Record<string, string>} */
const ARIA_CONTROL_ROLES = {
  button: "button", link: "link", checkbox: "checkbox", switch: "switch", radio: "radio", tab: "tab", option: "option",
  menuitem: "menuitem", menuitemcheckbox: "checkbox", menuitemradio: "radio", treeitem: "treeitem", textbox: "textbox",
  searchbox: "textbox", combobox: "combobox", slider: "slider", spinbutton: "number",
};
/** Roles whose content is a value, and whose name must come from a label. */
const VALUE_ROLES = new Set([
  "textbox", "combobox", "select", "slider", "number", "file", "color", "date", "time", "month", "week", "datetime",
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
    return aria === "combobox" && element.querySelector("input:not([type=hidden],[aria-hidden=true])") ? undefined : ARIA_CONTROL_ROLES[aria];
  }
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
const areasOf = (image) => (image.useMap ? [...document.querySelectorAll(`map[name="${CSS.escape(image.useMap.slice(1))}"] area[href]`)] : []);

/** @param {HTMLSelectElement} select */
const offeredBy = (select) => [...select.options].filter((option) => !option.hidden && (!option.hasAttribute("style") || option.style.display !== "none"));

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
const isOpenSelect = (element) => element instanceof HTMLSelectElement && CSS.supports("selector(:open)") && element.matches(":open");

/** `element.labels` searches the whole tree each time, which is quadratic over a page of fields.
 * @type {Map<Node, Map<Element, Element[]>>} */
let labelsByRoot = new Map();

/** @param {Element} element @returns {Element[]} */
function labelsOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  let labels = labelsByRoot.get(root);
  if (!labels) {
    labelsByRoot.set(root, (labels = new Map()));
    for (const label of root.querySelectorAll("label")) {
      if (label.control) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
    }
  }
  return labels.get(element) ?? [];
}

/** The visible text of the labels and, failing that, what they hold for screen readers.
 * @param {Element[]} labels @param {Element} element */
function labelText(labels, element) {
  if (!labels.length) return "";
  /** @param {Element} inner */
  const skip = (inner) => inner === element || isNativeField(inner) || ariaRole(inner) === "listbox";
  const others = labels.filter((label) => label !== element && !element.contains(label));
  const seen = tidy(others.map((label) => shownText(label, skip)).join(" "));
  if (hasWords(seen)) return seen;
  const unseen = others.map((label) => label.getAttribute("aria-label") ?? (label.contains(element) ? shownText(label, skip) : tidy(label.textContent) || label.querySelector("img")?.alt));
  return shorten(tidy(unseen.join(" ")), LONGEST_UNSEEN_NAME);
}

/** @param {Element} element @param {string} name */
const unseenName = (element, name) => shorten(tidy(element.getAttribute(name)), LONGEST_UNSEEN_NAME);

/** Text that sits next to a field that has no label, as a person would take it.
 * @param {Element} element @param {boolean} after */
function neighbourText(element, after) {
  const side = after ? "nextSibling" : "previousSibling";
  for (let node = /** @type {Node | null} */ (element), level = 0; node && level < 4; node = parentOf(node), level++) {
    for (let other = node[side]; other; other = other[side]) {
      if (other instanceof Element && other.matches("input[type=hidden],[aria-hidden=true],script,style")) continue;
      if (other instanceof Element && (other.matches(`${FIELD_CSS},button,h1,h2`) || other.querySelector(FIELD_CSS))) return "";
      const parent = parentOf(other);
      const sight = parent && (walkedSights.get(parent) ?? sightOf(parent));
      if ((other.textContent?.length ?? 0) > 300) return "";
      const text = other instanceof Element ? shownText(other, () => false) : other instanceof Text && sight && shownRect(other, sight) ? tidy(other.data) : "";
      if (hasWords(text)) return text.length <= 60 ? text : "";
    }
  }
  return "";
}

/** Every name that a field goes by, the best first. @param {Element} element @param {string} role */
function fieldNames(element, role) {
  // Select widgets hide the labelled <select> and draw themselves right after it.
  const replaced = role === "combobox" && nearest(element, (e) => e.previousElementSibling?.matches("select[aria-hidden=true],select[hidden]"));
  const labels = [
    labelText(referenced(element, "aria-labelledby"), element),
    labelText(labelsOf(replaced ? /** @type {Element} */ (replaced.previousElementSibling) : element), element),
    unseenName(element, "aria-label"),
  ].filter(Boolean);
  const hints = ["placeholder", "aria-placeholder", "data-placeholder", "title"].map((name) => unseenName(element, name)).filter(Boolean);
  if (labels.length) return [...labels, ...hints];
  // A label that was never tied to its field stands before it, or floats over it from behind.
  const next = element.nextElementSibling;
  const floats = next instanceof HTMLLabelElement && !next.control && !next.nextElementSibling?.matches(FIELD_CSS);
  const neighbour = neighbourText(element, TOGGLE_ROLES.has(role) || floats) || neighbourText(element, false);
  return [...hints.slice(0, 1), neighbour, ...hints.slice(1), unseenName(element, "name") || unseenName(element, "id")].filter(Boolean);
}

/** What an icon stands for: its alternative text, or the text that it holds for screen readers. @param {Element} element */
function iconName(element) {
  const named = element.matches("img,input") ? element : element.querySelector("img[alt]:not([alt='']),[aria-label],[title]");
  // The later sources are costly, so each is tried only if those before it gave nothing.
  const sources = [
    () => element.getAttribute("aria-label"),
    () => labelText(referenced(element, "aria-labelledby"), element),
    () => named && ["alt", "aria-label", "title"].map((name) => named.getAttribute(name)).find(Boolean),
    () => element instanceof HTMLElement && element.textContent?.trim() && (tagOf(element) !== "a" || drawsIcon(element)) && element.innerText,
    () => element.querySelector("title")?.textContent,
    () => element.getAttribute("title"),
    () => generatedText(element),
  ];
  for (const source of sources) {
    const name = tidy(source() || "");
    if (hasWords(name)) return shorten(name, LONGEST_UNSEEN_NAME);
  }
  return "";
}

/** Text that is hidden beside an icon is the icon's name. Hidden with nothing in its place, it is just hidden.
 * @param {Element} element */
function drawsIcon(element) {
  if (element.querySelector("svg,img,i,picture,[class*=icon]")) return true;
  return [element, ...(element.firstElementChild ? [element.firstElementChild] : [])].some((box) =>
    [null, "::before", "::after"].some((pseudo) => {
      const style = getComputedStyle(box, pseudo);
      return pseudo ? style.content !== "none" : style.backgroundImage !== "none" || style.maskImage !== "none";
    }),
  );
}

/** Text that CSS draws through ::before and ::after. @param {Element} element */
function generatedText(element) {
  const drawn = ["::before", "::after"].map((pseudo) => {
    const style = getComputedStyle(element, pseudo);
    if (!style.content.startsWith('"')) return "";
    const shown = style.display !== "none" && style.visibility === "visible" && Number(style.opacity) > FAINTEST_OPACITY;
    return shown && parseFloat(style.fontSize) >= SMALLEST_FONT_PX ? (/^"([^"\\]*)"/.exec(style.content)?.[1] ?? "") : "";
  });
  return tidy(drawn.join(" ").replace(/\p{Co}/gu, ""));
}

/** The word in an icon's class or file name, such as "trash" in `fa-trash`. @param {Element} element */
function iconHint(element) {
  for (const icon of [element, ...[...element.querySelectorAll("i,svg,span,use,img")].slice(0, 3)]) {
    const classes = icon.getAttribute("class") ?? "";
    const word =
      /^(\w+)Icon$/.exec(icon.getAttribute("data-testid") ?? "")?.[1] ??
      icon.getAttribute("data-icon") ??
      /(?:^|\s)(?:fa|bi|mdi|icon|glyphicon|lucide|octicon)-(?!(?:solid|regular|light|fw|lg|sm|xs|\dx)\b)([a-z][\w-]*)/.exec(classes)?.[1] ??
      (tagOf(icon) === "use" ? /#(?:icon-)?([\w-]+)$/.exec(icon.getAttribute("href") ?? icon.getAttribute("xlink:href") ?? "")?.[1] : null);
    if (word) return word.slice(0, 24);
  }
  return "";
}

/** Names of a control that is named by its content, the best first.
 * @param {Element} element @param {string} role @param {string} content its visible text */
function contentNames(element, role, content) {
  const label = unseenName(element, "aria-label");
  if (TOGGLE_ROLES.has(role) && !hasWords(content)) return fieldNames(element, role);
  // A label may add "which one" to a short caption. It may not replace what a person reads.
  const refines = role !== "link" && label.length <= content.length + 30 && label.toLowerCase().includes(content.toLowerCase());
  const isSymbol = !hasWords(content) || /^[xX]$/.test(content);
  const labelled = tagOf(element) === "button" ? labelText(labelsOf(element), element) : "";
  const first = isSymbol ? iconName(element) || labelled || content || iconHint(element) : refines ? label : content;
  return [first, content, label, labelled, unseenName(element, "title")].filter(Boolean);
}

/** @param {Element} element */
function valueOf(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => tidy(option.label)).join(", ");
  if (element instanceof HTMLInputElement && element.files) return [...element.files].map((file) => file.name).join(", ");
  if (isNativeField(element)) return element.value;
  const stated = element.getAttribute("aria-valuenow") ?? element.getAttribute("aria-valuetext");
  if (stated !== null) return stated;
  const lines = shownLines(element, (inner) => ariaRole(inner) === "listbox" || inner.getAttribute("aria-hidden") === "true", Infinity);
  return lines.join(controlRole(element) === "textbox" ? "\n" : " ").replace(/[\u200b\ufeff]/g, "").trim();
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
    if (rejected) states.push(`invalid: ${isPassword(element) && !element.validity.valueMissing ? "" : element.validationMessage}`);
    else if (aria("invalid") !== "false") states.push("invalid");
  }
  return states;
}

/** @param {Element} element @param {string} role @param {string} content @param {boolean} whole with all its options and text
 * @returns {Known} */
function describeControl(element, role, content, whole) {
  const isField = VALUE_ROLES.has(role) || (TOGGLE_ROLES.has(role) && isNativeField(element));
  const caption = element instanceof HTMLInputElement && role === "button" ? tidy(element.value) || (element.type === "image" || element.hasAttribute("value") ? "" : element.type) : content;
  const aliases = isField ? fieldNames(element, role) : contentNames(element, role, caption);
  /** @type {Control} */
  const control = { id: 0, role, name: aliases[0] ?? "" };
  if (!isField && control.name !== caption) control.caption = caption;
  const states = statesOf(element, role);
  if (isPassword(element)) {
    states.unshift(valueOf(element) ? "password filled" : "password");
  } else if (VALUE_ROLES.has(role)) {
    const value = valueOf(element);
    if (value) control.value = whole ? value : shorten(value, LONGEST_VALUE);
    if (!whole && value.length > LONGEST_VALUE) states.push(`(${value.length} characters: get_text shows all)`);
  }
  if (element instanceof HTMLSelectElement) {
    control.options = offeredBy(element).map((option) => tidy(option.label));
    if (!whole && control.options.length > OPTIONS_SHOWN && !isOpenSelect(element) && !element.multiple && element.size < 2) control.optionCount = control.options.length;
  }
  if (states.length) control.states = states;
  if ((element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement) && element.href) control.href = element.href;
  return { element, control, aliases };
}
