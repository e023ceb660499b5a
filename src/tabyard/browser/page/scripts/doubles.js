// A field and its label, wrapper or drawing are one thing to a person, so they get one ref.

/** Removes the second control of each such pair, and returns them. @param {Map<Element, Known>} known */
function takeDoubles(known) {
  /** @type {Set<Part>} */
  const doubles = new Set();
  for (const field of known.values()) {
    const { element, control } = field;
    if (!control.name || !(TOGGLE_ROLES.has(control.role) || VALUE_ROLES.has(control.role)) || !isNativeField(element))
      continue;
    const labels = labelsOf(element);
    const near = [element.parentElement, element.previousElementSibling, element.nextElementSibling];
    for (const candidate of [...labels, ...labels.map((label) => label.parentElement), ...near]) {
      const other = candidate && candidate !== element && known.get(candidate);
      const double = other && !other.isRegion && doubleOf(field, other, labels);
      if (!double) continue;
      if (double.control.focused) (double === field ? other : field).control.focused = true;
      known.delete(double.element);
      doubles.add(double.control);
      if (double === field) break;
    }
  }
  return doubles;
}

/** Which of the two adds nothing to the other, if either. @param {Known} field @param {Known} other @param {Element[]} labels */
function doubleOf(field, other, labels) {
  const { element, control } = other;
  /** @param {Known} a @param {Known} b */
  const saysNoMore = (a, b) => (a.control.states ?? []).every((state) => b.control.states?.includes(state));
  if (isNativeField(element) || !saysNoMore(other, field)) return null;
  const wraps = element.contains(field.element);
  const name = control.name || (wraps ? shownText(element, isNativeField) : "");
  if (name !== field.control.name) return null;
  const areToggles = TOGGLE_ROLES.has(control.role) && TOGGLE_ROLES.has(field.control.role);
  if (labels.includes(element)) return areToggles || control.role === "button" ? other : null;
  if (areToggles) return wraps ? other : !hasShownBox(field.element) || isSeeThrough(field.element) ? field : null;
  if (control.role !== "clickable") return null;
  // A click on the field reaches its wrapper's listener too.
  if (wraps)
    return TOGGLE_ROLES.has(field.control.role) && element.querySelectorAll(CONTROL_CSS).length === 1 ? other : null;
  // A caption with a listener of its own may do something else, such as open the item that the field ticks.
  if (listening.has(element) || element.hasAttribute("onclick")) return null;
  const isLabel = tagOf(element) === "label" || labels.some((label) => element.contains(label));
  return isLabel && hasShownBox(field.element) && !isSeeThrough(field.element) ? other : null;
}

/** @param {Element} element */
const isSeeThrough = (element) => Number(getComputedStyle(element).opacity) <= FAINTEST_OPACITY;
