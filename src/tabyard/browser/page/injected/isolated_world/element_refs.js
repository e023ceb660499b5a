// Element ids, on which refs are built. An id lasts while its element stands for the same thing, and is never reused.

import { fieldNames, iconHint } from "./accessible_names.js";
import { controlRole, isNativeField } from "./controls.js";
import { cleanText, inThisWorld, PageScriptError, parentOf, shorten, tagOf } from "./dom.js";
import { shownText } from "./element_visibility.js";
import { currentWalk } from "./walk_cache.js";

export const ROW_CSS = "tr,li,[role=row],[role=listitem]";
const DESTRUCTIVE = /\b(delete|remove|discard|archive|revoke|erase|trash|destroy|purge|wipe)\b/i;
const AGE = /^(now|just now|yesterday|(an?|\d+) ?[a-z]+\.? ago)$/i;
const MAX_ROW_LEVELS = 7;
const MAX_ROW_PIECES = 16;

/** What an id stands for. `signature` is a control's role, name and link, or the text of a `plain` element, which is
 * no control. Twins are controls with one signature, and `row` is the text that told this one apart when last seen.
 * @typedef {{id: number, element: Element, signature: string, row: string[], outdated: boolean, plain: boolean}} Identity */

/** @type {WeakMap<Element, Identity>} */
const identityOf = new WeakMap();
/** @type {Map<number, Identity>} */
export const identities = new Map();
let lastId = 0;
/** The target of the action whose reply is being written. @type {Element | null} */
export let actedOn = null;
/** What a field held before it was typed in; editing a row does not make it another row.
 * @type {WeakMap<EventTarget, {piece: string, value: string, edited: boolean}>} */
const fieldPieces = new WeakMap();

/** @param {Element | null} element */
export function setActedOn(element) {
  actedOn = element;
}

/** @param {Event} event */
function noteEdit(event) {
  const [field] = event.composedPath();
  const known = field !== window && fieldPieces.get(inThisWorld(field));
  if (known) known.edited = true;
}

/** @param {string} text */
export const withoutNumbers = (text) => text.replace(/\d+/g, "");

/** Returns the element's id: the one that it has, if it still stands for the same thing, or else a new one.
 * @param {Element} element @param {string} signature @param {boolean} plain
 * @param {string[]} pieces all the text of its row @param {number} distinguishing how many pieces tell it from its twins */
function assignId(element, signature, plain, pieces = [], distinguishing = 0, alone = false) {
  const old = identityOf.get(element);
  const row = pieces.slice(0, distinguishing);
  if (old) {
    // A counter that counts its own clicks is still that counter, and the reply shows its new number.
    const counts = element === actedOn && !DESTRUCTIVE.test(signature);
    /** @param {string} a @param {string} [b] */
    const same = (a, b = "") => a === b || (counts && withoutNumbers(a) === withoutNumbers(b));
    // A row that has grown older is still that row, unless the age might be what tells twins apart.
    const mayAge = alone && !DESTRUCTIVE.test(signature);
    /** @param {string} piece @param {number} i */
    const holds = (piece, i) => same(piece, pieces[i]) || (mayAge && AGE.test(piece) && AGE.test(pieces[i]));
    if (old.plain === plain && same(old.signature, signature) && old.row.every(holds)) {
      Object.assign(old, { signature, row: distinguishing ? row : pieces.slice(0, old.row.length) });
      identities.set(old.id, old);
      return old.id;
    }
    old.outdated = true;
  }
  const identity = { id: ++lastId, element, signature, row, outdated: false, plain };
  identityOf.set(element, identity);
  identities.set(identity.id, identity);
  return identity.id;
}

/** Gives each control of a walk its id. Lists reuse their elements, so a "Delete" button is identified by its row.
 * @param {Map<Element, ControlEntry>} controls */
export function assignIds(controls) {
  addEventListener("input", noteEdit, true);
  const here = location.href.split("#")[0] + "#";
  /** @type {Map<string, ControlEntry[]>} */
  const kinds = new Map();
  for (const entry of controls.values()) {
    const { role, name, href = "" } = entry.control;
    // A link is known by where it leads, whatever its badge counts.
    const leadsSomewhere = role === "link" && href !== here && /^https?:/.test(href);
    // A list may give a button's role only to the item that has the focus.
    const kind = role === "clickable" ? "button" : role;
    const signature = `${kind} ${leadsSomewhere && !DESTRUCTIVE.test(name) ? withoutNumbers(name) : name} ${href}`;
    if (entry.isRegion || (leadsSomewhere && !href.startsWith(here)))
      entry.control.id = assignId(entry.element, signature, false);
    else if (!kinds.get(signature)?.push(entry)) kinds.set(signature, [entry]);
  }
  for (const [signature, twins] of kinds) {
    const rows = rowsOf(twins.map(({ element }) => element));
    const isDestructive = DESTRUCTIVE.test(twins[0].control.name);
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const pieces of rows) pieces.forEach((piece, i) => uses.set(i + piece, (uses.get(i + piece) ?? 0) + 1));
    twins.forEach(({ element, control }, n) => {
      // What follows the first unique piece, such as a status, may change. A row's position number does not count.
      const distinguishing =
        rows[n].findIndex((piece, i) => uses.get(i + piece) === 1 && !/^\W*\d{0,3}\W*$/.test(piece)) + 1 ||
        rows[n].length;
      const isListed = twins.length > 1 || (!control.href && element.parentElement?.closest(ROW_CSS));
      control.id = assignId(
        element,
        signature,
        false,
        rows[n],
        isDestructive && isListed ? rows[n].length : isListed || isDestructive ? distinguishing : 0,
        twins.length === 1,
      );
    });
  }
  if (identities.size > 2 * controls.size + 1000) {
    for (const [id, { element }] of identities) if (!element.isConnected) identities.delete(id);
  }
}

