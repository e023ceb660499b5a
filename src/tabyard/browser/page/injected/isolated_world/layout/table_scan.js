// Reads a table or list at one scroll position after another, as browser/page/table_scan.py asks.

import { isWithin, nearest, PageScriptError, parentOf, tagOf } from "../dom.js";
import { EVERYWHERE, hasArea } from "../element_visibility.js";
import { mergeParts } from "../line_writer.js";
import { forgetBriefTexts } from "../brief_texts.js";
import { nextFrame } from "../settle.js";
import { sentBoxElement } from "../snapshot.js";
import { walkApart } from "../walk_cache.js";
import { Walker } from "../walker.js";
import { CELL_CSS, drawnRows, hasContent, headerAbove, headerRow, layoutOf, statedIndex } from "./drawn_rows.js";
import { areaOf, blankSpace, drawnWidth, findVirtualList, hasUndrawnColumns, hasUndrawnRows } from "./row_panes.js";
import { isPane, pageScroller, roomOf, sightOf, sizeOf, spanOf } from "./row_panes.js";
import { childVisibility, isScrollable, pageVisibility } from "./visibility.js";

/** @import { DrawnRow } from "./drawn_rows.js" */
/** @import { RowArea } from "./row_panes.js" */

const DRAW_MS = 800;
// A grid with live values never stops changing.
const MAX_BUSY_FRAMES = 8;
const MAX_HOLDERS = 100;
const MIN_CELL_PX = 4;
const ROWS_KEPT_ABOVE = 2;
const HEADER_TO_BODY_LEVELS = 3;

/** @type {{area: RowArea, header: Element | null, sweeps: boolean, last: Element} | null} */
let scan = null;
/** Where each pane was before it was first scrolled. @type {Map<Element, {top: number, left: number}>} */
const positions = new Map();

function currentScan() {
  if (!scan?.area.root.isConnected) throw new PageScriptError("gone");
  return scan;
}

/** @param {Element} pane @param {ScrollToOptions} position */
function scrollPaneTo(pane, position) {
  if (!positions.has(pane)) positions.set(pane, { top: pane.scrollTop, left: pane.scrollLeft });
  pane.scrollTo({ ...position, behavior: "instant" });
}

/** The rows of plain boxes that stand under a table's headers. @param {Element} table @param {Element} around */
function rowsUnder(table, around) {
  for (const root of [...around.querySelectorAll("*")].filter((each) => !each.closest("table")).slice(0, MAX_HOLDERS)) {
    const layout = root.childElementCount && hasContent(root) && !root.contains(table) ? layoutOf(root) : "cards";
    const rows = layout === "rows" ? drawnRows(root, layout) : [];
    // A wrapper of the one holder of a single row is laid out as that row is.
    const isWrapper = rows.length === 1 && rows[0].element.childElementCount === 1;
    if (rows.length && !isWrapper && isWithin(headerAbove(root, rows[0].cells), table))
      return areaOf(root, layout, rows);
  }
  return null;
}

/** @param {Element | null} element @param {Element | null} scope where to look for a virtual list that is larger */
function chooseArea(element, scope) {
  const layout = element && layoutOf(element);
  const own = element && layout && areaOf(element, layout, drawnRows(element, layout));
  if (element && !own) {
    // A table that has only headers may belong to rows that are plain boxes.
    let around = element;
    for (let level = 0; level < HEADER_TO_BODY_LEVELS; level++) {
      around = parentOf(around) ?? around;
      const body = rowsUnder(element, around);
      if (body) return body;
    }
  }
  const found = scope && findVirtualList(scope);
  return found && (!own || isWithin(own.root, found.root) || sizeOf(found.room) > sizeOf(own.room)) ? found : own;
}

/** Prepares to read the table or list in a box of the latest snapshot. Returns null if there are no rows.
 * @param {number | null} box @param {number | null} scopeBox the box in which a virtual list may be taken instead */
export function beginScan(box, scopeBox) {
  const area = chooseArea(
    box === null ? null : sentBoxElement(box),
    scopeBox === null ? null : sentBoxElement(scopeBox),
  );
  scan = null;
  if (!area) return null;
  const { root, layout, pane } = area;
  const rows = drawnRows(root, layout);
  const body = rows.filter((row) => row.part === "body");
  const hasHead = rows.some((row) => row.part === "head");
  const firstLine = body.filter((row) => row.box.top === body[0].box.top);
  const firstCells = layout === "cells" ? firstLine.map((row) => row.element) : body[0].cells;
  const header = hasHead || layout === "cards" ? null : headerAbove(root, firstCells);
  const sweeps = hasUndrawnColumns(area, rows);
  scan = { area, header, sweeps, last: body[body.length - 1].element };
  const isVirtual = hasUndrawnRows(area, rows) || (sweeps && (layout !== "marked" || hasSpareWidth(area, rows)));
  const headings = header ?? rows.find((row) => row.part === "head")?.element ?? null;
  // A header that a script scrolls along with the rows hides the names that are out of sight.
  const headerPane = area.sidePane && nearest(headings, (step) => isPane(step, true));
  const isHeaderCut = Boolean(headerPane && !isWithin(body[0].element, headerPane));
  return {
    needsScan: isVirtual || isHeaderCut || (layout === "rows" && headings !== null),
    hasCards: layout === "cards",
    sweeps,
    start: Math.max(0, roomOf(area).top - sightOf(pane).top + pane.scrollTop - pane.clientHeight / 4),
    statedItems: Number(body[0].element.getAttribute("aria-setsize")) || 0,
  };
}

