// The popup of a date, time or colour field: what has appeared since the field was first touched.

import { FIELD_CSS } from "../controls.js";
import { focusedElement, isWithin, nearest, parentOf } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { dayGridsIn } from "./calendar_views.js";
import { swatchesIn } from "./colours.js";
import { monthNamed } from "./month_names.js";
import { gapBetween } from "./neighbours.js";
import { pressOutside } from "./outside_press.js";
import {
  boxOf,
  buttonsIn,
  centreOf,
  elementsIn,
  isDrawn,
  isOff,
  labelsIn,
  submitsForm,
  TEXT_INPUT_CSS,
  textIn,
  watchFor,
  wordsIn,
  wordsOn,
  wrappersOf,
} from "./shapes.js";

const DIALOG_CSS = "dialog,[role=dialog],[role=alertdialog],[aria-modal=true]";
const CONFIRMS =
  /^(ok(ay)?|apply|done|confirm|set|select|choose|save|übernehmen|anwenden|fertig|bestätigen|valider|appliquer|confirmer|aceptar|aplicar|confirmar|conferma|applica|toepassen|применить|ок|готово|确 ?定|確 ?定|決 ?定|확인)( (dates?|time|range|time range|colou?r))?$/i;
export const CLEARS = /\b(clear(able)?|reset|löschen|effacer|borrar|limpiar)\b/;
const CANCELS = /\b(cancel|clear|now|today)\b/;
const NEAR_PX = 40;
const MIN_CELLS = 6;

/** @type {WeakSet<Element>} */
let drawnBefore = new WeakSet();
/** The part of the page that holds a picker which is always shown. @type {Element | null} */
let inlinePicker = null;

/** The layer that lifts an element above the field's part of the page. @param {Element} element @param {Element} field */
export function floatingLayerOf(element, field) {
  let layer = null;
  for (let step = /** @type {Element | null} */ (element); step && !isWithin(field, step); step = parentOf(step))
    if (/absolute|fixed/.test(getComputedStyle(step).position)) layer = step;
  return layer;
}

/** Notes what is drawn now. A calendar that an earlier click on the field has opened counts as its popup.
 * @param {Element} field @param {Element | null} inline */
export function notePage(field, inline) {
  inlinePicker = inline;
  const drawn = elementsIn(document.body).filter(isDrawn);
  drawnBefore = new WeakSet(drawn);
  const focused = focusedElement();
  if (inline || focused === document.body) return;
  for (const { cells } of dayGridsIn(document.body)) {
    const layer = floatingLayerOf(cells[0], field);
    const content = layer && elementsIn(layer).filter(isDrawn);
    const isInUse = layer && (isWithin(focused, field) || isWithin(focused, layer));
    if (content && isInUse && gapBetween(boxOf(content[0]), boxOf(field)) < NEAR_PX)
      for (const each of content) drawnBefore.delete(each);
  }
}

/** Whether an element holds what a picker does, and is no toast or tooltip. @param {Element} root */
function holdsPicker(root) {
  const cells = labelsIn(root).filter(({ text }) => /^\d/.test(text) || monthNamed(text));
  // A clock may be two numbers, each with a button above and below.
  const isClock = cells.length >= 2 && buttonsIn(root).length >= 2 * cells.length;
  if (cells.length >= MIN_CELLS || isClock || swatchesIn(root).length) return true;
  return elementsIn(root).some((each) => each.matches(`${TEXT_INPUT_CSS},input[type=time],[role=spinbutton]`));
}

/** The outermost elements that have appeared. @param {Element} field */
function newLayers(field) {
  const fresh = new Set(
    elementsIn(document.body).filter((each) => !drawnBefore.has(each) && isDrawn(each) && !isWithin(field, each)),
  );
  return [...fresh].filter((each) => !nearest(parentOf(each), (step) => fresh.has(step)));
}

/** @param {Element} field */
export function popupsOf(field) {
  return newLayers(field)
    .filter((layer) => !inlinePicker || !isWithin(layer, inlinePicker))
    .filter((layer) => (floatingLayerOf(layer, field) ? holdsPicker(layer) : dayGridsIn(layer).length));
}

/** Where the field's calendar, clock or colours are. @param {Element} field */
export const pickersOf = (field) => [...(inlinePicker ? [inlinePicker] : []), ...popupsOf(field)];

