// Copy, cut and paste with the session's clipboard. The browser's own is shared by all sessions, and by the user.

import { isEditorRoot, isNativeField } from "../controls.js";
import { focusedElement, isWithin, parentOf, tagOf } from "../dom.js";
import { mayCopyPartOfSecret } from "../secret_keys.js";
import { isActing } from "../settle.js";

/** Content by media type. Images are in Base64. @typedef {Record<string, string>} ClipboardContent */

/** Ancestors that are copied with a selection, since it would lose its meaning without them. */
const KEPT_ANCESTORS = "a,b,strong,i,em,u,s,code,pre,sub,sup,mark,h1,h2,h3,h4,h5,h6";
const STRUCTURES = "ul,ol,dl,table,thead,tbody,tfoot,tr";
const KEPT_STYLES = ["font-weight", "font-style", "text-decoration-line", "color", "white-space"];
const KEPT_ATTRIBUTES = ["alt", "title", "colspan", "rowspan", "start", "lang", "dir"];
/** Besides scripts: what would restyle the page, or could mean something else when it is parsed again. */
const NEVER_PASTED = "style link meta base title form select textarea template noscript noembed noframes xmp plaintext";

/** The latest key that went down in this document. @type {KeyboardEvent | null} */
let lastKeydown = null;
let permittedWrites = 0;

/** @param {KeyboardEvent} event */
function noteKeydown(event) {
  if (event.isTrusted) lastKeydown = event;
}

addEventListener("keydown", noteKeydown, true);

export function expectClipboardKey() {
  lastKeydown = null;
  // document.open() removes listeners.
  addEventListener("keydown", noteKeydown, true);
}

/** Whether the key came to this document, and the page left it its usual effect. @param {number} keyCode */
export const tookClipboardKey = (keyCode) => lastKeydown?.keyCode === keyCode && !lastKeydown.defaultPrevented;

function clipboardTarget() {
  const focused = focusedElement();
  if (focused && isNativeField(focused)) return { target: focused, range: null };
  const root = /** @type {Document} */ (focused?.getRootNode() ?? document);
  const selection = root.getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
  const start = range?.startContainer;
  const holder = start instanceof Element ? start : start?.parentElement;
  const isInFocus = holder && (!focused || isWithin(holder, focused));
  return { target: isInFocus ? holder : (focused ?? document.documentElement), range };
}

/** Returns whether the page left the event its usual effect.
 * @param {Element} target @param {string} type @param {DataTransfer} clipboardData */
const fireClipboardEvent = (target, type, clipboardData) =>
  target.dispatchEvent(new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }));

/** @param {InputEventInit} details @param {() => void} edit */
function editUnlessPrevented(details, edit) {
  // Handlers of the clipboard event may have moved the focus.
  const editor = focusedElement();
  if (!editor?.matches(":read-write")) return;
  const init = { ...details, bubbles: true, cancelable: true, composed: true };
  if (editor.dispatchEvent(new InputEvent("beforeinput", init))) edit();
}

/** Copies or cuts. Returns null if there was nothing to copy.
 * @param {boolean} isCut @returns {ClipboardContent | null} */
export function copySelection(isCut) {
  const focused = focusedElement();
  if (focused instanceof HTMLInputElement && focused.type === "password") return null;
  const data = new DataTransfer();
  if (!fireClipboardEvent(clipboardTarget().target, isCut ? "cut" : "copy", data)) {
    const types = data.types.filter((type) => type !== "Files");
    return types.length ? Object.fromEntries(types.map((type) => [type, data.getData(type)])) : null;
  }
  if (isCut && !focusedElement()?.matches(":read-write")) return null;
  const { range } = clipboardTarget();
  const text = String(getSelection()).replaceAll("\xa0", " ");
  const html = range && !range.collapsed ? selectedHtml(range) : "";
  if (!text && !html) return null;
  if (isCut) editUnlessPrevented({ inputType: "deleteByCut" }, () => document.execCommand("delete"));
  return html ? { "text/plain": text, "text/html": html } : { "text/plain": text };
}

/** What the range shows, with its formatting. @param {Range} range */
function selectedHtml(range) {
  // In a document without a window, images do not load and custom elements do not run.
  const inert = document.implementation.createHTMLDocument();

  /** @param {Element} element @param {Node[]} children */
  function copyOfElement(element, children) {
    const style = getComputedStyle(element);
    const isPlain = element instanceof HTMLElement && /^[a-z\d]+$/.test(tagOf(element));
    const plainTag = style.display.startsWith("inline") ? "span" : "div";
    const copy = inert.createElement(isPlain && !element.matches("html,body,form") ? element.localName : plainTag);
    for (const name of KEPT_ATTRIBUTES) {
      if (element.hasAttribute(name)) copy.setAttribute(name, element.getAttribute(name) ?? "");
    }
    if (element instanceof HTMLAnchorElement && element.href) copy.setAttribute("href", element.href);
    if (element instanceof HTMLImageElement) copy.setAttribute("src", element.currentSrc || element.src);
    const outer = getComputedStyle(parentOf(element) ?? element);
    for (const name of element.matches(KEPT_ANCESTORS) ? [] : KEPT_STYLES) {
      const value = style.getPropertyValue(name);
      if (value !== outer.getPropertyValue(name)) copy.style.setProperty(name, value);
    }
    copy.append(...children);
    return copy;
  }

  /** @param {Node} node @returns {Node[]} */
  function copyOf(node) {
    if (!range.intersectsNode(node)) return [];
    if (node instanceof Text) {
      if (node.parentElement && getComputedStyle(node.parentElement).visibility !== "visible") return [];
      const start = node === range.startContainer ? range.startOffset : 0;
      return [inert.createTextNode(node.data.slice(start, node === range.endContainer ? range.endOffset : undefined))];
    }
    if (!(node instanceof Element) || getComputedStyle(node).display === "none") return [];
    return [copyOfElement(node, [...node.childNodes].flatMap(copyOf))];
  }

  const common = range.commonAncestorContainer;
  let nodes = common instanceof Text ? copyOf(common) : [...common.childNodes].flatMap(copyOf);
  let holder = common instanceof Element ? common : common.parentElement;
  for (let isInStructure = true; holder && !isEditorRoot(holder); holder = holder.parentElement) {
    isInStructure &&= holder.matches(STRUCTURES);
    if (isInStructure || holder.matches(`${KEPT_ANCESTORS},span`)) nodes = [copyOfElement(holder, nodes)];
  }
  inert.body.append(...nodes);
  return inert.body.innerHTML;
}

