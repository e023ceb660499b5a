// Decides what a person could see, at once or by scrolling.

const FAINTEST_OPACITY = 0.05;
const SMALLEST_FONT_PX = 4;
// Largest difference in any colour channel, out of 255, at which text still vanishes into its backdrop.
const SAME_COLOUR = 14;
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
const textRange = new Range();

/** @param {Rect} rect */
const hasArea = (rect) => rect.right - rect.left > 1 && rect.bottom - rect.top > 2;

/** @returns {Sight} */
function pageSight() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  const top = document.body ?? document.documentElement;
  const style = getComputedStyle(top);
  const fixedWidth = [style, getComputedStyle(document.documentElement)].some((s) => /hidden|clip/.test(s.overflowX));
  const width = fixedWidth ? innerWidth : Math.max(scrollWidth, innerWidth);
  const left = (style.direction === "rtl" || style.writingMode === "vertical-rl" ? innerWidth - width : 0) - scrollX;
  const clip = { left, top: -scrollY, right: left + width, bottom: Math.max(scrollHeight, innerHeight) - scrollY };
  return { element: null, style: null, parent: null, clip, absoluteClip: clip, hardClip: null, opacity: 1 };
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {string} display @param {Sight} parent @returns {Sight} */
function sightInto(element, style, display, parent) {
  const { position, clipPath, filter } = style;
  let { clip, absoluteClip, hardClip } = parent;
  if (position === "absolute" || position === "fixed") {
    clip = position === "fixed" && !hasFixedContainer(element) ? viewportRect() : absoluteClip;
    if (isParkedFarAway(element)) hardClip = NOWHERE;
    if (style.clip !== "auto") hardClip = narrow(hardClip, legacyClip(element, style.clip));
  }
  if (clipPath !== "none" && clipsEverything(clipPath)) hardClip = NOWHERE;
  if (hardClip) clip = overlap(clip, hardClip);
  if (display !== "inline" && display !== "contents" && style.overflow !== "visible" && !scrollsTheViewport(element)) {
    clip = clipInside(element, style, clip);
  }
  if (position !== "static" || (clip !== absoluteClip && style.transform !== "none")) absoluteClip = clip;
  const filtered = filter === "none" ? 1 : Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1);
  const opacity = parent.opacity * Number(style.opacity) * filtered;
  return { element, style, parent, clip, absoluteClip, hardClip, opacity };
}

/** Modal dialogs and popovers are drawn above the page, whatever their ancestors do. @param {Sight} parent @returns {Sight} */
const topLayerSight = (parent) => ({ ...pageSight(), parent });

/** @param {Rect | null} a @param {Rect} b */
const narrow = (a, b) => (a ? overlap(a, b) : b);

/** @param {Element} element */
function hasFixedContainer(element) {
  return nearest(parentOf(element), (ancestor) => getComputedStyle(ancestor).transform !== "none") !== null;
}

/** Far to the right, an element widens the page, but nobody would scroll there. @param {Element} element */
function isParkedFarAway(element) {
  const { left } = element.getBoundingClientRect();
  if (left < 2 * innerWidth) return false;
  const parent = parentOf(element);
  return !parent || left > parent.getBoundingClientRect().right + innerWidth;
}

/** @param {Element} element @param {string} value @returns {Rect} */
function legacyClip(element, value) {
  const box = element.getBoundingClientRect();
  const [top, right, bottom, left] = value.slice(5, -1).split(",").map(parseFloat);
  return {
    left: box.left + (left || 0),
    top: box.top + (top || 0),
    right: Number.isNaN(right) ? box.right : box.left + right,
    bottom: Number.isNaN(bottom) ? box.bottom : box.top + bottom,
  };
}

/** @param {string} clipPath */
function clipsEverything(clipPath) {
  if (/^(circle|ellipse)\(0(px|%)?[ )]/.test(clipPath)) return true;
  const corners = /^polygon\((.*)\)/.exec(clipPath)?.[1].split(",").map((corner) => corner.trim().split(" ").map(parseFloat));
  if (corners) return [0, 1].some((axis) => corners.every((corner) => corner[axis] === corners[0][axis]));
  const insets = /^inset\(([^r)]*)/.exec(clipPath)?.[1].trim().split(" ");
  if (!insets) return false;
  const [top, right = top, bottom = top, left = right] = insets.map((inset) => (inset.endsWith("%") ? parseFloat(inset) : 0));
  return top + bottom >= 100 || left + right >= 100;
}

