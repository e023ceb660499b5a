// The text that CSS draws through ::before and ::after, without icons, decoration and what a person cannot see.

import { mayGenerateText } from "#variant/style_sheets.js";
import { isLegible } from "#variant/text_contrast.js";
import { counterValues } from "./css_counters.js";
import { hasWords } from "./dom.js";
import { isBoxShown } from "./element_visibility.js";
import { inCounterStyle } from "./text_marks.js";

// What follows a slash is for screen readers.
const CONTENT_ITEM = /"((?:[^"\\]|\\.)*)"|([\w-]+)\(((?:"[^"]*"|[^)])*)\)|\/.*/gs;
const ICON_FONT = /icon|awesome|symbol|glyph|dings|fontello|icomoon/i;
const CURRENCY_OR_UNIT = /[\p{Sc}%‰°]/u;
const SIGN_OF_A_NUMBER = /^[#()<>≤≥~≈±+−–▲▼↑↓-]$/;
const TICK_OR_CROSS = /^[✓✔✗✘]\ufe0f?$/;
const DRAWS_OWN_STATE_CSS = "label,button,a,[role=checkbox],[role=radio],[role=switch],[role=option],[role^=menuitem]";
// Line numbers and prompts are not a part of code, nor is a placeholder a part of an editor's value.
const EXACT_TEXT_CSS = "pre,code,[contenteditable]:not([contenteditable=false])";
const MAX_SHIFT_PX = 200;
const SLACK_PX = 8;

/** Masks belong to nodes, so each text keeps one. @type {WeakMap<Element, Record<string, Text>>} */
const standIns = new WeakMap();

/** A text node, outside the document, for text that an element shows without having a node for it.
 * @param {Element} element @param {string} part which of its texts this is @param {string} text */
export function standInNode(element, part, text) {
  const nodes = standIns.get(element) ?? {};
  standIns.set(element, nodes);
  if (nodes[part]?.data !== text) nodes[part] = document.createTextNode(text);
  return nodes[part];
}

/** What a pseudo-element says, or null.
 * @param {Element} element @param {"::before" | "::after"} pseudo @param {Visibility} visibility of the element */
export function generatedNode(element, pseudo, visibility) {
  if (!mayGenerateText(element)) return null;
  const style = getComputedStyle(element, pseudo);
  if (style.content === "none" || style.display === "none" || element.closest(EXACT_TEXT_CSS)) return null;
  const text = contentText(element, pseudo, style.content).replace(/\p{Co}/gu, "");
  if (!saysSomething(text.trim(), element, pseudo, style) || !isSeen(element, pseudo, style, visibility)) return null;
  const gap = pseudo === "::before" ? [style.marginRight, style.paddingRight] : [style.marginLeft, style.paddingLeft];
  const isApart = hasWords(text) && (style.display !== "inline" || gap.some((length) => parseFloat(length) > 0));
  return standInNode(element, pseudo, isApart ? ` ${text} ` : text);
}

/** The text of a `content` value, or "" if a part of it is unknown.
 * @param {Element} element @param {string} pseudo @param {string} content */
function contentText(element, pseudo, content) {
  let text = "";
  for (const [, string, name, list] of content.matchAll(CONTENT_ITEM)) {
    if (string) text += string.replace(/\\(?:[\da-f]{1,6} ?|(.))/g, (_, character) => character ?? " ");
    else if (name === "attr") text += element.getAttribute(list.trim()) ?? "";
    else if (name === "counter" || name === "counters") {
      const [, counter, separator, type] = /^\s*([^\s,]+)(?:\s*,\s*"([^"]*)")?(?:\s*,\s*(\S+))?/.exec(list) ?? [];
      const values = counter === "list-item" ? [] : counterValues(element, pseudo, counter);
      if (!values.length) return "";
      text += (name === "counter" ? values.slice(-1) : values)
        .map((value) => inCounterStyle(value, type))
        .join(separator);
    }
  }
  return text;
}

