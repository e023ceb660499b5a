// Decides from styles alone what a person could see. What only a layout could tell becomes a doubt.

const FAR_PX = 999;
const SOMEWHERE = { left: 0, top: 0, right: 100, bottom: 20 };
const NAMED_COLOURS = { white: "#fff", black: "#000" };

/** @type {Record<string, number>} */
const UNIT_PX = { em: FONT_PX, ex: FONT_PX / 2, ch: FONT_PX / 2, pt: 4 / 3, in: 96, cm: 37.8, mm: 3.78 };

/** A length in pixels, or NaN. @param {string} length @param {number} [whole] what 100% is @returns {number} */
function pixels(length, whole = NaN) {
  if (length === "auto" || length === "none") return NaN;
  const product = length.startsWith("calc(") && /^calc\(\s*(\S+?)\s*\*\s*(-?[\d.]+)\s*\)$/.exec(length);
  if (product) return pixels(product[1], whole) * Number(product[2]);
  const [number, unit] = [parseFloat(length), length.slice(-2)];
  const hundred = length.endsWith("%") ? whole : unit === "vw" ? innerWidth : unit === "vh" ? innerHeight : null;
  return number && number * (hundred === null ? (UNIT_PX[unit] ?? 1) : hundred / 100);
}

/** @returns {Sight} */
function pageSight() {
  if (!isWalking && changedSinceWalk) forgetStyles();
  return {
    element: null,
    style: null,
    parent: null,
    clip: EVERYWHERE,
    absoluteClip: EVERYWHERE,
    hardClip: null,
    opacity: 1,
  };
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {string} display @param {Sight} parent @returns {Sight} */
function sightInto(element, style, display, parent) {
  let { clip, absoluteClip, hardClip, opacity } = parent;
  const { position } = style;
  if (display !== "contents") {
    if (position === "absolute" || position === "fixed") clip = position === "fixed" ? EVERYWHERE : absoluteClip;
    if (isPutAway(style)) hardClip = NOWHERE;
    if (hardClip || (display !== "inline" && isFoldedFlat(element, style))) clip = NOWHERE;
    if (position !== "static") absoluteClip = clip;
    opacity *= Number.isNaN(Number(style.opacity)) ? 1 : Number(style.opacity);
  }
  const hidesContent = display !== "inline" && style.contentVisibility === "hidden";
  return { element, style, parent, clip, absoluteClip, hardClip, opacity, hidesContent, legible: undefined };
}

/** Moved off the page, or clipped to nothing. @param {CSSStyleDeclaration} style */
function isPutAway(style) {
  const { position, transform, clipPath } = style;
  if (clipPath !== "none" && /^(inset\((50|100)%\)|circle\(0|polygon\((0(px)? 0(px)?,? ?)+\))/.test(clipPath))
    return true;
  if (transform !== "none" && /scale[xy]?\(0[,)]/.test(transform) && style.display !== "inline") return true;
  if (style.scale !== "none" && /(^|\s)0%?(\s|$)/.test(style.scale) && style.display !== "inline") return true;
  if (style.marginLeft !== "0" && pixels(style.marginLeft) <= -FAR_PX) return true;
  if (position === "static" || position === "sticky") return false;
  const [left, right, top] = [
    pixels(style.left, innerWidth),
    pixels(style.right, innerWidth),
    pixels(style.top, innerHeight),
  ];
  if (left <= -FAR_PX || top <= -FAR_PX || right >= 2 * innerWidth || left >= 2 * innerWidth) return true;
  if (position === "relative") return false;
  if (/^rect\(([01](px)?[\s,]*){4}\)/.test(style.clip)) return true;
  if (position === "absolute") return left === 0 && /translate(x|3d)?\(-100%(\)|, ?0)/.test(transform);
  // A drawer that waits beside the window.
  const [width, height] = [pixels(style.width, innerWidth), pixels(style.height, innerHeight)];
  const isSlidOut = /translate(x|y|3d)?\((0(px)?, ?)?-?1\d\d%/.test(transform) || /\b1\d\d%/.test(style.translate);
  const isBeside = left + width <= 0 || right + width <= 0 || left >= innerWidth;
  return (
    isSlidOut || isBeside || top + height <= 0 || top >= innerHeight || pixels(style.bottom, innerHeight) + height <= 0
  );
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
function isFoldedFlat(element, style) {
  if ((style.overflowX === "visible" && style.overflowY === "visible") || element === document.body) return false;
  const isPadded = [style.paddingTop, style.paddingBottom, style.minHeight].some((length) => parseFloat(length) > 2);
  const isLow =
    !isPadded &&
    (pixels(style.height) <= 2 || pixels(style.maxHeight) <= 2 || styleOf(element).parent?.gridTemplateRows === "0fr");
  return isLow || pixels(style.width) <= 1 || pixels(style.maxWidth) <= 1;
}

/** @param {Element} element @param {Sight} sight @returns {boolean} */
function isInReach(element, sight) {
  const style = sight.style;
  if (style?.visibility !== "visible" || sight.clip === NOWHERE) return false;
  if (pixels(style.width) * pixels(style.height) <= 4 && style.position === "absolute") return false;
  if (style.display !== "inline" && style.height !== "auto")
    return pixels(style.height) !== 0 || style.paddingBottom !== "0";
  return takesRoom(element, style, sight);
}

/** An empty element does not, unless its styles give it some.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Sight} sight */
function takesRoom(element, style, sight) {
  const tag = tagOf(element);
  if (tag === "img" && isCollapsedImage(element)) return false;
  if (/^(img|svg|iframe|video|canvas|object|embed)$/.test(tag)) return element.clientWidth > 0;
  if (style.display === "inline" ? pixels(style.paddingLeft) + pixels(style.paddingRight) > 0 : !isPlainBox(tag, sight))
    return true;
  /** @param {Node} child */
  const isThere = (child) => {
    if (child instanceof Text) return child.data.trim() || (style.whiteSpace === "pre" && child.data.includes(" "));
    if (!(child instanceof Element) || NEVER_DRAWN.has(tagOf(child))) return false;
    const inner = getComputedStyle(child);
    if (inner.display === "none") return false;
    return isInReach(child, walkedSights.get(child) ?? sightInto(child, inner, inner.display, sight));
  };
  const generates = (/** @type {string} */ pseudo) => /^(?!none|normal)./.test(computedStyle(element, pseudo).content);
  return childrenOf(element).some(isThere) || ["::before", "::after"].some(generates);
}

/** One whose height comes from its content alone. @param {string} tag @param {Sight} sight */
function isPlainBox(tag, { style, parent }) {
  return (
    /^(a|div|span|i|p)$/.test(tag) &&
    style !== null &&
    /static|relative/.test(style.position) &&
    !/flex|grid/.test(parent?.style?.display ?? "") &&
    style.aspectRatio === "auto" &&
    [style.paddingTop, style.paddingBottom, style.minHeight].every((length) => parseFloat(length) === 0)
  );
}

/** @param {string} css */
function plainColour(css) {
  const channels = /^rgba?\((\d+)[\s,]+(\d+)[\s,]+(\d+)(?:[\s,/]+([\d.]+))?/.exec(css);
  if (channels && Number(channels[4] ?? 1) < 1) return Number(channels[4]) <= FAINTEST_OPACITY ? "transparent" : css;
  const hex = channels
    ? "#" +
      channels
        .slice(1, 4)
        .map((n) => Number(n).toString(16).padStart(2, "0"))
        .join("")
    : css;
  return css === "none"
    ? "transparent"
    : (NAMED_COLOURS[/** @type {"white"} */ (hex)] ?? hex.replace(/^#(.)\1(.)\2(.)\3$/, "#$1$2$3"));
}

/** @param {Sight} sight */
function isDrawn({ style, opacity }) {
  if (!style || opacity <= FAINTEST_OPACITY || style.visibility !== "visible") return false;
  return parseFloat(style.fontSize) >= SMALLEST_FONT_PX && !(pixels(style.textIndent) <= -FAR_PX);
}

/** @param {Sight} sight */
const isLegible = (sight) => isDrawn(sight) && !blendsIn(sight);

/** Text in the colour of what is behind it. A positioned box may lie on anything. @param {Sight} start */
function blendsIn(start) {
  const { color, textShadow } = /** @type {CSSStyleDeclaration} */ (start.style);
  if (color === "#000" || color === "#00e" || textShadow !== "none") return false;
  const ink = plainColour(color);
  for (let sight = /** @type {Sight | null} */ (start); sight?.style; sight = sight.parent) {
    const { backgroundImage, backgroundColor, position } = sight.style;
    if (backgroundImage !== "none") return false;
    const behind = plainColour(backgroundColor);
    if (behind !== "transparent") return behind === ink || ink === "transparent";
    if ((position !== "static" || sight.style.colorScheme === "dark") && ink !== "transparent") return false;
  }
  return ink === "#fff" || ink === "transparent";
}

/** Null if a person cannot see the text. @param {Text} node @param {Sight} sight */
function shownRect(node, sight) {
  sight.legible ??= isLegible(sight);
  // Only a layout could tell what else is painted behind it.
  if (!sight.legible && sight.clip !== NOWHERE && sight.style?.color !== "transparent" && node.data.trim())
    droppedByColour ||= isDrawn(sight) && blendsIn(sight);
  return sight.legible && sight.clip !== NOWHERE ? SOMEWHERE : null;
}

let isWalking = false;
let droppedByColour = false;

function walkWhatIsSeen() {
  forgetStyles();
  [isWalking, droppedByColour] = [true, false];
  try {
    const walk = new Walker(null, false).run();
    walk.doubts = doubtsAbout(walk);
    return walk;
  } finally {
    isWalking = false;
  }
}
