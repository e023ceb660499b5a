// Conversion of points between a child frame and this one.

import { panesAround, scrollPanesTo, undoForcedMoves } from "#variant/scroll_into_view.js";
import { elementAt, nearest } from "./dom.js";
import { elementOf } from "./element_refs.js";
import { armClickGuard, obstructionError } from "./hit_target.js";
import { nextFrame } from "./settle.js";

/** Where a frame's content starts in this viewport, and how it is scaled. @param {Element} frame */
export function frameBox(frame) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const { offsetWidth, offsetHeight } = /** @type {HTMLElement} */ (frame);
  const [scaleX, scaleY] = [box.width / offsetWidth || 1, box.height / offsetHeight || 1];
  const left = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scaleX;
  const top = box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scaleY;
  return { left, top, scaleX, scaleY };
}

/** The map from points of a frame's content to this viewport. However a box is turned, its centre is that of its bounds.
 * @param {Element} frame */
function frameMatrix(frame) {
  let matrix = new DOMMatrix().scale(/** @type {any} */ (frame).currentCSSZoom ?? 1);
  nearest(frame, (step) => {
    const { rotate, scale, transform } = getComputedStyle(step);
    const own = [
      /^[-\d.]+deg$/.test(rotate) && `rotate(${rotate})`,
      scale !== "none" && `scale(${scale.split(" ").slice(0, 2)})`,
      transform !== "none" && transform,
    ];
    matrix = new DOMMatrix(own.filter(Boolean).join(" ")).multiply(matrix);
  });
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = /** @type {HTMLElement} */ (frame);
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const x = clientLeft + parseFloat(paddingLeft) - offsetWidth / 2;
  const y = clientTop + parseFloat(paddingTop) - offsetHeight / 2;
  const box = frame.getBoundingClientRect();
  const { a, b, c, d } = matrix;
  return new DOMMatrix([a, b, c, d, box.left + box.width / 2, box.top + box.height / 2]).translate(x, y);
}

/** @param {DOMMatrix} matrix @param {{x: number, y: number}} point */
function mapped(matrix, point) {
  const { x, y } = matrix.transformPoint(point);
  return { x, y };
}

/** A point of this viewport in a frame's content. @param {Element} frame @param {{x: number, y: number}} point */
export const intoFrame = (frame, point) => mapped(frameMatrix(frame).inverse(), point);

/** The panes around a frame, as they stood before its content was scrolled to.
 * @type {WeakMap<Element, ReturnType<typeof panesAround>>} */
const panesBefore = new WeakMap();

/** Scrolling to something in a frame moves the panes around the frame too, which the frame cannot see.
 * @param {number} id */
export function notePanesAround(id) {
  panesBefore.set(elementOf(id), panesAround(elementOf(id)));
}

/** Converts a point in a child frame, which has just been scrolled to, to one in this frame.
 * @param {number} id @param {{x: number, y: number}} inner */
export async function outOfFrame(id, inner) {
  const frame = elementOf(id);
  const place = () => mapped(frameMatrix(frame), { x: inner.x + 0.5, y: inner.y + 0.5 });
  // The browser routes input by what was last drawn.
  const drawn = () => nextFrame().then(nextFrame);
  await drawn();
  const panes = panesBefore.get(frame) ?? [];
  panesBefore.delete(frame);
  if (undoForcedMoves(panes)) {
    scrollPanesTo(panes, () => DOMRect.fromRect(place()), "center");
    await drawn();
  }
  return place();
}

/** Converts a click point in a child frame to one in this frame, and checks that nothing here covers it.
 * @param {number} id @param {{x: number, y: number}} inner @param {boolean} guarded */
export async function relay(id, inner, guarded) {
  const frame = elementOf(id);
  const point = await outOfFrame(id, inner);
  const hit = elementAt(point.x, point.y);
  if (hit !== frame) throw obstructionError(hit, frame);
  if (guarded) armClickGuard(frame);
  return point;
}

/** @param {number} id */
export const frameBoxOf = (id) => frameBox(elementOf(id));
