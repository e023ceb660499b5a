// What is painted where, and in which order. Hit testing could not tell: it misses whatever is outside the viewport
// or ignores the pointer, as decorations do.

import { contains, hasRoom, RowIndex, UNBOUNDED, viewport } from "./rects.js";
import { closestBox, containingBlock, contentAnchor, contentClip, holdsFixed, isInside } from "./scan.js";
import { MIN_OPACITY, outerAnchor } from "./scan.js";
import { gradientColours, isInTopLayer, overlap, parseColour } from "./shared.js";

const PICTURES = "img,svg,video,canvas,iframe,object,embed,progress,meter";
const TRANSPARENT = [0, 0, 0, 0];
const PICTURE = { colours: null, base: TRANSPARENT, isOpaque: false };
// Text cannot be read through a colour with this alpha.
const NEARLY_OPAQUE = 0.9;
// The steps in which a stacking context paints what has no z-index.
const [BLOCKS, INLINES, POSITIONED] = [0, 1, 2];

/** Compares two places in the order of painting. @param {number[]} a @param {number[]} b */
export function comparePlaces(a, b) {
  const at = a.findIndex((step, i) => i < b.length && step !== b[i]);
  return at < 0 ? a.length - b.length : a[at] - b[at];
}

/** @param {LaidOut} box */
function isFlexOrGridItem({ parent }) {
  return /flex|grid/.test(closestBox(parent, ({ style }) => style.display !== "contents")?.style.display ?? "");
}

/** @param {LaidOut} box */
const hasZIndex = (box) => box.style.zIndex !== "auto" && (box.style.position !== "static" || isFlexOrGridItem(box));

/** @param {LaidOut} box */
function isStackingContext(box) {
  const { style } = box;
  if (style.display === "contents") return false;
  const isGrouped = style.opacity !== "1" || style.isolation === "isolate" || style.mixBlendMode !== "normal";
  const isCut = style.clipPath !== "none" || style.maskImage !== "none";
  return hasZIndex(box) || isGrouped || isCut || /fixed|sticky/.test(style.position) || holdsFixed(style);
}

/** The backgrounds and pictures of a page. */
export class Paints {
  /** @param {PageScan} scan */
  constructor(scan) {
    /** For each box: its own place, that of its stacking context, that of the box with whose content it is painted,
     * and whether that is as a part of a line.
     * @type {Map<LaidOut | null, {own: number[], context: number[], layer: number[], isInline: boolean}>} */
    this.places = new Map();
    /** @type {Paint[]} */
    const paints = [];
    // The root's background fills the canvas. If it has none, the body's does.
    const canvas = scan.boxes.find(({ element, style }) => element.matches(":root,body") && backgroundOf(style));
    for (const box of scan.boxes) {
      const place = this.place(box);
      if (box.opacity <= MIN_OPACITY || box.style.visibility !== "visible") continue;
      const look = box.element.matches(PICTURES) ? PICTURE : backgroundOf(box.style);
      if (look && box === canvas) paints.push({ ...look, box, rect: UNBOUNDED, place: [] });
      else if (look && box.isShown) {
        const rects = box.style.display === "inline" ? [...box.element.getClientRects()] : [box.rect];
        paints.push(...rects.map((rect) => ({ ...look, box, rect: overlap(rect, box.clip), place })));
      }
      for (const pseudo of ["::before", "::after"]) paints.push(...this.generatedPaint(box, pseudo));
    }
    this.index = new RowIndex(paints);
    this.fixed = paints.filter(({ box }) => box.anchor?.isFixed);
  }

  /** Works out a box's place, once its parent has one. @param {LaidOut} box */
  place(box) {
    const { style, order, element } = box;
    const outer = this.places.get(box.parent) ?? { context: [], layer: [], isInline: false };
    const isContext = isInTopLayer(element) || isStackingContext(box);
    if (isContext || (style.position !== "static" && style.display !== "contents")) {
      const level = hasZIndex(box) ? Number(style.zIndex) : 0;
      const own = isInTopLayer(element) ? [Number.MAX_VALUE, order] : [...outer.context, level, POSITIONED, order];
      this.places.set(box, { own, context: isContext ? own : outer.context, layer: own, isInline: false });
      return own;
    }
    const isInline =
      outer.isInline || style.display.startsWith("inline") || isFlexOrGridItem(box) || element.matches(PICTURES);
    const own = [...outer.layer, 0, isInline ? INLINES : BLOCKS, order];
    this.places.set(box, { ...outer, own, isInline });
    return own;
  }

  /** @param {LaidOut} box @param {number} order that of the content, such as a text */
  placeOfContent(box, order) {
    return [...(this.places.get(box)?.layer ?? []), 0, INLINES, order];
  }

