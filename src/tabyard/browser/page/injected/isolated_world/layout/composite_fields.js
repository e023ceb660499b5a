// Fields that are made of several elements, none of which is the field: the sections of a date, a calendar, the
// thumbs of a slider, stars, swatches, a stepper. The element that holds the parts stands for the field.

import { labelsOf } from "../accessible_names.js";
import { controlRole, FIELD_CSS, isNativeField } from "../controls.js";
import { cleanText, isWithin, referencedBy, shorten } from "../dom.js";
import { choicesIn } from "../form_fields.js";
import { currentWalk } from "../walk_cache.js";
import { colourBoxesIn, isColourPanel, swatchesIn } from "../widgets/colours.js";
import { describeElement } from "../element_refs.js";
import { selectOfCaption } from "../widgets/select_fields.js";
import { calendarAround, calendarIn } from "../widgets/date_pickers.js";
import { sectionsIn, sectionsOf } from "../widgets/date_sections.js";
import { monthsIn } from "../widgets/month_names.js";
import { starsIn } from "../widgets/ratings.js";
import {
  buttonsIn,
  commonAncestor,
  elementsIn,
  isDrawn,
  labelsIn,
  submitsForm,
  TEXT_INPUT_CSS,
  textIn,
  wordsIn,
  wordsOn,
  wrappersOf,
} from "../widgets/shapes.js";
import { bareThumbsIn, THUMB_CSS, thumbsIn, thumbsOf, trackOf } from "../widgets/sliders.js";
import { stepperIn } from "../widgets/steppers.js";

const PICKER_WORDS = /\b(date|dates|time|datetime|calendar|datepicker|colou?r|datum|fecha)\b/;
const DATE_TEXT = /\d[-/.]\d\d?[-/.]\d|\d:\d\d|#[\da-f]{6}\b|\b(dd|mm|yyyy)[-/.](dd|mm|yyyy)\b/i;
const CHOICE_CSS = "input[type=radio],[role=radio],[role=listbox],[role=slider]";
// A larger part of the page is no one field.
const MAX_ELEMENTS = 1500;

/** What each holder was found to hold, and the caption that it was found by.
 * @type {WeakMap<Element, {shape: string, name: string}>} */
const composites = new WeakMap();

/** @param {Element} area */
const fieldsIn = (area) =>
  elementsIn(area).filter(
    (each) =>
      each.matches(FIELD_CSS) &&
      !each.matches("[aria-hidden=true]") &&
      (isDrawn(each) || currentWalk().controls.has(each)),
  );

/** Whether a button shows a date or a colour, or says that it opens a picker of them. @param {Element} button */
function looksLikePicker(button) {
  if (submitsForm(button) && !button.hasAttribute("aria-haspopup")) return false;
  const text = textIn(button);
  const showsDate = DATE_TEXT.test(text) || (/\d/.test(text) && monthsIn(text).length > 0);
  const showsColour = colourBoxesIn(button).some(({ element }) => element.matches("[style*=background]"));
  const isAction = /^(delete|remove|clear|save|send|confirm|cancel|book|pay|buy)\b/i.test(text);
  return !isAction && (showsDate || showsColour || PICKER_WORDS.test(wordsIn(button)));
}

/** The kind of composite field that is all that an element holds, or "". @param {Element} area */
function shapeIn(area) {
  const fields = fieldsIn(area);
  const holdsOnly = (/** @type {Element[]} */ parts) =>
    parts.length > 0 && fields.every((field) => parts.some((part) => isWithin(field, part) || isWithin(part, field)));
  const sets = sectionsIn(area);
  if (sets.length <= 2 && holdsOnly(sets.flat().map(({ element }) => element))) return "sections";
  const calendar = calendarIn(area);
  if (calendar && holdsOnly([calendar])) return "calendar";
  const hasOnlyChoices = fields.every((field) => field.matches(CHOICE_CSS));
  if (hasOnlyChoices && starsIn(area).length) return "rating";
  const thumbs = thumbsIn(area);
  if (holdsOnly(thumbs) && thumbsOf(thumbs[0]).length === thumbs.length) return "slider";
  if ((hasOnlyChoices && swatchesIn(area).length) || isColourPanel(area)) return "colour";
  if (fields.length) return "";
  if (stepperIn(area)) return "stepper";
  return bareThumbsIn(area).length ? "slider" : "";
}

/** The elements in which a caption's field may be, the nearest first. @param {Element} caption */
function areasOf(caption) {
  const areas = [caption];
  for (const step of [caption, ...wrappersOf(caption, caption.matches("h1,h2") ? 0 : 3)]) {
    if (step.matches("tbody,table,ul,ol") || step.querySelectorAll("*").length > MAX_ELEMENTS) break;
    // What comes before a caption belongs to another.
    const first = elementsIn(step).find((each) => each.matches(`${FIELD_CSS},button`) || isWithin(each, caption));
    if (step.matches("form") || !first || !isWithin(first, caption)) break;
    if (step !== caption) areas.push(step);
    if (step.nextElementSibling) areas.push(step.nextElementSibling);
  }
  return areas;
}

/** Whether the first thing in an area, after its caption, is the caption of something else.
 * @param {Element} area @param {Element} caption */
function hasOtherCaption(area, caption) {
  const first = labelsIn(area).find(({ element }) => !isWithin(element, caption));
  return Boolean(
    first?.element.matches("label,legend,h1,h2,h3,h4") &&
    /\p{L}{3}/u.test(first.text) &&
    !/^(day|month|year|hours?)$/i.test(first.text) &&
    !monthsIn(first.text).length,
  );
}

