// Captions: the text that a person takes for a field's label, where the markup does not tie the two together.

import { boxOf, hasOutline } from "#variant/geometry.js";
import { labelsAimedAt, labelsOf } from "./accessible_names.js";
import { noteReadsSiblings } from "./chunk_store.js";
import { FIELD_CSS } from "./controls.js";
import { childrenOf, cleanText, hasWords, isWithin, parentOf, shadowOf, tagOf } from "./dom.js";
import { shownLines } from "./element_visibility.js";
import {
  belongsToAnother,
  captionsPrecede,
  CELL_CSS,
  firstLineOf,
  holdsField,
  isBesideOrAbove,
  isBreak,
  isInline,
  isRowLike,
  lineOf,
  MAX_CAPTION_LENGTH,
  MAX_SIBLINGS,
  nearestRun,
  REMARK_CLASS,
  sideOf,
  TOGGLE_CSS,
} from "./sibling_texts.js";

/** @import { Side } from "./sibling_texts.js" */

/** @typedef {object} Caption
 * @property {string[]} texts the caption, and then other texts by which the field may be asked for
 * @property {boolean} isMarked whether the markup calls it a label
 * @property {boolean} isSure whether it is surely this field's own, and not a title or a remark */

const MAX_LEVELS = 10;
const MAX_FRAME_LEVELS = 5;
const MAX_FRAME_HEIGHT = 160;
const MAX_SURE_WORDS = 6;
const TITLE_FONT_PX = 20;
const OUTERMOST_CSS = "body,main,nav,dialog,[role=dialog],tr,[role=row]";
const LABEL_CSS = "label,dt,[slot=label]";
const LABEL_WORD = /(?:label|caption)(?:[-_]+(?:text|wrap|wrapper|col|container))?(?:\s|$)/i;
const TITLE_CLASS = /header|heading|(?:modal|dialog|card|panel|section|page)[-_]*title/i;
const VALUE_CLASS = /chip|token|(?:^|[\s_-])tags?(?:$|[\s_-])|selection|selected|value|placeholder/i;
const PICKER_CLASS =
  /(?:select|dropdown|picker|combobox)(?:[-_]*(?:trigger|toggle|control|box|btn|button|value|display|wrapper))?(?:\s|$)/i;
/** What a switch says of its own state. */
export const STATE_TEXT = /^(?:(?:on|off|yes|no|enabled|disabled)\s*){1,2}$/i;

/** @param {Element} element */
export const classOf = (element) => element.getAttribute("class") ?? "";

/** Whether an element opens a list and shows what was chosen from it. @param {Element} element */
export const looksLikePicker = (element) =>
  element.matches("[aria-haspopup]:not([aria-haspopup=false])") || PICKER_CLASS.test(classOf(element));

/** The box that is drawn as the field, which may also hold its chips, its placeholder or a unit.
 * @param {Element} field @param {boolean} isChooser */
export function frameOf(field, isChooser) {
  if (hasOutline(field, true)) return field;
  let step = parentOf(field);
  for (let level = 0; step && level < MAX_FRAME_LEVELS; step = parentOf(step), level++) {
    if (step.matches(`${OUTERMOST_CSS},${CELL_CSS},form`) || step.clientHeight > MAX_FRAME_HEIGHT) break;
    if (hasOutline(step, false) || (isChooser && step.matches("[role=combobox]"))) return step;
  }
  return field;
}

/** Whether an element shows a part of a select's value, such as a chip. @param {Element} element */
export const showsValue = (element) => VALUE_CLASS.test(classOf(element)) && !element.querySelector(FIELD_CSS);

/** Whether the markup calls an element a label. Within a field's frame, the chosen value is often called that too.
 * @param {Node} node @param {boolean} isInFrame */
export function isMarkedAsLabel(node, isInFrame) {
  if (!(node instanceof Element)) return false;
  if (node.matches(LABEL_CSS) || tagOf(node).endsWith("-label")) return true;
  if (!LABEL_WORD.test(classOf(node))) return false;
  return !isInFrame || (getComputedStyle(node).position === "absolute" && !showsValue(node));
}

/** The text of the nearest label among some siblings.
 * @param {Node[]} nodes @param {boolean} isInFrame @param {boolean} mayBeNested */
