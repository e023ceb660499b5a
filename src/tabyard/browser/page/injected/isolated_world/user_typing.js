// The field that a person is typing into through the console, so that a card number or a code can be masked.

import { focusedElement } from "./dom.js";
import { describeElement } from "./element_refs.js";
import { inspectField } from "./form_fields.js";

/** The field that the console was last told about. @type {{element: Element, id: number} | null} */
let reportedField = null;

/** What the focused field will hold once this text is typed. Its facts cost a walk, so they come once for each field.
 * @param {string} text @param {number | null} knownId the field whose facts the caller has */
export function comingValue(text, knownId) {
  const element = focusedElement();
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return null;
  const { value: held, selectionStart, selectionEnd } = element;
  const value = held.slice(0, selectionStart ?? held.length) + text + held.slice(selectionEnd ?? held.length);
  if (reportedField?.element === element && reportedField.id === knownId) return { value };
  const facts = inspectField(describeElement(element).id);
  reportedField = { element, id: facts.control.id };
  return { value, facts };
}
