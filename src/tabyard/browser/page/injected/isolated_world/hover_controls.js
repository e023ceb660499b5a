// Controls that show only while the pointer is on their row or card. They are listed, with the state `on hover`.

import { hasHoverRule } from "#variant/style_sheets.js";
import { clickListeners, controlRole, describeControl, isNativeField } from "./controls.js";
import { cleanText, hasWords, nearest, parentOf } from "./dom.js";
import { hasArea, isBoxShown, MIN_OPACITY } from "./element_visibility.js";
import { maskedContent } from "./masked_text.js";

/** view/hover_controls.py knows it too. */
const ON_HOVER = "on hover";
const OFFERED_ROLES = new Set(["button", "link", "clickable", "checkbox", "switch"]);
const ROW_CSS = "tr,li,[role=row],[role=listitem],[role=treeitem]";
// More than these is a menu or a panel, which the agent opens by hovering.
const MAX_CONTROLS = 6;
const MAX_ELEMENTS = 60;
// Nobody may ever see these words, so they may name a control but not speak a sentence.
const MAX_CAPTION_LENGTH = 40;

/** Whether hovering undoes all that hides the element. @param {Element} element @param {CSSStyleDeclaration} style */
function showsOnHover(element, style) {
  if (style.display === "none") return hasHoverRule(element, "display");
  if (style.visibility === "hidden") return hasHoverRule(element, "visibility");
  if (hasHoverRule(element, "opacity")) return true;
  // A script may do it, or a sheet that cannot be read. A row's button that takes clicks is there to be used.
  const isButton = element.matches("button,[role=button]") || element.querySelector("button,[role=button]");
  return Boolean(isButton && style.pointerEvents !== "none" && element.parentElement?.closest(ROW_CSS));
}

/** @param {Element} element @param {Element} box */
function roleOf(element, box) {
  const hasOwnPointer = () =>
    getComputedStyle(element).cursor === "pointer" &&
    getComputedStyle(/** @type {Element} */ (parentOf(element))).cursor !== "pointer";
  const role = controlRole(element);
  if (role || element.querySelector("button,a[href],input,[role=button]")) return role;
  const listens = clickListeners.has(element) || element.hasAttribute("onclick");
  return listens || ((element !== box || element.childElementCount < 2) && hasOwnPointer()) ? "clickable" : undefined;
}

/** A site's menu, or the link of a heading to itself. @param {Element} link @param {Element} box */
const isNavigation = (link, box) =>
  link.closest("nav,header,[role=navigation],h1,h2,h3,h4,h5,h6") !== null ||
  box.contains(link.closest("li")) ||
  ((link.getAttribute("href") ?? "").search(/#./) >= 0 && !hasWords(link.textContent ?? ""));

/** The controls that hovering would show in an element that is hidden now.
 * @param {Element} box @param {CSSStyleDeclaration} style @param {Visibility} outer that of its parent */
export function hoverControlsIn(box, style, outer) {
  if (outer.opacity <= MIN_OPACITY || outer.style?.visibility !== "visible" || !showsOnHover(box, style)) return [];
  if (box.querySelectorAll("*").length > MAX_ELEMENTS || !isPointable(outer)) return [];
  /** @type {ControlEntry[]} */
  const entries = [];
  for (const element of [box, ...box.querySelectorAll("*")]) {
    if (entries.some((entry) => entry.element.contains(element))) continue;
    const role = roleOf(element, box);
    if (!role || !OFFERED_ROLES.has(role) || (isNativeField(element) && role !== "button")) continue;
    const stop = nearest(element, (step) => step === box || getComputedStyle(step).display === "none");
    const caption = cleanText(maskedContent(element) ?? element.textContent);
    if (stop !== box || caption.length > MAX_CAPTION_LENGTH || (role === "link" && isNavigation(element, box)))
      continue;
    // The words in an icon are its title.
    const entry = describeControl(element, role, element.querySelector("title") ? "" : caption, false);
    entry.control.states = [...(entry.control.states ?? []), ON_HOVER];
    if (entry.control.name) entries.push(entry);
  }
  return entries.length <= MAX_CONTROLS ? entries : [];
}

/** Whether the pointer can rest on a box, or on the one around it if it has no size while its content is hidden.
 * @param {Visibility} visibility @returns {boolean} */
function isPointable(visibility) {
  const { element, parent, clip, isPositioned } = visibility;
  if (!element || !hasArea(clip)) return false;
  return (
    isBoxShown(element, visibility) ||
    Boolean(parent && !isPositioned && parent.element !== document.body && !hasOwnText(element) && isPointable(parent))
  );
}

/** @param {Element} element */
const hasOwnText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());

/** @param {Control} control */
export const needsHover = (control) => Boolean(control.states?.includes(ON_HOVER));
