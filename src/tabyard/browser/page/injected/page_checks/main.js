// The entry point of the page checks. It adds its functions to those that Python may call in the isolated world.

import { brokenImages, countUnloaded } from "./broken_images.js";
import { elementsInAreas } from "./changed_areas.js";
import { clippedText } from "./clipped_text.js";
import { frameBackdrops, lowContrast } from "./contrast.js";
import { unnamedControls } from "./control_names.js";
import { clickableControls, coveredControls, MAX_CONTROLS } from "./covered_controls.js";
import { described, describedPhrases, kindOf } from "./labels.js";
import { overlappingText } from "./overlapping_text.js";
import { Paints } from "./paints.js";
import { Popups } from "./popups.js";
import { scanPage } from "./scan.js";
import { api, currentWalk, nextFrame, withTimeout } from "./shared.js";
import { sidewaysOverflow } from "./sideways_overflow.js";
import { readVitals } from "./vitals.js";

const MAX_WAIT_MS = 2000;
const MAX_GROUPS_OF_A_KIND = 50;
const MAX_EXAMPLES = 3;

/** Waits for fonts, images and short animations, so that no passing state is judged. */
async function awaitStillness() {
  const images = [...document.images].filter((image) => !image.complete && image.loading !== "lazy");
  const animations = document
    .getAnimations()
    .filter(
      ({ playState, effect }) => playState === "running" && Number(effect?.getComputedTiming().endTime) <= MAX_WAIT_MS,
    );
  const pending = [
    document.fonts.ready,
    ...images.map((image) => image.decode()),
    ...animations.map((each) => each.finished),
  ];
  await withTimeout(MAX_WAIT_MS, (done) => Promise.allSettled(pending).then(done));
  // The browser records a paint or a shift once its frame has been shown.
  await nextFrame();
  await nextFrame();
}

/** @param {FrameBackdrop | null} backdrop what shows through this document, if it is in a frame */
function checkPage(backdrop) {
  // The walk finds the secrets that run over several text nodes.
  currentWalk();
  const scan = scanPage();
  const [paints, popups] = [new Paints(scan), new Popups(scan)];
  const controls = clickableControls(scan);
  const frames = frameBackdrops(scan, paints, backdrop);
  const layout = [...sidewaysOverflow(scan), ...clippedText(scan, popups), ...overlappingText(scan, paints, popups)];
  const others = [...lowContrast(scan, paints, backdrop), ...unnamedControls(scan), ...brokenImages(scan)];
  const covered = coveredControls(scan, controls.slice(0, MAX_CONTROLS), popups);
  // That a covered control's text is hidden too is no second fault.
  const isNews = (/** @type {PageFinding} */ { kind, element }) =>
    kind !== "overlap" || !covered.some((each) => each.element.contains(element));
  return {
    ...folded([...layout.filter(isNews), ...covered, ...others]),
    frames,
    untestedControls: Math.max(controls.length - MAX_CONTROLS, 0),
    unloadedImages: countUnloaded(scan),
  };
}

/** Like findings as one, with a few examples that differ as much as they can. @param {PageFinding[]} findings */
function folded(findings) {
  const groups = [];
  let omitted = 0;
  for (const ofKind of Map.groupBy(findings, ({ kind }) => kind).values()) {
    const alike = [...Map.groupBy(ofKind, ({ key }) => key).values()];
    omitted += Math.max(alike.length - MAX_GROUPS_OF_A_KIND, 0);
    for (const group of alike.slice(0, MAX_GROUPS_OF_A_KIND)) {
      const members = firstOfEach(group, ({ element }) => element);
      const examples = [...new Set([...firstOfEach(members, ({ element }) => kindOf(element)), ...members])];
      const isEachDetailAlike = members.every(({ detail }) =>
        detail.every((phrase, index) => !(phrase instanceof Element) || phrase === group[0].detail[index]),
      );
      groups.push({
        kind: group[0].kind,
        detail: describedPhrases([...group[0].detail, isEachDetailAlike ? "" : " (the first; the others likewise)"]),
        count: members.length,
        elements: examples.slice(0, MAX_EXAMPLES).map(({ element, text }) => described(element, text)),
      });
    }
  }
  return { groups, omitted };
}

/** @param {PageFinding[]} findings @param {(finding: PageFinding) => unknown} keyOf */
const firstOfEach = (findings, keyOf) => [...Map.groupBy(findings, keyOf).values()].map(([first]) => first);

Object.assign(api, { awaitStillness, checkPage, readVitals, elementsInAreas });
