// Prepares a document for a person's input: it makes a select draw its list in the page, and returns what a focused
// password field is about to hold. console/remote_input.py runs it in the agent's tab, not in the console's page.
(/** @type {"press" | "key" | "text"} */ what, /** @type {string} */ text) => {
  /** @param {Document | ShadowRoot} root @returns {Element | undefined} */
  function innermost(root) {
    const found = what === "press" ? [...root.querySelectorAll(":hover")].at(-1) : root.activeElement;
    return (found?.shadowRoot && innermost(found.shadowRoot)) ?? found ?? undefined;
  }

  /** A select's native list is a window of its own, which a screencast neither shows nor clicks.
   * @param {HTMLSelectElement} select */
  function drawListInPage(select) {
    if (!CSS.supports("appearance: base-select")) return;
    if (select.multiple || select.size > 1 || select.matches(":open")) return;
    const root = /** @type {Document | ShadowRoot} */ (select.getRootNode());
    const sheet = new CSSStyleSheet();
    const it = `select:is(${what === "press" ? ":hover" : ":focus"}, :open):not([multiple])`;
    // The size stays, or the select could move from under the pointer.
    sheet.replaceSync(`
      ${it}, ${it}::picker(select) { appearance: base-select !important }
      ${it} { box-sizing: border-box !important; min-width: 0 !important; min-height: 0 !important; padding-block: 0;
        width: ${select.offsetWidth}px !important; height: ${select.offsetHeight}px !important;
        align-items: center; white-space: nowrap; overflow: clip }
      ${it}::picker(select) { color: CanvasText; background: Canvas }`);
    root.adoptedStyleSheets.push(sheet);
    const watch = setInterval(() => {
      if (select.matches(":is(:open, :active)")) return;
      clearInterval(watch);
      root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
    }, 500);
  }

  const element = innermost(document);
  if (element instanceof HTMLSelectElement) drawListInPage(element);
  if (what !== "text" || !(element instanceof HTMLInputElement) || element.type !== "password") return "";
  return element.value.slice(0, element.selectionStart ?? 0) + text + element.value.slice(element.selectionEnd ?? 0);
};
