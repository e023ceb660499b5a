// Page snapshots, as browser/page/snapshotter.py asks for them.

import { noteClickListener } from "./clickables.js";
import { controlRole } from "./controls.js";
import { nearest, queryDeep } from "./dom.js";
import { verifiedElement } from "./element_refs.js";
import { masked } from "./masked_text.js";
import { addClosedRoot, noteChange } from "./page_changes.js";
import { changesSince } from "./snapshot_changes.js";
import {
  currentWalk,
  lacksSlots,
  latestWalk,
  noteCheckedHosts,
  setLacksSlots,
  walkPage,
  walkScope,
} from "./walk_cache.js";

const MAX_SUSPECTS = 300;
const MAX_SUSPECTS_OF_A_PAGE = 20_000;
const MIN_LINES_FOR_CHANGES = 300;

/** The elements of the boxes in the latest snapshot that Python was given. @type {Element[]} */
let sentBoxElements = [];
/** The large walks that Python may hold. @type {Walk[]} */
let sentWalks = [];

/** @param {number} box */
export const sentBoxElement = (box) => sentBoxElements[box] ?? null;

/** The part of a walk that is sent to Python. @param {Walk} walk */
function snapshotOf(walk) {
  const { serial, lines, boxes, boxElements, suspects, doubts, veiled, hollow, isPartlyReused, wantsSheets } = walk;
  sentBoxElements = boxElements;
  const type = document.contentType;
  const isPlainText = !/html|svg|^image/.test(type) && document.body?.firstElementChild?.localName === "pre";
  const text = isPlainText ? masked(document.body.firstElementChild?.textContent ?? "") : null;
  return {
    serial,
    title: masked(document.title),
    contentType: type,
    // The browser adds controls of its own around plain text and JSON.
    lines: text === null ? lines : [{ box: -1, kind: "pre", parts: [text] }],
    boxes,
    suspects: suspects.length,
    doubts,
    veiled,
    hollow,
    isPartlyReused,
    wantsSheets,
  };
}

/** The page's snapshot, or null if the caller's is still current.
 * @param {number | null} held the serial of the walk that the caller holds
 * @param {"noticed" | "changed" | "whole"} extent "noticed" walks only after a mutation or an event */
export function readPage(held, extent) {
  const walk = extent === "noticed" ? currentWalk() : walkPage(extent);
  if (walk.serial === held) return null;
  const base = sentWalks.find(({ serial }) => serial === held);
  const isLarge = walk.lines.length >= MIN_LINES_FOR_CHANGES;
  // The caller may ask again without taking this one.
  sentWalks = isLarge ? [walk, ...(base ? [base] : [])] : [];
  const snapshot = snapshotOf(walk);
  return base && isLarge && snapshot.lines === walk.lines ? { ...snapshot, ...changesSince(base, walk) } : snapshot;
}

/** A snapshot of one element, or of the table that it is in. @param {number} id @param {boolean} asTable */
export function readScope(id, asTable) {
  const element = verifiedElement(id);
  if (!asTable) return snapshotOf(walkScope(element, false));
  const tableCss = "table,[role=table],[role=grid],[role=treegrid]";
  const isTable = (/** @type {Element} */ step) => step.matches(tableCss);
  const holdsTable = !isTable(element) && queryDeep(tableCss, element).length > 0;
  const table = holdsTable ? null : nearest(element, isTable);
  return snapshotOf(walkScope(table ?? element, table !== null));
}

/** Compares the debugger's count of slots with this world's. Returns whether some are in roots that it does not know.
 * @param {number} count */
export function expectSlots(count) {
  setLacksSlots(queryDeep("slot").length < count);
  return lacksSlots;
}

/** The elements that Python should ask the debugger about, since they may have a closed shadow root. */
export function takeSuspects() {
  const suspects = (latestWalk?.suspects ?? []).splice(0, lacksSlots ? MAX_SUSPECTS_OF_A_PAGE : MAX_SUSPECTS);
  noteCheckedHosts(suspects);
  return suspects;
}

/** Records the closed shadow roots and the elements with click listeners that the debugger found.
 * Returns whether the snapshot would now differ. @param {Node[]} nodes */
export function adopt(nodes) {
  let matters = false;
  for (const node of nodes) {
    if (node.ownerDocument !== document) continue;
    if (node instanceof ShadowRoot) addClosedRoot(node);
    else if (node instanceof Element) noteClickListener(node);
    matters ||=
      node instanceof ShadowRoot ||
      (node instanceof Element && !controlRole(node) && !node.matches("html,body") && node.checkVisibility());
  }
  if (matters) noteChange();
  return matters;
}
