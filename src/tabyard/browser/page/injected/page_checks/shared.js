// The helpers of the isolated world's main script, which is already running when this one is sent.

/** @type {{api: Record<string, Function>, shared: typeof import("../isolated_world/layout/shared.js")}} */
const { api, shared } = /** @type {any} */ (globalThis).tabyard;

export { api };
export const { childrenOf, cleanText, elementAt, hasWords, isWithin, nearest, overlap, parentOf } = shared;
export const { referencedBy, shorten, describeElement, isInTopLayer, clickReaches, isDecorationOf } = shared;
export const { isLigature, masked, textOf, nextFrame, withTimeout, currentWalk } = shared;
export const { askHooks, canvasColour, gradientColours, parseColour } = shared;