function labelAmong(nodes, isInFrame, mayBeNested) {
  for (const node of nodes) {
    if (!(node instanceof Element) || (!isInFrame && belongsToAnother(node))) continue;
    const inner = mayBeNested || isMarkedAsLabel(node, isInFrame) ? node.querySelector(LABEL_CSS) : null;
    if (inner && !isMarkedAsLabel(node, isInFrame) && hasOwnValue(node, inner)) return null;
    const label = inner ?? (isMarkedAsLabel(node, isInFrame) ? node : null);
    const text = label && !REMARK_CLASS.test(classOf(label)) ? firstLineOf(label) : "";
    if (text && text.length <= MAX_CAPTION_LENGTH) return { text, node };
  }
  return null;
}

/** Whether a wrapper of a label also has what that labels: a value, or a place for files.
 * @param {Element} wrapper @param {Element} label */
function hasOwnValue(wrapper, label) {
  /** @param {Element} inner */
  const isNoValue = (inner) =>
    inner === label || inner.matches("p,small,a,button,[role=tooltip]") || REMARK_CLASS.test(classOf(inner));
  const lines = shownLines(wrapper, isNoValue, 400).filter(
    (line) => hasWords(line) && !/optional|required/i.test(line),
  );
  return lines.length > 0 || wrapper.querySelector("input[type=file]") !== null;
}

/** Whether a node's text is that of a link, as in a menu. @param {Node} node @param {string} text */
function isLink(node, text) {
  const link = node instanceof Element && (node.matches("a[href]") ? node : node.querySelector("a[href]"));
  return Boolean(link && firstLineOf(link) === text);
}

/** @param {Node[]} run @param {boolean} isBefore @param {Element} field @returns {Caption | null} */
function captionFrom(run, isBefore, field) {
  if (!run.length || !isBesideOrAbove(run[0], field)) return null;
  const pieces = run.map(firstLineOf);
  const whole = (isBefore ? pieces.toReversed() : pieces).join(" ");
  const text = whole.length <= MAX_CAPTION_LENGTH ? whole : pieces[0];
  // A bare number is the value in the cell before, or a counter.
  if (text.length > MAX_CAPTION_LENGTH || (isBefore && !/\p{L}/u.test(text))) return null;
  if (isBefore && run.every((node) => isLink(node, pieces[0]))) return null;
  const holder = run[0] instanceof Element ? run[0] : /** @type {Element} */ (parentOf(run[0]));
  const isTitle =
    parseFloat(getComputedStyle(holder).fontSize) >= TITLE_FONT_PX ||
    (run[0] === holder && TITLE_CLASS.test(classOf(holder))) ||
    run.some((node) => node instanceof Element && node.matches("h3,h4,h5,h6,a,:has(h1,h2,h3,h4,h5,h6,a[href])"));
  const isSearch = field.matches("[type=search],[placeholder^=search i],[placeholder^=filter i]");
  const isPhrase = text.split(" ").length <= MAX_SURE_WORDS && !/[.!…]$/.test(text);
  const isSure = /[:：]\s*\*?$/.test(text) || (isPhrase && !isTitle && !isSearch);
  return { texts: [text, pieces[0]], isMarked: false, isSure };
}

/** The plain text before a field, unless it goes with the field before that.
 * @param {Node} node the field or a wrapper of it @param {Side} before @param {Element} frame */
function textBefore(node, before, frame) {
  const run = nearestRun(before.nodes);
  const [first, last] = [run.at(-1), run[0]];
  if (!first) return null;
  if (before.field?.matches(FIELD_CSS) && isInline(first) && !/[:：]$/.test(firstLineOf(last))) {
    const followsField = before.nodes.slice(before.nodes.indexOf(first)).every(isInline);
    const endsLine = before.nodes.slice(0, before.nodes.indexOf(last)).some(isBreak);
    const isOfToggle =
      before.field.matches(TOGGLE_CSS) && !labelsOf(before.field).length && !captionsPrecede(before.field);
    if (followsField && (endsLine || isOfToggle)) return null;
  }
  if (isRowLike(last, node)) return null;
  const caption = captionFrom(run, true, frame);
  if (!caption || caption.isSure || before.field) return caption;
  // A remark may stand between a caption and its field.
  const further = nearestRun(before.nodes.slice(before.nodes.indexOf(first) + 1));
  const above = last instanceof Element && further.length ? captionFrom(further, true, last) : null;
  return above?.isSure && /[.!]$/.test(caption.texts[0]) ? above : caption;
}

