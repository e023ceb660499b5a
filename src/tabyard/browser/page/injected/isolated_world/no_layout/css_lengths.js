// Conversion of CSS lengths to pixels.

export const FONT_PX = 16;
export const LINE_PX = 20;
/** An element that is moved this far is off the page. */
export const FAR_PX = 999;

/** @type {Record<string, number>} */
const UNIT_PX = { em: FONT_PX, ex: FONT_PX / 2, ch: FONT_PX / 2, pt: 4 / 3, in: 96, cm: 37.8, mm: 3.78 };

/** A length in pixels, or NaN. @param {string} length @param {number} [whole] what 100% is @returns {number} */
export function pixels(length, whole = NaN) {
  if (length === "auto" || length === "none") return NaN;
  const product = length.startsWith("calc(") && /^calc\(\s*(\S+?)\s*\*\s*(-?[\d.]+)\s*\)$/.exec(length);
  if (product) return pixels(product[1], whole) * Number(product[2]);
  const [number, unit] = [parseFloat(length), length.slice(-2)];
  const hundred = length.endsWith("%") ? whole : unit === "vw" ? innerWidth : unit === "vh" ? innerHeight : null;
  return number && number * (hundred === null ? (UNIT_PX[unit] ?? 1) : hundred / 100);
}