/** Whether a table's own markup leaves room for columns. Empty or sticky cells alone do not.
 * @param {RowArea} area @param {DrawnRow[]} rows */
function hasSpareWidth({ root }, rows) {
  if (root.hasAttribute("aria-colcount") || tagOf(root) !== "table") return true;
  const { cells, box } = rows.find((row) => row.part === "head") ?? rows[0];
  const filled = cells.filter(hasContent).reduce((sum, cell) => sum + cell.getBoundingClientRect().width, 0);
  return box.width - filled > box.width / cells.length;
}

/** Whether rows, and columns, are drawn in all of the pane that is in sight. */
function isSightFilled() {
  const { area, sweeps } = currentScan();
  const rows = drawnRows(area.root, area.layout);
  const [sight, room] = [sightOf(area.pane), roomOf(area)];
  const [top, bottom] = [Math.max(sight.top, room.top), Math.min(sight.bottom, room.bottom)];
  const third = (bottom - top) / 3;
  /** @param {number} from @param {number} to */
  const hasRowIn = (from, to) => rows.some(({ part, box }) => part === "body" && box.bottom > from && box.top < to);
  if (!hasRowIn(top, top + third) || !hasRowIn(bottom - third, bottom)) return false;
  if (!sweeps || !area.sidePane) return true;
  return drawnWidth(area, rows).end > Math.abs(area.sidePane.scrollLeft) + 0.6 * area.sidePane.clientWidth;
}

/** @param {number} changeMs how long to wait for the rows to change first, where they were placeholders */
async function untilDrawn(changeMs) {
  let changes = 0;
  const observer = new MutationObserver(() => changes++);
  observer.observe(currentScan().area.root, { subtree: true, childList: true, characterData: true });
  try {
    const changeEnds = performance.now() + changeMs;
    // The page hears of a scroll in the next frame.
    do await nextFrame();
    while (!changes && performance.now() < changeEnds);
    const ends = performance.now() + DRAW_MS;
    for (let frames = 0; performance.now() < ends; frames++) {
      changes = 0;
      await nextFrame();
      if ((!changes || frames >= MAX_BUSY_FRAMES) && isSightFilled()) return;
    }
  } finally {
    observer.disconnect();
  }
}

/** Gives the visibility around a cell or card as it is once scrolled to: no pane cuts it off, but its own box does. */
function visibilityOnceScrolledTo() {
  /** @type {Map<Element | null, Visibility>} */
  const known = new Map([[/** @type {Element | null} */ (null), pageVisibility()]]);
  /** @param {Element | null} element @returns {Visibility} */
  function of(element) {
    let visibility = known.get(element);
    if (!visibility) {
      const style = getComputedStyle(/** @type {Element} */ (element));
      visibility = childVisibility(
        /** @type {Element} */ (element),
        style,
        style.display,
        of(element && parentOf(element)),
      );
      if (hasArea(visibility.clip))
        Object.assign(visibility, { clip: EVERYWHERE, absoluteClip: EVERYWHERE, inPane: true });
      known.set(element, visibility);
    }
    return visibility;
  }
  return (/** @type {Element} */ element) => {
    const outer = of(parentOf(element));
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const clip = hasArea(outer.clip) ? { left, top, right, bottom } : outer.clip;
    return { ...outer, clip, absoluteClip: clip };
  };
}

/** A spacer for columns that are not drawn, where there are none. @param {Element} cell */
const isCollapsedSpacer = (cell) => !cell.hasChildNodes() && cell.getBoundingClientRect().width < MIN_CELL_PX;

/** The column that the body states under a header. Some grids number only the headers that are drawn.
 * @param {Element} header @param {Element[]} headers all of its row @param {DrawnRow[]} rows */
function columnUnder(header, headers, rows) {
  const alike = rows.find(({ part, cells }) => part === "body" && cells.length === headers.length);
  const below = alike?.cells[headers.indexOf(header)];
  const isUnder = below && Math.abs(below.getBoundingClientRect().left - header.getBoundingClientRect().left) < 2;
  return isUnder ? Number(below.getAttribute("aria-colindex")) : 0;
}

