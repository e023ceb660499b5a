// Text contrast: whether text stands out from what is behind it.

import { readEveryTime } from "../chunk_store.js";
import { CONTROL_CSS } from "../controls.js";
import { nearest, overlap } from "../dom.js";
import { hasArea, MIN_FONT_PX, MIN_OPACITY } from "../element_visibility.js";
import { scrollsTheViewport } from "./visibility.js";

// Largest difference in any colour channel, out of 255, at which text still vanishes into its backdrop.
const SAME_COLOUR = 14;
const COLOUR_FUNCTION = /(?:rgba?|oklch|oklab|lab|lch|color)\([^)]*\)/g;
const NEIGHBOURS_SEARCHED = 400;

/** @param {number[]} ink @param {number[]} behind @param {number} opacity */
const differs = (ink, behind, opacity) =>
  Math.max(Math.abs(ink[0] - behind[0]), Math.abs(ink[1] - behind[1]), Math.abs(ink[2] - behind[2])) *
    ink[3] *
    opacity >
  SAME_COLOUR;

/** @param {Visibility} visibility */
export function isLegible(visibility) {
  const { style, element, opacity } = visibility;
  if (!style || !element || opacity <= MIN_OPACITY || style.visibility !== "visible") return false;
  const isSvg = element instanceof SVGElement;
  if (isSvg && (style.stroke !== "none" || style.fill.startsWith("url"))) return true;
  if (
    isSvg ? style.fill === "none" || Number(style.fillOpacity) <= MIN_OPACITY : parseFloat(style.fontSize) < MIN_FONT_PX
  )
    return false;
  const ink = parseColour(isSvg ? style.fill : style.webkitTextFillColor);
  const backdrop = backdropOf(visibility);
  if (backdrop && differs(ink, backdrop, opacity)) return true;
  /** @param {number[]} colour */
  const standsOut = (colour) => (backdrop ? differs(colour, backdrop, opacity) : colour[3] * opacity > MIN_OPACITY);
  if (standsOut(ink) || coloursIn(style.textShadow).some(standsOut)) return true;
  if (parseFloat(style.webkitTextStrokeWidth) > 0 && standsOut(parseColour(style.webkitTextStrokeColor))) return true;
  if (ink[3] * opacity <= MIN_OPACITY)
    return nearest(element, (e) => getComputedStyle(e).backgroundClip.includes("text")) !== null;
  readEveryTime();
  return Boolean(visibility.recoloured) || hasPaintBehind(visibility, (behind) => differs(ink, behind, opacity));
}

/** The colour behind an element's text, or null where an image decides it. @param {Visibility} start */
function backdropOf(start) {
  const unknown = [];
  /** @type {Visibility | null} */
  let visibility = start;
  for (; visibility && visibility.backdrop === undefined; visibility = visibility.parent) unknown.push(visibility);
  /** @type {number[] | null} */
  let behind = visibility ? (visibility.backdrop ?? null) : canvasColour();
  for (const layer of unknown.reverse()) {
    if (layer.style) {
      const own = parseColour(layer.style.backgroundColor);
      const under = behind;
      const image = layer.style.backgroundImage;
      if (image !== "none") behind = flatColour(image);
      else if (own[3] === 1) behind = own;
      else if (own[3] > 0 && under) behind = under.map((channel, i) => own[i] * own[3] + channel * (1 - own[3]));
    }
    layer.backdrop = behind;
  }
  return behind;
}

export function canvasColour() {
  const declared = getComputedStyle(document.documentElement).colorScheme;
  const scheme =
    declared === "normal" ? document.querySelector("meta[name=color-scheme]")?.getAttribute("content") : declared;
  const dark =
    scheme?.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  return dark ? [18, 18, 18, 1] : [255, 255, 255, 1];
}

/** Whether text in the colour of its ancestors lies on a photo or a shape that is not its ancestor.
 * @param {Visibility} start @param {(behind: number[]) => boolean} contrasts */
