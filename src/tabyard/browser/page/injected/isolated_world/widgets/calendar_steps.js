// The way through a calendar to a date. Python does each step, and asks for the next.

import { elementAt, focusedElement, isWithin } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { announceChange } from "../form_fields.js";
import { monthCount, readCalendar, YEAR } from "./calendar_views.js";
import { monthsIn } from "./month_names.js";
import { pickersOf } from "./picker_popups.js";
import {
  boxOf,
  buttonsIn,
  centreOf,
  commonAncestor,
  isMarkedChosen,
  isOff,
  layersOf,
  textIn,
  watchFor,
  wordsIn,
  wrappersOf,
} from "./shapes.js";

/** @typedef {ReturnType<typeof readCalendar>} View */
/** @typedef {{action: string, control?: Control, text?: string, times?: number, isChosen?: boolean}} Step */
/** A button that turns the calendar by `months`. @typedef {{element: Element, key: string, months: number}} Arrow */

// From the surest sign of a direction to the least sure.
const DIRECTIONS = [
  [
    /\b(prev|previous|earlier|zurück|vorherige\w*|précédente?|anterior)\b/,
    /\b(next|later|weiter|nächste\w*|suivante?|siguiente)\b/,
  ],
  [/[‹«<←◀◄❮]/, /[›»>→▶►❯]/],
  [/\b(left|back)\b/, /\b(right|forward)\b/],
];
const LONG_STEP = /\b(year|super|double|d arrow)\b|[«»]|<<|>>/;
const NO_ARROW = /\b(close|clear|today|cancel|delete|remove|edit)\b|[×✕]/;
const SHOWS_YEARS = /\b(year|down|expand|dropdown|switch|mode)\b/;
// Further above the cells, "Next" may be the page's own button.
const HEADING_PX = 140;
const TURN_MS = 1200;
const SWITCH_MS = 300;
const REPEAT_MS = 4000;
const FAR_MONTHS = 12;

/** What has been found out about the calendar that is being turned. */
let search = newSearch();

function newSearch() {
  return {
    /** The ways that are tried only once. @type {Set<string>} */
    tried: new Set(),
    /** How many months each arrow was seen to turn. @type {Map<string, number>} */
    turns: new Map(),
    /** @type {{key: string, state: string, position: number, ms: number} | null} */
    last: null,
  };
}

export function startCalendarSearch() {
  search = newSearch();
}

/** True the first time only. @param {string} way */
const isUntried = (way) => !search.tried.has(way) && Boolean(search.tried.add(way));

/** @param {Element} field */
const viewOf = (field) => readCalendar(pickersOf(field), field);

/** @param {View} view */
const yearOfMonths = (view) => Number(YEAR.exec(view.yearOfMonths?.text ?? "")?.[0] ?? 0);

/** The month at which each part of a calendar starts. @param {View} view @returns {Record<string, number>} */
const positionsOf = (view) => ({
  days: view.grids[0]?.month ?? 0,
  months: view.months.length ? yearOfMonths(view) * 12 || 1 : 0,
  years: (view.years[0]?.number ?? 0) * 12,
});

/** @param {View} view */
const stateOf = (view) => Object.values(positionsOf(view)).join();

/** @param {View} view */
const isReadable = (view) => Object.values(positionsOf(view)).some(Boolean);

/** Waits until the last step shows, and notes how far it turned the calendar. @param {Element} field */
async function viewAfterLastStep(field) {
  const { last } = search;
  search.last = null;
  let view = viewOf(field);
  await watchFor(last?.ms ?? 0, () => isReadable((view = viewOf(field))) && stateOf(view) !== last?.state);
  if (last?.key) {
    const position = positionsOf(view)[last.key.split(" ")[0]];
    search.turns.set(last.key, position ? position - last.position : 0);
  }
  return view;
}

/** @param {View} view @param {Element} element @param {string} [key] of an arrow @returns {Step} */
function clickStep(view, element, key = "") {
  const position = positionsOf(view)[key.split(" ")[0]];
  search.last = { key, state: stateOf(view), position, ms: key ? TURN_MS : SWITCH_MS };
  return { action: "click", control: describeElement(element) };
}

/** The buttons above some cells, from left to right. `sign` is the direction that a button's words give, or 0.
 * @param {Element} field @param {Element[]} cells */
