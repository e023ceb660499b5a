// Editors that draw their own text, and take keys through an element that shows none.

import { codeEditorOf } from "./controls.js";
import { parentOf } from "./dom.js";

/** The box in which a field's text is drawn, or null for a field that holds its own. An element with an `EditContext`
 * may be given the size of the selection, and so seem to be an ordinary field. @param {Element} field */
export function drawnEditorOf(field) {
  const onlyTakesKeys = Boolean(/** @type {any} */ (field).editContext) && !field.hasChildNodes();
  return codeEditorOf(field) ?? (onlyTakesKeys ? parentOf(field) : null);
}
