// Upload widgets: the file input or the button that belongs to a caption, and areas that take dropped files.

import { FIELD_CSS } from "../controls.js";
import { parentOf, queryDeep } from "../dom.js";
import { describeElement, elementOf } from "../element_refs.js";
import { hasShownBox } from "../element_visibility.js";
import { announceChange } from "../form_fields.js";
import { currentWalk } from "../walk_cache.js";

const MAX_LEVELS = 4;
const MIN_AREA_PX = 40;
const DROP_AREA_NAME = /drop[-_ ]?(zone|area)|file[-_ ]?drop/i;

/** @param {Element} element */
function isControl(element) {
  const entry = currentWalk().controls.get(element);
  return Boolean(entry && !entry.isRegion);
}

/** @param {Element} wrapper */
const controlsIn = (wrapper) => queryDeep("*", wrapper).filter(isControl);

/** The element and its ancestors that hold no field of another kind. Those of a control hold no other control either.
 * @param {Element} element */
function wrappersOf(element) {
  const wrappers = [];
  /** @type {Element | null} */
  let wrapper = element;
  for (; wrapper && wrapper !== document.body && wrappers.length <= MAX_LEVELS; wrapper = parentOf(wrapper)) {
    const others = controlsIn(wrapper).filter((other) => !other.matches("input[type=file]"));
    const isStranger = (/** @type {Element} */ other) =>
      other.matches(FIELD_CSS) || (isControl(element) && !element.contains(other) && !other.contains(element));
    if (others.some(isStranger)) break;
    wrappers.push(wrapper);
  }
  return wrappers;
}

/** The one file input of the widget that an element is a part of. @param {Element} element */
function fileInputNear(element) {
  for (const wrapper of wrappersOf(element)) {
    const inputs = queryDeep("input[type=file]", wrapper);
    if (inputs.length) return inputs.length === 1 ? inputs[0] : null;
  }
  return null;
}

/** Whether an element is drawn as a drop area is, or is called one. @param {Element} element */
function isDropArea(element) {
  if (element.clientHeight < MIN_AREA_PX) return false;
  const names = ["class", "id", "aria-label"].map((name) => element.getAttribute(name));
  return DROP_AREA_NAME.test(names.join(" ")) || /dashed|dotted/.test(getComputedStyle(element).borderTopStyle);
}

/** The drop area that an element is in, or is the caption of. @param {Element} element */
function dropAreaNear(element) {
  for (const wrapper of wrappersOf(element)) {
    if (isDropArea(wrapper)) return wrapper;
    const areas = queryDeep("*", wrapper).filter(isDropArea);
    if (areas.length) return areas.every((area) => areas[0].contains(area)) ? areas[0] : null;
  }
  return null;
}

/** Whether an element that is no field stands for an upload widget. @param {Element} element */
export function isUploadWidget(element) {
  if (element.matches(`${FIELD_CSS},[aria-haspopup],[aria-pressed],h1`)) return false;
  const area = dropAreaNear(element);
  return Boolean(fileInputNear(element) ?? (area && !area.matches("button")));
}

/** The ways to give files to the widget that an element is a part of. Each is null if there is none.
 * @param {number} id */
export function uploadPartsOf(id) {
  const element = elementOf(id);
  const labelled = element.closest("label")?.control;
  const buttons = controlsIn(wrappersOf(element).find((wrapper) => controlsIn(wrapper).length) ?? element);
  const isOwn = isControl(element) || !element.matches("label,label *,legend");
  /** @param {Element | null | undefined} part */
  const described = (part) => (part ? describeElement(part) : null);
  return {
    isControl: isControl(element),
    input: described(fileInputNear(element)),
    area: described(dropAreaNear(element)),
    // What a caption stands for is clicked in its place.
    opener: described(labelled ?? (isOwn || buttons.length !== 1 ? element : buttons[0])),
  };
}

/** Empties a file input that shows its own files, and returns whether it is one. A widget with a hidden input may keep
 * a list that this would not empty. @param {number} id */
export function clearFileInput(id) {
  const input = /** @type {HTMLInputElement} */ (elementOf(id));
  if (!hasShownBox(input)) return false;
  input.value = "";
  announceChange(input);
  return true;
}
