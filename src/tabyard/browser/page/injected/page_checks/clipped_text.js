// Finds text that a box cuts off with no way to see the rest, and text that runs out of the box drawn around it.

import { kindOf, textLabel } from "./labels.js";
import { hasRoom, heightOf, viewport } from "./rects.js";
import { closestBox, contentClip, isOutOfFlow, isTransformed, viewportOverflowSource } from "./scan.js";
import { overlap, parseColour, referencedBy } from "./shared.js";

// How far text may pass an edge unnoticed, in ems: a glyph has some empty room around it.
const SLACK_EM = 0.2;
const SLIDING = "[role=tablist],[role=grid],[role=marquee],[aria-roledescription],marquee";
const EXPANDS = /^\W*(more|expand|(show|see|view|read) (more|all|full))\b/i;
// No row of links or buttons is higher.
const MAX_BAR_PX = 100;

/** @param {PageScan} scan @param {import("./popups.js").Popups} popups @returns {PageFinding[]} */
export function clippedText(scan, popups) {
  const texts = scan.texts.filter(({ node, box, colour }) => node && !box.isIrregular && colour[3] > 0);
  const showingText = new Set();
  for (const { box, shownLines } of texts)
    if (shownLines.length) closestBox(box, (each) => showingText.has(each) || !showingText.add(each));
  return texts.flatMap((text) => {
    const cut = overhang(text, contentClip(text.box));
    if (!cut) return spill(text);
    const { box } = text;
    const path = pathToClipper(text);
    const clipper = path.find((each) => each.ownClip && overhang(text, each.ownClip));
    const isLockedByPopup = !clipper && cut.side === "bottom" && popups.layers.size > 0 && !popups.around(box);
    if (isLockedByPopup || isDeliberate(path, clipper, cut.side)) return [];
    if (!text.shownLines.length) {
      // Text that is wholly out of sight is mostly put there on purpose, unless it is the rest of what shows.
      const isInBar = clipper && heightOf(clipper.rect) <= MAX_BAR_PX && box.element.closest("a[href],button");
      const isRest = cut.side === "bottom" || (cut.side === "right" && (isInBar || box.element.closest("td,th")));
      const isInFlow = !path.some((each) => each !== clipper && isOutOfFlow(each));
      if (!isRest || !isInFlow || !showingText.has(clipper ?? scan.boxes[0])) return [];
    }
    if (clipper && !hasRoom(overlap(clipper.rect, clipper.clip))) return [];
    const detail = [`${Math.round(cut.px)} px cut off at the ${cut.side} by `, ...causeOf(box, clipper, cut.side)];
    const key = `${clipper ? kindOf(clipper.element) : ""} ${cut.side}`;
    return [{ kind: "clipped", element: box.element, text: textLabel(text), detail, key }];
  });
}

/** @param {LaidOut} box @param {LaidOut | undefined} clipper @param {string} side @returns {Phrase[]} */
function causeOf(box, clipper, side) {
  if (clipper === box) return [`its own overflow: ${box.style.overflow}`];
  if (clipper) return [clipper.element, ` (overflow: ${clipper.style.overflow})`];
  if (box.anchor?.isFixed) return ["the viewport, in the fixed ", box.anchor.element];
  if (side === "left" || side === "top") return ["the page's edge"];
  return ["the viewport, as ", viewportOverflowSource(), " hides its overflow"];
}

/** The side on which a text passes a rectangle furthest, if it does so noticeably.
 * @param {DrawnText} text @param {Rect} rect */
function overhang({ lines, fontSize }, rect) {
  let worst = { side: "", px: Math.max(2, fontSize * SLACK_EM) };
  for (const line of lines) {
    const sides = {
      right: line.right - rect.right,
      bottom: line.bottom - rect.bottom,
      left: rect.left - line.left,
      top: rect.top - line.top,
    };
    for (const [side, px] of Object.entries(sides)) if (px > worst.px) worst = { side, px };
  }
  return worst.side ? worst : null;
}

/** The text's box and its containers, up to the first that cuts it. @param {DrawnText} text */
function pathToClipper(text) {
  const path = [];
  for (let box = /** @type {LaidOut | null} */ (text.box); box; box = box.container) {
    path.push(box);
    if (box.ownClip && overhang(text, box.ownClip)) break;
  }
  return path;
}

/** Whether the page marks the cut, or has a way to show the rest.
 * @param {LaidOut[]} path @param {LaidOut | undefined} clipper @param {string} side */
