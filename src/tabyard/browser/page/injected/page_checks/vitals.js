// The web vitals of the document's load, with their causes, from the entries that the browser has kept.

import { addressOf, describedPhrases } from "./labels.js";
import { askHooks, cleanText, parentOf, shorten } from "./shared.js";

// The limits of "good", as web.dev/vitals gives them.
const [GOOD_LCP_MS, GOOD_CLS, GOOD_TTFB_MS, GOOD_INTERACTION_MS] = [2500, 0.1, 800, 200];
const LONG_TASK_MS = 50;
const MAX_LISTED = 3;

/** The entries of one type so far. TypeScript has no types for most of them. @param {string} type @returns {any[]} */
function entriesOf(type) {
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

/** @param {number} time */
const ms = (time) => `${Math.round(time)} ms`;
/** @param {number} value @param {number} limit @param {string} unit */
const verdict = (value, limit, unit = " ms") => (value > limit ? ` (over ${limit}${unit})` : "");

/** The element of a node that is still in the page. @param {Node | null | undefined} node */
function elementOf(node) {
  if (!node?.isConnected) return null;
  return node instanceof Element ? node : parentOf(node);
}

export function readVitals() {
  const [navigation] = entriesOf("navigation");
  const paint = entriesOf("largest-contentful-paint").at(-1);
  const shifts = worstShifts();
  const cls = sumOf(shifts);
  // Only the page's own scripts are listed in a long frame, so Tabyard's reading of the page does not count.
  const scripts = entriesOf("long-animation-frame")
    .flatMap((frame) => frame.scripts)
    .filter((script) => script.duration - script.pauseDuration >= LONG_TASK_MS)
    .sort((a, b) => b.duration - a.duration);
  const interaction = slowestInteraction(scripts);
  const ttfb = navigation?.responseStart;
  const lines = [
    ttfb === undefined ? [] : [`TTFB ${ms(ttfb)}${verdict(ttfb, GOOD_TTFB_MS)}`],
    paint ? describePaint(paint) : [],
    [`CLS ${Number(cls.toFixed(3))}${verdict(cls, GOOD_CLS, "")}`, ...(cls >= 0.01 ? describeShifts(shifts) : [])],
    interaction ? describeInteraction(interaction.event, interaction.script) : [],
    ...describeLongTasks(
      scripts.filter((script) => script !== interaction?.script && script.duration > scripts[0].duration / 5),
    ),
  ];
  return {
    ttfb: ttfb ?? null,
    lcp: paint?.startTime ?? null,
    cls,
    longestTask: scripts[0]?.duration ?? null,
    slowestInteraction: interaction?.event.duration ?? null,
    lines: lines.filter((line) => line.length).map(describedPhrases),
  };
}

/** @param {any} paint @returns {Phrase[]} */
function describePaint({ startTime, element, url }) {
  /** @type {Phrase[]} */
  const line = [`LCP ${ms(startTime)}${verdict(startTime, GOOD_LCP_MS)}`];
  if (elementOf(element)) line.push(": ", element);
  if (!url || url.startsWith("data:")) return line;
  line.push(", ", addressOf(url));
  const [request] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByName(url));
  if (request) line.push(` asked for at ${ms(request.startTime)}, took ${ms(request.duration)}`);
  if (request?.encodedBodySize > 100_000) line.push(`, ${Math.round(request.encodedBodySize / 1000)} kB`);
  if (element?.loading === "lazy") line.push(", loading=lazy");
  return line;
}

/** @param {any[]} shifts @returns {number} */
const sumOf = (shifts) => shifts.reduce((sum, shift) => sum + shift.value, 0);

/** The burst of unexpected shifts that CLS is the sum of: at most 5 s long, with gaps under 1 s. */
function worstShifts() {
  const firstInputAt = entriesOf("first-input")[0]?.startTime ?? Infinity;
  // The browser takes the setting of an emulated viewport, at the start of a load, for input.
  const isUnexpected = (/** @type {any} */ shift) =>
    !shift.hadRecentInput || shift.startTime < Math.min(firstInputAt, 1000);
  /** @type {any[][]} */
  const bursts = [];
  for (const shift of entriesOf("layout-shift").filter(isUnexpected)) {
    const burst = bursts.at(-1);
    if (burst && shift.startTime - burst.at(-1).startTime < 1000 && shift.startTime - burst[0].startTime < 5000)
      burst.push(shift);
    else bursts.push([shift]);
  }
  return bursts.sort((a, b) => sumOf(b) - sumOf(a))[0] ?? [];
}

