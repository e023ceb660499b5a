// A press by script that makes a popup close. No real click is safe for that: it could land on any control.

/** @param {Element} element something around the widget that works nothing @param {Element | null} clicked what gets the click */
export function pressOutside(element, clicked) {
  const options = { bubbles: true, composed: true, cancelable: true, detail: 1, pointerType: "mouse", isPrimary: true };
  element.dispatchEvent(new PointerEvent("pointerdown", options));
  element.dispatchEvent(new MouseEvent("mousedown", options));
  element.dispatchEvent(new PointerEvent("pointerup", options));
  element.dispatchEvent(new MouseEvent("mouseup", options));
  clicked?.dispatchEvent(new PointerEvent("click", options));
}
