// What a person sees of any one element. `laid/sight.js` or `unlaid/sight.js` decides each step.

const FAINTEST_OPACITY = 0.05;
const SMALLEST_FONT_PX = 4;
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
const KEEPS_SPACES = /^(pre|break)/;
const textRange = new Range();

/** @param {Rect} rect */
const hasArea = (rect) => rect.right - rect.left > 1 && rect.bottom - rect.top > 2;

/** Modal dialogs and popovers are drawn above the page, whatever their ancestors do. @param {Sight} parent @returns {Sight} */
const topLayerSight = (parent) => ({ ...pageSight(), parent });

/** @param {Element} element @param {Sight} sight */
const isBoxShown = (element, sight) => sight.opacity > FAINTEST_OPACITY && isInReach(element, sight);

/** The sight of any element, without a walk; null if it is not drawn at all. @param {Element} element */
function sightOf(element) {
  const path = [];
  for (let step = /** @type {Element | null} */ (element); step; step = parentOf(step)) path.push(step);
  let sight = pageSight();
  for (const step of path.reverse()) {
    const style = getComputedStyle(step);
    if (style.display === "none" || style.display === "") return null;
    sight = sightInto(step, style, style.display, isInTopLayer(step) ? topLayerSight(sight) : sight);
  }
  return sight.style?.display === "contents" || element.checkVisibility() ? sight : null;
}

/** @param {Element} element */
const isInTopLayer = (element) =>
  (element instanceof HTMLDialogElement || element.hasAttribute("popover")) && element.matches(":modal, :popover-open");

/** The text that a person sees in a small element, such as a label.
 * @param {Element} element @param {(inner: Element) => boolean} skip */
const shownText = (element, skip) => tidy(shownLines(element, skip, 2000).join(" "));

/** @param {Element} element @param {(inner: Element) => boolean} skip @param {number} room characters after which to stop */
const shownLines = (element, skip, room) =>
  textWithEdges(element, skip, room)
    .split(/[\n\0]/)
    .filter((line) => line.trim());

/** With its empty lines and indents, as an editor holds it. @param {Element} element @param {(inner: Element) => boolean} skip */
const exactText = (element, skip) =>
  textWithEdges(element, skip, Infinity)
    .split("\0")
    .filter(Boolean)
    // A break at the end of a block only holds its line open.
    .map((block) => block.replace(/\n$/, ""))
    .join("\n");

/** A NUL stands at each edge of a block.
 * @param {Element} element @param {(inner: Element) => boolean} skip @param {number} room */
function textWithEdges(element, skip, room) {
  /** @param {Element} parent @param {Sight} sight @param {number} depth @returns {string} */
  const collect = (parent, sight, depth) =>
    childrenOf(parent)
      .map((node) => {
        if (node instanceof Text) {
          if (node.data.trim() && !shownRect(node, sight)) return "";
          room -= node.data.length;
          return KEEPS_SPACES.test(sight.style?.whiteSpace ?? "") ? node.data : node.data.replace(/\s+/g, " ");
        }
        if (!(node instanceof Element) || room < 0 || depth > 200 || NEVER_DRAWN.has(tagOf(node)) || skip(node))
          return "";
        const style = getComputedStyle(node);
        if (style.display === "none") return "";
        if (tagOf(node) === "br") return "\n";
        const text = collect(node, sightInto(node, style, style.display, sight), depth + 1);
        return style.display === "inline"
          ? text
          : style.display.startsWith("inline-")
            ? text || !node.matches("[contenteditable] *")
              ? ` ${text} `
              : ""
            : `\0${text}\0`;
      })
      .join("");
  const sight = walkedSights.get(element) ?? sightOf(element);
  return sight ? collect(element, sight, 0) : "";
}

/** @param {Rect} rect @returns {number[]} */
const corners = ({ left, top, right, bottom }) => [left, top, right, bottom];
