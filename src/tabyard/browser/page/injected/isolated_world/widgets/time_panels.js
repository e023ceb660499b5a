// The times that a picker offers: one list of them, columns of hours and minutes, or an input of its own.

import { isNativeField } from "../controls.js";
import { isWithin } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { dayGridsIn } from "./calendar_views.js";
import { inEnglish } from "./month_names.js";
import { pickersOf } from "./picker_popups.js";
import {
  centreOf,
  commonAncestor,
  elementsIn,
  isDrawn,
  isMarkedChosen,
  isOff,
  labelsIn,
  TEXT_INPUT_CSS,
  wordsOn,
} from "./shapes.js";

/** @typedef {import("./shapes.js").Label} Label */

const TIME = /^\d\d?:\d\d(:\d\d)? ?([ap]\.?m\.?)?$/i;
const COLUMN_ENTRY = /^(\d\d?|[ap]\.?m\.?)$/i;
const COLUMN_PX = 14;
const MIN_TIMES = 3;

/** @param {Element} field @returns {Label[]} */
function labelsBesideDays(field) {
  return pickersOf(field).flatMap((picker) => {
    const labels = labelsIn(picker);
    const grids = dayGridsIn(picker, labels).map(({ cells }) => commonAncestor(cells));
    return labels
      .filter(({ element }) => !isNativeField(element) && !grids.some((grid) => isWithin(element, grid)))
      .map(({ element, text }) => ({ element, text: inEnglish(text) }));
  });
}

/** From left to right. A list of whole times is one column, however it is laid out. @param {Label[]} labels */
function columnsOf(labels) {
  const times = labels.filter(({ text }) => TIME.test(text));
  if (times.length >= MIN_TIMES) return [times];
  /** @type {Label[][]} */
  const columns = [];
  for (const label of labels.filter(({ text }) => COLUMN_ENTRY.test(text))) {
    const last = columns.at(-1);
    if (last && Math.abs(centreOf(last[0].element).x - centreOf(label.element).x) < COLUMN_PX) last.push(label);
    else columns.push([label]);
  }
  const lists = columns.filter((column) => column.length >= 2);
  return lists.length >= 2 ? lists : [];
}

/** @param {number} id */
export function timePanel(id) {
  const field = elementOf(id);
  const labels = labelsBesideDays(field);
  const input = pickersOf(field)
    .flatMap(elementsIn)
    .find(
      (each) =>
        each instanceof HTMLInputElement &&
        each !== field &&
        isDrawn(each) &&
        !each.readOnly &&
        (each.type === "time" ||
          (each.matches(TEXT_INPUT_CSS) && (TIME.test(each.value) || (!each.value && /\btime\b/.test(wordsOn(each)))))),
    );
  const times = labels.filter(({ text }) => TIME.test(text));
  return {
    columns: columnsOf(labels).map((column) => column.map(({ text }) => text)),
    input: !input
      ? null
      : {
          control: describeElement(input),
          type: input.getAttribute("type"),
          text: /** @type {HTMLInputElement} */ (input).value,
        },
    // A time that stands alone may open the rest.
    opener: times.length === 1 ? describeElement(times[0].element) : null,
  };
}

/** @param {number} id @param {number} column @param {number} row */
export function timeCell(id, column, row) {
  const cell = columnsOf(labelsBesideDays(elementOf(id)))[column]?.[row]?.element;
  return cell && { control: describeElement(cell), isOff: isOff(cell), isChosen: isMarkedChosen(cell) };
}
