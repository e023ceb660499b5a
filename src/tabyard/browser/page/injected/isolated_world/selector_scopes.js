// Where `A >> B` looks for B: inside A, and then in the rows, cards, sections and dialogs around A.

import { ariaRole } from "./controls.js";
import { childrenOf, hasWords, isWithin, nearest, parentOf, tagOf } from "./dom.js";

/** A part of the page. `holds` may leave out some of what `root` has, such as the rows nested in it.
 * @typedef {{root: Element, holds: (element: Element) => boolean}} Scope */

const ITEM_CSS = "tr,li,[role=row],[role=listitem],[role=treeitem],[role=option]";
const CELL_CSS = "td,th,[role=cell],[role=gridcell],[role=rowheader]";
const SECTION_CSS = "section,fieldset,form,article,details,[role=article],[role=group],[role=region],[role=tabpanel]";
const HEADING_CSS = "h1,h2,h3,h4,h5,h6,[role=heading],dt";
const OUTER_REGIONS = new Set(["dialog", "navigation", "header", "footer", "aside", "main", "menu"]);
// Enough neighbours to tell a list by, however long it is.
const MAX_PEERS = 12;

/** @param {Element} element */
const elementsIn = (element) => childrenOf(element).filter((node) => node instanceof Element);

/** @param {Element} a @param {Element} b */
const precedes = (a, b) => Boolean(a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING);

/** Whether two elements seem to come from one template. A state may add classes. @param {Element} a @param {Element} b */
function isAlike(a, b) {
  if (tagOf(a) !== tagOf(b)) return false;
  const [few, many] = [[...a.classList], [...b.classList]].sort((x, y) => x.length - y.length);
  return few[0] === many[0] || few.every((name) => many.includes(name));
}

/** @param {Element} heading */
function levelOf(heading) {
  if (tagOf(heading) === "dt") return 7;
  return Number(/^h(\d)$/.exec(tagOf(heading))?.[1] ?? heading.getAttribute("aria-level")) || 2;
}

/** The page around one element A, in which one set of elements B is looked for. */
export class Surroundings {
  /** @param {Walk} walk @param {Set<Element>} wanted every B of the page */
  constructor(walk, wanted) {
    this.walk = walk;
    this.wanted = wanted;
    this.withText = new Set(walk.texts.filter(({ text }) => hasWords(text)).map(({ element }) => element));
    /** The controls and the Bs under each element. @type {Map<Element, Element[]>} */
    this.targetsUnder = new Map();
    const controls = [...walk.controls.values()].filter(({ isRegion }) => !isRegion).map(({ element }) => element);
    for (const target of new Set([...controls, ...wanted]))
      for (let step = /** @type {Element | null} */ (target); step; step = parentOf(step))
        if (!this.targetsUnder.get(step)?.push(target)) this.targetsUnder.set(step, [target]);
  }

  /** Ever larger scopes around an element. The last is its row, if it has one. @param {Element} anchor */
  scopesAround(anchor) {
    /** @type {Scope[]} */
    const scopes = [];
    /** From the current ancestor down to the anchor. @type {Element[]} */
    const path = [];
    const heading = nearest(anchor, (step) => step.matches(HEADING_CSS));
    for (let root = /** @type {Element | null} */ (anchor); root; root = parentOf(root)) {
      path.unshift(root);
      const role = this.walk.controls.get(root)?.control.role ?? "";
      const isPage = root === document.body || role === "main";
      const isMarkedRow = root.matches(ITEM_CSS) || role === "dialog";
      const section = heading && root !== heading && !isMarkedRow ? this.sectionUnder(heading, root) : null;
      if (isPage && !heading && root !== anchor) break;
      const isLast = isPage || isMarkedRow || OUTER_REGIONS.has(role) || section !== null || this.isOneOfMany(path);
      const isPartOfRow = root.matches(CELL_CSS) || getComputedStyle(root).display === "inline";
      if (isLast || root === anchor || !isPartOfRow) scopes.push(this.scopeOf([...path], heading, section));
      if (isLast) break;
    }
    return scopes;
  }

