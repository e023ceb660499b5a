// The closed part of a custom select: its drawn box, the choice or chips that it shows, and its clear button.
// Its input is often only a search box, with the choice drawn beside it.

import { ariaRole, controlRole, FIELD_CSS, isNativeField, valueOf } from "../controls.js";
import { cleanText, hasWords, isWithin, nearest, parentOf, queryDeep, referencedBy, tagOf } from "../dom.js";
import { isShown, shownLines, shownText } from "../element_visibility.js";
import { MASK, masked } from "../masked_text.js";
import { currentWalk } from "../walk_cache.js";

const MAX_LEVELS = 8;
const MAX_PARTS = 1500;
const SAME_SIZE_PX = 4;
const NO_CHOICE_CSS = "label,legend,[role=alert],[role=status],[role=log],[role=menu],[role=tooltip]";
// A wrapper of the whole widget may have a class such as "has-placeholder", so only the innermost elements count.
const PLACEHOLDER_CSS = ":is([class*=placeholder i],[id*=placeholder i],[data-placeholder]):not(:has(input,div))";
const NAMING_ATTRIBUTES = ["aria-label", "title", "class", "part", "name", "data-icon", "data-testid"];
const REMOVES = /remove|close|delete|clear|cancel|dismiss|deselect|reset|times|cross|\bx-?mark/i;
const CROSS = /^[×✕✖⨯x]$/i;

/** The words by which markup says what an element is for. @param {Element} element */
export const markupWords = (element) => NAMING_ATTRIBUTES.map((name) => element.getAttribute(name) ?? "").join(" ");

/** The ancestors of a field that hold no other field, from the innermost. @param {Element} field @param {Element[]} popups */
export function ownWrappers(field, popups = []) {
  const { controls } = currentWalk();
  /** @param {Element} other */
  const isOtherField = (other) =>
    controls.has(other) &&
    !controls.get(other)?.isRegion &&
    !isWithin(other, field) &&
    !isWithin(field, other) &&
    !isShadowedSelect(other) &&
    !popups.some((popup) => isWithin(other, popup));
  const wrappers = [];
  for (let step = parentOf(field); step && wrappers.length < MAX_LEVELS; step = parentOf(step)) {
    if (step.matches("body,form,main,dialog,[role=dialog],tr,[role=row]")) break;
    const others = [...step.querySelectorAll(FIELD_CSS)].filter(isOtherField);
    if (others.length && ariaRole(step) !== "combobox") break;
    wrappers.push(step);
  }
  return wrappers;
}

/** Whether a person cannot use this native select, since a custom one has taken its place. @param {Element} element */
export const isShadowedSelect = (element) =>
  element instanceof HTMLSelectElement && (!isShown(element) || getComputedStyle(element).pointerEvents === "none");

