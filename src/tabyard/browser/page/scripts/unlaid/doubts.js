// Why Chromium may show something else than this walk did.

const DOUBTFUL_SHARE = 0.02;
const LINE_PX = 20;
const CHARACTER_PX = 7;
const SHELL_CHARACTERS = 300;
const LARGE_CANVAS_PX = 300;
const CHARSETS = "meta[charset],meta[http-equiv=content-type i]";

/** @param {Walk} walk */
function doubtsAbout(walk) {
  const characters = walk.shown.reduce((sum, { text }) => sum + text.length, 0);
  /** @type {Map<string, number>} */
  const atStake = new Map();
  /** @param {string} reason @param {number} count */
  const stake = (reason, count) => atStake.set(reason, (atStake.get(reason) ?? 0) + count);
  for (const [element, style] of styles) {
    if (style.doubt) stake(`its CSS hides or shows content by ${style.doubt}`, lengthOf(element));
    if (/hidden|clip/.test(style.overflowY)) stake("its CSS may cut text off", cutOff(element, style));
  }
  const doubts = [...atStake].filter(([, count]) => count > characters * DOUBTFUL_SHARE).map(([reason]) => reason);
  if ([...rootIndexes.values()].some(({ imports }) => imports)) doubts.push("its CSS imports further sheets");
  if (droppedByColour) doubts.push("it has text in the colour of what may be behind it");
  if (!document.querySelector(CHARSETS) && walk.shown.some(({ text }) => text.includes("\ufffd")))
    doubts.push("its encoding is not stated");
  if (document.querySelector("frameset")) doubts.push("it has a frameset, whose frames lite does not load");
  if (characters < SHELL_CHARACTERS && looksLikeShell()) doubts.push("it looks like an app that has not started");
  return doubts;
}

/** @param {Element} element */
const lengthOf = (element) => tidy(element.textContent).length;

/** About how many characters do not fit a box of a fixed height. @param {Element} element @param {Style} style */
function cutOff(element, style) {
  const height = Math.min(pixels(style.height) || Infinity, pixels(style.maxHeight) || Infinity);
  const sight = walkedSights.get(element);
  if (height === Infinity || !sight || sight.clip === NOWHERE || !isLegible(sight)) return 0;
  let width = innerWidth;
  for (let step = /** @type {Style | null} */ (style); step; step = step.parent)
    width = Math.min(width, pixels(step.width) || width);
  const lines = shownLines(element, () => false, 20_000);
  let room = Math.max(Math.floor(height / LINE_PX), 1);
  let lost = 0;
  for (const line of lines) {
    const fits = Math.max(room, 0) * (width / CHARACTER_PX);
    lost += Math.max(line.length - fits, 0);
    room -= Math.ceil((line.length * CHARACTER_PX) / width);
  }
  return lost;
}

/** A place for scripts to fill, which they have not. */
function looksLikeShell() {
  if (!document.querySelector("script")) return false;
  const canvases = [...document.querySelectorAll("canvas")];
  const mounts = document.querySelectorAll("body > :is(div,main)[id],body > div > div[id],main,app-root");
  const isApp = document.querySelector("script[src],script[type=module]");
  return (
    canvases.some(({ width }) => width > LARGE_CANVAS_PX) ||
    Boolean(
      isApp &&
      [...mounts].some((mount) => !lengthOf(mount) && !shadowOf(mount) && !mount.querySelector("img,input,iframe")),
    )
  );
}
