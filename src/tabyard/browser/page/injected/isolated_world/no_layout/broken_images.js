// Detection of broken images. Lightpanda loads none, which matters only for a link around a bare image:
// that takes no room if the image is broken.

const BARE_IMAGES = "a[href] img[src][alt='']:not([width][height])";
const MAX_PROBES = 30;
const PROBING_MS = 300;

/** Addresses of missing images, and origins that cannot be reached. @type {Set<string>} */
const brokenSources = new Set();
/** @type {Set<string>} */
const probedOrigins = new Set();

/** @param {string} address */
const originOf = (address) => /^https?:\/\/[^/]+/.exec(address)?.[0] ?? "";

/** @param {Element} element */
export function isCollapsedImage(element) {
  const { src } = /** @type {HTMLImageElement} */ (element);
  return (brokenSources.has(src) || brokenSources.has(originOf(src))) && element.matches(BARE_IMAGES);
}

/** Sends each origin a HEAD request for one image. If that exists, or is slow, all of its images are taken to load. */
export async function probeImages() {
  /** @type {Map<string, string[]>} */
  const byOrigin = new Map();
  for (const { src } of /** @type {NodeListOf<HTMLImageElement>} */ (document.querySelectorAll(BARE_IMAGES))) {
    const origin = originOf(src);
    if (origin && !probedOrigins.has(origin) && !byOrigin.get(origin)?.push(src)) byOrigin.set(origin, [src]);
  }
  if (!byOrigin.size) return;
  const probes = [...byOrigin].slice(0, MAX_PROBES).map(async ([origin, [first, ...others]]) => {
    probedOrigins.add(origin);
    if (await isMissing(first)) await Promise.all([...new Set(others)].slice(0, MAX_PROBES).map(isMissing));
  });
  await Promise.race([Promise.all(probes), new Promise((resolve) => setTimeout(resolve, PROBING_MS))]);
}

/** @param {string} address */
async function isMissing(address) {
  const response = await fetch(address, { method: "HEAD", mode: "no-cors" }).catch(() => null);
  if (!response) brokenSources.add(originOf(address));
  else if (response.status === 404) brokenSources.add(address);
  return brokenSources.has(address);
}
