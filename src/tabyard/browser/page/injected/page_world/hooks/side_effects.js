// Reports what an action does outside the DOM: drawing, storing data, and asking something of the browser.

import { action, isInPressedControl, originNow } from "./causes.js";
import { emit, listen, wrap } from "./channel.js";

const { apply, defineProperty, getOwnPropertyDescriptor, set } = Reflect;
const { Proxy, URL } = window;
/** @type {any} */
const globals = window;

/** Each effect, and the methods that have it. tools/replies/side_effects.py has the words for it. */
const METHODS = {
  print: ["window.print"],
  "file-picker": ["window.showOpenFilePicker", "window.showSaveFilePicker", "window.showDirectoryPicker"],
  picker: ["HTMLInputElement.showPicker", "HTMLSelectElement.showPicker", "EyeDropper.open"],
  share: ["Navigator.share"],
  location: ["Geolocation.getCurrentPosition", "Geolocation.watchPosition"],
  notifications: ["Notification.requestPermission", "PushManager.subscribe"],
  camera: ["MediaDevices.getUserMedia", "MediaDevices.getDisplayMedia"],
  device: ["USB.requestDevice", "HID.requestDevice", "Bluetooth.requestDevice", "Serial.requestPort"],
  credentials: ["CredentialsContainer.get", "CredentialsContainer.create"],
  payment: ["PaymentRequest.show"],
  fullscreen: ["Element.requestFullscreen"],
  media: ["HTMLMediaElement.play", "HTMLMediaElement.pause", "SpeechSynthesis.speak"],
  storage: [
    ...["put", "add", "delete", "clear"].map((name) => `IDBObjectStore.${name}`),
    ...["IDBCursor.update", "IDBCursor.delete", "IDBDatabase.createObjectStore", "IDBFactory.deleteDatabase"],
    ...["Cache.put", "Cache.add", "Cache.addAll", "Cache.delete", "CacheStorage.delete"],
  ],
  message: ["BroadcastChannel.postMessage", "Worker.postMessage", "ServiceWorker.postMessage"],
  "scroll-call": ["Element.scroll", "Element.scrollTo", "Element.scrollBy", "Element.scrollIntoView"],
};
const WEBGL_DRAWING = ["clear", "drawArrays", "drawElements"];
const DRAWING = {
  CanvasRenderingContext2D: "fill stroke fillRect strokeRect clearRect fillText drawImage putImageData".split(" "),
  WebGLRenderingContext: WEBGL_DRAWING,
  WebGL2RenderingContext: WEBGL_DRAWING,
};

function mayBeAction() {
  const origin = originNow();
  return origin === "input" || origin === "unknown" || origin === "pointing";
}

/** @param {string} effect */
export function noteEffect(effect) {
  if (action.isRunning && action.number && mayBeAction()) emit("effect", effect);
}

/** @param {string} effect @returns {(original: Function, self: any, args: any[]) => any} */
const noting = (effect) => (original, self, args) => {
  noteEffect(effect);
  return apply(original, self, args);
};

for (const [effect, methods] of Object.entries(METHODS)) {
  for (const method of methods) {
    const [className, name] = method.split(".");
    const owner = globals[className];
    wrap(owner && name in owner ? owner : owner?.prototype, name, noting(effect));
  }
}

/** @param {object | undefined} owner @param {string} name @param {(original: Function, self: any, args: any[]) => any} hook */
function wrapSetter(owner, name, hook) {
  /** @type {any} */
  const setter = owner && getOwnPropertyDescriptor(owner, name)?.set;
  if (owner && setter) defineProperty(owner, name, { set: new Proxy(setter, { apply: hook }) });
}

wrapSetter(Document.prototype, "cookie", noting("cookie"));
wrapSetter(Element.prototype, "scrollTop", noting("scroll-call"));
wrapSetter(Element.prototype, "scrollLeft", noting("scroll-call"));
wrapSetter(window.StyleSheet?.prototype, "disabled", noting("styling"));

/** Whether the action may be running the page's code, other than by the pointer's arrival. */
const mayBePress = () => action.isRunning && action.number && mayBeAction() && originNow() !== "pointing";

