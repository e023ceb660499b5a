// Conversion of points between a child frame and this one.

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

/** A point of a frame's content in this viewport. However a box is turned, its centre is that of its bounds.
 * @param {Element} frame @param {{x: number, y: number}} inner */
function outOfFrame(frame, inner) {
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
  const x = clientLeft + parseFloat(paddingLeft) + inner.x - offsetWidth / 2;
  const y = clientTop + parseFloat(paddingTop) + inner.y - offsetHeight / 2;
  const box = frame.getBoundingClientRect();
  return {
    x: box.left + box.width / 2 + matrix.a * x + matrix.c * y,
    y: box.top + box.height / 2 + matrix.b * x + matrix.d * y,
  };
}

/** Converts a click point in a child frame to one in this frame, and checks that nothing here covers it.
 * @param {number} id @param {{x: number, y: number}} inner @param {boolean} guarded */
export async function relay(id, inner, guarded) {
  const frame = elementOf(id);
  // The browser routes input by what was last drawn.
  await nextFrame();
  await nextFrame();
  const point = outOfFrame(frame, { x: inner.x + 0.5, y: inner.y + 0.5 });
  const hit = elementAt(point.x, point.y);
  if (hit !== frame) throw obstructionError(hit, frame);
  if (guarded) armClickGuard(frame);
  return point;
}

/** @param {number} id */
export const frameBoxOf = (id) => frameBox(elementOf(id));
