// One pass over the document, through shadow roots, that measures every element and text for the checks.

import { hasRoom, heightOf, UNBOUNDED, viewport } from "./rects.js";
import { childrenOf, hasWords, isInTopLayer, isLigature, overlap, parseColour } from "./shared.js";

export const MIN_OPACITY = 0.05;
const MIN_FONT_PX = 4;
// A line's box has empty room above and below its glyphs.
const GLYPH_HEIGHT_EM = 0.8;
const WITHOUT_DRAWN_CHILDREN = "svg,math,select,textarea,canvas,video,audio,iframe,object";
const WITHOUT_TEXT = "[type=checkbox],[type=radio],[type=range],[type=color],[type=file],[type=image]";
const range = new Range();

/** @returns {PageScan} */
export function scanPage() {
  /** @type {PageScan} */
  const scan = { boxes: [], boxOf: new Map(), texts: [] };
  const animated = new Set();
  let order = 0;
  /** @param {Node} root */
  const noteAnimations = (root) => {
    for (const { playState, effect } of /** @type {Document} */ (root).getAnimations())
      if (playState === "running" && effect instanceof KeyframeEffect && !effect.pseudoElement)
        animated.add(effect.target);
  };
  const roots = new Set();
  /** @param {Element} element @param {LaidOut | null} parent */
  const visit = (element, parent) => {
    const style = getComputedStyle(element);
    if (style.display === "none" || (style.display !== "contents" && !element.checkVisibility())) return;
    const root = element.getRootNode();
    if (!roots.has(root) && roots.add(root)) noteAnimations(root);
    const box = measure(element, style, parent, order++, animated.has(element));
    scan.boxes.push(box);
    scan.boxOf.set(element, box);
    const field = box.isShown && fieldText(box);
    if (field) scan.texts.push({ ...field, order: order++ });
    if (element.matches(WITHOUT_DRAWN_CHILDREN) || style.contentVisibility === "hidden") return;
    const showsText = !element.matches("details:not([open])");
    for (const child of childrenOf(element)) {
      if (child instanceof Element) visit(child, box);
      else if (child instanceof Text && showsText && hasWords(child.data)) {
        const text = nodeText(child, box, order++);
        if (text) scan.texts.push(text);
      }
    }
  };
  visit(document.documentElement, null);
  return scan;
}

/** The element whose `overflow` is the viewport's. */
export function viewportOverflowSource() {
  const root = document.documentElement;
  return getComputedStyle(root).overflow === "visible" ? (document.body ?? root) : root;
}

/** @param {CSSStyleDeclaration} style */
export const isTransformed = (style) =>
  style.transform !== "none" || style.translate !== "none" || style.scale !== "none" || style.rotate !== "none";

/** Whether it is the containing block even of fixed elements. @param {CSSStyleDeclaration} style */
export const holdsFixed = (style) =>
  isTransformed(style) ||
  style.filter !== "none" ||
  style.backdropFilter !== "none" ||
  style.perspective !== "none" ||
  /paint|layout|strict|content/.test(style.contain) ||
  /transform/.test(style.willChange);

/** @param {LaidOut} box */
export const isOutOfFlow = ({ style }) => style.position === "absolute" || style.position === "fixed";

/** The box itself or its nearest ancestor that passes the test.
 * @param {LaidOut | null} box @param {(box: LaidOut) => unknown} test */
export function closestBox(box, test) {
  while (box && !test(box)) box = box.parent;
  return box;
}

/** @param {LaidOut | null} inner @param {LaidOut} outer */
export const isInside = (inner, outer) => closestBox(inner, (box) => box === outer) !== null;

/** @param {LaidOut | null} parent @param {string} position */
export function containingBlock(parent, position) {
  if (position !== "absolute" && position !== "fixed") return parent;
  return closestBox(
    parent,
    ({ style }) =>
      style.display !== "contents" && (holdsFixed(style) || (position === "absolute" && style.position !== "static")),
  );
}

/** What is left for the content of a box. @param {LaidOut} box */
export function contentClip(box) {
  if (!box.scrolls) return box.ownClip ? overlap(box.clip, box.ownClip) : box.clip;
  return box.isShown ? (box.ownClip ?? UNBOUNDED) : { left: 0, top: 0, right: 0, bottom: 0 };
}

/** What the content of a box moves with. @param {LaidOut} box */
export const contentAnchor = (box) => (box.scrolls ? box : box.anchor);

/** The pane or the fixed or sticky element around an anchor. @param {LaidOut} anchor */
export const outerAnchor = (anchor) => anchor.container && contentAnchor(anchor.container);

/** @param {Element} element @param {CSSStyleDeclaration} style @param {LaidOut | null} parent @param {number} order
 * @param {boolean} isAnimated @returns {LaidOut} */
