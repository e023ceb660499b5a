// Form fields: finding, inspecting and focusing them, and setting the few that take no keystrokes.

import { compositeFacts, compositeFieldOf, compositeKind, isPickerButton } from "#variant/composite_fields.js";
import { labelsOf, labelText } from "./accessible_names.js";
import {
  codeEditorOf,
  controlRole,
  FIELD_CSS,
  isChecked,
  isDisabled,
  isEditorRoot,
  isNativeField,
  isPassword,
  isReadOnly,
  TOGGLE_ROLES,
  valueOf,
} from "./controls.js";
import { focusedElement, isWithin, nearest, PageScriptError, queryDeep, shadowOf, tagOf } from "./dom.js";
import { describeElement, elementOf, verifiedElement } from "./element_refs.js";
import { isShown, shownLines } from "./element_visibility.js";
import { MASK } from "./masked_text.js";
import { withoutNumbers } from "./ref_matching.js";
import { sensitiveFields, wasGivenSecret } from "./secrets.js";
import { currentWalk } from "./walk_cache.js";
import { isCustomSelect, offersOptions, OPENER_CSS, selectOfCaption, widgetOver } from "./widgets/select_fields.js";
import { inlineEditorOfCaption, isInlineEditor } from "./widgets/inline_editors.js";
import { choiceFieldOf, choiceKind } from "./widgets/choices.js";
import { readSelects } from "./widgets/custom_select.js";
import { isUploadWidget } from "./widgets/uploads.js";

const PICKER_TYPES = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);
export const CHOICE_CSS = "input[type=radio],input[type=checkbox],[role=radio],[role=checkbox],[role=switch]";
const MAX_BOXES = 12;

/** The field that the running call filled last. @type {Element | null} */
export let filledLast = null;
/** @type {Set<Element>} */
export let textBeforeOpening = new Set();

/** @type {Element | null} */
let typedInto = null;

export function forgetFilledField() {
  filledLast = typedInto = null;
  readSelects.clear();
}

/** The radio buttons, checkboxes and switches that a person can see in a group. @param {Element} group */
export function choicesIn(group) {
  const isOfSlots = group.getRootNode() !== document || shadowOf(group);
  const { controls } = currentWalk();
  const choices = isOfSlots
    ? [...controls.keys()].filter((other) => other.matches(CHOICE_CSS) && other !== group && isWithin(other, group))
    : queryDeep(CHOICE_CSS, group);
  return choices.filter((choice) => controls.has(choice));
}

/** The field or group of choices that an element stands for: itself, what it labels, or what it wraps.
 * @param {Element} element @returns {Element | null} */
