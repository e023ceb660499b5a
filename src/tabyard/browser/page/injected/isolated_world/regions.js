// Regions, the parts of a page with a role of their own: landmarks, dialogs, alerts, scrolling panes and data tables.

import { readEveryTime } from "./chunk_store.js";
import { noteIfClickable } from "./clickable_cells.js";
import { isListOfOptions, isNativeField } from "./controls.js";
import { cleanText, referencedBy, shorten } from "./dom.js";
import { isBoxShown, shownText } from "./element_visibility.js";
import { drawsIcon, generatedText, iconHint, iconName } from "./icon_names.js";
import { walkedVisibility } from "./walk_cache.js";
import { maskedContent } from "./masked_text.js";

/** @type {Record<string, string>} */
const TAG_REGIONS = {
  nav: "navigation",
  main: "main",
  aside: "aside",
  dialog: "dialog",
  form: "form",
  output: "status",
  fieldset: "group",
};
/** @type {Record<string, string>} */
const ARIA_REGIONS = {
  navigation: "navigation",
  main: "main",
  banner: "header",
  contentinfo: "footer",
  complementary: "aside",
  search: "form",
  form: "form",
  dialog: "dialog",
  alertdialog: "dialog",
  alert: "alert",
  status: "status",
  menu: "menu",
  listbox: "listbox",
  radiogroup: "group",
  group: "group",
  region: "region",
  feed: "region",
  table: "table",
  grid: "table",
  treegrid: "table",
};
export const CELL_ROLES = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
/** Dialogs that have no role, which layout/popups.js knows by how they are drawn. @type {Set<Element>} */
export const bareDialogs = new Set();

/** @param {Element} element @param {string} tag @param {string} aria @param {Visibility} visibility @returns {Region | undefined} */
export function regionOf(element, tag, aria, visibility) {
  let role = "";
  if (bareDialogs.has(element)) role = "dialog";
  else if (Object.hasOwn(ARIA_REGIONS, aria)) role = ARIA_REGIONS[aria];
  else if (Object.hasOwn(TAG_REGIONS, tag)) role = TAG_REGIONS[tag];
  // A row of tabs or toggles can be filled by its name.
  if ((aria === "tablist" || aria === "toolbar") && element.matches("[aria-label],[aria-labelledby]")) role = "group";
  if (aria === "grid" && isListOfOptions(element)) role = "group";
  if (!role && (tag === "header" || tag === "footer") && !element.closest("article,main,section,aside,dialog"))
    role = tag;
  if (element instanceof HTMLTableElement && !role && isDataTable(element, aria)) role = "table";
  const scrolled = visibility.scrolls ? scrollShare(element) : undefined;
  if (!role && scrolled === undefined) return undefined;
  /** @type {Region} */
  const region = { id: 0, role: role || "region", name: regionName(element), scrolled };
  if (role === "table") {
    region.rowCount = Number(element.getAttribute("aria-rowcount")) || undefined;
    region.columnCount = Number(element.getAttribute("aria-colcount")) || undefined;
  }
  if (bareDialogs.has(element)) {
    region.bare = true;
    readEveryTime();
  }
  return region;
}

/** How far a pane is scrolled, in percent; undefined if it does not scroll. @param {Element} element */
function scrollShare(element) {
  const spare = element.scrollHeight - element.clientHeight;
  return spare > 20 ? Math.round((100 * Math.abs(element.scrollTop)) / spare) : undefined;
}

/** @param {Element} element */
export function regionName(element) {
  let caption = element.matches("table,fieldset") ? element.querySelector(":scope > caption, :scope > legend") : null;
  if (bareDialogs.has(element) && !element.hasAttribute("aria-labelledby"))
    caption = element.querySelector("h1,h2,h3,h4,h5,h6,[role=heading]");
  const seen = [...referencedBy(element, "aria-labelledby"), ...(caption ? [caption] : [])].map((label) =>
    shownText(label, isNativeField),
  );
  // Nobody sees a label attribute, so it may name the region but not speak a sentence.
  const label = cleanText(element.getAttribute("aria-label"));
  return shorten(cleanText(seen.join(" ")), 80) || (label.length <= 40 && label.split(" ").length <= 4 ? label : "");
}

/** @param {HTMLTableElement} table @param {string} aria */
function isDataTable(table, aria) {
  if (aria === "presentation" || aria === "none") return false;
  const rows = [];
  for (let i = 0; i < 30 && table.rows[i]; i++) rows.push(table.rows[i]);
  const cells = rows.flatMap((row) => [...row.cells]);
  const headers = cells.filter((cell) => cell.localName === "th").length;
  if (
    table.tHead ||
    (headers &&
      (rows.length > 1 || headers === cells.length) &&
      headers > Number(table.querySelector("h1,h2") !== null))
  )
    return true;
  if (rows.filter((row) => row.cells.length > 1).length < 2) return false;
  if (table.caption) return true;
  // Without headers, a table is layout when its cells hold whole sections of the page.
  const nested = cells.filter((cell) => cell.querySelector("table")).length;
  return (
    nested <= cells.length / 10 &&
    !table.querySelector("h1,h2,form,nav,td p + p") &&
    cells.every((cell) => (cell.textContent?.length ?? 0) < 1000)
  );
}

/** @param {Element} element @param {string} tag @param {string} aria @param {Part[]} parts @returns {Cell} */
export function describeCell(element, tag, aria, parts) {
  /** @type {Cell} */
  const cell = { parts };
  const native = element instanceof HTMLTableCellElement;
  const colSpan = native ? element.colSpan : Number(element.getAttribute("aria-colspan") ?? 1);
  const rowSpan = native ? element.rowSpan : Number(element.getAttribute("aria-rowspan") ?? 1);
  const column = Number(element.getAttribute("aria-colindex"));
  if (aria === "columnheader" || (tag === "th" && aria !== "rowheader" && element.getAttribute("scope") !== "row"))
    cell.header = true;
  if (colSpan > 1) cell.colSpan = Math.min(Math.floor(colSpan), 1000);
  if (rowSpan === 0 || rowSpan > 1) cell.rowSpan = Math.floor(rowSpan);
  if (column > 0 && column <= 1000) cell.column = Math.floor(column);
  noteIfClickable(cell, element);
  return cell;
}

/** What a cell without text shows: a tick, a flag, a status dot. @param {Element} cell */
export function cellIcon(cell) {
  const icons = [...cell.querySelectorAll("img,svg,i,span,div,[role=img]")].slice(0, 6);
  for (const icon of icons) {
    const visibility = walkedVisibility.get(icon);
    const name =
      visibility && isBoxShown(icon, visibility) && (generatedText(icon) || iconName(icon) || iconHint(icon));
    if (name) return shorten(name, 40);
  }
  return (
    generatedText(cell) ||
    (cell.firstElementChild && drawsIcon(cell)
      ? shorten(cleanText(maskedContent(cell) ?? /** @type {HTMLElement} */ (cell).innerText), 40)
      : "")
  );
}
