// Finds images that did not load, or that the browser cannot decode.

import { addressOf } from "./labels.js";
import { hasRoom } from "./rects.js";
import { MIN_OPACITY } from "./scan.js";

/** @param {PageScan} scan @returns {PageFinding[]} */
export function brokenImages(scan) {
  const entries = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("resource"));
  const failures = new Map(entries.map((entry) => [entry.name, failureOf(entry)]));
  return scan.boxes.flatMap((box) => {
    const { element, style } = box;
    /** @param {Phrase[]} detail @param {string} key @returns {PageFinding} */
    const finding = (detail, key) => ({ kind: "image", element, detail, key });
    if (element instanceof HTMLImageElement && isBroken(element, box)) {
      const url = element.currentSrc || element.src;
      if (!element.getAttribute("src") && !element.currentSrc) return [finding(["has no src"], "")];
      const failure = failures.get(url);
      return [finding([addressOf(url), failure ? ` did not load (${failure})` : " did not load"], url)];
    }
    if (!box.isShown) return [];
    // Only the response tells of an image that is no <img>.
    const urls = [...style.backgroundImage.matchAll(/url\("(.*?)"\)/g)].map((match) => match[1]);
    if (element instanceof HTMLVideoElement) urls.push(element.poster);
    if (element instanceof HTMLInputElement && element.type === "image") urls.push(element.src);
    const failed = urls.filter((url) => failures.get(url));
    return failed.map((url) => finding(["its picture ", addressOf(url), ` did not load (${failures.get(url)})`], url));
  });
}

/** How many images have yet to load, such as lazy ones far down the page. @param {PageScan} scan */
export const countUnloaded = (scan) =>
  scan.boxes.filter(({ element }) => element instanceof HTMLImageElement && !element.complete).length;

/** @param {HTMLImageElement} image @param {LaidOut} box */
function isBroken(image, { style, opacity, rect, isShown }) {
  if (!image.complete || image.naturalWidth || image.naturalHeight) return false;
  if (style.visibility !== "visible" || opacity <= MIN_OPACITY) return false;
  // A script may be about to give it its address.
  if (!image.getAttribute("src") && !image.currentSrc) return isShown && !Object.keys(image.dataset).length;
  const isTrackingPixel = !hasRoom(rect) && /^[01]$/.test(image.getAttribute("width") ?? "");
  return !isTrackingPixel;
}

/** @param {PerformanceResourceTiming & {contentType?: string}} entry */
function failureOf({ responseStatus, contentType }) {
  if (responseStatus >= 400) return `HTTP ${responseStatus}`;
  // A development server answers an unknown path with the app's page.
  return contentType === "text/html" ? "the server sent HTML" : "";
}
