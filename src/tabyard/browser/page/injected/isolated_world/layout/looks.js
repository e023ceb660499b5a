// How a control is drawn, where that shows its state: its emphasis, the place of a switch's knob, a swatch's colour.

import { nearest, parentOf, shadowOf } from "../dom.js";
import { walkedRoots } from "../walk_cache.js";
import { boxOf } from "./geometry.js";
import { parseColour } from "./text_contrast.js";

const MAX_PARTS = 6;
const MAX_OPTION_HEIGHT = 120;
const STATE_PROPERTY = /color$|^(?:left|right|transform|translate|opacity|margin-left|inset-inline-\w+)$/;
const WHITE = [255, 255, 255, 1];

/** Reads the page as it will be drawn once its knobs have slid and its colours have faded. The transitions are wound
 * forward and back within one task, so the page never sees it.
 * @template T @param {() => T} read @returns {T} */
export function afterTransitions(read) {
  const running = [document, ...walkedRoots]
    .flatMap((root) => root.getAnimations())
    .filter((animation) => {
      if (!(animation instanceof CSSTransition) || !STATE_PROPERTY.test(animation.transitionProperty)) return false;
      // Moving a large box could change how far the page scrolls.
      const { target } = /** @type {KeyframeEffect} */ (animation.effect);
      return target && target.clientHeight <= MAX_OPTION_HEIGHT && animation.playState === "running";
    });
  const times = running.map((animation) => animation.currentTime);
  // At its very end a transition would be over, and could not be wound back.
  for (const animation of running) animation.currentTime = Number(animation.effect?.getComputedTiming().endTime) - 0.01;
  try {
    return read();
  } finally {
    running.forEach((animation, i) => (animation.currentTime = times[i]));
  }
}

/** How far apart two colours are, from 0 to 1. @param {number[]} colour @param {number[]} behind */
const distance = (colour, behind) =>
  (colour[3] * Math.max(...[0, 1, 2].map((i) => Math.abs(colour[i] - behind[i])))) / 255;

/** How far a colour is from grey, from 0 to 1. @param {number[]} colour */
const chroma = ([red, green, blue, alpha]) => (alpha * (Math.max(red, green, blue) - Math.min(red, green, blue))) / 255;

/** @param {Element} element */
const fillOf = (element) => parseColour(getComputedStyle(element).backgroundColor);

/** @param {Element} element */
const partsOf = (element) => [element, ...(shadowOf(element) ?? element).querySelectorAll("*")].slice(0, MAX_PARTS);

/** How much an option stands out, by its fill, border, weight and colour. Options that look alike get one number.
 * @param {Element} item the control, or the wrapper that holds only it @returns {number | null} */
export function emphasisOf(item) {
  const backdrop = nearest(parentOf(item), (step) => fillOf(step)[3] > 0.9);
  const behind = backdrop ? fillOf(backdrop) : WHITE;
  const layers = [item];
  for (let inner = item; inner.childElementCount === 1 && layers.length < 3; layers.push(inner))
    inner = /** @type {Element} */ (inner.firstElementChild);
  const styles = layers.map((layer) => getComputedStyle(layer));
  const fill = Math.max(...styles.map((style) => distance(parseColour(style.backgroundColor), behind)));
  const border = Math.max(
    ...styles.map((style) => {
      const colour = parseColour(style.borderBottomColor);
      return parseFloat(style.borderBottomWidth) > 0 ? 0.4 * chroma(colour) + 0.1 * distance(colour, behind) : 0;
    }),
  );
  const text = /** @type {CSSStyleDeclaration} */ (styles.at(-1));
  const ink = parseColour(text.color);
  let emphasis = border + 0.2 * chroma(ink) + 0.15 * distance(ink, behind);
  if (fill > 0.015) emphasis += 0.15 + fill;
  if (Number(text.fontWeight) >= 600) emphasis += 0.2;
  if (text.textDecorationLine === "underline") emphasis += 0.05;
  return Math.round(100 * emphasis * Number(styles[0].opacity)) / 100;
}

