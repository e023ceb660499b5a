// Visibility rules that use the layout: what a person could see, at once or by scrolling.

import { hasChunks, noteChangedNode, readEveryTime } from "../chunk_store.js";
import { elementAt, isWithin, nearest, overlap, parentOf, viewportRect } from "../dom.js";
import { EVERYWHERE, hasArea, hasShownBox, MIN_OPACITY, NOWHERE, textRange } from "../element_visibility.js";
import { bareDialogs } from "../regions.js";
import { walkedRoots, walkedVisibility } from "../walk_cache.js";
import { Walker } from "../walker.js";
import { readChunk } from "./chunks/chunk_reader.js";
import { wantsSheets } from "./chunks/cross_origin_sheets.js";
import { checkChunks, dropChangedChunks, dropChunksOfSplitLabels } from "./chunks/stale_chunks.js";
import { hasEmptyMain, hasLoadingOverlay } from "./loading_overlays.js";
import { findPopups } from "./popups.js";
import { forgetFadedBoxes, opacityOnceScrolledTo } from "./scroll_reveal.js";
import { gradientColours, isLegible, parseColour } from "./text_contrast.js";

export { noteInvisibleBox } from "./scroll_reveal.js";

/** @returns {Visibility} */
export function pageVisibility() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  const top = document.body ?? document.documentElement;
  const style = getComputedStyle(top);
  const fixedWidth = [style, getComputedStyle(document.documentElement)].some((s) => /hidden|clip/.test(s.overflowX));
  const width = fixedWidth ? innerWidth : Math.max(scrollWidth, innerWidth);
  const left = (style.direction === "rtl" || style.writingMode === "vertical-rl" ? innerWidth - width : 0) - scrollX;
  const clip = { left, top: -scrollY, right: left + width, bottom: Math.max(scrollHeight, innerHeight) - scrollY };
  return { element: null, style: null, parent: null, clip, absoluteClip: clip, hardClip: null, opacity: 1 };
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {string} display @param {Visibility} parent @returns {Visibility} */
export function childVisibility(element, style, display, parent) {
  let { clip, absoluteClip, hardClip, opacity, inPane, recoloured } = parent;
  let isAbsolute = false;
  let isPositioned = false;
  let scrolls = false;
  let hidesContent = false;
  let { hasCollapsedColumn } = parent;
  if (display.endsWith("table")) hasCollapsedColumn = collapsesColumn(element);
  const isCollapsedCell = hasCollapsedColumn && display === "table-cell" && !element.getBoundingClientRect().width;
  if (isCollapsedCell) hardClip = NOWHERE;
  if (display !== "contents") {
    const { position, filter } = style;
    isAbsolute = position === "absolute";
    isPositioned = isAbsolute || position === "fixed";
    if (isPositioned) {
      clip = position === "fixed" && !hasFixedContainer(element) ? viewportRect() : absoluteClip;
      if (!inPane && isFarOffscreen(element)) hardClip = NOWHERE;
      if (style.clip !== "auto") hardClip = narrowClip(hardClip, legacyClip(element, style.clip));
    }
    if (style.clipPath !== "none") hardClip = narrowClip(hardClip, pathClip(element, style.clipPath));
    if (position !== "static" && Number(style.zIndex) < 0 && isBehindParent(element, parent)) hardClip = NOWHERE;
    if (display !== "inline" && (isFaceDown(style) || isMaskedOut(style))) hardClip = NOWHERE;
    if (hardClip) clip = overlap(clip, hardClip);
    if (display !== "inline") {
      const contained = /paint|strict|content/.test(style.contain);
      if ((contained || style.overflow !== "visible") && !scrollsTheViewport(element)) {
        clip = clipInside(element, style, clip, contained);
        scrolls = isScrollable(style.overflowY);
        inPane ||= scrolls || isScrollable(style.overflowX);
      }
      hidesContent = style.contentVisibility === "hidden";
    }
    if (position !== "static" || (clip !== parent.clip && style.transform !== "none")) absoluteClip = clip;
    const ownOpacity = Number(style.opacity);
    opacity *= ownOpacity < 1 && !isPositioned ? opacityOnceScrolledTo(element, ownOpacity) : ownOpacity;
    opacity *= filter === "none" ? 1 : Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1);
    recoloured ||= filter !== "none" && /invert|brightness/.test(filter);
  }
  return {
    element,
    style,
    parent,
    clip,
    absoluteClip,
    hardClip,
    opacity,
    isAbsolute,
    isPositioned,
    scrolls,
    inPane,
    hidesContent,
    recoloured,
    hasCollapsedColumn,
    isCollapsedCell,
    backdrop: undefined,
    legible: undefined,
  };
}

