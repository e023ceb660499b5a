// Finds out which chunks a change to the page may have outdated. Where that cannot be told, all are dropped.

import {
  changedNodes,
  chunkAround,
  chunkOf,
  dropChunk,
  forgetChunks,
  hasChunks,
  noteChangedNode,
} from "../../chunk_store.js";
import { referencedBy, shadowOf } from "../../dom.js";
import { readSheets, StyleDependencies } from "./style_dependencies.js";

// A smaller page is read in less time than it takes to find out what has changed.
const MIN_ELEMENTS = 2000;
// Reading this much of a style sheet costs a fraction of walking one element.
const CSS_CHARACTERS_PER_ELEMENT = 100;
const MAX_CHANGED_NODES = 5000;
// How far a chain of `+` combinators, or a rule of the walker's own, is taken to reach.
const NEAR_SIBLINGS = 3;
// The states that change with no mutation. In quirks mode, `:hover` by itself would match only links.
const STATE_SELECTORS = [":hover:not(:root)", "[popover]:popover-open", ":not(:defined)"];
// `:is()` passes over those that a browser does not know.
const FIELD_STATE_CSS = ":is(:open,:user-invalid)";
const HEADER_CSS = "th,[role=columnheader]";

/** @type {StyleDependencies | null} */
let dependencies = null;
let sheetsText = "";
let environment = "";
/** @type {Map<Element, string>} */
let states = new Map();
/** How far the animations of each element have run. @type {Map<Element, string>} */
let animations = new Map();
/** The elements that hold chunks, and their ancestors. A new number outdates every chunk under one.
 * @type {WeakMap<Node, number>} */
const versions = new WeakMap();
let lastVersion = 0;
/** What each of them passed on to its children when it was last asked. @type {WeakMap<Element, string>} */
const descriptions = new WeakMap();
/** What `surroundingsOf` has worked out since the last check. @type {Map<Element, number | null>} */
const surroundings = new Map();
const observer = new MutationObserver(noteMutations);

/** @param {Event} event */
const noteScroll = ({ target }) => target instanceof Element && chunkAround(target) && noteChangedNode(target);

/** @param {Node | null} node */
function outdateAllUnder(node) {
  if (node && versions.has(node)) versions.set(node, ++lastVersion);
}

/** @param {MutationRecord[]} records */
function noteMutations(records) {
  if (!hasChunks || changedNodes.size + records.length > MAX_CHANGED_NODES) {
    observer.disconnect();
    return forgetChunks();
  }
  for (const record of records) {
    const { target, previousSibling, nextSibling } = record;
    changedNodes.add(target);
    if (record.attributeName && changesFarSiblings(record)) outdateAllUnder(target.parentNode);
    if (record.type !== "childList") continue;
    for (const node of [previousSibling, nextSibling, ...record.addedNodes]) if (node) changedNodes.add(node);
    // No mutation is reported while a node is out of the document.
    for (const node of record.addedNodes) outdateAllUnder(node);
    for (const node of versions.has(target) ? record.removedNodes : []) {
      dropChunk(chunkOf(node));
      // Out of its place it matches no selector with a combinator, so only its names can tell.
      if (node instanceof Element && namesOf(node).some(isBeforeSiblings)) outdateAllUnder(target);
    }
  }
}

/** @param {string} name */
const isBeforeSiblings = (name) => name !== "" && Boolean(dependencies?.siblingText.includes(name));

/** @param {Element} element */
const namesOf = (element) => [
  element.id,
  ...element.classList,
  ...element.getAttributeNames().map((name) => `[${name}`),
];

/** Whether an attribute has lost a value that a selector has before a `~`. @param {MutationRecord} record */
function changesFarSiblings({ target, attributeName, oldValue }) {
  const now = /** @type {Element} */ (target);
  if (attributeName === "id" && isBeforeSiblings(oldValue ?? "")) return true;
  const lost = attributeName === "class" ? (oldValue ?? "").split(/\s/) : [];
  return [`[${attributeName}`, ...lost.filter((name) => !now.classList.contains(name))].some(isBeforeSiblings);
}

