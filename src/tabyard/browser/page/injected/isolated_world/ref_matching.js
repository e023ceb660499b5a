// Decides whether a control that a walk found is one that an earlier walk had found, in the same element or another.

import { labelsOf, labelText } from "./accessible_names.js";
import { remember } from "./chunk_store.js";
import { cleanText, referencedBy } from "./dom.js";
import { ROW_CSS, rowsOf, sectionFinder } from "./row_text.js";

const DESTRUCTIVE = /\b(delete|remove|discard|archive|revoke|erase|trash|destroy|purge|wipe)\b/i;
const AGE = /^(now|just now|yesterday|(an?|\d+) ?[a-z]+\.? ago)$/i;
// "Items: 3" and "3 items" count something. "Order 3" names something.
const COUNT = /^(\D*:\s*)?\W?\d[\d.,]*(\s\D*)?$/;
const POSITION = /^\W*\d{0,3}\W*$/;
const PICKER_CSS = "[role=combobox],[aria-haspopup]:not([aria-haspopup=false]),[aria-expanded]";
const MAX_REMEMBERED = 50_000;

/** What a control stands for. Twins are controls with one signature.
 * @typedef {object} Meaning
 * @property {Element} element
 * @property {string} signature its role, name and link
 * @property {string} address the whole link, if the signature has only a part of it
 * @property {string | null} picker its role and label, if its name may follow its value
 * @property {string[]} pieces the text of its row
 * @property {string[]} row the first pieces, as far as they tell it from its twins
 * @property {string} key the key of its row's record, if the markup has one
 * @property {string} section
 * @property {{names: string, texts: string, isNumbered: boolean}} list its twins' rows in order, by their names and by
 *   their whole text, and whether their keys are their positions
 * @property {boolean} isListed whether it has, or had, twins, or is in a row
 * @property {boolean} isAlone
 * @property {boolean} isDestructive */

/** Beginnings of rows that twins have had in common at any time. A filter may show only one of them at once. */
const sharedStarts = new Set();

/** @param {string} text */
export const withoutNumbers = (text) => text.replace(/\d+/g, "");

/** @param {string} signature @param {string[]} pieces */
const startOf = (signature, pieces) => [signature, ...pieces].join("\n");

/** A picker's role and label, without any part that shows its value. @param {ControlEntry} entry */
function pickerOf({ element, control }) {
  if (control.role === "link" || !element.matches(PICKER_CSS) || DESTRUCTIVE.test(control.name)) return null;
  const others = [...labelsOf(element), ...referencedBy(element, "aria-labelledby")];
  const labels = others.filter((label) => !element.contains(label));
  const spoken = cleanText(element.getAttribute("aria-label")).split(/[,:]/)[0];
  return `${control.role} ${labelText(labels, element) || spoken}`;
}

/** Whether a link does something to its row, as a button would. A number in its address may be the row's position.
 * @param {ControlEntry} entry @param {string} here the start of the addresses that load no other page */
function isRowAction({ control: { href, name } }, here) {
  if (!href) return false;
  return isScript(href) || DESTRUCTIVE.test(name) || (href.startsWith(here) && !/\d/.test(name));
}

/** @param {string} href */
const isScript = (href) => /^javascript:/i.test(href);

