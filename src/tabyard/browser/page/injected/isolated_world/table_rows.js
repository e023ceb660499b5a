// The part of a walk that reads a data table's rows and cells.

import { isSmallAndPassive } from "./clickables.js";
import { clickListeners, isEditorRoot } from "./controls.js";
import { tagOf } from "./dom.js";
import { ELEMENT } from "./element_key.js";
import { isBoxShown } from "./element_visibility.js";
import { mergeParts } from "./line_writer.js";
import { cellIcon, describeCell } from "./regions.js";

/** @import { Walker } from "./walker.js" */

/** A number for each parent of rows, which stays the same from walk to walk. @type {WeakMap<Element, number>} */
const rowGroups = new WeakMap();
let groupCount = 0;

/** @param {Walker} walker @param {Element} element @param {Visibility} visibility @param {WalkContext} context @param {WalkContext} parentContext */
export function readRow(walker, element, visibility, context, parentContext) {
  walker.endLine(parentContext);
  const holder = element.parentElement;
  if (holder && !rowGroups.has(holder)) rowGroups.set(holder, groupCount++);
  const cells = /** @type {Cell[]} */ ([]);
  const rowIndex = Number(element.getAttribute("aria-rowindex")) || undefined;
  /** @type {Line} */
  const line = {
    box: -1,
    kind: "row",
    parts: [],
    cells,
    section: holder ? tagOf(holder) : "",
    group: holder ? rowGroups.get(holder) : -1,
    rowIndex,
    [ELEMENT]: element,
  };
  const shown = walker.walk.texts.length + walker.walk.controls.size;
  walker.content(element, "tr", visibility, { ...context, row: line });
  const isVisible = shown < walker.walk.texts.length + walker.walk.controls.size || isBoxShown(element, visibility);
  // A row without cells still counts for the spans that cross it.
  if (cells.length && !isVisible) return;
  if ((context.pointer && !parentContext.pointer) || clickListeners.has(element) || element.hasAttribute("onclick")) {
    const control = {
      id: 0,
      role: "row",
      name: "",
      states: element.getAttribute("aria-selected") === "true" ? ["selected"] : undefined,
    };
    walker.register({ element, control, aliases: [] });
    line.parts.push(control);
  }
  line.box = walker.boxIndex(parentContext.box);
  line.restless = walker.takeIsSelfUpdating();
  walker.walk.lines.push(line);
}

/** @param {Walker} walker @param {Element} element @param {string} tag @param {string} aria @param {Visibility} visibility @param {WalkContext} context */
export function readCell(walker, element, tag, aria, visibility, context) {
  if (visibility.isCollapsedCell) return;
  walker.blocks++;
  const sorts =
    (aria === "columnheader" || tag === "th") &&
    (context.pointer || clickListeners.has(element)) &&
    isSmallAndPassive(element);
  const role = sorts ? "clickable" : tag !== "th" && isEditorRoot(element) && "textbox";
  const inside = () =>
    role ? walker.control(element, role, visibility, context) : walker.content(element, tag, visibility, context);
  const firstText = walker.walk.texts.length;
  const parts = mergeParts(walker.capture(inside));
  const icon = parts.length ? "" : cellIcon(element);
  const cell = describeCell(element, tag, aria, icon ? [icon] : parts);
  const mayHead =
    element instanceof HTMLTableCellElement &&
    /** @type {HTMLTableRowElement} */ (element.parentElement).previousElementSibling?.previousElementSibling == null;
  if (mayHead && parts.length && walker.walk.texts.slice(firstText).every(isBold)) cell.bold = true;
  context.row?.cells?.push(cell);
  walker.blocks++;
}

/** @param {VisibleText} text */
const isBold = ({ element }) => Number(getComputedStyle(element).fontWeight) >= 600;