  /** A positioned `::before` or `::after`, which may lie behind text. @param {LaidOut} box @param {string} pseudo
   * @returns {Paint[]} */
  generatedPaint(box, pseudo) {
    const style = getComputedStyle(box.element, pseudo);
    if (style.content === "none" || style.display === "none" || !/absolute|fixed/.test(style.position)) return [];
    const look = backgroundOf(style);
    if (!look || Number(style.opacity) <= MIN_OPACITY) return [];
    const block = containingBlock(box, style.position);
    const origin =
      block?.rect ?? (style.position === "fixed" ? { left: 0, top: 0 } : { left: -scrollX, top: -scrollY });
    const [left, top] = [origin.left + parseFloat(style.left), origin.top + parseFloat(style.top)];
    const own = { left, top, right: left + parseFloat(style.width), bottom: top + parseFloat(style.height) };
    const isExact = style.transform === "none" && style.translate === "none" && style.clipPath === "none";
    const rect = overlap(isExact ? own : (block?.rect ?? own), contentClip(box));
    if (!hasRoom(rect)) return [];
    const level = Number(style.zIndex) || 0;
    const place = [...(this.places.get(box)?.context ?? []), level, POSITIONED, box.order + 0.5];
    const isPlain = isExact && style.opacity === "1" && style.mixBlendMode === "normal";
    return [{ ...look, colours: isPlain ? look.colours : null, isOpaque: false, box, rect, place }];
  }

  /** What is painted at a point of a box's content, from the bottom up. If the point is scrolled out of sight, that is
   * what will be there when it shows. @param {LaidOut} box @param {Rect} point */
  at(box, point) {
    /** @type {Set<Paint>} */
    const found = new Set();
    /** The pane that the point has been scrolled into. @type {Rect | null} */
    let pane = null;
    /** @param {Paint} paint */
    const add = (paint) => {
      const isAround = isInside(box, paint.box);
      if (isAround || ((!pane || contains(paint.rect, pane)) && showsAt(paint.box, point, box))) found.add(paint);
    };
    for (let anchor = contentAnchor(box); ; anchor = outerAnchor(anchor)) {
      if (anchor?.scrolls && !contains(anchor.rect, point, 0)) {
        // Outside the pane, only its own content is at that point.
        const inner = anchor;
        for (const paint of this.index.touching(point)) if (isInside(paint.box.parent, inner)) add(paint);
        [point, pane] = [nearestPoint(anchor.rect, point), anchor.rect];
      }
      if (!anchor) break;
    }
    this.index.touching(point).forEach(add);
    for (const paint of this.fixed) if (contains(paint.rect, viewport())) found.add(paint);
    return [...found].sort((a, b) => comparePlaces(a.place, b.place));
  }
}

/** Whether the panes that hold `box` and not `other` show a place of it. @param {LaidOut} box @param {Rect} place
 * @param {LaidOut} other */
export function showsAt(box, place, other) {
  for (let anchor = box.anchor; anchor && !isInside(other, anchor); anchor = outerAnchor(anchor))
    if (anchor.scrolls && !contains(anchor.rect, place)) return false;
  return true;
}

/** @param {Rect} rect @param {Rect} point @returns {Rect} */
function nearestPoint(rect, point) {
  const x = Math.min(Math.max(point.left, rect.left + 2), rect.right - 2);
  const y = Math.min(Math.max(point.top, rect.top + 2), rect.bottom - 2);
  return { left: x, top: y, right: x, bottom: y };
}

/** @param {CSSStyleDeclaration} style @returns {Pick<Paint, "colours" | "base" | "isOpaque"> | null} */
function backgroundOf(style) {
  const base = parseColour(style.backgroundColor);
  const { backgroundImage, boxShadow } = style;
  // A wide inner shadow fills a box, as in a striped table.
  const isFilledByShadow = /\b(\d{3,}|[2-9]\d)px inset/.test(boxShadow) && !boxShadow.startsWith("rgba(0, 0, 0, 0)");
  const isAltered = isFilledByShadow || style.backdropFilter !== "none" || style.borderImageSlice.includes("fill");
  if (!base[3] && backgroundImage === "none" && !isAltered) return null;
  if (style.backgroundClip.includes("text") || style.maskImage !== "none")
    return { colours: null, base, isOpaque: false };
  const isOpaque = base[3] >= NEARLY_OPAQUE;
  if (isFilledByShadow || (isAltered && base[3] < 1)) return { colours: null, base, isOpaque };
  if (backgroundImage === "none") return { colours: [TRANSPARENT], base, isOpaque };
  const stops = backgroundImage.split("gradient(").length === 2 ? gradientColours(backgroundImage) : null;
  const fillsBox = /^(auto|cover)$/.test(style.backgroundSize);
  const colours = stops?.length ? [...stops, ...(fillsBox ? [] : [TRANSPARENT])] : null;
  return { colours, base, isOpaque: isOpaque || Boolean(colours?.every((colour) => colour[3] >= NEARLY_OPAQUE)) };
}
