// Tells the things that are meant to lie over a page, such as dialogs and menus, from those that do so by mistake.

import { areaOf, heightOf, viewport, widthOf } from "./rects.js";
import { closestBox, isInside, isOutOfFlow } from "./scan.js";
import { currentWalk, isInTopLayer, overlap, parseColour, referencedBy } from "./shared.js";

const DIALOGS = "dialog,[role=dialog],[role=alertdialog]";
const LISTS_AND_TIPS = "[role=menu],[role=listbox],[role=tooltip]";

/** Whether a box takes up nearly all of the viewport. @param {LaidOut} box */
export const fillsViewport = (box) => areaOf(overlap(box.rect, viewport())) > 0.9 * areaOf(viewport());

/** Whether it is a header or a sidebar with links. @param {LaidOut} box */
const isNavigation = ({ rect, element }) =>
  element.querySelector("a[href]") !== null &&
  (widthOf(rect) >= widthOf(viewport()) - 1 || (rect.top <= 0 && heightOf(rect) >= heightOf(viewport()) - 1));

/** The open dialogs, menus and tooltips of a document. */
export class Popups {
  /** @param {PageScan} scan */
  constructor(scan) {
    const { modal, backdrop } = currentWalk();
    /** The positioned box of each open popup. @type {Set<LaidOut>} */
    this.layers = new Set();
    for (const box of scan.boxes) {
      const { element } = box;
      if (element.matches("[aria-expanded=true]")) this.addOpenedBy(scan, box);
      if (!box.isShown || isBar(box)) continue;
      // A sidebar in front of an invisible layer was not opened with it.
      const isModal = element === modal && (backdrop?.dims || !isNavigation(closestBox(box, isOutOfFlow) ?? box));
      if (element.matches(DIALOGS) || isModal || isInTopLayer(element)) {
        const layer = closestBox(box, isOutOfFlow);
        if (layer) this.layers.add(layer);
      } else if (element.matches(LISTS_AND_TIPS)) {
        const layer = closestBox(box, isOutOfFlow);
        // A menu in a fixed header or sidebar is always there.
        if (layer && !isNavigation(layer)) this.layers.add(layer);
      } else if (isPlainDropdown(box) || isPlainDialog(box)) this.layers.add(box);
    }
  }

  /** What a control names may be a hidden list for screen readers, inside the popup that is drawn.
   * @param {PageScan} scan @param {LaidOut} opener */
  addOpenedBy(scan, opener) {
    const { element } = opener;
    for (const opened of [...referencedBy(element, "aria-controls"), element.nextElementSibling]) {
      const layer = closestBox((opened && scan.boxOf.get(opened)) ?? null, (box) => box.isShown && isOutOfFlow(box));
      if (layer && !isInside(opener, layer)) this.layers.add(layer);
    }
  }

  /** The popup that holds a box, if any. @param {LaidOut} box */
  around(box) {
    return this.layers.size ? closestBox(box, (each) => this.layers.has(each)) : null;
  }

  /** Whether `cover` is a popup, or the backdrop of one, that does not hold `box`.
   * @param {LaidOut} cover @param {LaidOut} box */
  mayCover(cover, box) {
    const popup = this.around(cover);
    if (popup && !isInside(box, popup)) return true;
    const isBackdrop = closestBox(cover, (each) => isOutOfFlow(each) && fillsViewport(each) && !isInside(box, each));
    return isBackdrop !== null && [...this.layers].some((layer) => !isInside(box, layer));
  }
}

/** A bar along an edge, such as a cookie notice, stays while the page is used, even if it calls itself a dialog.
 * @param {LaidOut} box */
function isBar({ element, rect, isFixed }) {
  const isWide = widthOf(rect) > 0.9 * widthOf(viewport()) && heightOf(rect) < heightOf(viewport()) / 3;
  return isFixed && isWide && !element.matches(":modal,[aria-modal=true],[role=menu],[role=listbox]");
}

/** A panel with no role that hangs from something that is in use, or offers a list of choices. @param {LaidOut} box */
function isPlainDropdown({ element, style, rect, container }) {
  if (style.position !== "absolute" || !container || parseColour(style.backgroundColor)[3] < 0.8) return false;
  const hangsOutside = rect.top >= container.rect.bottom - 8 || rect.bottom <= container.rect.top + 8;
  const isInUse = container.element.matches(":hover,:focus-within,details[open]");
  return hangsOutside && (isInUse || element.querySelectorAll("a[href],button,li").length > 1);
}

/** A tinted layer over the whole viewport with a panel in it or right after it. @param {LaidOut} box */
function isPlainDialog(box) {
  const { element, style, isFixed } = box;
  if (!isFixed || !fillsViewport(box) || !parseColour(style.backgroundColor)[3] || Number(style.zIndex) < 0)
    return false;
  return element.querySelector("a[href],button,input") !== null;
}
