// Selects a phrase, or `the words around it >> phrase`, in a field or an element's text. Returns whether it is there.
(element, wanted) => {
  const isInput = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  const text = (isInput ? element.value : (element.textContent ?? "")).replaceAll("\u00a0", " ");
  const [context, phrase = context] = text.includes(wanted) ? [wanted] : wanted.split(" >> ");
  if (!text.includes(context)) return false;
  const start = text.indexOf(context) + context.indexOf(phrase);
  element.focus();
  if (isInput) {
    element.setSelectionRange(start, start + phrase.length);
    return true;
  }
  const range = new Range();
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node, at = 0; at < start + phrase.length && (node = walker.nextNode());) {
    const { length } = node;
    if (at <= start && start < at + length) range.setStart(node, start - at);
    range.setEnd(node, Math.min(start + phrase.length - at, length));
    at += length;
  }
  getSelection()?.removeAllRanges();
  getSelection()?.addRange(range);
  return true;
};
