// Where to put the pointer so that a control which shows only on hover appears.

import { CONTROL_CSS } from "../controls.js";
import { cleanText, elementAt, isWithin, nearest, parentOf, queryDeep } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { hasShownBox } from "../element_visibility.js";
import { masked } from "../masked_text.js";
import { nameRank, RANK } from "../name_matching.js";
import { noteChange } from "../page_changes.js";
import { noteUnwalkedText } from "../secret_search.js";
import { nextFrame } from "../settle.js";
import { currentWalk } from "../walk_cache.js";
import { hitTest, scrollIntoView } from "./click_point.js";

/** A larger part of the window is the page or a panel, and no row, card or menu. */
const MAX_SHARE_OF_WINDOW = 0.5;

/** A point on an element, after scrolling to it if need be. Null if something covers it. @param {Element} element */
async function spotOn(element) {
  const { width, height } = element.getBoundingClientRect();
  const isPage = element === document.body || element === document.documentElement;
  if (isPage || width * height > MAX_SHARE_OF_WINDOW * innerWidth * innerHeight) return null;
  if (!hitTest(element, false).point) await scrollIntoView(element, "center");
  const { point } = hitTest(element, false);
  return point && isWithin(elementAt(point.x, point.y), element) ? point : null;
}

/** A point on the nearest thing around a hidden element that does show. @param {Element} element */
function spotAround(element) {
  const holder = nearest(
    parentOf(element),
    (step) => hasShownBox(step) && getComputedStyle(step).pointerEvents !== "none",
  );
  return holder && spotOn(holder);
}

/** For the A of `A >> B`, where no B shows. @param {number} id */
export const hoverSpotOn = (id) => spotOn(elementOf(id));

/** For an element that was found. Null if it shows already. @param {number} id */
export function hoverSpotAround(id) {
  currentWalk();
  return hasShownBox(elementOf(id)) ? null : spotAround(elementOf(id));
}

/** For a name that nothing visible has. Null unless it is the whole name of exactly one hidden control.
 * @param {string} name */
export function hoverSpotForName(name) {
  currentWalk();
  noteUnwalkedText();
  /** @param {Element} control */
  const hasName = (control) =>
    [control.getAttribute("aria-label"), control.getAttribute("title"), control.textContent].some(
      (own) => own && own.length < 200 && nameRank(cleanText(own), masked(name)) < RANK.namePart,
    );
  const named = queryDeep(`${CONTROL_CSS},[onclick],[aria-label],[title]`).filter(
    (control) => hasName(control) && !hasShownBox(control),
  );
  const innermost = named.filter((outer) => !named.some((inner) => inner !== outer && outer.contains(inner)));
  return innermost.length === 1 ? spotAround(innermost[0]) : null;
}

/** A `:hover` style changes what shows without any event. */
export async function noteHover() {
  await nextFrame();
  noteChange();
}
