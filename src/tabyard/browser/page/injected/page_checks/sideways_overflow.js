// Finds what makes a page scroll sideways.

import { kindOf } from "./labels.js";
import { heightOf, viewport, widthOf } from "./rects.js";
import { contentAnchor, hides, isInside, isOutOfFlow, viewportOverflowSource } from "./scan.js";

/** @param {PageScan} scan @returns {PageFinding[]} */
export function sidewaysOverflow(scan) {
  const root = document.scrollingElement ?? document.documentElement;
  // A phone zooms out to a wide page even if its overflow is hidden.
  const canScroll = !hides(getComputedStyle(viewportOverflowSource()).overflowX) || innerWidth > screen.width;
  const panes = [...(canScroll ? [null] : []), ...scan.boxes.filter(isMainPane)];
  return [...missingViewportTag(root), ...panes.flatMap((pane) => overflowOf(scan, pane, pane?.element ?? root))];
}

/** @param {Element} root @returns {PageFinding[]} */
function missingViewportTag(root) {
  if (window !== top || !navigator.maxTouchPoints || root.clientWidth <= screen.width) return [];
  if (document.querySelector("meta[name=viewport i]")) return [];
  const detail = [`has no <meta name=viewport>, so it is laid out ${root.clientWidth} px wide and shrunk`];
  return [{ kind: "overflow", element: document.documentElement, detail, key: "viewport" }];
}

/** Whether it scrolls in place of the page, as in an app with a fixed frame. @param {LaidOut} box */
function isMainPane({ element, style, scrolls, rect }) {
  if (!scrolls || hides(style.overflowX)) return false;
  const share = heightOf(rect) / heightOf(viewport());
  return share > 0.7 && share <= 1.01 && (element.matches("main,body") || element.querySelector("main,h1") !== null);
}

/** @param {PageScan} scan @param {LaidOut | null} pane null for the page @param {Element} scroller
 * @returns {PageFinding[]} */
function overflowOf(scan, pane, scroller) {
  const { scrollWidth, clientWidth, scrollLeft } = scroller;
  if (scrollWidth <= clientWidth + 1) return [];
  const isRightToLeft = getComputedStyle(pane?.element ?? document.body ?? scroller).direction === "rtl";
  const start = (pane ? pane.rect.left + scroller.clientLeft : 0) - scrollLeft;
  /** How far a rectangle passes the edge. @param {Rect} rect */
  const excess = (rect) => (isRightToLeft ? start - rect.left : rect.right - start - clientWidth);
  /** Whether the content of a box can widen the scroller. @param {LaidOut | null} box @returns {boolean} */
  const widens = (box) => {
    for (; box && box !== pane; box = box.container)
      if (box.isFixed || box.scrolls || (box.ownClip && box.ownClip.right !== Infinity)) return false;
    return box === pane;
  };
  /** @type {Map<LaidOut, {px: number, reason: string}>} */
  const causes = new Map();
  /** @param {LaidOut} box @param {number} px @param {string} reason */
  const blame = (box, px, reason) => px > (causes.get(box)?.px ?? 1) && causes.set(box, { px, reason });
  /** @param {Rect} rect @param {LaidOut | null} around */
  const sticksOut = (rect, around) => {
    while (around && /^(inline|contents)$/.test(around.style.display)) around = around.parent;
    return excess(rect) > Math.max(around && around !== pane ? excess(around.rect) : 0, 0) + 1;
  };
  for (const box of scan.boxes) {
    const isTextRun = box.style.display === "inline" && !box.element.matches("img,svg,video,canvas,iframe");
    if (isTextRun || box.isFixed || !box.rect.width || !sticksOut(box.rect, box.container)) continue;
    if (!widens(box.container)) continue;
    const [cause, reason] = causeOf(scan, box);
    blame(cause, excess(box.rect), reason);
  }
  for (const { box, node, lines } of scan.texts) {
    const line = node && lines.find((each) => sticksOut(each, box));
    if (line && widens(box)) blame(box, excess(line), textReason(box));
  }
  if (!causes.size) {
    // Generated content or a margin sticks out, of the innermost element that is too narrow for its content.
    const holder = scan.boxes.findLast(
      (box) =>
        widens(box) &&
        box.element.scrollWidth > box.element.clientWidth + 1 &&
        (isRightToLeft || excess(new DOMRect(box.rect.left, 0, box.element.scrollWidth, 0)) > 1),
    );
    blame(holder ?? pane ?? scan.boxes[0], scrollWidth - clientWidth, "by its generated content or a margin in it");
  }
  const where = pane ? [pane.element] : [window === top ? "the page" : "its frame"];
  return [...causes]
    .sort(([, a], [, b]) => b.px - a.px)
    .map(([{ element }, { px, reason }]) => ({
      kind: "overflow",
      element,
      detail: ["makes ", ...where, ` scroll sideways: ${Math.round(px)} px past its ${clientWidth} (${reason})`],
      key: kindOf(element) + reason,
    }));
}

