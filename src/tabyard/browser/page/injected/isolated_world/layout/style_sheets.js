// What the page's style sheets say about generated text, counters and hovering, read from the browser's object model.

import { emptyStyleIndex, indexRule } from "../style_index.js";

/** @import { HidingProperty, StyleIndex } from "../style_index.js" */
/** @typedef {StyleIndex & {ruleCount: number, isPartial: boolean}} SheetIndex */

// These say nothing to `querySelectorAll`, or make it throw.
const UNMATCHABLE = /::[\w-]+(\([^)]*\))?/g;
const LEADING_CLASS = /^\.[a-z][\w-]*(?=[\s.>:[+~]|$)/i;

/** @type {WeakMap<CSSStyleSheet, SheetIndex>} */
const sheetIndexes = new WeakMap();
/** The indexes of each document or shadow root that the latest walk entered. @type {Map<Node, SheetIndex[]>} */
const rootIndexes = new Map();
/** The elements that may generate text, and those that are known not to. @type {Set<Element>} */
const generators = new Set();
/** @type {Set<Element>} */
const withoutText = new Set();
/** The roots that have a sheet which cannot be read. @type {Set<Node>} */
const partlyIndexed = new Set();

/** A sheet from another origin keeps its rules to itself. @param {CSSStyleSheet} sheet */
export function rulesOf(sheet) {
  try {
    return sheet.cssRules;
  } catch (error) {
    if (error instanceof DOMException) return null;
    throw error;
  }
}

/** A rule's selector, without the `&` that stands for that of the rule around it.
 * @param {string | undefined} own @param {string} outer */
export const nestedSelector = (own, outer) => own?.replace(/(?<!\\)&/g, () => (outer ? `:is(${outer})` : "*")) ?? outer;

/** @param {SheetIndex} index @param {CSSRuleList | null} rules @param {string} outer the selector that they are nested in */
function indexRules(index, rules, outer) {
  if (!rules) index.isPartial = true;
  for (let i = 0, count = rules?.length ?? 0; rules && i < count; i++) {
    const rule = /** @type {CSSStyleRule} */ (rules[i]);
    if (rule instanceof CSSImportRule && rule.styleSheet) indexRules(index, rulesOf(rule.styleSheet), "");
    if (rule instanceof CSSKeyframesRule || rule instanceof CSSPageRule) continue;
    if (
      rule instanceof CSSMediaRule &&
      !matchMedia(rule.conditionText.replace(/\((any-)?hover: hover\)/, "(width)")).matches
    )
      continue;
    const { selectorText, style, cssRules } = rule;
    const selector = nestedSelector(selectorText, outer);
    if (selector && style) indexRule(index, selector, (property) => style.getPropertyValue(property));
    if (cssRules?.length) indexRules(index, cssRules, selector);
  }
}

/** @param {CSSStyleSheet} sheet */
function indexOf(sheet) {
  const rules = rulesOf(sheet);
  const ruleCount = rules?.length ?? 0;
  let index = sheetIndexes.get(sheet);
  if (index?.ruleCount !== ruleCount) {
    sheetIndexes.set(sheet, (index = { ...emptyStyleIndex(), ruleCount, isPartial: false }));
    indexRules(index, rules, "");
  }
  return index;
}

/** One selector for them all. `:is()` passes over those that it does not know. @param {string[]} selectors */
export const anyOf = (selectors) => `:is(${selectors.join().replace(UNMATCHABLE, "")})`;

/** Reads the sheets of a root that the walk enters. The document comes first.
 * @param {Document | ShadowRoot} root */
export function noteStyleRoot(root) {
  if (root === document) for (const each of [rootIndexes, generators, withoutText, partlyIndexed]) each.clear();
  const indexes = [...root.styleSheets, ...root.adoptedStyleSheets].map(indexOf);
  rootIndexes.set(root, indexes);
  const selectors = indexes.flatMap(({ generating }) => generating);
  // Looking for a class is much faster than matching a selector, and a sheet's classes are mostly unused.
  const usable = selectors.filter((selector) => root.querySelector(LEADING_CLASS.exec(selector)?.[0] ?? "*"));
  if (usable.length) for (const element of root.querySelectorAll(anyOf(usable))) generators.add(element);
  if (root instanceof ShadowRoot && selectors.some((selector) => selector.includes(":host"))) generators.add(root.host);
  if (indexes.some(({ isPartial }) => isPartial)) partlyIndexed.add(root);
}

/** Where a sheet cannot be read, only an element's computed styles tell. @param {Element} element */
export function mayGenerateText(element) {
  if (generators.has(element)) return true;
  if (!partlyIndexed.size || withoutText.has(element) || !partlyIndexed.has(element.getRootNode())) return false;
  const generates = ["::before", "::after"].some((pseudo) =>
    /"[^"]|\(/.test(getComputedStyle(element, pseudo).content),
  );
  (generates ? generators : withoutText).add(element);
  return generates;
}

/** The elements that may change a counter, or show one, in the order of the markup. @param {Document | ShadowRoot} root */
export function mayCount(root) {
  const indexes = rootIndexes.get(root) ?? [];
  const selectors = indexes.flatMap(({ counting, generating, isPartial }) =>
    isPartial ? "*" : [...counting, ...generating],
  );
  return root.querySelectorAll(anyOf([...selectors, "[style*=counter-]"]));
}

/** Whether a rule changes this property of an element while it, or a box around it, is hovered.
 * @param {Element} element @param {HidingProperty} property */
export function hasHoverRule(element, property) {
  const indexes = rootIndexes.get(element.getRootNode()) ?? [];
  return indexes.some(
    ({ shownOnHover }) => shownOnHover[property].length && element.matches(anyOf(shownOnHover[property])),
  );
}
