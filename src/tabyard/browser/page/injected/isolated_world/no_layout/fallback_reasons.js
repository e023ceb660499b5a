// Fallback reasons: signs that Chromium may show something other than this walk found.

import { CONTROL_CSS } from "../controls.js";
import { cleanText, shadowOf } from "../dom.js";
import { NOWHERE, shownLines } from "../element_visibility.js";
import { walkedVisibility } from "../walk_cache.js";
import { computedStyles, rootIndexes, styleOf } from "./css_cascade.js";
import { LINE_PX, pixels } from "./css_lengths.js";
import { isLegible } from "./text_contrast.js";
import { droppedByColour } from "./visibility.js";

/** @import { Style } from "./css_cascade.js" */

const MAX_UNCERTAIN_SHARE = 0.02;
const CHARACTER_PX = 7;
const SHELL_CHARACTERS = 300;
const LARGE_CANVAS_PX = 300;
const CHARSETS = "meta[charset],meta[http-equiv=content-type i]";
// More than a screen and a half.
const SPACER_PX = 1200;

/** @param {Walk} walk */
export function fallbackReasons(walk) {
  const characters = walk.texts.reduce((sum, { text }) => sum + text.length, 0);
  /** @type {Map<string, number>} */
  const affectedCharacters = new Map();
  /** @param {string} reason @param {number} count */
  const addReason = (reason, count) => affectedCharacters.set(reason, (affectedCharacters.get(reason) ?? 0) + count);
  for (const [element, style] of computedStyles) {
    if (style.unsupported) addReason(`its CSS hides or shows content by ${style.unsupported}`, lengthOf(element));
    if (mayFadeIn(style)) addReason("it has text that may fade in on scrolling", lengthOf(element));
    if (/hidden|clip/.test(style.overflowY)) addReason("its CSS may cut text off", clippedCharacters(element, style));
  }
  const reasons = [...affectedCharacters]
    .filter(([, count]) => count > characters * MAX_UNCERTAIN_SHARE)
    .map(([reason]) => reason);
  if ([...rootIndexes.values()].some(({ imports }) => imports)) reasons.push("its CSS imports further sheets");
  if ([...document.querySelectorAll("col,colgroup")].some((column) => styleOf(column).visibility === "collapse"))
    reasons.push("it has a collapsed table column");
  if (hasClearControlsAndCanvas()) reasons.push("it may have transparent controls over a canvas");
  if (hasVirtualList()) reasons.push("it may draw more rows when it is scrolled");
  if (droppedByColour) reasons.push("it has text in the colour of what may be behind it");
  if (!document.querySelector(CHARSETS) && walk.texts.some(({ text }) => text.includes("\ufffd")))
    reasons.push("its encoding is not stated");
  if (document.querySelector("frameset")) reasons.push("it has a frameset, whose frames lite does not load");
  if (characters < SHELL_CHARACTERS && looksLikeShell()) reasons.push("it looks like an app that has not started");
  return reasons;
}

/** @param {Style} style */
function mayFadeIn({ opacity, visibility, parent, position, display, transition, transform }) {
  if (display === "none" || !/static|relative/.test(position)) return false;
  const isReadyToFade = Number(opacity) === 0 && (transition !== "none" || transform !== "none");
  const isInvisible = visibility === "hidden" && parent?.visibility === "visible";
  // It is libraries that reveal sections by their visibility.
  return Boolean(
    (isReadyToFade && document.querySelector("script")) || (isInvisible && document.querySelector("script[src]")),
  );
}

/** Whether a script keeps room for rows that it has not drawn: with padding, a spacer, or a box of placed rows. */
function hasVirtualList() {
  return [...document.querySelectorAll("[style*='height'],[style*='padding'],[style*='basis']")].some((element) => {
    const room = /(?:^|[;\s])((?:min-)?height|flex-basis|padding[\w-]*)\s*:\s*([\d.e+]+)px/g;
    const sizes = [...(element.getAttribute("style") ?? "").matchAll(room)];
    const [, property] = sizes.find(([, , size]) => Number(size) >= SPACER_PX) ?? [];
    if (!property || element.matches("img,iframe,canvas,video,svg")) return false;
    const isPlaced = (/** @type {Element} */ child) => /translate|top\s*:/.test(child.getAttribute("style") ?? "");
    return property.startsWith("padding") || !element.textContent?.trim() || [...element.children].some(isPlaced);
  });
}

function hasClearControlsAndCanvas() {
  if (!document.querySelector("canvas")) return false;
  return [...document.querySelectorAll(CONTROL_CSS)].some((control) => walkedVisibility.get(control)?.opacity === 0);
}

/** @param {Element} element */
const lengthOf = (element) => cleanText(element.textContent).length;

/** About how many characters do not fit a box of a fixed height. @param {Element} element @param {Style} style */
function clippedCharacters(element, style) {
  const height = Math.min(pixels(style.height) || Infinity, pixels(style.maxHeight) || Infinity);
  const visibility = walkedVisibility.get(element);
  if (height === Infinity || !visibility || visibility.clip === NOWHERE || !isLegible(visibility)) return 0;
  let width = innerWidth;
  for (let step = /** @type {Style | null} */ (style); step; step = step.parent)
    width = Math.min(width, pixels(step.width) || width);
  const lines = shownLines(element, () => false, 20_000);
  let room = Math.max(Math.floor(height / LINE_PX), 1);
  let lost = 0;
  for (const line of lines) {
    const fits = Math.max(room, 0) * (width / CHARACTER_PX);
    lost += Math.max(line.length - fits, 0);
    room -= Math.ceil((line.length * CHARACTER_PX) / width);
  }
  return lost;
}

/** A place for scripts to fill, which they have not. */
function looksLikeShell() {
  if (!document.querySelector("script")) return false;
  const canvases = [...document.querySelectorAll("canvas")];
  const mounts = document.querySelectorAll("body > :is(div,main)[id],body > div > div[id],main,app-root");
  const isApp = document.querySelector("script[src],script[type=module]");
  return (
    canvases.some(({ width }) => width > LARGE_CANVAS_PX) ||
    Boolean(
      isApp &&
      [...mounts].some((mount) => !lengthOf(mount) && !shadowOf(mount) && !mount.querySelector("img,input,iframe")),
    )
  );
}
