// The text of a code editor. Such an editor draws only the lines in sight, and its field holds at most a part of them.

import { codeEditorOf } from "../controls.js";
import { focusedElement } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { exactText, hasShownBox } from "../element_visibility.js";
import { masked } from "../masked_text.js";
import { hooksChannel } from "../page_changes.js";

const MAX_DRAWN_ELEMENTS = 5000;

/** The text in the editor's own model, or null if the page does not leave that within reach. @param {Element} field */
export function modelText(field) {
  /** @type {string | null} */
  let text = null;
  const take = (/** @type {Event} */ event) => (text = /** @type {CustomEvent} */ (event).detail);
  hooksChannel?.addEventListener("editor-value", take);
  hooksChannel?.dispatchEvent(new MouseEvent("editor-value?", { relatedTarget: field }));
  hooksChannel?.removeEventListener("editor-value", take);
  return text === null ? null : withPlainLineEnds(text);
}

/** @param {string} text */
const withPlainLineEnds = (text) => text.replaceAll("\r\n", "\n");

/** The children of an element that take up room, from the top down. An editor reuses its lines as it scrolls, so the
 * markup's order is not theirs. @param {Element} element */
function rowsOf(element) {
  const rows = [...element.children].map((row) => ({ row, box: row.getBoundingClientRect() }));
  return rows.filter(({ box }) => box.height > 2).sort((a, b) => a.box.top - b.box.top);
}

/** How many lines an element holds, one below the other. One with only digits may be the gutter, and counts for less.
 * @param {Element} element */
function likenessToLines(element) {
  if (!element.textContent?.trim()) return 0;
  const rows = rowsOf(element);
  const areStacked = rows.every(
    ({ row, box }, n) => row.matches("div,pre") && (!n || box.top >= rows[n - 1].box.bottom - 1),
  );
  if (!areStacked || !hasShownBox(element)) return 0;
  return /[^\d\s]/.test(element.textContent) ? rows.length : rows.length / MAX_DRAWN_ELEMENTS;
}

/** @param {Element} element */
const isLineNumber = (element) =>
  /^\d*$/.test(element.textContent ?? "") &&
  getComputedStyle(element).position === "absolute" &&
  element.matches("div");

/** The lines that are drawn, with their indents, and without their numbers. @param {Element} editor */
export function drawnLines(editor) {
  const boxes = [...editor.querySelectorAll("div")].slice(0, MAX_DRAWN_ELEMENTS);
  const likenesses = boxes.map(likenessToLines);
  const best = Math.max(0, ...likenesses);
  const rows = best ? rowsOf(boxes[likenesses.lastIndexOf(best)]) : [];
  return rows.map(({ row }) => exactText(row, isLineNumber).replace(/[\u200b\ufeff]/g, "")).join("\n");
}

/** Presses a key for the page's listeners alone. The browser does nothing with it.
 * @param {Element} field @param {string} key @param {string} code @param {number} keyCode @param {boolean} isShortcut */
function press(field, key, code, keyCode, isShortcut) {
  const modifier = navigator.userAgent.includes("Macintosh") ? "metaKey" : "ctrlKey";
  const init = { key, code, keyCode, [modifier]: isShortcut, bubbles: true, cancelable: true, composed: true };
  const isHandled = !field.dispatchEvent(new KeyboardEvent("keydown", init));
  field.dispatchEvent(new KeyboardEvent("keyup", init));
  return isHandled;
}

/** The whole text as a person would get it, by selecting all and copying. The clipboard is not touched.
 * Null if the editor does not answer to that. @param {Element} field */
function copiedText(field) {
  const focused = /** @type {HTMLElement | null} */ (focusedElement());
  const input = /** @type {HTMLTextAreaElement} */ (field);
  input.focus({ preventScroll: true });
  let text = null;
  if (press(field, "a", "KeyA", 65, true)) {
    const clipboardData = new DataTransfer();
    field.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true, composed: true }));
    // Older editors put the text in their field, for the browser to copy.
    text = withPlainLineEnds(clipboardData.getData("text/plain") || (input.value ?? ""));
    // Monaco can put its caret back. In other editors that key may change the text.
    if (field.ariaRoleDescription === "editor") press(field, "u", "KeyU", 85, true);
    else press(field, "ArrowRight", "ArrowRight", 39, false);
  }
  if (focused !== field) input.blur();
  focused?.focus({ preventScroll: true });
  return text;
}

/** An editor's whole text, or null if it cannot be had. This may move the focus for a moment. @param {Element} field */
export function wholeText(field) {
  const editor = codeEditorOf(field);
  const text = modelText(field);
  if (text !== null || !editor) return text;
  const copied = copiedText(field);
  // With nothing to select, an editor copies its line and a line break.
  return copied === "\n" && !drawnLines(editor) ? "" : copied;
}

/** @param {number} id */
export function codeEditorText(id) {
  const text = wholeText(elementOf(id));
  return text === null ? null : masked(text);
}

/** @param {number} id */
export const isCodeEditor = (id) => codeEditorOf(elementOf(id)) !== null || modelText(elementOf(id)) !== null;
