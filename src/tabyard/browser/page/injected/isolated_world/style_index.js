// An index of the few CSS rules that a walk must know of: those that generate text, count, or show a box on hover.
// Asking each element for the styles of its pseudo-elements would make a walk much slower.

/** Lists of selectors. `shownOnHover` is by the property that changes, and its selectors lack their `:hover`.
 * @typedef {{generating: string[], counting: string[], shownOnHover: Record<HidingProperty, string[]>}} StyleIndex
 * @typedef {"opacity" | "visibility" | "display"} HidingProperty */

const HOVER = /(?<!\\):hover/g;
const NOT_HOVER = /:not\(:hover\)/g;
const PSEUDO_ELEMENT = /(?<!\\)::?(before|after)\b/g;
// A box beside the hovered one is a menu or a tooltip.
const SIBLING_OF_HOVERED = /:hover\s*[+~]/;
const MAY_BE_TEXT = /[\p{L}\p{N}\p{Sc}%‰°*#()<>≤≥~≈±+−–▲▼↑↓✓✔✗✘-]/u;
/** @type {[HidingProperty, RegExp][]} */
const HIDING_VALUES = [
  ["opacity", /^0%?$/],
  ["visibility", /^hidden$/],
  ["display", /^none$/],
];

/** @returns {StyleIndex} */
export const emptyStyleIndex = () => ({
  generating: [],
  counting: [],
  shownOnHover: { opacity: [], visibility: [], display: [] },
});

/** @param {string} selector */
const ofOwner = (selector) =>
  selector.replace(PSEUDO_ELEMENT, (_, __, at) => (/^$|[\s>+~,]/.test(selector.charAt(at - 1)) ? "*" : ""));

/** Adds a rule, if it is of one of the kinds.
 * @param {StyleIndex} index @param {string} selector @param {(property: string) => string} declared */
export function indexRule(index, selector, declared) {
  const isOfPseudoElement = selector.includes(":before") || selector.includes(":after");
  if (isOfPseudoElement) {
    const content = declared("content");
    if (content !== "none" && MAY_BE_TEXT.test(content))
      index.generating.push(...splitList(ofOwner(selector)).map((one) => one.trim()));
  }
  if (declared("counter-increment") || declared("counter-reset") || declared("counter-set"))
    index.counting.push(ofOwner(selector));
  if (!selector.includes(":hover")) return;
  for (const one of splitList(selector)) {
    if (one.search(HOVER) < 0 || one.includes("::") || SIBLING_OF_HOVERED.test(one)) continue;
    const isNegated = one.search(NOT_HOVER) >= 0;
    for (const [property, hiding] of HIDING_VALUES) {
      const value = declared(property);
      if (value && hiding.test(value) === isNegated)
        index.shownOnHover[property].push(one.replace(isNegated ? NOT_HOVER : HOVER, ":is(*)"));
    }
  }
}

/** Splits a list at the commas that are not in brackets. @param {string} list */
export function splitList(list) {
  if (!list.includes(",")) return [list];
  const items = [];
  let depth = 0;
  let from = 0;
  for (const { 0: sign, index } of list.matchAll(/\\.|[,()[\]]/g)) {
    if (sign === "(" || sign === "[") depth++;
    else if (sign === ")" || sign === "]") depth--;
    else if (sign === "," && !depth) {
      items.push(list.slice(from, index).trim());
      from = index + 1;
    }
  }
  return [...items, list.slice(from).trim()];
}
