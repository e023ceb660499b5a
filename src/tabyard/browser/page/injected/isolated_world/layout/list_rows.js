// The rows of a list that can be reordered: which row an element is in, its neighbours, and its grip.

import { hasWords, nearest, parentOf, queryDeep, tagOf } from "../dom.js";

const ROW_CSS =
  "tr,li,[draggable=true],[role=row],[role=listitem],[role=treeitem],[role=option],[role=tab],[role=columnheader],th";
const MOVING_CURSOR = /^(-webkit-)?(grab|grabbing|move|all-scroll)$/;
const GRIP_WORDS = /\b(drag|reorder|grip)/i;
const GRIP_CLASS = /drag(gable)?[-_]*(icon|indicator)|(^|[-_\s])grip|handle(\s|$)/i;
const GRIP_GLYPHS = /^[⠿⣿⠇☰≡⋮∷⁞:\s]{2,}$|^[⠿⣿☰≡∷]$/;
const MAX_GRIP_PX = 64;
const MAX_LEVELS = 6;

/** @param {Element} element */
export const rowText = (element) => (element.textContent ?? "").replace(/\s+/g, " ").trim();

/** @param {Element} element */
const hasBox = (element) => element.getBoundingClientRect().height > 2 && element.getBoundingClientRect().width > 2;

/** The rows of a list, this one included, in the order of the markup. @param {Element} row */
function rowsBeside(row) {
  const isAlike = (/** @type {Element} */ other) =>
    tagOf(other) === tagOf(row) && other.role === row.role && hasBox(other) && Boolean(rowText(other)) === hasText;
  const hasText = Boolean(rowText(row));
  return [...(row.parentElement?.children ?? [])].filter((other) => other === row || isAlike(other));
}

/** Whether a row's list runs sideways. @param {Element} row */
export function runsSideways(row) {
  const own = row.getBoundingClientRect();
  const others = rowsBeside(row).filter((other) => other !== row);
  if (!others.length) {
    const { display, flexDirection } = getComputedStyle(parentOf(row) ?? row);
    return display.includes("flex") && flexDirection.startsWith("row");
  }
  return others.some((other) => {
    const { top, left } = other.getBoundingClientRect();
    return Math.abs(top - own.top) < own.height / 2 && Math.abs(left - own.left) > own.width / 2;
  });
}

/** The rows of a list in the order in which they are read, which for a virtual list is not that of the markup.
 * @param {Element} row */
export function rowsInOrder(row) {
  const direction = getComputedStyle(row).direction === "rtl" ? -1 : 1;
  const placed = rowsBeside(row).map((each) => ({ each, box: each.getBoundingClientRect() }));
  placed.sort(({ box: a }, { box: b }) =>
    Math.abs(a.top - b.top) < Math.min(a.height, b.height) / 2 ? (a.left - b.left) * direction : a.top - b.top,
  );
  return placed.map(({ each }) => each);
}

/** An element with the wrappers that hold nothing else, short of a list with one row. @param {Element} element */
function withWrappers(element) {
  let outer = element;
  while (outer.parentElement?.children.length === 1 && rowText(outer.parentElement) === rowText(outer)) {
    const [own, wrapper] = [outer, outer.parentElement].map((each) => each.getBoundingClientRect());
    if (wrapper.height > 2 * own.height + 16 || outer.parentElement.matches("ul,ol,tbody,body")) break;
    outer = outer.parentElement;
  }
  return outer;
}

/** @param {Element} element */
function isDrawnAsCard(element) {
  const { display, borderBottomStyle, boxShadow, backgroundColor } = getComputedStyle(element);
  const hasEdge = borderBottomStyle !== "none" || boxShadow !== "none" || backgroundColor !== "rgba(0, 0, 0, 0)";
  return hasEdge && display !== "inline";
}

/** The row, card or tab that an element is a part of. @param {Element} element */
export function rowOf(element) {
  const path = [element];
  while (path.length < MAX_LEVELS && parentOf(path[0]) && parentOf(path[0]) !== document.body)
    path.unshift(/** @type {Element} */ (parentOf(path[0])));
  // A header cell of a row names that row, and one of a column is itself moved.
  const marked = path.findLast((step) => step.matches(ROW_CSS) && !step.matches("tbody th") && hasWords(rowText(step)));
  const held = path.find((step) => MOVING_CURSOR.test(getComputedStyle(step).cursor) && hasWords(rowText(step)));
  const known = marked ?? held;
  if (known) return rowsBeside(known).length > 1 ? known : withWrappers(known);
  const { height } = element.getBoundingClientRect();
  const small = path.filter((step) => step.getBoundingClientRect().height < Math.max(200, 4 * height)).reverse();
  /** @param {Element} step */
  const twinsOf = (step) => rowsBeside(step).filter((other) => other.classList[0] === step.classList[0]).length - 1;
  const [inner, outer] = small.filter(twinsOf);
  const card = small.find(isDrawnAsCard);
  // The title and the note of a card are alike, if neither has a class. A list has more rows, or one for each card.
  const isLineOfCard = card && inner && !inner.contains(card) && !inner.classList.length;
  if (card && (!inner || (isLineOfCard && (twinsOf(card) || twinsOf(inner) < 2))))
    return twinsOf(card) ? card : withWrappers(card);
  // The cells of a row are alike too, and lie across the list.
  const isCell = outer && runsSideways(inner) && !runsSideways(outer) && outer.children.length > 1;
  const hasCellsLikeIt = isCell && rowsBeside(outer).every((row) => row.children.length === outer.children.length);
  return (hasCellsLikeIt ? outer : inner) ?? withWrappers(element);
}

/** How surely a small element without words is a grip: 2 by its cursor, 1 by its name, or 0. @param {Element} element */
function gripScore(element) {
  const { width, height } = element.getBoundingClientRect();
  if (!width || !height || Math.min(width, height) > MAX_GRIP_PX) return 0;
  const text = rowText(element);
  // An icon font draws a word such as "drag_indicator" as one sign.
  if (hasWords(text) && !(GRIP_WORDS.test(text) && width <= MAX_GRIP_PX)) return 0;
  const { cursor } = getComputedStyle(element);
  // These handles size a card, or start a line from it.
  if (cursor.endsWith("resize") || cursor === "crosshair") return 0;
  if (MOVING_CURSOR.test(cursor) || element.matches("[draggable=true]:not(img,a)")) return 2;
  const names = ["aria-label", "aria-roledescription", "title"].map((name) => element.getAttribute(name));
  const isNamed = GRIP_WORDS.test(names.join(" ")) || GRIP_CLASS.test(element.getAttribute("class") ?? "");
  return isNamed || GRIP_WORDS.test(text) || GRIP_GLYPHS.test(text) ? 1 : 0;
}

/** The grip of an element's row. Null if it has none, or the element is itself something to hold.
 * @param {Element} element */
export function gripOf(element) {
  const { cursor } = getComputedStyle(element);
  const isHandle = nearest(element, (step) => step.matches("[role=slider],[role=separator],input[type=range]"));
  if (isHandle || MOVING_CURSOR.test(cursor) || cursor.endsWith("resize") || !hasWords(rowText(element))) return null;
  const scored = queryDeep("*", rowOf(element)).map((each) => ({ each, score: gripScore(each) }));
  // The first is the outermost, and comes before those of the rows that are nested in this one.
  return (scored.find(({ score }) => score === 2) ?? scored.find(({ score }) => score === 1))?.each ?? null;
}