/** @param {number} id @param {boolean} isOpen @param {number} ms @returns {Promise<boolean>} whether it came to be so */
export const awaitPopup = (id, isOpen, ms) => watchFor(ms, () => popupsOf(elementOf(id)).length > 0 === isOpen);

/** The buttons that may be a picker's own. Beside a picker that is always shown, the page's own Save may stand, so
 * there it must be plainly one of a pair with Cancel. @param {Element} picker @param {Element} field */
function ownButtons(picker, field) {
  const buttons = buttonsIn(picker).filter(
    (button) =>
      !submitsForm(button) || !isWithin(field, /** @type {Element} */ (button.closest("form") ?? document.body)),
  );
  if (picker !== inlinePicker) return buttons;
  const hasCancel = buttons.some((button) => CANCELS.test(wordsIn(button)));
  return hasCancel ? buttons.filter((button) => /^(ok|done|apply|set)$/i.test(textIn(button))) : [];
}

/** The button with which a picker takes what was chosen in it. @param {number} id */
export function confirmButtonOf(id) {
  const field = elementOf(id);
  const buttons = pickersOf(field).flatMap((picker) => ownButtons(picker, field));
  /** An icon, or a word of another language. @param {Element} button */
  const isMarkedSo = (button) => {
    const words = `${wordsIn(button)} ${wordsOn(parentOf(button) ?? button)}`;
    const isSwatch = swatchesIn(parentOf(button) ?? button).length > 0;
    return (
      !/[\s\d]/.test(textIn(button)) &&
      /\b(ok|submit|confirm|apply|check)\b/.test(words) &&
      !CANCELS.test(words) &&
      !isSwatch
    );
  };
  const button =
    buttons.findLast((each) => CONFIRMS.test(textIn(each) || each.ariaLabel || "")) ?? buttons.findLast(isMarkedSo);
  return button && !isOff(button) ? describeElement(button) : null;
}

/** The popup's button that empties the field. @param {number} id */
export function clearButtonInPopup(id) {
  const button = pickersOf(elementOf(id))
    .flatMap(buttonsIn)
    .find((each) => CLEARS.test(textIn(each).toLowerCase()));
  return button ? describeElement(button) : null;
}

/** An element on which a press does nothing but count as outside the popup. It is inside the dialog around the field.
 * @param {Element} field */
function blankBeside(field) {
  const { x, y } = centreOf(field);
  const backdrop = newLayers(field).length ? document.elementFromPoint(x, y) : null;
  if (backdrop && !drawnBefore.has(backdrop) && boxOf(backdrop).width >= innerWidth - NEAR_PX) {
    const inner = elementsIn(backdrop).filter(
      (each) => isDrawn(each) && boxOf(each).width >= innerWidth - NEAR_PX && !textIn(each),
    );
    return inner[0] ?? backdrop;
  }
  const line = boxOf(field);
  /** @param {Element} other */
  const isElsewhere = (other) =>
    drawnBefore.has(other) &&
    other.matches(`${FIELD_CSS},button,h1,h2,h3`) &&
    (boxOf(other).top >= line.bottom || boxOf(other).bottom <= line.top);
  let blank = null;
  for (const wrapper of wrappersOf(field, 30)) {
    // A press on a dialog's own element may count as one on its backdrop.
    if (wrapper.matches(DIALOG_CSS)) return blank ?? wrapper;
    if (nearest(wrapper, (step) => step.matches("label,a,button"))) continue;
    blank = wrapper;
    if (elementsIn(wrapper).some(isElsewhere)) return wrapper;
  }
  return blank && floatingLayerOf(blank, document.body) ? blank : document.body;
}

/** @param {number} id @param {boolean} withClick */
export function pressBesidePopup(id, withClick) {
  const blank = blankBeside(elementOf(id));
  pressOutside(blank, withClick ? blank : null);
}

/** Whether Escape could close something else than the popup. @param {number} id */
export function isInDialog(id) {
  const isDialog = (/** @type {Element} */ step) =>
    step.matches(DIALOG_CSS) || getComputedStyle(step).position === "fixed";
  return nearest(elementOf(id), isDialog) !== null;
}

/** @param {number} id */
export const startPicking = (id) => notePage(elementOf(id), null);
