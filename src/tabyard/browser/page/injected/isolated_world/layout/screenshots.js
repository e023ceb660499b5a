// Support for screenshots: the boxes of elements, waiting for paint, and a stand-in for an open select's list.

import { isOpenSelect, visibleOptions } from "../controls.js";
import { focusedElement, nearest, overlap, PageScriptError, parentOf, viewportRect } from "../dom.js";
import { verifiedElement } from "../element_refs.js";
import { corners, hasArea, isShown, textRange } from "../element_visibility.js";
import { frameBox } from "../frame_coordinates.js";
import { clickTargetsOf } from "../hit_target.js";
import { nextFrame, withTimeout } from "../settle.js";
import { currentWalk } from "../walk_cache.js";
import { drawnRects, hitTest } from "./click_point.js";
import { panesAround, reveal, scrollPanesTo } from "./scroll_into_view.js";
import { canScroll } from "./scrolling.js";

const MAX_CAPTURE_MS = 30_000;

/** The box of each control that is not covered, and of each frame. @param {boolean} wholePage */
export function controlBoxes(wholePage) {
  const boxes = [];
  for (const { element, control, isRegion } of currentWalk().controls.values()) {
    if (isRegion && control.role !== "frame") continue;
    const surface = clickTargetsOf(element).at(-1) ?? element;
    const rect = drawnRects(surface)[0];
    if (!rect) continue;
    const onScreen = hasArea(overlap(rect, viewportRect()));
    const inPane = () => nearest(parentOf(element), canScroll)?.getBoundingClientRect();
    if (onScreen ? !hitTest(element, true).point : !wholePage || !hasArea(overlap(rect, inPane() ?? rect))) continue;
    boxes.push({ control, rect: corners(rect), frame: isRegion ? frameBox(element) : null });
  }
  return boxes;
}

/** @param {number} id */
export async function boxOf(id) {
  const element = verifiedElement(id);
  if (!isShown(element)) throw new PageScriptError("hidden");
  const surface = clickTargetsOf(element).at(-1) ?? element;
  reveal(surface, "nearest");
  await nextFrame();
  await nextFrame();
  textRange.selectNodeContents(surface);
  const own = surface.getBoundingClientRect();
  return corners(own.width && own.height ? own : textRange.getBoundingClientRect());
}

/** Waits for fonts and for the images in the viewport. @param {number} ms */
export function awaitPaint(ms) {
  const loading = [...document.images].filter(
    (image) => !image.complete && hasArea(overlap(image.getBoundingClientRect(), viewportRect())),
  );
  return withTimeout(ms, (done) =>
    Promise.allSettled([document.fonts.ready, ...loading.map((image) => image.decode())]).then(done),
  );
}

/** @type {Animation | undefined} */
let caretHider;

/** Hides the caret, whose blinking would make two pictures of one page differ. An animation changes no markup, and
 * ends by itself if `showCaret` never comes. */
export function hideCaret() {
  const focused = focusedElement();
  if (focused?.matches(":read-write"))
    caretHider = focused.animate({ caretColor: ["transparent", "transparent"] }, MAX_CAPTURE_MS);
}

export const showCaret = () => caretHider?.cancel();

/** Drawn in place of an open select's list, where a screenshot would miss that. @type {HTMLElement | null} */
let dropdownStandIn = null;

export function showDropdown() {
  const select = focusedElement();
  if (!(select instanceof HTMLSelectElement) || !isOpenSelect(select)) return false;
  const box = select.getBoundingClientRect();
  const list = document.createElement("div");
  const room = Math.max(innerHeight - box.bottom, box.top) - 4;
  const side =
    innerHeight - box.bottom >= Math.min(box.top, 24 * select.length)
      ? `top:${box.bottom}px`
      : `bottom:${innerHeight - box.top}px`;
  list.style.cssText = `all:initial;position:fixed;left:${box.left}px;${side};min-width:${box.width}px;max-height:${room}px;overflow:hidden;
    background:#fff;border:1px solid #767676;font:${getComputedStyle(select).font || "13px sans-serif"}`;
  const rows = visibleOptions(select).map((option) => {
    const row = Object.assign(document.createElement("div"), { textContent: option.label });
    const colours = option.selected ? "background:#1967d2;color:#fff" : `color:${option.disabled ? "#999" : "#000"}`;
    row.style.cssText = `padding:2px 6px;white-space:nowrap;${colours}`;
    return { row, selected: option.selected };
  });
  const holder = document.createElement("div");
  holder.attachShadow({ mode: "closed" }).append(list);
  list.append(...rows.map(({ row }) => row));
  list.popover = "manual";
  document.documentElement.append(holder);
  list.showPopover();
  list.scrollTop = (rows.find(({ selected }) => selected)?.row.offsetTop ?? 0) - room / 2;
  dropdownStandIn = holder;
  return true;
}

export function hideDropdown() {
  dropdownStandIn?.remove();
  dropdownStandIn = null;
}

/** A screenshot's pixel as a point in the viewport, scrolled into view if the picture showed more than that.
 * @param {number} x @param {number} y @param {number | null} scale @param {number[] | null} origin */
export async function fromScreenshot(x, y, scale, origin) {
  const zoom = scale ?? visualViewport?.scale ?? 1;
  if (!origin) return { x: x / zoom, y: y / zoom };
  const [left, top] = [origin[0] + x / zoom, origin[1] + y / zoom];
  if (left < scrollX || left >= scrollX + innerWidth || top < scrollY || top >= scrollY + innerHeight) {
    const [x, y] = [left - scrollX, top - scrollY];
    scrollPanesTo(
      panesAround(document.documentElement),
      () => ({ left: x, top: y, right: x + 1, bottom: y + 1 }),
      "center",
    );
    await nextFrame();
  }
  return { x: left - scrollX, y: top - scrollY };
}
