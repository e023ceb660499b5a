// Masks secrets in the text that the other modules read, so that nothing is matched, counted or cut in a secret.
// The document is told only the secrets that it holds itself, as it spells them: see secret_search.js.

export const MASK = "••••";
/** Characters that draw nothing, with which a page lets a long key wrap. */
export const UNSEEN = "\\u00ad\\u200b-\\u200d\\u2060\\ufeff";

/** A pattern for each spelling. The first layer has what the agent does not know, and the second the passwords that it
 * typed. The second is searched in what the first leaves, or a typed guess would show whether it overlaps a secret.
 * @type {RegExp[][]} */
let layers = [];
let spelled = "";
/** The text nodes that hold a secret or a part of one. @type {Map<Node, {raw: string, text: string}>} */
const maskedNodes = new Map();

export const hasMasks = () => layers.length > 0;

/** Returns whether they differ from those before. @param {string[][]} spellings by layer */
export function setSpellings(spellings) {
  const key = spellings.flat().length ? JSON.stringify(spellings) : "";
  if (key === spelled) return false;
  spelled = key;
  layers = key ? spellings.map((layer) => layer.map(patternOf)) : [];
  maskedNodes.clear();
  return true;
}

/** Styles change the case of a text, and its spaces may be the edges of elements. @param {string} spelling */
function patternOf(spelling) {
  const characters = [...spelling.trim().replace(/\s+/g, " ")].map((character) =>
    character === " " ? "\\s*" : character.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"),
  );
  return new RegExp(characters.join(`[${UNSEEN}]*`), "gi");
}

/** Where the patterns match, in order. Matches that overlap are one. @param {string} text @param {RegExp[]} patterns */
function spansOf(text, patterns) {
  const found = patterns.flatMap((pattern) => [...text.matchAll(pattern)]).sort((a, b) => a.index - b.index);
  /** @type {number[][]} */
  const spans = [];
  for (const { index, 0: match } of found) {
    const last = spans.at(-1);
    if (last && index < last[1]) last[1] = Math.max(last[1], index + match.length);
    else spans.push([index, index + match.length]);
  }
  return spans;
}

/** Masks texts that follow each other. A secret that runs over several leaves its mask in the first.
 * @param {string[]} texts @param {RegExp[]} patterns */
function maskedRun(texts, patterns) {
  const whole = texts.join("");
  const spans = spansOf(whole, patterns);
  if (!spans.length) return texts;
  let [end, copied, next] = [0, 0, 0];
  return texts.map(({ length }) => {
    let text = "";
    for (end += length; next < spans.length && spans[next][0] < end; copied = spans[next++][1])
      text += whole.slice(copied, spans[next][0]) + MASK;
    text += whole.slice(copied, end);
    copied = Math.max(copied, end);
    return text;
  });
}

/** @param {string} text */
export const masked = (text) => (layers.length ? layers.reduce(maskedRun, [text])[0] : text);

/** A text whose secrets may begin before it or end after it.
 * @param {string} before @param {string} text @param {string} after */
export const maskedBetween = (before, text, after) => layers.reduce(maskedRun, [before, text, after])[1];

/** Reads text that is kept, and masked once it has been searched. @param {() => string} read */
export function withoutMasks(read) {
  const all = layers;
  layers = [];
  try {
    return read();
  } finally {
    layers = all;
  }
}

/** Whether a text has a secret that the agent does not know. @param {string} text */
export const hasUnknownSecret = (text) => layers.length > 0 && spansOf(text, layers[0]).length > 0;

/** The text of a text node or comment. @param {Node} node */
export function textOf(node) {
  const raw = /** @type {CharacterData} */ (node).data;
  if (!layers.length) return raw;
  const known = maskedNodes.get(node);
  return known?.raw === raw ? known.text : masked(raw);
}

/** @param {Node} root */
export function textNodesIn(root) {
  const nodes = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_CDATA_SECTION);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) nodes.push(node);
  return nodes;
}

/** A node's `textContent`, if that has a secret or a part of one: masked. Otherwise null. @param {Node | null} node */
export function maskedContent(node) {
  if (!node || !maskedNodes.size) return null;
  const nodes = node instanceof Text ? [node] : textNodesIn(node);
  return nodes.some((each) => maskedNodes.has(each)) ? nodes.map(textOf).join("") : null;
}

/** Finds the secrets that run over several of these nodes. Returns whether any was not known.
 * @param {Node[]} nodes text nodes, in the order of the markup or in that of reading */
export function maskNodes(nodes) {
  const raws = nodes.map((node) => /** @type {Text} */ (node).data);
  let isNew = false;
  layers.reduce(maskedRun, raws).forEach((text, i) => {
    const known = maskedNodes.get(nodes[i]);
    if (text === raws[i] || (known?.raw === raws[i] && known.text === text)) return;
    maskedNodes.set(nodes[i], { raw: raws[i], text });
    isNew = true;
  });
  return isNew;
}

export const forgetMaskedNodes = () => maskedNodes.clear();
