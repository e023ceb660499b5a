// Fields that are made of several elements. Without layout, only the sections of a date can be told, by their role.

const SECTION_CSS = "[role=spinbutton]:not(input)";

/** The group of sections that an element is or labels. Filling it fails by name, so that a browser takes over.
 * @param {Element} element @returns {Element | null} */
export function compositeFieldOf(element) {
  const group = element.matches("label") ? element.nextElementSibling : element;
  return group && compositeKind(group) ? group : null;
}

/** @param {Element} element */
export const compositeKind = (element) =>
  element.matches("[role=group]") && element.querySelectorAll(SECTION_CSS).length > 1 ? "composite" : "";

/** @param {Element} _element @param {Element} _given */
export const compositeFacts = (_element, _given) => ({
  shape: "",
  caption: "",
  thumb: 0,
  isPickerInput: false,
  hasOptions: false,
  section: null,
});

/** @param {Element} element */
export const isPickerButton = (element) => element.matches("button[aria-haspopup=dialog]");