function buttonsOver(field, cells) {
  const top = Math.max(boxOf(cells[0]).top, boxOf(commonAncestor(cells)).top);
  return pickersOf(field)
    .flatMap(buttonsIn)
    .filter(
      (button) =>
        centreOf(button).y < top &&
        centreOf(button).y > top - HEADING_PX &&
        !button.matches("input,select") &&
        !cells.some((cell) => isWithin(cell, button)),
    )
    .map((element) => ({ element, words: wordsIn(element), text: textIn(element) }))
    .filter(({ words, text }) => !NO_ARROW.test(words) && !/\d/.test(text))
    .filter(
      ({ text }) =>
        !/\p{L}/u.test(text) ||
        [DIRECTIONS[0], DIRECTIONS[2]].flat().some((words) => words.test(text.toLowerCase().replaceAll("_", " "))),
    )
    .map((button) => {
      const signs = DIRECTIONS.map(([back, on]) => Number(on.test(button.words)) - Number(back.test(button.words)));
      return { ...button, sign: signs.find(Boolean) ?? 0 };
    })
    .sort((a, b) => centreOf(a.element).x - centreOf(b.element).x);
}

/** The arrows above some cells. What they do is guessed from their words or their places, until it has been seen.
 * @param {Element} field @param {string} part @param {Element[]} cells @param {number} unit @returns {Arrow[]} */
function arrowsOver(field, part, cells, unit) {
  const area = boxOf(commonAncestor(cells));
  const buttons = buttonsOver(field, cells).filter(({ sign, words }) => sign || !SHOWS_YEARS.test(words));
  const worded = buttons.filter(({ sign }) => sign);
  return (worded.length ? worded : buttons).map(({ element, words, sign }, i, all) => {
    const { x } = centreOf(element);
    const isLeft = all.length > 1 ? i < all.length / 2 : x < area.left + area.width / 2;
    const direction = sign || (isLeft ? -1 : 1);
    const isLong = all.length > 2 && (sign ? LONG_STEP.test(words) : i === 0 || i === all.length - 1);
    const key = `${part} ${direction} ${isLong} ${all.length > 2 ? i : ""}`;
    return { element, key, months: search.turns.get(key) ?? direction * unit * (isLong ? 12 : 1) };
  });
}

/** Clicks an arrow that is known to work, many times over. A real click for each would take most of the call's time.
 * @param {Element} field @param {Arrow} arrow @param {number} times @returns {Promise<boolean>} whether it turned */
async function repeatArrow(field, { element, key }, times) {
  const end = performance.now() + REPEAT_MS;
  const part = key.split(" ")[0];
  const start = positionsOf(viewOf(field))[part];
  let button = element;
  for (let left = times; left > 0 && performance.now() < end; left--) {
    if (!button.isConnected) {
      const { cells, unit } = partOf(viewOf(field), part);
      const redrawn = cells.length ? arrowsOver(field, part, cells, unit).find((each) => each.key === key) : null;
      if (!redrawn) break;
      button = redrawn.element;
    }
    if (isOff(button)) break;
    button.dispatchEvent(new PointerEvent("click", { bubbles: true, composed: true, cancelable: true }));
    await /** @type {any} */ (window).scheduler.postTask(() => {});
    if (left === times && positionsOf(viewOf(field))[part] === start) return false;
  }
  return true;
}

/** The cells of one part of a calendar, and by how many months its plainest arrow is likely to turn it.
 * @param {View} view @param {string} part */
function partOf(view, part) {
  if (part === "days") return { cells: view.grids[0]?.cells ?? [], unit: 1 };
  const cells = (part === "years" ? view.years : view.months).map(({ element }) => element);
  return { cells, unit: part === "years" ? 120 : 12 };
}

/** @param {Element} field @param {View} view @param {string} part @param {number} distance in months
 * @returns {Promise<Step>} */
