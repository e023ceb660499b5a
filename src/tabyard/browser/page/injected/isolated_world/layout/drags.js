// The points at which a drag starts and ends, and whether a row landed where it was meant to.

import { elementAt, isWithin, overlap, PageScriptError, queryDeep, tagOf, viewportRect } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { hasArea } from "../element_visibility.js";
import { nextFrame } from "../settle.js";
import { hitTest } from "./click_point.js";
import { gripOf, rowOf, rowsInOrder, rowText, runsSideways } from "./list_rows.js";
import { reveal } from "./scroll_into_view.js";

/** Native drop targets go by the pointer, and may keep all but a row's very edge for "onto". */
const NATIVE_INSET_PX = 3;
/** Lists that follow the pointer go by the dragged row's centre, which must stay nearest to the row aimed at. */
const INSET_SHARE = 0.2;

/** A row, with what finds it again if the page draws it anew. @typedef {{row: Element, text: string, place: string}} KnownRow */

/** The latest drag to a place beside a row. `source` is null if that is in another frame.
 * @type {{source: KnownRow | null, anchor: KnownRow, isBefore: boolean, rows: Element[]}} */
let move;

/** The point on the grip of an element's row, or null. The pointer should be on the row, as a grip may show only then.
 * @param {number} id */
export async function gripPoint(id) {
  await nextFrame();
  const grip = gripOf(elementOf(id));
  const point = grip && hitTest(grip, false).point;
  return point && isWithin(elementAt(point.x, point.y), grip) ? point : null;
}

/** The part of an element that is in the viewport, once it has been scrolled to. @param {Element} element */
async function partInSight(element) {
  reveal(element, "nearest");
  await nextFrame();
  const part = overlap(element.getBoundingClientRect(), viewportRect());
  if (!hasArea(part)) throw new PageScriptError("offscreen");
  return part;
}

/** @param {number} id */
export async function dropPoint(id) {
  const { left, top, right, bottom } = await partInSight(elementOf(id));
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}

/** @param {number} id @returns {KnownRow} */
function knownRow(id) {
  const row = rowOf(elementOf(id));
  return { row, text: rowText(row), place: placeOf(row) };
}

/** Where a row is: in which element of the page, and after how many rows. @param {Element} row */
function placeOf(row) {
  const indexes = [rowsInOrder(row).indexOf(row)];
  for (let step = row.parentElement; step?.parentElement; step = step.parentElement)
    indexes.push([...step.parentElement.children].indexOf(step));
  return indexes.join();
}

/** Takes note of the rows before a drag changes them. Returns whether the source is "itself" or "placed" already.
 * @param {number} anchorId @param {string} side "before" or "after" @param {number | null} sourceId */
export function planMove(anchorId, side, sourceId) {
  const anchor = knownRow(anchorId);
  const source = sourceId === null ? null : knownRow(sourceId);
  move = { source, anchor, isBefore: side === "before", rows: rowsInOrder(anchor.row) };
  if (source?.row === anchor.row) return "itself";
  return source && neighbourAtGap(move.rows, anchor.row) === source.row ? "placed" : "";
}

/** The row on the other side of the gap that the move aims at. @param {Element[]} rows @param {Element} anchor */
const neighbourAtGap = (rows, anchor) => rows[rows.indexOf(anchor) + (move.isBefore ? -1 : 1)];

/** A point at the gap that `planMove` was given. Of the two rows there, it is on the one that is nearer to the source.
 * That suits lists in which a row takes the place of the one under it, and those that go by which half is under it.
 * @param {boolean} isNative @param {boolean} usesOtherRow
 * @param {{x: number, y: number} | null} start where the source was taken, if in this frame */
export async function gapPoint(isNative, usesOtherRow, start) {
  const { source, anchor, isBefore, rows } = move;
  const neighbour = neighbourAtGap(rows, anchor.row);
  const from = source ? rows.indexOf(source.row) : -1;
  const comesFromGapSide = from >= 0 && from < rows.indexOf(anchor.row) === isBefore;
  // In a tree, the neighbour may be on another level.
  const isTree = anchor.row.matches("[role=treeitem],[aria-level]") && !anchor.row.matches("[role=grid] *");
  const usesNeighbour = neighbour?.isConnected && !isTree && comesFromGapSide !== usesOtherRow;
  const row = usesNeighbour ? neighbour : anchor.row;
  if (!row.isConnected) throw new PageScriptError("gone");
  const { left, top, right, bottom } = await partInSight(row);
  const isAtStart = usesNeighbour ? !isBefore : isBefore;
  /** @param {number} low @param {number} high @param {boolean} isAtLow */
  const nearEdge = (low, high, isAtLow) => {
    const inset = isNative ? NATIVE_INSET_PX : (high - low) * INSET_SHARE;
    return isAtLow ? low + inset : high - inset;
  };
  /** A move across the list would indent a row of a tree. @param {number} low @param {number} high @param {number} [at] */
  const inLine = (low, high, at) => (at !== undefined && at > low && at < high ? at : (low + high) / 2);
  if (!runsSideways(row)) return { x: inLine(left, right, start?.x), y: nearEdge(top, bottom, isAtStart) };
  const isAtLeft = isAtStart !== (getComputedStyle(row).direction === "rtl");
  return { x: nearEdge(left, right, isAtLeft), y: inLine(top, bottom, start?.y) };
}

/** Rows may be numbered by their place. @param {string} text */
const withoutPlace = (text) => text.replace(/^\W*\d+\W+(?=\p{L})/u, "");

/** @param {KnownRow} known */
function foundAgain({ row, text }) {
  /** @param {Element} other */
  const isSame = (other) => withoutPlace(rowText(other)) === withoutPlace(text) && other.checkVisibility();
  if (row.isConnected && isSame(row)) return row;
  const alike = queryDeep(CSS.escape(tagOf(row))).filter(
    (other) => other.role === row.role && other.classList[0] === row.classList[0] && isSame(other),
  );
  return alike.find((outer) => alike.every((inner) => outer.contains(inner))) ?? null;
}

/** Where the source of `planMove` is now: "placed"; "unmoved"; "near", if it came to the anchor's other side or one
 * row short; "elsewhere"; or "unknown". */
export function landing() {
  const anchor = foundAgain(move.anchor);
  if (!anchor || !move.source?.text) return "unknown";
  const rows = rowsInOrder(anchor);
  const wanted = withoutPlace(move.source.text);
  const gap = rows.indexOf(anchor) + (move.isBefore ? -1 : 1);
  /** A palette's item may be drawn with more in the list. @param {Element | undefined} row */
  const isSource = (row) =>
    row && (withoutPlace(rowText(row)) === wanted || (!move.rows.includes(row) && rowText(row).startsWith(wanted)));
  if (isSource(rows[gap])) return "placed";
  const source = foundAgain(move.source);
  if (!source) return "unknown";
  if (placeOf(source) === move.source.place) return "unmoved";
  const at = rows.indexOf(source);
  return at >= 0 && Math.abs(at - gap) <= 2 ? "near" : "elsewhere";
}

export const windowSize = () => [innerWidth, innerHeight];
