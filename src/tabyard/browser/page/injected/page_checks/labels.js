// How a report names elements, texts and addresses, with their secrets masked.

import { cleanText, describeElement, masked, shorten, textOf } from "./shared.js";

const MAX_TEXT = 40;
const MAX_ADDRESS = 100;
const PLAIN_NAME = /^[a-z_][\w-]{0,39}$/i;

/** An element's tag with its id or first classes, by which a developer finds it in the source. @param {Element} element */
export function markupOf(element) {
  /** @param {string} name */
  const isPlain = (name) => PLAIN_NAME.test(masked(name));
  const tag = isPlain(element.localName) ? element.localName : "element";
  return isPlain(element.id)
    ? `${tag}#${element.id}`
    : [tag, ...[...element.classList].filter(isPlain).slice(0, 2)].join(".");
}

/** What like elements have in common, such as the same part of each row. @param {Element} element */
export const kindOf = (element) =>
  [element, element.parentElement].map((each) => `${each?.localName}.${each?.getAttribute("class")}`).join();

/** A field goes by its name, since its value may be private. @param {DrawnText} text */
export const textLabel = ({ node }) => (node ? shorten(cleanText(textOf(node)), MAX_TEXT) : undefined);

/** An address without its query, and without its origin if that is the page's. @param {string} url @returns {Phrase} */
export function addressOf(url) {
  const address = masked(url).replace(/[?#].*/s, "");
  const isOwn = address.startsWith(`${location.origin}/`);
  return { quoted: shorten(isOwn ? address.slice(location.origin.length) : address, MAX_ADDRESS) };
}

/** An element as Python is given it. @param {Element} element @param {string} [text] */
export function described(element, text) {
  const control = describeElement(element);
  const isNamed = control.role !== "element" && !control.guessed && !element.matches(":root,body");
  const name = element instanceof HTMLImageElement ? cleanText(element.alt) : isNamed ? control.name : "";
  return { control, markup: markupOf(element), text: text ?? shorten(name, MAX_TEXT) };
}

/** @param {Phrase[]} phrases */
export const describedPhrases = (phrases) =>
  phrases.map((phrase) => (phrase instanceof Element ? described(phrase) : phrase));
