// Where a table or list scrolls, and whether it is virtual: whether it leaves room for rows that it has not drawn.

import { NEVER_DRAWN, isWithin, nearest, parentOf, queryDeep, tagOf } from "../dom.js";
import { drawnRows, hasContent, hasText, layoutOf } from "./drawn_rows.js";
import { isScrollable, scrollsTheViewport } from "./visibility.js";

/** @import { DrawnRow, RowLayout } from "./drawn_rows.js" */
/** `pane` scrolls the rows, and `sidePane` the columns. `room` is the element whose height is meant for rows.
 * @typedef {{root: Element, layout: RowLayout, pane: Element, sidePane: Element | null, room: Element}} RowArea */

// A box that hides less than this of its content is only trimmed.
const MIN_HIDDEN_PX = 60;
const MIN_ITEMS = 3;

export const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** Whether an element can be scrolled: by its bars, or by a script that draws bars of its own.
 * @param {Element} element @param {boolean} sideways */
export function isPane(element, sideways) {
  const spare = sideways ? element.scrollWidth - element.clientWidth : element.scrollHeight - element.clientHeight;
  if (spare <= 1 || scrollsTheViewport(element)) return false;
  const overflow = getComputedStyle(element)[sideways ? "overflowX" : "overflowY"];
  return isScrollable(overflow) || (overflow === "hidden" && spare > MIN_HIDDEN_PX);
}

/** The part of a pane that is in sight. @param {Element} pane @returns {Rect} */
export function sightOf(pane) {
  const { left, top } = pane === pageScroller() ? { left: 0, top: 0 } : pane.getBoundingClientRect();
  return { left, top, right: left + pane.clientWidth, bottom: top + pane.clientHeight };
}

/** @param {Element} element */
function standsAlone(element) {
  /** @param {Node} node */
  const isOtherText = (node) =>
    node !== element &&
    (node instanceof Text || (node instanceof Element && !NEVER_DRAWN.has(tagOf(node)))) &&
    hasText(node);
  return ![...(element.parentNode?.childNodes ?? [])].some(isOtherText);
}

/** @param {Element} root @param {Element} pane */
function roomAround(root, pane) {
  if (isWithin(pane, root)) return pane;
  /** @param {Element} step */
  const isRoom = (step) => step === pane || parentOf(step) === document.body || !standsAlone(step);
  return nearest(root, isRoom) ?? root;
}

/** @param {Element} root @param {RowLayout} layout @param {DrawnRow[]} rows @returns {RowArea | null} */
export function areaOf(root, layout, rows) {
  const body = rows.filter((row) => row.part === "body");
  if (!body.length) return null;
  // Frozen columns may be in a pane of their own, which has fewer cells.
  const widest = body.reduce((best, row) => (row.cells.length > best.cells.length ? row : best));
  const start = parentOf(widest.element);
  const pane = nearest(start, (step) => isPane(step, false)) ?? pageScroller();
  const page = pageScroller().scrollWidth > pageScroller().clientWidth ? pageScroller() : null;
  const sidePane =
    nearest(start, (step) => isPane(step, true) && isScrollable(getComputedStyle(step).overflowX)) ?? page;
  return { root, layout, pane, sidePane, room: roomAround(root, pane) };
}

/** The top and bottom of the room for rows, in the viewport's coordinates. @param {RowArea} area */
export function roomOf({ room, pane }) {
  if (room !== pane) return room.getBoundingClientRect();
  const top = sightOf(pane).top - pane.scrollTop;
  return { top, bottom: top + pane.scrollHeight };
}

/** How much room has no rows, above and below those that are drawn, and how high a row is.
 * @param {RowArea} area @param {DrawnRow[]} rows */
export function blankSpace(area, rows) {
  const body = rows.filter((row) => row.part === "body").map((row) => row.box);
  /** @param {DrawnRow["part"]} part */
  const heightOf = (part) => {
    const boxes = rows.filter((row) => row.part === part && isWithin(row.element, area.room)).map((row) => row.box);
    return [...new Map(boxes.map((box) => [box.top, box.height])).values()].reduce((sum, height) => sum + height, 0);
  };
  const room = roomOf(area);
  const caption = area.root.querySelector(":scope > caption")?.getBoundingClientRect().height ?? 0;
  return {
    above: body.reduce((top, box) => Math.min(top, box.top), room.bottom) - room.top - heightOf("head") - caption,
    below: room.bottom - body.reduce((bottom, box) => Math.max(bottom, box.bottom), room.top) - heightOf("foot"),
    rowHeight: body.reduce((sum, box) => sum + box.height, 0) / (body.length || 1),
  };
}

