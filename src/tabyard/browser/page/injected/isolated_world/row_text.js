// The text around a control that says what it acts on: its row or card, and its section.

import { chunkAround, remember } from "./chunk_store.js";
import { cleanText, inThisWorld, parentOf } from "./dom.js";
import { maskedContent, textOf } from "./masked_text.js";
import { walkedVisibility } from "./walk_cache.js";

export const ROW_CSS = "tr,li,[role=row],[role=listitem]";
const MAX_ROW_LEVELS = 7;
const MAX_ROW_PIECES = 16;
const CHANGEABLE_CSS =
  "time,select,textarea,script,style,[role=combobox],[role=alert],[role=status],[role=tooltip],[contenteditable]";
const BUTTON_CSS = `${CHANGEABLE_CSS},button,[role=button]`;
const HEADING_CSS = "h1,h2,h3,h4,h5,h6,[role=heading],legend,caption";
export const DIALOG_CSS = "dialog,[role=dialog],[role=alertdialog],[aria-modal=true]";
const DIALOG_PIECES = 2;
// Attributes in which apps keep the key of a row's record. An index or a position is no key.
const RECORD_KEY = /^(row-id|data-(.*[-_])?(id|key|uid|uuid|pk))$/;

/** What a field held before it was typed in; editing a row does not make it another row.
 * @type {WeakMap<EventTarget, {piece: string, value: string, edited: boolean}>} */
const fieldPieces = new WeakMap();

/** @param {Event} event */
export function noteEdit(event) {
  const [field] = event.composedPath();
  const known = field !== window && fieldPieces.get(inThisWorld(field));
  if (known) known.edited = true;
}

/** The ancestors that could be a control's row. @param {Element} element */
function nearAncestors(element) {
  const path = [];
  for (
    let step = parentOf(element);
    step && step !== document.body && path.length < MAX_ROW_LEVELS;
    step = parentOf(step)
  )
    path.push(step);
  return path;
}

/** For each of several twins, the ancestors that hold no other. @param {Element[]} twins */
export const ownAncestors = (twins) => unshared(twins.map(nearAncestors));

/** @param {Element[][]} paths */
function unshared(paths) {
  /** @type {Map<Element, number>} */
  const held = new Map();
  for (const path of paths) for (const step of path) held.set(step, (held.get(step) ?? 0) + 1);
  return paths.map((path) => path.filter((step) => held.get(step) === 1));
}

/** A control's row. `pieces` is its text, `key` what its markup says of its record, and `list` the element around it.
 * @typedef {{pieces: string[], key: string, list: Element}} RowText */

/** For each signature that has had twins: how many levels above such a control its card was. @type {Map<string, number>} */
const cardLevels = new Map();

/** The row of each twin. @param {ControlEntry[]} twins @param {string} signature @returns {RowText[]} */
export function rowsOf(twins, signature) {
  const hasTwins = twins.length > 1;
  const ancestors = unshared(twins.map((entry) => remember(entry, "ancestors", () => nearAncestors(entry.element))));
  if (hasTwins && ancestors[0].length) cardLevels.set(signature, ancestors[0].length);
  return ancestors.map((own, n) => {
    const { element } = twins[n];
    if (!hasTwins) return rowAmong(element, own, cardLevels.get(signature)) ?? surroundingsOf(element, own);
    if (!own.length) {
      const before = maskedContent(element.previousSibling) ?? element.previousSibling?.textContent;
      return { pieces: [cleanText(before).slice(0, 80)], key: "", list: element };
    }
    const read = () => rowAmong(element, own, own.length) ?? { pieces: [], key: "", list: element };
    return chunkAround(own[own.length - 1]) ? remember(twins[n], `row ${own.length}`, read) : read();
  });
}

/** The row that the markup names comes first. It stays the same when the twins are gone, as a card must too.
 * @param {Element} element @param {Element[]} ancestors @param {number | undefined} level that of its card
 * @returns {RowText | undefined} */
function rowAmong(element, ancestors, level) {
  const card = level ? ancestors.slice(level - 1, level) : [];
  for (const row of [...ancestors.filter((step) => step.matches(ROW_CSS)), ...card]) {
    const pieces = piecesOf(row, element);
    if (pieces.length) return { pieces, key: recordKey(row), list: parentOf(row) ?? row };
  }
  return undefined;
}