/** The meaning of each control of a walk. @param {Iterable<ControlEntry>} entries @returns {Meaning[]} */
export function meaningsOf(entries) {
  const here = location.href.split("#")[0] + "#";
  const sectionOf = sectionFinder();
  /** @type {Meaning[]} */
  const meanings = [];
  /** @type {Map<string, ControlEntry[]>} */
  const kinds = new Map();
  if (sharedStarts.size > MAX_REMEMBERED) sharedStarts.clear();
  for (const entry of entries) {
    const { role, name, href = "" } = entry.control;
    // A link is known by where it leads, whatever its badge counts.
    const leadsSomewhere = role === "link" && href !== here && /^https?:/.test(href) && !isRowAction(entry, here);
    // A list may give a button's role only to the item that has the focus.
    const kind = role === "clickable" ? "button" : role;
    const link = isRowAction(entry, here) ? withoutNumbers(href) : href;
    const signature = `${kind} ${leadsSomewhere ? withoutNumbers(name) : name} ${link}`;
    if (entry.isRegion || (leadsSomewhere && !href.startsWith(here)))
      meanings.push(withoutRow(entry.element, entry.isRegion ? `region ${signature}` : signature));
    else if (!kinds.get(signature)?.push(entry)) kinds.set(signature, [entry]);
  }
  for (const [signature, twins] of kinds) {
    const rows = rowsOf(twins, signature);
    const pieces = rows.map((row) => row.pieces);
    const lengths = distinguishingLengths(pieces);
    noteSharedStarts(signature, pieces);
    const list = {
      names: pieces.map((each, n) => each[lengths[n] - 1]).join("\n"),
      texts: twins.length > 1 ? pieces.join("\n") : "",
      isNumbered: [0, 1].some((first) => rows.every(({ key }, n) => key.match(/\d+/)?.[0] === String(first + n))),
    };
    const isDestructive = DESTRUCTIVE.test(twins[0].control.name);
    twins.forEach((entry, n) => {
      const { element, control } = entry;
      // A toolbar may be a list whose items hold nothing but their buttons.
      const isInRow = !control.href && rows[n].list !== element && remember(entry, "hasRow", hasRow);
      const isListed = sharedStarts.has(signature) || Boolean(isInRow);
      let length = isListed || isDestructive ? lengths[n] : 0;
      if (isListed && isDestructive) length = pieces[n].length;
      meanings.push({
        element,
        signature,
        address: control.href && isRowAction(entry, here) && !isScript(control.href) ? control.href : "",
        picker: remember(entry, "picker", pickerOf),
        pieces: pieces[n],
        row: pieces[n].slice(0, length),
        key: rows[n].key,
        section: sectionOf(element, rows[n], isListed),
        list,
        isListed,
        isAlone: twins.length === 1,
        isDestructive,
      });
    });
  }
  return meanings;
}

/** @param {ControlEntry} entry */
const hasRow = ({ element }) => Boolean(element.parentElement?.closest(ROW_CSS));

/** Whether a control's meaning depends on nothing around it. @param {Meaning} meaning */
export const standsAlone = (meaning) => meaning.list === NO_LIST;

const NO_LIST = { names: "", texts: "", isNumbered: false };
/** @type {string[]} */
const NO_PIECES = [];

/** The meaning of a link, region or plain element, whose signature says all.
 * @param {Element} element @param {string} signature @returns {Meaning} */
export const withoutRow = (element, signature) => ({
  element,
  signature,
  address: "",
  picker: null,
  pieces: NO_PIECES,
  row: NO_PIECES,
  key: "",
  section: "",
  list: NO_LIST,
  isListed: false,
  isAlone: true,
  isDestructive: false,
});

/** For each row, the number of pieces up to its first unique one. A row's position number does not count.
 * @param {string[][]} rows */
function distinguishingLengths(rows) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const pieces of rows) pieces.forEach((piece, i) => uses.set(i + piece, (uses.get(i + piece) ?? 0) + 1));
  return rows.map(
    (pieces) => pieces.findIndex((piece, i) => uses.get(i + piece) === 1 && !POSITION.test(piece)) + 1 || pieces.length,
  );
}

/** @param {string} start @param {string[][]} rows those that have it in common @param {number} length its pieces */
function noteSharedStarts(start, rows, length = 0) {
  if (rows.length < 2) return;
  sharedStarts.add(start);
  /** @type {Map<string, string[][]>} */
  const groups = new Map();
  for (const pieces of rows.filter((each) => each.length > length))
    if (!groups.get(pieces[length])?.push(pieces)) groups.set(pieces[length], [pieces]);
  for (const [piece, group] of groups) noteSharedStarts(`${start}\n${piece}`, group, length + 1);
}