/** @param {RowArea} area @param {DrawnRow[]} rows */
export function hasUndrawnRows(area, rows) {
  const { above, below, rowHeight } = blankSpace(area, rows);
  const isPlaced = rows.some((row, n) => n < MIN_ITEMS && getComputedStyle(row.element).position === "absolute");
  // A page often gives a short list a whole screen.
  const allowed = area.room === area.pane || isPlaced ? 0.9 * rowHeight : area.pane.clientHeight;
  return area.pane.scrollHeight > area.pane.clientHeight && Math.max(above, below) > allowed;
}

/** Where a cell lies along its row, from the start of the pane's content. A sticky cell is before or after all others.
 * @param {Element} cell @param {Element | null} sidePane */
export function spanOf(cell, sidePane) {
  const pane = sidePane ?? pageScroller();
  const [box, sight] = [cell.getBoundingClientRect(), sightOf(pane)];
  const style = getComputedStyle(cell);
  const inSight = style.direction === "rtl" ? sight.right - box.right : box.left - sight.left;
  const isSticky = style.position === "sticky" && (style.left !== "auto" || style.right !== "auto");
  let start = inSight + Math.abs(pane.scrollLeft);
  if (isSticky) start = inSight + (style.insetInlineStart === "auto" ? pane.scrollWidth : -pane.scrollWidth);
  return { start, end: start + box.width, isSticky };
}

/** The stretch of the pane's width in which cells are drawn. @param {RowArea} area @param {DrawnRow[]} rows */
export function drawnWidth({ sidePane, layout }, rows) {
  const body = rows.filter((row) => row.part === "body");
  const sample = layout === "cells" ? body : body.slice(0, MIN_ITEMS).concat(body[body.length >> 1] ?? []);
  const spans = sample
    .flatMap((row) => row.cells.filter((cell) => hasContent(cell) || cell.hasAttribute("aria-colindex")))
    .map((cell) => spanOf(cell, sidePane))
    .filter((span) => !span.isSticky);
  return { start: Math.min(...spans.map((span) => span.start)), end: Math.max(0, ...spans.map((span) => span.end)) };
}

/** @param {RowArea} area @param {DrawnRow[]} rows */
export function hasUndrawnColumns(area, rows) {
  const { sidePane, root, layout } = area;
  if (!sidePane || layout === "cards") return false;
  const { start, end } = drawnWidth(area, rows);
  const isOwnPane = isWithin(sidePane, root) || sidePane === area.room;
  const width = isOwnPane ? sidePane.scrollWidth : root.getBoundingClientRect().width;
  return end > 0 && width - (end - start) > MIN_HIDDEN_PX;
}

/** The largest list in an element that leaves a screen or more undrawn. @param {Element} scope */
export function findVirtualList(scope) {
  /** @type {RowArea | null} */
  let best = null;
  for (const root of [scope, ...queryDeep("*", scope)]) {
    if (root.childElementCount < MIN_ITEMS || root.closest("nav,aside,svg,select,table,[contenteditable]")) continue;
    const pane = nearest(root, (step) => isPane(step, false)) ?? pageScroller();
    const { top, bottom } = roomOf({ root, layout: "cards", pane, sidePane: null, room: roomAround(root, pane) });
    if (bottom - top <= pane.clientHeight) continue;
    const layout = layoutOf(root);
    const rows = drawnRows(root, layout);
    const area = rows.length >= MIN_ITEMS && areaOf(root, layout, rows);
    if (!area || !hasUndrawnRows(area, rows)) continue;
    const { above, below } = blankSpace(area, rows);
    if (above + below >= pane.clientHeight && (!best || sizeOf(area.room) > sizeOf(best.room))) best = area;
  }
  return best;
}

/** @param {Element} element */
export const sizeOf = (element) => element.scrollWidth * element.scrollHeight;