function measure(element, style, parent, order, isAnimated) {
  const isOnTop = isInTopLayer(element);
  const container = isOnTop ? null : containingBlock(parent, style.position);
  const inherited = isOnTop ? null : parent;
  const rect = element.getBoundingClientRect();
  const isFixed = style.position === "fixed" && !container;
  const outerClip = container ? contentClip(container) : pageClip(isFixed);
  const isClippedAway =
    (style.clip !== "auto" && /absolute|fixed/.test(style.position) && !hasRoom(legacyClip(style.clip))) ||
    /^(inset\((50|100)%|circle\(0)/.test(style.clipPath);
  const opacity = isClippedAway ? 0 : (inherited?.opacity ?? 1) * Number(style.opacity);
  /** @type {LaidOut} */
  const box = {
    element,
    style,
    parent,
    container,
    rect,
    order,
    opacity,
    ...overflowOf(element, style, rect),
    clip: outerClip,
    isFixed,
    anchor: container && contentAnchor(container),
    isIrregular: Boolean(inherited?.isIrregular) || isAnimated || isTurned(style) || style.clipPath !== "none",
    isShown: opacity > MIN_OPACITY && style.visibility === "visible" && hasRoom(overlap(rect, outerClip)),
  };
  if (isFixed || style.position === "sticky") box.anchor = box;
  return box;
}

/** The part of the page that a person can scroll to. @param {boolean} isFixed @returns {Rect} */
function pageClip(isFixed) {
  const view = viewport();
  if (isFixed) return { ...view, right: Math.max(view.right, innerWidth) };
  const { overflowX, overflowY } = getComputedStyle(viewportOverflowSource());
  const isRightToLeft = getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
  const sides = isRightToLeft ? { left: -Infinity, right: view.right - scrollX } : { left: -scrollX, right: Infinity };
  return {
    ...(hides(overflowX) ? { left: 0, right: view.right } : sides),
    top: -scrollY,
    bottom: hides(overflowY) ? view.bottom : Infinity,
  };
}

/** @param {string} overflow */
export const hides = (overflow) => overflow === "hidden" || overflow === "clip";

/** @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} rect */
function overflowOf(element, style, rect) {
  const containsPaint = /paint|strict|content/.test(style.contain);
  const hasNoEffect = /^(inline|contents|table-row.*)$/.test(style.display);
  if ((style.overflow === "visible" && !containsPaint) || hasNoEffect) return { ownClip: null, scrolls: false };
  if (element === document.documentElement || element === viewportOverflowSource())
    return { ownClip: null, scrolls: false };
  const scrollsX = /auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth;
  const scrollsY = /auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight;
  const ownClip = { ...UNBOUNDED };
  if (!scrollsX && (containsPaint || style.overflowX !== "visible")) {
    ownClip.left = rect.left + parseFloat(style.borderLeftWidth);
    ownClip.right = rect.right - parseFloat(style.borderRightWidth);
  }
  if (!scrollsY && (containsPaint || style.overflowY !== "visible")) {
    ownClip.top = rect.top + parseFloat(style.borderTopWidth);
    ownClip.bottom = rect.bottom - parseFloat(style.borderBottomWidth);
  }
  return { ownClip, scrolls: scrollsX || scrollsY };
}

/** The rectangle of the `clip` property. @param {string} css @returns {Rect} */
function legacyClip(css) {
  const [top, right, bottom, left] = css.slice("rect(".length).split(",").map(parseFloat);
  return {
    top: top || 0,
    left: left || 0,
    right: isNaN(right) ? Infinity : right,
    bottom: isNaN(bottom) ? Infinity : bottom,
  };
}

/** @param {CSSStyleDeclaration} style */
function isTurned({ transform, rotate, writingMode }) {
  if (writingMode !== "horizontal-tb" || (rotate !== "none" && rotate !== "0deg")) return true;
  if (transform === "none") return false;
  const { a, b, c } = new DOMMatrix(transform);
  return a < 0 || Math.abs(b) > 0.01 || Math.abs(c) > 0.01;
}

/** @param {Text} node @param {LaidOut} box @param {number} order @returns {DrawnText | null} */
function nodeText(node, box, order) {
  const { style } = box;
  const fontSize = parseFloat(style.fontSize);
  if (box.opacity <= MIN_OPACITY || style.visibility !== "visible" || fontSize < MIN_FONT_PX) return null;
  if (isLigature(box.element)) return null;
  range.setStart(node, node.data.search(/\S/));
  range.setEnd(node, node.data.trimEnd().length);
  const lines = [...range.getClientRects()].filter(hasRoom).map((line) => glyphsOf(line, fontSize));
  if (!lines.length) return null;
  const clip = contentClip(box);
  const shownLines = lines.map((line) => overlap(line, clip)).filter(hasRoom);
  return { box, node, order, lines, shownLines, fontSize, colour: parseColour(style.webkitTextFillColor) };
}

/** @param {Rect} line @param {number} fontSize @returns {Rect} */
function glyphsOf(line, fontSize) {
  // The second bound is for text that a transform has made smaller.
  const spare = (heightOf(line) - Math.min(fontSize * GLYPH_HEIGHT_EM, heightOf(line) * 0.75)) / 2;
  return { left: line.left, right: line.right, top: line.top + spare, bottom: line.bottom - spare };
}

/** The value or the placeholder that a field shows. @param {LaidOut} box @returns {Omit<DrawnText, "order"> | null} */
function fieldText(box) {
  const { element } = box;
  if (!element.matches("input,textarea,select") || element.matches(WITHOUT_TEXT)) return null;
  const { value, placeholder } = /** @type {HTMLInputElement} */ (element);
  if (!value && !placeholder?.trim()) return null;
  const style = value ? box.style : getComputedStyle(element, "::placeholder");
  const [red, green, blue, alpha] = parseColour(style.webkitTextFillColor);
  const colour = [red, green, blue, value ? alpha : alpha * Number(style.opacity)];
  const lines = [overlap(box.rect, box.clip)];
  const fontSize = parseFloat(style.fontSize);
  return { box, node: null, lines, shownLines: lines, fontSize, colour, isPlaceholder: !value };
}
