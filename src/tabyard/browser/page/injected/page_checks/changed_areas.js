// Names the elements in the areas where two screenshots differ.

import { CONTROLS } from "./control_names.js";
import { described } from "./labels.js";
import { areaOf, contains, likeness, viewport } from "./rects.js";
import { scanPage } from "./scan.js";
import { overlap } from "./shared.js";

const MAX_ELEMENTS = 3;
// A JPEG smears a change over its blocks of 16 pixels.
const SMEAR_PX = 16;

/** For each area of the viewport: the element that it is, else the texts, controls and images in it, else the smallest
 * element around it. @param {number[][]} areas */
export function elementsInAreas(areas) {
  const scan = scanPage();
  const boxes = scan.boxes.filter(({ isShown, element }) => isShown && !element.matches(":root,body"));
  const contents = [
    ...scan.texts.flatMap(({ box, shownLines }) => shownLines.map((rect) => ({ box, rect }))),
    ...boxes
      .filter(({ element }) => element.matches(`${CONTROLS},img,svg,canvas,video`))
      .map((box) => ({ box, rect: box.rect })),
  ];
  return areas.map(([left, top, right, bottom]) => {
    const whole = { left, top, right, bottom };
    const area = window === parent ? whole : overlap(whole, viewport());
    if (!areaOf(area)) return [];
    const same = boxes.findLast(({ rect }) => likeness(rect, area) > 0.7);
    /** @param {{rect: Rect}} content */
    const common = ({ rect }) => areaOf(overlap(rect, area));
    const inside = contents
      .filter((content) => common(content) > 0.25 * Math.min(areaOf(content.rect), areaOf(area)))
      .sort((a, b) => a.box.order - b.box.order);
    const found = [...new Set([...(same ? [same] : []), ...inside.map(({ box }) => box)])];
    const around = boxes
      .filter(({ rect }) => contains(rect, area, SMEAR_PX))
      .sort((a, b) => areaOf(a.rect) - areaOf(b.rect));
    return (found.length ? found.slice(0, MAX_ELEMENTS) : around.slice(0, 1)).map(({ element }) => described(element));
  });
}