async function turnStep(field, view, part, distance) {
  const { cells, unit } = partOf(view, part);
  const toward = arrowsOver(field, part, cells, unit)
    .filter(({ months }) => Math.sign(months) === Math.sign(distance))
    .sort((a, b) => Math.abs(b.months) - Math.abs(a.months));
  const usable = toward.filter(({ element }) => !isOff(element));
  const arrow = usable.find(({ months }) => Math.abs(distance - months) < Math.abs(distance)) ?? usable.at(-1);
  if (!arrow) return { action: toward.length ? "at_end" : "stuck" };
  const times = Math.floor(distance / arrow.months);
  if (times > 2 && search.turns.has(arrow.key) && !search.tried.has("repeating")) {
    if (!(await repeatArrow(field, arrow, times))) {
      search.tried.add("repeating");
      search.last = { key: "", state: stateOf(view), position: 0, ms: TURN_MS };
    }
    return { action: "look" };
  }
  return clickStep(view, arrow.element, arrow.key);
}

/** Sets the heading's select or input for the year or the month, if it has one that is wrong.
 * @param {View} view @param {number} year @param {number} month @returns {Step | null} */
function headingFieldStep(view, year, month) {
  const [{ heading, month: shown }] = view.grids;
  for (const isYear of [true, false]) {
    if (isYear ? Math.floor(shown / 12) === year : shown % 12 === month - 1) continue;
    const element = heading.find(
      ({ element, text }) => element.matches("input,select") && (isYear ? YEAR.test(text) : monthsIn(text).length),
    )?.element;
    if (element instanceof HTMLInputElement && isYear && !element.readOnly && isUntried("year input"))
      return { action: "type", control: describeElement(element), text: String(year) };
    if (!(element instanceof HTMLSelectElement) || element.disabled) continue;
    const options = [...element.options].filter(({ disabled }) => !disabled);
    // Some selects list only the years around the one that is shown.
    const gap = (/** @type {HTMLOptionElement} */ { label }) => Math.abs(parseInt(label) - year);
    const option = isYear
      ? options.sort((a, b) => gap(a) - gap(b))[0]
      : options.find(({ label }) => monthsIn(label)[0] === month);
    if (!option || option.selected || !isUntried(`select ${option.label}`)) continue;
    option.selected = true;
    announceChange(element);
    search.last = { key: "", state: stateOf(view), position: 0, ms: SWITCH_MS };
    return { action: "look" };
  }
  return null;
}

/** Shift with a page key turns a year, as the ARIA pattern for date pickers has it.
 * @param {View} view @param {number} distance @returns {Step | null} */
function yearKeyStep(view, distance) {
  const cell = view.grids
    .flatMap(({ cells }) => cells.flatMap(layersOf))
    .find((each) => each.getAttribute("tabindex") === "0");
  const text = distance < 0 ? "Shift+PageUp" : "Shift+PageDown";
  const key = `days ${text}`;
  const isKnown = Math.abs(search.turns.get(key) ?? 0) === 12;
  if (!(cell instanceof HTMLElement) || !isUntried(`${key} ${isKnown}`)) return null;
  cell.focus();
  if (focusedElement() !== cell) return null;
  search.last = { key: isKnown ? "" : key, state: stateOf(view), position: view.grids[0].month, ms: SWITCH_MS };
  return { action: "press", text, times: isKnown ? Math.round(Math.abs(distance) / 12) : 1 };
}

/** @param {Element} field @param {View} view @param {number} year @param {number} month @returns {Promise<Step>} */
async function dayViewStep(field, view, year, month) {
  const distances = view.grids.map((grid) => monthCount(year, month) - grid.month);
  const distance = distances.reduce((a, b) => (Math.abs(b) < Math.abs(a) ? b : a));
  const byField = headingFieldStep(view, year, month);
  if (byField) return byField;
  const [{ heading, cells, month: shown }] = view.grids;
  const titles = heading.filter(({ element }) => !element.matches("input,select"));
  const yearTitle = titles.find(({ text }) => YEAR.test(text))?.element;
  if (Math.abs(distance) > FAR_MONTHS) {
    const toggle = buttonsOver(field, cells).find(({ words, sign, text }) => !sign && !text && SHOWS_YEARS.test(words));
    if (toggle && isUntried("toggle")) return clickStep(view, toggle.element);
    if (yearTitle && isUntried("year title")) return clickStep(view, surfaceOf(yearTitle));
    const byKeys = Math.abs(distance) > 2 * FAR_MONTHS && yearKeyStep(view, distance);
    if (byKeys) return byKeys;
  }
  const step = await turnStep(field, view, "days", distance);
  if (step.action !== "stuck") return step;
  // A calendar without arrows has a dropdown for each of the two.
  const isYearWrong = Math.floor(shown / 12) !== year;
  const title = isYearWrong ? yearTitle : titles.find(({ text }) => monthsIn(text).length)?.element;
  return title && isUntried(isYearWrong ? "year title" : "month title") ? clickStep(view, surfaceOf(title)) : step;
}

