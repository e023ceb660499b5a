// Detection of elements that react to clicks without having a role.

import { ariaRole, clickListeners, controlRole, isNativeField } from "./controls.js";
import { childrenOf, cleanText, shadowOf, tagOf } from "./dom.js";
import { shownText } from "./element_visibility.js";
import { latestWalk } from "./walk_cache.js";

const MAX_CLICKABLE_TEXT = 160;
const MAX_CLICKABLE_NODES = 60;
// Grid cells use a roving tabindex too, but are read as a table.
const ROVING_ITEM_CSS = ":is(:not([role],td,th,a[href],button,input,select,textarea),[role=listitem],[role=row])";
const MAX_TAB_STOPS = 100;
const MAX_ITEM_DEPTH = 4;

/** @param {Element} element @param {string} tag @param {WalkContext} context @param {WalkContext} parentContext */
export function looksClickable(element, tag, context, parentContext) {
  if (parentContext.inControl || parentContext.label || tag === "body" || tag === "html" || tag === "iframe")
    return false;
  if (element instanceof HTMLLabelElement && (element.control || element.id || !context.pointer)) return false;
  return (
    (context.pointer && !parentContext.pointer) ||
    clickListeners.has(element) ||
    element.hasAttribute("onclick") ||
    element.getAttribute("draggable") === "true"
  );
}

/** @param {Element} element */
export function holdsSimilarItems(element) {
  const first = element.firstElementChild;
  const second = first?.nextElementSibling;
  if (!first || !second || tagOf(first) !== tagOf(second) || !first.textContent?.trim() || !second.textContent?.trim())
    return false;
  const alike = first.classList[0] === second.classList[0];
  return alike && (tagOf(first) === "li" || first.classList.length > 0 || element.childElementCount > 3);
}

/** Whether the element is small and holds no controls, so that it can be listed as one control.
 * With `mayOpen` it looks like a control, so a closed menu inside it does not count. @param {Element} element */
export function isSmallAndPassive(element, mayOpen = false) {
  let length = 0;
  let seen = 0;
  /** @param {Node} node @returns {boolean} */
  const fits = (node) => {
    if (++seen > MAX_CLICKABLE_NODES) return false;
    if (node instanceof Text) return (length += cleanText(node.data).length) <= MAX_CLICKABLE_TEXT;
    if (!(node instanceof Element) || (mayOpen && node.firstChild && getComputedStyle(node).display === "none"))
      return true;
    const isActive = controlRole(node) || clickListeners.has(node) || shadowOf(node);
    return !isActive && !node.matches("iframe,table,slot,[onclick],[role=dialog]") && childrenOf(node).every(fits);
  };
  if (shadowOf(element) || !childrenOf(element).every(fits)) return false;
  const box = element.getBoundingClientRect();
  return length === 0 || box.width * box.height < (innerWidth * innerHeight) / 2 || window !== top;
}

/** A clickable element whose content is listed separately. It has no name, unless it was listed as one control until
 * its menu opened: then it keeps that name, and so its ref.
 * @param {Element} element @param {string} role @returns {ControlEntry} */
export function describeWrapper(element, role) {
  const former = latestWalk?.controls.get(element)?.control.name;
  const name = former && shownText(element, isNativeField).startsWith(`${former} `) ? former : "";
  return { element, control: { id: 0, role, name }, aliases: name ? [name] : [] };
}

/** @param {Element} element */
export function wrapsOneControl(element) {
  const inside = shadowOf(element) ?? element;
  const control = inside.querySelector("a[href],button,input,select,textarea,[role=combobox]");
  if (!control) return false;
  // A select widget may keep its value in a hidden field, ahead of the one that a person uses.
  if (control.matches("[type=hidden]") && inside.querySelector(":scope > [role=combobox]")?.checkVisibility())
    return true;
  const isWidget = inside !== element || ariaRole(control) === "combobox";
  return isWidget || cleanText(element.textContent).length <= cleanText(control.textContent).length + 2;
}

/** Marks the items of a list with a roving tabindex as clickable. Tab reaches one item and the arrow keys reach the
 * others, and the holder's listener serves them all. @param {Element} holder */
export function noteRovingItems(holder) {
  if (!holder.firstElementChild) return;
  const resting = [...holder.querySelectorAll(`[tabindex="-1"]${ROVING_ITEM_CSS}`)];
  if (!resting.length) return;
  /** @param {Element} item */
  const kindOf = (item) => `${item.localName}.${item.classList[0] ?? ""}`;
  const byKind = Map.groupBy(resting, kindOf);
  for (const stop of [...holder.querySelectorAll('[tabindex="0"]')].slice(0, MAX_TAB_STOPS)) {
    const kin = byKind.get(kindOf(stop)) ?? [];
    let above = kin.map((item) => item.parentElement);
    let list = stop.parentElement;
    for (let level = 0; list && kin.length && level < MAX_ITEM_DEPTH; level++) {
      const items = kin.filter((_, i) => above[i] === list);
      if (items.length) {
        // A list with several tab stops has no roving tabindex.
        const stops = [...list.querySelectorAll('[tabindex="0"]')].filter((other) => kindOf(other) === kindOf(stop));
        if (stops.length === 1) for (const item of [stop, ...items]) clickListeners.add(item);
        break;
      }
      if (list === holder) break;
      above = above.map((step) => step?.parentElement ?? null);
      list = list.parentElement;
    }
  }
}
