// Finds controls that a click cannot reach, because something else lies over them wherever they are scrolled to.

import { CONTROLS } from "./control_names.js";
import { kindOf } from "./labels.js";
import { contains, hasRoom, heightOf, likeness, pointIn, viewport, widthOf } from "./rects.js";
import { closestBox, isInside, MIN_OPACITY, outerAnchor } from "./scan.js";
import { clickReaches, currentWalk, elementAt, isDecorationOf, nearest, overlap, parseColour } from "./shared.js";

export const MAX_CONTROLS = 1500;
// Where a control is tried besides its centre, and where in its pane it is put, as shares of the width and height.
const CORNERS = [
  [0.2, 0.25],
  [0.8, 0.25],
  [0.2, 0.75],
  [0.8, 0.75],
];
const PLACES = [
  [0.5, 0.5],
  [0.85, 0.15],
  [0.15, 0.85],
];

/** @typedef {import("./popups.js").Popups} Popups */

/** The controls that a person should be able to click. @param {PageScan} scan */
export function clickableControls(scan) {
  const { controls } = currentWalk();
  return scan.boxes.filter(({ element, style, isShown, isIrregular }) => {
    const isControl = element.matches(CONTROLS) || controls.get(element)?.control.role === "clickable";
    return (
      isShown &&
      isControl &&
      !isIrregular &&
      style.pointerEvents !== "none" &&
      !element.matches(":disabled,[aria-disabled=true]")
    );
  });
}

/** Only the viewport can be hit-tested, so this scrolls. It puts everything back before the page can draw or run.
 * @param {PageScan} scan @param {LaidOut[]} controls @param {Popups} popups @returns {PageFinding[]} */
export function coveredControls(scan, controls, popups) {
  /** @type {Map<Element, ScrollToOptions>} */
  const positions = new Map();
  const wasScrolled = scrollY > 0;
  try {
    return controls.flatMap((box) => {
      const found = lastingCover(scan, box, popups, positions);
      // Many headers are fixed only while the page is scrolled, so the top is judged only from there.
      if (!found || (wasScrolled && scrollY === 0 && found.cover.anchor?.isFixed && !box.anchor)) return [];
      const layer = layerOf(found.cover, box);
      const notes = [
        isInside(box, layer) ? "by its ::before or ::after, or its own box" : `position: ${layer.style.position}`,
        layer.style.zIndex === "auto" ? "" : `z-index: ${layer.style.zIndex}`,
        isInvisible(layer) ? "invisible" : "",
      ];
      const detail = [
        found.isWhole ? "under " : "mostly under ",
        layer.element,
        ` (${notes.filter(Boolean).join(", ")})`,
      ];
      return [{ kind: "covered", element: box.element, detail, key: kindOf(layer.element) }];
    });
  } finally {
    for (const [scroller, position] of positions) scroller.scrollTo({ ...position, behavior: "instant" });
  }
}

/** @param {LaidOut} box */
function isInvisible({ element, style, opacity }) {
  const isEmpty = !element.firstElementChild && !element.textContent?.trim() && element.matches("div,span,a");
  return (
    opacity <= MIN_OPACITY || (isEmpty && style.backgroundImage === "none" && !parseColour(style.backgroundColor)[3])
  );
}

/** The whole of what is in the way: the nearest positioned box around the part that was hit.
 * @param {LaidOut} cover @param {LaidOut} control */
function layerOf(cover, control) {
  const layer = closestBox(cover, (each) => each.style.position !== "static" || isInside(control, each));
  return layer && !isInside(control, layer) ? layer : cover;
}

