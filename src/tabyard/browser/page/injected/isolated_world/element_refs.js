// Element ids, on which refs are built. An id names a thing, not a node: it ends when its element comes to stand for
// something else, and it passes to the element that a redraw puts in its place. No id is reused.

import { fieldNames } from "./accessible_names.js";
import { controlRole, isNativeField } from "./controls.js";
import { PageScriptError, shorten, tagOf } from "./dom.js";
import { shownText } from "./element_visibility.js";
import { iconHint } from "./icon_names.js";
import { filledLast } from "./form_fields.js";
import { isStillSame, isSuccessor, meaningsOf, standsAlone, successorKey, withoutRow } from "./ref_matching.js";
import { noteEdit, piecesOf, ROW_CSS } from "./row_text.js";
import { isActing } from "./settle.js";
import { currentWalk } from "./walk_cache.js";

// Comparing more rows that begin alike would take too long, and they get new ids.
const MAX_COMPARISONS = 250_000;
const MAX_CANDIDATES = 5;

/** @typedef {import("./ref_matching.js").Meaning} Meaning */
/** An id and what it stands for. A `plain` element is no control, and its signature is its text.
 * `shownIn` is the number of the latest walk that had it.
 * @typedef {Meaning & {id: number, outdated: boolean, plain: boolean, shownIn?: number}} Identity */

/** @type {WeakMap<Element, Identity>} */
const identityOf = new WeakMap();
/** @type {Map<number, Identity>} */
export const identities = new Map();
/** The id that each element had before its present one. @type {WeakMap<Element, number>} */
const formerIds = new WeakMap();
let lastId = 0;
let walkCount = 0;
/** The controls of the latest walk. @type {Identity[]} */
let shown = [];
/** Those that the running action has taken off the page. A list may be empty for a moment while it is redrawn.
 * @type {Identity[]} */
let missing = [];
/** The target of the action whose reply is being written. @type {Element | null} */
export let actedOn = null;

/** @param {Element | null} element */
export function setActedOn(element) {
  actedOn = element;
  if (!element) missing = [];
}

/** Gives an id to an element. @param {Meaning} meaning @param {Identity} [identity] the id that it keeps or takes over */
function bind(meaning, identity, plain = false) {
  const replaced = identityOf.get(meaning.element);
  if (replaced && replaced !== identity && replaced.element === meaning.element) {
    replaced.outdated = true;
    formerIds.set(meaning.element, replaced.id);
  }
  if (identity && identity.element !== meaning.element && identityOf.get(identity.element) === identity)
    identityOf.delete(identity.element);
  /** @type {Identity} */
  const bound = Object.assign(identity ?? { id: ++lastId }, meaning, { outdated: false, plain });
  identityOf.set(meaning.element, bound);
  identities.set(bound.id, bound);
  return bound;
}

/** @param {Meaning} meaning */
const keyWithText = (meaning) => successorKey(meaning) + meaning.pieces.join("\n");

/** Gives each control of a walk its id. @param {Map<Element, ControlEntry>} controls */
export function assignIds(controls) {
  addEventListener("input", noteEdit, true);
  walkCount++;
  /** The links and regions of chunks that were kept. A page may have 50,000, and nothing can have changed for them.
   * @type {Identity[]} */
  const settled = [];
  const others = [];
  for (const entry of controls.values()) {
    /** @type {Identity | undefined} */
    const identity = entry.remembered?.identity;
    if (identity?.element === entry.element && identity.shownIn === walkCount - 1) {
      [entry.control.id, identity.shownIn] = [identity.id, walkCount];
      settled.push(identity);
    } else others.push(entry);
  }
  const meanings = meaningsOf(others);
  /** @type {Map<Meaning, Identity>} */
  const known = new Map();
  for (const meaning of meanings) {
    const old = identityOf.get(meaning.element);
    if (old && !old.plain && isStillSame(old, meaning, meaning.element === actedOn)) known.set(meaning, old);
  }
  for (const identity of known.values()) identity.shownIn = walkCount;
  const lost = new Set(missing.concat(shown).filter(({ shownIn }) => shownIn !== walkCount));
  let target = actedOn;
  /** @param {Identity[]} old @param {Meaning[]} newcomers @param {(meaning: Meaning) => string} keyOf */
  const handOver = (old, newcomers, keyOf) => {
    for (const [meaning, identity] of successors(old, newcomers, keyOf)) {
      known.set(meaning, identity);
      lost.delete(identity);
      if (identity.element === actedOn) target = meaning.element;
    }
  };
  // Rows whose text is unchanged are paired first, which leaves few to compare in a long list.
  for (const keyOf of [keyWithText, successorKey])
    handOver([...lost], lost.size ? meanings.filter((meaning) => !known.has(meaning)) : [], keyOf);
  // A list that reuses its elements may bring one back with an id that its row has since exchanged for a newer one.
  const displaced = [...lost].filter(({ element }) => controls.has(element));
  if (displaced.length) {
    const wasShown = new Set([...missing, ...shown]);
    const returned = [...known].flatMap(([meaning, identity]) => (wasShown.has(identity) ? [] : [meaning]));
    handOver(displaced, returned, keyWithText);
  }
  actedOn = target;
  const bound = meanings.map((meaning) => bind(meaning, known.get(meaning)));
  shown = bound.concat(settled);
  // Once its twins are back without it, a row has gone for good.
  const signatures = new Set(lost.size ? shown.map(({ signature }) => signature) : []);
  missing = isActing ? [...lost].filter((identity) => !signatures.has(identity.signature)) : [];
  for (const identity of bound) {
    const { control, remembered } = /** @type {ControlEntry} */ (controls.get(identity.element));
    [control.id, identity.shownIn] = [identity.id, walkCount];
    if (remembered && standsAlone(identity)) remembered.identity = identity;
  }
  if (identities.size > 2 * controls.size + 1000) {
    for (const [id, { element }] of identities) if (!element.isConnected) identities.delete(id);
  }
}