/** Walks rows. Each line gets the `place` of its row. @param {DrawnRow[]} rows @param {RowArea} area */
function walkRows(rows, { root, layout, pane, sidePane }) {
  const walker = new Walker(root, false);
  const { lines } = walker.walk;
  const visibilityAround = visibilityOnceScrolledTo();
  const origin = sightOf(pane).top - pane.scrollTop;
  /** @type {WalkContext} */
  const context = {
    box: null,
    kind: "",
    pointer: true,
    inControl: false,
    inTable: false,
    row: null,
    label: null,
    code: false,
    depth: 0,
  };
  rows.forEach(({ element, cells, part, box }, item) => {
    /** @type {number[]} */
    const starts = [];
    const place = {
      item,
      part,
      index: statedIndex(element),
      top: box.top - origin,
      height: box.height,
      starts,
      isCard: layout === "cards",
    };
    if (layout === "cards") {
      const first = lines.length;
      starts.push(spanOf(element, sidePane).start);
      walker.visit(element, visibilityAround(element), context);
      walker.endLine(context);
      for (const line of lines.slice(first)) line.place = place;
      return;
    }
    /** @type {Cell[]} */
    const read = [];
    /** @type {Line} */
    const line = { box: -1, kind: "row", parts: [], cells: read, section: `t${part}`, group: 0, place };
    for (const cell of cells.filter((each) => !isCollapsedSpacer(each))) {
      const outer = visibilityAround(cell);
      if (cell.matches(CELL_CSS)) walker.visit(cell, outer, { ...context, inTable: true, row: line });
      else read.push({ parts: mergeParts(walker.capture(() => walker.visit(cell, outer, context))) });
      if (read.length === starts.length) continue;
      if (part === "head") read[starts.length].column &&= columnUnder(cell, cells, rows) || read[starts.length].column;
      starts.push(spanOf(cell, sidePane).start);
    }
    lines.push(line);
  });
  walker.dropRepeatedLabels();
  return walker.walk;
}

/** Scrolls to a position, waits until the page has drawn it, and reads the rows from there on.
 * @param {number} top @param {number} left @param {boolean} withHead @param {number} changeMs as for `untilDrawn` */
export async function scanAt(top, left, withHead, changeMs) {
  const { area, header, sweeps } = currentScan();
  const { pane, sidePane } = area;
  scrollPaneTo(pane, { top });
  if (sweeps && sidePane)
    scrollPaneTo(sidePane, { left: getComputedStyle(sidePane).direction === "rtl" ? -left : left });
  await untilDrawn(changeMs);
  const drawn = drawnRows(area.root, area.layout);
  const blank = blankSpace(area, drawn);
  const [sight, room] = [sightOf(pane), roomOf(area)];
  const from = withHead ? -Infinity : sight.top - ROWS_KEPT_ABOVE * blank.rowHeight;
  const rows = drawn.filter((row) => (row.part === "head" ? withHead : row.box.bottom > from));
  if (withHead && header?.isConnected) rows.unshift(headerRow(header));
  const { lines, boxes } = walkApart(() => walkRows(rows, area));
  const across = sweeps && sidePane;
  return {
    snapshot: { title: "", contentType: "", lines: lines.filter((line) => line.place), boxes },
    ...blank,
    top: pane.scrollTop,
    height: pane.clientHeight,
    roomHeight: room.bottom - room.top,
    isAtEnd: room.bottom <= sight.bottom + 2 || pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 2,
    width: across ? sidePane.clientWidth : 0,
    maxLeft: across ? sidePane.scrollWidth - sidePane.clientWidth : 0,
    drawnTo: across ? drawnWidth(area, drawn).end : 0,
  };
}

/** Scrolls to the end of the rows, and returns whether the page adds some, or says that it is loading.
 * @param {number} ms how long to wait for that @param {boolean} evenInSight or else an end in sight is not waited at */
export async function growsAtEnd(ms, evenInSight) {
  const { area, last } = currentScan();
  const { root, pane, room } = area;
  const end = () => (last.isConnected && !hasRoomBelow() ? last.getBoundingClientRect() : roomOf(area)).bottom;
  const hasRoomBelow = () => roomOf(area).bottom - last.getBoundingClientRect().bottom > pane.clientHeight;
  if (!evenInSight && end() <= Math.min(sightOf(pane).bottom, innerHeight)) return false;
  const size = () =>
    [root.isConnected, root.scrollHeight, room.scrollHeight, last.parentElement?.childElementCount].join();
  const before = size();
  const panes = [];
  for (let step = /** @type {Element | null} */ (pane); step; step = parentOf(step))
    if (isPane(step, false) && isScrollable(getComputedStyle(step).overflowY)) panes.push(step);
  for (const each of [...panes, pageScroller()])
    scrollPaneTo(each, { top: each.scrollTop + end() - sightOf(each).top - each.clientHeight / 2 });
  await nextFrame();
  await nextFrame();
  // Some pages wait for the end of the rows to show, and others for the end of the page.
  if (size() === before && (pane === pageScroller() || panes.includes(pane)))
    scrollPaneTo(pane, { top: pane.scrollHeight });
  const ends = performance.now() + ms;
  while (size() === before && performance.now() < ends) await nextFrame();
  const after = room.nextElementSibling;
  return (
    size() !== before ||
    (after instanceof HTMLElement && after.checkVisibility() && /^\W*loading/i.test(after.innerText))
  );
}

/** Puts every pane back where it was. */
export async function endScan() {
  if (!positions.size) return;
  for (const [pane, position] of positions) pane.scrollTo({ ...position, behavior: "instant" });
  positions.clear();
  await nextFrame();
  await nextFrame();
  // The rows that went by are no messages.
  forgetBriefTexts();
}