/** A cell inherits nothing from its column, so its own style does not say that it is collapsed. @param {Element} table */
const collapsesColumn = (table) =>
  [...table.children]
    .filter((child) => child.localName === "colgroup")
    .flatMap((group) => [group, ...group.children])
    .some((column) => getComputedStyle(column).visibility === "collapse");

/** Whether an element takes the clicks on a part of a canvas, as the controls of an app that paints itself do.
 * @param {Element} element */
export function liesOverCanvas(element) {
  const canvases = [
    document.getElementsByTagName("canvas"),
    ...walkedRoots.map((root) => root.querySelectorAll("canvas")),
  ];
  const box = element.getBoundingClientRect();
  /** @param {Element} canvas */
  const isBehind = (canvas) => encloses(canvas.getBoundingClientRect(), box) && hasShownBox(canvas);
  if (!canvases.some((list) => [...list].some(isBehind))) return false;
  readEveryTime();
  const hit = elementAt(box.left + box.width / 2, box.top + box.height / 2);
  return hit ? isWithin(hit, element) : getComputedStyle(element).pointerEvents !== "none";
}

/** Whether a box has its hidden back turned. A flip card's stacked faces are turned by their holder, so both
 * count as seen. @param {CSSStyleDeclaration} style */
const isFaceDown = (style) =>
  style.backfaceVisibility === "hidden" && new DOMMatrix(style.transform).m33 < 0 && style.position !== "absolute";

/** @param {CSSStyleDeclaration} style */
function isMaskedOut({ maskImage }) {
  return maskImage !== "none" && gradientColours(maskImage)?.every((colour) => colour[3] <= MIN_OPACITY);
}

/** @param {Element} element @param {Visibility} parent */
function isBehindParent(element, { element: holder, style }) {
  if (!holder || !style || scrollsTheViewport(holder) || parseColour(style.backgroundColor)[3] < 1) return false;
  const stacksItsChildren =
    style.zIndex !== "auto" ||
    style.transform !== "none" ||
    style.isolation !== "auto" ||
    /fixed|sticky/.test(style.position);
  return !stacksItsChildren && encloses(holder.getBoundingClientRect(), element.getBoundingClientRect());
}

/** @param {Rect} outer @param {Rect} inner */
const encloses = (outer, inner) =>
  outer.left <= inner.left + 1 &&
  outer.top <= inner.top + 1 &&
  outer.right >= inner.right - 1 &&
  outer.bottom >= inner.bottom - 1;

/** Text that a blank, opaque box is known to be painted over. @type {Set<Node>} */
let paintedOver = new Set();

/** @param {boolean} mayKeepChunks */
export function walkVisibleContent(mayKeepChunks) {
  const isChunked = mayKeepChunks && checkChunks();
  const hadChunks = hasChunks;
  function walkOnce() {
    for (const node of [...paintedOver, ...bareDialogs]) noteChangedNode(node);
    dropChangedChunks();
    forgetFadedBoxes();
    const walk = new Walker(null, false, isChunked ? readChunk : undefined).run();
    dropChunksOfSplitLabels();
    return walk;
  }
  paintedOver = new Set();
  const walk = walkOnce();
  paintedOver = textUnder(walk.overlays);
  let seen = paintedOver.size ? walkOnce() : walk;
  if (findPopups(seen)) findPopups((seen = walkOnce()));
  if (hadChunks && walkedVisibility.reusedChunks.size) seen.isPartlyReused = true;
  if (wantsSheets()) seen.wantsSheets = true;
  if (hasLoadingOverlay(seen)) seen.veiled = true;
  if (hasEmptyMain(seen)) seen.hollow = true;
  return seen;
}

