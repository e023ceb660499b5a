// The search for a point to click without a layout. Lightpanda gives each element a made-up box and routes input by
// those, so what covers what is worked out from styles.

import { clickListeners, controlRole, isInert, openModal } from "../controls.js";
import { elementAt, isWithin, nearest, PageScriptError, parentOf } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { isInTopLayer } from "../element_visibility.js";
import { clickReaches, clickTargetsOf, obstructionError } from "../hit_target.js";
import { walkedVisibility } from "../walk_cache.js";
import { styleOf } from "./css_cascade.js";
import { pixels } from "./css_lengths.js";
import { isInReach } from "./visibility.js";

/** A layer over the whole of the window, or of a box that holds the element. @param {Element} element */
function coveringLayer(element) {
  /** @param {Element} step */
  const height = (step) => Number(styleOf(step).zIndex) || 0;
  for (const [layer, visibility] of walkedVisibility.known) {
    const style = styleOf(layer);
    if (!/absolute|fixed/.test(style.position) || style.pointerEvents === "none" || height(layer) < 0) continue;
    const across = (pixels(style.left) === 0 && pixels(style.right) === 0) || /^100(%|vw)/.test(style.width);
    const down = (pixels(style.top) === 0 && pixels(style.bottom) === 0) || /^100(%|d?vh)/.test(style.height);
    if (!across || !down || !isInReach(layer, visibility) || isWithin(element, layer) || isWithin(layer, element))
      continue;
    const holder =
      style.position === "absolute" && nearest(parentOf(layer), (step) => styleOf(step).position !== "static");
    if ((holder && !isWithin(element, holder)) || clickReaches(layer, element)) continue;
    const isRaised = nearest(element, (step) => {
      if (styleOf(step).position === "static" || isWithin(layer, step)) return isInTopLayer(step);
      const isLater = layer.compareDocumentPosition(step) & Node.DOCUMENT_POSITION_FOLLOWING;
      return height(step) > height(layer) || (height(step) === height(layer) && isLater);
    });
    if (!isRaised) return layer;
  }
  return null;
}

/** @param {number} id @param {number} _attempt @param {boolean} typing */
export async function findClickPoint(id, _attempt, typing) {
  const element = elementOf(id);
  const layer = coveringLayer(element);
  if (layer || isInert(element, openModal())) throw obstructionError(layer, element);
  if (typing) return { x: 0, y: 0 };
  if (styleOf(element).pointerEvents === "none" && controlRole(element)) throw new PageScriptError("disabled");
  const link = element.closest("a[href]");
  const target = link?.getAttribute("target") ?? "";
  if (link?.hasAttribute("download")) throw new PageScriptError("lacking", { ability: "DOWNLOADS" });
  if (target === "_blank") throw new PageScriptError("lacking", { ability: "TABS" });
  for (const surface of clickTargetsOf(element)) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    for (const share of [0.5, 0.2]) {
      const point = { x: Math.floor(left + width * share), y: Math.floor(top + height * share) };
      const hit = elementAt(point.x, point.y);
      const inner = nearest(hit, (step) => step === surface || controlRole(step) || clickListeners.has(step));
      if (clickReaches(hit, element) && (inner === surface || inner === element)) return point;
    }
  }
  throw new PageScriptError("lacking", { ability: "LAYOUT" });
}