export function fieldOf(element) {
  const { controls } = currentWalk();
  const composite = compositeFieldOf(element);
  if (composite) return composite;
  if (element.matches(`${FIELD_CSS},${OPENER_CSS},[role=tree],[role=treegrid]`)) return widgetOver(element) ?? element;
  const choice = choiceFieldOf(element);
  // The checkboxes of a tree are set by their paths.
  const isOfTree =
    choice && choice !== element && (choice.closest("[role=tree]") ?? choice.querySelector("[role=tree]"));
  if (choice && !(isOfTree && !element.closest("[role=tree]"))) return choice;
  if (controls.has(element) && !controls.get(element)?.isRegion && controls.get(element)?.control.role !== "clickable")
    return null;
  const drawn = [...controls.keys()].find((other) => codeEditorOf(other)?.contains(element));
  const editor = nearest(element, isEditorRoot) ?? drawn;
  if (editor) return editor;
  const labelled = element.closest("label")?.control;
  const select = selectOfCaption(element, labelled ?? null);
  if (select) return select;
  if (labelled && controls.has(labelled)) return labelled;
  const inline = inlineEditorOfCaption(element);
  if (inline) return inline;
  const next = element.nextElementSibling;
  if (next && !controls.has(element) && (controls.get(next)?.control.role === "clickable" || next.matches(OPENER_CSS)))
    return next;
  // A caption stands for the one field, or the one set of choices, that shares its wrapper.
  for (let wrapper = element, level = 0; level < 3 && wrapper !== document.body; level++) {
    const fields = queryDeep(FIELD_CSS, wrapper).filter((field) => controls.has(field));
    const follows =
      fields.length && (!level || element.compareDocumentPosition(fields[0]) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (follows && fields.length === 1) return fields[0];
    if (follows && fields.every((field) => field.matches(CHOICE_CSS))) return wrapper;
    if (follows && fields.every(isOneCharacterBox)) return fields[0];
    if (fields.length || !wrapper.parentElement || element.matches("h1,h2,p")) break;
    wrapper = wrapper.parentElement;
  }
  return labelled ?? null;
}

/** @param {Element} element */
const isOneCharacterBox = (element) => element instanceof HTMLInputElement && maxLengthOf(element) === 1;

/** How many characters an input takes, or -1. One of a row of narrow boxes takes one, whether or not it says so.
 * @param {HTMLInputElement} box */
function maxLengthOf(box) {
  const isNarrow = box.maxLength < 0 && /^(text|tel|number|password)$/.test(box.type) && box.offsetWidth <= 64;
  const row = isNarrow ? [...(box.parentElement?.parentElement?.querySelectorAll("input") ?? [])] : [];
  return !box.closest("td") && row.filter((other) => other.offsetWidth === box.offsetWidth).length >= 4
    ? 1
    : box.maxLength;
}

/** The boxes of a code that is split over several fields, from this one on. @param {HTMLInputElement} first */
function splitBoxes(first) {
  if (maxLengthOf(first) < 1 || maxLengthOf(first) > 6) return [];
  /** @param {Element} box */
  const labelOf = (box) => withoutNumbers(labelText(labelsOf(box), box) || box.ariaLabel || "");
  /** A box with a label of its own, such as "ZIP" after "State", is another field. @param {HTMLInputElement} box */
  const continues = (box) =>
    maxLengthOf(box) >= 1 &&
    maxLengthOf(box) <= 6 &&
    (maxLengthOf(box) + maxLengthOf(first) === 2 || ["", labelOf(first)].includes(labelOf(box)));
  let wrapper = first.parentElement;
  for (let level = 0; wrapper && level < 3; wrapper = wrapper.parentElement, level++) {
    const inputs = [...wrapper.querySelectorAll("input")].filter((input) => currentWalk().controls.has(input));
    if (inputs.length < 2) continue;
    const rest = inputs.slice(inputs.indexOf(first));
    const end = rest.findIndex((input) => !continues(input));
    return rest.slice(0, end < 0 ? undefined : end);
  }
  return [];
}

/** All the boxes of the split code that this one is a part of. @param {Element} element @returns {Element[]} */
function rowOfBoxes(element) {
  if (!(element instanceof HTMLInputElement) || maxLengthOf(element) < 1 || maxLengthOf(element) > 6) return [];
  const wrapper = element.parentElement?.parentElement?.parentElement ?? element.parentElement;
  const inputs = [...(wrapper?.querySelectorAll("input") ?? [])];
  const at = inputs.indexOf(element);
  const rows = inputs.slice(Math.max(at - MAX_BOXES, 0), at + 1).map(splitBoxes);
  return rows.find((row) => row.length > 1 && row.includes(element)) ?? [];
}

/** Everything that a field is called. A box of a split code also goes by the names of the first box and of their group.
 * @param {Element} element */
function namesAndAutocomplete(element) {
  const row = rowOfBoxes(element);
  const fields = [element, ...row.slice(0, 1)];
  const group = row.length ? element.closest("fieldset,[role=group]") : null;
  const names = [
    ...fields.flatMap((field) => currentWalk().controls.get(field)?.aliases ?? []),
    ...fields.flatMap((field) => ["name", "id", "placeholder"].map((name) => field.getAttribute(name))),
    group?.getAttribute("aria-label") ?? group?.querySelector("legend")?.textContent,
    element.matches("[type=search],[role=searchbox]") ? "search" : "",
  ];
  return {
    names: names.flatMap((name) => (name ? [name.slice(0, 200)] : [])),
    // Selects say "new-password" to keep the browser's own suggestions away.
    autocomplete: fields
      .filter((field) => !field.matches("[role=combobox][autocomplete=new-password]"))
      .map((field) => field.getAttribute("autocomplete") ?? "")
      .join(" "),
  };
}

/** What Python needs to tell whether a field is sensitive, and to mask its value. @param {Element} element */
function sensitivityOf(element) {
  const around = [...(element.closest("form") ?? document).querySelectorAll("input:not([type=hidden]),select")];
  const at = around.indexOf(element);
  /** A card's number shows what its field is. @param {Element} other */
  const asNeighbour = (other) => ({
    ...namesAndAutocomplete(other),
    digits: isPassword(other) ? "" : (/^[\d -]{14,19}$/.exec(valueOf(other))?.[0] ?? ""),
  });
  return {
    ...namesAndAutocomplete(element),
    neighbours: at < 0 ? [] : around.slice(Math.max(at - 4, 0), at + 3).map(asNeighbour),
    characterBoxes: rowOfBoxes(element).filter(isOneCharacterBox).length,
    parameter: element.getAttribute("name") ?? "",
    hidesValue: sensitiveFields.has(element),
  };
}

/** @param {Element} element */
export function fieldKind(element) {
  if (compositeKind(element)) return compositeKind(element);
  const role = controlRole(element);
  // A widget that draws a slider over its input may take a new value only from the keys or the pointer.
  if (role === "slider" && (element.parentElement?.clientWidth ?? 2) <= 1 && element.checkVisibility()) return "slider";
  if (element instanceof HTMLInputElement && PICKER_TYPES.has(element.type)) return "picker";
  if (codeEditorOf(element)) return "editor";
  if (role === "select" || role === "file" || role === "slider") return role;
  if (isUploadWidget(element)) return "file";
  if (TOGGLE_ROLES.has(role ?? "") || element.hasAttribute("aria-pressed")) return "toggle";
  const editable =
    role !== "button" && (isNativeField(element) || /** @type {HTMLElement} */ (element).isContentEditable);
  if (isCustomSelect(element, editable)) return "dropdown";
  if (editable) return isNativeField(element) ? "text" : "editor";
  if (role === "textbox" || role === "number") return "editor";
  if (choiceKind(element)) return choiceKind(element);
  if (isInlineEditor(element)) return "inline_editor";
  if (currentWalk().controls.get(element)?.control.role === "clickable") return "dropdown";
  if (isPickerButton(element)) return "composite";
  return !role && choicesIn(element).length ? "group" : "";
}

/** The first input of a group that holds just two, which may be the ends of a range. @param {Element} group */
function rangeStartIn(group) {
  const fields = queryDeep(FIELD_CSS, group).filter((field) => currentWalk().controls.has(field));
  return fields.length === 2 && fields.every((field) => field.matches("input")) ? describeElement(fields[0]) : null;
}

/** All that Python needs to choose how to fill a field. @param {number} id */
export function inspectField(id) {
  const element = (!isInlineEditor(verifiedElement(id)) && fieldOf(elementOf(id))) || elementOf(id);
  filledLast = element;
  textBeforeOpening = new Set(currentWalk().texts.map((text) => text.element));
  const kind = fieldKind(element);
  const radios =
    element instanceof HTMLInputElement && element.type === "radio" && element.name
      ? queryDeep(`input[type=radio][name="${CSS.escape(element.name)}"]`).filter(
          (radio) => /** @type {HTMLInputElement} */ (radio).form === element.form && currentWalk().controls.has(radio),
        )
      : [];
  const boxes = kind === "text" && element instanceof HTMLInputElement ? splitBoxes(element) : [];
  return {
    kind,
    control: describeElement(element),
    type: element instanceof HTMLInputElement ? element.type : tagOf(element),
    secret: isPassword(element),
    holdsSecret: [element, ...boxes].some(wasGivenSecret),
    ...sensitivityOf(element),
    origin,
    disabled: isDisabled(element),
    readonly: isReadOnly(element),
    shown: isShown(element),
    // A field that is read-only until it has the focus shows a text cursor.
    looksPressable: isReadOnly(element) && getComputedStyle(element).cursor === "pointer",
    rangeStart: kind ? null : rangeStartIn(element),
    opensPopup: element.matches("[aria-haspopup]:not([aria-haspopup=false])"),
    multiple: element.hasAttribute("multiple"),
    suggests: offersOptions(element),
    choices: (kind === "group" ? choicesIn(element) : radios).map(describeElement),
    boxes: boxes.map((box) => ({ control: describeElement(box), length: maxLengthOf(box), parameter: box.name })),
    ...compositeFacts(element, elementOf(id)),
  };
}

/** @param {number} id */
export function fieldState(id) {
  const element = elementOf(id);
  // What is visible of its text is judged by the latest walk.
  if (!isNativeField(element)) currentWalk();
  const editor = element instanceof HTMLElement && element.isContentEditable;
  const codeEditor = codeEditorOf(element);
  const ownValue = () => (wasGivenSecret(element) ? MASK : editor ? element.innerText : valueOf(element));
  return {
    value: codeEditor ? shownLines(codeEditor, () => false, Infinity).join("\n") : ownValue(),
    // Whether the page has drawn a new field since the typing began.
    replaced: element !== typedInto,
    checked: isChecked(element),
    full:
      element instanceof HTMLInputElement && element.maxLength === element.value.length && !/[\W_]/.test(element.value),
    focused: isWithin(focusedElement(), element),
    collapsed: element.getAttribute("aria-expanded") === "false",
  };
}

/** @param {number} id */
export function fieldStateIfThere(id) {
  try {
    return fieldState(id);
  } catch (error) {
    if (error instanceof PageScriptError) return null;
    throw error;
  }
}

/** Whether the page has removed the field that is being typed into. */
export const hasLostTypedField = () => !typedInto?.isConnected;

export const isTextFieldFocused = () => Boolean(focusedElement()?.matches(":read-write"));

/** Focuses a field, and puts the caret after what it holds. @param {number} id */
export function resumeTyping(id) {
  const focused = focusOn(id);
  // `setSelectionRange` throws for a number or an email address.
  if (focused) getSelection()?.modify?.("move", "forward", "documentboundary");
  typedInto = elementOf(id);
  return focused;
}

/** @param {number} id */
export function focusOn(id) {
  const element = /** @type {HTMLElement} */ (elementOf(id));
  /** @param {Element} step */
  const isFocusable = (step) =>
    /** @type {HTMLElement} */ (step).tabIndex >= 0 || step.hasAttribute("tabindex") || isEditorRoot(step);
  /** @type {HTMLElement} */ (nearest(element, isFocusable) ?? element).focus();
  return (
    isWithin(focusedElement(), element) ||
    (isWithin(element, /** @type {Element} */ (focusedElement())) && focusedElement() !== document.body)
  );
}

/** Focuses a field and selects what it holds, so that typing replaces it. @param {number} id */
export function startTyping(id) {
  const element = elementOf(id);
  const focused = focusOn(id);
  typedInto = element;
  // Checked after focusing: some fields are read-only until then, to keep autofill away.
  if (isReadOnly(element)) throw new PageScriptError("readonly");
  if (codeEditorOf(element)) return focused;
  if (!isNativeField(element) && !(/** @type {HTMLElement} */ (element).isContentEditable))
    throw new PageScriptError("readonly");
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  return focused;
}

/** Pastes text into a code editor, which would indent what is typed. The clipboard is not touched.
 * @param {number} id @param {string} text @returns {boolean} whether the editor took it */
export function pasteIfDrawn(id, text) {
  const field = elementOf(id);
  if (!codeEditorOf(field)) return false;
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}

export function blurFocused() {
  /** @type {HTMLElement | null} */ (focusedElement())?.blur();
}

/** @param {Element} element */
export function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Sets the value of a date, time, colour or range input, whose keys would depend on the locale.
 * @param {number} id @param {string} text */
export function setPicker(id, text) {
  const input = /** @type {HTMLInputElement} */ (elementOf(id));
  const value = input.type === "datetime-local" ? text.trim().replace(" ", "T") : text.trim();
  const trial = Object.assign(document.createElement("input"), { type: input.type });
  trial.value = value;
  let accepted = trial.value !== "" || value === "";
  if (input.type === "range") accepted = value !== "" && !Number.isNaN(Number(value));
  if (input.type === "color") accepted = /^#[\da-f]{6}$/i.test(value);
  if (!accepted) throw new PageScriptError("malformed");
  input.focus();
  if (isReadOnly(input)) throw new PageScriptError("readonly");
  input.value = value;
  announceChange(input);
  return input.type === "range" || input.type === "color" ? value : trial.value;
}

/** The file input that an element is, labels or wraps. @param {number} id */
export function fileInputOf(id) {
  const element = elementOf(id);
  const labelled = element.closest("label")?.control;
  const inputs = [element, ...(labelled ? [labelled] : []), ...queryDeep("input", element)].filter((input) =>
    input.matches("input[type=file]"),
  );
  return new Set(inputs).size === 1 ? describeElement(inputs[0]) : null;
}

export const passwordValues = () => queryDeep("input").filter(isPassword).map(valueOf).filter(Boolean);
