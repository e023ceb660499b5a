// What the parts of a widget look like. Pickers often have no roles, so they are known by their boxes and texts.

import { clickListeners } from "../controls.js";
import { childrenOf, cleanText, isWithin, nearest, NEVER_DRAWN, parentOf, tagOf } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { nextFrame } from "../settle.js";

/** A drawn element with a text of its own. A field's text is its value. @typedef {{element: Element, text: string}} Label */

export const TEXT_INPUT_CSS = "input:is(:not([type]),[type=text],[type=tel],[type=number],[type=search])";
const BUTTON_CSS = "button,a,[role=button],input[type=button]";
const OFF_CSS =
  ":disabled,[aria-disabled=true],:is([disabled],[data-disabled],[data-unavailable],[data-p-disabled]):not([data-disabled=false],[data-p-disabled=false])";
const CHOSEN_CSS =
  ":checked,[aria-selected=true],[aria-checked=true],[aria-pressed=true],[data-selected]:not([data-selected=false])";

/** @param {Element} element */
export const boxOf = (element) => element.getBoundingClientRect();

/** @param {Element} element */
export function centreOf(element) {
  const { left, top, width, height } = boxOf(element);
  return { x: left + width / 2, y: top + height / 2 };
}

/** @param {Element} element */
export function isDrawn(element) {
  if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
  const { width, height } = boxOf(element);
  return width > 1 && height > 1;
}

/** An element and what is displayed inside it, through slots and shadow roots. @param {Element} root */
export function elementsIn(root) {
  const found = [];
  const pending = [root];
  for (let element = pending.pop(); element; element = pending.pop()) {
    if (NEVER_DRAWN.has(tagOf(element))) continue;
    if (!element.checkVisibility() && getComputedStyle(element).display !== "contents") continue;
    found.push(element);
    if (tagOf(element) === "select") continue;
    for (const child of childrenOf(element).reverse()) if (child instanceof Element) pending.push(child);
  }
  return found;
}

/** @param {Element} element */
function ownText(element) {
  if (element instanceof HTMLSelectElement) return element.selectedOptions[0]?.label ?? "";
  if (element instanceof HTMLInputElement) return element.matches(TEXT_INPUT_CSS) ? element.value : "";
  return childrenOf(element)
    .map((node) => (node instanceof Text ? node.data : " "))
    .join("");
}

/** The texts that are drawn in an element, in the order of the page. @param {Element} root @returns {Label[]} */
export function labelsIn(root) {
  return elementsIn(root).flatMap((holder) => {
    const text = cleanText(ownText(holder).replace(/\p{Cf}/gu, ""));
    const element = text && nearest(holder, (step) => getComputedStyle(step).display !== "contents");
    return element && isDrawn(element) ? { element, text } : [];
  });
}

/** @param {Element} root */
export const textIn = (root) =>
  labelsIn(root)
    .map(({ text }) => text)
    .join(" ");

/** The words of an element's attributes, which say what an icon is for: "ChevronLeft" gives "chevron left".
 * @param {Element} element */
export function wordsOn(element) {
  return [...element.attributes]
    .filter(({ name }) => /^(class|id|name|title|alt|part|slot|icon|src|placeholder|aria-label|data-.*)$/.test(name))
    .map(({ value }) => value.slice(0, 300))
    .join(" ")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .replace(/[-_/.]+/g, " ")
    .toLowerCase();
}

/** The same for a small element and all that is in it, with its text. @param {Element} element */
export const wordsIn = (element) =>
  [...elementsIn(element).slice(0, 20).map(wordsOn), textIn(element).toLowerCase().replaceAll("_", " ")].join(" ");

/** @param {Element | null} element */
const hasHandCursor = (element) => element !== null && getComputedStyle(element).cursor === "pointer";

/** The smallest things in an element that look as if they take a click. @param {Element} root */
export function buttonsIn(root) {
  const all = elementsIn(root).filter(
    (each) =>
      isDrawn(each) &&
      (each.matches(BUTTON_CSS) || clickListeners.has(each) || (hasHandCursor(each) && !hasHandCursor(parentOf(each)))),
  );
  /** An icon may have the hand cursor where its button has none. @param {Element} each */
  const isInButton = (each) => !each.matches(BUTTON_CSS) && nearest(each, (step) => step.matches(BUTTON_CSS));
  const own = all.filter((each) => !isInButton(each));
  const holders = new Set();
  for (const each of own) nearest(parentOf(each), (step) => holders.has(step) || !holders.add(step));
  return own.filter((each) => !holders.has(each));
}

/** Whether a click on it would send its form. @param {Element} element */
export const submitsForm = (element) =>
  element instanceof HTMLButtonElement && element.type === "submit" && element.form !== null;

/** The element and its wrappers that hold no other text: the layers of one cell. @param {Element} element */
export function layersOf(element) {
  const layers = [element];
  const text = element.textContent?.trim();
  for (let step = parentOf(element); step && layers.length < 4; step = parentOf(step)) {
    const isLarger = boxOf(step).width > 3 * Math.max(boxOf(element).width, 40);
    if (!step.matches("td,button,[role=gridcell]") && (isLarger || step.textContent?.trim() !== text)) break;
    layers.push(step);
  }
  return layers;
}

/** @param {Element} element */
const stateWords = (element) =>
  `${element.getAttribute("class")} ${element.getAttribute("part")}`
    // Utility classes such as "disabled:opacity-50" name a state that the element may not be in.
    .replace(/\S*[:[]\S*/g, "")
    .replace(/([a-z])([A-Z])/g, "$1-$2");

/** Whether a cell or a button cannot be chosen. @param {Element} element */
export function isOff(element) {
  return layersOf(element).some(
    (layer) =>
      layer.matches(OFF_CSS) ||
      /(?<![a-z]|not-)(disabled|unavailable|unselectable|blocked)(?![a-z])/i.test(stateWords(layer)) ||
      getComputedStyle(layer).cursor === "not-allowed",
  );
}

/** Whether a cell's markup says that it is the chosen one. @param {Element} element */
export function isMarkedChosen(element) {
  if (layersOf(element).some((layer) => layer.matches("[aria-selected=false]"))) return false;
  return layersOf(element).some(
    (layer) =>
      layer.matches(CHOSEN_CSS) ||
      /(?<![a-z]|not-)(selected|active|checked|chosen|picked)(?![a-z])/i.test(stateWords(layer)),
  );
}

/** @param {Element[]} elements */
export function commonAncestor(elements) {
  return /** @type {Element} */ (nearest(elements[0], (step) => elements.every((each) => isWithin(each, step))));
}

/** An element's ancestors, the nearest first, short of the form or the page. @param {Element} element @param {number} count */
export function wrappersOf(element, count) {
  const wrappers = [];
  for (let step = parentOf(element); step && wrappers.length < count; step = parentOf(step)) {
    if (step.matches("body,html")) break;
    wrappers.push(step);
    if (step.matches("form")) break;
  }
  return wrappers;
}

/** Looks once a frame until `look` gives something, or the time is up.
 * @template T @param {number} ms @param {() => T} look @returns {Promise<T>} */
export async function watchFor(ms, look) {
  const end = performance.now() + ms;
  for (;;) {
    const found = look();
    if (found || performance.now() >= end) return found;
    await nextFrame();
  }
}

/** Waits for the transitions in a field, such as a colour's, which an action does not otherwise wait for.
 * @param {number} id */
export function awaitStill(id) {
  const parts = elementsIn(elementOf(id));
  return watchFor(600, () => parts.every((part) => part.getAnimations().every((each) => each.playState !== "running")));
}
