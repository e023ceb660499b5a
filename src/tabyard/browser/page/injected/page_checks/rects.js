// Rectangles, and an index that finds those near a place.

import { overlap } from "./shared.js";

const BAND_PX = 128;
const MAX_BANDS = 64;
export const UNBOUNDED = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

/** @param {Rect} rect */
export const widthOf = (rect) => rect.right - rect.left;
/** @param {Rect} rect */
export const heightOf = (rect) => rect.bottom - rect.top;
/** @param {Rect} rect */
export const areaOf = (rect) => Math.max(widthOf(rect), 0) * Math.max(heightOf(rect), 0);
/** Whether there is room to see anything in it. Text for screen readers gets one pixel. @param {Rect} rect */
export const hasRoom = (rect) => widthOf(rect) > 2 && heightOf(rect) > 2;

/** @param {Rect} outer @param {Rect} inner */
export const contains = (outer, inner, slack = 1) =>
  outer.left - slack <= inner.left &&
  outer.top - slack <= inner.top &&
  inner.right <= outer.right + slack &&
  inner.bottom <= outer.bottom + slack;

/** How much of their joint area two rectangles share, from 0 to 1. @param {Rect} a @param {Rect} b */
export function likeness(a, b) {
  const common = areaOf(overlap(a, b));
  return common && common / (areaOf(a) + areaOf(b) - common);
}

/** A point, as a rectangle with no size. @param {Rect} rect @param {number} across from 0 to 1 @returns {Rect} */
export function pointIn(rect, across = 0.5, down = 0.5) {
  const [x, y] = [rect.left + widthOf(rect) * across, rect.top + heightOf(rect) * down];
  return { left: x, top: y, right: x, bottom: y };
}

/** @returns {Rect} */
export function viewport() {
  const { clientWidth, clientHeight } = document.scrollingElement ?? document.documentElement;
  // A phone zooms out to show a page that is too wide.
  return { left: 0, top: 0, right: clientWidth, bottom: Math.max(clientHeight, innerHeight) };
}

/** Finds things by the heights at which they lie. @template {{rect: Rect}} T */
export class RowIndex {
  /** @param {T[]} items */
  constructor(items) {
    /** @type {Map<number, T[]>} */
    this.bands = new Map();
    /** @type {T[]} */
    this.tall = [];
    for (const item of items) {
      if (heightOf(item.rect) > BAND_PX * MAX_BANDS) this.tall.push(item);
      else for (const band of bandsOf(item.rect)) if (!this.bands.get(band)?.push(item)) this.bands.set(band, [item]);
    }
  }

  /** The things that touch a rectangle. @param {Rect} rect */
  touching(rect) {
    const near = [...this.tall, ...bandsOf(rect).flatMap((band) => this.bands.get(band) ?? [])];
    /** @param {T} item */
    const touches = ({ rect: other }) =>
      other.left <= rect.right && rect.left <= other.right && other.top <= rect.bottom && rect.top <= other.bottom;
    return [...new Set(near.filter(touches))];
  }
}

/** @param {Rect} rect */
function bandsOf({ top, bottom }) {
  const first = Math.floor(top / BAND_PX);
  return Array.from({ length: Math.floor(bottom / BAND_PX) - first + 1 }, (_, i) => first + i);
}
