// Sliders: their thumbs, the values that those stand at, and the track that they move along.

import { focusedElement, isWithin, nearest, parentOf } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { announceChange } from "../form_fields.js";
import { starsIn } from "./ratings.js";
import { boxOf, centreOf, elementsIn, isDrawn, labelsIn, wrappersOf } from "./shapes.js";

export const THUMB_CSS = "[role=slider],input[type=range]";
const MIN_TRACK_PX = 60;
const MAX_THUMB_PX = 48;

/** @param {Element} element */
const lengthOf = (element) => Math.max(boxOf(element).width, boxOf(element).height);

/** The thumbs with a role in an element. One that wraps an input is that input's drawing. @param {Element} root */
export function thumbsIn(root) {
  const all = elementsIn(root).filter((each) => each.matches(THUMB_CSS));
  return all.filter((each) => !all.some((other) => other !== each && isWithin(other, each)));
}

/** The thumbs that have no role: small boxes that are placed on a long, thin one. @param {Element} root */
export function bareThumbsIn(root) {
  const drawn = elementsIn(root).filter(isDrawn);
  const bars = drawn
    .map(boxOf)
    .filter(
      ({ width, height }) =>
        Math.max(width, height) > Math.max(MIN_TRACK_PX, 8 * Math.min(width, height)) && Math.min(width, height) <= 16,
    );
  const thumbs = drawn.filter((each) => {
    const { width, height } = boxOf(each);
    const { x, y } = centreOf(each);
    const isKnob = Math.min(width, height) >= 8 && Math.max(width, height) <= MAX_THUMB_PX;
    return (
      isKnob &&
      getComputedStyle(each).position === "absolute" &&
      bars.some(
        (bar) =>
          x > bar.left - 4 &&
          x < bar.right + 4 &&
          y > bar.top - 4 &&
          y < bar.bottom + 4 &&
          Math.min(width, height) > Math.min(bar.width, bar.height),
      )
    );
  });
  const outermost = thumbs.filter((each) => !thumbs.some((other) => other !== each && isWithin(each, other)));
  return outermost.length <= 2 ? outermost : [];
}

/** What is drawn of a thumb. An input keeps its own length inside the pixel that it is clipped to.
 * @param {Element} thumb */
function knobOf(thumb) {
  const isClipped = thumb instanceof HTMLInputElement && lengthOf(parentOf(thumb) ?? thumb) <= 2;
  return nearest(isClipped ? parentOf(thumb) : thumb, (step) => lengthOf(step) > 4) ?? thumb;
}

/** The element that a thumb moves along. @param {Element} thumb */
export const trackOf = (thumb) => nearest(knobOf(thumb), (step) => lengthOf(step) >= MIN_TRACK_PX) ?? thumb;

/** All the thumbs of the slider that an element is, is a thumb of, or holds. @param {Element} field */
export function thumbsOf(field) {
  if (!field.matches(THUMB_CSS)) return thumbsIn(field).length ? thumbsIn(field) : bareThumbsIn(field);
  const track = boxOf(trackOf(field));
  const isOnTrack = (/** @type {Element} */ other) => {
    const box = boxOf(trackOf(other));
    // Each thumb may have a copy of the track, which moves with it.
    const overlaps = box.left < track.right - 4 && track.left < box.right - 4;
    return Math.abs(box.top - track.top) < 4 && (Math.abs(box.left - track.left) < 4 || overlaps);
  };
  const together = wrappersOf(field, 4).map((wrapper) => thumbsIn(wrapper).filter(isOnTrack));
  return together.find((thumbs) => thumbs.length > 1) ?? [thumbsIn(field)[0] ?? field];
}

/** @param {string | null | undefined} text */
const numberOf = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);

/** The values that are written around a slider without roles. The ends of its scale may stand there too.
 * @param {Element} field @param {number} count */
