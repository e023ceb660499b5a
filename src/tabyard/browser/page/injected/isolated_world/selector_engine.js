// The selector engine: what a name, text, role, CSS or XPath selector matches in this frame.
// Lower ranks are better. browser/page/selector_search.py compares the frames.

import { coverOf, demoteCovered } from "#variant/popups.js";
import { ariaRole, controlRole, FIELD_CSS, isInert, isNativeField, openModal } from "./controls.js";
import { elementAt, hasWords, isWithin, nearest, PageScriptError, parentOf, shorten, tagOf } from "./dom.js";
import { describeElement } from "./element_refs.js";
import { hasShownBox, holdersOfContent, shownText } from "./element_visibility.js";
import { choicesIn, fieldOf, filledLast } from "./form_fields.js";
import { intoFrame } from "./frame_coordinates.js";
import { describeCover } from "./hit_target.js";
import { queryMarkup } from "./markup_queries.js";
import { masked } from "./masked_text.js";
import { controlRank, RANK } from "./name_matching.js";
import { ownAncestors } from "./row_text.js";
import { followChain } from "./selector_chains.js";
import { matchText, rankAsCell } from "./text_matching.js";
import { currentWalk } from "./walk_cache.js";
import { choiceKind } from "./widgets/choices.js";
import { isUploadWidget } from "./widgets/uploads.js";

/** What a selector matches, with the rank of each. `partial` are those that a part of their name may not press.
 * @typedef {{ranks: Map<Element, number>, partial: Set<Element>}} Matches */

const TAGS_OF_ROLES = new Map([
  ["heading", ["h1", "h2", "h3", "h4", "h5", "h6"]],
  ["row", ["tr"]],
  ["cell", ["td"]],
  ["list", ["ul", "ol"]],
  ["listitem", ["li"]],
  ["article", ["article"]],
]);
const NOT_A_FIELD = 100;
const INERT = 200;
const HIDDEN = 400;
const MAX_MATCHES = 12;
const MAX_LISTED = 2000;
// What is listed may be pressed in a loop, with no one looking.
const PRESSING = new Set(["click", "submit", "field", "upload", "list"]);
const PRESSED_ROLES = new Set(["button", "menuitem", "option", "radio", "tab", "treeitem", "clickable"]);
// These may be whole cards, which go by any one of their lines.
const CARD_ROLES = new Set(["treeitem", "clickable"]);
const DESTRUCTIVE_START = /^\W*(delete|remove|discard|archive|revoke|erase|destroy|purge|wipe|cancel)\b/i;

/** Whether a rank is that of a whole name or text, of something that is shown and suits the purpose. @param {number} rank */
export const isWhole = (rank) => rank < HIDDEN && rank % INERT < RANK.namePart;

/** @param {string} kind @param {string} query @param {boolean} strict @returns {Element[]} */
function matchQuery(kind, query, strict) {
  try {
    return queryMarkup(kind === "xpath" ? "xpath" : "css", query);
  } catch (error) {
    if (!(error instanceof DOMException || error instanceof TypeError)) throw error;
    if (strict) throw new PageScriptError("bad_selector", { syntax: kind, query });
    return [];
  }
}

