// The depth of a tree's items. A view writes `level 2` for a child of a top item.

import { boxOf } from "#variant/geometry.js";
import { addState } from "./controls.js";
import { nearest, parentOf } from "./dom.js";
import { textNodesIn } from "./masked_text.js";

const TREE_CSS = "[class^=tree i],[class*=' tree' i],[class*=-tree i],[class*=_tree i],#tree";
const MIN_INDENT_PX = 8;

/** How many elements of a kind hold an item, up to its tree. @param {Element} item @param {string} css @param {Element} tree */
function depthIn(item, css, tree) {
  let depth = 0;
  for (let step = /** @type {Element | null} */ (item); step && step !== tree; step = parentOf(step))
    if (step.matches(css)) depth++;
  return depth;
}

/** The levels of items that are siblings in the markup, by how far each one's text is indented. @param {Element[]} items */
function levelsByIndent(items) {
  /** @type {number[]} */
  const indents = [];
  return items.map((item) => {
    const text = [...textNodesIn(item)].find((node) => /[\p{L}\p{N}]/u.test(node.textContent ?? ""));
    const left = text && boxOf(text)?.left;
    if (left === undefined) return 1;
    while (indents.length && left < indents[indents.length - 1] - MIN_INDENT_PX) indents.pop();
    if (!indents.length || left > indents[indents.length - 1] + MIN_INDENT_PX) indents.push(left);
    return indents.length;
  });
}

/** The outermost of the wrappers whose class calls them a tree, or a part of one. @param {Element} element */
function drawnTreeOf(element) {
  let tree = null;
  for (let step = element.closest(TREE_CSS); step; step = step.parentElement?.closest(TREE_CSS) ?? null) tree = step;
  return tree?.matches("body,html,main") ? null : tree;
}

/** @param {ControlEntry[]} entries */
export function noteTreeLevels(entries) {
  const items = entries.filter(
    ({ control }) => control.role === "treeitem" || (control.role === "clickable" && control.name && !control.guessed),
  );
  const byTree = Map.groupBy(items, ({ element, control }) =>
    control.role === "treeitem" ? nearest(element, (step) => step.matches("[role=tree],body")) : drawnTreeOf(element),
  );
  for (const [tree, all] of byTree) {
    const withRole = all.filter(({ control }) => control.role === "treeitem");
    if (!tree || (!withRole.length && tree.querySelector("[role=treeitem]"))) continue;
    const members = withRole.length ? withRole : all;
    const elements = members.map(({ element }) => element);
    let levels = elements.map(
      (item) =>
        Number(item.getAttribute("aria-level")) || depthIn(item, withRole.length ? "[role=treeitem]" : "li", tree),
    );
    const isStated = levels.some((level) => level > 1) || elements[0].hasAttribute("aria-level");
    if (!isStated) levels = levelsByIndent(elements);
    members.forEach(({ control }, i) => {
      if (levels[i] > 1) addState(control, `level ${levels[i]}${isStated ? "" : "?"}`);
    });
  }
}
