// How well a name fits the words that were asked for: whole, whole but for decoration, or in part. Lower ranks are better.

import { cleanText } from "./dom.js";
import { shownText } from "./element_visibility.js";
import { needsHover } from "./hover_controls.js";

export const RANK = {
  name: 0,
  bareName: 10,
  text: 20,
  css: 30,
  anyCaseName: 40,
  anyCaseText: 50,
  decorated: 55,
  namePart: 60,
  textPart: 70,
};

/** A character of a script that parts its words with spaces. Other scripts have no such edges. */
export const WORD_CHARACTER = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\d]";
const BRACKETED_COUNT = /[(\[（]\s*\d[\d.,]*[k+]?(?: (?:new|unread))?\s*[)\]）]/g;
const SHORTCUT =
  /\b(?:(?:ctrl|control|strg|cmd|command|alt|option|shift|meta|win)\s*[+-]\s*)+(?:\w+|\S)|(?:[⌘⌃⌥⇧]\s*\+?\s*)+(?:\w+|\S)?|\((?:esc|enter|del|f\d\d?)\)/g;
const ICON_CSS = "[aria-hidden=true],[class*=icon i],[class*=material-symbols]";

/** A name without the colons and stars of a label, which nobody types. @param {string} name */
const bareName = (name) => name.replace(/[\s:*：]+$|^\*\s*/g, "");

/** The text in one Unicode form, with straight quotes and no invisible characters. @param {string} text */
export const normalized = (text) =>
  text
    .normalize()
    .replace(/[\u00ad\u200b-\u200d\ufeff]/g, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');

/** @param {string} text */
export const squash = (text) => normalized(text).replace(/\s+/g, "");

/** @type {Map<string, RegExp>} */
const patterns = new Map();

/** A pattern for words in lower-case text. It starts at a word, or "subscribe" would find "Unsubscribe", and has a
 * space within a word nowhere, or "125" would find "1 25". A number is always matched whole.
 * @param {string} wanted @param {boolean} endsAtWord */
export function wordsPattern(wanted, endsAtWord) {
  const key = `${endsAtWord} ${wanted}`;
  const known = patterns.get(key);
  if (known) return known;
  const word = new RegExp(WORD_CHARACTER, "u");
  const characters = [...cleanText(normalized(wanted)).toLowerCase()];
  const body = characters.map((character, i) => {
    if (character === " ") return "";
    const isInWord = word.test(character) && word.test(characters[i - 1] ?? "");
    return (i && !isInWord ? "\\s*" : "") + character.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  });
  const [first, last] = [characters[0] ?? "", characters.at(-1) ?? ""];
  let start = word.test(first) ? `(?<!${WORD_CHARACTER})` : "";
  if (/\d/.test(first)) start += "(?<!\\d[.,])";
  let end = endsAtWord && word.test(last) ? `(?!${WORD_CHARACTER})` : "";
  if (/\d/.test(last)) end += "(?![.,]?\\d)";
  const pattern = new RegExp(start + body.join("") + end, "u");
  if (patterns.size > 20) patterns.clear();
  patterns.set(key, pattern);
  return pattern;
}

/** Whether a text is the wanted words, with at most icons, punctuation, a count in brackets or a shortcut around them.
 * @param {string} text @param {string} wanted */
function isDecorated(text, wanted) {
  const lower = normalized(text).toLowerCase();
  const found = wordsPattern(wanted, true).exec(lower);
  if (!found) return false;
  const [before, after] = [lower.slice(0, found.index), lower.slice(found.index + found[0].length)];
  // These signs make another name or amount: C++, A-, 5%, -5, <18.
  if (/^[+#%−-]/.test(after) || (/^\d/.test(found[0]) && /[-−<>≤≥]\s*$/.test(before))) return false;
  return !/[\p{L}\p{N}\p{Sc}]/u.test(`${before} ${after}`.replace(BRACKETED_COUNT, "").replace(SHORTCUT, ""));
}

/** Whether an element in a control is a key cap, a badge with a count, or the word by which a font draws an icon.
 * @param {Element} inner */
function isDecoration(inner) {
  const text = cleanText(inner.textContent);
  if (inner.matches("kbd,[class*=shortcut i]") || /^\d[\d.,]*[kK+]?$/.test(text)) return true;
  return (
    /^[a-z\d_]+$/.test(text) && (inner.matches(ICON_CSS) || /icon|symbol/i.test(getComputedStyle(inner).fontFamily))
  );
}

/** @param {string} name @param {string} wanted
 * @param {Element} [element] what has that name, whose markup may show that the rest is decoration */
export function nameRank(name, wanted, element, endsAtWord = false) {
  if (name === wanted) return RANK.name;
  const [have, want] = [squash(bareName(name)), squash(bareName(wanted))];
  if (!want || !have.toLowerCase().includes(want.toLowerCase())) return Infinity;
  const lower = normalized(name).toLowerCase();
  // Spaces count where the words are awaited or are a number: "1 25" is not "125".
  const isSpacedAlike = !(endsAtWord || /^\d+$/.test(want)) || wordsPattern(bareName(wanted), true).test(lower);
  if (have === want && isSpacedAlike) return RANK.bareName;
  if (have.toLowerCase() === want.toLowerCase() && isSpacedAlike) return RANK.anyCaseName;
  if (isDecorated(name, wanted)) return RANK.decorated;
  if (element?.firstElementChild && name.length < 100 && isDecorated(shownText(element, isDecoration), wanted))
    return RANK.decorated;
  return wordsPattern(wanted, endsAtWord).test(lower) ? RANK.namePart : Infinity;
}

/** The rank of the best of a control's names. To act on, one that shows now comes before one that needs a hover.
 * @param {ControlEntry} entry @param {string} wanted */
export const controlRank = ({ element, control, aliases, isRegion }, wanted, endsAtWord = false) =>
  (!endsAtWord && needsHover(control) ? 0.5 : 0) +
  Math.min(
    ...aliases.map((alias, i) => nameRank(alias, wanted, isRegion ? undefined : element, endsAtWord) + (i ? 2 : 0)),
  );
