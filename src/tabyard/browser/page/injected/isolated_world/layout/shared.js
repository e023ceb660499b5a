// What the scripts that are sent later, on demand, use of this one. They cannot import it: a second copy of these
// modules would know neither the element ids, nor the closed shadow roots, nor the secrets.

export { childrenOf, cleanText, elementAt, hasWords, isWithin, nearest, overlap, parentOf } from "../dom.js";
export { referencedBy, shorten } from "../dom.js";
export { describeElement } from "../element_refs.js";
export { isInTopLayer } from "../element_visibility.js";
export { clickReaches, isDecorationOf } from "../hit_target.js";
export { isLigature } from "../icon_names.js";
export { masked, textOf } from "../masked_text.js";
export { askHooks } from "../page_changes.js";
export { nextFrame, withTimeout } from "../settle.js";
export { currentWalk } from "../walk_cache.js";
export { canvasColour, gradientColours, parseColour } from "./text_contrast.js";
