// Detection of elements that react to clicks without having a role.

import { attributeText } from "./accessible_names.js";
import { classOf } from "./captions.js";
import { chunkAround, dropChunk } from "./chunk_store.js";
import { ariaRole, clickListeners, CONTROL_CSS, controlRole, describeControl, isNativeField } from "./controls.js";
import { childrenOf, cleanText, hasWords, NEVER_DRAWN, parentOf, shadowOf, tagOf } from "./dom.js";
import { isUnseenToggle } from "./drawn_toggles.js";
import { hasShownBox, shownText } from "./element_visibility.js";
import { isLigature } from "./icon_names.js";
import { latestWalk, walkedVisibility } from "./walk_cache.js";

const MAX_CLICKABLE_TEXT = 160;
const MAX_CLICKABLE_NODES = 60;
// Grid cells use a roving tabindex too, but are read as a table.
const ROVING_ITEM_CSS = ":is(:not([role],td,th,a[href],button,input,select,textarea),[role=listitem],[role=row])";
const MAX_TAB_STOPS = 100;
const MAX_ITEM_DEPTH = 4;
const HANDLE_CURSOR = /^(?:grab|grabbing|move|all-scroll|\w+-resize)$/;
const HANDLE_TAG = /^(?:div|span|i|svg|img|a|hr|circle|rect)$|-/;
const MAX_HANDLE_PX = 48;
const CLEAR_CLASS = /(?:^|[\s_-])clear(?:[-_]?(?:icon|btn|button|indicator|all))?(?:\s|$)/i;
const SET_APART_CLASS = /(?:^|[\s_-])(?:active|selected|current|disabled)(?:\s|$)/;

/** @param {Element} element @param {string} tag @param {WalkContext} context @param {WalkContext} parentContext */
export function looksClickable(element, tag, context, parentContext) {
  if (tag === "body" || tag === "html" || tag === "iframe") return false;
  if ((!context.pointer || parentContext.inControl) && HANDLE_TAG.test(tag) && isHandle(element)) return true;
  const classes = classOf(element);
  if (classes && context.pointer && isClearIcon(element, classes)) return true;
  if (parentContext.inControl || parentContext.label) return false;
  if (classes && !context.pointer && SET_APART_CLASS.test(classes) && hasClickableTwin(element)) return true;
  if (element instanceof HTMLLabelElement && (element.control || element.id || !context.pointer)) return false;
  return (
    (context.pointer && !parentContext.pointer) ||
    clickListeners.has(element) ||
    element.hasAttribute("onclick") ||
    element.getAttribute("draggable") === "true"
  );
}

/** @param {Element} element */
const showsNoWords = (element) =>
  !hasWords(element.textContent ?? "") || isLigature(element.firstElementChild ?? element);

/** Whether an element is a splitter, a column's edge or a grip: small, wordless, and with a cursor that says "drag".
 * @param {Element} element */
function isHandle(element) {
  // This is asked of nearly every element, so the cheapest tests come first.
  const first = element.firstChild;
  if (first instanceof Text ? first.length > 20 && first === element.lastChild : element.childElementCount > 6)
    return false;
  const visibility = walkedVisibility.get(element);
  const cursor = visibility?.style?.cursor ?? "auto";
  if (cursor === "auto" || cursor === "pointer") return cursor === "auto" && !first && isSplitter(element);
  if (!HANDLE_CURSOR.test(cursor) || visibility?.parent?.style?.cursor === cursor) return false;
  const isSmall = Math.min(element.clientWidth, element.clientHeight) <= MAX_HANDLE_PX;
  return isSmall && showsNoWords(element) && !element.querySelector(CONTROL_CSS);
}

/** @param {Element} element */
const isSplitter = (element) => element.hasAttribute("aria-valuenow") && ariaRole(element) === "separator";

/** A handle as a control; null if the element is none. @param {Element} element @returns {ControlEntry | null} */
export function describeHandle(element) {
  if (!isHandle(element)) return null;
  const stated = attributeText(element, "aria-label") || attributeText(element, "title");
  const resizes = getComputedStyle(element).cursor.endsWith("resize") || isSplitter(element);
  const name = stated || (resizes ? "resize" : "grip");
  return {
    element,
    control: { id: 0, role: "draggable", name, caption: "", guessed: !stated || undefined },
    aliases: [name],
  };
}

/** Whether an element is the cross that empties a select. @param {Element} element @param {string} classes */
const isClearIcon = (element, classes) =>
  CLEAR_CLASS.test(classes) &&
  showsNoWords(element) &&
  element.clientWidth <= MAX_HANDLE_PX &&
  !element.querySelector(CONTROL_CSS) &&
  !parentOf(element)?.closest("button,a,[role=button]");

/** Lists the clear icons inside selects, whose content is otherwise only read as their value. @param {Walk} walk */
export function addClearIcons(walk) {
  for (const { element, control } of [...walk.controls.values()]) {
    if (control.role !== "combobox" || !element.firstElementChild) continue;
    const icon = [...element.querySelectorAll("[class*=clear i],[aria-label^=clear i]")].find(hasShownBox);
    if (!icon || walk.controls.has(icon) || !showsNoWords(icon)) continue;
    const holder = walk.lines
      .flatMap((line) => [line, ...(line.cells ?? [])])
      .find(({ parts }) => parts.includes(control));
    const entry = describeControl(icon, controlRole(icon) ?? "clickable", "", false);
    holder?.parts.splice(holder.parts.indexOf(control) + 1, 0, " ", entry.control);
    walk.controls.set(icon, entry);
  }
}

/** Whether an option that has lost its pointer cursor, being chosen or disabled, stands beside one that has it.
 * @param {Element} element */
function hasClickableTwin(element) {
  return [element.previousElementSibling, element.nextElementSibling].some(
    (other) =>
      other &&
      tagOf(other) === tagOf(element) &&
      !controlRole(other) &&
      [...other.classList].every((name) => element.classList.contains(name)) &&
      getComputedStyle(other).cursor === "pointer",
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
    if (NEVER_DRAWN.has(tagOf(node))) return true;
    // What draws a hidden checkbox is the control.
    if (node instanceof HTMLInputElement && isUnseenToggle(node)) return true;
    const isActive = controlRole(node) || clickListeners.has(node);
    return !isActive && !node.matches("iframe,table,[onclick],[role=dialog]") && childrenOf(node).every(fits);
  };
  if (!childrenOf(element).every(fits)) return false;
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

/** @param {Element} element */
export function noteClickListener(element) {
  if (!clickListeners.has(element)) dropChunk(chunkAround(element));
  clickListeners.add(element);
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
        if (stops.length === 1) [stop, ...items].forEach(noteClickListener);
        break;
      }
      if (list === holder) break;
      above = above.map((step) => step?.parentElement ?? null);
      list = list.parentElement;
    }
  }
}
