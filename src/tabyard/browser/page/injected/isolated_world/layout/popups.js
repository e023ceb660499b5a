// Popups, the dialogs and menus that lie over a page: which have no role, which is modal, and what they cover.

import { controlRole, FIELD_CSS, openModal } from "../controls.js";
import { isWithin } from "../dom.js";
import { isInTopLayer } from "../element_visibility.js";
import { bareDialogs } from "../regions.js";
import { findBackdrop, isUnder, stackAt, takesPointer } from "./backdrops.js";

const DIALOG_CLASS = /(^|\s)(?!(has|with|is|open|show|no)-)\S*(modal|dialog)([-_]*(box|window|content|panel))?(\s|$)/i;
const OWN_ROLE_CSS = "[role=menu],[role=listbox],[role=status],[role=alert],[role=tooltip]";

/** @param {Walk} walk @param {string[]} roles */
const regionsOf = ({ boxes, boxElements }, ...roles) =>
  boxElements.filter((_, index) => boxes[index].region && roles.includes(boxes[index].region.role));

/** The controls in an element. @param {Walk} walk @param {Element} holder */
const controlsIn = ({ controls }, holder) =>
  [...controls.values()].filter(({ element, isRegion }) => !isRegion && isWithin(element, holder));

/** The dialog, or else the menu or list, that a backdrop was laid for. @param {Walk} walk @param {Backdrop} backdrop */
function popupInFront(walk, { panel, isInFront }) {
  const dialog = regionsOf(walk, "dialog").findLast(isInFront);
  if (dialog || !panel) return dialog;
  const inPanel = controlsIn(walk, panel);
  return regionsOf(walk, "menu", "listbox").find(
    (list) =>
      isWithin(list, panel) && inPanel.every(({ element }) => isWithin(element, list) || isWithin(list, element)),
  );
}

/** A native modal dialog, or a popup for which the rest of the page ignores the pointer. @param {Walk} walk */
function modalWithoutBackdrop(walk) {
  const popups = regionsOf(walk, "dialog", "menu", "listbox");
  const native = popups.findLast((popup) => popup.matches(":modal"));
  if (native || !popups.length || !document.body || takesPointer(document.body)) return native;
  return popups.findLast(takesPointer);
}

/** Positioned boxes whose class or id calls them a dialog. @param {Walk} walk */
const namedDialogs = (walk) =>
  walk.overlays
    .flatMap(({ element }) => element ?? [])
    .filter((box) => DIALOG_CLASS.test(`${box.getAttribute("class")} ${box.getAttribute("id")}`))
    .filter((box) => !box.matches("html,body") && !controlRole(box) && !box.querySelector("main"))
    .filter((box) => controlsIn(walk, box).length);

/** Open popovers that have no role of their own, and are no mere wrapper of a menu. @param {Walk} walk */
const barePopovers = (walk) =>
  walk.overlays
    .flatMap(({ element }) => (element?.hasAttribute("popover") && isInTopLayer(element) ? element : []))
    .filter((box) => !box.hasAttribute("role") && !box.querySelector(OWN_ROLE_CSS))
    // Toasts and tooltips are popovers too, of the other kinds.
    .filter((box) => box.matches("[popover=''],[popover=auto]") || controlsIn(walk, box).length > 1);

/** Finds the walk's backdrop and modal popup, and brings `bareDialogs` up to date.
 * Returns whether those changed, so that the page must be walked again. @param {Walk} walk */
export function findPopups(walk) {
  // The browser lays a native dialog over any backdrop of the page's own.
  const backdrop = (walk.backdrop = openModal() ? undefined : findBackdrop(walk));
  const dialogs = regionsOf(walk, "dialog");
  // A dialog stays one while another popup lies over it.
  const bare = new Set(backdrop || openModal() ? dialogs.filter((dialog) => bareDialogs.has(dialog)) : []);
  walk.modal = backdrop ? popupInFront(walk, backdrop) : modalWithoutBackdrop(walk);
  if (backdrop?.panel && !walk.modal) {
    // A clear backdrop mostly catches the click that closes a menu.
    if (backdrop.dims || backdrop.panel.querySelector(`h1,h2,h3,h4,${FIELD_CSS}`)) bare.add(backdrop.panel);
    walk.modal = backdrop.panel;
  }
  const declared = dialogs.filter((dialog) => !bareDialogs.has(dialog));
  for (const box of [...barePopovers(walk), ...namedDialogs(walk)]) {
    if (![...declared, ...bare].some((other) => isWithin(box, other) || isWithin(other, box))) bare.add(box);
  }
  const hasChanged = bare.size !== bareDialogs.size || [...bare].some((dialog) => !bareDialogs.has(dialog));
  bareDialogs.clear();
  for (const dialog of bare) bareDialogs.add(dialog);
  const region = walk.modal && walk.controls.get(walk.modal)?.control;
  const box = region && walk.boxes.find((each) => each.region === region);
  if (box) box.modal = true;
  for (const { element, control } of walk.modal ? walk.controls.values() : [])
    if (control.role === "frame" && coverOf(walk, element)) control.states = ["inert"];
  return hasChanged;
}

/** The modal popup that keeps input from an element, if there is one. @param {Walk} walk @param {Element} element */
export function coverOf({ backdrop, modal }, element) {
  if (!modal || isWithin(element, modal) || isWithin(modal, element)) return undefined;
  if (!backdrop) return modal.matches(":modal") || !takesPointer(element) ? modal : undefined;
  if ([backdrop.layer, ...backdrop.fronts].some((front) => isWithin(element, front))) return undefined;
  const isOnScreen = stackAt(element, backdrop.layer).length > 0;
  return !isOnScreen || isUnder(element, backdrop.layer) ? modal : undefined;
}

/** Worsens the ranks of a selector's matches that a popup covers.
 * @param {Walk} walk @param {Map<Element, number>} ranks @param {number} inert what being inert adds to a rank */
export function demoteCovered(walk, ranks, inert) {
  if (ranks.size < 2) return;
  if (!walk.modal) return breakTie(walk, ranks);
  const usable = [...ranks].filter(([, rank]) => rank < inert);
  const covered = new Map(usable.filter(([element]) => coverOf(walk, element)));
  // A dialog's title often repeats the button that opened it, and is no stand-in for that button.
  const hasRival = usable.some(([element]) => {
    const entry = walk.controls.get(element);
    return entry && !entry.isRegion && !covered.has(element);
  });
  if (hasRival) for (const [element, rank] of covered) ranks.set(element, rank + inert);
}

/** A popup that blocks nothing wins only over what lies right under it.
 * @param {Walk} walk @param {Map<Element, number>} ranks */
function breakTie(walk, ranks) {
  const best = [...ranks.values()].reduce((a, b) => Math.min(a, b));
  const tied = [...ranks.keys()].filter((element) => ranks.get(element) === best);
  if (tied.length < 2) return;
  const popups = regionsOf(walk, "dialog", "menu", "listbox");
  // A fixed bar is no popup: what is under it scrolls out again.
  for (const { element, isAbsolute, style } of walk.overlays)
    if (element && (isInTopLayer(element) || (isAbsolute && Number(style?.zIndex) > 0))) popups.push(element);
  const holders = popups.filter((popup) => tied.some((element) => popup.contains(element)));
  // With any twin that is neither in the popup nor under it, all of them stay candidates.
  const popup = holders.find((each) => tied.every((element) => each.contains(element) || isUnder(element, each)));
  for (const element of tied) if (popup && !popup.contains(element)) ranks.set(element, best + 0.5);
}
