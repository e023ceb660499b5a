// Without a layout it is not known what lies over what, so nothing counts as covered.

/** @type {(walk: Walk, element: Element) => Element | undefined} */
export const coverOf = () => undefined;
/** @type {(walk: Walk, ranks: Map<Element, number>, inert: number) => void} */
export const demoteCovered = () => {};
