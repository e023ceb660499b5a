// The visibility of the elements that a walk entered.

import { chunkAround } from "./chunk_store.js";

/** An element of a reused chunk may have moved since it was read, so its visibility is worked out on request. */
export class WalkedVisibility {
  /** @type {Map<Element, Visibility>} */
  known = new Map();
  /** @type {Set<Chunk | undefined>} */
  reusedChunks = new Set();

  /** @param {(element: Element, outer: Visibility) => Visibility} visibilityInside */
  constructor(visibilityInside) {
    this.visibilityInside = visibilityInside;
  }

  /** @param {Element} element */
  has(element) {
    return this.known.has(element) || this.isReused(element);
  }

  /** @param {Element} element @returns {Visibility | undefined} */
  get(element) {
    const known = this.known.get(element);
    const outer = !known && element.parentElement && this.isReused(element) && this.get(element.parentElement);
    if (!outer) return known;
    const visibility = this.visibilityInside(element, outer);
    this.known.set(element, visibility);
    return visibility;
  }

  /** @param {Element} element */
  isReused(element) {
    if (!this.reusedChunks.size || !this.reusedChunks.has(chunkAround(element))) return false;
    return element.checkVisibility() || getComputedStyle(element).display === "contents";
  }
}
