// Which elements are custom selects, and which one a caption or a hidden native select stands for.

import { ariaRole, FIELD_CSS, isReadOnly } from "../controls.js";
import { isWithin, queryDeep } from "../dom.js";
import { isShown } from "../element_visibility.js";
import { currentWalk } from "../walk_cache.js";
import { elementAfter } from "./neighbours.js";
import { INLINE_LIST_CSS } from "./option_list.js";
import { isShadowedSelect, ownWrappers } from "./select_box.js";

export const OPENER_CSS = "[aria-haspopup=listbox],[aria-haspopup=menu],[aria-haspopup=tree],[aria-haspopup=true]";
export const SEARCH_BOX_CSS = "input:is(:not([type]),[type=text],[type=search],[type=email]),[contenteditable]";
// `user-select` and `select-none` are about selecting text.
const SELECT_CLASS =
  /(^|[\s_-])(?<!user-)(select(?!-(none|text|all|auto))|multiselect|combobox|cascader|autocomplete|typeahead)([\s_-]|$)/i;
const MAX_BOX_HEIGHT = 200;

/** @param {Element} element */
const isCalledSelect = (element) => SELECT_CLASS.test(element.getAttribute("class") ?? "");

/** Whether typing in a field brings options, by its role or by what its markup is called. @param {Element} field */
export function offersOptions(field) {
  // What a code editor suggests are words, not values.
  const declared =
    "[role~=combobox i],[role=combobox] input,input[aria-haspopup=listbox]," +
    ":is([aria-autocomplete=list],[aria-autocomplete=both]):not([aria-multiline=true])";
  if (field.matches(declared)) return true;
  return (
    field.matches("input") &&
    field.matches(SEARCH_BOX_CSS) &&
    [field, ...ownWrappers(field).slice(0, 4)].some(isCalledSelect)
  );
}

/** Whether an element is the part that takes the focus in a select without roles. @param {Element} element */
const isBareSelect = (element) =>
  element.matches("[tabindex='0']:not([role],a,button,input,select,textarea)") &&
  element.clientHeight < MAX_BOX_HEIGHT &&
  [element, ...ownWrappers(element).slice(0, 3)].some(isCalledSelect);

/** The select without roles that comes right after a caption. @param {Element} caption */
function bareSelectAfter(caption) {
  const next = elementAfter(caption);
  if (!next || next.clientHeight > MAX_BOX_HEIGHT || caption.matches("h1,h2,p")) return null;
  const parts = [next, ...queryDeep("*", next).slice(0, 200)];
  const first = parts.find((part) => part.matches(`${FIELD_CSS},button,a[href],[tabindex='0']`) && isShown(part));
  return first && isBareSelect(first) ? first : null;
}

/** The field of the custom select that has taken the place of a native one. @param {Element} element */
export function widgetOver(element) {
  if (!isShadowedSelect(element)) return null;
  const { controls } = currentWalk();
  const wrapper = element.parentElement?.closest("[role=combobox],[role=listbox]");
  const holder = wrapper ?? element.nextElementSibling;
  if (!holder) return null;
  const parts = [holder, ...queryDeep("*", holder).slice(0, 200)].filter(
    (part) => controls.has(part) && part !== element,
  );
  const opener = parts.find((part) => part.matches(`[role=combobox],${OPENER_CSS}`) && !controls.get(part)?.isRegion);
  if (!wrapper && !opener) return null;
  return (
    parts.find((part) => part.matches(SEARCH_BOX_CSS) && part.closest("[aria-expanded=true]") === null) ??
    wrapper ??
    opener ??
    null
  );
}

/** The select that a caption stands for, where that is not the field which its markup names.
 * @param {Element} caption @param {Element | null} labelled */
export function selectOfCaption(caption, labelled) {
  if (labelled) return widgetOver(labelled);
  const bare = bareSelectAfter(caption);
  if (bare) return queryDeep(SEARCH_BOX_CSS, bare).find((input) => currentWalk().controls.has(input)) ?? bare;
  for (let wrapper = caption, level = 0; level < 3 && wrapper.parentElement; level++) {
    wrapper = wrapper.parentElement;
    const fields = queryDeep(`${FIELD_CSS},${OPENER_CSS},${INLINE_LIST_CSS}`, wrapper).filter(isShown);
    if (!fields.length) continue;
    const [first] = fields;
    const isOnlyOne = fields.every((field) => isWithin(field, first)) && !isWithin(caption, first);
    const follows = caption.compareDocumentPosition(first) & Node.DOCUMENT_POSITION_FOLLOWING;
    return isOnlyOne && follows && first.matches(`${OPENER_CSS},${INLINE_LIST_CSS}`) && !caption.matches("h1,h2,p")
      ? first
      : null;
  }
  return null;
}

/** Whether a field is set by choosing from a list, and not by typing. @param {Element} element @param {boolean} isInput */
export function isCustomSelect(element, isInput) {
  const opensList = ariaRole(element) === "combobox" || element.matches(OPENER_CSS);
  if (isInput) return isReadOnly(element) && (opensList || Boolean(element.closest("[role=combobox]")));
  return opensList || element.matches("[role=listbox],[role=tree],[role=treegrid]") || isBareSelect(element);
}
