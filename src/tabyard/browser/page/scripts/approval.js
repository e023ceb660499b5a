// What a person is shown of an element before they approve an action on it.

/** The element that would get a key, or null if the page itself would. */
function focusedControl() {
  const element = focusedElement();
  return element && !element.matches("html,body") ? describe(element) : null;
}

/** The nearest text around an element that the page model does not list, such as a bare icon. @param {number} id */
function textAround(id) {
  const element = verified(id);
  const textOf = (/** @type {Element} */ step) => shownText(step, (inner) => inner === element || isNativeField(inner));
  const holder =
    element.parentElement?.closest(ROW_CSS) ??
    nearest(parentOf(element), (step) => step !== document.body && step !== document.documentElement && textOf(step));
  return holder ? shorten(textOf(holder), 300) : "";
}

/** Where an element is drawn in its document's viewport. Nothing is scrolled. @param {number} id */
function outlineOf(id) {
  const { left, top, right, bottom } = surfacesOf(elementOf(id))[0].getBoundingClientRect();
  return [left, top, right, bottom];
}
