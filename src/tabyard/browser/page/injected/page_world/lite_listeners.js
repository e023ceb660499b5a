// Hooks in the page's own world, on an engine without a debugger. They report click listeners and downloads.

const { apply } = Reflect;
const { dispatchEvent } = EventTarget.prototype;
const { Element, MouseEvent } = window;
const CLICKS = new Set(["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"]);

// An attribute's handler is compiled in the world that first needs it, which for these events would be Tabyard's.
addEventListener("tabyard-compile", (event) => {
  const { relatedTarget } = /** @type {any} */ (event);
  // A tree walker gives this world's own object for the node.
  let step = relatedTarget && document.createTreeWalker(relatedTarget).root;
  for (; step; step = step.parentNode ?? (step.nodeType === 11 && step.host))
    for (const type of ["focus", "blur", "focusin", "focusout", "input", "change", "select"]) step[`on${type}`];
});

/** Reports a click listener. Lightpanda has no debugger that could be asked for them. @param {unknown} target */
function reportListener(target) {
  if (target instanceof Element)
    apply(dispatchEvent, window, [new MouseEvent("tabyard-listening", { relatedTarget: target })]);
}

EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
  apply(original, self, args) {
    if (CLICKS.has(args[0])) reportListener(self);
    return apply(original, self, args);
  },
});
// A link that a script made for a download is seldom in the document, where a listener could hear it.
const { debug } = console;
for (const [owner, name] of /** @type {[any, string][]} */ ([
  [HTMLElement.prototype, "click"],
  [EventTarget.prototype, "dispatchEvent"],
]))
  owner[name] = new Proxy(owner[name], {
    apply(original, self, args) {
      const isClick = name === "click" || args[0]?.type === "click";
      if (isClick && self instanceof Element && self.matches("a[download]")) debug("tabyard-download");
      return apply(original, self, args);
    },
  });
const { get, set } = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "onclick") ?? {};
if (set)
  Object.defineProperty(HTMLElement.prototype, "onclick", {
    get,
    set(handler) {
      if (handler) reportListener(this);
      apply(set, this, [handler]);
    },
  });
