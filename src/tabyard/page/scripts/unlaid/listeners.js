// Runs in the page's own world. Lightpanda has no debugger that could be asked which elements listen for clicks.
(() => {
  const { apply } = Reflect;
  const { dispatchEvent } = EventTarget.prototype;
  const { Element, MouseEvent } = window;
  const CLICKS = new Set(["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"]);

  /** @param {unknown} target */
  function tell(target) {
    if (target instanceof Element)
      apply(dispatchEvent, window, [new MouseEvent("tabyard-listening", { relatedTarget: target })]);
  }

  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(original, self, args) {
      if (CLICKS.has(args[0])) tell(self);
      return apply(original, self, args);
    },
  });
  const { get, set } = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "onclick") ?? {};
  if (set)
    Object.defineProperty(HTMLElement.prototype, "onclick", {
      get,
      set(handler) {
        if (handler) tell(this);
        apply(set, this, [handler]);
      },
    });
})();