/** @param {Element} element */
function scrollsTheViewport(element) {
  const root = document.documentElement;
  return element === root || (element === document.body && getComputedStyle(root).overflow === "visible");
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {Rect} outer @returns {Rect} */
function clipInside(element, style, outer) {
  const box = element.getBoundingClientRect();
  const { overflowX, overflowY } = style;
  const inner = { ...outer };
  if (overflowX !== "visible") Object.assign(inner, { left: Math.max(outer.left, box.left), right: Math.min(outer.right, box.right) });
  if (overflowY !== "visible") Object.assign(inner, { top: Math.max(outer.top, box.top), bottom: Math.min(outer.bottom, box.bottom) });
  if (!hasArea(inner)) return NOWHERE;
  if (isScrollable(overflowX)) {
    const spare = element.scrollWidth - element.clientWidth;
    const before = element.scrollLeft + (style.direction === "rtl" ? spare : 0);
    Object.assign(inner, { left: box.left - before, right: box.right - before + spare });
  }
  if (isScrollable(overflowY)) {
    const spare = element.scrollHeight - element.clientHeight;
    const before = element.scrollTop + (style.flexDirection === "column-reverse" ? spare : 0);
    Object.assign(inner, { top: box.top - before, bottom: box.bottom - before + spare });
  }
  return inner;
}

/** @param {string} overflow */
const isScrollable = (overflow) => overflow === "auto" || overflow === "scroll";

/** Whether the element's box is within reach, however faint it is. @param {Element} element @param {Sight} sight */
function isInReach(element, sight) {
  if (sight.style?.visibility !== "visible") return false;
  const box = element.getBoundingClientRect();
  // Its own overflow clips its content, not its border: a button one pixel high is still there.
  const outer = sight.style.position === "static" && !sight.hardClip ? sight.parent?.clip : null;
  const shown = overlap(box, outer ?? sight.clip);
  const small = box.width * box.height <= 4 && sight.style.position === "absolute";
  return !small && shown.right - shown.left >= Math.min(2, box.width || 1) && shown.bottom - shown.top >= Math.min(2, box.height || 1);
}

/** @param {Element} element @param {Sight} sight */
const isBoxShown = (element, sight) => sight.opacity > FAINTEST_OPACITY && isInReach(element, sight);

/** @param {Text} node @param {Sight} sight */
function isTextShown(node, sight) {
  sight.legible ??= isLegible(sight);
  if (!sight.legible) return false;
  textRange.selectNodeContents(node);
  return hasArea(overlap(textRange.getBoundingClientRect(), sight.clip));
}

/** @param {Sight} sight */
function isLegible(sight) {
  const { style, element } = sight;
  if (!style || !element || sight.opacity <= FAINTEST_OPACITY || style.visibility !== "visible") return false;
  if (element instanceof SVGElement) return style.fill !== "none" || style.stroke !== "none";
  if (parseFloat(style.fontSize) < SMALLEST_FONT_PX) return false;
  const ink = parseColour(style.webkitTextFillColor);
  const strength = ink[3] * sight.opacity;
  const backdrop = backdropOf(sight);
  /** @param {number[]} behind */
  const standsOut = (behind) => [0, 1, 2].some((i) => Math.abs(ink[i] - behind[i]) * strength > SAME_COLOUR);
  if (backdrop ? standsOut(backdrop) : strength > FAINTEST_OPACITY) return true;
  if (style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0) return true;
  if (strength <= FAINTEST_OPACITY) return nearest(element, (e) => getComputedStyle(e).backgroundClip.includes("text")) !== null;
  return hasPaintBehind(sight, standsOut);
}

/** The colour behind an element's text, or null where an image decides it. @param {Sight} start */
function backdropOf(start) {
  const unknown = [];
  /** @type {Sight | null} */
  let sight = start;
  for (; sight && sight.backdrop === undefined; sight = sight.parent) unknown.push(sight);
  let behind = sight ? (sight.backdrop ?? null) : canvasColour();
  for (const layer of unknown.reverse()) {
    if (layer.style) {
      const own = parseColour(layer.style.backgroundColor);
      const under = behind;
      if (layer.style.backgroundImage !== "none") behind = null;
      else if (own[3] === 1) behind = own;
      else if (own[3] > 0 && under) behind = under.map((channel, i) => own[i] * own[3] + channel * (1 - own[3]));
    }
    layer.backdrop = behind;
  }
  return behind;
}

/** @returns {number[] | null} */
function canvasColour() {
  const declared = getComputedStyle(document.documentElement).colorScheme;
  const scheme = declared === "normal" ? document.querySelector("meta[name=color-scheme]")?.getAttribute("content") : declared;
  const dark = scheme?.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  return dark ? [18, 18, 18, 1] : [255, 255, 255, 1];
}

/** Text in its ancestors' colour can still lie on a photo or a shape that is not its ancestor.
 * @param {Sight} start @param {(behind: number[]) => boolean} standsOut */
function hasPaintBehind(start, standsOut) {
  const element = /** @type {Element} */ (start.element);
  const text = element.getBoundingClientRect();
  /** @param {CSSStyleDeclaration} style */
  const paints = (style) => {
    const colour = parseColour(style.backgroundColor);
    return style.backgroundImage !== "none" || (colour[3] > 0.3 && standsOut(colour));
  };
  let budget = 400;
  for (let sight = /** @type {Sight | null} */ (start); sight?.element && sight.style; sight = sight.parent) {
    const ancestor = sight.element;
    const layers = ["::before", "::after"].map((pseudo) => getComputedStyle(ancestor, pseudo));
    if (layers.some((layer) => layer.content !== "none" && layer.position === "absolute" && paints(layer))) return true;
    if (parseColour(sight.style.backgroundColor)[3] === 1 && ancestor !== document.body) return false;
    const others = document.createTreeWalker(ancestor, NodeFilter.SHOW_ELEMENT);
    for (let other; budget-- > 0 && (other = /** @type {Element | null} */ (others.nextNode())); ) {
      if (!hasArea(overlap(text, other.getBoundingClientRect())) || other.contains(element) || element.contains(other)) continue;
      if (other.matches("img,video,canvas,svg,iframe") || paints(getComputedStyle(other))) return true;
    }
  }
  // A see-through frame shows whatever its parent draws.
  return window !== top && parseColour(getComputedStyle(document.body ?? element).backgroundColor)[3] === 0 && element.matches(CONTROL_CSS);
}

/** @type {Map<string, number[]>} */
const parsedColours = new Map();

/** Red, green, blue and alpha of a computed colour, in whichever colour space it is given. @param {string} css */
function parseColour(css) {
  let colour = parsedColours.get(css);
  if (!colour) {
    if (css.startsWith("rgb")) {
      colour = [...(css.match(/[\d.]+/g) ?? []).map(Number), 1].slice(0, 4);
    } else {
      const pixel = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
      pixel.fillStyle = css;
      pixel.fillRect(0, 0, 1, 1);
      colour = [...pixel.getImageData(0, 0, 1, 1).data].map((channel, i) => (i === 3 ? channel / 255 : channel));
    }
    parsedColours.set(css, colour);
  }
  return colour;
}

/** The sight of any element, without a walk; null if it is not drawn at all. @param {Element} element */
function sightOf(element) {
  const path = [];
  for (let step = /** @type {Element | null} */ (element); step; step = parentOf(step)) path.push(step);
  let sight = pageSight();
  for (const step of path.reverse()) {
    const style = getComputedStyle(step);
    if (style.display === "none" || style.display === "") return null;
    sight = sightInto(step, style, style.display, isInTopLayer(step) ? topLayerSight(sight) : sight);
  }
  return sight.style?.display === "contents" || element.checkVisibility() ? sight : null;
}

/** @param {Element} element */
const isInTopLayer = (element) =>
  (element instanceof HTMLDialogElement || element.hasAttribute("popover")) && element.matches(":modal, :popover-open");

/** The text that a person sees in a small element, such as a label.
 * @param {Element} element @param {(inner: Element) => boolean} skip */
const shownText = (element, skip) => tidy(shownLines(element, skip).join(" "));

/** @param {Element} element @param {(inner: Element) => boolean} skip */
function shownLines(element, skip) {
  /** @param {Element} parent @param {Sight} sight @returns {string} */
  const collect = (parent, sight) =>
    childrenOf(parent)
      .map((node) => {
        if (node instanceof Text) {
          if (node.data.trim() && !isTextShown(node, sight)) return "";
          return /^(pre|break)/.test(sight.style?.whiteSpace ?? "") ? node.data : node.data.replace(/\s+/g, " ");
        }
        if (!(node instanceof Element) || skip(node)) return "";
        const style = getComputedStyle(node);
        if (style.display === "none") return "";
        const text = collect(node, sightInto(node, style, style.display, sight));
        return style.display === "inline" && tagOf(node) !== "br" ? text : style.display.startsWith("inline-") ? ` ${text} ` : `\n${text}\n`;
      })
      .join("");
  const sight = walkedSights.get(element) ?? sightOf(element);
  return sight ? collect(element, sight).split("\n").filter((line) => line.trim()) : [];
}
