// The search for a point at which a click reaches an element, scrolling to it if need be.

import { areasOf, clickListeners, controlRole } from "../controls.js";
import { elementAt, isWithin, nearest, overlap, parentOf, viewportRect } from "../dom.js";
import { elementOf, verifiedElement } from "../element_refs.js";
import { textRange } from "../element_visibility.js";
import { clickReaches, clickTargetsOf, isDecorationOf, obstructionError } from "../hit_target.js";
import { nextFrame } from "../settle.js";
import { reveal } from "./scroll_into_view.js";

const ALIGNMENTS = /** @type {ScrollLogicalPosition[]} */ (["center", "end", "start"]);
const SPOTS = [
  [0.5, 0.5],
  [0.25, 0.5],
  [0.75, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
  [0.06, 0.15],
  [0.94, 0.15],
  [0.06, 0.85],
  [0.94, 0.85],
];

/** @param {Element} element @returns {Rect[]} */
export function drawnRects(element) {
  if (element instanceof HTMLAreaElement) return areaRects(element);
  const own = [...element.getClientRects()].filter((rect) => rect.width && rect.height);
  if (own.length) return own;
  textRange.selectNodeContents(element);
  return [...textRange.getClientRects()].filter((rect) => rect.width && rect.height);
}

/** @param {Element} area */
const imageOf = (area) => [...document.images].find((image) => areasOf(image).includes(area));

/** @param {HTMLAreaElement} area @returns {Rect[]} */
function areaRects(area) {
  const image = imageOf(area)?.getBoundingClientRect();
  const numbers = area.coords.split(/[ ,]+/).map(Number);
  if (!image || numbers.length < 3) return image ? [image] : [];
  const [x, y, radius] = numbers;
  const points = numbers.length === 3 ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [xs, ys] = [0, 1].map((axis) => points.filter((_, i) => i % 2 === axis));
  return [
    {
      left: image.left + Math.min(...xs),
      top: image.top + Math.min(...ys),
      right: image.left + Math.max(...xs),
      bottom: image.top + Math.max(...ys),
    },
  ];
}

/** Tries spots on the element. Returns a `point` that reaches it, or else the `blocker`.
 * @param {Element} element @param {boolean} typing */
export function hitTest(element, typing) {
  /** @type {Element | null} */
  let blocker = null;
  let throughInner = null;
  for (const rect of clickTargetsOf(element).flatMap(drawnRects).slice(0, 8)) {
    const { left, top, right, bottom } = overlap(rect, viewportRect());
    if (right <= left || bottom <= top) continue;
    for (const [across, down] of SPOTS) {
      const exact = { x: left + (right - left) * across, y: top + (bottom - top) * down };
      // Mouse events carry whole pixels, and the guard must see the same spot.
      const point = { x: Math.floor(exact.x), y: Math.floor(exact.y) };
      const hit = elementAt(point.x, point.y);
      if (clickReaches(hit, element) || (typing && isDecorationOf(hit, element))) {
        // The middle of a card may be its "Delete" button.
        const inner = nearest(hit, (step) => step === element || controlRole(step) || clickListeners.has(step));
        if (!inner || inner === element || !isWithin(inner, element)) return { point };
        throughInner ??= point;
      } else if (hit && (!blocker || isWithin(element, blocker))) {
        blocker = hit;
      }
    }
  }
  return throughInner ? { point: throughInner } : { blocker };
}

/** @param {Element} element @param {ScrollLogicalPosition} block */
export async function scrollIntoView(element, block) {
  const surface = (element instanceof HTMLAreaElement ? imageOf(element) : clickTargetsOf(element).at(-1)) ?? element;
  reveal(surface.getClientRects().length ? surface : (parentOf(surface) ?? surface), block);
  // Scroll handlers run in the next frame, and may move or replace things.
  await nextFrame();
}

/** @param {number} id @param {number} attempt @param {boolean} typing */
export async function findClickPoint(id, attempt, typing) {
  const element = elementOf(id);
  // A frame cannot tell whether its parent shows it, so after a miss it scrolls regardless.
  if (attempt && window !== top) await scrollIntoView(element, ALIGNMENTS[(attempt - 1) % ALIGNMENTS.length]);
  let found = hitTest(element, typing);
  let { blocker } = found;
  for (const block of ALIGNMENTS) {
    if (found.point) break;
    await scrollIntoView(element, block);
    found = hitTest(verifiedElement(id), typing);
    if (!blocker || block === "center") blocker = found.blocker ?? blocker;
  }
  if (!found.point) throw obstructionError(blocker ?? null, element);
  return found.point;
}
