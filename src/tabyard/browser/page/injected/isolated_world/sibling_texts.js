// The texts that stand beside a field in the markup, up to the next field. captions.js chooses among them.

import { boxOf } from "#variant/geometry.js";
import { shownRect } from "#variant/visibility.js";
import { classOf, looksLikePicker, STATE_TEXT } from "./captions.js";
import { FIELD_CSS } from "./controls.js";
import { childrenOf, cleanText, hasWords, NEVER_DRAWN, parentOf, tagOf } from "./dom.js";
import { shownLines, visibilityOf } from "./element_visibility.js";
import { isLigature } from "./icon_names.js";
import { textOf } from "./masked_text.js";
import { walkedVisibility } from "./walk_cache.js";

/** The siblings on one side of a node, the nearest first, up to the `field` or other control that ends them.
 * @typedef {{nodes: Node[], field: Element | null}} Side */

export const MAX_SIBLINGS = 24;
const MAX_NODES_SEARCHED = 80;
export const MAX_CAPTION_LENGTH = 80;
const MAX_GAP_PX = 48;
export const TOGGLE_CSS = "input[type=checkbox],input[type=radio],[role=checkbox],[role=radio],[role=switch]";
export const REMARK_CLASS = /hint|help|descr|error|feedback|message|counter|prefix|suffix|addon|prepend/i;
export const CELL_CSS = "td,th,[role=cell],[role=gridcell]";

/** Whether an element is, or holds, a field that is displayed. A large one is taken to. @param {Element} start */
export function holdsField(start) {
  const pending = [start];
  for (const element of pending) {
    if (pending.length > MAX_NODES_SEARCHED) return true;
    // A widget keeps its value in such a twin.
    if (element.matches("svg,[aria-hidden=true][tabindex='-1'],[role=listbox]")) continue;
    // A styled checkbox hides its input, and not the wrapper of that.
    const drawn = element !== start && element.matches(TOGGLE_CSS) ? parentOf(element) : element;
    if (element.matches(FIELD_CSS) && drawn?.checkVisibility()) return true;
    for (const child of childrenOf(element)) if (child instanceof Element) pending.push(child);
  }
  return false;
}

/** Whether two siblings are textless things of one kind, as switches with no role are.
 * @param {Element} other @param {Node} node */
const isDrawnAlike = (other, node) =>
  node instanceof Element &&
  node.classList.length > 0 &&
  other.classList[0] === node.classList[0] &&
  !node.matches(FIELD_CSS) &&
  !other.textContent?.trim() &&
  !node.querySelector(FIELD_CSS);

/** @param {Node} node @param {"previousSibling" | "nextSibling"} direction @returns {Side} */
export function sideOf(node, direction) {
  const nodes = [];
  for (let other = node[direction]; other && nodes.length < MAX_SIBLINGS; other = other[direction]) {
    if (other instanceof Text && other.data.trim()) nodes.push(other);
    if (!(other instanceof Element) || NEVER_DRAWN.has(tagOf(other))) continue;
    if (holdsField(other) || isDrawnAlike(other, node)) return { nodes, field: other };
    nodes.push(other);
  }
  return { nodes, field: null };
}

/** Whether an element holds only the letter that an icon font draws as an icon. @param {Element} element */
const isGlyph = (element) => /icon/i.test(classOf(element)) && element.textContent?.trim().length === 1;

/** The lines of text that a node shows, without those of buttons and icon fonts. @param {Node} node */
function linesOf(node) {
  /** @param {Element} inner */
  const skip = (inner) =>
    inner.matches("button,select,[role=button],[role=listbox],[role=tooltip]") || isLigature(inner) || isGlyph(inner);
  if (node instanceof Element) return skip(node) ? [] : shownLines(node, skip, 400).map(cleanText);
  const parent = parentOf(node);
  const visibility = parent && (walkedVisibility.get(parent) ?? visibilityOf(parent));
  return node instanceof Text && visibility && shownRect(node, visibility) ? [cleanText(textOf(node))] : [];
}

