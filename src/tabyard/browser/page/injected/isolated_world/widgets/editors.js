// How a walk writes rich text editors and code editors: by their label, with their exact text and their links.

import { readEveryTime } from "../chunk_store.js";
import { labelsAimedAt, labelsOf, labelText } from "../accessible_names.js";
import { codeEditorOf, describeControl, FIELD_CSS, isEditorRoot } from "../controls.js";
import { parentOf, shorten } from "../dom.js";
import { exactText, hasShownBox, shownText } from "../element_visibility.js";
import { masked } from "../masked_text.js";
import { holdsSecret } from "../secrets.js";
import { drawnLines, modelText, wholeText } from "./code_editors.js";

/** @import { Walker } from "../walker.js" */

const MAX_VALUE_LENGTH = 1200;
const MAX_LINKS = 30;
// From the element that takes the keys up to the outermost one that its editor drew.
const MAX_LEVELS = 6;
const MAX_CANDIDATES = 40;
// A search box or a list of suggestions is read as any other part of the page is.
const EDITOR_WIDGET_CSS = "input,textarea,button,[role=button],[role=listbox],[role=menu],[role=alert],[role=dialog]";
const SOURCE_CSS = "textarea,input[type=hidden],input[type=text],input:not([type])";

/** The label of the field that an editor has taken the place of, or of the box that it was drawn in.
 * @param {Element} surface the editor's own field or frame */
function labelOfEditor(surface) {
  let box = /** @type {Element | null} */ (surface);
  for (let level = 0; box && level < MAX_LEVELS && !box.matches("body,form"); box = parentOf(box), level++) {
    const others = [...box.querySelectorAll("iframe,[contenteditable]:not([contenteditable=false])")];
    if (others.some((other) => !surface.contains(other) && hasShownBox(other))) break;
    const before = box.previousElementSibling;
    // A toolbar may stand between the two.
    const beside = [
      before,
      !before?.matches(`label,${FIELD_CSS}`) && before?.previousElementSibling,
      box.nextElementSibling,
    ];
    const source = beside.find((each) => each && each.matches(SOURCE_CSS) && !hasShownBox(each));
    const labels = labelsAimedAt(box).length || !source ? labelsAimedAt(box) : labelsOf(source);
    // A field that follows may be the next editor's, whose label is then below this one.
    const isOwn = (/** @type {Element} */ label) =>
      label.compareDocumentPosition(surface) & Node.DOCUMENT_POSITION_FOLLOWING &&
      !(source && source !== before && before?.querySelector("iframe,[contenteditable=true]"));
    const text = labelText(labels.filter(isOwn), surface);
    if (text) return text;
  }
  return "";
}

/** Tells an editor in a frame what its label outside the frame says. Both sides of this are in the isolated world.
 * @param {Element} frame */
export function labelEditorFrame(frame) {
  const inner = frame instanceof HTMLIFrameElement && frame.contentDocument && frame.contentWindow;
  if (inner) Object.assign(inner, { tabyardFrameLabel: labelOfEditor(frame) });
}

/** @param {Element} field */
function labelOf(field) {
  if (field === document.body) return /** @type {{tabyardFrameLabel?: string}} */ (window).tabyardFrameLabel ?? "";
  return labelsOf(field).length ? "" : labelOfEditor(field);
}

/** The boxes in which the code editors of a root draw their lines and gutters. @param {Document | ShadowRoot} root */
export function codeEditorDrawings(root) {
  const fields = [...root.querySelectorAll("textarea:not([name]),[role=textbox]:empty")].slice(0, MAX_CANDIDATES);
  return fields.flatMap((field) =>
    [...(codeEditorOf(field)?.children ?? [])].filter(
      (box) => !box.contains(field) && !box.querySelector(EDITOR_WIDGET_CSS),
    ),
  );
}

/** @param {Element} field @param {boolean} isAskedFor @returns {{text: string, isWhole: boolean}} */
function textIn(field, isAskedFor) {
  const codeEditor = codeEditorOf(field);
  const text = isAskedFor ? wholeText(field) : modelText(field);
  if (text !== null) return { text, isWhole: true };
  if (codeEditor) return { text: drawnLines(codeEditor), isWhole: false };
  const drawn = exactText(field, (inner) => inner.getAttribute("aria-hidden") === "true").replace(
    /[\u200b\ufeff]/g,
    "",
  );
  return { text: drawn.trim() ? drawn : "", isWhole: true };
}

/** @param {Element} field */
export const isEditor = (field) => isEditorRoot(field) || codeEditorOf(field) !== null;

/** @param {Walker} walker @param {Element} field @param {WalkContext} context */
export function writeEditor(walker, field, context) {
  readEveryTime();
  const { scope } = walker;
  const isAskedFor = scope !== null && (scope === field || !scope.matches("html,body"));
  const entry = describeControl(field, "textbox", "", true);
  const { control } = entry;
  const label = labelOf(field);
  if (label) [control.name, entry.aliases] = [label, [label, ...entry.aliases]];
  walker.add(entry);
  if (holdsSecret(field)) return;
  const { text, isWhole } = textIn(field, isAskedFor);
  const value = masked(text);
  control.value = (isAskedFor ? value : shorten(value, MAX_VALUE_LENGTH)) || undefined;
  const advice = isAskedFor ? "" : ": get_text shows all";
  if (!isWhole && value) control.states = [...(control.states ?? []), `(the lines in sight${advice})`];
  else if (value && value !== control.value)
    control.states = [...(control.states ?? []), `(${value.length} characters${advice})`];
  if (scope !== field) writeLinks(walker, field, context);
}

/** @param {Walker} walker @param {Element} editor @param {WalkContext} context */
function writeLinks(walker, editor, context) {
  const links = [...editor.querySelectorAll("a[href]")].slice(0, MAX_LINKS).filter(hasShownBox);
  if (!links.length) return;
  walker.endLine(context);
  walker.parts.push("Links in it:");
  for (const link of links) {
    walker.parts.push(" ");
    walker.add(
      describeControl(
        link,
        "link",
        shownText(link, () => false),
        false,
      ),
    );
  }
  walker.endLine(context);
}
