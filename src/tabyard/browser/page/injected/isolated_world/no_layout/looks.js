// Without a layout it is not known how a control is drawn, so only its markup can show its state.

/** @type {<T>(read: () => T) => T} */
export const afterTransitions = (read) => read();
/** @type {(item: Element) => number | null} */
export const emphasisOf = () => null;
/** @type {(item: Element) => boolean} */
export const isStronglyFilled = () => false;
/** @type {(items: Element[]) => Element | null} */
export const itemAtMarker = () => null;
/** @type {(element: Element) => boolean | null} */
export const isTrackShaped = () => null;
/** @type {(element: Element) => boolean | null} */
export const isKnobAtEnd = () => null;
/** @type {(element: Element) => string} */
export const swatchColour = () => "";
