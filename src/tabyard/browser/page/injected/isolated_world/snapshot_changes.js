// A large snapshot as its difference from the one that Python holds. browser/view/walker_output.py puts it together.

import { ELEMENT } from "./element_key.js";

const NEARBY = 20;

/** A stretch of the earlier snapshot's lines or boxes. @typedef {{from: number, count: number}} Copy */

/** Whether two values of a snapshot would be written as the same JSON.
 * @param {any} a @param {any} b @param {string} [skipped] a key of these two that is not compared */
function isSame(a, b, skipped) {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  if (Array.isArray(a)) {
    for (let at = 0; at < a.length; at++) if (!isSame(a[at], b[at])) return false;
    return a.length === b.length;
  }
  for (const key in a) if (a[key] !== b[key] && key !== skipped && !isSame(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

/** For each new item, the index of the old one that it repeats, or -1. The indexes only go up.
 * @param {Element[]} old the element of each old item @param {Element[]} now
 * @param {(oldIndex: number, newIndex: number) => boolean} isRepeated */
function matchesOf(old, now, isRepeated) {
  /** @type {Map<Element, number[]> | undefined} */
  let indexes;
  let next = 0;
  return now.map((element, index) => {
    // The item after one that was removed or changed is looked for nearby, and only then in an index of them all.
    let found = next;
    while (found < next + NEARBY && old[found] !== element) found++;
    if (old[found] !== element) {
      indexes ??= Map.groupBy(old.keys(), (at) => old[at]);
      found = indexes.get(element)?.find((at) => at >= next) ?? -1;
    }
    if (found < 0) return -1;
    next = found + 1;
    return isRepeated(found, index) ? found : -1;
  });
}

/** @template T @param {T[]} items @param {number[]} matches */
function withCopies(items, matches) {
  /** @type {(T | Copy)[]} */
  const written = [];
  /** @type {Copy | null} */
  let copy = null;
  for (let index = 0; index < items.length; index++) {
    const from = matches[index];
    if (copy && from === copy.from + copy.count) {
      copy.count++;
    } else {
      copy = from < 0 ? null : { from, count: 1 };
      written.push(copy ?? items[index]);
    }
  }
  return written;
}

/** A walk's lines and boxes, with those that an earlier walk had too given by their place in that.
 * @param {Walk} old @param {Walk} walk */
export function changesSince(old, walk) {
  /** The old index of each box that is the same, with all that hold it. @type {number[]} */
  const sameBoxes = new Array(walk.boxes.length).fill(-1);
  /** @param {number} oldBox @param {number} newBox */
  const isSameBox = (oldBox, newBox) => (newBox < 0 ? oldBox < 0 : oldBox >= 0 && sameBoxes[newBox] === oldBox);
  matchesOf(old.boxElements, walk.boxElements, (from, index) => {
    const [before, now] = [old.boxes[from], walk.boxes[index]];
    if (isSameBox(before.parent, now.parent) && isSame(before, now, "parent")) sameBoxes[index] = from;
    return sameBoxes[index] >= 0;
  });
  /** @param {Walk} each */
  const sourcesOf = ({ lines, boxElements }) => lines.map((line) => line[ELEMENT] ?? boxElements[line.box]);
  const sameLines = matchesOf(sourcesOf(old), sourcesOf(walk), (from, index) => {
    const [before, now] = [old.lines[from], walk.lines[index]];
    return isSameBox(before.box, now.box) && isSame(before, now, "box");
  });
  const focused = walk.controls.values().find(({ control }) => control.focused)?.control.id;
  return {
    isPartial: true,
    focused,
    boxes: withCopies(walk.boxes, sameBoxes),
    lines: withCopies(walk.lines, sameLines),
  };
}