/** The element to change so that a box fits, and what about it. @param {PageScan} scan @param {LaidOut} box
 * @returns {[LaidOut, string]} */
function causeOf(scan, box) {
  const { parent, style, rect } = box;
  const size = `${Math.round(rect.width)} px wide`;
  if (isOutOfFlow(box)) return [box, `${size}, position: ${style.position}, left: ${style.left}`];
  const room = Math.min(parent?.rect.width ?? Infinity, widthOf(viewport()));
  if (parent && rect.width <= room + 1) {
    const { display, flexWrap, flexDirection, gridTemplateColumns } = parent.style;
    if (style.transform !== "none" || style.translate !== "none") return [box, "moved by a transform"];
    if (display.endsWith("flex") && flexWrap === "nowrap" && flexDirection.startsWith("row"))
      return [parent, "a flex row that does not wrap"];
    if (display.endsWith("grid"))
      return [
        parent,
        `grid columns ${gridTemplateColumns
          .match(/[\d.]+px/g)
          ?.slice(0, 6)
          .join(" ")}`,
      ];
    if (style.display.startsWith("inline") && parent.style.textWrapMode === "nowrap")
      return [parent, textReason(parent)];
    return [box, `${size}, margin-left: ${style.marginLeft}`];
  }
  const own = setWidthOf(box);
  if (own) return [box, own];
  // It has grown to hold something.
  const holdsMost = (/** @type {Rect} */ inner) => widthOf(inner) > rect.width / 2;
  const inner = scan.boxes.find((each) => holdsMost(each.rect) && isInside(each.parent, box) && setWidthOf(each, true));
  if (inner) return [inner, setWidthOf(inner)];
  const text = scan.texts.find(
    (each) =>
      each.node &&
      each.lines.length === 1 &&
      holdsMost(each.lines[0]) &&
      isInside(each.box, box) &&
      contentAnchor(each.box) === box.anchor &&
      (each.box.style.textWrapMode === "nowrap" || !/\s/.test(each.node.data.trim())),
  );
  return text ? [text.box, textReason(text.box)] : [box, size];
}

/** The style that gives a box its width, if one does. @param {LaidOut} box */
function setWidthOf({ element, style, rect }, isAbsoluteOnly = false) {
  // Unlike the computed style, this map still has `auto` and percentages.
  const styles = element.computedStyleMap();
  const [least, width] = [String(styles.get("min-width")), String(styles.get("width"))];
  if (least.endsWith("px") && parseFloat(least) >= parseFloat(style.width) - 1) return `min-width: ${least}`;
  if (width.endsWith("px") || (width.endsWith("%") && !isAbsoluteOnly && !element.matches("table"))) {
    const padding = rect.width - parseFloat(style.width);
    return `width: ${width}${padding > 1 ? ` plus ${Math.round(padding)} px of padding and border` : ""}`;
  }
  return element.matches("img,video,canvas,svg")
    ? `${Math.round(rect.width)} px wide, max-width: ${style.maxWidth}`
    : "";
}

/** @param {LaidOut} box */
const textReason = ({ style }) =>
  style.textWrapMode === "nowrap" ? `white-space: ${style.whiteSpace}` : "a long word, with no overflow-wrap";
