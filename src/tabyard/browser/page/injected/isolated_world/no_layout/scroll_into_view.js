// Without a layout nothing is out of view, so there is nothing to scroll.

/** @type {(element: Element, block: ScrollLogicalPosition) => void} */
export const reveal = () => {};
/** @type {(element: Element) => never[]} */
export const panesAround = () => [];
/** @type {(panes: unknown[]) => boolean} */
export const undoForcedMoves = () => false;
/** @type {(panes: unknown[], measure: () => Rect, block: ScrollLogicalPosition) => void} */
export const scrollPanesTo = () => {};
