// Elements that react to clicks without having a role.

const LONGEST_CLICKABLE_TEXT = 160;

/** @param {Element} element @param {string} tag @param {Place} place @param {Place} around */
function looksClickable(element, tag, place, around) {
  if (around.inControl || around.label || tag === "body" || tag === "html" || tag === "iframe") return false;
  if (element instanceof HTMLLabelElement && (element.control || element.id || !place.pointer)) return false;
  return (
    (place.pointer && !around.pointer) ||
    listening.has(element) ||
    element.hasAttribute("onclick") ||
    element.getAttribute("draggable") === "true"
  );
}

/** @param {Element} element */
function holdsLikeItems(element) {
  const first = element.firstElementChild;
  const second = first?.nextElementSibling;
  if (!first || !second || tagOf(first) !== tagOf(second) || !first.textContent?.trim() || !second.textContent?.trim())
    return false;
  const alike = first.classList[0] === second.classList[0];
  return alike && (tagOf(first) === "li" || first.classList.length > 0 || element.childElementCount > 3);
}

/** @param {Element} element */
function isSmallAndPassive(element) {
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  let length = 0;
  for (let node, seen = 0; (node = nodes.nextNode()); seen++) {
    if (node instanceof Text) length += tidy(node.data).length;
    else if (
      node instanceof Element &&
      (controlRole(node) ||
        listening.has(node) ||
        shadowOf(node) ||
        node.matches("iframe,table,slot,[onclick],[role=dialog]"))
    )
      return false;
    if (length > LONGEST_CLICKABLE_TEXT || seen > 60) return false;
  }
  const box = element.getBoundingClientRect();
  return (
    !shadowOf(element) && (length === 0 || box.width * box.height < (innerWidth * innerHeight) / 2 || window !== top)
  );
}

/** @param {Element} element */
function wrapsOneControl(element) {
  const inside = shadowOf(element) ?? element;
  const control = inside.querySelector("a[href],button,input,select,textarea,[role=combobox]");
  if (!control) return false;
  const isWidget = inside !== element || ariaRole(control) === "combobox";
  return isWidget || tidy(element.textContent).length <= tidy(control.textContent).length + 2;
}
