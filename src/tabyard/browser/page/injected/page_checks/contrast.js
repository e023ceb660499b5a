// Finds text whose contrast is below WCAG 2's level AA. It is silent where the colours cannot be known.

import { textLabel } from "./labels.js";
import { comparePlaces } from "./paints.js";
import { pointIn } from "./rects.js";
import { closestBox, MIN_OPACITY } from "./scan.js";
import { canvasColour, describeElement, referencedBy } from "./shared.js";

const [NORMAL_RATIO, LARGE_RATIO] = [4.5, 3];
// 18 pt, or 14 pt in bold.
const [LARGE_PX, LARGE_BOLD_PX] = [24, 18.66];
const DISABLED = ":disabled,[aria-disabled=true],[inert]";

/** @typedef {import("./paints.js").Paints} Paints */
/** One colour that is painted, and the box whose opacity applies to it. @typedef {{box: LaidOut, colour: number[] | null}} Coat */

/** @param {PageScan} scan @param {Paints} paints @param {FrameBackdrop | null} backdrop @returns {PageFinding[]} */
export function lowContrast(scan, paints, backdrop) {
  const canvas = canvasUnder(backdrop);
  const exempt = textsOfDisabledControls(scan);
  return scan.texts.flatMap((text) => {
    const { box, colour, fontSize, shownLines } = text;
    if (!shownLines.length || colour[3] * box.opacity <= MIN_OPACITY) return [];
    const place = paints.placeOfContent(box, text.order);
    const isLarge = fontSize >= LARGE_PX || (fontSize >= LARGE_BOLD_PX && Number(box.style.fontWeight) >= 700);
    const needed = isLarge ? LARGE_RATIO : NORMAL_RATIO;
    // The text is reported only if it fails wherever it is sampled, with the best ratio that it has.
    let best = null;
    for (const across of [0.5, 0.1, 0.9]) {
      const stack = paints.at(box, pointIn(shownLines[0], across));
      const under = stack.filter((paint) => comparePlaces(paint.place, place) < 0);
      const isHidden = stack.slice(under.length).some((paint) => hidesForGood(paint, box));
      const pair = isHidden ? null : bestPair(text, under, canvas);
      if (!pair || pair.ratio >= needed) return [];
      if (!best || pair.ratio > best.ratio) best = pair;
    }
    if (!best || hasUnknownInk(box) || isDisabled(box, exempt)) return [];
    const colours = `${text.isPlaceholder ? "placeholder " : ""}${hex(best.ink)} on ${hex(best.ground)}`;
    const detail = [`${colours} is ${Math.floor(best.ratio * 100) / 100}:1, needs ${needed}`];
    return [{ kind: "contrast", element: box.element, text: textLabel(text), detail, key: colours + needed }];
  });
}

/** What shows through each frame, by the id of its element. @param {PageScan} scan @param {Paints} paints
 * @param {FrameBackdrop | null} backdrop @returns {Record<number, FrameBackdrop>} */
export function frameBackdrops(scan, paints, backdrop) {
  const frames = scan.boxes.filter(({ element, isShown }) => isShown && element.matches("iframe,frame"));
  return Object.fromEntries(
    frames.map((box) => {
      const stack = paints.at(box, pointIn(box.rect));
      const own = stack.findIndex((paint) => paint.box === box);
      const choices = coatChoices(stack.slice(0, Math.max(own, 0)));
      const isKnown = own >= 0 && choices.length === 1 && box.opacity === 1 && !hasUnknownInk(box);
      const colour = isKnown ? blend([...choices[0], { box, colour: stack[own].base }], canvasUnder(backdrop)) : null;
      return [describeElement(box.element).id, { colour, isDark: isDark(canvasColour()) }];
    }),
  );
}

/** @param {number[]} colour */
const isDark = (colour) => luminance(colour) < 0.5;

/** A frame is transparent unless its colour scheme differs from its parent's. @param {FrameBackdrop | null} backdrop */
function canvasUnder(backdrop) {
  const own = canvasColour();
  if (window === top) return own;
  return backdrop && (backdrop.isDark === isDark(own) ? backdrop.colour : own);
}

/** @param {Paint} paint @param {LaidOut} box */
const hidesForGood = (paint, box) => paint.isOpaque && paint.box.opacity === 1 && paint.box.anchor === box.anchor;