/** The nearest text around a control that is in no list. The buttons beside it say nothing of what it acts on.
 * @param {Element} element @param {Element[]} ancestors @returns {RowText} */
function surroundingsOf(element, ancestors) {
  for (const ancestor of ancestors.slice(0, 3)) {
    const pieces = piecesOf(ancestor, element, BUTTON_CSS);
    if (pieces.length) return { pieces, key: recordKey(ancestor), list: element };
  }
  return { pieces: [], key: "", list: element };
}

/** @param {Element} row */
function recordKey(row) {
  if (!row.hasAttributes()) return "";
  const names = row.getAttributeNames().filter((name) => RECORD_KEY.test(name));
  return names.map((name) => row.getAttribute(name)).join(" ");
}

/** Returns a function that names the section of a control: its route, and its dialog's first words or else the
 * heading above it. The same row under another heading is another thing. */
export function sectionFinder() {
  /** @type {Element[] | undefined} */
  let headings;
  const route = location.pathname + (/^#!?\//.test(location.hash) ? location.hash.split("?")[0] : "");
  /** @type {Map<Element, string>} */
  const known = new Map();

  /** @param {Element} start @param {string[]} ownText */
  function headingAbove(start, ownText) {
    headings ??= [...document.querySelectorAll(HEADING_CSS)].filter((heading) => walkedVisibility.has(heading));
    let anchor = start;
    for (let root; (root = anchor.getRootNode()) instanceof ShadowRoot;) anchor = root.host;
    let [low, high] = [0, headings.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (anchor.compareDocumentPosition(headings[middle]) & Node.DOCUMENT_POSITION_PRECEDING) low = middle + 1;
      else high = middle;
    }
    const texts = headings.slice(Math.max(low - 2, 0), low).map((heading) => cleanText(heading.textContent));
    // A card that is left alone in its list is not told from the page, and its own title is no section.
    const text = (ownText.includes(texts.at(-1) ?? "") ? texts.at(-2) : texts.at(-1)) ?? "";
    return text.replace(/\s*\(\d+\)$/, "").slice(0, 120);
  }

  /** @param {Element} control @param {RowText} row @param {boolean} isListed */
  return (control, { list, pieces }, isListed) => {
    let section = known.get(list);
    if (section === undefined) {
      const dialog = list.closest(DIALOG_CSS);
      const title = dialog && piecesOf(dialog, list === dialog ? control : list).slice(0, DIALOG_PIECES);
      // A list's query holds its filter, and a single record's may hold its id.
      section = `${route}${isListed ? "" : location.search}\n${title ?? headingAbove(list, list === control ? pieces : [])}`;
      known.set(list, section);
    }
    return section;
  };
}

/** A row's text, without the control's own and without what changes by itself.
 * @param {Element} row @param {Element} control @param {string} leftOut CSS for the elements whose text is skipped */
export function piecesOf(row, control, leftOut = CHANGEABLE_CSS) {
  const nodes = document.createTreeWalker(row, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const pieces = [];
  for (let node, seen = 0; seen < 150 && pieces.length < MAX_ROW_PIECES && (node = nodes.nextNode()); seen++) {
    const holder = node instanceof Text ? node.parentElement : /** @type {Element} */ (node);
    let piece = "";
    if (node instanceof Text) piece = textOf(node);
    else if (node instanceof HTMLImageElement) piece = node.alt;
    else if (node instanceof HTMLInputElement) piece = fieldPiece(node);
    if (!piece.trim() || control.contains(node)) continue;
    const changeable = holder?.closest(leftOut);
    if (!changeable || !row.contains(changeable)) pieces.push(cleanText(piece).slice(0, 80));
  }
  return pieces;
}

/** @param {HTMLInputElement} field */
function fieldPiece(field) {
  if (field.type !== "text" && field.type !== "email") return "";
  const known = fieldPieces.get(field);
  const piece = known && (known.edited || known.value === field.value) ? known.piece : field.value;
  fieldPieces.set(field, { piece, value: field.value, edited: false });
  return piece;
}