/** What the whole page's reading depends on, apart from its elements and its style sheets. @param {string[]} queries */
const environmentNow = (queries) =>
  [
    location.href,
    document.baseURI,
    document.designMode,
    document.fullscreenElement?.localName,
    innerWidth,
    innerHeight,
    [...document.fonts].filter(({ status }) => status === "loaded").length,
    queries.map((query) => matchMedia(query).matches),
  ].join();

/** @param {Element} element */
function contentState(element) {
  if (element instanceof HTMLImageElement) return `${element.complete} ${element.naturalWidth}`;
  const { value, checked, indeterminate, validationMessage, files } = /** @type {HTMLInputElement} */ (element);
  const chosen = element instanceof HTMLSelectElement ? [...element.selectedOptions].map(({ index }) => index) : "";
  const chosenFiles = `${files?.[0]?.name} ${files?.length}`;
  return [
    checked,
    indeterminate,
    validationMessage,
    element.matches(FIELD_STATE_CSS),
    chosenFiles,
    chosen,
    value,
  ].join();
}

/** The state of each element that has one which its markup does not show. */
function statesNow() {
  animations = new Map();
  for (const { effect, currentTime } of document.getAnimations()) {
    const target = effect instanceof KeyframeEffect && effect.target;
    if (target) animations.set(target, `${animations.get(target) ?? ""} ${currentTime}`);
  }
  const now = new Map(animations);
  /** @param {Element} element @param {string} state */
  const add = (element, state) => now.set(element, (now.get(element) ?? "") + state);
  for (const tag of ["input", "select", "textarea", "img"])
    for (const element of document.querySelectorAll(tag)) add(element, contentState(element));
  for (const css of STATE_SELECTORS) for (const element of document.querySelectorAll(css)) add(element, css);
  const focused = document.activeElement;
  if (focused) add(focused, `focused ${focused.matches(":focus-visible")}`);
  return now;
}

/** Prepares for a walk of the page. Returns whether it is one whose chunks can be kept. */
export function checkChunks() {
  const elements = document.getElementsByTagName("*").length;
  const css = elements >= MIN_ELEMENTS ? readSheets(CSS_CHARACTERS_PER_ELEMENT * elements) : null;
  if (!css) {
    forgetChunks();
    return false;
  }
  if (!dependencies || css.text !== sheetsText) {
    [dependencies, sheetsText] = [new StyleDependencies(css.sheets), css.text];
    forgetChunks();
  }
  const environmentBefore = environment;
  environment = environmentNow([...dependencies.mediaQueries]);
  if (environment !== environmentBefore || dependencies.usesCustomStates) forgetChunks();
  noteMutations(observer.takeRecords());
  observer.observe(document, { subtree: true, childList: true, characterData: true, attributeOldValue: true });
  addEventListener("scroll", noteScroll, true);

  const statesBefore = states;
  states = statesNow();
  for (const [element, state] of states) if (statesBefore.get(element) !== state) noteChangedNode(element);
  for (const element of statesBefore.keys()) if (!states.has(element)) noteChangedNode(element);
  dropChunksOfSplitLabels();
  return true;
}

/** A control's name and its label's text depend on each other, so neither is kept unless one chunk has both. */
export function dropChunksOfSplitLabels() {
  // A list of selectors would take several times as long.
  const linked = hasChunks ? ["label", "[aria-labelledby]"].flatMap((css) => [...document.querySelectorAll(css)]) : [];
  for (const element of linked) {
    const own = chunkAround(element);
    for (const other of [...referencedBy(element, "for"), ...referencedBy(element, "aria-labelledby")]) {
      const others = chunkAround(other);
      if (others !== own) [own, others].forEach(dropChunk);
    }
  }
}

