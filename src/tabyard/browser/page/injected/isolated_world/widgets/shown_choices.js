// What a custom select shows as chosen. Its input is often only a search box, with the choice drawn beside it.

import { ariaRole, FIELD_CSS, isNativeField, valueOf } from "../controls.js";
import { cleanText, isWithin, nearest, parentOf, referencedBy } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { isShown, shownLines } from "../element_visibility.js";
import { masked } from "../masked_text.js";
import { currentWalk } from "../walk_cache.js";

const MAX_LEVELS = 4;
const MAX_TEXTS = 300;
const NO_CHOICE_CSS = "label,legend,[role=alert],[role=status],[role=log],[role=menu],[role=tooltip]";
// A wrapper of the whole widget may have a class such as "has-placeholder", so only the innermost elements count.
const PLACEHOLDER_CSS = ":is([class*=placeholder i],[id*=placeholder i],[data-placeholder]):not(:has(input,div))";

/** The field's own `value`; the lines in its `widget`, and in the widget's drawn `frame`; and the texts `nearby`.
 * Labels, hints and the list of options are left out. @param {number} id */
export function shownChoices(id) {
  const { controls, texts } = currentWalk();
  const field = elementOf(id);
  const aside = ["aria-controls", "aria-owns", "aria-labelledby", "aria-describedby"]
    .flatMap((name) => referencedBy(field, name))
    .filter((other) => !isWithin(field, other));
  const isOpen = nearest(field, (step) => step.hasAttribute("aria-expanded"))?.getAttribute("aria-expanded") === "true";
  /** Chips may be options of a listbox too, but then they are selected. @param {Element} inner */
  const isOffer = (inner) => ariaRole(inner) === "option" && (isOpen || inner.getAttribute("aria-selected") !== "true");
  /** @param {Element} inner */
  const skip = (inner) =>
    inner === field ||
    isNativeField(inner) ||
    (!isWithin(field, inner) &&
      (aside.includes(inner) || isOffer(inner) || inner.matches(`${NO_CHOICE_CSS},${PLACEHOLDER_CSS}`)));
  const wrappers = [];
  for (let step = parentOf(field); step && wrappers.length < MAX_LEVELS; step = parentOf(step)) wrappers.push(step);
  /** @param {Element} wrapper */
  const isShared = (wrapper) =>
    wrapper.matches("body,form,main,dialog,[role=dialog],tr,[role=row]") ||
    [...wrapper.querySelectorAll(FIELD_CSS)].some(
      (other) =>
        controls.has(other) && !controls.get(other)?.isRegion && !isWithin(other, field) && !isWithin(field, other),
    );
  const end = wrappers.findIndex(isShared);
  const own = end < 0 ? wrappers : wrappers.slice(0, end);
  const frame = [field, ...own].find((step) => parseFloat(getComputedStyle(step).borderBottomWidth) > 0);
  /** @param {Element | undefined} box */
  const linesOf = (box) =>
    box && box !== field
      ? shownLines(box, skip, 4000)
          .map(cleanText)
          .filter((line) => /[\p{L}\p{N}]/u.test(line))
      : [];
  const outermost = wrappers.at(-1) ?? field;
  return {
    shown: isShown(field),
    // The chips of some widgets are in a listbox, which is no part of a value.
    value: masked(valueOf(field)) || (isNativeField(field) ? "" : shownLines(field, skip, 4000).join(" ")),
    widget: linesOf(own.at(-1)),
    frame: linesOf(frame),
    nearby: texts
      .filter(({ element }) => isWithin(element, outermost) && !nearest(element, skip))
      .slice(0, MAX_TEXTS)
      .map(({ text }) => cleanText(text)),
  };
}