/** @param {CSSStyleDeclaration} style */
const hasEdge = (style) => parseFloat(style.borderBottomWidth) > 0 || /\d/.test(style.boxShadow ?? "");
/** @param {CSSStyleDeclaration} style */
const isFilled = (style) => /^(?!rgba\(.*, 0\)$)\w+\(/.test(style.backgroundColor ?? "");

/** Whether a wrapper is drawn as a field: by its own border or colour, or by a layer of its own size.
 * @param {Element} wrapper */
function isDrawnAsField(wrapper) {
  if (hasEdge(getComputedStyle(wrapper)) || isFilled(getComputedStyle(wrapper))) return true;
  const layers = [...wrapper.children].filter((child) => child.clientWidth >= wrapper.clientWidth - SAME_SIZE_PX);
  const styles = [...layers.map((layer) => getComputedStyle(layer)), getComputedStyle(wrapper, "::before")];
  return styles.some((style) => style.position === "absolute" && (hasEdge(style) || isFilled(style)));
}

/** The box that a person takes for the field. @param {Element} field @param {Element[]} wrappers */
export function drawnBoxOf(field, wrappers) {
  const isOwnFrame = hasEdge(getComputedStyle(field)) && field.clientWidth > 20;
  let frame = isOwnFrame ? field : wrappers.find((wrapper) => wrapper.clientWidth > 20 && isDrawnAsField(wrapper));
  if (!frame) return null;
  for (const wrapper of wrappers.slice(wrappers.indexOf(frame) + 1)) {
    const [inner, outer] = [frame, wrapper].map((box) => box.getBoundingClientRect());
    // A slot has no box.
    if (!outer.width) continue;
    if (outer.height > inner.height + SAME_SIZE_PX || outer.width > inner.width + SAME_SIZE_PX) break;
    frame = wrapper;
  }
  return frame;
}

/** Whether an element has no words of its own to show, as an icon has not. @param {Element} element */
function isIconLike(element) {
  const text = shownText(element, isNativeField);
  const isLigature = /^[a-z_]+$/.test(text) && /icon|symbol/i.test(getComputedStyle(element).fontFamily);
  return !hasWords(text) || CROSS.test(text) || isLigature;
}

/** @param {Element} element */
function saysRemove(element) {
  const text = cleanText(element.textContent);
  return REMOVES.test(markupWords(element)) || CROSS.test(text) || (text.length < 20 && REMOVES.test(text));
}

/** The outermost buttons and icons in a widget that may remove something.
 * @param {Element} holder @param {Element} field @param {(inner: Element) => boolean} isAside */
function removersIn(holder, field, isAside) {
  /** @type {Element[]} */
  const found = [];
  for (const element of queryDeep("*", holder).slice(0, MAX_PARTS)) {
    if (isWithin(field, element) || isNativeField(element) || found.some((outer) => outer.contains(element))) continue;
    if (controlRole(element) !== "button" && !saysRemove(element)) continue;
    if (element.checkVisibility() && isIconLike(element) && !nearest(element, isAside)) found.push(element);
  }
  return found;
}

/** Whether a widget's markup says that it takes several values. @param {Element} field */
const saysMultiple = (field) =>
  [field, ...ownWrappers(field)].some(
    (step) => step.hasAttribute("multiple") || /multi(ple|select|\b)|tags?-?input/i.test(markupWords(step)),
  );

/** @typedef {{element: Element, text: string, remover: Element | null}} Chip */

/** Tells the buttons of chips from those of the whole field.
 * @param {Element[]} removers @param {Element} field @param {Element} holder @param {(inner: Element) => boolean} skip */
function sortRemovers(removers, field, holder, skip) {
  /** @param {Element} box */
  const textOf = (box) => shownText(box, (inner) => skip(inner) || removers.includes(inner));
  /** @type {Map<Element, Chip>} */
  const chips = new Map();
  /** @type {Element[]} */
  const others = [];
  for (const remover of removers) {
    const box = nearest(parentOf(remover), (step) => step === holder || isWithin(field, step) || textOf(step));
    const isChip =
      box && box !== holder && !isWithin(field, box) && !spansField(box, holder) && !isCount(textOf(box), remover);
    if (!isChip) others.push(remover);
    else if (!chips.has(box) || saysRemove(remover)) chips.set(box, { element: box, text: textOf(box), remover });
  }
  if (!chips.size)
    for (const box of drawnChips(holder, field, textOf).filter(
      (each) => !others.some((remover) => isWithin(remover, each)),
    ))
      chips.set(box, { element: box, text: textOf(box), remover: null });
  return { chips: [...chips.values()], clearer: others.find(saysRemove) ?? null };
}

/** Whether a chip stands for several choices. @param {string} text @param {Element | null} remover */
const isCount = (text, remover) =>
  /^\+ ?\d+\W*$|^\d+ (\w+ )?(selected|more|others?)$/i.test(text) ||
  (/^\d+$/.test(text) && /\ball\b|selected/i.test(remover ? markupWords(remover) : ""));

/** The chips that have no button: the innermost boxes with a colour or a border of their own, and a text.
 * @param {Element} holder @param {Element} field @param {(box: Element) => string} textOf */
function drawnChips(holder, field, textOf) {
  const colour = getComputedStyle(holder).backgroundColor;
  /** @param {Element} box */
  const isChip = (box) => {
    const style = getComputedStyle(box);
    const isDrawn = (isFilled(style) && style.backgroundColor !== colour) || hasEdge(style);
    if (!isDrawn || isWithin(field, box) || style.position === "absolute" || spansField(box, holder)) return false;
    return (
      !box.closest("label,button") &&
      (parseFloat(style.borderTopLeftRadius) > 0 || saysMultiple(field)) &&
      hasWords(textOf(box)) &&
      !isCount(textOf(box), null)
    );
  };
  const boxes = isNativeField(holder) ? [] : queryDeep("*", holder).slice(0, MAX_PARTS).filter(isChip);
  return boxes.filter((box) => !boxes.some((inner) => inner !== box && box.contains(inner)));
}

/** Whether a box reaches across the field, as a single choice with its clear button does.
 * @param {Element} box @param {Element} holder */
const spansField = (box, holder) =>
  box.clientWidth > 0.9 * holder.clientWidth && !box.matches("li,[role=listitem]") && holder.clientHeight < 60;

/** What a select shows: the field's own `value`; the lines in its `widget` and in its drawn `frame`; its `chips`; and
 * the texts `nearby`. Labels, hints and the open list are left out. @param {Element} field @param {Element[]} popups */
export function readBox(field, popups) {
  const wrappers = ownWrappers(field, popups);
  const described = ["aria-labelledby", "aria-describedby"].flatMap((name) => referencedBy(field, name));
  /** A select may be named by its own value too. @param {Element} other */
  const isHint = (other) => !isWithin(field, other) && !isWithin(other, field);
  const aside = [...popups, ...described.filter(isHint)];
  /** @param {Element} inner */
  const isAside = (inner) => aside.includes(inner) && !isWithin(field, inner);
  /** @param {Element} inner */
  const isLabel = (inner) => /(^|[\s_-])(floating-?label|label-text)/i.test(inner.getAttribute("class") ?? "");
  /** The choice may be written into the placeholder's element, in the field's own colour. @param {Element} inner */
  const isPlaceholder = (inner) =>
    inner.matches(PLACEHOLDER_CSS) &&
    (getComputedStyle(inner).color !== getComputedStyle(field).color || Number(getComputedStyle(inner).opacity) < 1);
  /** @param {Element} inner */
  const skip = (inner) =>
    isNativeField(inner) ||
    (inner === field && /** @type {HTMLElement} */ (field).isContentEditable) ||
    (!isWithin(field, inner) &&
      (isAside(inner) || isLabel(inner) || inner.matches(NO_CHOICE_CSS) || isPlaceholder(inner)));
  const frame = drawnBoxOf(field, wrappers);
  const widget = wrappers.at(-1) ?? field;
  const isList = popups.includes(field);
  const removers = isList ? [] : removersIn(widget, field, isAside);
  const { chips: boxes, clearer } = sortRemovers(removers, field, frame ?? widget, skip);
  const chips = boxes.filter(({ element, remover }) => !isList && !nearest(element, isAside) && (remover || frame));
  /** @param {Element | null} box */
  const linesOf = (box) =>
    box && !isNativeField(box) && !isList
      ? shownLines(box, (inner) => skip(inner) || removers.includes(inner), 4000)
          .map(cleanText)
          .filter((line) => hasWords(line) || line.includes(MASK))
      : [];
  let around = field;
  for (let level = 0; level < 4; level++) around = parentOf(around) ?? around;
  const isTyped = isNativeField(field) || /** @type {HTMLElement} */ (field).isContentEditable;
  return {
    box: frame ?? (isTyped ? widget : field),
    chips,
    clearer,
    shown: {
      shown: isShown(field) || Boolean(frame && isShown(frame)),
      value: isTyped ? cleanText(masked(valueOf(field))) : linesOf(field).join(" "),
      widget: linesOf(widget),
      frame: linesOf(frame),
      chips: chips.map(({ text }) => text),
      nearby: currentWalk()
        .texts.filter(({ element }) => isWithin(element, around) && !nearest(element, skip))
        .slice(0, MAX_PARTS)
        .map(({ text }) => cleanText(text)),
    },
    isMultiple: saysMultiple(field),
    // A text field that may make a chip of what is typed is drawn without a border, or writes to a hidden twin.
    mayTakeTags:
      chips.length > 0 ||
      Boolean(frame && frame !== field && !hasEdge(getComputedStyle(field))) ||
      [field, ...wrappers].some((step) => /tag|chip|token|pill/i.test(`${tagOf(step)} ${markupWords(step)}`)) ||
      /\b(enter|comma|tags?)\b/i.test(field.getAttribute("placeholder") ?? ""),
  };
}
