// The listeners that must be in place before a page's own scripts run. This small script runs in every frame. The
// large one is sent to an inner frame only when that is first read or asked for, and takes over through `tabyardEarly`.

const POINTER_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
const CLIPBOARD_CALLS = ["clipboard-read", "clipboard-write", "clipboard-command", "clipboard-content"];

/** @type {EarlyListeners} */
const early = { closedRoots: new WeakMap(), listenForInput };
Object.assign(globalThis, { tabyardEarly: early });

/** @param {Event} event */
const passInput = (event) => early.onInput?.(event);

function listenForInput() {
  for (const type of POINTER_EVENTS) addEventListener(type, passInput, true);
}

/** The private node by which page_world/hooks.js announces itself. @param {Event} event */
const channelOf = (event) => /** @type {Node} */ (/** @type {MouseEvent} */ (event).relatedTarget);

/** @param {Event} event */
function takeHooksChannel(event) {
  const channel = (early.hooksChannel = channelOf(event));
  if (early.onHooksChannel) return early.onHooksChannel(channel);
  channel.addEventListener("closed-root", () => {
    const root = /** @type {ShadowRoot} */ (channel.getRootNode());
    early.closedRoots.set(root.host, root);
  });
}

/** @param {Event} event */
function takeClipboardChannel(event) {
  const channel = (early.clipboardChannel = channelOf(event));
  if (early.onClipboardChannel) return early.onClipboardChannel(channel);
  // A frame that has had no input may not use the clipboard. Left to the browser, it would get the shared one.
  /** @param {Event} call */
  const refuse = (call) => !early.onClipboardChannel && "tabyardCopied" in globalThis && call.preventDefault();
  for (const type of CLIPBOARD_CALLS) channel.addEventListener(type, refuse);
}

listenForInput();
addEventListener("tabyard-hooks", takeHooksChannel, { once: true });
addEventListener("tabyard-clipboard", takeClipboardChannel, true);