/** For each of several twins, the largest ancestor that holds no other. @param {Element[]} twins */
export function ownAncestors(twins) {
  const paths = twins.map((element) => {
    const path = [];
    for (
      let step = parentOf(element);
      step && step !== document.body && path.length < MAX_ROW_LEVELS;
      step = parentOf(step)
    )
      path.push(step);
    return path;
  });
  /** @type {Map<Element, number>} */
  const held = new Map();
  for (const path of paths) for (const step of path) held.set(step, (held.get(step) ?? 0) + 1);
  return paths.map((path) => path.filter((step) => held.get(step) === 1));
}

/** The text around each twin, piece by piece. @param {Element[]} twins */
function rowsOf(twins) {
  return ownAncestors(twins).map((own, n) => {
    const element = twins[n];
    if (twins.length > 1 && !own.length) return [cleanText(element.previousSibling?.textContent).slice(0, 80)];
    // The row that the markup names comes first, so that it stays the same when the twins are gone.
    const listed = own.filter((step) => step.matches(ROW_CSS));
    for (const row of [...listed, ...(twins.length > 1 ? own.slice(-1) : own.slice(0, 3))]) {
      const pieces = piecesOf(row, element);
      if (pieces.length) return pieces;
    }
    return [];
  });
}

/** @param {Element} row @param {Element} control */
function piecesOf(row, control) {
  const nodes = document.createTreeWalker(row, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const pieces = [];
  for (let node, seen = 0; seen < 150 && pieces.length < MAX_ROW_PIECES && (node = nodes.nextNode()); seen++) {
    const holder = node instanceof Text ? node.parentElement : /** @type {Element} */ (node);
    let piece = "";
    if (node instanceof Text) piece = node.data;
    else if (node instanceof HTMLImageElement) piece = node.alt;
    else if (node instanceof HTMLInputElement) piece = fieldPiece(node);
    if (!piece.trim() || control.contains(node)) continue;
    const changeable = holder?.closest(
      "time,select,textarea,script,style,[role=combobox],[role=alert],[role=status],[role=tooltip],[contenteditable]",
    );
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

/** @param {Element} element */
export const plainIdentity = (element) => (element.textContent ?? "").slice(0, 200);

/** Any element as a control, so that it can be named in a reply. @param {Element} element @returns {Control} */
export function describeElement(element) {
  const entry = currentWalk().controls.get(element);
  if (entry) return entry.control;
  const old = identityOf.get(element);
  const id = old && !old.plain ? old.id : assignId(element, plainIdentity(element), true);
  const role = controlRole(element);
  if (role && isNativeField(element)) return { id, role, name: fieldNames(element, role)[0] ?? "" };
  const text = shorten(shownText(element, isNativeField), 60);
  return { id, role: role ?? (text ? "text" : "element"), name: text || iconHint(element) || tagOf(element) };
}

/** What each control and region stands for, in words that hold when the page is loaded again. */
export function identitiesNow() {
  return [...currentWalk().controls.values()].map(({ control }) => {
    const { signature, row } = /** @type {Identity} */ (identities.get(control.id));
    return [control.id, signature, row];
  });
}

/** The texts of the table row or list item that holds an element. @param {number} id */
export function listedRowOf(id) {
  const row = elementOf(id).parentElement?.closest(ROW_CSS);
  return row ? piecesOf(row, elementOf(id)) : [];
}

/** @param {number} id */
export function elementOf(id) {
  const element = identities.get(id)?.element;
  if (!element?.isConnected) throw new PageScriptError("gone");
  return element;
}

/** The element behind an id that the agent holds, if it still stands for the same thing. @param {number} id */
export function verifiedElement(id) {
  currentWalk();
  const element = elementOf(id);
  const identity = /** @type {Identity} */ (identities.get(id));
  if (identity.outdated || (identity.plain && identity.signature !== plainIdentity(element))) {
    throw new PageScriptError("changed", { other: describeElement(element) });
  }
  return element;
}

/** @param {number} id */
export const elementIfAny = (id) => identities.get(id)?.element;
