// Where things are drawn, for the rules that go by position.

import { textRange } from "../element_visibility.js";

/** The box of an element or a text; null if it takes no room. @param {Node} node @returns {DOMRect | null} */
export function boxOf(node) {
  if (!(node instanceof Element)) textRange.selectNodeContents(node);
  const box = (node instanceof Element ? node : textRange).getBoundingClientRect();
  return box.width > 1 && box.height > 1 ? box : null;
}

/** Whether an element is outlined as a field is. @param {Element} element @param {boolean} mayBeUnderline */
export function hasOutline(element, mayBeUnderline) {
  const style = getComputedStyle(element);
  const hasBorder =
    parseFloat(style.borderBottomWidth) > 0 && (mayBeUnderline || parseFloat(style.borderLeftWidth) > 0);
  return hasBorder || style.boxShadow.includes("inset");
}
