// What a calendar shows: grids of days with their months, or a list of months or of years.

import { isNativeField } from "../controls.js";
import { isWithin, parentOf } from "../dom.js";
import { monthNamed, monthsIn } from "./month_names.js";
import { boxOf, centreOf, commonAncestor, elementsIn, isMarkedChosen, labelsIn, layersOf } from "./shapes.js";

/** @typedef {import("./shapes.js").Label} Label */
/** A month is a count of months since the year 0, so that two can be subtracted.
 * `cells` are that month's own days, without those of its neighbours. `month` is 0 if the calendar does not say.
 * @typedef {{cells: Element[], month: number, heading: Label[], frame: Element}} DayGrid */
/** @typedef {{element: Element, number: number}} Cell */

export const YEAR = /(?<!\d)(1[6-9]|2[0-2])\d\d(?!\d)/;
const WEEK = 7;
const SHORTEST_MONTH = 28;
// A week's number, or a count of events, may stand between two days.
const MAX_BETWEEN_DAYS = 2;
const MIN_LISTED = 6;
const MAX_HEADING_LEVELS = 8;

/** @param {number} year @param {number} month from 1 to 12 */
export const monthCount = (year, month) => year * 12 + month - 1;

/** @param {number} month */
const daysIn = (month) => new Date(Math.floor(month / 12), (month % 12) + 1, 0).getDate();

/** False for the months that a calendar keeps ready at its sides. @param {Element} element @param {Element} root */
function isInSight(element, root) {
  const { x } = centreOf(element);
  for (let step = parentOf(element); step && step !== document.body; step = parentOf(step)) {
    const { overflowX, position } = getComputedStyle(step);
    const box = boxOf(step);
    if (overflowX !== "visible" && box.width && (x < box.left || x > box.right || box.height < 2)) return false;
    if (step === root || position === "fixed") break;
  }
  return true;
}

/** @param {Element} a @param {Element} b */
const shareColumn = (a, b) => boxOf(a).left < boxOf(b).right && boxOf(b).left < boxOf(a).right;

/** @param {Element} a @param {Element} b */
const shareRow = (a, b) => Math.abs(centreOf(a).y - centreOf(b).y) < boxOf(a).height / 2;

/** The indexes of the days 1, 2, 3 and so on, from `start`. @param {Cell[]} numbers @param {number} start */
function runOfDays(numbers, start) {
  const run = [start];
  for (;;) {
    const last = run[run.length - 1];
    const above = run.length >= WEEK ? numbers[run[run.length - WEEK]].element : null;
    const fits = numbers
      .slice(last + 1, last + 2 + MAX_BETWEEN_DAYS)
      .map(({ element, number }) =>
        number === run.length + 1 && (!above || shareColumn(above, element)) ? element : null,
      );
    // In a new row, a week with the same number comes before the day.
    const beside = fits.findIndex((element) => element && shareRow(element, numbers[last].element));
    const next = beside >= 0 ? beside : fits.findLastIndex(Boolean);
    if (next < 0) return run;
    run.push(last + 1 + next);
  }
}

/** The month that a text gives with its year, or 0. @param {string} text */
function monthOfText(text) {
  const numeric = /(?<![\d/.-])(?:(?<year>\d{4})[-/.](?<month>\d\d?)|(?<first>\d\d?)[-/.](?<last>\d{4}))(?!\d)/.exec(
    text,
  )?.groups;
  const month = monthsIn(text)[0] ?? Number(numeric?.month ?? numeric?.first);
  const year = YEAR.exec(text);
  return year && month >= 1 && month <= 12 ? monthCount(Number(year[0]), month) : 0;
}

/** A picker may show the chosen date above a calendar that has been turned elsewhere. @param {Label} label */
const isWholeDate = ({ text }) =>
  /\d[-/.]\d\d?[-/.]\d|\d ?[日일]/.test(text) ||
  (/(?<!\d)\d\d?(?!\d| ?[月월])/.test(text) &&
    /\p{L}{3}/u.test(text) &&
    monthsIn(text).length > 0 &&
    !/tháng/i.test(text));

/** The month that a day's attributes give, or 0. @param {Element} cell @param {number} day */
function monthOfCell(cell, day) {
  for (const layer of layersOf(cell))
    for (const { name, value } of layer.attributes) {
      if (!/^(aria-label|title|datetime|data-.*)$/.test(name) || !new RegExp(`(?<!\\d)${day}(?!\\d)`).test(value))
        continue;
      // The Spanish and French for Tuesday is "mar" too, and comes before the month.
      const [year, month] = [YEAR.exec(value), monthsIn(value).at(-1)];
      const found = year && month ? monthCount(Number(year[0]), month) : monthOfText(value);
      if (found) return found;
    }
  return 0;
}

/** The nearest texts around some cells that pass a test, and the element that holds both.
 * @param {Element[]} cells @param {Label[]} labels @param {(near: Label[]) => unknown} test */
function headingOf(cells, labels, test) {
  /** @type {Element | null} */
  let frame = commonAncestor(cells);
  for (
    let level = 0;
    frame && frame !== document.body && level < MAX_HEADING_LEVELS;
    frame = parentOf(frame), level++
  ) {
    const holder = frame;
    const near = labels.filter(({ element }) => isWithin(element, holder));
    if (test(near)) return { heading: near, frame };
  }
  return { heading: [], frame: commonAncestor(cells) };
}

