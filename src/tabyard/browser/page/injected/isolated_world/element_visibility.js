// Whether one element is visible, and its visible text. The rules are in layout/ or no_layout/visibility.js.

import { childVisibility, isInReach, pageVisibility, shownRect } from "#variant/visibility.js";
import { childrenOf, cleanText, nearest, NEVER_DRAWN, parentOf, tagOf } from "./dom.js";
import { describeElement, elementOf, verifiedElement } from "./element_refs.js";
import { generatedNode } from "./generated_text.js";
import { textOf } from "./masked_text.js";
import { currentWalk, walkedVisibility } from "./walk_cache.js";

export const MIN_OPACITY = 0.05;
export const MIN_FONT_PX = 4;
export const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
export const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
export const KEEPS_SPACES = /^(pre|break)/;
export const textRange = new Range();

/** @param {Rect} rect */
export const hasArea = (rect) => rect.right - rect.left > 1 && rect.bottom - rect.top > 2;

/** What a modal dialog or a popover inherits: it is drawn above the page, whatever its ancestors do.
 * @param {Visibility} parent @returns {Visibility} */
export const topLayerVisibility = (parent) => ({ ...pageVisibility(), parent });

/** @param {Element} element @param {Visibility} visibility */
export const isBoxShown = (element, visibility) => visibility.opacity > MIN_OPACITY && isInReach(element, visibility);

/** The visibility of any element, without a walk; null if it is not drawn at all. @param {Element} element */
export function visibilityOf(element) {
  const path = [];
  for (let step = /** @type {Element | null} */ (element); step; step = parentOf(step)) path.push(step);
  let visibility = pageVisibility();
  for (const step of path.reverse()) {
    const style = getComputedStyle(step);
    if (style.display === "none" || style.display === "") return null;
    visibility = childVisibility(
      step,
      style,
      style.display,
      isInTopLayer(step) ? topLayerVisibility(visibility) : visibility,
    );
  }
  return visibility.style?.display === "contents" || element.checkVisibility() ? visibility : null;
}

/** @param {Element} element */
export const isInTopLayer = (element) =>
  (element instanceof HTMLDialogElement || element.hasAttribute("popover")) && element.matches(":modal, :popover-open");

/** The text that a person sees in a small element, such as a label.
 * @param {Element} element @param {(inner: Element) => boolean} skip */
export const shownText = (element, skip) => cleanText(shownLines(element, skip, 2000).join(" "));

/** @param {Element} element @param {(inner: Element) => boolean} skip @param {number} room characters after which to stop */
export const shownLines = (element, skip, room) =>
  textWithEdges(element, skip, room)
    .replace(/[\x01\u00a0]/g, " ")
    .split(/[\n\0]/)
    .filter((line) => line.trim());

/** The visible text with its empty lines and indents, as an editor holds it.
 * @param {Element} element @param {(inner: Element) => boolean} skip */
export const exactText = (element, skip) =>
  textWithEdges(element, skip, Infinity)
    // The spaces of the markup draw nothing at the ends of a line.
    .replace(/(?<=^|[\0\n])\x01+|\x01+(?=$|[\0\n])/g, "")
    .replace(/\x01+|\u00a0/g, " ")
    .split("\0")
    .filter(Boolean)
    // A break at the end of a block only holds its line open.
    .map((block) => block.replace(/\n$/, ""))
    .join("\n");

/** The visible text, with a NUL at each edge of a block, and U+0001 for spaces that collapse.
 * @param {Element} element @param {(inner: Element) => boolean} skip @param {number} room */
function textWithEdges(element, skip, room) {
  /** @param {Element} parent @param {Visibility} visibility @param {number} depth @returns {string} */
  const collect = (parent, visibility, depth) => {
    const [before, after] = [
      generatedNode(parent, "::before", visibility),
      generatedNode(parent, "::after", visibility),
    ];
    return (before ? textOf(before) : "") + ofChildren(parent, visibility, depth) + (after ? textOf(after) : "");
  };
  /** @param {Element} parent @param {Visibility} visibility @param {number} depth @returns {string} */
  const ofChildren = (parent, visibility, depth) =>
    childrenOf(parent)
      .map((node) => {
        if (node instanceof Text) {
          const data = textOf(node);
          if (data.trim() && !shownRect(node, visibility)) return "";
          room -= data.length;
          return KEEPS_SPACES.test(visibility.style?.whiteSpace ?? "") ? data : data.replace(/[ \t\r\n\f]+/g, "\x01");
        }
        if (!(node instanceof Element) || room < 0 || depth > 200 || NEVER_DRAWN.has(tagOf(node)) || skip(node))
          return "";
        const style = getComputedStyle(node);
        if (style.display === "none") return "";
        if (tagOf(node) === "br") return "\n";
        const text = collect(node, childVisibility(node, style, style.display, visibility), depth + 1);
        if (style.display === "inline") return text;
        if (!style.display.startsWith("inline-")) return `\0${text}\0`;
        return text || !node.matches("[contenteditable] *") ? ` ${text} ` : "";
      })
      .join("");
  const visibility = walkedVisibility.get(element) ?? visibilityOf(element);
  return visibility ? collect(element, visibility, 0) : "";
}

/** @param {Rect} rect @returns {number[]} */
export const corners = ({ left, top, right, bottom }) => [left, top, right, bottom];

/** Every element that holds something visible. @param {Walk} walk */
export function holdersOfContent(walk) {
  const holders = new Set();
  for (const start of [...walk.controls.keys(), ...walk.texts.map(({ element }) => element)]) {
    nearest(start, (element) => holders.has(element) || !holders.add(element));
  }
  return holders;
}

/** @param {Element} element */
export function hasShownBox(element) {
  const visibility = walkedVisibility.get(element) ?? visibilityOf(element);
  return Boolean(visibility && isBoxShown(element, visibility));
}

/** @param {Element} element */
export function isShown(element) {
  const walk = currentWalk();
  return walk.controls.has(element) || hasShownBox(element) || holdersOfContent(walk).has(element);
}

/** @param {number} id */
export const check = (id) => ({ control: describeElement(verifiedElement(id)), shown: isShown(elementOf(id)) });

/** @param {number} id */
export const isStillShown = (id) => isShown(elementOf(id));
