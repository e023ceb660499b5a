// Finds words in the visible text of a walk, also where they run across elements.

import { cleanText, hasWords, isWithin, nearest } from "./dom.js";
import { nameRank, normalized, RANK, squash, wordsPattern } from "./name_matching.js";

/** Where words were found: in the walk's texts `first` to `last`, which they fill if `isAligned`.
 * @typedef {{holder: Element, rank: number, first: number, last: number, isAligned: boolean}} TextMatch */

const CELL_CSS = "td,th,[role=cell],[role=gridcell],[role=rowheader],[role=columnheader]";
// What parts the facts of a line that is no table row, as in "Ada · Admin" and "Owner: Ada".
const SEPARATOR = /\s[-–—/]\s|[·•|]|[:,;]\s/;
// The colon and the star of a caption, which nobody types.
const CAPTION_MARKS = /^\*|[:：*]+$/g;

/** Whether a text follows the one before it with no space between. @param {VisibleText[]} texts @param {number} at */
function isGlued(texts, at) {
  const after = texts[at]?.after;
  if (!after || texts[at - 1]?.line !== texts[at].line || /^\s/.test(texts[at].text)) return false;
  return /\S$/.test(typeof after === "string" ? after : "text" in after ? after.text : "");
}

/** Whether a text goes on with the word before it. A badge's number or a capital after a small letter starts a new one.
 * @param {VisibleText[]} texts @param {number} at */
const continuesWord = (texts, at) =>
  isGlued(texts, at) && !/^(\p{L}\d|\d\p{L}|\p{Ll}\p{Lu})/u.test(texts[at - 1].text.slice(-1) + texts[at].text);

/** @param {VisibleText[]} texts @param {number} first @param {number} last */
function joined(texts, first, last) {
  let text = texts[first].text;
  for (let at = first + 1; at <= last; at++) text += (isGlued(texts, at) ? "" : " ") + texts[at].text;
  return text;
}

/** @param {Walk} walk @param {string} wanted @param {boolean} wholeWords whether a part must end at a word too
 * @returns {Generator<TextMatch>} */
export function* matchText({ texts }, wanted, wholeWords) {
  const needle = squash(wanted).toLowerCase();
  if (!needle) return;
  const pieces = texts.map(({ text }) => squash(text).toLowerCase());
  const starts = [0];
  for (const piece of pieces) starts.push(starts[starts.length - 1] + piece.length);
  const all = pieces.join("");
  let [first, tried] = [0, ""];
  for (let at = all.indexOf(needle); at >= 0; at = all.indexOf(needle, at + 1)) {
    while (starts[first + 1] <= at) first++;
    let last = first;
    while (starts[last + 1] < at + needle.length) last++;
    if (tried === `${first} ${last}`) continue;
    tried = `${first} ${last}`;
    const matched = joined(texts, first, last);
    const before = continuesWord(texts, first) ? texts[first - 1].text.slice(-2) : "";
    const after = continuesWord(texts, last + 1) ? texts[last + 1].text.slice(0, 2) : "";
    if (!wordsPattern(wanted, wholeWords).test(normalized(before + matched + after).toLowerCase())) continue;
    const holder = nearest(texts[first].element, (element) => isWithin(texts[last].element, element));
    if (!holder) continue;
    /** @param {number} other @param {number} own */
    const continues = (other, own) =>
      texts[other]?.line === texts[own].line &&
      isWithin(texts[other].element, holder) &&
      !texts[other].element.closest("a[href],button")?.matches(":not(:has(*))") &&
      hasWords(texts[other].text);
    const isAligned = starts[first] === at && starts[last + 1] === at + needle.length;
    if (isAligned && !continues(first - 1, first) && !continues(last + 1, last)) {
      yield { holder, rank: squash(matched) === squash(wanted) ? RANK.text : RANK.anyCaseText, first, last, isAligned };
    } else if (
      squash(matched).toLowerCase().replace(CAPTION_MARKS, "") === needle &&
      !continues(first - 1, first) &&
      !continues(last + 1, last)
    ) {
      yield { holder, rank: RANK.decorated, first, last, isAligned };
    } else if (texts[first].line === texts[last].line) {
      yield { holder, rank: RANK.textPart, first, last, isAligned };
    }
  }
}

/** How well a match names a row. It must be a whole cell or a whole fact of a line: "Anna Smith" is not the row of
 * "Anna Smith-Jones", nor "Ada" that of "I agree with Ada".
 * @param {Walk} walk @param {TextMatch} match @param {string} wanted */
export function rankAsCell({ texts, controls }, { holder, first, last }, wanted) {
  const isInCell = holder.closest(CELL_CSS) !== null;
  /** @param {Element} element */
  const controlOf = (element) => nearest(element, (step) => controls.has(step) && !controls.get(step)?.isRegion);
  const own = controlOf(holder);
  /** Whether a neighbouring text runs on with the match. @param {number} other @param {number} edge */
  const runsOn = (other, edge) => {
    if (texts[other]?.line !== texts[edge].line) return false;
    const { element } = texts[other];
    const control = controlOf(element);
    if (control && control !== own && !isWithin(holder, control)) return false;
    if (continuesWord(texts, Math.max(other, edge)) || element === texts[edge].element) return true;
    // A name in bold or as a link may lead a line of plain text.
    const mayLead = other > edge && !isInCell && !holder.matches("mark");
    return !mayLead && isWithin(holder, element);
  };
  while (runsOn(first - 1, first)) first--;
  while (runsOn(last + 1, last)) last++;
  const text = cleanText(joined(texts, first, last));
  const rank = nameRank(text, wanted, undefined, true);
  if (rank < RANK.namePart) return rank;
  const facts = isInCell ? [] : text.split(SEPARATOR);
  const isFact = facts.some((fact) => nameRank(fact.trim(), wanted, undefined, true) < RANK.namePart);
  return isFact ? RANK.decorated : RANK.textPart;
}
