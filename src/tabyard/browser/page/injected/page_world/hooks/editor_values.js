// Reads a code editor's whole text from its model, which only the page's own world can reach.

import { emit, channel } from "./channel.js";

// From the field up to the editor's outermost element.
const MAX_LEVELS = 4;

/** The text of the editor whose object hangs on this element, or that lists it as its own. @param {any} element */
function textAt(element) {
  const codeMirror6 = element.cmTile?.root?.view ?? element.cmView?.view;
  if (codeMirror6) return codeMirror6.state.doc.toString();
  const monaco = /** @type {any} */ (window).monaco?.editor?.getEditors?.() ?? [];
  const editor =
    element.CodeMirror ??
    element.env?.editor ??
    monaco.find((/** @type {any} */ each) => each.getDomNode() === element);
  return editor?.getValue();
}

channel.addEventListener("editor-value?", (event) => {
  let element = /** @type {Element | null} */ (/** @type {MouseEvent} */ (event).relatedTarget);
  try {
    for (let level = 0; element && level < MAX_LEVELS; element = element.parentElement, level++) {
      const text = textAt(element);
      if (typeof text === "string") return emit("editor-value", text);
    }
  } catch {
    // The page's object is not what it seemed. With no answer, the editor is read as it is drawn.
  }
});
