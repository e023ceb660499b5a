// Reads the children of a large element in chunks, and takes those that have not changed from the earlier walk.

import { changerOfAll } from "../../change_origins.js";
import { chunkOf, dropChunk, keepChunk, recording } from "../../chunk_store.js";
import { NEVER_DRAWN, tagOf } from "../../dom.js";
import { walkedVisibility } from "../../walk_cache.js";
import { outputSince, positionOf, writeOutput } from "./chunk_output.js";
import { surroundingsOf } from "./stale_chunks.js";

/** @import { Level, Walker } from "../../walker.js" */

const MAX_ELEMENTS = 120;
const BLOCK_DISPLAY = /^(block|flex|grid|list-item|flow-root|table|table-row|table-\w+-group)$/;
const SLACK_PX = 1;

/** Reads the chunk that starts at a level's next child. Returns false if none starts there.
 * @param {Walker} walker @param {Level} level */
export function readChunk(walker, level) {
  const { children, next, context } = level;
  const first = children[next];
  if (!(first instanceof Element) || recording.parent || walker.captures || walker.bullet) return false;
  if (level.surroundings === undefined) level.surroundings = surroundingsOfLevel(level);
  if (level.surroundings === null) return false;
  // Inline elements may stand between a list and its items.
  const list = context.box?.element instanceof HTMLOListElement ? context.box.element : undefined;
  const numberBefore = list && walker.nextItemNumber(list);
  const kept = chunkOf(first);
  if (kept?.output && kept.numberBefore === numberBefore && isUnchanged(kept, level)) {
    walker.endLine(context);
    writeOutput(walker, kept.output, context.box);
    if (list && kept.numberAfter !== undefined) walker.nextItemNumbers.set(list, kept.numberAfter);
    walkedVisibility.reusedChunks.add(kept);
    walker.lastText = null;
    level.next += kept.nodes;
    return true;
  }
  dropChunk(kept);
  const nodes = nodesOfChunk(children, next);
  if (!nodes.length) return false;
  level.next += nodes.length;
  const last = /** @type {Element} */ (nodes.at(-1));
  const { isCutOff, ...size } = measure(first, last, level.visibility.clip);
  const output = walkChunk(walker, nodes, level, !isCutOff);
  const { surroundings } = level;
  const numberAfter = list && walker.nextItemNumber(list);
  const chunk = { first, last, nodes: nodes.length, size, surroundings, numberBefore, numberAfter, output };
  const roots = nodes.filter((node) => node instanceof Element);
  for (const root of roots) dropChunk(chunkOf(root));
  keepChunk(chunk, roots);
  return true;
}

/** Returns the output, or null if it cannot be kept.
 * @param {Walker} walker @param {Node[]} nodes @param {Level} level @param {boolean} canBeKept */
function walkChunk(walker, nodes, { visibility, context }, canBeKept) {
  const parent = /** @type {Element} */ (visibility.element);
  walker.endLine(context);
  const start = positionOf(walker);
  const suspects = walker.walk.suspects.length;
  Object.assign(recording, { parent, canBeKept });
  try {
    walker.read({ children: nodes, next: 0, visibility, context });
  } finally {
    recording.parent = null;
  }
  const isComplete = !walker.parts.length && !walker.bullet && walker.walk.suspects.length === suspects;
  const isSelfUpdating = walker.walk.lines.slice(start.lines).some((line) => line.restless);
  return recording.canBeKept && isComplete && !isSelfUpdating ? outputSince(walker, start, parent, context.box) : null;
}

/** What the chunks of a level depend on, or null if none can be kept there. @param {Level} level */
function surroundingsOfLevel({ visibility, context }) {
  const { element } = visibility;
  if (!element || context.row || context.label || !showsAllContent(element, visibility)) return null;
  const inherited = surroundingsOf(element);
  if (inherited === null || changerOfAll(() => [element]) === "page") return null;
  return [inherited, context.kind, context.pointer, context.inTable, context.code, visibility.opacity].join();
}

/** Whether nothing is cut off, so that a chunk stays visible when it moves. @param {Element} element @param {Visibility} visibility
 * @returns {boolean} */
function showsAllContent(element, { clip, style, parent }) {
  if (parent?.element && (style?.display === "contents" || style?.display === "inline"))
    return showsAllContent(parent.element, parent);
  const box = element.getBoundingClientRect();
  // The scroll position of these is the viewport's, and their boxes have moved with it.
  const isPage = element === document.scrollingElement || element === document.documentElement;
  const [left, top] = isPage ? [box.left, box.top] : [box.left - element.scrollLeft, box.top - element.scrollTop];
  const [width, height] = isPage ? [box.width, box.height] : [element.scrollWidth, element.scrollHeight];
  return (
    left >= clip.left - SLACK_PX &&
    top >= clip.top - SLACK_PX &&
    left + width <= clip.right + SLACK_PX &&
    top + height <= clip.bottom + SLACK_PX
  );
}

/** A chunk's size, and whether it overflows upwards or to the left, which its parent's scroll size does not show.
 * @param {Element} first @param {Element} last @param {Rect} clip */
function measure(first, last, clip) {
  const [start, end] = [first.getBoundingClientRect(), last.getBoundingClientRect()];
  const isCutOff = [start, end].some(({ left, top }) => left < clip.left - SLACK_PX || top < clip.top - SLACK_PX);
  return { width: start.width, height: end.bottom - start.top, isCutOff };
}

/** The size is a second check, for any cause of a change that is not followed. @param {Chunk} chunk @param {Level} level */
function isUnchanged({ first, last, nodes, size, surroundings }, level) {
  const { children, next, context } = level;
  if (first !== children[next] || last !== children[next + nodes - 1] || surroundings !== level.surroundings)
    return false;
  const { width, height, isCutOff } = measure(first, last, level.visibility.clip);
  // One longer word in a table widens all its rows.
  const hasSameWidth = Math.abs(width - size.width) <= SLACK_PX || (context.inTable && width > 0 && size.width > 0);
  return !isCutOff && hasSameWidth && Math.abs(height - size.height) <= SLACK_PX;
}

/** The siblings that make a new chunk. It starts and ends with a block, and ends before a chunk that was kept.
 * @param {Node[]} children @param {number} start */
function nodesOfChunk(children, start) {
  if (!isBlock(children[start])) return [];
  let end = start;
  for (let room = MAX_ELEMENTS; end < children.length; end++) {
    const node = children[end];
    if (!(node instanceof Element)) continue;
    room -= countUpTo(room + 1, node);
    if (room < 0 || chunkOf(node)?.first === node) break;
  }
  while (end > start && !isBlock(children[end - 1])) end--;
  return children.slice(start, end);
}

/** @param {Node} node */
const isBlock = (node) =>
  node instanceof HTMLElement &&
  BLOCK_DISPLAY.test(getComputedStyle(node).display) &&
  !NEVER_DRAWN.has(tagOf(node)) &&
  tagOf(node) !== "br";

/** The number of elements in a subtree, if that is at most `limit`, and else a larger one.
 * @param {number} limit @param {Element} element */
function countUpTo(limit, element) {
  let count = 1;
  for (let child = element.firstElementChild; child && count < limit; child = child.nextElementSibling)
    count += countUpTo(limit - count, child);
  return count;
}