/** @param {string} text @param {Element} element @param {string} pseudo @param {CSSStyleDeclaration} style */
function saysSomething(text, element, pseudo, style) {
  if (!text) return false;
  // An icon font draws a picture for a letter or a word.
  const isIcon = ICON_FONT.test(style.fontFamily?.split(",")[0] ?? "");
  const own = (element.textContent ?? "").trim();
  // A copy of the element's text is a shadow or an outline.
  if (isIcon || text === own) return false;
  if (hasWords(text) || CURRENCY_OR_UNIT.test(text)) return true;
  if (text === "*") return !element.matches("li");
  if (TICK_OR_CROSS.test(text)) return !element.closest(DRAWS_OWN_STATE_CSS);
  // Anywhere else these are bullets, separators and arrows.
  if (!SIGN_OF_A_NUMBER.test(text) || element.matches("li,summary,button") || style.position === "absolute")
    return false;
  if (pseudo === "::after" && own) return /^[)+−-]$/.test(text) && /\d[\s\p{Sc}%]*$/u.test(own);
  return /^\s*[\p{Sc}.]?\s?\d/u.test(own || (element.nextSibling?.textContent ?? ""));
}

/** No script can ask where a pseudo-element is drawn, so any style that could put it out of sight counts as hiding it.
 * @param {Element} element @param {string} pseudo @param {CSSStyleDeclaration} style @param {Visibility} visibility */
function isSeen(element, pseudo, style, visibility) {
  if (!isBoxShown(element, visibility) || visibility.hidesContent || isMovedOrCut(style)) return false;
  if (isCutOff(element, pseudo, visibility)) return false;
  const opacity = visibility.opacity * Number(style.opacity);
  return isLegible({ ...visibility, style, parent: visibility, opacity, backdrop: undefined });
}

/** Whether the end of the element at which a pseudo-element stands is clipped.
 * @param {Element} element @param {string} pseudo @param {Visibility} visibility */
function isCutOff(element, pseudo, { clip, style }) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  if (pseudo === "::before") return top < clip.top - SLACK_PX || left < clip.left - SLACK_PX;
  if (bottom > clip.bottom + SLACK_PX || right > clip.right + SLACK_PX) return true;
  if (!/hidden|clip/.test(style?.overflowY ?? "")) return false;
  return element.scrollHeight > element.clientHeight + SLACK_PX || element.scrollWidth > element.clientWidth + SLACK_PX;
}

/** @param {CSSStyleDeclaration} style */
function isMovedOrCut(style) {
  if (parseFloat(style.letterSpacing) < -0.3 * parseFloat(style.fontSize)) return true;
  if (style.clip !== "auto" || style.clipPath !== "none" || style.maskImage !== "none") return true;
  if (style.scale !== "none" || /opacity|blur/.test(style.filter) || Number(style.zIndex) < 0) return true;
  if (style.contentVisibility === "hidden" || parseFloat(style.zoom) < 0.5 || style.position === "fixed") return true;
  if (style.overflowX !== "visible" && [style.width, style.height].some((side) => parseFloat(side) < 8)) return true;
  if (style.transform.startsWith("scale")) return true;
  const [a = 1, b = 0, c = 0, d = 1, ...shifts] =
    /^matrix\((.*)\)/.exec(style.transform)?.[1].split(",").map(Number) ?? [];
  if (style.transform.startsWith("matrix3d") || Math.abs(a * d - b * c) < 0.25) return true;
  const lengths = [style.textIndent, style.marginLeft, style.marginTop, ...style.translate.split(" ")];
  if (lengths.some((length) => length.endsWith("%") && Math.abs(parseFloat(length)) > 100)) return true;
  if ([...shifts, ...lengths.map(parseFloat)].some((shift) => Math.abs(shift) > MAX_SHIFT_PX)) return true;
  const offsets = [style.left, style.top, style.right, style.bottom];
  return style.position !== "static" && offsets.some((offset) => parseFloat(offset) < -MAX_SHIFT_PX);
}