/** Sanitizes HTML, which another site may have written. The result is empty in a browser that has no sanitizer.
 * @param {string} html */
function safeToPaste(html) {
  const holder = /** @type {any} */ (document.implementation.createHTMLDocument().body);
  const foreign = [
    { name: "svg", namespace: "http://www.w3.org/2000/svg" },
    { name: "math", namespace: "http://www.w3.org/1998/Math/MathML" },
  ];
  holder.setHTML?.(html, { sanitizer: { removeElements: [...NEVER_PASTED.split(" "), ...foreign] } });
  return String(holder.innerHTML);
}

/** @param {ClipboardContent} content */
export function pasteContent(content) {
  const data = new DataTransfer();
  let html = "";
  for (const [type, value] of Object.entries(content)) {
    if (type === "image/png") {
      const bytes = Uint8Array.from(atob(value), (character) => character.charCodeAt(0));
      data.items.add(new File([bytes], "image.png", { type }));
      html ||= `<img src="data:image/png;base64,${value}">`;
    } else if (type === "text/html") {
      html = safeToPaste(value);
      if (html) data.setData(type, html);
    } else {
      data.setData(type, value);
    }
  }
  if (!fireClipboardEvent(clipboardTarget().target, "paste", data)) return;
  const editor = /** @type {HTMLElement | null} */ (focusedElement());
  const isRich = editor?.isContentEditable && !isNativeField(editor) && editor.contentEditable !== "plaintext-only";
  let text = content["text/plain"] ?? "";
  if (editor instanceof HTMLInputElement) text = text.replace(/[\r\n]+$/, "").replace(/\r?\n/g, " ");
  editUnlessPrevented({ inputType: "insertFromPaste", ...(isRich ? { dataTransfer: data } : { data: text }) }, () => {
    if (isRich && html && insertHtml(html)) return;
    if (text) document.execCommand("insertText", false, text);
  });
}

/** @param {string} html */
function insertHtml(html) {
  try {
    return document.execCommand("insertHTML", false, html);
  } catch (error) {
    // The page requires Trusted Types.
    if (error instanceof TypeError) return false;
    throw error;
  }
}

/** Whether a script in this document could read the browser's clipboard without anyone being asked. */
export async function mayReadSystemClipboard() {
  const name = /** @type {PermissionName} */ ("clipboard-read");
  return isSecureContext && (await navigator.permissions.query({ name })).state === "granted";
}

/** Takes over what the page's scripts ask of the clipboard: hooks.js leaves to the browser only what is not cancelled.
 * @param {Node} channel */
function serveClipboardCalls(channel) {
  // In a popup the isolated world of its blank start may still listen. It comes first, and the latest one serves.
  let isReplaced = false;
  channel.dispatchEvent(new Event("clipboard-taken"));
  channel.addEventListener("clipboard-taken", () => (isReplaced = true));
  /** Sends content to the session. A person's own tab has no such function, and its pages copy as they always do.
   * @returns {((json: string) => void) | undefined} */
  const store = () => /** @type {any} */ (globalThis).tabyardCopied;
  /** The first character says whether a reply may quote the content. @param {string} json @param {boolean} isQuotable */
  const send = (json, isQuotable) => store()?.(`${Number(isQuotable)}${json}`);
  /** @param {string} type @param {(detail: any) => boolean} serve returns whether the call was allowed */
  const on = (type, serve) =>
    channel.addEventListener(type, (event) => {
      if (isReplaced) return;
      if (!store() && !(type === "clipboard-read" && isActing)) return;
      event.preventDefault();
      if (serve(/** @type {CustomEvent} */ (event).detail)) channel.dispatchEvent(new Event("clipboard-allowed"));
    });
  on("clipboard-read", () => false);
  on("clipboard-command", (command) => {
    if (!navigator.userActivation.isActive) return false;
    const isQuotable = !mayCopyPartOfSecret();
    const content = copySelection(command === "cut");
    if (content) send(JSON.stringify(content), isQuotable);
    return true;
  });
  // The content of a write may come long after the click that allowed it.
  on("clipboard-write", () => {
    if (navigator.userActivation.isActive) permittedWrites++;
    return navigator.userActivation.isActive;
  });
  on("clipboard-content", (json) => {
    if (!permittedWrites) return false;
    permittedWrites--;
    send(json, !mayCopyPartOfSecret());
    return true;
  });
}

tabyardEarly.onClipboardChannel = serveClipboardCalls;
if (tabyardEarly.clipboardChannel) serveClipboardCalls(tabyardEarly.clipboardChannel);
