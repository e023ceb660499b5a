// Text contrast from styles alone: whether text stands out from the backgrounds of its ancestors.

import { MIN_FONT_PX, MIN_OPACITY } from "../element_visibility.js";
import { FAR_PX, pixels } from "./css_lengths.js";

const NAMED_COLOURS = { white: "#fff", black: "#000" };

/** @param {string} css */
function plainColour(css) {
  const channels = /^rgba?\((\d+)[\s,]+(\d+)[\s,]+(\d+)(?:[\s,/]+([\d.]+))?/.exec(css);
  if (channels && Number(channels[4] ?? 1) < 1) return Number(channels[4]) <= MIN_OPACITY ? "transparent" : css;
  const hex = channels
    ? "#" +
      channels
        .slice(1, 4)
        .map((n) => Number(n).toString(16).padStart(2, "0"))
        .join("")
    : css;
  return css === "none"
    ? "transparent"
    : (NAMED_COLOURS[/** @type {"white"} */ (hex)] ?? hex.replace(/^#(.)\1(.)\2(.)\3$/, "#$1$2$3"));
}

/** @param {Visibility} visibility */
export function isDrawn({ style, opacity }) {
  if (!style || opacity <= MIN_OPACITY || style.visibility !== "visible") return false;
  return parseFloat(style.fontSize) >= MIN_FONT_PX && !(pixels(style.textIndent) <= -FAR_PX);
}

/** @param {Visibility} visibility */
export const isLegible = (visibility) => isDrawn(visibility) && !blendsIn(visibility);

/** Text in the colour of what is behind it. A positioned box may lie on anything. @param {Visibility} start */
export function blendsIn(start) {
  const { color, textShadow } = /** @type {CSSStyleDeclaration} */ (start.style);
  if (color === "#000" || color === "#00e" || textShadow !== "none") return false;
  const ink = plainColour(color);
  for (let visibility = /** @type {Visibility | null} */ (start); visibility?.style; visibility = visibility.parent) {
    const { backgroundImage, backgroundColor, position } = visibility.style;
    if (backgroundImage !== "none") return false;
    const behind = plainColour(backgroundColor);
    if (behind !== "transparent") return behind === ink || ink === "transparent";
    if ((position !== "static" || visibility.style.colorScheme === "dark") && ink !== "transparent") return false;
  }
  return ink === "#fff" || ink === "transparent";
}