/** Whether what stands before a node is a label with a value of its own, as in `Status Paid`, on an earlier line.
 * @param {Element} node @param {Side} before */
function endsInFact(node, before) {
  const nearest = before.nodes.find(firstLineOf);
  if (!nearest) return false;
  const isRow = isRowLike(nearest, node);
  const isBroken = !isInline(node) || before.nodes.slice(0, before.nodes.indexOf(nearest)).some(isBreak);
  const [value, label] = (isRow ? childrenOf(/** @type {Element} */ (nearest)).reverse() : before.nodes).filter(
    firstLineOf,
  );
  if (!label || !(isRow || (isBroken && isInline(value) && isInline(label))) || !isMarkedAsLabel(label, false))
    return false;
  const isRemark = value instanceof Element && (value.matches("a,small") || REMARK_CLASS.test(classOf(value)));
  return !isRemark && !/^[(（]|[.!]$|optional|required/i.test(firstLineOf(value));
}

/** The caption of a checkbox, radio button or switch among its siblings, which may stand on either side.
 * @param {Node} node @param {Side} before @param {Side} after @param {Element} toggle */
function textOfToggle(node, before, after, toggle) {
  const run = nearestRun(
    lineOf(after.nodes),
    !toggle.matches("[type=radio],[type=checkbox]:not([role=switch]),[role=radio]"),
  );
  const following = run.length && !isRowLike(run[0], node) ? captionFrom(run, false, toggle) : null;
  if (following && !(after.field && captionsPrecede(node))) return following;
  return textBefore(node, before, toggle) ?? following;
}

/** The header of a field's column, if the field is all that its cell holds. @param {Element} cell */
function columnHeader(cell) {
  const table = cell.closest("table,[role=grid],[role=table],[role=treegrid]");
  const header = table?.querySelector("th,[role=columnheader]");
  const [row, headers] = [cell.parentElement, header?.parentElement];
  if (!row || !headers || headers === row || headers.childElementCount !== row.childElementCount) return "";
  const own = headers.children[[...row.children].indexOf(cell)];
  return own.matches("th:not([scope=row]),[role=columnheader]") ? firstLineOf(own) : "";
}

/** The caption in a row of captions above a row of fields. @param {Element} node @param {Element} field */
function captionInRowAbove(node, field) {
  const row = node.parentElement;
  const above = row?.previousElementSibling;
  if (!row || row.childElementCount < 2 || row.childElementCount > MAX_SIBLINGS) return null;
  const siblings = [...row.children];
  const at = siblings.indexOf(node);
  const isRowOfCaptions = above?.childElementCount === siblings.length && !holdsField(above);
  const box = boxOf(field);
  /** In a CSS grid, both rows are children of one element. @param {Element} other */
  const isAbove = (other) => box && (boxOf(other)?.bottom ?? Infinity) <= box.top && isBesideOrAbove(other, field);
  const caption = isRowOfCaptions ? above.children[at] : siblings.slice(0, at).findLast(isAbove);
  const isInGrid = getComputedStyle(row).display.includes("grid");
  if (!caption || !(isRowOfCaptions || isInGrid) || holdsField(caption) || belongsToAnother(caption)) return null;
  return captionFrom([caption], true, field);
}

/** What a wrapper says that its one field is called: by a label that is `for` it, or as a web component.
 * @param {Element} wrapper @param {Element} field */
function labelOfWrapper(wrapper, field) {
  const labels = [...labelsAimedAt(wrapper), ...(wrapper === field ? [] : labelsOf(wrapper))];
  const isHost = wrapper !== field && shadowOf(wrapper) && field.getRootNode() !== wrapper.getRootNode();
  const stated = isHost ? cleanText(wrapper.getAttribute("label") ?? wrapper.getAttribute("aria-label")) : "";
  return labels.map(firstLineOf).find(Boolean) ?? stated.slice(0, MAX_CAPTION_LENGTH);
}

/** A field's caption. The search goes outwards through the wrappers that hold no other field.
 * @param {Element} field @param {"toggle" | "chooser" | "other"} kind a chooser draws its value beside its input
 * @returns {Caption | null} */
export function captionOf(field, kind) {
  const frame = kind === "toggle" ? field : frameOf(field, kind === "chooser");
  /** @type {Caption | null} */
  let plain = null;
  let header = "";
  // Whether other fields follow with no caption of their own, so that a caption is that of them all.
  let isOfSeveral = false;
  /** @param {string} text @returns {Caption} */
  const marked = (text) => ({ texts: [text, ...(plain?.texts ?? [])], isMarked: true, isSure: !isOfSeveral });
  let node = /** @type {Element | null} */ (field);
  for (let level = 0; node && level < MAX_LEVELS && !node.matches(OUTERMOST_CSS); node = parentOf(node), level++) {
    noteReadsSiblings(node);
    const aimed = labelOfWrapper(node, field);
    if (aimed) return marked(aimed);
    // What stands before a form is its title.
    if (node.matches("form")) isOfSeveral = true;
    const isInFrame = node !== frame && isWithin(node, frame);
    const [before, after] = [sideOf(node, "previousSibling"), sideOf(node, "nextSibling")];
    if (!isInFrame && kind !== "toggle" && endsInFact(node, before)) break;
    if (node.matches(CELL_CSS) && !plain && (kind !== "toggle" || node.previousElementSibling))
      header = columnHeader(node);
    if (kind === "toggle") {
      plain = textOfToggle(node, before, after, field);
      if (plain || header || before.field || after.field) break;
      continue;
    }
    if (after.field && !after.nodes.some(firstLineOf) && !startsWithText(after.field)) isOfSeveral = true;
    // A label after its field floats over it, unless it is that of the next field.
    const floating =
      after.field && !isInFrame ? lineOf(after.nodes).slice(0, before.nodes.length ? 0 : 1) : after.nodes;
    const label =
      labelAmong(before.nodes.slice(0, plain ? 1 : undefined), isInFrame, !plain && !before.field) ??
      (plain ? null : labelAmong(floating.filter(isMeantToFloat(field, isInFrame, after)), isInFrame, false));
    /** @type {Caption | null} */
    let near = null;
    if (!plain && !isInFrame) {
      const nodes = before.nodes.filter((each) => !(kind === "chooser" && each instanceof Element && showsValue(each)));
      near = textBefore(node, { ...before, nodes }, frame);
    }
    if (label && (isInFrame || !near?.isSure || before.nodes.find(firstLineOf) === label.node || !before.field))
      if (!header && (isInFrame || near || isBesideOrAbove(label.node, node))) return marked(label.text);
    const isShared = before.field || after.field;
    /** @type {Caption | null} */
    const above = !plain && isShared && (!near || isOfSeveral) ? captionInRowAbove(node, frame) : null;
    plain ??= above ?? (near && { ...near, isSure: near.isSure && !isOfSeveral });
    if (before.field || (plain && (after.field || /[:：]$/.test(plain.texts[0])))) break;
    if (after.field) isOfSeveral = true;
    if (node.parentElement?.matches("form,fieldset,section") && (plain || after.field)) break;
  }
  return header ? { texts: [header, ...(plain?.texts ?? [])], isMarked: false, isSure: true } : plain;
}

/** Whether a wrapper of a field shows its own caption. @param {Element} wrapper */
const startsWithText = (wrapper) => !wrapper.matches(FIELD_CSS) && firstLineOf(wrapper) !== "";

/** A test of whether a node after a field may be its label: it lies over the field, or is the wrapper's last word.
 * @param {Element} field @param {boolean} isInFrame @param {Side} after @returns {(node: Node) => boolean} */
const isMeantToFloat = (field, isInFrame, after) => (node) => {
  if (!(node instanceof Element)) return false;
  if (isInFrame || getComputedStyle(node).position === "absolute") return isBesideOrAbove(node, field);
  return !after.field && tagOf(node) === "label" && after.nodes.filter(isLabelElement).length === 1;
};

/** @param {Node} node */
const isLabelElement = (node) => node instanceof HTMLLabelElement;
