// What `find` says of each element besides its role and name.

import { describeControl, isNativeField, VALUE_ROLES } from "./controls.js";
import { cleanText, nearest, PageScriptError } from "./dom.js";
import { elementIfAny } from "./element_refs.js";
import { shownLines } from "./element_visibility.js";
import { masked } from "./masked_text.js";
import { ROW_CSS } from "./row_text.js";
import { currentWalk } from "./walk_cache.js";

const MAX_CHARACTERS = 4_000_000;
const CELL_CSS = "td,th,[role=cell],[role=gridcell],[role=rowheader],[role=columnheader]";

/** @param {Element} element */
const textOf = (element) => cleanText(shownLines(element, isNativeField, Infinity).join(" "));

/** @param {Element} row */
function rowText(row) {
  const cells = [...row.querySelectorAll(CELL_CSS)].filter((cell) => cell.closest(ROW_CSS) === row);
  return cells.length ? cells.map(textOf).join(" | ") : textOf(row);
}

/** @param {Element} element */
function wholeValueOf(element) {
  const role = currentWalk().controls.get(element)?.control.role ?? "";
  return VALUE_ROLES.has(role) ? (describeControl(element, role, "", true).control.value ?? "") : "";
}

/** For each element: its visible text, that of its table row or list item, the address of its link or image, and its
 * whole value. A view shortens a long one, and a script that wrote that back would lose the rest.
 * @param {number[]} ids */
export function textsAndRows(ids) {
  /** @type {Map<Element, string>} */
  const rows = new Map();
  let room = MAX_CHARACTERS;
  return ids.map((id) => {
    const element = elementIfAny(id);
    if (!element) throw new PageScriptError("gone");
    const row = nearest(element, (step) => step.matches(ROW_CSS));
    if (row && !rows.has(row)) rows.set(row, rowText(row));
    const link = nearest(element, (step) => step instanceof HTMLAnchorElement);
    const address =
      element instanceof HTMLImageElement ? element.src : link instanceof HTMLAnchorElement ? link.href : "";
    const url = address.startsWith("http") ? masked(address) : "";
    const found = [textOf(element), (row && rows.get(row)) ?? "", url, wholeValueOf(element)];
    room -= found.join("").length;
    if (room < 0) throw new PageScriptError("too_large", { limit: `${MAX_CHARACTERS} characters in what find lists` });
    return found;
  });
}
