// Says, for each earlier submit, whether a click or Enter now would repeat it; null where its element has gone.
// A submit is an element's number, or a name that stands for the element that had the focus at the time.
(/** @type {number | string} */ now, /** @type {(number | string)[]} */ earlier) => {
  const scope = /** @type {any} */ (globalThis);
  /** @type {Map<string, Element>} */
  const focused = (scope.tabyardFocused ??= new Map());
  const BUTTON = "button,input:is([type=submit],[type=image],[type=button]),[role=button]";

  if (typeof now === "string") {
    let element = document.activeElement;
    while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    if (!element || element.matches("iframe,frame")) return earlier.map(() => false);
    if (focused.size > 50) focused.delete([...focused.keys()][0]);
    focused.set(now, element);
  }

  /** @param {number | string} submit @returns {Element | undefined} */
  const elementOf = (submit) => (typeof submit === "string" ? focused.get(submit) : scope.tabyard.elementIfAny(submit));
  /** @param {any} element */
  const isSubmitButton = (element) => Boolean(element.form) && ["submit", "image"].includes(element.type);

  /** The buttons that do what this submit does. @param {number | string} submit @param {any} target */
  function buttonsOf(submit, target) {
    const button = target.closest(BUTTON);
    const isEnterInField = typeof submit === "string" && !button;
    const form = button ? isSubmitButton(button) && button.form : isEnterInField && target.form;
    // A field named "elements" would hide `form.elements`.
    const fields = form ? [...target.getRootNode().querySelectorAll("button,input")] : [];
    const own = fields.filter((field) => field.form === form && isSubmitButton(field));
    if (own.length || !isEnterInField) return [button ?? target, ...own];
    // With no form to say so, Enter is taken to press the buttons nearest to its field.
    let around = target.parentElement;
    while (around && !around.querySelector(BUTTON)) around = around.parentElement;
    return [target, ...(around?.querySelectorAll(BUTTON) ?? [])];
  }

  const target = elementOf(now);
  const buttons = new Set(target ? buttonsOf(now, target) : []);
  return earlier.map((submit) => {
    const other = elementOf(submit);
    return other?.isConnected ? buttonsOf(submit, other).some((button) => buttons.has(button)) : null;
  });
};
