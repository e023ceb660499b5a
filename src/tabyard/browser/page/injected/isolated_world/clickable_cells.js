// Table cells that react to clicks by themselves, such as the days of a calendar. Each becomes a control.

import { clickListeners, describeControl } from "./controls.js";
import { cleanText } from "./dom.js";
import { ELEMENT } from "./element_key.js";
import { walkedVisibility } from "./walk_cache.js";

const MAX_TEXT_LENGTH = 160;

/** @param {Element | null} element */
const hasPointer = (element) => Boolean(element && walkedVisibility.get(element)?.style?.cursor === "pointer");

/** @param {Element} element */
const listens = (element) => clickListeners.has(element) || element.hasAttribute("onclick");

/** @param {Cell} cell */
const textOfCell = ({ parts }) =>
  cleanText(parts.map((part) => (typeof part === "string" ? part : "text" in part ? part.text : "")).join(""));

/** @param {Cell} cell @param {Element} element */
export function noteIfClickable(cell, element) {
  if (cell.header || cell.parts.some((part) => typeof part !== "string" && "role" in part)) return;
  if (listens(element) || hasPointer(element) || element.hasAttribute("aria-selected")) cell[ELEMENT] = element;
}

/** Whether a row is a week of a calendar, perhaps with the week's number. @param {Cell[]} cells */
function isWeek(cells) {
  if (cells.length !== 7 && cells.length !== 8) return false;
  const days = cells
    .slice(-7)
    .map(
      (cell) =>
        textOfCell(cell) ||
        cell.parts.map((part) => (typeof part !== "string" && "role" in part ? part.name : "")).join(""),
    )
    .filter(Boolean)
    .map(Number);
  return (
    days.length > 0 && days.every((day, i) => day >= 1 && day <= 31 && (!i || day === days[i - 1] + 1 || day === 1))
  );
}

/** Turns the clickable cells of a walk into controls. @param {Walk} walk */
export function addClickableCells(walk) {
  for (const { cells } of walk.lines) {
    if (!cells?.some((cell) => cell[ELEMENT])) continue;
    const isOfCalendar = isWeek(cells);
    const elements = cells.map((cell) => cell[ELEMENT]);
    const row = elements.find(Boolean)?.parentElement;
    // A grid that listens on each of its cells does so to tell its rows, and refs for them all would swamp the view.
    const allListen = cells.length > 1 && [...(row?.children ?? [])].every(listens);
    cells.forEach((cell, i) => {
      const element = elements[i];
      const text = element ? textOfCell(cell) : "";
      if (!element || text.length > MAX_TEXT_LENGTH || walk.controls.has(element)) return;
      const isOwn = (hasPointer(element) && !hasPointer(row ?? null)) || (listens(element) && !allListen);
      if (isOfCalendar ? !text : !isOwn) return;
      const entry = describeControl(element, "clickable", text, false);
      walk.controls.set(element, entry);
      cell.parts = [entry.control];
    });
  }
}
