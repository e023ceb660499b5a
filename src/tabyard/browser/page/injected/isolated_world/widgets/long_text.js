// Enters a text of many lines in one step, in place of all that a field holds.

import { codeEditorOf } from "../controls.js";
import { elementOf } from "../element_refs.js";

/** Sets a textarea's text, as far as it would take it from a person. @param {number} id @param {string} text */
export function setLongText(id, text) {
  const field = /** @type {HTMLTextAreaElement} */ (elementOf(id));
  field.value = field.maxLength < 0 ? text : text.slice(0, field.maxLength);
  field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertFromPaste" }));
}

/** Pastes over an editor's selection. The clipboard is not touched. @param {number} id @param {string} text */
export function pasteLongText(id, text) {
  const editor = elementOf(id);
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const init = { clipboardData, bubbles: true, cancelable: true, composed: true };
  if (!editor.dispatchEvent(new ClipboardEvent("paste", init))) return;
  if (codeEditorOf(editor)) return void document.execCommand("insertText", false, text);
  const holder = document.createElement("div");
  for (const line of text.split("\n")) {
    // Spaces that markup would collapse are kept as typing keeps them.
    const kept = line.replace(/^ | (?= |$)/g, "\u00a0");
    holder.appendChild(document.createElement("div")).append(kept || document.createElement("br"));
  }
  document.execCommand("insertHTML", false, holder.innerHTML);
}