/** @param {Element} holder @param {string} shape @param {string} name */
function remember(holder, shape, name) {
  composites.set(holder, { shape, name: shorten(cleanText(name), 60) });
  return holder;
}

/** The composite field that a caption or a group stands for, or whose parts all have this one's name.
 * @param {Element} element @returns {Element | null} */
export function compositeFieldOf(element) {
  if (composites.has(element)) return element;
  const { controls } = currentWalk();
  const entry = controls.get(element);
  if (element.matches(THUMB_CSS)) {
    const thumbs = thumbsOf(element);
    const areTwins =
      thumbs.length > 1 && thumbs.every((thumb) => controls.get(thumb)?.control.name === entry?.control.name);
    return areTwins ? remember(commonAncestor(thumbs), "slider", entry?.control.name ?? "") : null;
  }
  const own = entry && element.matches("input,[role=spinbutton]") ? sectionsOf(element).flat() : [];
  // The month and the year of a card stay two inputs, each of which may take a secret.
  if (entry && own.some((each) => each.unit === "day" || each.element.matches("[role=spinbutton]"))) {
    const holder = wrappersOf(element, 5)
      .map((wrapper) =>
        sectionsIn(wrapper)
          .flat()
          .map((each) => each.element),
      )
      .findLast(
        (parts) => parts.length && parts.every((part) => controls.get(part)?.control.name === entry.control.name),
      );
    return holder ? remember(commonAncestor(holder), "sections", entry.control.name) : null;
  }
  const isGroup = entry?.isRegion || entry?.control.role === "clickable";
  if ((element.matches(FIELD_CSS) || entry) && !isGroup) return null;
  const labelled = element.closest("label")?.control;
  if (labelled && controls.has(labelled)) return null;
  const name = entry?.control.name || textIn(element);
  for (const area of entry ? [element] : areasOf(element)) {
    const size = area.querySelectorAll("*").length;
    if (size > MAX_ELEMENTS || (!entry && area !== element && hasOtherCaption(area, element))) break;
    const shape = shapeIn(area);
    const [thumb, other] = shape === "slider" ? thumbsIn(area) : [];
    if (thumb && !other && controls.has(thumb)) return thumb;
    if (shape) {
      // A group that stood for itself would rank below its parts, whose names may repeat its own.
      const parts =
        shape === "sections" && area === element
          ? commonAncestor(
              sectionsIn(area)
                .flat()
                .map((each) => each.element),
            )
          : area;
      return remember(parts, shape, name);
    }
    const fields = fieldsIn(area);
    if (
      fields.length === 2 &&
      fields.every((each) => each.matches(TEXT_INPUT_CSS) && !labelsOf(each).length && PICKER_WORDS.test(wordsOn(each)))
    )
      return fields[0];
    const buttons = buttonsIn(area).filter((each) => !isWithin(each, element) && !isWithin(element, each));
    const isBare = buttons.length === 1 && controls.get(buttons[0])?.control.role === "clickable";
    const isOpener =
      !fields.length && (isBare || (buttons.length && buttons.length <= 2 && looksLikePicker(buttons[0])));
    if (isOpener) return selectOfCaption(element, labelled ?? null) ? null : buttons[0];
    // A stepper's first button may be the caption's own neighbour.
    const row = element.parentElement;
    if (!fields.length && buttons.length && row && shapeIn(row) === "stepper") return remember(row, "stepper", name);
    if (fields.length || buttons.length) break;
  }
  return null;
}

/** The kind of field for a holder of parts, or for one part. Otherwise "". @param {Element} element */
export function compositeKind(element) {
  const shape = composites.get(element)?.shape;
  if (shape === "rating" || shape === "colour") return choicesIn(element).length ? "group" : "composite";
  if (shape) return "composite";
  // An input that is no larger than a thumb is not the slider that is drawn, which may take only keys and the pointer.
  if (element.matches("input[type=range]") && trackOf(element) !== element && element.checkVisibility())
    return "slider";
  return element.matches("[role=spinbutton]:not(input)") && sectionsOf(element).length ? "composite" : "";
}

/** Whether a button that is no other kind of field may open a picker. @param {Element} element */
export function isPickerButton(element) {
  if (controlRole(element) !== "button") return false;
  const isLabelled = labelsOf(element).length + referencedBy(element, "aria-labelledby").length > 0;
  return looksLikePicker(element) || (isLabelled && !submitsForm(element));
}

/** What Python needs to know of a picker, beyond what every field has.
 * @param {Element} element @param {Element} given the element that the selector named */
export function compositeFacts(element, given) {
  const isSlider = composites.get(element)?.shape === "slider" || element.matches(THUMB_CSS);
  const isPickerInput =
    isNativeField(element) &&
    !element.matches("[aria-autocomplete=list],[aria-haspopup=listbox]") &&
    (element.matches("[aria-haspopup=dialog],[aria-haspopup=grid]") ||
      DATE_TEXT.test(`${element.value} ${element.getAttribute("placeholder")}`));
  return {
    shape: composites.get(element)?.shape ?? "",
    caption: composites.get(element)?.name ?? "",
    thumb: isSlider ? thumbsOf(element).findIndex((thumb) => isWithin(thumb, given) && given.matches(THUMB_CSS)) : -1,
    isPickerInput,
    hasOptions:
      !isPickerInput &&
      element.matches("[role=listbox],[aria-haspopup=listbox]") &&
      !composites.has(element) &&
      !calendarAround(element),
    section: given !== element && given.matches("input,[role=spinbutton]") ? describeElement(given) : null,
    ...(composites.has(element) ? { names: [composites.get(element)?.name] } : {}),
    // Its popup is a calendar, in which no option is to be looked for.
    ...(isPickerInput ? { suggests: false } : {}),
  };
}