/** The first lines that have been read, for each walk. @type {WeakMap<object, Map<Node, string>>} */
const firstLines = new WeakMap();

/** @param {Node} node */
export function firstLineOf(node) {
  const known = firstLines.get(walkedVisibility) ?? new Map();
  firstLines.set(walkedVisibility, known);
  if (!known.has(node)) known.set(node, linesOf(node).find(hasWords) ?? "");
  return /** @type {string} */ (known.get(node));
}

/** @param {Node} node */
export const isBreak = (node) => node instanceof Element && node.matches("br,hr");

/** @param {Node} node */
export const isInline = (node) =>
  !(node instanceof Element) || (!isBreak(node) && getComputedStyle(node).display.startsWith("inline"));

/** Whether a node is, or has the name of, another control. @param {Node} node */
export function belongsToAnother(node) {
  if (!(node instanceof Element)) return false;
  const label = node.matches("label") ? node : node.querySelector("label");
  if (label instanceof HTMLLabelElement && label.control?.checkVisibility()) return true;
  if (node.matches("button,[role=button],[role=tab],h1,h2,nav")) return hasWords(node.textContent ?? "");
  return looksLikePicker(node) || /[▾▼⌄⏷]\s*$/.test(node.textContent ?? "");
}

/** Whether a text is drawn on the field's line, or just above it. True where that is not known.
 * @param {Node} node @param {Element} field */
export function isBesideOrAbove(node, field) {
  const [text, box] = [boxOf(node), boxOf(field)];
  if (!text || !box || (text.top < box.bottom && text.bottom > box.top)) return true;
  return text.top < box.top && box.top - text.bottom <= MAX_GAP_PX && text.left < box.right && text.right > box.left;
}

/** Whether the captions on a line stand before their fields, as in `Bold [ ] Italic [ ]`.
 * @param {Node} node one of the line's fields */
export function captionsPrecede(node) {
  /** @param {"previousSibling" | "nextSibling"} direction */
  const endsInText = (direction) => {
    let side = sideOf(node, direction);
    for (let n = 0; side.field && n < MAX_SIBLINGS && !side.nodes.some(isBreak); n++)
      side = sideOf(side.field, direction);
    return lineOf(side.nodes).some(firstLineOf);
  };
  return endsInText("previousSibling") && !endsInText("nextSibling");
}

/** The nodes up to the first line break. @param {Node[]} nodes */
export function lineOf(nodes) {
  const end = nodes.findIndex(isBreak);
  return end < 0 ? nodes : nodes.slice(0, end);
}

/** The nearest run of text on one side: one block, or inline nodes up to a break. The nearest node comes first.
 * @param {Node[]} nodes @returns {Node[]} */
export function nearestRun(nodes, skipsStates = true) {
  const run = [];
  for (const node of nodes) {
    if (belongsToAnother(node)) break;
    if (node instanceof Element && REMARK_CLASS.test(classOf(node))) continue;
    const text = firstLineOf(node);
    if (run.length && (!isInline(node) || text.length > MAX_CAPTION_LENGTH)) break;
    if (!text || (skipsStates && STATE_TEXT.test(text))) continue;
    run.push(node);
    if (!isInline(node)) break;
  }
  return run;
}

/** Whether a sibling is another row of the same form, with a caption and a value of its own.
 * @param {Node} sibling @param {Node} own */
export function isRowLike(sibling, own) {
  if (!(sibling instanceof Element && own instanceof Element) || own.matches(FIELD_CSS)) return false;
  if (tagOf(sibling) !== tagOf(own) || classOf(sibling) !== classOf(own) || own.matches(CELL_CSS)) return false;
  const [other, box] = [boxOf(sibling), boxOf(own)];
  const isStacked = !other || !box || other.bottom <= box.top + 1;
  return isStacked && childrenOf(sibling).filter(firstLineOf).length > 1;
}
