// Visibility rules that use styles alone. What only a layout could tell becomes a fallback reason.

import { childrenOf, NEVER_DRAWN, tagOf } from "../dom.js";
import { EVERYWHERE, NOWHERE } from "../element_visibility.js";
import { changedSinceWalk } from "../page_changes.js";
import { walkedVisibility } from "../walk_cache.js";
import { Walker } from "../walker.js";
import { isCollapsedImage } from "./broken_images.js";
import { computedStyle, forgetStyles, styleOf } from "./css_cascade.js";
import { FAR_PX, pixels } from "./css_lengths.js";
import { fallbackReasons } from "./fallback_reasons.js";
import { blendsIn, isDrawn, isLegible } from "./text_contrast.js";

const SOMEWHERE = { left: 0, top: 0, right: 100, bottom: 20 };

/** @returns {Visibility} */
export function pageVisibility() {
  if (!isWalking && changedSinceWalk) forgetStyles();
  return {
    element: null,
    style: null,
    parent: null,
    clip: EVERYWHERE,
    absoluteClip: EVERYWHERE,
    hardClip: null,
    opacity: 1,
  };
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {string} display @param {Visibility} parent @returns {Visibility} */
export function childVisibility(element, style, display, parent) {
  let { clip, absoluteClip, hardClip, opacity } = parent;
  const { position } = style;
  if (display !== "contents") {
    if (position === "absolute" || position === "fixed") clip = position === "fixed" ? EVERYWHERE : absoluteClip;
    if (isMovedOrClippedAway(style)) hardClip = NOWHERE;
    if (hardClip || (display !== "inline" && isCollapsed(element, style))) clip = NOWHERE;
    if (position !== "static") absoluteClip = clip;
    opacity *= Number.isNaN(Number(style.opacity)) ? 1 : Number(style.opacity);
  }
  const hidesContent = display !== "inline" && style.contentVisibility === "hidden";
  return { element, style, parent, clip, absoluteClip, hardClip, opacity, hidesContent, legible: undefined };
}

/** Moved off the page, or clipped to nothing. @param {CSSStyleDeclaration} style */
function isMovedOrClippedAway(style) {
  const { position, transform, clipPath } = style;
  if (clipPath !== "none" && /^(inset\((50|100)%\)|circle\(0|polygon\((0(px)? 0(px)?,? ?)+\))/.test(clipPath))
    return true;
  if (transform !== "none" && /scale[xy]?\(0[,)]/.test(transform) && style.display !== "inline") return true;
  if (style.scale !== "none" && /(^|\s)0%?(\s|$)/.test(style.scale) && style.display !== "inline") return true;
  if (style.marginLeft !== "0" && pixels(style.marginLeft) <= -FAR_PX) return true;
  if (position === "static" || position === "sticky") return false;
  const [left, right, top] = [
    pixels(style.left, innerWidth),
    pixels(style.right, innerWidth),
    pixels(style.top, innerHeight),
  ];
  if (left <= -FAR_PX || top <= -FAR_PX || right >= 2 * innerWidth || left >= 2 * innerWidth) return true;
  if (position === "relative") return false;
  if (/^rect\(([01](px)?[\s,]*){4}\)/.test(style.clip)) return true;
  if (position === "absolute") return left === 0 && /translate(x|3d)?\(-100%(\)|, ?0)/.test(transform);
  // A drawer that waits beside the window.
  const [width, height] = [pixels(style.width, innerWidth), pixels(style.height, innerHeight)];
  const isSlidOut = /translate(x|y|3d)?\((0(px)?, ?)?-?1\d\d%/.test(transform) || /\b1\d\d%/.test(style.translate);
  const isBeside = left + width <= 0 || right + width <= 0 || left >= innerWidth;
  return (
    isSlidOut || isBeside || top + height <= 0 || top >= innerHeight || pixels(style.bottom, innerHeight) + height <= 0
  );
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
function isCollapsed(element, style) {
  if ((style.overflowX === "visible" && style.overflowY === "visible") || element === document.body) return false;
  const isPadded = [style.paddingTop, style.paddingBottom, style.minHeight].some((length) => parseFloat(length) > 2);
  const isLow =
    !isPadded &&
    (pixels(style.height) <= 2 || pixels(style.maxHeight) <= 2 || styleOf(element).parent?.gridTemplateRows === "0fr");
  return isLow || pixels(style.width) <= 1 || pixels(style.maxWidth) <= 1;
}

/** @param {Element} element @param {Visibility} visibility @returns {boolean} */
export function isInReach(element, visibility) {
  const style = visibility.style;
  if (style?.visibility !== "visible" || visibility.clip === NOWHERE) return false;
  if (pixels(style.width) * pixels(style.height) <= 4 && style.position === "absolute") return false;
  if (style.display !== "inline" && style.height !== "auto")
    return pixels(style.height) !== 0 || style.paddingBottom !== "0";
  return takesRoom(element, style, visibility);
}

/** Whether the element takes up room. An empty one does not, unless its styles give it some.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Visibility} visibility */
function takesRoom(element, style, visibility) {
  const tag = tagOf(element);
  if (tag === "img" && isCollapsedImage(element)) return false;
  if (/^(img|svg|iframe|video|canvas|object|embed)$/.test(tag)) return element.clientWidth > 0;
  if (
    style.display === "inline"
      ? pixels(style.paddingLeft) + pixels(style.paddingRight) > 0
      : !isPlainBox(tag, visibility)
  )
    return true;
  /** @param {Node} child */
  const isThere = (child) => {
    if (child instanceof Text) {
      const hasCharacters = child.data.trim() || (style.whiteSpace === "pre" && child.data.includes(" "));
      return hasCharacters && parseFloat(style.fontSize) > 0;
    }
    if (!(child instanceof Element) || NEVER_DRAWN.has(tagOf(child))) return false;
    const inner = getComputedStyle(child);
    if (inner.display === "none") return false;
    return isInReach(child, walkedVisibility.get(child) ?? childVisibility(child, inner, inner.display, visibility));
  };
  const generates = (/** @type {string} */ pseudo) => /^(?!none|normal)./.test(computedStyle(element, pseudo).content);
  return childrenOf(element).some(isThere) || ["::before", "::after"].some(generates);
}

/** Whether a box's height comes from its content alone. @param {string} tag @param {Visibility} visibility */
function isPlainBox(tag, { style, parent }) {
  return (
    /^(a|div|span|i|p)$/.test(tag) &&
    style !== null &&
    /static|relative/.test(style.position) &&
    !/flex|grid/.test(parent?.style?.display ?? "") &&
    style.aspectRatio === "auto" &&
    [style.paddingTop, style.paddingBottom, style.minHeight].every((length) => parseFloat(length) === 0)
  );
}

/** A made-up box for a text, or null if a person cannot see it. @param {Text} node @param {Visibility} visibility */
export function shownRect(node, visibility) {
  visibility.legible ??= isLegible(visibility);
  // Only a layout could tell what else is painted behind it.
  if (
    !visibility.legible &&
    visibility.clip !== NOWHERE &&
    visibility.style?.color !== "transparent" &&
    node.data.trim()
  )
    droppedByColour ||= isDrawn(visibility) && blendsIn(visibility);
  return visibility.legible && visibility.clip !== NOWHERE ? SOMEWHERE : null;
}

let isWalking = false;
export let droppedByColour = false;

/** Without a layout nothing tells whether a chunk is unchanged. @param {boolean} _mayKeepChunks */
export function walkVisibleContent(_mayKeepChunks) {
  forgetStyles();
  isWalking = true;
  droppedByColour = false;
  try {
    const walk = new Walker(null, false).run();
    walk.doubts = fallbackReasons(walk);
    return walk;
  } finally {
    isWalking = false;
  }
}

/** Only a layout could tell, so such a page has a fallback reason. @type {(element: Element) => boolean} */
export const liesOverCanvas = () => false;

/** Nothing is scrolled to without a layout. @type {(element: Element) => void} */
export const noteInvisibleBox = () => {};
