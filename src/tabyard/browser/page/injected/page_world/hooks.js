// Hooks in the page's own world, on every engine. They report what the isolated world cannot see: which timers an
// action started, what else it did outside the DOM, closed shadow roots (which stay closed to the page), and calls to
// the clipboard.

import { channel, channelHome, emit, wrap } from "./hooks/channel.js";
import "./hooks/editor_values.js";
import { noteEffect } from "./hooks/side_effects.js";
// After side_effects.js, which then hears only of the pickers that are left to the browser.
import "./hooks/file_pickers.js";
import "./hooks/timers.js";

const { apply } = Reflect;
const { dispatchEvent, addEventListener } = EventTarget.prototype;
const { appendChild } = Node.prototype;
const { CustomEvent, MouseEvent } = window;

wrap(Element.prototype, "attachShadow", (original, self, args) => {
  const root = apply(original, self, args);
  if (root.mode === "closed") {
    apply(appendChild, root, [channel]);
    emit("closed-root");
    apply(appendChild, channelHome, [channel]);
  } else {
    emit("open-root");
  }
  return root;
});

let isAllowed = false;
function openClipboardChannel() {
  const opened = document.createComment("");
  apply(addEventListener, opened, ["clipboard-allowed", () => (isAllowed = true)]);
  apply(dispatchEvent, window, [new MouseEvent("tabyard-clipboard", { relatedTarget: opened })]);
  return opened;
}
let clipboardChannel = openClipboardChannel();

/** Whether the session's clipboard allowed the call, or null if it is left to the browser.
 * @param {string} type @param {string} [detail] */
function askClipboard(type, detail) {
  isAllowed = false;
  noteEffect("clipboard");
  // A popup's first page can inherit this world from its blank start, and have a new isolated one.
  if (clipboardChannel.ownerDocument !== document) clipboardChannel = openClipboardChannel();
  const isLeft = apply(dispatchEvent, clipboardChannel, [new CustomEvent(type, { detail, cancelable: true })]);
  return isLeft ? null : isAllowed;
}
const refusal = () => Promise.reject(new DOMException("Clipboard permission denied.", "NotAllowedError"));

/** @param {ClipboardItem[]} items */
async function contentOf([item]) {
  /** @type {Record<string, string>} */
  const content = {};
  for (const type of item?.types ?? []) {
    const blob = await item.getType(type);
    if (type === "image/png") {
      const bytes = new Uint8Array(await blob.arrayBuffer());
      content[type] = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    } else {
      content[type] = await blob.text();
    }
  }
  return content;
}

// Only secure pages have it.
const clipboard = window.Clipboard?.prototype;
if (clipboard && "read" in clipboard) {
  for (const name of ["read", "readText"]) {
    wrap(clipboard, name, (original, self, args) =>
      askClipboard("clipboard-read") === null ? apply(original, self, args) : refusal(),
    );
  }
  for (const name of ["write", "writeText"]) {
    wrap(clipboard, name, async (original, self, args) => {
      const mayWrite = askClipboard("clipboard-write");
      if (!mayWrite) return mayWrite === null ? apply(original, self, args) : refusal();
      const content = name === "write" ? await contentOf(args[0]) : { "text/plain": String(args[0]) };
      askClipboard("clipboard-content", JSON.stringify(content));
    });
  }
}
if ("execCommand" in Document.prototype) {
  wrap(Document.prototype, "execCommand", (original, self, [command, ...rest]) => {
    // Converted once, so that the browser gets the same name.
    const name = `${command}`;
    const answer = /^(copy|cut)$/i.test(name) ? askClipboard("clipboard-command", name.toLowerCase()) : null;
    return answer ?? apply(original, self, [name, ...rest]);
  });
}
