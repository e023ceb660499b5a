// The hooks' line to the isolated world, and the way they wrap a function.

const { apply } = Reflect;
const { dispatchEvent, addEventListener } = EventTarget.prototype;
const { CustomEvent, MouseEvent, Proxy } = window;

// A detached node is a private channel, and document.open() does not wipe its listeners.
export const channel = document.createComment("");
window.dispatchEvent(new MouseEvent("tabyard-hooks", { relatedTarget: channel }));
// Chromium shows an XML file's tree only if the document has made no HTML element.
const maker = /xml/.test(document.contentType) ? document.implementation.createHTMLDocument("") : document;
// An event inside a shadow root leaves `window.event` alone, so a hook that is asked can still read the page's.
export const channelHome = maker.createElement("div").attachShadow({ mode: "closed" });
channelHome.append(channel);

/** @param {string} type @param {number | string} [detail] */
export const emit = (type, detail) => apply(dispatchEvent, channel, [new CustomEvent(type, { detail })]);

/** @param {string} type @param {(detail: number) => void} listener */
export const listen = (type, listener) =>
  apply(addEventListener, channel, [type, (/** @type {CustomEvent} */ event) => listener(event.detail)]);

/** Wraps a method, if this engine and this page have it.
 * @param {any} owner @param {string} name @param {(original: Function, self: any, args: any[]) => any} hook */
export function wrap(owner, name, hook) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: hook });
}