/** Drops the chunks that hold a changed node, or stand where it can affect them. */
export function dropChangedChunks() {
  surroundings.clear();
  /** @type {Set<Node>} */
  const affected = new Set();
  for (const node of changedNodes)
    for (let step = /** @type {Node | null} */ (node); step && !affected.has(step); step = step.parentNode)
      affected.add(step);
  changedNodes.clear();
  /** @type {Set<Element>} */
  const parents = new Set();
  /** Those in which any child may have been restyled. @type {Set<Element>} */
  const restyled = new Set();
  for (const node of affected) {
    dropChunk(chunkOf(node));
    if (node instanceof Element) outdateTableOfHeader(node);
    const parent = node.parentElement;
    if (!parent || !versions.has(parent)) continue;
    parents.add(parent);
    dropChunksBeside(/** @type {Element | Text} */ (node));
    if (node instanceof Element && dependencies && node.matches(dependencies.beforeSiblingsCss)) restyled.add(parent);
  }
  for (const parent of dependencies?.countingSiblings.size ? parents : [])
    if (parent.querySelector(`:scope > ${dependencies?.countingSiblingsCss}`)) restyled.add(parent);
  // For a child that holds chunks of its own, `surroundingsOf` tells whether a selector's match has changed.
  for (const parent of restyled)
    for (let child = parent.firstElementChild; child; child = child.nextElementSibling) dropChunk(chunkOf(child));
}

/** @param {Element | Text} node */
function dropChunksBeside(node) {
  for (const side of /** @type {const} */ (["previousElementSibling", "nextElementSibling"])) {
    let sibling = side === "previousElementSibling" ? node.previousElementSibling : node.nextElementSibling;
    for (let steps = 0; sibling && steps < NEAR_SIBLINGS; sibling = sibling[side], steps++) dropChunk(chunkOf(sibling));
  }
}

/** A field in a cell may be named by its column's header, and a column may be hidden as a whole.
 * @param {Element} element */
function outdateTableOfHeader(element) {
  if (!element.matches(`${HEADER_CSS},colgroup`)) return;
  const table = element.closest("table,[role=grid],[role=table],[role=treegrid]");
  const isInHeaderRow = table?.querySelector(HEADER_CSS)?.parentElement === element.parentElement;
  if (isInHeaderRow || element.localName === "colgroup") outdateAllUnder(table);
}

/** All that the children of an element inherit from it and its ancestors, as a number that differs if that may have
 * changed. Null in or around a shadow root, whose changes are not followed.
 * @param {Element} element @returns {number | null} */
export function surroundingsOf(element) {
  const unknown = [];
  let step = /** @type {Element | null} */ (element);
  for (; step && !surroundings.has(step); step = step.parentElement) unknown.push(step);
  let version = step ? (surroundings.get(step) ?? null) : 0;
  for (const each of unknown.reverse()) {
    if (shadowOf(each) || each.parentNode instanceof ShadowRoot) version = null;
    if (version !== null) version = currentVersion(each, version);
    surroundings.set(each, version);
  }
  return version;
}

/** An element's number in `versions`, which is renewed if it or its parent has changed.
 * @param {Element} element @param {number} parentVersion */
function currentVersion(element, parentVersion) {
  const attributes = element.getAttributeNames().map((name) => `${name}=${element.getAttribute(name)}`);
  const { containerType } = getComputedStyle(element);
  const description = JSON.stringify([
    parentVersion,
    attributes,
    dependencies?.matchedBy(element),
    animations.get(element),
    containerType !== "normal" && element.clientWidth,
    containerType !== "normal" && containerType !== "inline-size" && [element.clientHeight, element.scrollTop],
  ]);
  if (descriptions.get(element) !== description) versions.set(element, ++lastVersion);
  descriptions.set(element, description);
  return /** @type {number} */ (versions.get(element));
}
