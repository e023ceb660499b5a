// Without a layout nothing has a position, so the rules that go by position give way to the order of the markup.

/** @type {(node: Node) => DOMRect | null} */
export const boxOf = () => null;
/** @type {(element: Element, mayBeUnderline: boolean) => boolean} */
export const hasOutline = () => false;
