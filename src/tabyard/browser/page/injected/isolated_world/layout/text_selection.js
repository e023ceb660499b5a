// Selecting a phrase in a field, an editor or the page's text, and placing the caret for an insertion.

import { codeEditorOf, isEditorRoot, isPassword, isReadOnly } from "../controls.js";
import { focusedElement, isWithin, nearest, PageScriptError, shorten } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { shownLines } from "../element_visibility.js";
import { fieldStateIfThere, focusOn } from "../form_fields.js";
import { hasUnknownSecret, textOf } from "../masked_text.js";
import { WORD_CHARACTER } from "../name_matching.js";
import { noteUnwalkedText } from "../secret_search.js";
import { holdsSecret } from "../secrets.js";
import { nextFrame } from "../settle.js";
import { currentWalk } from "../walk_cache.js";
import { reveal } from "./scroll_into_view.js";

const CONTEXT_CHARS = 30;
const MAX_LISTED = 5;

/** A text, and where each of its text nodes starts in it. @typedef {{text: string, nodes: {node: Text, at: number}[]}} Source */

/** What `findPhrase` found last: a stretch of an input's value, or a range.
 * @type {{element: Element, start: number, end: number, text: string}} */
let found;

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
const isInput = (element) => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

/** @param {Text} node */
const blockOf = (node) => nearest(node.parentElement, (step) => !getComputedStyle(step).display.startsWith("inline"));

/** The drawn text of an element. A node with a secret is left out, so that no phrase can be compared with one.
 * @param {Element} scope @param {boolean} isCode @returns {Source} */
function drawnText(scope, isCode) {
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const isEditor = isCode || nearest(scope, isEditorRoot);
  const seen = new Set(currentWalk().texts.map(({ node }) => node));
  /** @type {Text[]} */
  let nodes = [];
  const afterBreak = new Set();
  for (let node, hasBreak = false; (node = walker.nextNode());) {
    hasBreak ||= node instanceof HTMLBRElement;
    if (!(node instanceof Text) || !node.parentElement?.checkVisibility({ visibilityProperty: true })) continue;
    const isInControl = nearest(node.parentElement, (step) => currentWalk().controls.get(step)?.isRegion === false);
    if (!isEditor && node.data.trim() && !seen.has(node) && !(isInControl && nearest(isInControl, isEditorRoot)))
      continue;
    if (hasBreak) afterBreak.add(node);
    hasBreak = false;
    nodes.push(node);
  }
  if (isCode) nodes = codeInReadingOrder(nodes);
  /** @type {Source} */
  const source = { text: "", nodes: [] };
  nodes.forEach((node, index) => {
    if (index && (afterBreak.has(node) || blockOf(node) !== blockOf(nodes[index - 1]))) source.text += "\n";
    source.nodes.push({ node, at: source.text.length });
    source.text += textOf(node) === node.data ? node.data : "•".repeat(4);
  });
  return source;
}

/** A code editor's lines are reused as it scrolls, and its line numbers take no caret. @param {Text[]} nodes */
function codeInReadingOrder(nodes) {
  /** @param {Text} node */
  const takesCaret = (node) => getComputedStyle(/** @type {Element} */ (node.parentElement)).cursor === "text";
  const code = nodes.some(takesCaret) ? nodes.filter(takesCaret) : nodes;
  const tops = new Map(code.map((node) => [node, blockOf(node)?.getBoundingClientRect().top ?? 0]));
  return code.sort((a, b) => Number(tops.get(a)) - Number(tops.get(b)));
}

/** Where a phrase stands in a text: as whole words if it does anywhere, and in its own letter case if it does.
 * @param {string} text @param {string} phrase @returns {number[][]} the start and end of each */
function placesOf(text, phrase) {
  const spaces = "[\\s\\u200b\\ufeff]+";
  const body = phrase.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, spaces);
  const edge = `(?:(?<!${WORD_CHARACTER})|(?!${WORD_CHARACTER}))`;
  for (const pattern of [edge + body + edge, body]) {
    for (const flags of ["gu", "giu"]) {
      const matches = [...text.matchAll(new RegExp(pattern, flags))];
      if (matches.length) return matches.map(({ index, 0: match }) => [index, index + match.length]);
    }
  }
  return [];
}

/** As `placesOf`, where the phrase may also be `words around it >> phrase`. @param {string} text @param {string} wanted */
function placesInContext(text, wanted) {
  const whole = placesOf(text, wanted);
  const [, context, phrase] = /^(.+?) >> (.+)$/s.exec(wanted) ?? [];
  if (whole.length || !context) return whole;
  return placesOf(text, context).flatMap(([from, to]) =>
    placesOf(text.slice(from, to), phrase).map(([start, end]) => [from + start, from + end]),
  );
}

/** @param {Source} source @param {number} start @param {number} end */
function rangeIn({ nodes }, start, end) {
  const first = nodes.findLast(({ at }) => at <= start) ?? nodes[0];
  const last = nodes.findLast(({ at }) => at < end) ?? nodes[0];
  const range = new Range();
  range.setStart(first.node, Math.min(start - first.at, first.node.length));
  // A code editor's later line may come earlier in the markup, where a range cannot end.
  const tail = new Range();
  tail.setStart(last.node, Math.min(end - last.at, last.node.length));
  return [range, tail];
}

/** The caret positions at the two ends of what was found last in drawn text. @type {Range[]} */
let ends = [];

