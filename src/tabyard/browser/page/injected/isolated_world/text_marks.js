// The marks that keep the meaning of raised, lowered, struck and mathematical text, and the markers of ordered lists.

import { parentOf, tagOf } from "./dom.js";

/** @typedef {{opening: string, closing: string}} Marks */

export const NO_MARKS = { opening: "", closing: "" };
const MATHML = "http://www.w3.org/1998/Math/MathML";
/** What stands before each child of a MathML element. @type {Record<string, string[] | undefined>} */
const MATH_OPERATORS = {
  msup: ["", "^"],
  mover: ["", "^"],
  msub: ["", "_"],
  munder: ["", "_"],
  msubsup: ["", "_", "^"],
  munderover: ["", "_", "^"],
  mfrac: ["", "/"],
  mroot: ["", "^(1/"],
};
const ROMAN_DIGITS = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
/** @type {Record<string, string | undefined>} */
const LIST_TYPES = { a: "lower-alpha", A: "upper-alpha", i: "lower-roman", I: "upper-roman" };

/** Marks for an inline element. Without them 10 to the 6th would read as 106, and an old price as the price.
 * @param {Element} element @param {string} tag @param {CSSStyleDeclaration} style
 * @param {Part | undefined} before what the line has just before it @returns {Marks} */
export function marksAround(element, tag, style, before) {
  if (isInFormula(element)) return mathMarks(element, tag);
  const followsDigit = /\d$/.test(typeof before === "string" ? before : before && "text" in before ? before.text : "");
  if ((tag === "sup" || followsDigit) && /^[-−+]?\d/.test(element.textContent ?? "")) {
    if (tag === "sub" || style.verticalAlign === "sub") return { opening: "_", closing: "" };
    if (tag === "sup" || style.verticalAlign === "super" || isSmallerThanParent(element, style))
      return { opening: "^", closing: "" };
  }
  return tag !== "a" && style.textDecorationLine === "line-through" ? { opening: "~~", closing: "~~" } : NO_MARKS;
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
function isSmallerThanParent(element, style) {
  const parent = parentOf(element);
  if (!parent || !/^\d/.test(element.textContent ?? "")) return false;
  return parseFloat(style.fontSize) < 0.9 * parseFloat(getComputedStyle(parent).fontSize);
}

/** Whether it is a part of a MathML formula. The browser lays these out as blocks. @param {Element} element */
export const isInFormula = (element) => element.namespaceURI === MATHML && element.localName !== "math";

/** Whether a space in this element is only the markup's indentation. @param {Element | null | undefined} element */
export const ignoresSpaces = (element) => element?.namespaceURI === MATHML && element.localName !== "mtext";

/** @param {Element} element @param {string} tag @returns {Marks} */
function mathMarks(element, tag) {
  if (tag === "mtd" || tag === "mtr") {
    const separator = element.nextElementSibling ? (tag === "mtd" ? ", " : "; ") : "";
    return { opening: "", closing: separator };
  }
  const parent = /** @type {Element} */ (parentOf(element));
  const operators = MATH_OPERATORS[tagOf(parent)];
  let opening = operators?.[[...parent.children].indexOf(element)] ?? "";
  let closing = opening.includes("(") ? ")" : "";
  const hasSeveralParts = element.childElementCount > 1 || element.firstElementChild?.firstElementChild;
  // Two and a half is not 21/2.
  const followsNumber = tag === "mfrac" && element.previousElementSibling?.localName === "mn";
  const goesOn = element.nextElementSibling && element.nextElementSibling.localName !== "mo";
  if (tag === "msqrt") return { opening: `${opening}√(`, closing: `)${closing}` };
  if (operators && hasSeveralParts) return { opening: `${opening}(`, closing: `)${closing}` };
  if (followsNumber) opening += " ";
  if (!operators && MATH_OPERATORS[tag] && goesOn) closing += " ";
  return { opening, closing };
}

/** The marker of an ordered list's item, as the page draws it.
 * @param {number} number @param {Element} item @param {Element} list */
export function listMarker(number, item, list) {
  // The lite engine computes no style from the attribute.
  const type = getComputedStyle(item).listStyleType || LIST_TYPES[list.getAttribute("type") ?? ""] || "";
  return `${inCounterStyle(number, type)}.`;
}

/** @param {number} number @param {string} type a value of `list-style-type` */
export function inCounterStyle(number, type = "") {
  let marker = type === "decimal-leading-zero" ? `${number}`.padStart(2, "0") : `${number}`;
  if (number > 0 && /^(lower|upper)-(alpha|latin)$/.test(type)) marker = inLetters(number);
  else if (number > 0 && number < 4000 && /^(lower|upper)-roman$/.test(type)) marker = inRomanNumerals(number);
  return type.startsWith("upper") ? marker.toUpperCase() : marker;
}

/** @param {number} number */
function inLetters(number) {
  let letters = "";
  for (let rest = number; rest > 0; rest = Math.floor((rest - 1) / 26))
    letters = String.fromCharCode("a".charCodeAt(0) + ((rest - 1) % 26)) + letters;
  return letters;
}

/** @param {number} number */
function inRomanNumerals(number) {
  let numerals = "";
  let rest = number;
  for (const [digit, value] of ROMAN_DIGITS) for (; rest >= value; rest -= value) numerals += digit;
  return numerals;
}
