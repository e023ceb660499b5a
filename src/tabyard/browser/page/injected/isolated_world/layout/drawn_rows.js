// The rows that a table or list has drawn. They are known by their markup, or else by how they are laid out.

import { nearest, parentOf, queryDeep } from "../dom.js";

/** @typedef {"marked" | "rows" | "cells" | "cards"} RowLayout
 * - `marked`: tags or roles say what the rows are.
 * - `rows`: each child is a row of boxes side by side. `cells`: each child is one cell, placed by coordinates.
 * - `cards`: each child is an item without columns. */
/** @typedef {{element: Element, cells: Element[], part: "head" | "body" | "foot", box: DOMRect}} DrawnRow */

const ROW_CSS = "tr,[role=row]";
export const CELL_CSS = "td,th,[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]";
const HEADER_CELL_CSS = "th:not([scope=row],[role=rowheader]),[role=columnheader]";
const ALIGNED_PX = 12;
const MAX_HEADER_DISTANCE = 6;
const MAX_HEADER_CANDIDATES = 300;
const SAMPLE = 12;

/** @param {Element} element */
const rectOf = (element) => element.getBoundingClientRect();

/** @param {Node} node */
export const hasText = (node) => /\S/.test(node.textContent ?? "");

/** Spacers, which stand in for rows that are not drawn, have no content. @param {Element} element */
export const hasContent = (element) => hasText(element) || element.querySelector("img,svg,input,select") !== null;

/** The number that a row or item states for itself, or 0. @param {Element} element */
export const statedIndex = (element) =>
  Number(element.getAttribute("aria-rowindex") ?? element.getAttribute("aria-posinset")) || 0;

/** The matches that are not inside another match. @param {string} css @param {Element} root */
function outermost(css, root) {
  /** @param {Element} step */
  const endsSearch = (step) => step === root || step.matches(css);
  return queryDeep(css, root).filter((element) => nearest(parentOf(element), endsSearch) === root);
}

/** @param {Element} element */
const shownChildren = (element) => [...element.children].filter((child) => rectOf(child).height > 0);

/** An item's boxes if they stand side by side, looking through wrappers. @param {Element} item */
function boxesSideBySide(item) {
  while (item.childElementCount === 1) item = item.children[0];
  if ([...item.childNodes].some((node) => node instanceof Text && hasText(node))) return [];
  const boxes = [...item.children].filter((child) => rectOf(child).width > 0);
  const rects = boxes.map(rectOf);
  const isOneLine = rects.every((rect) => rect.top <= rects[0].bottom && rect.bottom >= rects[0].top);
  const areApart = new Set(rects.map((rect) => Math.round(rect.left))).size === rects.length;
  return boxes.length > 1 && isOneLine && areApart ? boxes : [];
}

/** @param {Element[]} some @param {Element[]} others */
const areAligned = (some, others) =>
  Math.min(some.length, others.length) > 1 &&
  some.slice(0, others.length).every((box, n) => Math.abs(rectOf(box).left - rectOf(others[n]).left) <= ALIGNED_PX);

/** Whether a box holds one value, and not several lines as a card does. @param {Element} box */
function isPlainCell(box) {
  return !box.querySelector("h1,h2,h3,h4,h5,h6") && !(box instanceof HTMLElement && /\S\n+\S/.test(box.innerText));
}

/** @param {Element} root a table, or the parent of a list's items @returns {RowLayout} */
export function layoutOf(root) {
  const isTable = root.matches("table,[role=table],[role=grid],[role=treegrid]");
  if ((isTable && queryDeep(ROW_CSS, root).length) || root.querySelector(":scope > [role=row]")) return "marked";
  const items = shownChildren(root).filter(hasContent).slice(0, SAMPLE);
  const sharesLines = new Set(items.map((item) => Math.round(rectOf(item).top))).size < items.length;
  if (sharesLines) {
    const arePlaced = items.every((item) => getComputedStyle(item).position === "absolute" && isPlainCell(item));
    return arePlaced ? "cells" : "cards";
  }
  const rows = items.map(boxesSideBySide);
  const usual = rows[rows.length >> 1] ?? [];
  const alike = rows.filter((cells) => cells.length === usual.length && areAligned(cells, usual));
  if (alike.length < 0.7 * items.length || usual.filter(hasText).length < 2) return "cards";
  return usual.every(isPlainCell) || headerAbove(root, usual) ? "rows" : "cards";
}