/** Whether something besides its colour decides how the text stands out. @param {LaidOut} box */
function hasUnknownInk(box) {
  if (box.style.textShadow !== "none" || parseFloat(box.style.webkitTextStrokeWidth) > 0) return true;
  return box.isIrregular || closestBox(box, recolours) !== null;
}

/** @param {LaidOut} box */
const recolours = ({ style }) =>
  style.mixBlendMode !== "normal" || (style.filter !== "none" && !/^drop-shadow\(.*px\)$/.test(style.filter));

/** The labels and descriptions of disabled controls, which WCAG exempts with them. @param {PageScan} scan */
function textsOfDisabledControls(scan) {
  const disabled = scan.boxes.map(({ element }) => element).filter((element) => element.matches(DISABLED));
  const labels = scan.boxes.map(({ element }) => element).filter((element) => element instanceof HTMLLabelElement);
  return new Set([
    ...labels.filter((label) => label.control?.matches(DISABLED)),
    ...disabled.flatMap((control) => referencedBy(control, "aria-labelledby")),
    ...disabled.flatMap((control) => referencedBy(control, "aria-describedby")),
  ]);
}

/** @param {LaidOut} box @param {Set<Element>} exempt */
const isDisabled = (box, exempt) =>
  box.style.cursor === "not-allowed" ||
  closestBox(box, ({ element }) => element.matches(`${DISABLED},[disabled]`) || exempt.has(element)) !== null;

/** The coats under a point: one list, or one for each stop of the topmost gradient. @param {Paint[]} under
 * @returns {Coat[][]} */
function coatChoices(under) {
  const gradient = under.findLast(({ colours }) => colours && colours.length > 1);
  return (gradient?.colours ?? [null]).map((stop) =>
    under.flatMap((paint) => {
      const { box, base, colours } = paint;
      const isKnown = colours?.length === 1 && !closestBox(box, recolours);
      const colour = paint === gradient ? stop : isKnown ? colours[0] : null;
      return [
        { box, colour: base },
        { box, colour },
      ];
    }),
  );
}

/** The text's colour and its background's as they are drawn, where they differ most.
 * @param {DrawnText} text @param {Paint[]} under @param {number[] | null} canvas */
function bestPair({ box, colour }, under, canvas) {
  let best = null;
  for (const coats of coatChoices(under)) {
    const [ground, ink] = [blend(coats, canvas), blend([...coats, { box, colour }], canvas)];
    if (!ground || !ink) return null;
    const [one, other] = [luminance(ink) + 0.05, luminance(ground) + 0.05];
    const ratio = Math.max(one / other, other / one);
    if (!best || ratio > best.ratio) best = { ink, ground, ratio };
  }
  return best;
}

/** The colour that coats give, from the bottom up; null if an unknown one shows.
 * @param {Coat[]} coats @param {number[] | null} canvas */
function blend(coats, canvas) {
  let colour = canvas;
  /** An element with opacity is painted whole, and then mixed with what was under it.
   * @type {{group: LaidOut, under: number[] | null}[]} */
  const open = [];
  /** @param {LaidOut[]} groups those to leave open */
  const closeGroups = (groups) => {
    while (open.length && open[open.length - 1].group !== groups[open.length - 1]) {
      const { group, under } = /** @type {(typeof open)[0]} */ (open.pop());
      colour = mix(under, colour, Number(group.style.opacity));
    }
  };
  for (const coat of coats) {
    const groups = [];
    for (let box = /** @type {LaidOut | null} */ (coat.box); box && box.opacity < 1; box = box.parent)
      if (box.style.opacity !== "1") groups.unshift(box);
    closeGroups(groups);
    for (const group of groups.slice(open.length)) open.push({ group, under: colour });
    colour = coat.colour && mix(colour, coat.colour, coat.colour[3]);
  }
  closeGroups([]);
  return colour && colour.map(Math.round);
}

/** @param {number[] | null} under @param {number[] | null} over @param {number} share of `over` */
function mix(under, over, share) {
  if (share === 1) return over;
  return under && over && [0, 1, 2].map((i) => over[i] * share + under[i] * (1 - share));
}

/** Relative luminance, as WCAG defines it. @param {number[]} colour */
function luminance(colour) {
  const [red, green, blue] = colour
    .map((channel) => channel / 255)
    .map((channel) => (channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** @param {number[]} colour */
const hex = (colour) => `#${[0, 1, 2].map((i) => colour[i].toString(16).padStart(2, "0")).join("")}`;