  /** @param {Element[]} path @param {Element | null} heading @param {((element: Element) => boolean) | null} section
   * @returns {Scope} */
  scopeOf(path, heading, section) {
    const [root, anchor] = [path[0], path[path.length - 1]];
    const parts = [root, ...pinnedParts(root)];
    const isTitle = () =>
      heading || isWithin(this.walk.texts.find(({ element }) => isWithin(element, root))?.element ?? null, anchor);
    /** @param {Element} step */
    const isOtherRow = (step) => {
      if (path.includes(step)) return false;
      // A reply under a comment, or a branch of a tree.
      if (root.matches(`${ITEM_CSS},article,[class]`) && isSameKind(step, root) && this.counterpart(step, path))
        return true;
      return step.matches(ITEM_CSS) && !root.matches(ITEM_CSS) && this.hasOwnText(step) && !isTitle();
    };
    /** @param {Element} element */
    const holds = (element) => {
      const part = parts.find((each) => isWithin(element, each));
      if (!part || (section && !section(element))) return false;
      if (root === anchor && !this.withText.has(anchor)) return element !== anchor;
      if (root === anchor && element === anchor) return false;
      if (nearest(element, (step) => step === part || isOtherRow(step)) !== part) return false;
      return !this.isOnOtherLine(element, path);
    };
    return { root, holds };
  }

  /** What lies under a heading, where `root` has other headings of its rank; otherwise null.
   * @param {Element} heading @param {Element} root @returns {((element: Element) => boolean) | null} */
  sectionUnder(heading, root) {
    const others = [...root.querySelectorAll(HEADING_CSS)].filter(
      (other) => other !== heading && levelOf(other) <= levelOf(heading) && other.checkVisibility(),
    );
    if (!others.length || !root.contains(heading)) return null;
    const next = others.find((other) => precedes(heading, other));
    return (element) => precedes(heading, element) && (!next || precedes(element, next));
  }

  /** The element of `other` that stands where the anchor does in `path[0]`: the name of another row.
   * @param {Element} other @param {Element[]} path */
  counterpart(other, path) {
    let level = [other];
    for (const step of path.slice(1)) level = level.flatMap(elementsIn).filter((inner) => isAlike(inner, step));
    const anchor = path[path.length - 1];
    const role = this.walk.controls.get(anchor)?.control.role;
    return level.find((element) => {
      if (this.wanted.has(element) && !this.wanted.has(anchor)) return false;
      if (role) return this.walk.controls.get(element)?.control.role === role;
      return this.withText.has(element) || (!this.withText.has(anchor) && this.hasOwnText(element));
    });
  }

  /** Whether an element has text outside its controls. @param {Element} element @returns {boolean} */
  hasOwnText(element) {
    if (this.walk.controls.has(element) && !this.walk.controls.get(element)?.isRegion) return false;
    return this.withText.has(element) || elementsIn(element).some((inner) => this.hasOwnText(inner));
  }

  /** Whether `path[0]` is a row, card or section among others, though its markup may not say so. The cells of a row
   * are alike too, but a cell does not have both a name and something to act on.
   * @param {Element[]} path */
  isOneOfMany(path) {
    const [own, anchor] = [path[0], path[path.length - 1]];
    const parent = parentOf(own);
    const siblings = (parent ? elementsIn(parent) : []).filter((other) => other !== own && tagOf(other) === tagOf(own));
    if (own.matches(CELL_CSS)) return false;
    if (own.matches(SECTION_CSS) && siblings.some((other) => ariaRole(other) === ariaRole(own))) return true;
    /** @param {Element} row @param {Element} name */
    const acts = (row, name) =>
      (this.targetsUnder.get(row) ?? []).some((target) => !isWithin(name, target) || this.wanted.has(target));
    const ownActs = acts(own, anchor);
    // Rows may differ in class, as odd and even ones do, if what names them is marked in the same way.
    const isMarked = path.length > 1 && (anchor.hasAttribute("class") || !anchor.matches("div,span,p"));
    const peers = siblings.filter(
      (other) => (isMarked || isAlike(other, own)) && (ownActs || this.targetsUnder.has(other)),
    );
    return peers.slice(0, MAX_PEERS).some((other) => {
      const name = this.counterpart(other, path);
      return name && (ownActs || acts(other, name));
    });
  }

