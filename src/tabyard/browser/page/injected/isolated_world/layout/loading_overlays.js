// Detection of a page that is still loading: a splash screen, a spinner, or a shell with nothing in it.

import { elementAt, isWithin, overlap, viewportRect } from "../dom.js";
import { hasArea, MIN_OPACITY } from "../element_visibility.js";
import { currentWalk, walkedVisibility, walkPage } from "../walk_cache.js";

const WAITING_NAME = /splash|spinner|(?<![a-z])(pre)?load(er|ing)/i;
const SKELETON_NAME = /skeleton|shimmer|placeholder-(glow|wave)/i;
const MIN_OVERLAY_SHARE = 0.9;
const MAX_SHELL_LINES = 60;

/** @param {Walk} walk */
export function hasLoadingOverlay({ overlays, texts }) {
  if (window !== top || !overlays.length) return false;
  const viewport = viewportRect();
  /** @param {Rect} rect */
  const areaOf = ({ left, top, right, bottom }) => Math.max(right - left, 0) * Math.max(bottom - top, 0);
  // Pages put such a layer first or last.
  const layers = overlays.length > 40 ? [...overlays.slice(0, 20), ...overlays.slice(-20)] : overlays;
  return layers.some(({ element, opacity }) => {
    if (!element || opacity <= MIN_OPACITY) return false;
    if (areaOf(overlap(element.getBoundingClientRect(), viewport)) < MIN_OVERLAY_SHARE * areaOf(viewport)) return false;
    if (element.querySelector("a[href],button,input,select,textarea,canvas,video,iframe")) return false;
    if (texts.some((text) => element.contains(text.element)) || !signalsWaiting(element)) return false;
    // A moving backdrop lies under the page's text, and a loading overlay over it.
    const spots = texts.slice(0, 5).map((text) => overlap(text.element.getBoundingClientRect(), viewport));
    return [viewport, ...spots.filter(hasArea)].every(({ left, top, right, bottom }) =>
      isWithin(elementAt((left + right) / 2, (top + bottom) / 2), element),
    );
  });
}

/** @param {Element} layer */
function signalsWaiting(layer) {
  const saysSo = [layer, ...layer.querySelectorAll("*")]
    .slice(0, 30)
    .some(
      (part) =>
        (part.matches("progress,[role=progressbar],[aria-busy=true]") ||
          WAITING_NAME.test(`${part.getAttribute("id")} ${part.getAttribute("class")}`)) &&
        part.checkVisibility({ visibilityProperty: true }),
    );
  return (
    saysSo || layer.getAnimations({ subtree: true }).some((each) => each.effect?.getTiming().iterations === Infinity)
  );
}

/** Whether a spinner or a skeleton is anywhere on the screen. Python asks this only of a page that is nearly empty. */
export function showsSpinner() {
  currentWalk();
  if (walkedVisibility.reusedChunks.size) walkPage("whole");
  return [...walkedVisibility.known].some(([element, { opacity, style }]) => {
    if (opacity <= MIN_OPACITY || style?.visibility !== "visible") return false;
    if (!hasArea(overlap(element.getBoundingClientRect(), viewportRect()))) return false;
    const names = `${element.getAttribute("id")} ${element.getAttribute("class")}`;
    return (
      element.matches("progress,[role=progressbar],[aria-busy=true]") ||
      WAITING_NAME.test(names) ||
      SKELETON_NAME.test(names) ||
      element.getAnimations({ subtree: true }).some((each) => each.effect?.getTiming().iterations === Infinity)
    );
  });
}

/** Whether the page has its menus, and a main landmark that shows nothing. @param {Walk} walk */
export function hasEmptyMain({ lines, boxes }) {
  if (lines.length > MAX_SHELL_LINES || boxes.some((box) => box.region?.role === "main")) return false;
  const main = document.querySelector("main,[role=main]");
  return Boolean(main && walkedVisibility.has(main) && !main.querySelector("canvas,video,img,iframe"));
}
