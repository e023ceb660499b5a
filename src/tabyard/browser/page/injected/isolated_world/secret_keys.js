// Whether a key would take a secret apart, or compare it with a guess. Only a whole secret is masked.

import { isEditorRoot, valueOf } from "./controls.js";
import { focusedElement, nearest, queryDeep } from "./dom.js";
import { hasUnknownSecret, maskedContent } from "./masked_text.js";
import { noteUnwalkedText } from "./secret_search.js";
import { wasGivenSecret } from "./secrets.js";
import { currentWalk } from "./walk_cache.js";

/** The danger of a key in this document: "edits", "chooses" or "copies", or "" for none.
 * @param {string} kind "character", "enter", "copy", or "other" for any key that may delete */
export function dangerOfKey(kind) {
  currentWalk();
  noteUnwalkedText();
  const focused = focusedElement();
  if (focused instanceof HTMLSelectElement) {
    // A select goes to the option that starts with what is typed.
    const hasSecret = [...focused.options].some((option) => hasUnknownSecret(option.label));
    return kind === "character" && hasSecret ? "chooses" : "";
  }
  const isInput = focused instanceof HTMLInputElement || focused instanceof HTMLTextAreaElement;
  const field = isInput ? focused : nearest(focused, isEditorRoot);
  if (!field) return kind === "copy" && selectsSecret() ? "copies" : "";
  const value = isInput ? valueOf(field) : (field.textContent ?? "");
  if (!wasGivenSecret(field) && !hasUnknownSecret(value)) return "";
  if (kind === "enter" && field instanceof HTMLInputElement) return "";
  const [start, end] = isInput ? [focused.selectionStart, focused.selectionEnd] : selectionIn(field);
  const isAppended = start === value.length && (kind === "character" || kind === "enter");
  return isAppended || (start === 0 && end === value.length) ? "" : "edits";
}

/** Where the selection starts and ends in an editor's text. @param {Element} editor */
function selectionIn(editor) {
  const selection = getSelection();
  if (!selection?.rangeCount) return [];
  const selected = selection.getRangeAt(0);
  const before = new Range();
  before.selectNodeContents(editor);
  before.setEnd(selected.startContainer, selected.startOffset);
  const start = `${before}`.length;
  return [start, start + `${selected}`.length];
}

/** Whether a script that copies what is selected, here or in a field that had the focus, may get a part of a secret. */
export function mayCopyPartOfSecret() {
  const fields = /** @type {HTMLInputElement[]} */ (queryDeep("input,textarea"));
  /** @param {HTMLInputElement} field */
  const isPartlySelected = ({ selectionStart, selectionEnd, value }) =>
    selectionStart !== selectionEnd && Number(selectionEnd) - Number(selectionStart) < value.length;
  const hasSecret = (/** @type {Element} */ field) => wasGivenSecret(field) || hasUnknownSecret(valueOf(field));
  return fields.filter(isPartlySelected).some(hasSecret) || selectsSecret();
}

/** Whether the selection starts or ends in a text that has a secret, and so may have only a part of it. */
function selectsSecret() {
  const selection = getSelection();
  if (!selection?.rangeCount || selection.isCollapsed) return false;
  const { startContainer, endContainer } = selection.getRangeAt(0);
  const hasEdge = [startContainer, endContainer].some((node) => maskedContent(node) !== null);
  return hasEdge && hasUnknownSecret(startContainer.getRootNode().textContent ?? document.body?.textContent ?? "");
}