/** @param {Label[]} labels */
function monthOfHeading(labels) {
  const whole = labels.map(({ text }) => monthOfText(text)).find(Boolean);
  return (
    whole ??
    monthOfText(
      labels
        .filter(({ text }) => text.length < 30)
        .map(({ text }) => text)
        .join(" "),
    )
  );
}

/** @param {Element} root @param {Label[]} [labels] @returns {DayGrid[]} */
export function dayGridsIn(root, labels = labelsIn(root)) {
  const isNumber = (/** @type {Label} */ { text }) => /^\d\d?[日일.]?$/.test(text);
  const numbers = labels
    .filter((label) => isNumber(label) && !isNativeField(label.element))
    .map(({ element, text }) => ({ element, number: parseInt(text) }));
  /** @type {Element[][]} */
  const runs = [];
  for (let start = 0; start <= numbers.length - SHORTEST_MONTH; start++) {
    if (numbers[start].number !== 1) continue;
    const run = runOfDays(numbers, start);
    const cells = run.slice(0, 31).map((index) => numbers[index].element);
    if (cells.length < SHORTEST_MONTH || shareColumn(cells[0], cells[1]) || run.length > 32) continue;
    start = run[run.length - 1];
    if (cells.slice(0, WEEK).every((cell) => isInSight(cell, root))) runs.push(cells);
  }
  const others = runs.length ? labels.filter((label) => !isNumber(label) && !isWholeDate(label)) : [];
  return runs.map((cells) => {
    const { heading, frame } = headingOf(cells, others, monthOfHeading);
    const place = runs.filter((other) => isWithin(other[0], frame)).indexOf(cells);
    const [one, another] = [13, 26].map((day) => monthOfCell(cells[day - 1], day));
    const headed = heading.length ? monthOfHeading(heading) + place : 0;
    const month = one && one === another ? one : headed;
    // While a calendar turns, its heading may be ahead of its days.
    return { cells, heading, frame, month: month && daysIn(month) === cells.length ? month : 0 };
  });
}

/** The longest run of cells whose numbers go up or down by one. @param {Cell[]} cells */
function longestRun(cells) {
  /** @type {Cell[][]} */
  const runs = [];
  for (const [i, cell] of cells.entries()) {
    const run = runs.at(-1);
    const step = run && cell.number - cells[i - 1].number;
    if (run && Math.abs(step ?? 0) === 1 && (run.length < 2 || step === run[1].number - run[0].number)) run.push(cell);
    else runs.push(run && Math.abs(step ?? 0) === 1 ? [cells[i - 1], cell] : [cell]);
  }
  const longest = runs.reduce((a, b) => (b.length > a.length ? b : a), []);
  return longest.length >= MIN_LISTED ? longest : [];
}

/** Everything that the calendars in these elements show. @param {Element[]} roots @param {Element} field */
export function readCalendar(roots, field) {
  const isOfField = (/** @type {Label} */ { element }) => element === field && isNativeField(field);
  const labelsByRoot = roots.map((root) => labelsIn(root).filter((label) => !isOfField(label)));
  const labels = labelsByRoot.flat();
  /** @param {(text: string) => number} numberOf */
  const listed = (numberOf) =>
    longestRun(
      labels
        .filter(({ element }) => !isNativeField(element))
        .map(({ element, text }) => ({ element, number: numberOf(text) }))
        .filter(({ number }) => number),
    );
  const years = listed((text) => (/^\d{4} ?[年년]?$/.test(text) ? parseInt(text) : 0));
  const months = listed(monthNamed);
  const yearLabels = labels.filter(
    ({ element, text }) =>
      YEAR.test(text) && !isWholeDate({ element, text }) && !years.some((cell) => cell.element === element),
  );
  const { heading } = months.length
    ? headingOf(
        months.map(({ element }) => element),
        yearLabels,
        (near) => near.length,
      )
    : { heading: [] };
  return {
    grids: roots.flatMap((root, i) => dayGridsIn(root, labelsByRoot[i])).filter(({ month }) => month),
    years,
    months,
    /** @type {Label | undefined} The heading over the list of months, which gives their year. */
    yearOfMonths: heading[0],
  };
}

/** @param {Element} cell */
function lookOf(cell) {
  return [...layersOf(cell), ...elementsIn(cell)].map((layer) => getComputedStyle(layer).backgroundColor).join();
}

/** Whether a calendar marks a day as chosen: true, false if it marks others instead, or null if that does not show.
 * @param {Element[]} roots @param {Element} field @param {number[]} date */
export function marksDay(roots, field, [year, month, day]) {
  const { grids } = readCalendar(roots, field);
  const cells = grids.find((grid) => grid.month === monthCount(year, month))?.cells;
  if (!cells) return null;
  const marked = cells.filter(isMarkedChosen);
  // "Active" may also mean that a day can be chosen.
  if (marked.length && marked.length < cells.length) return marked.includes(cells[day - 1]);
  if (cells.some((cell) => layersOf(cell).some((layer) => layer.hasAttribute("aria-selected"))) && !marked.length)
    return false;
  const look = lookOf(cells[day - 1]);
  return cells.filter((cell) => lookOf(cell) === look).length <= 2 ? true : null;
}
