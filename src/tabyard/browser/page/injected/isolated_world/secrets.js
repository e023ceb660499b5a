// Entering a secret, and finding where one is drawn. Python does the search, so that no other frame is sent a secret.

import { fieldNames } from "./accessible_names.js";
import { noteChangedNode } from "./chunk_store.js";
import { isNativeField, valueOf } from "./controls.js";
import { focusedElement, hasWords, isWithin, rootsUnder } from "./dom.js";
import { elementOf } from "./element_refs.js";
import { corners, hasArea, textRange } from "./element_visibility.js";
import { startTyping } from "./form_fields.js";

/** The fields that were given a secret or a part of one, and whether that had a letter or digit.
 * @type {WeakMap<Element, boolean>} */
const secretHolders = new WeakMap();

/** Fields that were given a card number, code or key, which the page may reformat. @type {WeakSet<Element>} */
export const sensitiveFields = new WeakSet();

/** The same fields by their names. A page may draw a new field in the place of one, with its value.
 * @type {Map<string, Element>} */
const sensitiveByName = new Map();

/** @param {Element} field */
const nameOf = (field) => fieldNames(field, "textbox")[0] ?? "";

/** @param {Element} element */
function isSensitive(element) {
  const mayBeRedrawn = sensitiveByName.size && isNativeField(element);
  if (mayBeRedrawn && sensitiveByName.get(nameOf(element))?.isConnected === false) sensitiveFields.add(element);
  return sensitiveFields.has(element);
}

/** Whether a field was given a secret and has not been emptied since. What it holds now is not compared with the
 * secret, since that would tell whether a guess that was typed over it is right. @param {Element} element */
export function wasGivenSecret(element) {
  if (!secretHolders.has(element)) return false;
  const value = valueOf(element);
  // An input mask leaves its own signs in an empty field.
  if (!value || (secretHolders.get(element) && !hasWords(value))) secretHolders.delete(element);
  return secretHolders.has(element);
}

/** @param {Element} element */
export const holdsSecret = (element) => (isSensitive(element) ? Boolean(valueOf(element)) : wasGivenSecret(element));

/** Sets whether views and screenshots hide what these fields hold. @param {number[]} ids @param {boolean} isHidden */
export function hideValues(ids, isHidden) {
  for (const element of ids.map(elementOf)) {
    noteChangedNode(element);
    if (isHidden) {
      sensitiveFields.add(element);
      if (nameOf(element)) sensitiveByName.set(nameOf(element), element);
    } else {
      sensitiveFields.delete(element);
      sensitiveByName.delete(nameOf(element));
    }
  }
}

/** Replaces a field's value with a secret. Returns whether the field kept it.
 * @param {number} id @param {string} text */
export function insertSecret(id, text) {
  const element = elementOf(id);
  if (!startTyping(id)) return false;
  // The page would be given the start of the secret, and might show it.
  const room = "maxLength" in element ? Number(element.maxLength) : -1;
  if (room >= 0 && text.length > room) return false;
  if (!isNativeField(element)) getSelection()?.selectAllChildren(element);
  document.execCommand("insertText", false, text);
  const held = "value" in element ? String(element.value) : (element.textContent ?? "");
  /** An input mask may add its own punctuation. @param {string} value */
  const bare = (value) => value.replace(/[\s().\/-]/g, "");
  const isKept = bare(held) === bare(text);
  // A part of a secret is not masked, so none may stay.
  if (!isKept && held && startTyping(id)) document.execCommand("delete");
  if (valueOf(element)) secretHolders.set(element, hasWords(valueOf(element)));
  return isKept;
}

/** Puts a secret at the caret of a field that has the focus. Returns whether the field kept it.
 * @param {number} id @param {string} text */
export function insertSecretAtCaret(id, text) {
  const element = elementOf(id);
  const held = () => ("value" in element ? String(element.value) : (element.textContent ?? ""));
  const before = held();
  // The page would be given the start of the secret, and might show it.
  const room = "maxLength" in element ? Number(element.maxLength) : -1;
  const isTooLong = room >= 0 && before.length - String(getSelection()).length + text.length > room;
  if (isTooLong || !isWithin(focusedElement(), element)) return false;
  document.execCommand("insertText", false, text);
  const isKept = held().includes(text);
  if (isKept) secretHolders.set(element, true);
  else if (held() !== before) document.execCommand("undo");
  // A part of a secret is not masked, so none may stay.
  if (!isKept && held() !== before && startTyping(id)) {
    if (!isNativeField(element)) getSelection()?.selectAllChildren(element);
    document.execCommand("delete");
  }
  return isKept;
}

/** What the last call of `drawnText` joined. @type {{node: Node, start: number, end: number}[]} */
let drawnPieces = [];

/** All the text in the document, with that of its fields.
 * @param {boolean} isParted with a line for each node, and without the text of style sheets, which is slow to get */
export function drawnText(isParted) {
  let text = "";
  drawnPieces = [];
  for (const root of rootsUnder(document)) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const start = text.length;
      text += node instanceof Element ? textDrawnBy(node, !isParted) : node.nodeValue;
      if (text.length === start) continue;
      drawnPieces.push({ node, start, end: text.length });
      if (isParted) text += "\n";
    }
  }
  return text;
}

/** Text that an element shows without a text node. @param {Element} element @param {boolean} withStyles */
function textDrawnBy(element, withStyles) {
  const generated = (withStyles ? ["::before", "::after"] : []).map((part) => getComputedStyle(element, part).content);
  const own = generated.filter((content) => content !== "none" && content !== "normal");
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)
    own.push(element.value, element.placeholder);
  if (element instanceof HTMLSelectElement) own.push(...[...element.options].map((option) => option.label));
  if (element instanceof HTMLImageElement && !element.naturalWidth) own.push(element.alt);
  return own.join("\n");
}

/** The boxes of these stretches of `drawnText`, and of the fields that hold a secret. @param {number[][]} spans */
export function secretBoxes(spans) {
  const rects = [];
  for (const { node, start, end } of drawnPieces) {
    const inside = spans.filter(([from, to]) => from < end && to > start);
    if (node instanceof Element) {
      if (inside.length || holdsSecret(node)) rects.push(...node.getClientRects());
      continue;
    }
    const length = node.nodeValue?.length ?? 0;
    for (const [from, to] of inside) {
      textRange.setStart(node, Math.min(Math.max(from - start, 0), length));
      textRange.setEnd(node, Math.min(to - start, length));
      rects.push(...textRange.getClientRects());
    }
  }
  drawnPieces = [];
  return rects.filter(hasArea).map(corners);
}