/** @param {Walk} walk */
export function topModal(walk) {
  if (walk.modal) return walk.modal;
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

/** Whether only its whole name may name a control. "Delete" must not press "Delete all messages".
 * @param {ControlEntry} entry @param {string} purpose */
function needsWholeName({ element, control }, purpose) {
  if (!PRESSING.has(purpose)) return false;
  if (control.role === "link") return DESTRUCTIVE_START.test(control.name);
  if (purpose === "field" && control.role !== "radio" && fieldOf(element)) return false;
  return PRESSED_ROLES.has(control.role) || /^menuitem/.test(ariaRole(element));
}

/** CSS for a role that a view does not name, such as a tab's panel or a heading. @param {string} role one word */
const cssOfRole = (role) => [`[role=${role}]`, ...(TAGS_OF_ROLES.get(role) ?? [])].join();

/** Everything in this frame that one step of a selector matches.
 * @param {Walk} walk @param {string} kind "", "css", "xpath", "role" or "text" @param {string} given
 * @param {string} purpose as in `find`, or "anchor" for the A of `A >> B` @param {boolean} frameIsInert
 * @returns {Matches} */
export function rankMatches(walk, kind, given, purpose, frameIsInert) {
  if (kind === "role" && given.includes(" ")) {
    const [role, ...words] = given.split(" ");
    const named = rankMatches(walk, "", words.join(" "), purpose, frameIsInert);
    for (const element of named.ranks.keys())
      if (walk.controls.get(element)?.control.role !== role) named.ranks.delete(element);
    return named;
  }
  // A password that the agent typed may also be a name on the page, such as the user's.
  const query = kind === "role" ? given : masked(given);
  /** @type {Matches} */
  const { ranks, partial } = { ranks: new Map(), partial: new Set() };
  const modal = topModal(walk);
  // A dialog's own dropdown may be outside it, and in front of it.
  /** @param {Element} element */
  const isBehindModal = (element) => (walk.modal ? coverOf(walk, element) : modal && !isWithin(element, modal));
  const blocking = openModal();
  const wholeWords = purpose === "wait" || purpose === "anchor" || purpose === "list";
  const onlyLooks = wholeWords || purpose === "read";
  /** @param {Element} found @param {number} rank */
  const offer = (found, rank) => {
    let element = found;
    const entry = walk.controls.get(found);
    const isAskedFor = purpose === "list" && kind === "text";
    const isPartial = rank >= RANK.namePart && rank < HIDDEN && !isAskedFor && entry && needsWholeName(entry, purpose);
    // A link that says "Ada" names a row no better than a cell that does.
    if (purpose === "anchor" && rank < RANK.namePart && rank !== RANK.css)
      rank = rank < RANK.css ? RANK.text : Math.max(rank, RANK.anyCaseText);
    const takesFiles = (purpose === "field" || purpose === "upload") && !entry && rank !== RANK.css;
    if (takesFiles && rank < RANK.namePart && !fieldOf(found) && isUploadWidget(found)) {
      // Its caption comes before a field that merely stands below it, and after one that has this name.
      rank = RANK.name + 1;
    } else if (purpose === "field") {
      element = fieldOf(found) ?? found;
      if (element !== found) rank += 3;
      else if (!found.matches(FIELD_CSS) && !choiceKind(found) && !choicesIn(found).length) rank += NOT_A_FIELD;
      // A slider often has an input of the same name for its number.
      if (element.matches("[role=slider],[type=range]")) rank += 0.5;
    } else if (!onlyLooks && entry && rank !== RANK.css) {
      // Of a "Search" field, region and button, a click means the button.
      rank += entry.isRegion ? RANK.text : entry.control.role === "textbox" ? 3 : 0;
    }
    if (purpose === "submit") rank += submitRank(element);
    if (frameIsInert || isInert(element, blocking)) rank += INERT;
    else if (isBehindModal(element) || element.closest("[aria-hidden=true]")) rank += 1;
    if (rank >= (ranks.get(element) ?? Infinity)) return;
    ranks.set(element, rank);
    if (isPartial) partial.add(element);
    else partial.delete(element);
  };
  /** Controls whose caption is a few words of a sentence, which name no row. @type {Set<Element>} */
  const mentions = new Set();
  for (const match of kind === "" || kind === "text" ? matchText(walk, query, wholeWords) : []) {
    const control = nearest(
      match.holder,
      (step) => walk.controls.get(step)?.control.name && !walk.controls.get(step)?.isRegion,
    );
    const entry = control && walk.controls.get(control);
    let rank = purpose === "anchor" ? rankAsCell(walk, match, query) : match.rank;
    if (rank === RANK.textPart && kind === "" && !onlyLooks) continue;
    if (rank === RANK.textPart && purpose === "anchor" && match.isAligned && control) mentions.add(control);
    if (entry && needsWholeName(entry, purpose) && !isLineOfCard(walk, entry, match)) {
      const isNamed = controlRank(entry, query) < RANK.namePart;
      rank = isNamed ? Math.min(rank, RANK.decorated) : kind === "text" ? RANK.textPart : RANK.namePart;
    }
    // A card that can be clicked as a whole is not where its name stands.
    offer(
      purpose === "anchor" && CARD_ROLES.has(entry?.control.role ?? "") ? match.holder : (control ?? match.holder),
      rank,
    );
  }
  for (const entry of walk.controls.values()) {
    const { element, control, isRegion } = entry;
    // A toast may be a dialog too, beside the one that holds the page.
    const isLesserDialog = query === "dialog" && purpose !== "list" && walk.modal && !isWithin(element, walk.modal);
    if (kind === "role" && control.role === query) offer(element, RANK.css + (isLesserDialog ? 0.5 : 0));
    const isNamed = kind === "" || (kind === "text" && element.matches("input:is([type=submit],[type=button])"));
    const rank = isNamed && !mentions.has(element) ? controlRank(entry, query, wholeWords) : Infinity;
    if (rank === Infinity) continue;
    if (kind === "text") offer(element, rank < RANK.css ? RANK.text : rank);
    else offer(element, rank + (isRegion ? 4 : 0));
  }
  const isUnlistedRole = kind === "role" && !ranks.size;
  if (kind === "" || kind === "css" || kind === "xpath" || isUnlistedRole) {
    const found = isUnlistedRole ? matchQuery("css", cssOfRole(query), false) : matchQuery(kind, given, kind !== "");
    const holders = found.length ? holdersOfContent(walk) : new Set();
    for (const element of found) {
      const usable =
        holders.has(element) ||
        hasShownBox(element) ||
        ((purpose === "field" || purpose === "upload") && element.matches("input[type=file],select"));
      if (usable || (kind && !isUnlistedRole)) offer(element, RANK.css + (usable ? 0 : HIDDEN));
    }
  }
  if (!onlyLooks) demoteCovered(walk, ranks, INERT);
  return { ranks, partial };
}

/** Whether a text is a whole line of a control that may have several.
 * @param {Walk} walk @param {ControlEntry} entry @param {import("./text_matching.js").TextMatch} match */
function isLineOfCard({ texts }, { element, control }, { rank, first, last }) {
  /** @param {number} other @param {number} own */
  const sharesLine = (other, own) =>
    texts[other]?.line === texts[own].line && isWithin(texts[other].element, element) && hasWords(texts[other].text);
  const isAlone = !sharesLine(first - 1, first) && !sharesLine(last + 1, last);
  return CARD_ROLES.has(control.role) && rank < RANK.namePart && isAlone;
}

/** The elements with the best rank. @param {Map<Element, number>} ranks */
export function bestOf(ranks) {
  const best = [...ranks.values()].reduce((a, b) => Math.min(a, b), Infinity);
  const tied = [...ranks.keys()].filter((element) => ranks.get(element) === best);
  // A link in a tab, or a button in a menu item, is one thing with two roles.
  const tiedSet = new Set(tied);
  const wrappers = new Set(
    best % HIDDEN === RANK.css ? [] : tied.map((element) => nearest(parentOf(element), (step) => tiedSet.has(step))),
  );
  return { best, elements: tied.filter((element) => !wrappers.has(element)) };
}

/** Elements of different shadow trees keep the order that they have. @param {Element} a @param {Element} b */
function inPageOrder(a, b) {
  const position = a.compareDocumentPosition(b);
  if (position & Node.DOCUMENT_POSITION_DISCONNECTED) return 0;
  return position & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
}

/** The best matches of a selector in this frame.
 * @param {import("./selector_chains.js").Step[]} steps one for each side of a `>>`
 * @param {string} purpose "click", "submit", "field", "upload", "hover", "read", "wait" or "list"
 * @param {import("./selector_chains.js").Step | null} literal the whole selector, if a name or text may hold its `>>` */
export function find(steps, purpose, frameIsInert = false, literal = null) {
  const walk = currentWalk();
  const single = steps.length === 1 ? steps[0] : literal;
  const plain = single && rankMatches(walk, ...single, purpose, frameIsInert);
  /** @type {ReturnType<typeof followChain>} */
  const found =
    plain && (steps.length === 1 || plain.ranks.size) ? plain : followChain(walk, steps, purpose, frameIsInert);
  const { best, elements: tied } = bestOf(found.ranks);
  // To read the outermost is to read them all.
  const elements = purpose === "read" && tied.length > 1 && tied.every((e) => isWithin(e, tied[0])) ? [tied[0]] : tied;
  const isPartial = elements.length > 0 && elements.every((element) => found.partial.has(element));
  const isList = purpose === "list" && !isPartial;
  const whole = isList ? elements.filter((element) => !found.partial.has(element)).sort(inPageOrder) : elements;
  const listed = whole.slice(0, isList ? MAX_LISTED : MAX_MATCHES);
  const contexts = elements.length > 1 && !isList ? contextsOf(listed) : [];
  // No ref would help to choose among things that cannot be reached.
  const areCovered =
    elements.length > 1 &&
    best < HIDDEN &&
    !["read", "wait", "list"].includes(purpose) &&
    elements.every((e) => coverOf(walk, e));
  return {
    cover: areCovered && walk.modal ? describeCover(walk.modal) : null,
    serial: walk.serial,
    rank: elements.length ? best : null,
    hidden: best >= HIDDEN,
    count: elements.length,
    failure: found.failure ?? (isPartial ? "partial" : ""),
    step: found.step ?? steps.length - 1,
    matches: listed.map((element, n) => ({ control: describeElement(element), context: contexts[n] ?? "" })),
  };
}

/** The control at a point, or whatever else is there. @param {number} x @param {number} y */
export function pointAt(x, y) {
  const hit = elementAt(x, y);
  if (!hit) throw new PageScriptError("offscreen");
  const { controls } = currentWalk();
  if (controls.get(hit)?.control.role === "frame") {
    return { control: describeElement(hit), inner: intoFrame(hit, { x, y }) };
  }
  return {
    control: describeElement(nearest(hit, (step) => controls.has(step) && !controls.get(step)?.isRegion) ?? hit),
  };
}