/** What takes a click on a title. A dropdown may lay its input over it. @param {Element} title */
function surfaceOf(title) {
  const { x, y } = centreOf(title);
  const hit = elementAt(x, y);
  return hit?.matches("input") ? hit : title;
}

/** Scrolls a list that draws only the entries in sight toward a number.
 * @param {View} view @param {import("./calendar_views.js").Cell[]} cells @param {number} number @returns {Step | null} */
function scrollStep(view, cells, number) {
  const [first, second] = cells;
  const pane = wrappersOf(first.element, 5).find(
    (each) => each.scrollHeight > each.clientHeight + 20 && getComputedStyle(each).overflowY !== "visible",
  );
  const rowHeight = (centreOf(second.element).y - centreOf(first.element).y) * (second.number - first.number);
  if (!pane || !isUntried(`scroll ${first.number}`)) return null;
  const before = pane.scrollTop;
  pane.scrollTop += (number - cells[Math.floor(cells.length / 2)].number) * rowHeight;
  search.last = { key: "", state: stateOf(view), position: 0, ms: SWITCH_MS };
  return pane.scrollTop === before ? null : { action: "look" };
}

/** @param {Element} element @returns {Step} */
const pickStep = (element) =>
  isOff(element)
    ? { action: "disabled" }
    : { action: "pick", control: describeElement(element), isChosen: isMarkedChosen(element) };

/** The next step toward a day, or toward a month if `day` is 0.
 * @param {number} id @param {number} year @param {number} month @param {number} day @returns {Promise<Step>} */
export async function nextCalendarStep(id, year, month, day) {
  const field = elementOf(id);
  const view = await viewAfterLastStep(field);
  const { grids, years, months } = view;
  if (!isReadable(view)) return { action: "unreadable" };
  const grid = grids.find((each) => each.month === monthCount(year, month));
  if (grid && day) return pickStep(grid.cells[day - 1]);
  if (grids.length && !day && !months.length) return { action: "needs_day" };

  if (years.length && !search.tried.has("year")) {
    const cell = years.find(({ number }) => number === year)?.element;
    if (cell && isOff(cell)) return { action: "at_end" };
    const step = cell
      ? clickStep(view, cell)
      : (scrollStep(view, years, year) ?? (await turnStep(field, view, "years", 12 * distanceToList(years, year))));
    if (cell || (step.action === "stuck" && grids.length)) search.tried.add("year");
    if (step.action !== "stuck" || !grids.length) return step;
  }
  if (months.length && !search.tried.has("month")) {
    const gap = view.yearOfMonths ? year - yearOfMonths(view) : 0;
    if (view.yearOfMonths && Math.abs(gap) > 2 && !years.length && isUntried("title of the months"))
      return clickStep(view, view.yearOfMonths.element);
    const turn = gap && !years.length ? await turnStep(field, view, "months", 12 * gap) : null;
    // The arrows may work only for the days, from where the year can still be reached.
    if (turn && (!day || !["stuck", "at_end"].includes(turn.action))) return turn;
    const cell = months.find(({ number }) => number === month)?.element;
    if (!cell) return scrollStep(view, months, month) ?? { action: "at_end" };
    if (day && isOff(cell)) return { action: "at_end" };
    search.tried.add("month");
    return day ? clickStep(view, cell) : pickStep(cell);
  }
  if (grids.length) return dayViewStep(field, view, year, month);
  // Wheels for the month and the year stay until their title is clicked again.
  if (view.yearOfMonths && isUntried("back to the days")) return clickStep(view, view.yearOfMonths.element);
  return { action: "stuck" };
}

/** @param {import("./calendar_views.js").Cell[]} years @param {number} year */
function distanceToList(years, year) {
  return years.map(({ number }) => year - number).reduce((a, b) => (Math.abs(b) < Math.abs(a) ? b : a));
}
