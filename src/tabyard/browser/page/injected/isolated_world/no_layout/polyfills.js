// Polyfills for the DOM features that these modules use and Lightpanda lacks. The page does not see them.

import { clickListeners } from "../controls.js";
import { childrenOf, focusedElement, inThisWorld, nearest, NEVER_DRAWN, tagOf } from "../dom.js";
import { setChangedSinceWalk } from "../page_changes.js";
import { camelCase, computedStyle, styleOf } from "./css_cascade.js";
import { LINE_PX, pixels } from "./css_lengths.js";

const USUAL_WIDTH_PX = 150;
const UNKNOWN_STATES = new Set([":user-invalid", ":open", ":state(checked),:state(selected),:state(pressed)"]);

/** @param {object} owner @param {string} name @param {(this: HTMLElement) => unknown} get */
const defineGetter = (owner, name, get) => Object.defineProperty(owner, name, { get, configurable: true });

for (const side of /** @type {const} */ (["width", "height"])) {
  /** @this {HTMLElement} */
  function size() {
    const stated = [styleOf(this)[side], this.getAttribute(side) ?? ""].map((length) => pixels(length));
    const isIconButton = tagOf(this) === "button" && !this.textContent?.trim();
    const usual = side === "width" && !isIconButton ? USUAL_WIDTH_PX : LINE_PX;
    return stated.find((length) => !Number.isNaN(length)) ?? usual;
  }
  defineGetter(Element.prototype, camelCase(`client-${side}`), size);
  defineGetter(HTMLElement.prototype, camelCase(`offset-${side}`), size);
}

defineGetter(HTMLElement.prototype, "isContentEditable", function () {
  return (this.closest("[contenteditable]")?.getAttribute("contenteditable") ?? "false") !== "false";
});

// Lightpanda's innerText includes the content of scripts and <noscript>.
defineGetter(HTMLElement.prototype, "innerText", function () {
  /** @param {Node} node @returns {string} */
  const drawn = (node) => {
    if (!(node instanceof Element)) return node instanceof Text ? node.data : "";
    const { display, visibility } = styleOf(node);
    if (NEVER_DRAWN.has(tagOf(node)) || display === "none" || visibility !== "visible") return "";
    const text = childrenOf(node).map(drawn).join("");
    return display === "inline" ? text : ` ${text} `;
  };
  return drawn(this);
});

// Lightpanda takes <o:p> for a <p>.
const ownLocalName = /** @type {() => string} */ (Object.getOwnPropertyDescriptor(Element.prototype, "localName")?.get);
/** @type {Map<string, string>} */
const localNames = new Map();
defineGetter(Element.prototype, "localName", function () {
  const { nodeName } = this;
  let name = localNames.get(nodeName);
  if (!name) localNames.set(nodeName, (name = /:/.test(nodeName) ? nodeName.toLowerCase() : ownLocalName.call(this)));
  return name;
});

const { matches: matchesIfKnown } = Element.prototype;
Object.assign(Element.prototype, {
  /** @this {Element} @param {string} selector */
  matches(selector) {
    return !UNKNOWN_STATES.has(selector) && matchesIfKnown.call(this, selector);
  },
  /** @this {Element} */
  checkVisibility() {
    return this.isConnected && !nearest(this, (step) => styleOf(step).display === "none");
  },
});
for (const { prototype } of [Document, ShadowRoot]) Object.assign(prototype, { getAnimations: () => [] });
Object.assign(ShadowRoot.prototype, { elementFromPoint: () => null });
Object.assign(globalThis, { getComputedStyle: computedStyle });
Object.assign(Document.prototype, {
  /** Only ever used to replace all that a field holds. @param {string} _command @param {boolean} _showsUi */
  execCommand(_command, _showsUi, text = "") {
    const field = /** @type {HTMLInputElement} */ (focusedElement());
    field.value = field.maxLength < 0 ? text : text.slice(0, field.maxLength);
    field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText" }));
  },
});

// Before an event starts in this world, page_world/lite_listeners.js compiles the inline handlers that it will reach.
const { dispatchEvent: dispatchPlainly } = EventTarget.prototype;
for (const [owner, name] of /** @type {[any, string][]} */ ([
  [HTMLElement.prototype, "focus"],
  [HTMLElement.prototype, "blur"],
  [EventTarget.prototype, "dispatchEvent"],
]))
  owner[name] = new Proxy(owner[name], {
    apply(original, self, args) {
      for (const relatedTarget of self instanceof Element ? [self, focusedElement()] : [])
        dispatchPlainly.call(window, new MouseEvent("tabyard-compile", { relatedTarget }));
      return Reflect.apply(original, self, args);
    },
  });

addEventListener("tabyard-listening", (event) => {
  clickListeners.add(/** @type {Element} */ (inThisWorld(/** @type {MouseEvent} */ (event).relatedTarget)));
  setChangedSinceWalk(true);
});
