// What a custom select needs a layout for: a spot to open it at, and scrolling through its list.

import { controlRole } from "../controls.js";
import { elementAt, isWithin, nearest, overlap, parentOf, viewportRect } from "../dom.js";
import { nextFrame } from "../settle.js";
import { reading } from "../widgets/custom_select.js";

const SPOTS_ACROSS = 12;

/** A point in the select that was read last, at which a click opens it and removes nothing. */
export function freeSpot() {
  const { field, box, chips, clearer } = reading;
  const busy = [...chips.map(({ element }) => element), ...(clearer ? [clearer] : [])];
  /** @param {Element} step */
  const isOtherButton = (step) =>
    isWithin(step, box) && !isWithin(field, step) && /button|link/.test(controlRole(step) ?? "");
  for (const element of [field, box]) {
    const { left, top, right, bottom } = overlap(element.getBoundingClientRect(), viewportRect());
    if (right - left < 4 || bottom - top < 4) continue;
    for (const down of [0.5, 0.85, 0.1]) {
      for (let step = 0; step < SPOTS_ACROSS; step++) {
        // From the middle to the end, where there are fewest chips.
        const across = (((step + SPOTS_ACROSS / 2) % SPOTS_ACROSS) + 0.5) / SPOTS_ACROSS;
        const spot = { x: Math.floor(left + (right - left) * across), y: Math.floor(top + (bottom - top) * down) };
        const hit = elementAt(spot.x, spot.y);
        if (isWithin(hit, box) && !nearest(hit, (each) => busy.includes(each) || isOtherButton(each))) return spot;
      }
    }
  }
  return null;
}

/** Scrolls the list that holds a row of the latest reading. A virtual list may hide its scrollbar and follow the wheel.
 * @param {number} number @param {"top" | "down"} direction @returns {Promise<boolean>} whether it moved */
export async function scrollOptions(number, direction) {
  const { rows, popups } = reading;
  /** @param {Element} step */
  const scrolls = (step) => step.scrollHeight > step.clientHeight + 4 && getComputedStyle(step).overflowY !== "visible";
  const pane = nearest(parentOf(rows[number].element), (step) => scrolls(step) || popups.includes(step));
  if (!pane || !scrolls(pane)) return false;
  const before = pane.scrollTop;
  const drawn = rows
    .filter(({ element }) => isWithin(element, pane))
    .at(-1)
    ?.element.getBoundingClientRect();
  // The last row that is drawn comes to the top.
  const distance = Math.max((drawn?.top ?? 0) - pane.getBoundingClientRect().top, pane.clientHeight / 2);
  pane.scrollTo({ top: direction === "top" ? 0 : before + distance, behavior: "instant" });
  if (pane.scrollTop === before) return false;
  // One frame for scroll handlers, and one for intersection observers.
  await nextFrame();
  await nextFrame();
  return true;
}
