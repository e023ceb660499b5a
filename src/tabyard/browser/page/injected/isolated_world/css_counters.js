// The values of CSS counters, which a computed style names but does not give.

import { mayCount, mayGenerateText } from "#variant/style_sheets.js";
import { readEveryTime } from "./chunk_store.js";

/** One instance of a counter. It lasts to the end of `scope`. @typedef {{scope: Node | null, value: number}} Counter */

/** For each root, the counters that each pseudo-element with a counter in its content sees.
 * @type {Map<Node, Map<Element, Record<string, Map<string, number[]>>>>} */
const valuesByRoot = new Map();

export const forgetCounters = () => valuesByRoot.clear();

/** The names and numbers in a property such as `counter-reset`. @param {string} list @param {number} usual */
function* pairsIn(list, usual) {
  if (list === "none") return;
  for (const [, name, number] of list.matchAll(/([^\s\d-]\S*|--\S+)(?:\s+(-?\d+))?/g))
    yield { name, number: number ? Number(number) : usual };
}

/** @param {Document | ShadowRoot} root */
function countIn(root) {
  /** Outermost first. @type {Map<string, Counter[]>} */
  const counters = new Map();
  /** @type {Map<Element, Record<string, Map<string, number[]>>>} */
  const values = new Map();
  /** @param {string} name @param {Element} element */
  const inScope = (name, element) => {
    const nested = (counters.get(name) ?? []).filter(({ scope }) => scope?.contains(element));
    counters.set(name, nested);
    return nested;
  };
  /** @param {Element} element @param {string} [pseudo] */
  const visit = (element, pseudo) => {
    const style = getComputedStyle(element, pseudo);
    if (pseudo && (style.content === "none" || style.display === "none")) return;
    const scope = pseudo ? element : element.parentNode;
    /** @param {string} name */
    const innermost = (name) => {
      const nested = inScope(name, element);
      if (!nested.length) nested.push({ scope, value: 0 });
      return nested[nested.length - 1];
    };
    for (const { name, number } of pairsIn(style.counterReset, 0)) {
      const outer = inScope(name, element).filter((counter) => counter.scope !== scope);
      // A counter inside another of its name does not reach the element's siblings.
      counters.set(name, [...outer, { scope: outer.length ? element : scope, value: number }]);
    }
    for (const { name, number } of pairsIn(style.counterIncrement, 1)) innermost(name).value += number;
    for (const { name, number } of pairsIn(style.counterSet, 0)) innermost(name).value = number;
    if (!pseudo || !style.content.includes("counter")) return;
    const names = [...style.content.matchAll(/counters?\(\s*([^\s,)]+)/g)].map((match) => match[1]);
    const seen = new Map(names.map((name) => [name, inScope(name, element).map(({ value }) => value)]));
    values.set(element, { ...values.get(element), [pseudo]: seen });
  };
  /** Elements whose `::after` comes once their descendants are done. @type {Element[]} */
  const open = [];
  for (const element of mayCount(root)) {
    while (open.length && !open[open.length - 1].contains(element))
      visit(/** @type {Element} */ (open.pop()), "::after");
    if (!element.checkVisibility()) continue;
    visit(element);
    visit(element, "::before");
    if (mayGenerateText(element)) open.push(element);
  }
  for (const element of open.reverse()) visit(element, "::after");
  return values;
}

/** The values of the nested counters of a name at a pseudo-element, outermost first.
 * @param {Element} element @param {string} pseudo @param {string} name */
export function counterValues(element, pseudo, name) {
  readEveryTime();
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  if (!valuesByRoot.has(root)) valuesByRoot.set(root, countIn(root));
  return valuesByRoot.get(root)?.get(element)?.[pseudo]?.get(name) ?? [];
}
