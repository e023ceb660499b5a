// What a walk writes for things that are not text: images, gauges, described graphics, canvases and embedded PDFs.

import { attributeText, labelText } from "./accessible_names.js";
import { readEveryTime } from "./chunk_store.js";
import { areasOf, describeControl } from "./controls.js";
import { cleanText, hasWords, overlap, referencedBy, shorten } from "./dom.js";
import { hasArea, isBoxShown, shownText } from "./element_visibility.js";
import { standInNode } from "./generated_text.js";
import { drawsIcon } from "./icon_names.js";
import { masked } from "./masked_text.js";

/** @import { Walker } from "./walker.js" */

const MAX_DESCRIPTION_LENGTH = 80;
const MAX_ADDRESS_LENGTH = 200;
const MIN_IMAGE_PX = 12;
const MIN_GRAPHIC_PX = 6;
const MIN_CANVAS_WIDTH_PX = 100;
const MIN_CANVAS_HEIGHT_PX = 40;
const GRAPHIC_ROLE = /^(img|image|graphics-)/;
// Icon sets label each icon with its name in the set, such as "caret-down".
const NAME_IN_ICON_SET = /^[a-z-]+$/;
const EMOJI = /^(?![★☆])\p{Extended_Pictographic}[^\p{L}\p{N}]{0,6}$/u;

/** Writes the element if it is a graphic. Returns whether that stands in the place of its content.
 * @param {Walker} walker @param {Element} element @param {string} tag @param {Visibility} visibility
 * @param {WalkContext} context */
export function writeGraphic(walker, element, tag, visibility, context) {
  if (tag === "progress" || tag === "meter") writeGauge(walker, /** @type {HTMLMeterElement} */ (element), visibility);
  else if (tag === "canvas") writeCanvas(walker, element, visibility);
  else if (tag === "embed" || tag === "object") writePdf(walker, element, visibility);
  else if (context.inControl) return false;
  else if (tag === "img") writeImage(walker, /** @type {HTMLImageElement} */ (element), visibility);
  else if (tag === "svg" || GRAPHIC_ROLE.test(element.getAttribute("role") ?? "") || isLabelledShape(element))
    return writeDescription(walker, element, visibility, context);
  return false;
}

/** @param {Element} element */
const isLabelledShape = (element) => element instanceof SVGElement && element.hasAttribute("aria-label");

/** @param {Walker} walker @param {HTMLImageElement} image @param {Visibility} visibility */
function writeImage(walker, image, visibility) {
  if (image.useMap) readEveryTime();
  const text = attributeText(image, "alt");
  if (!(text || image.useMap) || image.clientHeight < MIN_IMAGE_PX || image.clientWidth < MIN_IMAGE_PX) return;
  if (!isBoxShown(image, visibility)) return;
  if (text) walker.parts.push({ text, kind: "image" });
  for (const area of areasOf(image)) walker.add(describeControl(area, "link", attributeText(area, "alt"), false));
}

/** @param {Walker} walker @param {HTMLMeterElement} gauge @param {Visibility} visibility */
function writeGauge(walker, gauge, visibility) {
  // A progress bar has no minimum.
  const { value, min = 0, max } = gauge;
  if (gauge.hasAttribute("value") && max > min && isBoxShown(gauge, visibility))
    walker.parts.push(`${Math.round((100 * (value - min)) / (max - min))}%`);
}

/** @param {Element} element */
function descriptionOf(element) {
  const title = [...element.children].find((child) => child.localName === "title")?.textContent;
  return (
    attributeText(element, "aria-label") ||
    shorten(labelText(referencedBy(element, "aria-labelledby"), element) || cleanText(title), MAX_DESCRIPTION_LENGTH) ||
    attributeText(element, "title")
  );
}

/** @param {Walker} walker @param {Element} canvas @param {Visibility} visibility */
function writeCanvas(walker, canvas, visibility) {
  readEveryTime();
  if (canvas.clientWidth < MIN_CANVAS_WIDTH_PX || canvas.clientHeight < MIN_CANVAS_HEIGHT_PX) return;
  if (!isBoxShown(canvas, visibility)) return;
  const [box, last] = [canvas.getBoundingClientRect(), walker.lastCanvas];
  walker.lastCanvas = box;
  // A chart or a map is often several layers.
  if (visibility.isPositioned && last && hasArea(overlap(box, last))) return;
  const description = descriptionOf(canvas);
  walker.parts.push({ text: `canvas${description && `: ${description}`}; a screenshot shows it`, kind: "image" });
}

/** @param {Walker} walker @param {Element} element @param {Visibility} visibility */
function writePdf(walker, element, visibility) {
  const source = element.getAttribute("src") ?? element.getAttribute("data") ?? "";
  const isPdf = element.getAttribute("type") === "application/pdf" || /\.pdf($|[?#])/i.test(source);
  if (!isPdf || element.clientHeight < MIN_CANVAS_HEIGHT_PX || !isBoxShown(element, visibility)) return;
  const address = URL.canParse(source, document.baseURI) ? new URL(source, document.baseURI).href : "";
  const place = address.startsWith("http") ? `: ${shorten(masked(address), MAX_ADDRESS_LENGTH)}` : "";
  walker.parts.push({ text: `embedded PDF${place}`, kind: "image" });
}

/** An empty box with a label is no graphic, but only words that nobody sees.
 * @param {Element} element @param {CSSStyleDeclaration | null} style */
function drawsSomething(element, style) {
  const isShape = element instanceof SVGElement && element.localName !== "svg";
  if (!isShape && element.clientWidth > 0 && Math.min(element.clientWidth, element.clientHeight) < MIN_GRAPHIC_PX)
    return false;
  if (element.localName === "svg") return element.querySelector(":not(title,desc,defs,g)") !== null;
  if (isShape) return style?.fill !== "none" || style.stroke !== "none";
  const isClear = /^transparent$|, 0\)$/.test(style?.backgroundColor ?? "");
  return !isClear || element.querySelector("canvas") !== null || drawsIcon(element);
}

/** @param {Walker} walker @param {Element} element @param {Visibility} visibility @param {WalkContext} context */
function writeDescription(walker, element, visibility, context) {
  const description = descriptionOf(element);
  if (!hasWords(description) || element.closest("[aria-hidden=true]") || context.label) return false;
  if (!isBoxShown(element, visibility)) return false;
  const shown = shownText(element, () => false);
  if (EMOJI.test(shown) || shown.includes(description)) return false;
  // Five stars are always drawn, and only their colour tells the score.
  const isGlyphs = shown !== "" && !hasWords(shown);
  if (!shown && !drawsSomething(element, visibility.style)) return false;
  if (isGlyphs || /\d/.test(description)) {
    // It is data, so it belongs in a page's text and in a table's cells too.
    walker.addedText(standInNode(element, "description", ` ${description} `), element, context);
  } else if (!NAME_IN_ICON_SET.test(description)) {
    walker.parts.push({ text: description, kind: "image" });
  }
  return isGlyphs;
}
