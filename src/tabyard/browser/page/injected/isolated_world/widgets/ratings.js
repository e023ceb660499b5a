// Ratings: a row of like icons, of which the first few are filled.

import { nearest, parentOf } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { boxOf, centreOf, elementsIn, isDrawn, textIn, wordsOn } from "./shapes.js";

const GLYPH = /^[★☆✩✭✮⭐♥♡❤●○\ue000-\uf8ff]\ufe0f?( .)?$|^(star|favorite)(_\w+)?$/u;
const RATING_WORDS = /\b(rat(e|ing)|stars?|hearts?|score)\b/;
const MAX_ICON_PX = 80;
// An icon is filled, half filled or empty.
const MAX_LOOKS = 3;

/** The looks of filled and empty icons, as seen when a rating had both. @type {WeakMap<Element, {on: string, off: string}>} */
const knownLooks = new WeakMap();

/** @param {Element} holder */
function iconsOf(holder) {
  const children = elementsIn(holder).filter(
    (each) =>
      each !== holder &&
      nearest(parentOf(each), (step) => step === holder || isDrawn(step)) === holder &&
      isDrawn(each),
  );
  const boxes = children.filter(
    (each) => boxOf(each).width >= 8 && boxOf(each).width <= MAX_ICON_PX && boxOf(each).height >= 8,
  );
  const icons = boxes.filter((each) => !textIn(each) || GLYPH.test(textIn(each)));
  const [first] = icons;
  if (icons.length < 3 || icons.length > 10) return [];
  const isLikeFirst = (/** @type {Element} */ each) =>
    Math.abs(centreOf(each).y - centreOf(first).y) < 6 && Math.abs(boxOf(each).height - boxOf(first).height) < 8;
  if (!icons.every(isLikeFirst) || icons.some((icon) => icon.matches("input,select"))) return [];
  const order = getComputedStyle(parentOf(holder) ?? holder).direction === "rtl" ? -1 : 1;
  return icons.sort((a, b) => order * (centreOf(a).x - centreOf(b).x));
}

/** What an icon is drawn from. @param {Element} icon */
function drawingOf(icon) {
  const parts = elementsIn(icon).map(
    (each) => each.getAttribute("d") ?? each.getAttribute("src") ?? each.getAttribute("href") ?? "",
  );
  const generated = elementsIn(icon).map((each) => getComputedStyle(each, "::before").content);
  return [...new Set([...parts, ...generated, textIn(icon)])].join();
}

/** The icons of the rating in an element, from the first to the last. @param {Element} root */
export function starsIn(root) {
  for (const holder of elementsIn(root).filter((each) => each.childElementCount >= 3 || each.shadowRoot)) {
    const icons = iconsOf(holder);
    if (!icons.length || new Set(icons.map(drawingOf)).size > MAX_LOOKS) continue;
    const words = [parentOf(holder) ?? holder, ...elementsIn(holder).slice(0, 12)].map(wordsOn).join(" ");
    const isRepeated =
      new Set(icons.map(drawingOf)).size <= 2 &&
      icons.every((icon) => elementsIn(icon).some((each) => each.matches("svg,img")));
    if (RATING_WORDS.test(words) || icons.every((icon) => GLYPH.test(textIn(icon))) || isRepeated) return icons;
  }
  return [];
}

/** @param {Element} icon */
function lookOf(icon) {
  const colours = elementsIn(icon)
    .filter(isDrawn)
    .map((each) => {
      const { color, fill, backgroundImage, opacity } = getComputedStyle(each);
      return [color, fill, backgroundImage, opacity, getComputedStyle(each, "::before").color].join();
    });
  return drawingOf(icon) + colours.join();
}

/** The value that a rating's markup states, or null. @param {Element} field @param {Element[]} stars */
function statedRating(field, stars) {
  const holder = /** @type {Element} */ (parentOf(stars[0]));
  const slider = nearest(holder, (step) => step.matches("[role=slider][aria-valuenow]"));
  if (slider) return Number(slider.getAttribute("aria-valuenow"));
  const radios = [...new Set([field, holder].flatMap((root) => [...root.querySelectorAll("input")]))].filter(
    ({ type }) => type === "radio",
  );
  const isScale =
    radios.length >= stars.length &&
    radios.every(({ value }) => Number(value) <= stars.length) &&
    radios.some(({ value }) => Number(value) === stars.length);
  return isScale ? Number(radios.find(({ checked }) => checked)?.value ?? 0) : null;
}

/** The value that a rating's icons show, or null if they all look alike and that look is not known.
 * @param {Element} field @param {Element[]} stars */
function drawnRating(field, stars) {
  const half = stars.findIndex((star) =>
    /\bhalf\b/.test(elementsIn(star).slice(0, 2).map(wordsOn).join(" ") + textIn(star).replace("_", " ")),
  );
  if (half >= 0 && !stars.every((star) => /\bhalf\b/.test(wordsOn(star)))) return half + 0.5;
  const looks = stars.map(lookOf);
  const last = looks[looks.length - 1];
  const filled = looks.findIndex((look) => look !== looks[0]);
  if (filled < 0) {
    const known = knownLooks.get(field);
    if (known?.on === last) return stars.length;
    return known?.off === last || stars.every((star) => textIn(star) === "☆") ? 0 : null;
  }
  knownLooks.set(field, { on: looks[0], off: last });
  return looks[filled] === last ? filled : filled + 0.5;
}

/** @param {number} id */
export function ratingState(id) {
  const field = elementOf(id);
  const stars = starsIn(field);
  return {
    value: stars.length ? (statedRating(field, stars) ?? drawnRating(field, stars)) : null,
    stars: stars.map((star) => {
      const { left, right, width } = boxOf(star);
      const { y } = centreOf(star);
      const isReversed = centreOf(stars[0]).x > centreOf(stars[1]).x;
      const at = (/** @type {number} */ share) => ({ x: isReversed ? right - share * width : left + share * width, y });
      return { half: at(0.3), whole: at(0.7) };
    }),
    row: stars.length ? describeElement(/** @type {Element} */ (parentOf(stars[0]))) : null,
    // The pointer's own star is drawn as if it were chosen.
    away: stars.length ? { x: Math.max(boxOf(stars[0]).left - 12, 0), y: Math.max(boxOf(stars[0]).top - 12, 0) } : null,
  };
}