function hasPaintBehind(start, contrasts) {
  const element = /** @type {Element} */ (start.element);
  const text = element.getBoundingClientRect();
  /** @param {CSSStyleDeclaration} style */
  const paints = (style) => {
    const colour = parseColour(style.backgroundColor);
    return style.backgroundImage !== "none" || (colour[3] > 0.3 && contrasts(colour));
  };
  /** @param {Element} owner */
  const hasPaintedLayer = (owner) =>
    ["::before", "::after"].some((pseudo) => {
      const layer = getComputedStyle(owner, pseudo);
      return layer.content !== "none" && /absolute|fixed/.test(layer.position) && paints(layer);
    });
  let budget = NEIGHBOURS_SEARCHED;
  /** @param {Element} other */
  const liesBehind = (other) =>
    budget-- > 0 &&
    hasArea(overlap(text, other.getBoundingClientRect())) &&
    (other.matches("img,video,canvas,svg,iframe,rect,path,circle,ellipse,polygon,image") ||
      paints(getComputedStyle(other)));
  for (
    let visibility = /** @type {Visibility | null} */ (start), inner = element;
    visibility?.element && visibility.style;
    inner = visibility.element, visibility = visibility.parent
  ) {
    const { element: ancestor, style } = visibility;
    if (hasPaintedLayer(ancestor) || style.mixBlendMode !== "normal") return true;
    if (style.boxShadow.includes("inset") && coloursIn(style.boxShadow).some(contrasts)) return true;
    if (ancestor !== element) {
      // The nearest siblings first: a backdrop sits next to what it backs.
      const siblings = [...siblingsOf(inner, "previousElementSibling"), ...siblingsOf(inner, "nextElementSibling")];
      if (
        siblings.some(
          (other) =>
            liesBehind(other) ||
            hasPaintedLayer(other) ||
            [...other.querySelectorAll("*")].slice(0, 30).some(liesBehind),
        )
      )
        return true;
    }
    if (parseColour(style.backgroundColor)[3] === 1 && !scrollsTheViewport(ancestor)) {
      return (
        !hasArea(overlap(text, ancestor.getBoundingClientRect())) &&
        hasArea(text) &&
        contrasts((visibility.parent && backdropOf(visibility.parent)) ?? canvasColour())
      );
    }
  }
  // A see-through frame shows whatever its parent draws.
  return (
    window !== top &&
    parseColour(getComputedStyle(document.body ?? element).backgroundColor)[3] === 0 &&
    element.matches(CONTROL_CSS)
  );
}

/** @param {Element} element @param {"previousElementSibling" | "nextElementSibling"} side */
function siblingsOf(element, side) {
  const found = [];
  for (let other = element[side]; other && found.length < 6; other = other[side]) found.push(other);
  return found;
}

/** @param {string} css */
const coloursIn = (css) => (css.match(COLOUR_FUNCTION) ?? []).map(parseColour);

/** The colours of a gradient, or null for any other image. @param {string} image */
export const gradientColours = (image) =>
  image.includes("gradient(") && !image.includes("url(") ? coloursIn(image) : null;

/** The colour of a gradient that has only one. @param {string} image */
function flatColour(image) {
  const colours = gradientColours(image);
  return colours?.length && colours.every((colour) => colour[3] === 1 && !differs(colour, colours[0], 1))
    ? colours[0]
    : null;
}

/** @type {Map<string, number[]>} */
const parsedColours = new Map();

/** Red, green, blue and alpha of a computed colour, in whichever colour space it is given. @param {string} css */
export function parseColour(css) {
  let colour = parsedColours.get(css);
  if (!colour) {
    if (css.startsWith("rgb")) {
      colour = [...(css.match(/[\d.]+/g) ?? []).map(Number), 1].slice(0, 4);
    } else {
      const pixel = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
      pixel.fillStyle = css;
      pixel.fillRect(0, 0, 1, 1);
      colour = [...pixel.getImageData(0, 0, 1, 1).data].map((channel, i) => (i === 3 ? channel / 255 : channel));
    }
    parsedColours.set(css, colour);
  }
  return colour;
}
