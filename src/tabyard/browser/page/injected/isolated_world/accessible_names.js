// Accessible names: what a control is called, by its labels, its content or its icon.

import { isKnobAtEnd } from "#variant/looks.js";
import { captionOf, frameOf, isMarkedAsLabel, looksLikePicker, showsValue, STATE_TEXT } from "./captions.js";
import { ariaRole, isNativeField, TOGGLE_ROLES } from "./controls.js";
import { cleanText, hasWords, isWithin, nearest, referencedBy, shorten, tagOf } from "./dom.js";
import { drawnToggleOf } from "./drawn_toggles.js";
import { shownText } from "./element_visibility.js";
import { iconHint, iconName, isLigature, ligaturesIn } from "./icon_names.js";
import { maskedContent } from "./masked_text.js";

export const MAX_HIDDEN_NAME_LENGTH = 80;

/** The names of a control that is named by its content.
 * @typedef {object} Naming
 * @property {string[]} names every name that it goes by, the best first
 * @property {boolean} [isGuess] whether the first is a guess from an icon's markup
 * @property {boolean} [isBlank] whether it has no name of its own, and goes by a caption
 * @property {boolean} [showsValue] whether its content is a value, as a picker's is, and the first name its label */

/** A cache of each element's labels: `element.labels` searches the whole tree, which is quadratic over a page of fields.
 * `aimed` has the labels whose `for` names an element that HTML does not let them label, such as a wrapper.
 * @type {Map<Node, {tied: Map<Element, Element[]>, aimed: Map<Element, Element[]>}>} */
export const labelsByRoot = new Map();

/** @param {Element} element */
function labelsAround(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  let labels = labelsByRoot.get(root);
  if (!labels) {
    labelsByRoot.set(root, (labels = { tied: new Map(), aimed: new Map() }));
    for (const label of root.querySelectorAll("label")) {
      const target = label.control ?? referencedBy(label, "for")[0];
      const byTarget = label.control ? labels.tied : labels.aimed;
      if (target) byTarget.set(target, [...(byTarget.get(target) ?? []), label]);
    }
  }
  return labels;
}

/** @param {Element} element @returns {Element[]} */
export const labelsOf = (element) => labelsAround(element).tied.get(element) ?? [];

/** @param {Element} element @returns {Element[]} */
export const labelsAimedAt = (element) => labelsAround(element).aimed.get(element) ?? [];

/** A label's text with at most one star for "required". @param {string} text */
const withOneStar = (text) => text.replace(/\*(?:\s*\*)+$/, "*").replace(/^\*\s*(?=.*\*$)/, "");

/** A test for the parts of a label that show the value of the select or switch which it wraps.
 * @param {Element[]} labels @param {Element} field @returns {(inner: Element) => boolean} */
function valueTest(labels, field) {
  if (field.matches("[role=switch],[type=checkbox]"))
    return (inner) => inner.matches("[aria-hidden=true]") && STATE_TEXT.test(cleanText(inner.textContent));
  if (!field.matches("[role=combobox],[aria-haspopup]") || !labels.some((label) => isWithin(field, label)))
    return () => false;
  const frame = frameOf(field, true);
  const isFramed = !labels.some((label) => isWithin(label, frame));
  return (inner) => {
    if (isWithin(field, inner) || isMarkedAsLabel(inner, true)) return false;
    const isBeside = inner.parentElement === field.parentElement && inner.matches("[aria-hidden=true]");
    return isBeside || showsValue(inner) || (isFramed && isWithin(inner, frame) && !inner.firstElementChild);
  };
}

/** The visible text of the labels and, failing that, what they hold for screen readers.
 * @param {Element[]} labels @param {Element} element */
export function labelText(labels, element, keepsLigatures = false) {
  if (!labels.length) return "";
  const isValue = valueTest(labels, element);
  /** @param {Element} inner */
  const skip = (inner) =>
    inner === element ||
    isNativeField(inner) ||
    ariaRole(inner) === "listbox" ||
    isValue(inner) ||
    (!keepsLigatures && isLigature(inner));
  const others = labels.filter((label) => label !== element && !element.contains(label));
  // A floating label is often drawn twice, once for each of its places.
  const seen = cleanText([...new Set(others.map((label) => shownText(label, skip)))].join(" "));
  if (hasWords(seen)) return keepsLigatures ? seen : withOneStar(seen);
  const unseen = others.map(
    (label) =>
      label.getAttribute("aria-label") ??
      (label.contains(element)
        ? shownText(label, skip) || label.querySelector("img")?.alt
        : cleanText(maskedContent(label) ?? label.textContent) || label.querySelector("img")?.alt),
  );
  return shorten(cleanText([...new Set(unseen)].join(" ")), MAX_HIDDEN_NAME_LENGTH);
}

/** @param {Element} element @param {string} name */
export const attributeText = (element, name) => shorten(cleanText(element.getAttribute(name)), MAX_HIDDEN_NAME_LENGTH);

/** @param {(string | undefined)[]} names @returns {string[]} */
const distinct = (names) => /** @type {string[]} */ (names.filter((name, i) => name && names.indexOf(name) === i));

/** The texts of the labels that the markup ties to an element: tidied, and then as they are written.
 * @param {Element} element @param {Element} [labelled] the hidden element that has its `<label>`s */
function tiedLabels(element, labelled = element) {
  const sets = [referencedBy(element, "aria-labelledby"), labelsOf(labelled)].filter((labels) => labels.length);
  const texts = sets.map((labels) => labelText(labels, element));
  const isUntidy = sets
    .flat()
    .some((label) => label.firstElementChild && /\*[^]*\*|\b[a-z_]{3}/.test(label.textContent ?? ""));
  return distinct([...texts, ...(isUntidy ? sets.map((labels) => labelText(labels, element, true)) : [])]);
}

