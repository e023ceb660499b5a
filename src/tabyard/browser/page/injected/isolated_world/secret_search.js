// The document's side of the search for secrets in it, which browser/page/document_masks.py describes.

import { briefParagraphs } from "./brief_texts.js";
import { isNativeField } from "./controls.js";
import { PageScriptError, rootsUnder, tagOf } from "./dom.js";
import { setSpellings, UNSEEN } from "./masked_text.js";
import { noteChange } from "./page_changes.js";
import { latestWalk } from "./walk_cache.js";

/** What Python has found so far, and the number of the last batch of texts that it has searched.
 * @typedef {{spellings: string[][], searched: number}} Masks */

// Texts are parted at these, so that a change sends only its own paragraph again.
const STARTS_TEXT = /^(p|div|li|tr|td|th|h\d|option|title|script|style|textarea)$/;
const UNSEEN_CHARACTERS = new RegExp(`[${UNSEEN}]`, "g");
const MAX_BATCHES = 8;

/** All the texts that the document had at each search, by number. @type {Map<number, Set<string>>} */
const batches = new Map();
let lastBatch = 0;
/** The texts that Python has searched, or null if there is no secret to search for. @type {Set<string> | null} */
let searched = null;
/** The walk of the last batch, while nothing has been read since that a walk leaves out. @type {Walk | null} */
let walkOfBatch = null;

/** @param {Masks | null} masks */
export function applyMasks(masks) {
  if (!masks) return;
  searched = batches.get(masks.searched) ?? new Set();
  for (const number of batches.keys()) if (number < masks.searched) batches.delete(number);
  if (setSpellings(masks.spellings)) noteChange();
}

export const mayHaveSecrets = () => searched !== null;

/** Takes note that a result depends on text that the latest walk may not have met, such as hidden markup. */
export function noteUnwalkedText() {
  walkOfBatch = null;
}

/** For a function that acts, and so cannot be run again. Python calls it anew once it has searched the document.
 * @param {string[]} texts what it is about to match */
export function requireSearched(texts) {
  if (!searched || texts.every((text) => !text || searched?.has(text))) return;
  noteUnwalkedText();
  throw new PageScriptError("unsearched");
}

/** The texts that Python has yet to search, and the number by which it will say that it has. */
export function unsearchedTexts() {
  if (!walkOfBatch || walkOfBatch !== latestWalk || !batches.has(lastBatch)) {
    const texts = new Set([...markupTexts(), ...briefParagraphs(), ...(latestWalk ? walkedTexts(latestWalk) : [])]);
    batches.set(++lastBatch, texts);
    batches.delete(lastBatch - MAX_BATCHES);
    walkOfBatch = latestWalk;
  }
  if (searched === batches.get(lastBatch)) return { batch: lastBatch, text: "" };
  const text = [...(batches.get(lastBatch) ?? [])].filter((each) => !searched?.has(each)).join("\0");
  const bare = text.replace(UNSEEN_CHARACTERS, "");
  return { batch: lastBatch, text: bare === text ? text : `${text}\0${bare}` };
}

/** Every text, comment, attribute and value in the document, hidden or not. */
function markupTexts() {
  const texts = new Set([document.title]);
  for (const root of rootsUnder(document)) {
    let run = "";
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ALL);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      if (node instanceof Text) run += node.data;
      else if (!(node instanceof Element)) texts.add(node.nodeValue ?? "");
      else {
        for (const name of node.getAttributeNames()) texts.add(name).add(node.getAttribute(name) ?? "");
        if (isNativeField(node)) texts.add(node.value);
        if (node instanceof HTMLOptionElement) texts.add(node.label);
        if (!STARTS_TEXT.test(tagOf(node))) continue;
        texts.add(run);
        run = "";
      }
    }
    texts.add(run);
  }
  return texts;
}

/** The texts as they are read, which may join what the markup parts, and have what only a style sheet says.
 * @param {Walk} walk */
function walkedTexts({ texts, lines, controls }) {
  /** @type {Map<number, string>} */
  const byLine = new Map();
  for (const { line, node } of texts) byLine.set(line, (byLine.get(line) ?? "") + node.data);
  const written = lines.flatMap((line) => [line, ...(line.cells ?? [])]);
  /** @param {Part} part */
  const wordsOf = (part) => (typeof part === "string" ? part : "text" in part ? part.text : part.name);
  return [
    ...byLine.values(),
    ...written.map(({ parts }) => parts.map(wordsOf).join("")),
    ...[...controls.values()].flatMap(({ aliases, control }) => [...aliases, control.href ?? ""]),
  ];
}
