// Colour pickers: their swatches, the input that takes a colour's code, and the colour that a field shows.

import { isNativeField } from "../controls.js";
import { isWithin, nearest } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { popupsOf } from "./picker_popups.js";
import {
  boxOf,
  commonAncestor,
  elementsIn,
  isDrawn,
  isMarkedChosen,
  labelsIn,
  TEXT_INPUT_CSS,
  textIn,
  wordsOn,
} from "./shapes.js";

const MIN_SWATCHES = 3;
const MAX_SWATCH_PX = 72;

/** A colour as #rrggbb, or "" if the text is none or the colour is see-through. @param {string} text */
function hexOf(text) {
  const colour = /^[\da-f]{6}$/i.test(text) ? `#${text}` : text;
  if (!/^(#|[a-z]+\()/i.test(colour) || !CSS.supports("color", colour)) return "";
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  context.fillStyle = colour;
  return /^#/.test(String(context.fillStyle)) ? String(context.fillStyle) : "";
}

/** The small boxes in an element that show nothing but a colour. @param {Element} root */
export function colourBoxesIn(root) {
  const boxes = elementsIn(root).flatMap((element) => {
    const { width, height } = boxOf(element);
    if (Math.min(width, height) < 10 || Math.max(width, height) > MAX_SWATCH_PX || !isDrawn(element)) return [];
    const hex = hexOf(getComputedStyle(element).backgroundColor);
    return hex && !/[\p{L}\d]/u.test(textIn(element)) ? { element, hex } : [];
  });
  // A swatch may lie on a white or chequered ground of the same size.
  const isOver = (/** @type {Element} */ top, /** @type {Element} */ under) =>
    Math.abs(boxOf(top).left - boxOf(under).left) < 6 && Math.abs(boxOf(top).top - boxOf(under).top) < 6;
  return boxes.filter(({ element }, i) => !boxes.slice(i + 1, i + 3).some((later) => isOver(later.element, element)));
}

/** The boxes of one size that offer colours, or none. @param {Element} root */
export function swatchesIn(root) {
  const bySize = Map.groupBy(colourBoxesIn(root), ({ element }) =>
    Math.round(/** @type {HTMLElement} */ (element).offsetWidth / 6),
  );
  return [...bySize.values()].filter((boxes) => new Set(boxes.map(({ hex }) => hex)).size >= MIN_SWATCHES).flat();
}

/** The element that stands for one swatch among others. @param {Element} element @param {Element[]} all */
function cellOf(element, all) {
  const holder = commonAncestor(all);
  const cell = nearest(element, (step) => step.matches("button,label,a,[role],[tabindex]"));
  return cell && cell !== holder && isWithin(cell, holder) ? cell : element;
}

/** The inputs for red, green and blue, or none. @param {Element[]} elements */
function channelsAmong(elements) {
  const inputs = elements
    .filter((each) => each instanceof HTMLInputElement)
    .filter((input) => input.matches(TEXT_INPUT_CSS) && (input.max || input.ariaValueMax) === "255");
  return inputs.length === 3 ? inputs : [];
}

/** Whether an element is a colour picker that is always shown: a slider for the hue, over inputs for the colour.
 * @param {Element} area */
export function isColourPanel(area) {
  const parts = elementsIn(area);
  const inputs = parts.filter((each) => each.matches(TEXT_INPUT_CSS) && isDrawn(each));
  const takesColour = channelsAmong(inputs).length
    ? inputs.length <= 5
    : inputs.length === 1 && /^#/.test(textIn(inputs[0]));
  return takesColour && parts.some((each) => each.matches("canvas,[role=slider]"));
}

/** What a colour can be set with, in the field's popup or else in the field itself. @param {number} id */
export function colourControls(id) {
  const field = elementOf(id);
  const roots = [...popupsOf(field), ...(isNativeField(field) ? [] : [field])];
  const inputs = roots
    .flatMap(elementsIn)
    .filter((each) => each instanceof HTMLInputElement && !each.readOnly && isDrawn(each));
  const valueOf = (/** @type {Element} */ input) => /** @type {HTMLInputElement} */ (input).value;
  const texts = inputs.filter((input) => input.matches(TEXT_INPUT_CSS));
  const code =
    texts.find(
      (input) => /^#?[\da-f]{6}([\da-f]{2})?$|^(rgb|hsl)/i.test(valueOf(input)) || /\bhex/.test(wordsOn(input)),
    ) ?? (texts.length === 1 ? texts[0] : null);
  const swatches = roots.flatMap(swatchesIn);
  const elements = swatches.map(({ element }) => element);
  return {
    code: !code ? null : { control: describeElement(code), text: valueOf(code) },
    channels: channelsAmong(texts).map(describeElement),
    swatches: swatches.map(({ element, hex }) => ({ hex, control: describeElement(cellOf(element, elements)) })),
  };
}

/** The colours that a field shows as its own, or null if it shows none. @param {number} id */
export function shownColours(id) {
  const field = elementOf(id);
  const channels = channelsAmong(elementsIn(field));
  if (channels.length) return [hexOf(`rgb(${channels.map(({ value }) => value)})`)];
  const swatches = isColourPanel(field) ? [] : swatchesIn(field);
  if (swatches.length) {
    const cells = swatches.map(({ element }) =>
      cellOf(
        element,
        swatches.map((each) => each.element),
      ),
    );
    const isTicked = (/** @type {Element} */ cell) =>
      cell.querySelector(":checked") || /** @type {HTMLLabelElement} */ (cell).control?.matches(":checked");
    const marked = swatches.filter((_, i) => isMarkedChosen(cells[i]) || isTicked(cells[i]));
    // Failing that, the chosen one differs from the rest in its frame or by a tick.
    const looks = cells.map((cell) =>
      [
        elementsIn(cell).filter(isDrawn).length,
        getComputedStyle(cell).boxShadow,
        getComputedStyle(cell).borderWidth,
      ].join(),
    );
    const odd = swatches.filter((_, i) => looks.filter((look) => look === looks[i]).length === 1);
    const chosen = marked.length ? marked : odd;
    return chosen.length === 1 ? [chosen[0].hex] : null;
  }
  const written = labelsIn(field)
    .map(({ text }) => hexOf(text))
    .filter(Boolean);
  if (written.length || isNativeField(field)) return written;
  const drawn = colourBoxesIn(field).map(({ hex }) => hex);
  return drawn.length ? drawn : null;
}