/** Every name that a field goes by, the best first. @param {Element} element @param {string} role */
export function fieldNames(element, role) {
  // Select widgets hide the labelled <select> and draw themselves right after it.
  const replaced =
    role === "combobox" &&
    nearest(element, (e) => e.previousElementSibling?.matches("select[aria-hidden=true],select[hidden]"));
  const labels = tiedLabels(element, (replaced && replaced.previousElementSibling) || element);
  const spoken = attributeText(element, "aria-label");
  const hints = ["placeholder", "aria-placeholder", "data-placeholder", "title"]
    .map((name) => attributeText(element, name))
    .filter(Boolean);
  if (labels.length) return distinct([...labels, spoken, ...hints]);
  const isChooser = role === "combobox" || element.hasAttribute("aria-autocomplete");
  const caption = captionOf(element, TOGGLE_ROLES.has(role) ? "toggle" : isChooser ? "chooser" : "other");
  const captions = caption?.texts.map(withOneStar) ?? [];
  // Some selects give their value or their placeholder as their label.
  const repeatsContent = spoken && (hints[0] === spoken || (isChooser && spoken === shownText(element, isNativeField)));
  if (spoken && !(repeatsContent && caption?.isSure))
    return distinct([spoken, ...(caption?.isMarked ? captions.slice(0, 1) : []), ...hints]);
  const identifier = attributeText(element, "name") || attributeText(element, "id");
  const best = caption?.isSure ? captions[0] : hints[0];
  // The radio buttons of a group have one `name`.
  const value = role === "radio" ? attributeText(element, "value") : "";
  return distinct([best, ...captions, spoken, ...hints, value, identifier]);
}

/** The label of a button or other element that shows a chosen value, as a select does.
 * @param {Element} element @param {string} content */
function pickerLabel(element, content) {
  const isPicker = looksLikePicker(element);
  const tied = tagOf(element) === "button" ? labelsOf(element) : [];
  if (!isPicker && tied.every((label) => label.contains(element))) return "";
  const [label] = tiedLabels(element);
  // A menu of commands stands beside all kinds of text.
  if (label || !isPicker || element.matches("[aria-haspopup=menu],[aria-haspopup=true]")) return label ?? "";
  const isSelect = element.matches("[aria-haspopup=listbox]");
  const spoken = attributeText(element, "aria-label");
  if (isSelect && spoken && !spoken.includes(content)) return spoken;
  const caption = captionOf(element, "other");
  return caption?.isSure && (caption.isMarked || isSelect) ? withOneStar(caption.texts[0]) : "";
}

/** A control's text without the words of icon fonts. @param {Element} element @param {string} content */
function withoutLigatures(element, content) {
  if (!/[a-z]{2}/.test(content) || !(element.firstElementChild || /^[a-z\d_]+$/.test(content))) return content;
  let text = content;
  for (const word of ligaturesIn(element))
    text = text.endsWith(word) && !text.startsWith(word) ? text.slice(0, -word.length) : text.replace(word, " ");
  return text === content ? content : cleanText(text);
}

/** @param {Element} element @param {string} role @param {string} written its visible text @returns {Naming} */
export function contentNames(element, role, written) {
  const content = withoutLigatures(element, written);
  if (TOGGLE_ROLES.has(role)) {
    // The text in a switch's track is its state.
    const isInTrack = () => STATE_TEXT.test(content) || (content !== "" && isKnobAtEnd(element) !== null);
    const showsState = role === "switch" && (tiedLabels(element).length > 0 || isInTrack());
    if (!hasWords(content) || showsState) return { names: distinct([...fieldNames(element, role), content, written]) };
  }
  const mayBeToggle = (role === "clickable" || role === "button") && (!hasWords(content) || STATE_TEXT.test(content));
  const toggle = mayBeToggle ? drawnToggleOf(element) : null;
  if (toggle) {
    const spoken = toggle.input ? attributeText(toggle.input, "aria-label") : "";
    return { names: distinct([spoken, ...fieldNames(element, "switch"), content]), isBlank: !content };
  }
  const label = attributeText(element, "aria-label");
  const title = attributeText(element, "title");
  const isSymbol = !hasWords(content) || /^[xX]$/.test(content);
  const ofPicker = !isSymbol && (role === "button" || role === "clickable") ? pickerLabel(element, content) : "";
  if (ofPicker && ofPicker !== content) return { names: distinct([ofPicker, content, label, title]), showsValue: true };
  const labelled = tagOf(element) === "button" ? labelText(labelsOf(element), element) : "";
  const others = [content, label, labelled, title, written];
  if (isSymbol) {
    // The spoken label of a select's button has its value too.
    const stated = (element.hasAttribute("aria-haspopup") && labelled) || iconName(element) || labelled || content;
    const guess = stated ? "" : iconHint(element);
    return { names: distinct([stated || guess, ...others]), isGuess: guess !== "" };
  }
  const referenced = element.hasAttribute("aria-labelledby") ? referencedText(element, content) : "";
  const spoken = referenced || label;
  // A label may add "which one" to a short caption. It may not replace what a person reads.
  const refines =
    role !== "link" && spoken.length <= content.length + 30 && spoken.toLowerCase().includes(content.toLowerCase());
  return { names: distinct([refines ? spoken : content, ...others, referenced]) };
}

/** What `aria-labelledby` calls a control, which may list the control itself. @param {Element} element @param {string} content */
function referencedText(element, content) {
  const texts = referencedBy(element, "aria-labelledby").map((label) =>
    element.contains(label) ? content : labelText([label], element),
  );
  return distinct(texts).join(" ");
}