/** Whether two rows are of one record.
 * @param {Meaning} old @param {Meaning} now @param {boolean} wasActedOn */
function isSameRow(old, now, wasActedOn) {
  if (old.key !== now.key || old.address !== now.address) return false;
  // A row that has grown older is still that row, unless the age might be what tells twins apart.
  const hasOwnName = !old.row.some((piece) => AGE.test(piece)) && !sharedStarts.has(startOf(old.signature, old.row));
  const mayAge = !now.isDestructive && ((old.isAlone && now.isAlone) || (old.element === now.element && hasOwnName));
  /** @param {string} piece @param {number} i */
  const isEqual = (piece, i) => piece === now.pieces[i] || (mayAge && AGE.test(piece) && AGE.test(now.pieces[i]));
  if (!old.isListed) return old.row.every(isEqual);
  const isUnchanged = old.pieces.length === now.pieces.length && old.pieces.every(isEqual);
  // Keys that still count up after the list has changed may have been dealt out again.
  const hasKey = old.key && !(old.list.isNumbered && now.list.isNumbered && old.list.texts !== now.list.texts);
  if (isUnchanged && old.pieces.length && !hasKey && sharedStarts.has(startOf(old.signature, old.pieces)))
    // Only its position tells it from a row with the same text, and that holds only while nothing in the list moves.
    return old.element === now.element && old.list.texts === now.list.texts;
  if (isUnchanged) return true;
  // What follows the piece that names the row, such as a status, may change. So may a count of the control's clicks.
  /** @param {string} piece @param {number} i */
  const hasCounted = (piece, i) =>
    wasActedOn && i < old.row.length - 1 && withoutNumbers(piece) === withoutNumbers(now.pieces[i] ?? "");
  if (!old.row.every((piece, i) => isEqual(piece, i) || (!now.isDestructive && hasCounted(piece, i)))) return false;
  if (hasKey) return true;
  // Another record may have the same name. Only a row that kept its place in an unchanged list was edited.
  return old.list.names === now.list.names && !sharedStarts.has(startOf(old.signature, old.row));
}

/** Whether an element still stands for what it did.
 * @param {Meaning} old @param {Meaning} now @param {boolean} wasActedOn */
export function isStillSame(old, now, wasActedOn) {
  if (old.signature === now.signature) return isSameRow(old, now, wasActedOn);
  // A counter that counts its own clicks is still that counter, and the reply shows its new number.
  const hasCounted =
    wasActedOn && !now.isDestructive && withoutNumbers(old.signature) === withoutNumbers(now.signature);
  const followsValue = old.picker !== null && old.picker === now.picker;
  if (!hasCounted && !followsValue) return false;
  // Its twins have changed with its name, so its row is known only by its first words.
  const length = Math.max(old.row.length, followsValue ? 1 : 0);
  return old.key === now.key && old.pieces.slice(0, length).every((piece, i) => piece === now.pieces[i]);
}

/** The key under which a control that has left its element looks for its successor. @param {Meaning} meaning */
export function successorKey({ signature, address, picker, section, key, pieces }) {
  const [first = ""] = pieces;
  const isLabelled = picker && !picker.endsWith(" ");
  return [
    isLabelled ? picker : signature + address,
    section,
    key,
    COUNT.test(first) ? withoutNumbers(first) : first,
  ].join("\n");
}

/** Whether a control in another element, with the same `successorKey`, is unmistakably the old one.
 * @param {Meaning} old @param {Meaning} now @param {boolean} wasActedOn */
export function isSuccessor(old, now, wasActedOn) {
  if (old.isListed !== now.isListed && old.pieces.join() !== now.pieces.join()) return false;
  // Twins with no text of their own differ only in their position.
  if (old.isListed && !old.pieces.length) return false;
  // With no twin to compare with, nothing shows which piece names a row.
  if (old.isListed && old.isAlone && !old.key && !wasActedOn && old.pieces.join() !== now.pieces.join()) return false;
  return isSameRow(old, now, wasActedOn);
}
