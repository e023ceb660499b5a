// Forwarding of the person's mouse and keyboard to the agent's page, while they have control.

import { byId } from "./dom.js";

const BUTTONS = ["left", "middle", "right"];
const MODIFIERS = ["Alt", "Control", "Meta", "Shift"];
const LINE_PX = 40;

/** @param {() => boolean} hasControl @param {(message: object) => void} send @param {AbortSignal} signal */
export function forwardInput(hasControl, send, signal) {
  const screen = /** @type {HTMLCanvasElement} */ (document.getElementById("screen"));
  const keys = byId("keys");
  /** @param {HTMLElement} target @param {string} type @param {(event: any) => void} handle */
  const on = (target, type, handle) =>
    target.addEventListener(type, (event) => hasControl() && handle(event), { signal, passive: false });

  /** Sends a mouse event, at a fraction of the picture. The picture is centred in its box, and never enlarged.
   * @param {string} type @param {MouseEvent} event */
  function point(type, event, rest = {}) {
    const box = screen.getBoundingClientRect();
    const scale = Math.min(box.width / screen.width, box.height / screen.height, 1);
    const fraction = (/** @type {number} */ offset, /** @type {number} */ side) =>
      Math.min(Math.max(0.5 + offset / (side * scale), 0), 1);
    const x = fraction(event.clientX - box.x - box.width / 2, screen.width);
    const y = fraction(event.clientY - box.y - box.height / 2, screen.height);
    const modifiers = MODIFIERS.reduce((sum, name, bit) => sum + (Number(event.getModifierState(name)) << bit), 0);
    event.preventDefault();
    send({ type, x, y, modifiers, buttons: event.buttons & 31, ...rest });
  }

  /** @param {string} type @returns {(event: MouseEvent) => void} */
  const press = (type) => (event) => {
    keys.focus({ preventScroll: true });
    point(type, event, { button: BUTTONS[event.button] ?? "none", clicks: Math.min(event.detail || 1, 3) });
  };
  /** @param {MouseEvent} event @param {number} across @param {number} down */
  function scroll(event, across, down) {
    const bounded = (/** @type {number} */ pixels) => Math.min(Math.max(pixels, -10_000), 10_000);
    point("mouseWheel", event, { across: bounded(across), down: bounded(down), buttons: 0 });
  }

  on(screen, "pointerdown", (event) => screen.setPointerCapture(event.pointerId));
  on(screen, "mousedown", press("mousePressed"));
  on(screen, "mouseup", press("mouseReleased"));
  on(screen, "contextmenu", (event) => event.preventDefault());
  on(screen, "pointermove", (event) => {
    if (event.pointerType === "touch") scroll(event, -event.movementX, -event.movementY);
    else point("mouseMoved", event, { button: event.buttons & 1 ? "left" : "none" });
  });
  on(screen, "wheel", (event) => {
    const unit = event.deltaMode ? LINE_PX : 1;
    scroll(event, event.deltaX * unit, event.deltaY * unit);
  });

  // Text comes through the field, so that accents, input methods and pasting work as the person is used to.
  function forwardText(/** @type {InputEvent} */ event) {
    if (event.isComposing || !keys.value) return;
    send({ type: "text", value: keys.value.slice(0, 100_000) });
    keys.value = "";
  }
  on(keys, "input", forwardText);
  on(keys, "compositionend", forwardText);
  on(keys, "keydown", (/** @type {KeyboardEvent} */ event) => {
    const { key, shiftKey, altKey } = event;
    const isShortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const isPaste = (isShortcut && key.toLowerCase() === "v") || (shiftKey && key === "Insert");
    const isText = ([...key].length === 1 && !isShortcut) || ["Dead", "Process", "Unidentified"].includes(key);
    if (event.isComposing || isText || isPaste || MODIFIERS.includes(key)) return;
    event.preventDefault();
    if (shiftKey && key === "Escape") return byId(byId("helped").hidden ? "hand-back" : "helped").focus();
    const held = [isShortcut && "ControlOrMeta", altKey && "Alt", shiftKey && "Shift"];
    send({ type: "chord", value: [...held.filter(Boolean), key === " " ? "Space" : key].join("+") });
  });
}
