// Finds a backdrop, the layer that a page lays over itself to block input, and the panel in front of it.

import { focusedElement, isWithin, nearest, overlap, parentOf, viewportRect } from "../dom.js";
import { hasArea, MIN_OPACITY } from "../element_visibility.js";
import { DIALOG_CSS } from "../row_text.js";
import { parseColour } from "./text_contrast.js";

const MIN_SHARE = 0.85;
const MAX_SAMPLES = 12;
const MAX_BOXES = 150;
const MAIN_CSS = "main,[role=main]";

/** @param {Element} element */
const onScreen = (element) => overlap(element.getBoundingClientRect(), viewportRect());
/** @param {Rect} rect */
const areaOf = ({ left, top, right, bottom }) => Math.max(right - left, 0) * Math.max(bottom - top, 0);

/** @param {Element} element */
export const takesPointer = (element) => getComputedStyle(element).pointerEvents !== "none";

/** What is drawn at the middle of an element, from the top down, as the tree of `viewer` sees it.
 * @param {Element} element @param {Element} viewer */
export function stackAt(element, viewer) {
  const rect = onScreen(element);
  const root = /** @type {Document | ShadowRoot} */ (viewer.getRootNode());
  return hasArea(rect) ? root.elementsFromPoint((rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2) : [];
}

/** Whether the layer is drawn over the middle of the element. @param {Element} element @param {Element} layer */
export function isUnder(element, layer) {
  if (isWithin(element, layer) || isWithin(layer, element)) return false;
  const stack = stackAt(element, layer);
  const level = stack.indexOf(layer);
  return level >= 0 && !stack.slice(0, level).some((above) => isWithin(element, above) || isWithin(above, element));
}

/** @param {Visibility} visibility */
function fillsTheScreen({ element, style }) {
  if (!element || !style || style.pointerEvents === "none" || style.visibility !== "visible") return false;
  if (Number(style.zIndex) < 0 || element.matches("html,body")) return false;
  if (areaOf(onScreen(element)) < MIN_SHARE * innerWidth * innerHeight) return false;
  // The tint over a page's first screen scrolls away, and blocks nothing.
  const pageHeight = document.documentElement.scrollHeight;
  return style.position === "fixed" || element.getBoundingClientRect().height >= MIN_SHARE * pageHeight;
}

/** Whether a fixed panel draws its own backdrop, as a pseudo-element. @param {Visibility} visibility */
function drawsBackdrop({ element, style }) {
  if (!element || style?.position !== "fixed" || style.visibility !== "visible") return false;
  return ["::before", "::after"].some((pseudo) => {
    const own = getComputedStyle(element, pseudo);
    if (own.content === "none" || own.position !== "fixed" || own.pointerEvents === "none") return false;
    return parseFloat(own.width) * parseFloat(own.height) >= MIN_SHARE * innerWidth * innerHeight;
  });
}

/** How much of what lies behind it a layer hides, from 0 to 1. @param {Visibility} visibility */
const tintOf = ({ style, opacity }) => (style ? parseColour(style.backgroundColor)[3] * opacity : 0);

/** Some of the page's texts and controls that the layer is drawn over. @param {Walk} walk @param {Element} layer */
function samplesUnder({ texts, controls }, layer) {
  const outside = [...texts, ...controls.values()].map(({ element }) => element).filter((e) => !layer.contains(e));
  const shown = outside.filter((element) => hasArea(onScreen(element)));
  const step = Math.ceil(shown.length / MAX_SAMPLES);
  // Labels over a map let the pointer through, and are not behind it. Some dialogs do that to the whole page.
  const isPageDeaf = shown.length > 0 && !takesPointer(document.body ?? document.documentElement);
  return shown.filter(
    (element, n) => n % step === 0 && (isPageDeaf || takesPointer(element)) && isUnder(element, layer),
  );
}

/** For each element that holds controls on the screen, the first of them. @param {Walk} walk */
function firstControls({ controls }) {
  /** @type {Map<Element, Element>} */
  const first = new Map();
  for (const { element, isRegion, control } of controls.values()) {
    if ((isRegion && control.role !== "frame") || !hasArea(onScreen(element))) continue;
    nearest(parentOf(element), (holder) => first.has(holder) || !first.set(holder, element));
  }
  return first;
}

/** Of the boxes in front of a backdrop, the one that it was laid for. A site's top bar or a toast may be there too.
 * @param {Element[]} fronts @param {Element} layer */
function panelAmong(fronts, layer) {
  const panels = fronts.filter((front) => {
    const { left, top, right, bottom } = onScreen(front);
    return !(top === 0 && right - left > MIN_SHARE * innerWidth && bottom < innerHeight / 4);
  });
  return (
    panels.find((panel) => isWithin(panel, layer) || isWithin(layer, panel)) ??
    panels.find((panel) => isWithin(focusedElement(), panel)) ??
    panels.sort((a, b) => areaOf(onScreen(b)) - areaOf(onScreen(a)))[0]
  );
}

/** @param {Element} layer */
const isOrHoldsDialog = (layer) => layer.matches(DIALOG_CSS) || layer.querySelector(DIALOG_CSS) !== null;

/** The topmost backdrop that has some of the page under it. @param {Walk} walk @returns {Backdrop | undefined} */
export function findBackdrop(walk) {
  const { overlays } = walk;
  const boxes = overlays.filter(
    ({ style }, n) => n < MAX_BOXES || n >= overlays.length - MAX_BOXES || style?.position === "fixed",
  );
  const layers = boxes.filter((box) => fillsTheScreen(box) || drawsBackdrop(box));
  /** @type {{layer: Element, under: Element[]} | undefined} */
  let topmost;
  for (const visibility of layers) {
    const layer = /** @type {Element} */ (visibility.element);
    // An app's frame, or one of its stacked screens, is opaque and fills the screen too.
    const isScreen = visibility.style?.position !== "fixed" || layer.querySelector(MAIN_CSS);
    if (isScreen && tintOf(visibility) > 0.99) continue;
    // A clear frame may lie over a skip link or a footer.
    if (tintOf(visibility) === 0 && layer.querySelector(MAIN_CSS) && !isOrHoldsDialog(layer)) continue;
    const under = samplesUnder(walk, layer);
    if (!under.length) continue;
    const stack = topmost ? stackAt(layer, layer) : [];
    const below = topmost ? stack.indexOf(topmost.layer) : -1;
    if (below < 0 || stack.indexOf(layer) < below) topmost = { layer, under };
  }
  if (!topmost) return undefined;
  const { layer, under } = topmost;
  const first = firstControls(walk);
  /** @param {Element} box */
  const isInFront = (box) => !under.some((each) => isWithin(each, box)) && !isUnder(first.get(box) ?? box, layer);
  const raised = boxes.flatMap(({ element }) => (element && first.has(element) && isInFront(element) ? element : []));
  const fronts = raised.filter((box) => !raised.some((outer) => outer !== box && isWithin(box, outer)));
  const dims = layers.some((each) => tintOf(each) > MIN_OPACITY || each.style?.backdropFilter !== "none");
  return { layer, fronts, panel: panelAmong(fronts, layer), dims, isInFront };
}