/** @param {PageScan} scan @param {LaidOut} box @param {Popups} popups @param {Map<Element, ScrollToOptions>} positions */
function lastingCover(scan, box, popups, positions) {
  /** @param {Rect} point */
  const coverAt = (point) => {
    const hit = elementAt(point.left, point.top);
    const cover = scan.boxOf.get(/** @type {Element} */ (nearest(hit, (each) => scan.boxOf.has(each))));
    return hit && cover && isInTheWay(hit, cover, box, point) && !popups.mayCover(cover, box) ? cover : null;
  };
  let found = null;
  for (const place of [null, ...PLACES]) {
    if (place) scrollTo(box, place, positions);
    const rect = shownPartOf(box);
    if (!rect) continue;
    const cover = coverAt(pointIn(rect));
    const corners = cover ? CORNERS.filter(([across, down]) => coverAt(pointIn(rect, across, down))).length : 0;
    if (!cover || corners < 2) return null;
    found = { cover, isWhole: corners === CORNERS.length };
  }
  return found;
}

/** The first line or box of a control, if its centre is in view now. @param {LaidOut} box */
function shownPartOf(box) {
  const own = [...box.element.getClientRects()].find(hasRoom);
  if (!own) return null;
  let view = viewport();
  for (let outer = box.container; outer; outer = outer.container)
    if (outer.ownClip) view = overlap(view, outer.element.getBoundingClientRect());
  return contains(view, pointIn(own), -1) ? overlap(own, view) : null;
}

/** Scrolls the panes around a control, and the page, so that it comes as near as it can to a place in each.
 * @param {LaidOut} box @param {number[]} place @param {Map<Element, ScrollToOptions>} positions */
function scrollTo(box, [across, down], positions) {
  /** @param {Element} scroller @param {Rect} view @param {CSSStyleDeclaration | null} style */
  const move = (scroller, view, style) => {
    if (!positions.has(scroller)) positions.set(scroller, { left: scroller.scrollLeft, top: scroller.scrollTop });
    const from = pointIn(box.element.getBoundingClientRect());
    const left = style?.overflowX === "hidden" ? 0 : from.left - view.left - widthOf(view) * across;
    const top = style?.overflowY === "hidden" ? 0 : from.top - view.top - heightOf(view) * down;
    scroller.scrollBy({ left, top, behavior: "instant" });
  };
  for (let anchor = box.anchor; anchor; anchor = outerAnchor(anchor)) {
    if (anchor.scrolls && anchor !== box) move(anchor.element, anchor.element.getBoundingClientRect(), anchor.style);
    if (anchor.isFixed) return;
  }
  if (document.scrollingElement) move(document.scrollingElement, viewport(), null);
}

/** @param {Element} hit @param {LaidOut} cover the box of `hit` @param {LaidOut} box @param {Rect} point */
function isInTheWay(hit, cover, box, point) {
  const { element } = box;
  if (clickReaches(hit, element)) return false;
  // Otherwise the control is inert, or has no part at this point.
  const root = /** @type {Document} */ (element.getRootNode());
  if (!root.elementsFromPoint(point.left, point.top).includes(element)) return false;
  // Widgets lay a placeholder or a value over their field, and a transparent field over their button.
  const isDecorated = element.matches("[role=combobox],[role=slider],[readonly]") || Boolean(hit.textContent?.trim());
  if (
    element.matches("input,textarea,select,[role=combobox],[role=slider]") &&
    isDecorated &&
    isDecorationOf(hit, element)
  )
    return false;
  if (hit.matches("input,select") && cover.opacity <= MIN_OPACITY) return false;
  const link = hit.closest("a");
  if (link && element instanceof HTMLAnchorElement && link.href === element.href) return false;
  // A click on a part of a clickable element goes to whatever control is there.
  if (!element.matches(CONTROLS) && hit.closest(CONTROLS)) return false;
  return !isStacked(cover, box);
}

/** Whether the two are in like siblings that share one place, as slides do. @param {LaidOut} cover @param {LaidOut} box */
function isStacked(cover, box) {
  const front = closestBox(cover, ({ parent }) => parent && isInside(box, parent));
  const back = closestBox(box, ({ parent }) => parent === front?.parent);
  if (!front || !back || front === back || back === box || front.opacity <= MIN_OPACITY) return false;
  const isAlike =
    front.element.classList[0] === back.element.classList[0] && front.style.position === back.style.position;
  return isAlike && likeness(front.rect, back.rect) > 0.8;
}
