// Reports what an action does outside the DOM: drawing, storing data, and asking something of the browser.

import { action, originNow } from "./causes.js";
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
  storage: ["IDBObjectStore.put", "IDBObjectStore.add", "IDBObjectStore.delete", "IDBObjectStore.clear"],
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

/** @param {object} owner @param {string} name @param {string} effect */
function wrapSetter(owner, name, effect) {
  /** @type {any} */
  const setter = getOwnPropertyDescriptor(owner, name)?.set;
  if (setter) defineProperty(owner, name, { set: new Proxy(setter, { apply: noting(effect) }) });
}

wrapSetter(Document.prototype, "cookie", "cookie");
wrapSetter(Element.prototype, "scrollTop", "scroll-call");
wrapSetter(Element.prototype, "scrollLeft", "scroll-call");

// A beacon to another site is analytics. One to the page's own origin may be what the button is for.
wrap(window.Navigator?.prototype, "sendBeacon", (original, self, args) => {
  const isQueued = apply(original, self, args);
  if (isQueued && new URL(args[0], document.baseURI).origin === location.origin) noteEffect("beacon");
  return isQueued;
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
