// Which boxes a custom select has opened. They may be anywhere in the page, and nothing need point to them.

import { focusedElement, isWithin, nearest, parentOf, referencedBy } from "../dom.js";
import { holdersOfContent, isInTopLayer } from "../element_visibility.js";
import { textBeforeOpening } from "../form_fields.js";
import { currentWalk } from "../walk_cache.js";
import { gapBetween } from "./neighbours.js";
import { INLINE_LIST_CSS, isPressable, ITEM_CSS, TREE_ITEM_CSS } from "./option_list.js";

const MESSAGE_CSS = "[role=alert],[role=status],[role=tooltip],[role=log]";
const NEAR_PX = 40;

/** What is known of the select that is being filled: the elements with text that were shown when it was last closed,
 * the boxes that it has opened, and where the focus was at first.
 * @type {{start: Set<Element> | null, closed: Set<Element>, opened: Set<Element>, focused: Element | null}} */
const history = { start: null, closed: new Set(), opened: new Set(), focused: null };

/** @param {Element} element */
const floats = (element) => /absolute|fixed/.test(getComputedStyle(element).position) || isInTopLayer(element);

/** Some libraries call every popup a tooltip. @param {Element} element */
const isMessage = (element) =>
  element.closest(MESSAGE_CSS) && !element.closest(`${ITEM_CSS},[role=listbox]`) && !nearest(element, isPressable);

/** The outermost positioned box around an element that does not hold the field.
 * @param {Element} element @param {Element} field @param {Map<Element, Element | null>} known
 * @returns {Element | null} */
function floatAround(element, field, known) {
  const parent = parentOf(element);
  if (!known.has(element)) {
    const isApart = parent && !isWithin(field, element);
    known.set(element, isApart ? (floatAround(parent, field, known) ?? (floats(element) ? element : null)) : null);
  }
  return known.get(element) ?? null;
}

/** @param {Element} element @param {DOMRect} box */
const isNear = (element, box) => gapBetween(element.getBoundingClientRect(), box) <= NEAR_PX;

/** Whether all of an element lies in the field's box, as a placeholder does. @param {Element} element @param {DOMRect} box */
function liesIn(element, box) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && top >= box.top - NEAR_PX / 2 && bottom <= box.bottom + 2;
}

/** The list in the page's flow that a new text may be a part of: one with a role, or else all that is new around it.
 * @param {Element} element @param {Element} frame @param {() => Set<Element>} oldHolders */
function listInFlow(element, frame, oldHolders) {
  const list = element.closest("[role=listbox],[role=menu]");
  // The chips of some selects are a listbox too.
  const areChips =
    list &&
    isWithin(list, frame) &&
    list.querySelector("[role=option]") &&
    !list.querySelector("[role=option]:not([aria-selected=true])");
  if (list || isWithin(element, frame)) return areChips ? null : list;
  /** @param {Element | null} step */
  const isOld = (step) => !step || isWithin(frame, step) || oldHolders().has(step);
  return nearest(element, (step) => isOld(parentOf(step)));
}

/** The visible elements with text, by the box around them that may be a popup.
 * @param {Element} field @param {Element} frame @param {Element[]} owned @param {boolean} onlyNew */
function candidates(field, frame, owned, onlyNew) {
  const walk = currentWalk();
  /** @type {Map<Element, Element | null>} */
  const floating = new Map();
  /** @type {Set<Element> | undefined} */
  let holders;
  const oldTexts = () => walk.texts.filter(({ element }) => history.closed.has(element));
  const oldHolders = () => (holders ??= holdersOfContent({ ...walk, controls: new Map(), texts: oldTexts() }));
  /** @type {Map<Element, Element[]>} */
  const found = new Map();
  for (const { element } of walk.texts) {
    const isNew = !history.closed.has(element);
    if ((onlyNew && !isNew) || isMessage(element)) continue;
    const own = owned.find((list) => isWithin(element, list));
    // The rows of a virtual list are positioned too.
    const float = floatAround(own ?? element.closest("[role=listbox]") ?? element, field, floating);
    const holder = float ?? own ?? (isNew ? listInFlow(element, frame, oldHolders) : null);
    if (holder && !found.get(holder)?.push(element)) found.set(holder, [element]);
  }
  // A list may have only its search box until something is typed.
  const focused = focusedElement();
  const isSearchBox = focused && focused !== history.focused && focused.matches("input") && walk.controls.has(focused);
  const float = isSearchBox && floatAround(focused, field, floating);
  if (float && !found.has(float)) found.set(float, [focused]);
  return found;
}

/** The boxes that hold a select's options now. What a choice brings, such as a dialog that asks for consent, is none of
 * them, so a new box counts only where one `isExpected`.
 * @param {Element} field @param {Element} frame @param {Element} widget @param {boolean} isExpected */
export function popupsOf(field, frame, widget, isExpected) {
  if (field.matches(INLINE_LIST_CSS)) return [field];
  if (history.start !== textBeforeOpening)
    Object.assign(history, {
      start: textBeforeOpening,
      closed: textBeforeOpening,
      opened: new Set(),
      focused: focusedElement(),
    });
  const { texts, modal } = currentWalk();
  const combobox = nearest(field, (step) => step.hasAttribute("aria-expanded") && isWithin(step, widget)) ?? field;
  const owned = [field, combobox]
    .flatMap((owner) => [...referencedBy(owner, "aria-controls"), ...referencedBy(owner, "aria-owns")])
    .filter((list) => !isWithin(field, list));
  const isExpanded = combobox.getAttribute("aria-expanded") === "true";
  const box = frame.getBoundingClientRect();
  /** @type {Element[]} */
  const popups = [];
  for (const [holder, inner] of candidates(field, frame, owned, !isExpanded && !owned.length)) {
    const isOwn = history.opened.has(holder) || owned.some((list) => isWithin(list, holder));
    const isNew = inner.every((element) => !history.closed.has(element));
    const isList = inner.some((element) => element.closest(`${ITEM_CSS},${TREE_ITEM_CSS}`));
    const isModal = modal && (isWithin(modal, holder) || isWithin(holder, modal));
    const neighbours = [box, ...popups.map((popup) => popup.getBoundingClientRect())];
    const isBeside = neighbours.some((other) => isNear(holder, other) || isNear(inner[0], other));
    const isPlaceholder = holder.matches("label") || (floats(holder) && isWithin(holder, frame) && liesIn(holder, box));
    // A single new line in the flow is more likely a hint.
    const isHint = !floats(holder) && !isList && inner.length < 2 && !nearest(inner[0], isPressable);
    const isBrought = isNew ? isList || isModal || isBeside : isExpanded && isList && isBeside;
    if (isOwn || (isExpected && isBrought && !isPlaceholder && !isHint)) popups.push(holder);
  }
  for (const popup of popups) history.opened.add(popup);
  if (!popups.length && !isExpanded) history.closed = new Set(texts.map(({ element }) => element));
  return popups;
}