// What the pressed control itself does to acknowledge a press, such as a ripple, is no effect.
wrap(Element.prototype, "animate", (original, self, args) => {
  if (mayBePress() && self.isConnected && !isInPressedControl(self)) noteEffect("animation");
  return apply(original, self, args);
});

/** Whether a style rule applies to anything now. Libraries add rules for elements that are still to come.
 * @param {any} rule @returns {boolean} */
function appliesNow(rule) {
  if (!rule?.selectorText) return Array.from(rule?.cssRules ?? []).some(appliesNow);
  const element = document.querySelector(rule.selectorText.replace(/::(before|after)\b/g, "") || "*");
  return element !== null && !isInPressedControl(element);
}

/** @param {any} rule */
function noteRule(rule) {
  try {
    if (appliesNow(rule)) noteEffect("styling");
  } catch (error) {
    // A style sheet takes some selectors that a query does not.
    if (!(error instanceof DOMException)) throw error;
  }
}

const sheets = window.CSSStyleSheet?.prototype;
wrap(sheets, "insertRule", (original, self, args) => {
  const index = apply(original, self, args);
  if (mayBePress()) noteRule(self.cssRules[index]);
  return index;
});
wrap(sheets, "deleteRule", (original, self, args) => {
  if (mayBePress()) noteRule(self.cssRules[args[0]]);
  return apply(original, self, args);
});
wrap(sheets, "replaceSync", (original, self, args) => {
  apply(original, self, args);
  if (mayBePress() && document.adoptedStyleSheets?.includes(self)) noteEffect("styling");
});
wrapSetter(Document.prototype, "adoptedStyleSheets", noting("styling"));

// A beacon to another site is analytics. One to the page's own origin may be what the button is for.
wrap(window.Navigator?.prototype, "sendBeacon", (original, self, args) => {
  const isQueued = apply(original, self, args);
  if (isQueued && new URL(args[0], document.baseURI).origin === location.origin) noteEffect("beacon");
  return isQueued;
});
// So may a request for an image that is not in the page.
wrapSetter(window.HTMLImageElement?.prototype, "src", (original, self, args) => {
  apply(original, self, args);
  if (mayBePress() && !self.isConnected && self.src.startsWith(`${location.origin}/`)) noteEffect("image");
});

// The browser reports each write to web storage, but not who made it.
wrap(window.Storage?.prototype, "setItem", (original, self, args) => {
  if (action.isRunning && action.number && typeof args[0] === "string" && !mayBeAction()) emit("own-key", args[0]);
  return apply(original, self, args);
});

// Pages draw thousands of times a frame, so these are wrapped only during an action, and only until it has drawn.
/** @type {{owner: any, name: string, original: Function, wrapper: Function}[]} */
let drawingHooks = [];
let hasCanvas = false;
let hasLoopDrawn = false;

function watchDrawing() {
  if (drawingHooks.length) return;
  for (const [className, names] of Object.entries(DRAWING)) {
    const owner = globals[className]?.prototype;
    for (const name of names) {
      const original = owner?.[name];
      if (typeof original !== "function") continue;
      const wrapper = new Proxy(original, { apply: draw });
      if (set(owner, name, wrapper)) drawingHooks.push({ owner, name, original, wrapper });
    }
  }
}

function stopWatchingDrawing() {
  for (const { owner, name, original, wrapper } of drawingHooks)
    if (owner[name] === wrapper) set(owner, name, original);
  drawingHooks = [];
}

/** @param {Function} original @param {any} context @param {any[]} args */
function draw(original, context, args) {
  const result = apply(original, context, args);
  if (drawingHooks.length && context.canvas?.isConnected) {
    if (mayBeAction()) {
      emit("effect", "drawing");
      stopWatchingDrawing();
    } else if (!hasLoopDrawn) {
      hasLoopDrawn = true;
      emit("effect", "animated-canvas");
    }
  }
  return result;
}

wrap(window.HTMLCanvasElement?.prototype, "getContext", (original, self, args) => {
  if (!hasCanvas && action.isRunning && action.number) watchDrawing();
  hasCanvas = true;
  return apply(original, self, args);
});
listen("begin", () => {
  hasLoopDrawn = false;
  if (hasCanvas) watchDrawing();
});
listen("end", stopWatchingDrawing);
