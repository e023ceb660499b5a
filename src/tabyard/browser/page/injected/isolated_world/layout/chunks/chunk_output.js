// What a chunk adds to a walk. It is copied each way, since the steps after a walk change controls and lines in place.

/** @import { Walker } from "../../walker.js" */

/** How much a walker has written so far. @param {Walker} walker */
export const positionOf = ({ walk, entries, floating, blocks, elements }) => ({
  lines: walk.lines.length,
  boxes: walk.boxes.length,
  texts: walk.texts.length,
  overlays: walk.overlays.length,
  entries: entries.length,
  floating: floating.length,
  blocks,
  elements,
});

/** Copies what a walker has written since a position.
 * @param {Walker} walker @param {ReturnType<typeof positionOf>} start @param {Element} parent
 * @param {PendingBox | null} outerBox the box that the chunk is in @returns {ChunkOutput} */
export function outputSince(walker, start, parent, outerBox) {
  const { walk } = walker;
  walker.markFloatingBoxes(start.floating);
  // The first line may have added the boxes around the chunk too.
  const firstBox = Math.max(start.boxes, (outerBox?.index ?? -1) + 1);
  const entries = walker.entries
    .slice(start.entries)
    .filter((each) => !each.isRegion || !each.element.contains(parent));
  for (const entry of entries) entry.remembered = {};
  const numbers = new Map(entries.map(({ control }, number) => [/** @type {Part} */ (control), number]));
  /** @param {number} index */
  const relative = (index) => Math.max(index - firstBox, -1);
  /** @param {Part[]} parts */
  const numbered = (parts) => parts.map((part) => numbers.get(part) ?? part);
  return {
    entries: entries.map(copyOfEntry),
    boxes: walk.boxes.slice(firstBox).map((box) => ({ ...box, parent: relative(box.parent) })),
    regions: walk.boxes.slice(firstBox).map(({ region }) => region && numbers.get(region)),
    boxElements: walk.boxElements.slice(firstBox),
    lines: walk.lines.slice(start.lines).map((line) => copyOfLine(line, relative(line.box), numbered)),
    texts: walk.texts.slice(start.texts),
    overlays: walk.overlays.slice(start.overlays),
    firstBlock: start.blocks,
    blocks: walker.blocks - start.blocks,
    elements: walker.elements - start.elements,
  };
}

/** Writes a chunk's output, as walking it would. @param {Walker} walker @param {ChunkOutput} output
 * @param {PendingBox | null} outerBox */
export function writeOutput(walker, output, outerBox) {
  const { walk } = walker;
  const outer = output.lines.length || output.boxes.length ? walker.boxIndex(outerBox) : -1;
  const firstBox = walk.boxes.length;
  const entries = output.entries.map(copyOfEntry);
  /** @param {number} index */
  const absolute = (index) => (index < 0 ? outer : firstBox + index);
  /** @param {(Part | number)[]} parts */
  const withControls = (parts) => parts.map((part) => (typeof part === "number" ? entries[part].control : part));
  for (const entry of entries) walk.controls.set(entry.element, entry);
  output.boxes.forEach((box, at) => {
    const region = output.regions[at];
    walk.boxes.push({
      ...box,
      parent: absolute(box.parent),
      region: region === undefined ? region : entries[region].control,
    });
  });
  for (const line of output.lines) walk.lines.push(copyOfLine(line, absolute(line.box), withControls));
  for (const text of output.texts) text.line += walker.blocks - output.firstBlock;
  output.firstBlock = walker.blocks;
  walk.boxElements.push(...output.boxElements);
  for (const text of output.texts) walk.texts.push(text);
  walk.overlays.push(...output.overlays);
  walker.blocks += output.blocks;
  walker.elements += output.elements;
  walker.lineStart = walk.texts.length;
  walker.lineControls.length = 0;
}

/** @param {ControlEntry} entry @returns {ControlEntry} */
const copyOfEntry = (entry) => ({ ...entry, control: { ...entry.control } });

/** @template From, To @param {Line<From>} line @param {number} box @param {(parts: From[]) => To[]} copyOfParts
 * @returns {Line<To>} */
const copyOfLine = (line, box, copyOfParts) => ({
  ...line,
  box,
  parts: copyOfParts(line.parts),
  cells: line.cells?.map((cell) => ({ ...cell, parts: copyOfParts(cell.parts) })),
});