/** Whether a control is filled with a strong colour, as one that is on would be. @param {Element} item */
export const isStronglyFilled = (item) => chroma(fillOf(item)) > 0.3;

/** The option under or behind which a row draws its sliding marker. @param {Element[]} items */
export function itemAtMarker(items) {
  const markers = [...(items[0].parentElement?.children ?? [])].filter(
    (other) => !items.includes(other) && !other.firstChild && getComputedStyle(other).position === "absolute",
  );
  const marker = markers.length === 1 && fillOf(markers[0])[3] > 0 ? boxOf(markers[0]) : null;
  const covered = items.filter((item) => {
    const box = marker && boxOf(item);
    return (
      box && Math.abs(box.left - marker.left) < box.width / 4 && Math.abs(box.right - marker.right) < box.width / 4
    );
  });
  return covered.length === 1 ? covered[0] : null;
}

/** The middle of a knob, if an element or one of its pseudo-elements is drawn as one.
 * @param {Element} part @param {string | null} pseudo @param {DOMRect} track */
function knobMiddle(part, pseudo, track) {
  const style = getComputedStyle(part, pseudo);
  if (pseudo && (style.content === "none" || style.position !== "absolute")) return null;
  const box = boxOf(part);
  if (!box || parseColour(style.backgroundColor)[3] < 0.5 || !(parseFloat(style.borderTopLeftRadius) > 0)) return null;
  const [width, height] = pseudo ? [parseFloat(style.width), parseFloat(style.height)] : [box.width, box.height];
  if (!(Math.abs(width - height) <= height / 4 && height >= 0.45 * track.height)) return null;
  if (!pseudo) return box.left + width / 2;
  const shift = new DOMMatrix(style.transform).e + parseFloat(style.marginLeft);
  const slide = (parseFloat(style.translate) || 0) * (/^\S+%/.test(style.translate) ? width / 100 : 1);
  return box.left + parseFloat(style.left) + shift + slide + width / 2;
}

/** Whether an element has the size and shape of a switch's track; null where that is not known.
 * @param {Element} element @returns {boolean | null} */
export function isTrackShaped(element) {
  const box = boxOf(element);
  return Boolean(
    box && box.height >= 10 && box.height <= 48 && box.width > 1.35 * box.height && box.width < 3.5 * box.height,
  );
}

/** Whether a switch's knob is at the end that means "on"; null if it draws no knob at one end of a track.
 * @param {Element} element @returns {boolean | null} */
export function isKnobAtEnd(element) {
  const track = isTrackShaped(element) && boxOf(element);
  if (!track) return null;
  const parts = partsOf(element);
  /** @param {Element} part */
  const isTrack = (part) =>
    (boxOf(part)?.width ?? 0) > 0.55 * track.width &&
    parseFloat(getComputedStyle(part).borderTopLeftRadius) > 0 &&
    (fillOf(part)[3] > 0 || parseFloat(getComputedStyle(part).borderTopWidth) > 0);
  if (!parts.some(isTrack) || element.querySelector("img")) return null;
  const middles = parts.flatMap((part) =>
    [null, "::before", "::after"].flatMap((pseudo) => knobMiddle(part, pseudo, track) ?? []),
  );
  const offset = middles.length ? (middles[0] - track.left) / track.width - 0.5 : 0;
  if (!(Math.abs(offset) >= 0.1)) return null;
  return offset > 0 !== (getComputedStyle(element).direction === "rtl");
}

/** The colour of a small, plain box, as `#rrggbb`; empty if it is not one. @param {Element} element */
export function swatchColour(element) {
  const box = boxOf(element);
  if (!box || box.width > 80 || box.height > 80) return "";
  /** @param {Element} part */
  const isPatch = (part) => fillOf(part)[3] > 0.9 && (boxOf(part)?.width ?? 0) >= box.width / 2;
  const patch = partsOf(element).findLast(isPatch);
  const channels = patch ? fillOf(patch).slice(0, 3) : [];
  return patch ? `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}` : "";
}
