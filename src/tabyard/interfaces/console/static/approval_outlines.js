// Outlines on the live screen around the elements that an approval is about. They are drawn here and not in the
// agent's page, so that the page can neither hide nor move them.

import { byId } from "./dom.js";

const MARGIN_PX = 5;

/** @param {number[][]} marks each one's left, top, right and bottom, as fractions of the screen */
export function drawOutlines(marks) {
  const { width, height } = byId("screen");
  const layer = byId("marks");
  layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
  // The picture is never enlarged.
  Object.assign(layer.style, { maxWidth: `${width}px`, maxHeight: `${height}px` });
  layer.toggleAttribute("hidden", !marks.length);
  const outlines = marks.map(([left, top, right, bottom]) => {
    const outline = document.createElementNS("http://www.w3.org/2000/svg", "rect");
    const box = {
      x: left * width - MARGIN_PX,
      y: top * height - MARGIN_PX,
      width: (right - left) * width + 2 * MARGIN_PX,
      height: (bottom - top) * height + 2 * MARGIN_PX,
      rx: MARGIN_PX,
    };
    for (const [name, value] of Object.entries(box)) outline.setAttribute(name, String(value));
    return outline;
  });
  layer.replaceChildren(...outlines);
}