/** @param {Visibility[]} overlays */
function textUnder(overlays) {
  /** @type {Set<Node>} */
  const found = new Set();
  const leaves = overlays.values().filter(({ isAbsolute, element }) => isAbsolute && !element?.firstElementChild);
  for (const { element, style, opacity } of leaves.take(300)) {
    const holder = element?.parentElement;
    if (!holder || !style || opacity < 1 || element.textContent?.trim() || style.visibility !== "visible") continue;
    if (parseColour(style.backgroundColor)[3] < 1 || Number(style.zIndex) < 0 || style.mixBlendMode !== "normal")
      continue;
    const cover = overlap(element.getBoundingClientRect(), walkedVisibility.get(element)?.clip ?? NOWHERE);
    /** @param {Element} step */
    const isRaised = (step) => {
      const own = getComputedStyle(step);
      return (
        own.position !== "static" ||
        own.zIndex !== "auto" ||
        own.transform !== "none" ||
        own.opacity !== "1" ||
        own.isolation !== "auto"
      );
    };
    const nodes = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
    for (let node, seen = 0; seen < 100 && (node = nodes.nextNode()); seen++) {
      textRange.selectNodeContents(node);
      const rect = textRange.getBoundingClientRect();
      if (
        hasArea(rect) &&
        encloses(cover, rect) &&
        nearest(parentOf(node), (step) => step === holder || isRaised(step)) === holder
      )
        found.add(node);
    }
  }
  return found;
}

/** @param {Rect | null} a @param {Rect} b */
const narrowClip = (a, b) => (a ? overlap(a, b) : b);

/** @param {Element} element */
function hasFixedContainer(element) {
  return nearest(parentOf(element), (ancestor) => getComputedStyle(ancestor).transform !== "none") !== null;
}

/** Whether it lies so far to the right that nobody would scroll there, though it widens the page.
 * @param {Element} element */
function isFarOffscreen(element) {
  const { left } = element.getBoundingClientRect();
  if (left < 2 * innerWidth) return false;
  const parent = parentOf(element);
  return !parent || left > parent.getBoundingClientRect().right + innerWidth;
}

/** @param {Element} element @param {string} value @returns {Rect} */
function legacyClip(element, value) {
  const box = element.getBoundingClientRect();
  const [top, right, bottom, left] = value.slice(5, -1).split(",").map(parseFloat);
  return {
    left: box.left + (left || 0),
    top: box.top + (top || 0),
    right: Number.isNaN(right) ? box.right : box.left + right,
    bottom: Number.isNaN(bottom) ? box.bottom : box.top + bottom,
  };
}

/** @param {Element} element @param {string} clipPath @returns {Rect} */
function pathClip(element, clipPath) {
  const corners = /^polygon\((.*)\)/
    .exec(clipPath)?.[1]
    .split(",")
    .map((corner) => corner.trim().split(" ").map(parseFloat));
  const isFlat = corners && [0, 1].some((axis) => corners.every((corner) => corner[axis] === corners[0][axis]));
  if (isFlat || /^(circle|ellipse)\(0(px|%)?[ )]/.test(clipPath)) return NOWHERE;
  const insets = /^inset\(([-\d.px% ]+)(?:round|\))/.exec(clipPath)?.[1].trim().split(" ");
  if (!insets) return EVERYWHERE;
  const box = element.getBoundingClientRect();
  const [top, right = top, bottom = top, left = right] = insets;
  /** @param {string} inset @param {number} side */
  const px = (inset, side) => parseFloat(inset) * (inset.endsWith("%") ? side / 100 : 1);
  const rect = {
    left: box.left + px(left, box.width),
    top: box.top + px(top, box.height),
    right: box.right - px(right, box.width),
    bottom: box.bottom - px(bottom, box.height),
  };
  // A clip that leaves something is ignored: what scrolls inside it is within reach.
  return hasArea(rect) ? EVERYWHERE : NOWHERE;
}