/** Looks for a phrase, and keeps its place for `selectFound`. `contexts` has the words around each place.
 * @param {number | null} id null for the whole document @param {string} phrase */
export function findPhrase(id, phrase) {
  currentWalk();
  noteUnwalkedText();
  const element = id === null ? (document.body ?? document.documentElement) : elementOf(id);
  const codeEditor = codeEditorOf(element);
  const isPlain = isInput(element) && !codeEditor;
  if (isPassword(element) || holdsSecret(element) || (isPlain && hasUnknownSecret(element.value)))
    return { isSecret: true };
  const source = isPlain ? { text: element.value, nodes: [] } : drawnText(codeEditor ?? element, Boolean(codeEditor));
  const places = placesInContext(source.text, phrase).filter(
    ([from, to]) => !source.text.slice(from, to).includes("••••"),
  );
  if (places.length === 1) {
    const [[start, end]] = places;
    found = { element, start, end, text: source.text.slice(start, end) };
    ends = isPlain ? [] : rangeIn(source, start, end);
  }
  /** @param {number[]} place */
  const contextOf = ([start, end]) =>
    shorten(source.text.slice(Math.max(start - CONTEXT_CHARS, 0), end + CONTEXT_CHARS).replace(/\s+/g, " "), 160);
  return { count: places.length, contexts: places.slice(0, MAX_LISTED).map(contextOf), isCode: Boolean(codeEditor) };
}

/** Selects what `findPhrase` found, anywhere but in a code editor. */
export function selectFound() {
  const { element, start, end } = found;
  const selection = /** @type {Selection} */ (getSelection());
  if (isInput(element)) {
    element.focus();
    if (element.selectionStart !== null) return element.setSelectionRange(start, end);
    // A number or an email address has no `setSelectionRange`.
    selection.modify("move", "backward", "documentboundary");
    for (let at = 0; at < end; at++) selection.modify(at < start ? "move" : "extend", "forward", "character");
    return;
  }
  const [from, to] = ends;
  const holder = /** @type {Element} */ (from.startContainer.parentElement);
  const editor = /** @type {HTMLElement | null} */ (nearest(holder, isEditorRoot));
  if (editor) editor.focus({ preventScroll: true });
  else /** @type {HTMLElement | null} */ (focusedElement())?.blur();
  window.focus();
  reveal(holder, "nearest");
  selection.setBaseAndExtent(from.startContainer, from.startOffset, to.startContainer, to.startOffset);
}

/** The points at which a click puts a code editor's caret at the two ends of what was found. Null for an end that is
 * out of sight. */
export async function foundEnds() {
  const editor = /** @type {Element} */ (codeEditorOf(found.element));
  reveal(editor, "nearest");
  await nextFrame();
  const box = editor.getBoundingClientRect();
  return ends.map((end) => {
    const { left, top, height } = end.getBoundingClientRect();
    const point = { x: Math.round(left), y: Math.round(top + height / 2) };
    const isInSight = point.x >= box.left && point.x < box.right && point.y > box.top && point.y < box.bottom;
    return height && isInSight ? point : null;
  });
}

/** The selected text. A code editor tells its own only to a copy event, which here reaches no clipboard.
 * @param {Element} element */
function selectedIn(element) {
  if (!codeEditorOf(element)) return String(getSelection());
  const clipboardData = new DataTransfer();
  element.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true }));
  const own = isInput(element) ? element.value.slice(element.selectionStart ?? 0, element.selectionEnd ?? 0) : "";
  return clipboardData.getData("text/plain") || own;
}

/** @param {string} text */
const bare = (text) => text.replace(/[\s\u200b\ufeff]/g, "").toLowerCase();

/** Whether the selection is what was found. Letter case is left aside, since a style may change it. */
export const isFoundSelected = () => bare(selectedIn(found.element)) === bare(found.text);

/** Focuses a field and leaves its caret or selection where it is. One that has none gets the caret at its end.
 * Returns whether it has the focus. @param {number} id */
export function focusAtCaret(id) {
  const element = elementOf(id);
  const selection = /** @type {Selection} */ (getSelection());
  const hasCaret = isInput(element)
    ? Boolean(element.selectionEnd)
    : isWithin(
        selection.anchorNode instanceof Element ? selection.anchorNode : (selection.anchorNode?.parentElement ?? null),
        element,
      );
  const keepsCaret = hasCaret || codeEditorOf(element) || isWithin(focusedElement(), element);
  const isFocused = focusOn(id);
  if (isReadOnly(element)) throw new PageScriptError("readonly");
  if (isFocused && !keepsCaret) selection.modify("move", "forward", "documentboundary");
  return isFocused;
}

/** Whether typing this text would leave the field as it is. @param {number} id @param {string} text */
export const isSelectedAlready = (id, text) => !codeEditorOf(elementOf(id)) && String(getSelection()) === text;

/** The body of an editor that is a frame of its own. */
export const documentBody = () => describeElement(document.body);

/** The `value` that a field shows, and whether an editor has `drawn` it. Null if the field is gone. @param {number} id */
export function insertionState(id) {
  const state = fieldStateIfThere(id);
  const editor = state && codeEditorOf(elementOf(id));
  return editor
    ? { drawn: true, value: shownLines(editor, () => false, Infinity).join("\n") }
    : state && { ...state, drawn: false };
}

/** Pastes into an editor that draws its text, which would indent what is typed. The clipboard is not touched.
 * @param {number} id @param {string} text @returns {boolean} whether the editor took it */
export function pasteAtCaret(id, text) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !elementOf(id).dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}
