// Changes to the markup that no line of a view shows: a class, a style, a shape in an SVG.

import { isWithin, tagOf } from "./dom.js";
import { inputTarget } from "./side_effects.js";

// What any click leaves behind, whether or not it does anything.
const FOLLOWS_POINTER = /focus|hover|ripple|touched|waves?-|-wave|\bink\b|what(input|intent|element)|modality/i;
const BOOKKEEPING = /^(tabindex|aria-describedby)$/;
const NEVER_SHOWN = /^(script|link|meta|noscript|template|title)$/;
const MAX_KEPT = 300;

/** The value that each changed attribute had at first. @type {Map<Element, Map<string, {old: string | null, isCaused: () => boolean}>>} */
const attributes = new Map();
/** The nodes that were added or removed, less those for which that was undone. @type {Map<Node, () => boolean>} */
const nodes = new Map();

/** @param {Node} element @param {string} name */
const attributeOf = (element, name) => Element.prototype.getAttribute.call(element, name);

/** An attribute's value, less the parts that follow the pointer and the focus.
 * @param {string} name @param {string | null} value */
function essenceOf(name, value) {
  if (name !== "class" && name !== "style" && (value === null || !/state/.test(name))) return value;
  const parts = (value ?? "").split(name === "style" ? ";" : /\s/).map((part) => part.trim());
  return parts
    .filter((part) => part && !FOLLOWS_POINTER.test(part) && !part.startsWith("outline"))
    .sort()
    .join(" ");
}

/** @param {Node} node */
const isRipple = (node) =>
  node instanceof Element &&
  !node.textContent &&
  /ripple|wave|\bink\b/i.test(`${tagOf(node)} ${attributeOf(node, "class")}`);

/** Whether a mutation is only a focus ring, a hover style or a ripple. @param {MutationRecord} record @param {Origin} origin */
export function isDecoration({ target, attributeName: name, oldValue, addedNodes, removedNodes }, origin) {
  if (!name) {
    const changed = addedNodes.length + removedNodes.length === 1 && (addedNodes[0] ?? removedNodes[0]);
    return changed ? isRipple(changed) || isRipple(target) : false;
  }
  if (FOLLOWS_POINTER.test(name) || BOOKKEEPING.test(name)) return true;
  if (origin === "timer" || origin === "loop") return false;
  return (
    essenceOf(name, oldValue) === essenceOf(name, attributeOf(target, name)) || (!target.firstChild && isRipple(target))
  );
}

/** @param {MutationRecord} record @param {Origin} origin @param {() => boolean} isCaused */
export function noteMarkupChange(
  { target, attributeName: name, oldValue, addedNodes, removedNodes },
  origin,
  isCaused,
) {
  if (origin === "loop" || attributes.size + nodes.size > MAX_KEPT) return;
  if (name) {
    const element = /** @type {Element} */ (target);
    const known = attributes.get(element) ?? new Map();
    // A script's hover style is no effect, but what the click then makes of it is.
    if (origin === "pointing") known.delete(name);
    else if (!known.has(name)) attributes.set(element, known.set(name, { old: oldValue, isCaused }));
  } else if (origin !== "pointing") {
    for (const node of [...removedNodes, ...addedNodes])
      if (node instanceof Element && !nodes.delete(node)) nodes.set(node, isCaused);
  }
}

/** Whether an added or removed element can matter to a person. @param {Element} element */
function matters(element) {
  if (NEVER_SHOWN.test(tagOf(element))) return false;
  if (tagOf(element) === "style") return !FOLLOWS_POINTER.test(element.textContent ?? "");
  if (!element.isConnected) return true;
  if (element instanceof HTMLImageElement && element.width <= 1) return false;
  // A ripple without a telling name: an empty box laid over what was clicked.
  const isOverTarget = !element.firstChild && inputTarget?.closest("button,a,[role=button]");
  return !(isOverTarget && isWithin(element, isOverTarget) && getComputedStyle(element).position === "absolute");
}

/** What the action has changed for good: "styling", other "markup", or nothing. */
export function lastingMarkupChange() {
  const names = [...attributes].flatMap(([element, known]) =>
    [...known]
      .filter(
        ([name, { old }]) =>
          element.isConnected && essenceOf(name, old) !== essenceOf(name, attributeOf(element, name)),
      )
      .flatMap(([name, { isCaused }]) => (isCaused() ? [name] : [])),
  );
  if (names.some((name) => /^(class|style|data-.*(theme|mode|scheme))$/.test(name))) return "styling";
  const hasOther =
    names.length || [...nodes].some(([node, isCaused]) => isCaused() && matters(/** @type {Element} */ (node)));
  return hasOther ? "markup" : null;
}

export function forgetMarkupChanges() {
  attributes.clear();
  nodes.clear();
}