function isDeliberate(path, clipper, side) {
  const isSideways = side === "left" || side === "right";
  if (path.some(({ style }) => style.webkitLineClamp !== "none" || style.maskImage !== "none")) return true;
  if (isSideways && hasEllipsis(path)) return true;
  if (path.some((box) => box !== clipper && slides(box))) return true;
  // An image's replacement text is pushed out of its box.
  if (Math.abs(parseFloat(path[0].style.textIndent)) >= 100) return true;
  if (!clipper) return false;
  const { element, style } = clipper;
  const isScrolledByScript =
    element.scrollLeft !== 0 ||
    element.scrollTop !== 0 ||
    style.scrollSnapType !== "none" ||
    style.scrollBehavior === "smooth" ||
    // A grid's rows scroll, and its header follows them.
    (element.closest(SLIDING) !== null && clipper !== path[0] && !element.matches("[role$=cell],td"));
  return isScrolledByScript || (!isSideways && (fadesOut(element) || hasExpander(element)));
}

/** `text-overflow` works only on the block that holds the line itself. @param {LaidOut[]} path */
function hasEllipsis(path) {
  const block = path.find(({ style }) => !/^(inline|contents)/.test(style.display) || style.overflowX !== "visible");
  return path.some(
    (box) =>
      box.style.textOverflow !== "clip" &&
      box.ownClip &&
      !/flex|grid/.test(box.style.display) &&
      (box === block || box.style.display === "table-cell" || path[0].style.display.startsWith("inline")),
  );
}

/** Whether it is the track of a carousel, or the like. @param {LaidOut} box */
const slides = ({ element, style }) =>
  (isTransformed(style) && style.position !== "fixed") ||
  /transform|translate|left/.test(style.transitionProperty + style.willChange) ||
  element.matches(SLIDING);

/** @param {Element} element */
const fadesOut = (element) =>
  [getComputedStyle(element, "::after"), ...[...element.children].slice(-1).map((last) => getComputedStyle(last))].some(
    (style) => style.position === "absolute" && style.backgroundImage.includes("gradient"),
  );

/** Whether a control in or next to it shows the rest. @param {Element} element */
function hasExpander(element) {
  const siblings = [element.previousElementSibling, element.nextElementSibling].filter((each) => each !== null);
  const near = [element, ...siblings.filter((each) => each.getBoundingClientRect().height <= MAX_BAR_PX)];
  const css = "button,[role=button],[aria-expanded],a[href^='#'],label[for]";
  const controls = near.flatMap((each) => (each.matches(css) ? [each] : [...each.querySelectorAll(css)]));
  const root = /** @type {Document} */ (element.getRootNode());
  return (
    controls.some(
      (each) => each.matches("[aria-expanded=false]:not([aria-haspopup])") || EXPANDS.test(each.textContent ?? ""),
    ) ||
    [...root.querySelectorAll("[aria-expanded=false][aria-controls]")].some((each) =>
      referencedBy(each, "aria-controls").includes(element),
    )
  );
}

/** Text that runs over the edge of the nearest box with a border or a background. @param {DrawnText} text
 * @returns {PageFinding[]} */
function spill(text) {
  for (let box = /** @type {LaidOut | null} */ (text.box); box && !box.ownClip; box = box.parent) {
    const { element, style, rect } = box;
    if (element.matches("body,:root") || heightOf(rect) >= heightOf(viewport())) break;
    if (style.display !== "inline" && hasRoom(rect) && hasEdge(box)) {
      const over = overhang({ ...text, fontSize: text.fontSize * 2 }, rect);
      if (!over || (over.side !== "right" && over.side !== "bottom")) break;
      const detail = [
        `runs ${Math.round(over.px)} px out of the ${over.side} of `,
        box === text.box ? "its box" : element,
      ];
      return [{ kind: "overflow", element: text.box.element, text: textLabel(text), detail, key: kindOf(element) }];
    }
    if (style.position !== "static" && (isOutOfFlow(box) || style.inset !== "0px")) break;
    if (isTransformed(style)) break;
  }
  return [];
}

/** @param {LaidOut} box */
function hasEdge({ style, parent }) {
  /** @param {CSSStyleDeclaration} each */
  const isFilled = (each) => parseColour(each.backgroundColor)[3] > 0;
  const hasBorder = parseFloat(style.borderRightWidth) > 0 && parseFloat(style.borderBottomWidth) > 0;
  if (hasBorder && parseColour(style.borderRightColor)[3] > 0) return true;
  const around = closestBox(parent, (each) => isFilled(each.style))?.style.backgroundColor ?? "rgb(255, 255, 255)";
  return isFilled(style) && style.backgroundColor !== around;
}
