// Finds text that is drawn over other text, or hidden in part by another element.

import { kindOf, textLabel } from "./labels.js";
import { comparePlaces } from "./paints.js";
import { fillsViewport } from "./popups.js";
import { contains, heightOf, likeness, RowIndex, viewport, widthOf } from "./rects.js";
import { contentAnchor, isInside } from "./scan.js";
import { overlap } from "./shared.js";

// Fainter text is a watermark.
const MIN_INK = 0.3;
const SAMPLE_SIDE = 4;

/** @typedef {import("./paints.js").Paints} Paints */
/** @typedef {import("./popups.js").Popups} Popups */

/** @param {PageScan} scan @param {Paints} paints @param {Popups} popups @returns {PageFinding[]} */
export function overlappingText(scan, paints, popups) {
  const texts = scan.texts.filter(
    ({ node, box, colour, shownLines }) =>
      node && shownLines.length && !box.isIrregular && colour[3] * box.opacity >= MIN_INK,
  );
  /** @type {PageFinding[]} */
  const findings = [];
  const lines = [];
  for (const text of texts) {
    const cover = coverOf(text, paints, popups);
    if (!cover) lines.push(...text.shownLines.map((rect) => ({ text, rect })));
    else {
      const isWhole = text.shownLines.every((line) => contains(cover.rect, line));
      // Slides and cards are stacked on purpose.
      if (isWhole && cover.box.anchor === contentAnchor(text.box)) continue;
      const detail = [isWhole ? "hidden under " : "partly hidden under ", cover.box.element];
      findings.push(finding(text, detail, kindOf(cover.box.element)));
    }
  }
  const index = new RowIndex(lines);

  for (const line of lines) {
    const near = index.touching(line.rect);
    const other = near.find(
      (each) => each !== line && each.text.order >= line.text.order && collide(line, each, popups),
    );
    if (!other) continue;
    const { element } = other.text.box;
    const detail =
      other.text === line.text
        ? [`its lines overlap (line-height: ${line.text.box.style.lineHeight})`]
        : ["overlaps the text of ", element];
    findings.push(finding(line.text, detail, kindOf(line.text.box.element) + kindOf(element)));
  }
  return findings;
}

/** @param {DrawnText} text @param {Phrase[]} detail @param {string} key @returns {PageFinding} */
const finding = (text, detail, key) => ({
  kind: "overlap",
  element: text.box.element,
  text: textLabel(text),
  detail,
  key,
});

/** @param {{text: DrawnText, rect: Rect}} a @param {{text: DrawnText, rect: Rect}} b @param {Popups} popups */
function collide(a, b, popups) {
  const common = overlap(a.rect, b.rect);
  const height = Math.min(heightOf(a.rect), heightOf(b.rect));
  if (widthOf(common) < Math.max(3, height * 0.4) || heightOf(common) < Math.max(2, height * 0.25)) return false;
  // The browser lists a line twice where an ellipsis shortens it, and pages draw a text twice for an effect.
  if (a.text === b.text && a.rect.top === b.rect.top) return false;
  if (a.text !== b.text && a.text.node?.data === b.text.node?.data && likeness(a.rect, b.rect) > 0.6) return false;
  const [one, other] = [a.text.box, b.text.box];
  if (popups.around(one) !== popups.around(other)) return false;
  const [first, second] = [contentAnchor(one), contentAnchor(other)];
  return first === second || (!first && staysOver(second, a.rect)) || (!second && staysOver(first, b.rect));
}

/** Whether a fixed element lies over a place of the page that no scrolling brings out from under it.
 * @param {LaidOut | null} anchor @param {Rect} place @param {Rect} [area] the part of it that counts */
function staysOver(anchor, place, area = anchor?.rect) {
  if (!anchor?.isFixed || !area || fillsViewport(anchor)) return false;
  const view = viewport();
  const rest = (document.scrollingElement?.scrollHeight ?? 0) - view.bottom - scrollY;
  const cannotMoveDown = scrollY < 1 || place.top + scrollY > view.bottom;
  const cannotMoveUp = rest < 1 || area.top <= 1;
  // Many headers are fixed only while the page is scrolled, so the top is judged only from there.
  if (area.top <= 1 && area.bottom < view.bottom - 1) return scrollY < 1;
  if (area.bottom >= view.bottom - 1) return cannotMoveUp || place.bottom - rest > area.top + heightOf(place) / 2;
  return cannotMoveDown && cannotMoveUp;
}

/** The opaque thing that is painted over some of a text, and that stays there.
 * @param {DrawnText} text @param {Paints} paints @param {Popups} popups */
function coverOf(text, paints, popups) {
  const { box } = text;
  const anchor = contentAnchor(box);
  const place = paints.placeOfContent(box, text.order);
  for (const line of text.shownLines) {
    const cover = paints.index.touching(line).find((paint) => {
      const common = overlap(line, paint.rect);
      if (paint.box.opacity < 0.9 || paint.box.isIrregular) return false;
      if (widthOf(common) < text.fontSize / 2 || heightOf(common) < heightOf(line) * 0.4) return false;
      if (comparePlaces(paint.place, place) < 0 || isInside(box, paint.box) || popups.mayCover(paint.box, box))
        return false;
      const stays = paint.box.anchor === anchor || (!anchor && staysOver(paint.box.anchor, line, paint.rect));
      return stays && (paint.isOpaque || isOpaqueImage(paint.box.element));
    });
    if (cover) return cover;
  }
  return null;
}

/** @param {Element} element */
function isOpaqueImage(element) {
  if (!(element instanceof HTMLImageElement) || !element.naturalWidth) return false;
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(SAMPLE_SIDE, SAMPLE_SIDE).getContext("2d")
  );
  pen.drawImage(element, 0, 0, SAMPLE_SIDE, SAMPLE_SIDE);
  try {
    return pen.getImageData(0, 0, SAMPLE_SIDE, SAMPLE_SIDE).data.every((value, i) => i % 4 < 3 || value > 240);
  } catch (error) {
    // The pixels of another origin's image cannot be read.
    if (error instanceof DOMException) return /\.jpe?g($|\?)/i.test(element.currentSrc);
    throw error;
  }
}