/** @param {Element} element */
export function scrollsTheViewport(element) {
  const root = document.documentElement;
  return element === root || (element === document.body && getComputedStyle(root).overflow === "visible");
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {Rect} outer @param {boolean} contained @returns {Rect} */
function clipInside(element, style, outer, contained) {
  const box = element.getBoundingClientRect();
  const { overflowX, overflowY } = style;
  const inner = { ...outer };
  if (contained || overflowX !== "visible")
    Object.assign(inner, { left: Math.max(outer.left, box.left), right: Math.min(outer.right, box.right) });
  if (contained || overflowY !== "visible")
    Object.assign(inner, { top: Math.max(outer.top, box.top), bottom: Math.min(outer.bottom, box.bottom) });
  if (!hasArea(inner)) return NOWHERE;
  if (isScrollable(overflowX)) {
    const spare = element.scrollWidth - element.clientWidth;
    const before =
      element.scrollLeft + ((style.direction === "rtl") !== (style.flexDirection === "row-reverse") ? spare : 0);
    Object.assign(inner, { left: box.left - before, right: box.right - before + spare });
  }
  if (isScrollable(overflowY)) {
    const spare = element.scrollHeight - element.clientHeight;
    const before = element.scrollTop + (style.flexDirection === "column-reverse" ? spare : 0);
    Object.assign(inner, { top: box.top - before, bottom: box.bottom - before + spare });
  }
  return inner;
}

/** @param {string} overflow */
export const isScrollable = (overflow) => overflow === "auto" || overflow === "scroll";

/** An element's box. That of a straight line in a drawing has no height or width, but its stroke has.
 * @param {Element} element @param {CSSStyleDeclaration} style */
function drawnBox(element, style) {
  const box = element.getBoundingClientRect();
  if (!(element instanceof SVGElement) || Boolean(box.width) === Boolean(box.height)) return box;
  const hasStroke = element instanceof SVGGElement || style.stroke !== "none";
  return hasStroke ? new DOMRect(box.x - 1, box.y - 1, box.width + 2, box.height + 2) : box;
}

/** Whether the element's box is within reach, however faint it is.
 * @param {Element} element @param {Visibility} visibility */
export function isInReach(element, visibility) {
  if (visibility.style?.visibility !== "visible") return false;
  // A code editor keeps its field behind the lines that it draws.
  if (visibility.isAbsolute && Number(visibility.style.zIndex) < 0 && element.matches("textarea,[role=textbox]:empty"))
    return false;
  const box = drawnBox(element, visibility.style);
  // Its own overflow clips its content, not its border: a button one pixel high is still there.
  const outer = visibility.style.position === "static" && !visibility.hardClip ? visibility.parent?.clip : null;
  const shown = overlap(box, outer ?? visibility.clip);
  const small = box.width * box.height <= 4 && visibility.style.position === "absolute";
  return (
    !small &&
    shown.right - shown.left >= Math.min(2, box.width || 1) &&
    shown.bottom - shown.top >= Math.min(2, box.height || 1)
  );
}

/** Where a text is drawn, or null if a person cannot see it. @param {Text} node @param {Visibility} visibility */
export function shownRect(node, visibility) {
  visibility.legible ??= isLegible(visibility);
  if (paintedOver.has(node)) readEveryTime();
  if (!visibility.legible || paintedOver.has(node)) return null;
  textRange.selectNodeContents(node);
  const rect = overlap(textRange.getBoundingClientRect(), visibility.clip);
  return hasArea(rect) ? rect : null;
}