function writtenValues(field, count) {
  const numbers = labelsIn(field)
    .flatMap(
      ({ text }) => text.replace(/(\d),(\d{3})/g, "$1$2").match(/(?<![\d\s]\s*)-?\d+(\.\d+)?|\d+(\.\d+)?/g) ?? [],
    )
    .map(Number)
    .sort((a, b) => a - b);
  if (numbers.length === count + 2) return numbers.slice(1, -1);
  if (numbers.length === count) return numbers;
  const kept = [...field.querySelectorAll("input")].map(({ value }) => numberOf(value));
  return kept.length === count ? kept : [];
}

/** @param {number} id */
export function sliderState(id) {
  const field = elementOf(id);
  const thumbs = thumbsOf(field);
  const around = thumbs.some((thumb) => thumb.matches(THUMB_CSS)) ? [] : [field, ...wrappersOf(field, 2)];
  const written =
    around
      .filter((each) => bareThumbsIn(each).length === thumbs.length)
      .map((each) => writtenValues(each, thumbs.length))
      .find(({ length }) => length) ?? [];
  return thumbs.map((thumb, i) => {
    const input = thumb instanceof HTMLInputElement ? thumb : null;
    return {
      value: numberOf(input?.value ?? thumb.getAttribute("aria-valuenow")) ?? written[i] ?? null,
      min: numberOf(input ? input.min || "0" : thumb.getAttribute("aria-valuemin")),
      max: numberOf(input ? input.max || "100" : thumb.getAttribute("aria-valuemax")),
      text: thumb.getAttribute("aria-valuetext") ?? "",
      isOff: nearest(thumb, (step) => step.matches(":disabled,[aria-disabled=true],[aria-readonly=true]")) !== null,
      isRating: thumb.childElementCount + Number(Boolean(thumb.shadowRoot)) > 0 && starsIn(thumb).length > 0,
      isVertical: thumb.getAttribute("aria-orientation") === "vertical",
    };
  });
}

/** Where a thumb and the two ends of its track are. A thumb that is the whole slider has no place of its own.
 * @param {number} id @param {number} index */
export function sliderPlaces(id, index) {
  const thumb = thumbsOf(elementOf(id))[index];
  const track = trackOf(thumb);
  const knob = knobOf(thumb);
  const { left, right, top, bottom, width, height } = boxOf(track);
  const { x, y } = centreOf(knob);
  const ends =
    height > width
      ? [
          { x, y: bottom },
          { x, y: top },
        ]
      : [
          { x: left, y },
          { x: right, y },
        ];
  if (width >= height && getComputedStyle(track).direction === "rtl") ends.reverse();
  return { thumb: knob === track ? null : { x, y }, start: ends[0], end: ends[1] };
}

/** The texts along a slider's track, with their places. @param {number} id */
export function sliderMarks(id) {
  const track = trackOf(thumbsOf(elementOf(id))[0]);
  const around =
    [track, ...wrappersOf(track, 2)].findLast((each) => thumbsIn(each).length <= 2 && !each.matches("form")) ?? track;
  return labelsIn(around).map(({ element, text }) => ({
    text,
    ...centreOf(element),
    reach: Math.min(boxOf(element).width / 2, 30) + 8,
  }));
}

/** @param {number} id @param {number} index @returns {boolean} whether it took the focus */
export function focusThumb(id, index) {
  const thumb = thumbsOf(elementOf(id))[index];
  const focusable = [thumb, ...elementsIn(thumb), ...wrappersOf(thumb, 2)].find((each) =>
    each.matches("input,[tabindex]"),
  );
  if (focusable instanceof HTMLElement) focusable.focus();
  return focusedElement() === focusable;
}

/** Sets the input inside a thumb, if there is one. @param {number} id @param {number} index @param {number} value */
export function setThumbInput(id, index, value) {
  const thumb = thumbsOf(elementOf(id))[index];
  if (!(thumb instanceof HTMLInputElement)) return false;
  thumb.value = String(value);
  announceChange(thumb);
  return true;
}
