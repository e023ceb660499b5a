// Elements that react to clicks without having a role.

const LONGEST_CLICKABLE_TEXT = 160;
const MOST_CLICKABLE_NODES = 60;
// Cells rove too, but are read as a table.
const ROVING_ITEM_CSS = ":is(:not([role],td,th,a[href],button,input,select,textarea),[role=listitem],[role=row])";
const MOST_TAB_STOPS = 100;
const DEEPEST_IN_ITEM = 4;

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

/** `mayOpen`: it looks like a control, so a menu that waits in it, undisplayed, does not count. @param {Element} element */
function isSmallAndPassive(element, mayOpen = false) {
  let [length, seen] = [0, 0];
  /** @param {Node} node @returns {boolean} */
  const fits = (node) => {
    if (++seen > MOST_CLICKABLE_NODES) return false;
    if (node instanceof Text) return (length += tidy(node.data).length) <= LONGEST_CLICKABLE_TEXT;
    if (!(node instanceof Element) || (mayOpen && node.firstChild && getComputedStyle(node).display === "none"))
      return true;
    const isActive = controlRole(node) || listening.has(node) || shadowOf(node);
    return !isActive && !node.matches("iframe,table,slot,[onclick],[role=dialog]") && childrenOf(node).every(fits);
  };
  if (shadowOf(element) || !childrenOf(element).every(fits)) return false;
  const box = element.getBoundingClientRect();
  return length === 0 || box.width * box.height < (innerWidth * innerHeight) / 2 || window !== top;
}

/** It has no name, unless it read as one control until its menu opened: then it keeps that name, and so its ref.
 * @param {Element} element @param {string} role @returns {Known} */
function describeWrapper(element, role) {
  const former = latestWalk?.known.get(element)?.control.name;
  const name = former && shownText(element, isNativeField).startsWith(`${former} `) ? former : "";
  return { element, control: { id: 0, role, name }, aliases: name ? [name] : [] };
}

/** @param {Element} element */
function wrapsOneControl(element) {
  const inside = shadowOf(element) ?? element;
  const control = inside.querySelector("a[href],button,input,select,textarea,[role=combobox]");
  if (!control) return false;
  // A select widget may keep its value in a hidden field, ahead of the one that a person uses.
  if (control.matches("[type=hidden]") && inside.querySelector(":scope > [role=combobox]")?.checkVisibility())
    return true;
  const isWidget = inside !== element || ariaRole(control) === "combobox";
  return isWidget || tidy(element.textContent).length <= tidy(control.textContent).length + 2;
}

/** In a list with a roving tabindex, Tab reaches one item and the arrow keys reach its like. The holder's listener
 * serves them all, so each counts as listening. @param {Element} holder */
function noteRovingItems(holder) {
  if (!holder.firstElementChild) return;
  const resting = [...holder.querySelectorAll(`[tabindex="-1"]${ROVING_ITEM_CSS}`)];
  if (!resting.length) return;
  /** @param {Element} item */
  const kindOf = (item) => `${item.localName}.${item.classList[0] ?? ""}`;
  const byKind = Map.groupBy(resting, kindOf);
  for (const stop of [...holder.querySelectorAll('[tabindex="0"]')].slice(0, MOST_TAB_STOPS)) {
    const kin = byKind.get(kindOf(stop)) ?? [];
    let above = kin.map((item) => item.parentElement);
    let list = stop.parentElement;
    for (let level = 0; list && kin.length && level < DEEPEST_IN_ITEM; level++) {
      const items = kin.filter((_, i) => above[i] === list);
      if (items.length) {
        // Where Tab stops more than once, nothing roves.
        const stops = [...list.querySelectorAll('[tabindex="0"]')].filter((other) => kindOf(other) === kindOf(stop));
        if (stops.length === 1) for (const item of [stop, ...items]) listening.add(item);
        break;
      }
      if (list === holder) break;
      above = above.map((step) => step?.parentElement ?? null);
      list = list.parentElement;
    }
  }
}