/** @param {any[]} shifts @returns {Phrase[]} */
function describeShifts(shifts) {
  const largest = shifts.toSorted((a, b) => b.value - a.value).slice(0, MAX_LISTED);
  return largest.flatMap((shift, i) => {
    const sources = [...shift.sources].filter(({ node }) => elementOf(node));
    // What has left the viewport has no place now, so its distance is not known.
    const source =
      sources
        .filter(({ currentRect, previousRect }) => currentRect.height && previousRect.height)
        .sort((a, b) => a.previousRect.top - b.previousRect.top)[0] ?? sources[0];
    if (!source || shift.value < largest[0].value / 5) return [];
    const { previousRect: from, currentRect: to } = source;
    const element = /** @type {Element} */ (elementOf(source.node));
    const [down, right] = to.height && from.height ? [to.top - from.top, to.left - from.left] : [0, 0];
    const [distance, way] =
      Math.abs(down) >= Math.abs(right) ? [down, down > 0 ? "down" : "up"] : [right, right > 0 ? "right" : "left"];
    const moved = distance ? ` moved ${Math.round(Math.abs(distance))} px ${way}` : " moved";
    return [
      i ? "; " : ": ",
      element,
      `${moved} at ${ms(shift.startTime)}`,
      ...(down > 0 ? describePusher(element, down) : []),
    ];
  });
}

/** Names the nearest element above a moved one that is about as high as the move. @param {Element} moved
 * @param {number} distance @returns {Phrase[]} */
function describePusher(moved, distance) {
  /** @param {Element} element */
  const fits = (element) => {
    const { height } = element.getBoundingClientRect();
    return height > distance / 2 && Math.abs(height - distance) <= 40;
  };
  for (let step = /** @type {Element | null} */ (moved); step; step = parentOf(step)) {
    for (let above = step.previousElementSibling; above; above = above.previousElementSibling) {
      const pusher = [...above.querySelectorAll("img,iframe,video"), above, ...above.children].find(fits);
      if (!pusher) continue;
      const isUnsized = pusher.matches("img:not([width][height])");
      return [", probably pushed by ", pusher, isUnsized ? " (no width and height)" : ""];
    }
  }
  return [];
}

/** The slowest click or key that a script of the page held up. @param {any[]} scripts the longest first */
function slowestInteraction(scripts) {
  const events = entriesOf("event").filter((event) => event.interactionId && event.duration > GOOD_INTERACTION_MS);
  /** @param {any} event */
  const work = (event) => event.processingEnd - event.processingStart;
  // The events of one click end with the same frame, and the one whose handler ran longest names it best.
  events.sort((a, b) => (a.interactionId === b.interactionId ? work(b) - work(a) : b.duration - a.duration));
  for (const event of events) {
    const script = scripts.find(
      ({ startTime, duration }) =>
        startTime < event.startTime + event.duration && event.startTime < startTime + duration,
    );
    // The rest of the time may be a busy machine's.
    if (script?.duration >= GOOD_INTERACTION_MS / 2) return { event, script };
  }
  return null;
}

/** @param {any} event @param {any} script @returns {Phrase[]} */
function describeInteraction({ name, duration, target }, script) {
  const element = elementOf(target);
  return [
    `Slow ${name} ${ms(duration)}`,
    ...(element ? [" on ", element] : []),
    `: ${ms(script.duration)} in `,
    ...describeScript(script),
  ];
}

/** @param {any[]} scripts the longest first @returns {Phrase[][]} */
function describeLongTasks(scripts) {
  const bySource = Map.groupBy(
    scripts,
    (script) => `${script.sourceURL || callbackOf(script)} ${script.sourceCharPosition} ${script.invoker}`,
  );
  return [...bySource.values()]
    .slice(0, MAX_LISTED)
    .map(([script, ...repeats]) => [
      `Long task ${ms(script.duration)} at ${ms(script.startTime)}${repeats.length ? `, and ${repeats.length} shorter` : ""}: `,
      ...describeScript(script),
    ]);
}

/** The source of a timer's callback, which Tabyard's wrapper hides from the browser. @param {any} script
 * @returns {string} */
const callbackOf = (script) => askHooks("ask-slow-callback", "slow-callback", script.startTime) ?? "";

/** @param {any} script @returns {Phrase[]} */
function describeScript(script) {
  const { sourceURL, sourceFunctionName, invoker, invokerType, forcedStyleAndLayoutDuration: layout } = script;
  /** @param {string} text */
  const quoted = (text) => ({ quoted: shorten(cleanText(text), 60) });
  const forced = layout >= LONG_TASK_MS ? [`, ${ms(layout)} of it forced layout`] : [];
  if (invokerType.endsWith("-script")) return ["the top level of ", addressOf(sourceURL || invoker), ...forced];
  const code = sourceURL ? "" : callbackOf(script);
  const source = sourceURL
    ? [sourceFunctionName ? quoted(sourceFunctionName) : "a function", " of ", addressOf(sourceURL)]
    : ["a callback", ...(code ? [" ", quoted(code)] : [])];
  return [...source, ", run by ", quoted(invoker), ...forced];
}