/** @param {Element} element @param {Element[]} cells @param {DrawnRow["part"]} part @returns {DrawnRow} */
function drawnRow(element, cells, part) {
  const own = rectOf(element);
  // A row may be only a wrapper of cells that are placed by coordinates.
  return { element, cells, part, box: own.height || !cells.length ? own : rectOf(cells[0]) };
}

/** @param {Element} row */
function markedRow(row) {
  const marked = outermost(CELL_CSS, row);
  const cells = marked.length ? marked : [...row.children];
  if (row.parentElement?.localName === "tfoot") return drawnRow(row, cells, "foot");
  /** @param {Element} cell */
  const isHeader = (cell) => cell.matches(HEADER_CELL_CSS);
  const namesColumns =
    cells.length > 1 && cells.some(isHeader) && cells.every((cell, n) => isHeader(cell) || (!n && !hasText(cell)));
  const isHead = row.parentElement?.localName === "thead" || namesColumns || cells[0]?.matches("[role=columnheader]");
  return drawnRow(row, cells, isHead ? "head" : "body");
}

/** @param {Element[]} cells */
const areBold = (cells) => cells.filter(hasText).every((cell) => Number(getComputedStyle(cell).fontWeight) >= 600);

/** @param {Element[]} items */
function unmarkedRows(items) {
  const rows = items.map((item) => {
    const cells = boxesSideBySide(item);
    return drawnRow(item, cells.length ? cells : [item], "body");
  });
  const [first, second] = rows;
  const isHead = second && first.cells.length > 1 && areBold(first.cells) && !areBold(second.cells);
  if (isHead && !first.cells.some((cell) => /^\W*\d/.test(cell.textContent ?? ""))) first.part = "head";
  return rows;
}

/** The cards in an item: itself, or those of one line of a gallery. @param {Element} item */
function cardsIn(item) {
  const boxes = boxesSideBySide(item);
  const isLine = boxes.length && boxes.every((box) => box.className === boxes[0].className && !isPlainCell(box));
  return isLine ? boxes : [item];
}

/** The rows in the document now. A row that is drawn in pieces comes once for each.
 * @param {Element} root @param {RowLayout} layout @returns {DrawnRow[]} */
export function drawnRows(root, layout) {
  if (layout === "marked") {
    const rows = outermost(ROW_CSS, root).filter((row) => statedIndex(row) || hasContent(row));
    return rows.map(markedRow).filter(({ box, cells }) => box.height >= 1 && cells.length);
  }
  if (layout === "cells") {
    const cells = shownChildren(root).filter((cell) => getComputedStyle(cell).position === "absolute");
    return cells.map((cell) => drawnRow(cell, [cell], "body"));
  }
  const items = shownChildren(root).filter(hasContent);
  return layout === "rows" ? unmarkedRows(items) : items.flatMap(cardsIn).map((card) => drawnRow(card, [], "body"));
}

/** A row of names that stands over these cells, outside the element that holds them.
 * @param {Element} root @param {Element[]} cells */
export function headerAbove(root, cells) {
  /** @type {Element | null} */
  let step = root;
  for (let distance = 0; step && distance < MAX_HEADER_DISTANCE; distance++, step = parentOf(step)) {
    let before = step.previousElementSibling;
    while (before && !hasText(before)) before = before.previousElementSibling;
    if (!before) continue;
    const candidates = [before, ...before.querySelectorAll("*")].slice(0, MAX_HEADER_CANDIDATES);
    const rows = candidates.filter((each) => each.childElementCount >= cells.length - 1 && hasText(each));
    const aligned = rows.filter((each) => areAligned(shownChildren(each), cells));
    // Several such rows are another table's data.
    return aligned.length === 1 ? aligned[0] : null;
  }
  return null;
}

/** @param {Element} header what `headerAbove` found */
export const headerRow = (header) => drawnRow(header, shownChildren(header), "head");
