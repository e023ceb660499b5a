// The selectors by which a change to one element can restyle others that did not change.

import { anyOf, nestedSelector, rulesOf } from "../style_sheets.js";
import { copiesOf } from "./cross_origin_sheets.js";
import { parseSelectors, selectorOf } from "./selector_parsing.js";

/** @import { Compound, PseudoClass } from "./selector_parsing.js" */

// These hide and show nothing, and any change that they make to a chunk's size is measured.
const HARMLESS =
  /^(margin-(top|bottom|block)|padding|border|outline|box-shadow|transition|text-decoration|(row-|column-)?gap)/;
// Rows are striped and cards spaced by their position with these, so deleting one would otherwise outdate them all.
const DECORATION = /^(color|background|fill|stroke|margin)/;
// Among those, what can put text out of sight: its own colour, or a margin that pulls it away.
const CONCEALING = /(^|; )(color:|margin[\w-]*:[^;]*-\d)/;
const DECLARATION = /([\w-]+):([^;]*)/g;
const VARIABLE = /(?<=var\(\s*)--[\w-]+/g;
const LOGICAL = /^(is|where|not)$/;
const CONSTANT = /^(root|scope|link|any-link|visited)$/;
// A tag, class or id that is written without a numeric escape.
const LEADING_NAME = /^(?:[a-z][\w-]*|[.#](?:[\w-]|\\[^\da-f])+)(?=$|[.#[])/i;

/** Whether an element's own attributes and those of its ancestors decide this. @param {PseudoClass} pseudo */
const isConstant = ({ name, argument }) => CONSTANT.test(name) || (LOGICAL.test(name) && !/[:+~]/.test(argument));

/** A tag, class or id that an element must have to match, or "" if none is known. @param {Compound} compound
 * @returns {string} */
function requiredName({ plain, pseudos: [first] }) {
  if (plain || !/^(is|where)$/.test(first?.name)) return LEADING_NAME.exec(plain)?.[0] ?? "";
  const [only, ...others] = parseSelectors(first.argument);
  return others.length ? "" : requiredName(only[only.length - 1]);
}

/** A selector that matches, whatever their state and position, all elements that these compounds ever could.
 * @param {Compound[]} compounds */
function widened(compounds) {
  const start = compounds.findLastIndex(({ combinator }) => !/[ >]/.test(combinator));
  const [first, ...rest] = compounds.slice(start);
  return selectorOf([{ ...first, combinator: "" }, ...rest], (pseudo) => isConstant(pseudo) && pseudo.name !== "scope");
}

/** The style sheets that apply to the document, imported ones included, in a form that can be read. `text` differs
 * after any change to them. Null if one cannot be read, or if they are too long.
 * @param {number} maxLength in characters */
export function readSheets(maxLength) {
  const read = { sheets: /** @type {CSSStyleSheet[]} */ ([]), text: "" };
  let copiedLength = 0;
  const isTooLong = () => read.text.length + copiedLength > maxLength;
  let isComplete = true;
  const sheets = [...document.styleSheets, ...document.adoptedStyleSheets];
  for (const sheet of sheets) {
    const rules = rulesOf(sheet);
    const copies = rules ? [] : copiesOf(sheet.href ?? "");
    isComplete &&= copies !== null;
    read.text += `${sheet.href} ${sheet.disabled} ${matchMedia(sheet.media.mediaText).matches}`;
    if (rules) read.sheets.push(sheet);
    for (const rule of rules ?? []) {
      if (isTooLong()) return null;
      read.text += rule.cssText;
      if (rule instanceof CSSImportRule && rule.styleSheet) sheets.push(rule.styleSheet);
    }
    for (const copy of copies ?? []) {
      read.sheets.push(copy.sheet);
      copiedLength += copy.length;
    }
  }
  return isComplete && !isTooLong() ? read : null;
}

/** An index of the document's rules that depend on a state, such as `:hover`, or on an element's siblings. */
export class StyleDependencies {
  /** @type {Set<string>} */
  mediaQueries = new Set(["(prefers-color-scheme: dark)"]);
  /** The starts of selectors that can begin or cease to match an element that did not change, by a name that it needs.
   * @type {Map<string, Set<string>>} */
  changeable = new Map();
  /** What may stand before a `~`, widened. @type {Set<string>} */
  beforeSiblings = new Set();
  /** What may depend on any of its siblings, widened. @type {Set<string>} */
  countingSiblings = new Set();
  /** The text of the selectors before a `~`, to look for the names of classes and attributes in. */
  siblingText = "";
  /** The properties whose values use each variable. @type {Map<string, Set<string>>} */
  usesOfVariables = new Map();
  /** Whether a selector asks for the state of a custom element, which changes without any sign. */
  usesCustomStates = false;

  /** @param {CSSStyleSheet[]} sheets */
  constructor(sheets) {
    /** @type {[string, string[], boolean?][]} */
    const rules = [];
    for (const sheet of sheets) this.collect(sheet.cssRules, "", rules);
    for (const [selector, properties, mayConceal] of rules) {
      if (!properties.some((property) => this.matters(property, [HARMLESS]))) continue;
      const mayHide = mayConceal || properties.some((property) => this.matters(property, [HARMLESS, DECORATION]));
      this.addSelectors(selector, mayHide);
      this.usesCustomStates ||= selector.includes(":state(");
    }
    this.beforeSiblingsCss = anyOf([...this.beforeSiblings]);
    this.countingSiblingsCss = anyOf([...this.countingSiblings]);
  }

  /** @param {CSSRuleList | null} rules @param {string} outer
   * @param {[string, string[], boolean?][]} found each selector, its properties, and whether they may conceal text */
  collect(rules, outer, found) {
    for (const rule of rules ?? []) {
      if (rule instanceof CSSKeyframesRule || rule instanceof CSSPageRule) continue;
      if (rule instanceof CSSMediaRule) this.mediaQueries.add(rule.media.mediaText);
      const { selectorText, style, cssRules, start, end } = /** @type {CSSStyleRule & CSSScopeRule} */ (rule);
      for (const limit of [start, end]) if (limit) found.push([nestedSelector(limit, outer), ["display"]]);
      const selector = nestedSelector(selectorText, outer);
      const declarations = [...(style?.cssText ?? "").matchAll(DECLARATION)];
      for (const [, property, value] of declarations) {
        for (const name of value.match(VARIABLE) ?? [])
          this.usesOfVariables.set(name, (this.usesOfVariables.get(name) ?? new Set()).add(property));
      }
      if (/[:+~]/.test(selector))
        found.push([selector, declarations.map(([, property]) => property), CONCEALING.test(style?.cssText ?? "")]);
      this.collect(cssRules, selector, found);
    }
  }

  /** Whether a property, or one that a variable leads to, is of none of these kinds.
   * @param {string} property @param {RegExp[]} kinds */
  matters(property, kinds) {
    const reached = new Set([property]);
    for (const name of reached) {
      // A variable that no rule uses may be there for an inline style, or for a container query.
      if (name.startsWith("--") ? !this.usesOfVariables.has(name) : !kinds.some((kind) => kind.test(name))) return true;
      for (const user of this.usesOfVariables.get(name) ?? []) reached.add(user);
    }
    return false;
  }

  /** @param {string} list @param {boolean} mayHide whether the rule sets more than decoration */
  addSelectors(list, mayHide) {
    for (const compounds of parseSelectors(list))
      compounds.forEach((_, at) => this.addStart(compounds.slice(0, at + 1), mayHide));
  }

  /** @param {Compound[]} start the first compounds of a selector @param {boolean} mayHide */
  addStart(start, mayHide) {
    const last = start[start.length - 1];
    const { combinator, pseudos } = last;
    if (/[+~]/.test(combinator) || !pseudos.every(isConstant)) {
      const key = requiredName(last).replaceAll("\\", "").toLowerCase();
      this.changeable.set(key, (this.changeable.get(key) ?? new Set()).add(`:is(${selectorOf(start)})`));
    }
    if (combinator === "~") {
      // In `a + b ~ c`, each of `a` and `b` reaches far.
      for (let end = start.length - 1; /[+~]/.test(start[end].combinator); end--)
        this.beforeSiblings.add(widened(start.slice(0, end)));
      this.siblingText += selectorOf(start.slice(0, -1)).replaceAll("\\", "");
    }
    for (const { name, argument } of pseudos) {
      const looksAhead = name === "has" && /(^|,)\s*[+~]/.test(argument) && argument.includes("~");
      if (looksAhead || (mayHide && /:nth-|-of-type/.test(`:${name} ${LOGICAL.test(name) ? argument : ""}`)))
        this.countingSiblings.add(widened(start));
      if (LOGICAL.test(name) && /[:+~]/.test(argument) && parseSelectors(argument).some(({ length }) => length > 1))
        this.addSelectors(argument, mayHide);
    }
  }

  /** Which of the changeable selectors an element matches now. @param {Element} element */
  matchedBy(element) {
    const classes = [...element.classList].map((name) => `.${name}`);
    return ["", element.localName, `#${element.id}`, ...classes]
      .flatMap((name) => [...(this.changeable.get(name.toLowerCase()) ?? [])])
      .filter((selector) => element.matches(selector))
      .join();
  }
}
