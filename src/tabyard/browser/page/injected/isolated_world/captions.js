// Captions: the text that a person takes for a field's label, where the markup does not tie the two together.

import { boxOf, hasOutline } from "#variant/geometry.js";
import { shownRect } from "#variant/visibility.js";
import { labelsAimedAt, labelsOf } from "./accessible_names.js";
import { FIELD_CSS } from "./controls.js";
import { childrenOf, cleanText, hasWords, isWithin, NEVER_DRAWN, parentOf, shadowOf, tagOf } from "./dom.js";
import { shownLines, visibilityOf } from "./element_visibility.js";
import { isLigature } from "./icon_names.js";
import { textOf } from "./masked_text.js";
import { walkedVisibility } from "./walk_cache.js";

/** @typedef {object} Caption
 * @property {string[]} texts the caption, and then other texts by which the field may be asked for
 * @property {boolean} isMarked whether the markup calls it a label
 * @property {boolean} isSure whether it is surely this field's own, and not a title or a remark */

/** The siblings on one side of a node, the nearest first, up to the `field` or other control that ends them.
 * @typedef {{nodes: Node[], field: Element | null}} Side */

const MAX_LEVELS = 10;
const MAX_FRAME_LEVELS = 5;
const MAX_FRAME_HEIGHT = 160;
const MAX_SIBLINGS = 24;
const MAX_NODES_SEARCHED = 80;
const MAX_CAPTION_LENGTH = 80;
const MAX_SURE_WORDS = 6;
const MAX_GAP_PX = 48;
const TITLE_FONT_PX = 20;
const OUTERMOST_CSS = "body,main,nav,dialog,[role=dialog],tr,[role=row]";
const CELL_CSS = "td,th,[role=cell],[role=gridcell]";
const TOGGLE_CSS = "input[type=checkbox],input[type=radio],[role=checkbox],[role=radio],[role=switch]";
const LABEL_CSS = "label,dt,[slot=label]";
const LABEL_WORD = /(?:label|caption)(?:[-_]+(?:text|wrap|wrapper|col|container))?(?:\s|$)/i;
const REMARK_CLASS = /hint|help|descr|error|feedback|message|counter|prefix|suffix|addon|prepend/i;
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

/** Whether an element is, or holds, a field that is displayed. A large one is taken to. @param {Element} start */
function holdsField(start) {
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
function sideOf(node, direction) {
  const nodes = [];
  for (let other = node[direction]; other && nodes.length < MAX_SIBLINGS; other = other[direction]) {
    if (other instanceof Text && other.data.trim()) nodes.push(other);
    if (!(other instanceof Element) || NEVER_DRAWN.has(tagOf(other))) continue;
    if (holdsField(other) || isDrawnAlike(other, node)) return { nodes, field: other };
    nodes.push(other);
  }
  return { nodes, field: null };
}

/** The lines of text that a node shows, without those of buttons and icon fonts. @param {Node} node */
function linesOf(node) {
  /** @param {Element} inner */
  const skip = (inner) =>
    inner.matches("button,select,[role=button],[role=listbox],[role=tooltip]") || isLigature(inner);
  if (node instanceof Element) return skip(node) ? [] : shownLines(node, skip, 400).map(cleanText);
  const parent = parentOf(node);
  const visibility = parent && (walkedVisibility.get(parent) ?? visibilityOf(parent));
  return node instanceof Text && visibility && shownRect(node, visibility) ? [cleanText(textOf(node))] : [];
}

/** @param {Node} node */
const firstLineOf = (node) => linesOf(node).find(hasWords) ?? "";

/** @param {Node} node */
const isBreak = (node) => node instanceof Element && node.matches("br,hr");

/** @param {Node} node */
const isInline = (node) =>
  !(node instanceof Element) || (!isBreak(node) && getComputedStyle(node).display.startsWith("inline"));

/** Whether a node is, or has the name of, another control. @param {Node} node */
function belongsToAnother(node) {
  if (!(node instanceof Element)) return false;
  const label = node.matches("label") ? node : node.querySelector("label");
  if (label instanceof HTMLLabelElement && label.control?.checkVisibility()) return true;
  if (node.matches("button,[role=button],[role=tab],h1,h2,nav")) return hasWords(node.textContent ?? "");
  return looksLikePicker(node) || /[▾▼⌄⏷]\s*$/.test(node.textContent ?? "");
}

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
    const label = inner ?? (isMarkedAsLabel(node, isInFrame) ? node : null);
    const text = label && !REMARK_CLASS.test(classOf(label)) ? firstLineOf(label) : "";
    if (text && text.length <= MAX_CAPTION_LENGTH) return { text, node };
  }
  return null;
}

/** Whether a text is drawn on the field's line, or just above it. True where that is not known.
 * @param {Node} node @param {Element} field */
function isBesideOrAbove(node, field) {
  const [text, box] = [boxOf(node), boxOf(field)];
  if (!text || !box || (text.top < box.bottom && text.bottom > box.top)) return true;
  return text.top < box.top && box.top - text.bottom <= MAX_GAP_PX && text.left < box.right && text.right > box.left;
}

/** Whether the captions on a line stand before their fields, as in `Bold [ ] Italic [ ]`.
 * @param {Node} node one of the line's fields */
function captionsPrecede(node) {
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
function lineOf(nodes) {
  const end = nodes.findIndex(isBreak);
  return end < 0 ? nodes : nodes.slice(0, end);
}

/** The nearest run of text on one side: one block, or inline nodes up to a break. The nearest node comes first.
 * @param {Node[]} nodes @returns {Node[]} */
function nearestRun(nodes, skipsStates = true) {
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

/** @param {Node[]} run @param {boolean} isBefore @param {Element} field @returns {Caption | null} */
function captionFrom(run, isBefore, field) {
  if (!run.length || !isBesideOrAbove(run[0], field)) return null;
  const pieces = run.map(firstLineOf);
  const whole = (isBefore ? pieces.toReversed() : pieces).join(" ");
  const text = whole.length <= MAX_CAPTION_LENGTH ? whole : pieces[0];
  // A bare number is the value in the cell before, or a counter.
  if (text.length > MAX_CAPTION_LENGTH || (isBefore && !/\p{L}/u.test(text))) return null;
  const holder = run[0] instanceof Element ? run[0] : /** @type {Element} */ (parentOf(run[0]));
  const isTitle =
    parseFloat(getComputedStyle(holder).fontSize) >= TITLE_FONT_PX ||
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

/** Whether a sibling is another row of the same form, with a caption and a value of its own.
 * @param {Node} sibling @param {Node} own */
function isRowLike(sibling, own) {
  if (!(sibling instanceof Element && own instanceof Element) || own.matches(FIELD_CSS)) return false;
  if (tagOf(sibling) !== tagOf(own) || classOf(sibling) !== classOf(own) || own.matches(CELL_CSS)) return false;
  const [other, box] = [boxOf(sibling), boxOf(own)];
  const isStacked = !other || !box || other.bottom <= box.top + 1;
  return isStacked && childrenOf(sibling).filter(firstLineOf).length > 1;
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
    const aimed = labelOfWrapper(node, field);
    if (aimed) return marked(aimed);
    const isInFrame = node !== frame && isWithin(node, frame);
    const [before, after] = [sideOf(node, "previousSibling"), sideOf(node, "nextSibling")];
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
    // What stands before a form or a section is its title.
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
