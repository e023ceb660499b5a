// The cache of the latest walk, which is kept until the page changes.

import { noteWalk } from "./change_origins.js";
import { afterTransitions } from "#variant/looks.js";
import { childVisibility, walkVisibleContent } from "#variant/visibility.js";
import { labelsByRoot } from "./accessible_names.js";
import { forgetChunks, hasChunks } from "./chunk_store.js";
import { addClickableCells } from "./clickable_cells.js";
import { addClearIcons } from "./clickables.js";
import { cutTexts, rootsUnder } from "./dom.js";
import { assignIds, describeElement } from "./element_refs.js";
import { inferStates } from "./inferred_states.js";
import { forgetMaskedNodes, hasMasks, maskNodes, textNodesIn } from "./masked_text.js";
import {
  changedSinceWalk,
  listenForChanges,
  mutations,
  noteChange,
  setChangedSinceWalk,
  watchForChanges,
} from "./page_changes.js";
import { WalkedVisibility } from "./walked_visibility.js";
import { MAX_ELEMENTS, tooManyElements, Walker } from "./walker.js";

/** @type {Walk | null} */
export let latestWalk = null;
/** The visibility of each element that the latest walk entered. @type {WalkedVisibility} */
export let walkedVisibility = new WalkedVisibility(visibilityInside);
/** The shadow roots that the latest walk entered. @type {ShadowRoot[]} */
export const walkedRoots = [];
/** Elements that the debugger has been asked about already. @type {WeakSet<Element>} */
export const checkedHosts = new WeakSet();
export let hasCheckedHosts = false;
/** Whether the page is known to have a closed shadow root that has not been found. */
export let lacksSlots = false;

/** @param {Element} element @param {Visibility} outer */
function visibilityInside(element, outer) {
  const style = getComputedStyle(element);
  return childVisibility(element, style, style.display, outer);
}

/** @param {boolean} isLacking */
export function setLacksSlots(isLacking) {
  lacksSlots = isLacking;
}

/** @param {Element[]} hosts */
export function noteCheckedHosts(hosts) {
  for (const host of hosts) checkedHosts.add(host);
  hasCheckedHosts = true;
  lacksSlots = false;
}

/** Finds the text nodes that hold a secret, or a part of one. */
export function maskMarkup() {
  for (const root of rootsUnder(document)) maskNodes(textNodesIn(root));
}

function walkAnew() {
  const mayKeepChunks = !hasMasks() && !lacksSlots;
  if (!mayKeepChunks) forgetChunks();
  walkedVisibility = new WalkedVisibility(visibilityInside);
  labelsByRoot.clear();
  // A chunk that is kept may have one of these.
  if (!hasChunks) cutTexts.clear();
  return completed(walkVisibleContent(mayKeepChunks));
}

/** Adds what can be told only once all of a walk's controls are known. @param {Walk} walk */
function completed(walk) {
  addClickableCells(walk);
  addClearIcons(walk);
  afterTransitions(() => inferStates(walk));
  return walk;
}

/** @param {() => Walk} read */
function walkWithMasks(read) {
  forgetMaskedNodes();
  maskMarkup();
  const walk = read();
  // Hidden text may stand between the parts of a secret, and slots may bring them together.
  return maskNodes(walk.texts.map(({ node }) => node)) ? read() : walk;
}

/** Runs a walk of some elements, without first walking the page. Its controls get no ids. @param {() => Walk} read */
export function walkApart(read) {
  forgetChunks();
  walkedVisibility = new WalkedVisibility(visibilityInside);
  labelsByRoot.clear();
  cutTexts.clear();
  noteChange();
  return hasMasks() ? walkWithMasks(read) : read();
}

/** @param {"whole" | "changed"} extent "changed" reuses the chunks of a large page that are as they were */
export function walkPage(extent) {
  if (extent === "whole") forgetChunks();
  mutations.disconnect();
  setChangedSinceWalk(true);
  if (document.getElementsByTagName("*").length > MAX_ELEMENTS) throw tooManyElements();
  const walk = hasMasks() ? walkWithMasks(walkAnew) : walkAnew();
  assignIds(walk.controls);
  watchForChanges(document);
  listenForChanges();
  setChangedSinceWalk(false);
  noteWalk();
  return (latestWalk = walk);
}

/** The latest walk, unless the page has changed since. */
export function currentWalk() {
  if (mutations.takeRecords().length) noteChange();
  return changedSinceWalk || !latestWalk ? walkPage("changed") : latestWalk;
}

/** @param {Element} scope @param {boolean} asTable */
export function walkScope(scope, asTable) {
  const page = currentWalk();
  const walk = completed(new Walker(scope, asTable).run());
  for (const { element, control } of walk.controls.values())
    control.id = (page.controls.get(element)?.control ?? describeElement(element)).id;
  return walk;
}