  /** Whether an element is in another row where rows have no elements of their own: a CSS grid, or lines parted by <br>.
   * @param {Element} element @param {Element[]} path */
  isOnOtherLine(element, path) {
    const [root, own] = path;
    if (!own) return false;
    const children = elementsIn(root);
    const branch = nearest(element, (step) => parentOf(step) === root);
    if (!branch || branch === own) return false;
    const [from, to] = [children.indexOf(own), children.indexOf(branch)];
    /** @param {Element} other */
    const namesRow = (other) => other !== branch && isAlike(other, own) && this.counterpart(other, path.slice(1));
    if (getComputedStyle(root).display.includes("grid")) {
      const [mine, its] = [own.getBoundingClientRect(), branch.getBoundingClientRect()];
      /** @param {DOMRect} box */
      const isLevel = (box) => box.top < its.bottom && its.top < box.bottom;
      return !isLevel(mine) && children.some((other) => isLevel(other.getBoundingClientRect()) && namesRow(other));
    }
    const start = children.findLastIndex((other, at) => at < to && other.matches("br,hr"));
    const isParted = children.slice(Math.min(from, to), Math.max(from, to)).some((other) => other.matches("br,hr"));
    return isParted && children.slice(start + 1, to).some(namesRow);
  }
}

/** Whether two elements are rows or cards of one kind. @param {Element} a @param {Element} b */
export const isSameKind = (a, b) =>
  tagOf(a) === tagOf(b) && (a.matches(`${ITEM_CSS},article`) || a.classList[0] === b.classList[0]);

/** The other parts of a grid's row, whose pinned columns are drawn apart from the rest. @param {Element} row */
function pinnedParts(row) {
  const index = Number(row.getAttribute("aria-rowindex"));
  const grid = index ? row.closest("[role=grid],[role=treegrid]") : null;
  return [...(grid?.querySelectorAll(`[role=row][aria-rowindex="${index}"]`) ?? [])].filter(
    (other) => other.parentElement !== row.parentElement && other.closest("[role=grid],[role=treegrid]") === grid,
  );
}

/** The cell of a table row that lies under a column header. @param {Element} row @param {Element} header */
export function cellUnder(row, header) {
  /** @param {Element} inner */
  const tableOf = (inner) => inner.closest("table:not([role=presentation]),[role=table],[role=grid],[role=treegrid]");
  const table = tableOf(row);
  if (!row.matches("tr,[role=row]")) return undefined;
  const column = Number(header.getAttribute("aria-colindex"));
  if (column && table === tableOf(header) && row.querySelector("[aria-colindex]")) {
    // A grid with pinned columns draws a row in several pieces, of which the last lies on top.
    const index = Number(row.getAttribute("aria-rowindex"));
    const pieces = index && table ? [...table.querySelectorAll(`[aria-rowindex="${index}"]`)] : [row];
    return pieces.flatMap((piece) => piece.querySelector(`[aria-colindex="${column}"]`) ?? []).at(-1);
  }
  // A header that stays in place while its rows scroll is often a table of its own, just above them.
  const isAbove =
    !table?.querySelector("th") &&
    !tableOf(header)?.querySelector("td") &&
    table?.parentElement?.parentElement?.contains(header);
  const headers = [...(header.parentElement?.children ?? [])];
  const isPlain = headers.length === row.children.length && (table === tableOf(header) || isAbove);
  return isPlain ? row.children[headers.indexOf(header)] : undefined;
}
