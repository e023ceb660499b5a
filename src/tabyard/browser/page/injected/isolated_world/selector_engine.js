// The selector engine: what a name, text, CSS or XPath selector matches in this frame.
// Lower ranks are better. browser/page/selectors.py compares the frames.

import { controlRole, FIELD_CSS, isInert, isNativeField, openModal } from "./controls.js";
import {
  cleanText,
  elementAt,
  hasWords,
  isWithin,
  nearest,
  PageScriptError,
  parentOf,
  queryDeep,
  shorten,
  tagOf,
} from "./dom.js";
import { describeElement } from "./element_refs.js";
import { ownAncestors } from "./row_text.js";
import { hasShownBox, holdersOfContent, shownText } from "./element_visibility.js";
import { choicesIn, fieldOf, filledLast } from "./form_fields.js";
import { frameBox } from "./frame_coordinates.js";
import { currentWalk, walkedRoots } from "./walk_cache.js";

export const RANK = {
  name: 0,
  bareName: 10,
  text: 20,
  css: 30,
  anyCaseName: 40,
  anyCaseText: 50,
  namePart: 60,
  textPart: 70,
};
const NOT_A_FIELD = 100;
const INERT = 200;
const HIDDEN = 400;
const MAX_MATCHES = 12;

/** A name without the colons and stars of a label, which nobody types. @param {string} name */
const bareName = (name) => name.replace(/[\s:*：]+$|^\*\s*/g, "");
/** @param {string} text */
const squash = (text) =>
  text
    .normalize()
    .replace(/[\s\u00ad\u200b-\u200d\ufeff]+/g, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');

/** @param {string} name @param {string} wanted */
export function nameRank(name, wanted) {
  if (name === wanted) return RANK.name;
  const [have, want] = [squash(bareName(name)), squash(bareName(wanted))];
  if (!want) return Infinity;
  if (have === want) return RANK.bareName;
  if (have.toLowerCase() === want.toLowerCase()) return RANK.anyCaseName;
  // A part starts at a word, or "subscribe" would find "Unsubscribe". Scripts without spaces have no such edge.
  const text = name.toLowerCase();
  const part = cleanText(wanted).toLowerCase();
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    if (!at || !/[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d]/u.test(text[at - 1])) {
      const endsInNumber = /\d$/.test(part) && /\d/.test(text[at + part.length] ?? "");
      if (!endsInNumber) return RANK.namePart;
    }
  }
  return Infinity;
}

/** @param {Walk} walk @param {string} wanted @param {(element: Element, rank: number) => void} offer */
function matchNames(walk, wanted, offer) {
  for (const { element, aliases, isRegion } of walk.controls.values()) {
    const rank = Math.min(...aliases.map((alias, i) => nameRank(alias, wanted) + (i ? 2 : 0)));
    if (rank < Infinity) offer(element, rank + (isRegion ? 4 : 0));
  }
}

/** Matches visible text, also where it runs across elements.
 * @param {Walk} walk @param {string} wanted @param {(element: Element, rank: number) => void} offer */
function matchText({ texts }, wanted, offer) {
  const needle = squash(wanted).toLowerCase();
  if (!needle) return;
  const pieces = texts.map(({ text }) => squash(text).toLowerCase());
  const starts = [0];
  for (const piece of pieces) starts.push(starts[starts.length - 1] + piece.length);
  const all = pieces.join("");
  let first = 0;
  for (let at = all.indexOf(needle); at >= 0; at = all.indexOf(needle, at + needle.length)) {
    while (starts[first + 1] <= at) first++;
    let last = first;
    while (starts[last + 1] < at + needle.length) last++;
    const holder = nearest(texts[first].element, (element) => isWithin(texts[last].element, element));
    if (!holder) continue;
    /** @param {number} other @param {number} own */
    const continues = (other, own) =>
      texts[other]?.line === texts[own].line &&
      isWithin(texts[other].element, holder) &&
      !texts[other].element.closest("a[href],button")?.matches(":not(:has(*))") &&
      hasWords(texts[other].text);
    const aligned = starts[first] === at && starts[last + 1] === at + needle.length;
    if (aligned && !continues(first - 1, first) && !continues(last + 1, last)) {
      const matched = texts.slice(first, last + 1).map(({ text }) => text);
      const sameCase = squash(matched.join("")) === squash(wanted);
      offer(holder, sameCase ? RANK.text : RANK.anyCaseText);
    } else if (texts[first].line === texts[last].line) {
      offer(holder, RANK.textPart);
    }
  }
}

