// Tells the console which field a person is typing into, so that a card number or a code can be masked.

/** The field that the console was last told about. @type {{element: Element, id: number} | null} */
let personsField = null;

/** What the focused field will hold once this text is typed. Its facts cost a walk, so they come once for each field.
 * @param {string} text @param {number | null} knownId the field whose facts the caller has */
function comingValue(text, knownId) {
  const element = focusedElement();
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return null;
  const { value: held, selectionStart, selectionEnd } = element;
  const value = held.slice(0, selectionStart ?? held.length) + text + held.slice(selectionEnd ?? held.length);
  if (personsField?.element === element && personsField.id === knownId) return { value };
  const facts = inspectField(describe(element).id);
  personsField = { element, id: facts.control.id };
  return { value, facts };
}