/** Pairs controls that have left their elements with new ones, where each has only the other.
 * @param {Identity[]} lost @param {Meaning[]} newcomers @param {(meaning: Meaning) => string} keyOf
 * @returns {Iterable<[Meaning, Identity]>} */
function* successors(lost, newcomers, keyOf) {
  /** @type {Map<string, {old: Identity[], now: Meaning[]}>} */
  const groups = new Map();
  for (const identity of newcomers.length ? lost : []) {
    const key = keyOf(identity);
    if (!groups.get(key)?.old.push(identity)) groups.set(key, { old: [identity], now: [] });
  }
  for (const meaning of newcomers) groups.get(keyOf(meaning))?.now.push(meaning);
  for (const { old, now } of groups.values()) {
    if (old[0].signature.startsWith("link ") && !old[0].section) {
      // Links with one name and address are as good as each other.
      for (let i = 0; i < Math.min(old.length, now.length); i++) yield [now[i], old[i]];
      continue;
    }
    if (old.length * now.length > MAX_COMPARISONS) continue;
    const fits = old.map((identity) => now.filter((each) => isSuccessor(identity, each, identity.element === actedOn)));
    const claimed = fits.flat();
    for (const [i, [only, other]] of fits.entries())
      if (only && !other && claimed.indexOf(only) === claimed.lastIndexOf(only)) yield [only, old[i]];
  }
}

/** The ids of the controls that are most like one whose ref is stale, and how many there are. @param {number} id */
export function candidatesFor(id) {
  currentWalk();
  const old = identities.get(id);
  const alike = shown.filter((each) => each.signature === old?.signature);
  /** @param {Identity} each */
  const likeness = (each) => each.pieces.filter((piece, i) => piece === old?.pieces[i]).length;
  alike.sort((a, b) => likeness(b) - likeness(a));
  return { ids: alike.slice(0, MAX_CANDIDATES).map((each) => each.id), count: alike.length };
}

/** @param {Element} element */
export const plainIdentity = (element) => (element.textContent ?? "").slice(0, 200);

/** Any element as a control, so that it can be named in a reply. @param {Element} element @returns {Control} */
export function describeElement(element) {
  const entry = currentWalk().controls.get(element);
  if (entry) return entry.control;
  const old = identityOf.get(element);
  const signature = plainIdentity(element);
  const isKnown = old && (!old.plain || old.signature === signature || element === filledLast);
  const { id } = isKnown ? old : bind(withoutRow(element, signature), undefined, true);
  if (isKnown) identities.set(id, old);
  const role = controlRole(element);
  if (role && isNativeField(element)) return { id, role, name: fieldNames(element, role)[0] ?? "" };
  const text = shorten(shownText(element, isNativeField), 60);
  return { id, role: role ?? (text ? "text" : "element"), name: text || iconHint(element) || tagOf(element) };
}

/** What each control and region stands for, in words that hold when the page is loaded again. */
export function identitiesNow() {
  return [...currentWalk().controls.values()].map(({ control }) => {
    const { signature, address, row } = /** @type {Identity} */ (identities.get(control.id));
    return [control.id, signature + address, row];
  });
}

/** The texts of the table row or list item that holds an element. @param {number} id */
export function listedRowOf(id) {
  const row = elementOf(id).parentElement?.closest(ROW_CSS);
  return row ? piecesOf(row, elementOf(id)) : [];
}

/** @param {number} id */
export function elementOf(id) {
  // After a redraw, only a walk finds the element that has taken its place.
  if (!identities.get(id)?.element.isConnected) currentWalk();
  const element = identities.get(id)?.element;
  if (!element?.isConnected) throw new PageScriptError("gone");
  return element;
}

/** The element behind an id that the agent holds, if it still stands for the same thing. @param {number} id */
export function verifiedElement(id) {
  currentWalk();
  const element = elementOf(id);
  const identity = /** @type {Identity} */ (identities.get(id));
  // The holder of a widget's parts changes its text as it is being filled.
  const hasOtherText = identity.plain && element !== filledLast && identity.signature !== plainIdentity(element);
  if (identity.outdated || hasOtherText) {
    throw new PageScriptError("changed", { other: describeElement(element) });
  }
  return element;
}

/** The id that an element had before this one. A row gets a new id when its twin goes. @param {number} id */
export function formerIdOf(id) {
  const element = elementIfAny(id);
  return (element && formerIds.get(element)) ?? null;
}

/** @param {number} id */
export const elementIfAny = (id) => identities.get(id)?.element;
