// The chunks of a large page: runs of small sibling blocks whose output a walk keeps, so that the next need not read
// them again. layout/chunks/ makes and checks them. This is the part through which any module can outdate one.

/** By each of its top-level elements. @type {WeakMap<Node, Chunk>} */
let chunks = new WeakMap();
/** The nodes that have changed since the chunks were last checked. @type {Set<Node>} */
export const changedNodes = new Set();
/** `parent` holds the chunk that is being walked, if one is. @type {{parent: Element | null, canBeKept: boolean}} */
export const recording = { parent: null, canBeKept: true };
export let hasChunks = false;

/** @param {Chunk} chunk @param {Element[]} roots */
export function keepChunk(chunk, roots) {
  for (const root of roots) chunks.set(root, chunk);
  hasChunks = true;
}

/** The chunk that has this node at its top level. @param {Node} node */
export function chunkOf(node) {
  const chunk = chunks.get(node);
  return chunk?.output ? chunk : undefined;
}

/** The chunk that holds this node. @param {Node} node */
export function chunkAround(node) {
  let outermost;
  for (let step = /** @type {Node | null} */ (node); hasChunks && step; step = step.parentNode)
    outermost = chunkOf(step) ?? outermost;
  return outermost;
}

/** @param {Chunk | undefined} chunk */
export function dropChunk(chunk) {
  if (chunk) chunk.output = null;
}

export function forgetChunks() {
  chunks = new WeakMap();
  changedNodes.clear();
  hasChunks = false;
}

/** Has the next walk read a node again that has changed in a way that the document does not show. @param {Node} node */
export function noteChangedNode(node) {
  if (hasChunks) changedNodes.add(node);
}

/** Says that what is being read depends on the rest of the page, or on the viewport, and must be read every time. */
export function readEveryTime() {
  recording.canBeKept = false;
}

/** Says that what is being read depends on the siblings of an element. @param {Element} element */
export function noteReadsSiblings(element) {
  if (element.parentElement === recording.parent) readEveryTime();
}

/** Works out a fact about a control once for as long as its chunk is kept. It may depend on nothing outside the chunk.
 * @template T @param {ControlEntry} entry @param {string} name @param {(entry: ControlEntry) => T} compute @returns {T} */
export function remember(entry, name, compute) {
  const { remembered } = entry;
  if (!remembered) return compute(entry);
  if (!(name in remembered)) remembered[name] = compute(entry);
  return remembered[name];
}