/** @param {string} kind @param {string} query @param {boolean} strict @returns {Element[]} */
function matchQuery(kind, query, strict) {
  try {
    if (kind !== "xpath") return queryDeep(query);
    return [document, ...walkedRoots.flatMap((root) => root.firstElementChild ?? [])].flatMap((root) => {
      const found = document.evaluate(query, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      const nodes = Array.from({ length: found.snapshotLength }, (_, i) => /** @type {Node} */ (found.snapshotItem(i)));
      return nodes.flatMap((node) => (node instanceof Element ? node : (parentOf(node) ?? [])));
    });
  } catch (error) {
    if (!(error instanceof DOMException || error instanceof TypeError)) throw error;
    if (strict) throw new PageScriptError("bad_selector");
    return [];
  }
}

/** @param {Walk} walk */
export function topModal(walk) {
  const dialogs = [...walk.controls.values()].filter(({ control }) => control.role === "dialog");
  return dialogs.findLast(({ element }) => element.matches(":modal,[aria-modal=true]"))?.element;
}

/** A tie-breaker for submitting: the filled form's own button comes first, then any button, then a link.
 * @param {Element} element */
function submitRank(element) {
  if (controlRole(element) !== "button") return 0.5;
  /** @param {Element | null} inner */
  const formOf = (inner) => /** @type {HTMLInputElement | null} */ (inner)?.form ?? inner?.closest("form");
  return formOf(element) && formOf(element) === formOf(filledLast) ? 0 : 0.25;
}

/** The words around each match that tell it from the others. @param {Element[]} matches */
function contextsOf(matches) {
  const around = ownAncestors(matches).map((own, n) =>
    own.map((row) =>
      shorten(
        shownText(row, (inner) => inner === matches[n] || tagOf(inner) === "select"),
        70,
      ),
    ),
  );
  return around.map((texts, n) => {
    const isOwn = (/** @type {string} */ text) =>
      hasWords(text) && !around.some((others, m) => m !== n && others.includes(text));
    const before = matches[n].previousSibling;
    return (
      texts.find(isOwn) ??
      texts.findLast(hasWords) ??
      (before instanceof Element ? shorten(shownText(before, isNativeField), 70) : "")
    );
  });
}

/** The best matches of a selector in this frame.
 * @param {string} kind "", "css", "xpath" or "text" @param {string} query
 * @param {string} purpose "click", "submit", "field", "upload" or "read" */
export function find(kind, query, purpose, frameIsInert = false) {
  const walk = currentWalk();
  /** @type {Map<Element, number>} */
  const ranks = new Map();
  const modal = topModal(walk);
  const blocking = openModal();
  /** @param {Element} found @param {number} rank */
  const offer = (found, rank) => {
    let element = found;
    const entry = walk.controls.get(found);
    if (purpose === "field") {
      element = fieldOf(found) ?? found;
      if (element !== found) rank += 3;
      else if (!found.matches(FIELD_CSS) && !choicesIn(found).length) rank += NOT_A_FIELD;
    } else if (purpose !== "read" && entry && rank !== RANK.css) {
      // Of a "Search" field, region and button, a click means the button.
      rank += entry.isRegion ? RANK.text : entry.control.role === "textbox" ? 3 : 0;
    }
    if (purpose === "submit") rank += submitRank(element);
    if (frameIsInert || isInert(element, blocking)) rank += INERT;
    else if ((modal && !isWithin(element, modal)) || element.closest("[aria-hidden=true]")) rank += 1;
    ranks.set(element, Math.min(rank, ranks.get(element) ?? Infinity));
  };
  if (kind === "") matchNames(walk, query, offer);
  if (kind === "" || kind === "text") {
    matchText(walk, query, (holder, rank) => {
      if (rank === RANK.textPart && kind === "" && purpose !== "read") return;
      const control = nearest(
        holder,
        (step) => walk.controls.get(step)?.control.name && !walk.controls.get(step)?.isRegion,
      );
      offer(control ?? holder, rank);
    });
  }
  if (kind === "text")
    matchNames(
      walk,
      query,
      (element, rank) => element.matches("input:is([type=submit],[type=button])") && offer(element, rank + RANK.text),
    );
  if (kind !== "text") {
    const found = matchQuery(kind, query, kind !== "");
    const holders = found.length ? holdersOfContent(walk) : new Set();
    for (const element of found) {
      const usable =
        holders.has(element) ||
        hasShownBox(element) ||
        ((purpose === "field" || purpose === "upload") && element.matches("input[type=file],select"));
      if (usable || kind) offer(element, RANK.css + (usable ? 0 : HIDDEN));
    }
  }
  const best = [...ranks.values()].reduce((a, b) => Math.min(a, b), Infinity);
  const tied = [...ranks.keys()].filter((element) => ranks.get(element) === best);
  // A link in a tab, or a button in a menu item, is one thing with two roles.
  const tiedSet = new Set(tied);
  const wrappers = new Set(
    best % HIDDEN === RANK.css ? [] : tied.map((element) => nearest(parentOf(element), (step) => tiedSet.has(step))),
  );
  const matches = tied.filter((element) => !wrappers.has(element));
  const listed = matches.slice(0, MAX_MATCHES);
  const contexts = matches.length > 1 ? contextsOf(listed) : [];
  return {
    serial: walk.serial,
    rank: matches.length ? best : null,
    hidden: best >= HIDDEN,
    count: matches.length,
    matches: listed.map((element, n) => ({ control: describeElement(element), context: contexts[n] ?? "" })),
  };
}

/** The control at a point, or whatever else is there. @param {number} x @param {number} y */
export function pointAt(x, y) {
  const hit = elementAt(x, y);
  if (!hit) throw new PageScriptError("offscreen");
  const { controls } = currentWalk();
  if (controls.get(hit)?.control.role === "frame") {
    const box = frameBox(hit);
    return { control: describeElement(hit), inner: { x: (x - box.left) / box.scaleX, y: (y - box.top) / box.scaleY } };
  }
  return {
    control: describeElement(nearest(hit, (step) => controls.has(step) && !controls.get(step)?.isRegion) ?? hit),
  };
}
