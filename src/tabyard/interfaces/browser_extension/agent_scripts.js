// A record of the pages in which an agent's script has run, so that they are unloaded when their tab is unshared.
// A script cannot be taken out of a page: its timers, listeners, frames and workers end only with the page.

import { hostOf, ignore, sendOnce } from "./tabs.js";

// A page that holds a lock is not put in the back-forward cache, from which Back would wake its scripts.
const STAY_OUT_OF_CACHE = "void navigator.locks?.request(crypto.randomUUID(), () => new Promise(() => {}))";

/** The tab of each such page, by the page's document id. @type {Record<string, number>} */
let pages = {};
/** Windows that such a page opened and can put code into while they show its host, by tab id.
 * @type {Record<number, {openerId: number, host: string}>} */
let windows = {};
/** The tabs that show one of `pages` now. @type {Set<number>} */
const showing = new Set();

// Not in the session's storage, which is lost when the extension is reloaded.
const save = () => chrome.storage.local.set({ scripts: { pages, windows } });

export async function restoreScripts() {
  /** @type {any} */
  const { scripts } = await chrome.storage.local.get("scripts");
  ({ pages, windows } = scripts ?? { pages, windows });
  for (const tabId of new Set([...Object.values(pages), ...Object.keys(windows).map(Number)])) {
    const documentId = await documentOf(tabId);
    if (documentId) pageShown(tabId, documentId);
    else await forgetScripts(tabId);
  }
}

/** @param {number} tabId */
export const hasScript = (tabId) => showing.has(tabId) || tabId in windows;

export const tabsWithScripts = () => [...new Set([...showing, ...Object.keys(windows).map(Number)])];

/** The tab whose script opened this one, if any. @param {number} tabId */
export const scriptedOpenerOf = (tabId) => windows[tabId]?.openerId;

/** Whether a command runs an agent's code. Tabyard's own runs in an isolated world, apart from the "0" with which it
 * asks whether a page is stuck. @param {string} method @param {any} params */
export const isAgentsScript = (method, params) =>
  method === "Runtime.evaluate" && !params.uniqueContextId && params.expression !== "0";

/** Records that a script is about to be sent to the tab's page. @param {number} tabId */
export async function noteScript(tabId) {
  await notePage(tabId);
  // The tab may move on before the script arrives. Once this is answered, it shows the page that the script reached.
  chrome.debugger
    .sendCommand({ tabId }, "Runtime.evaluate", { expression: STAY_OUT_OF_CACHE })
    .then(() => notePage(tabId), ignore);
}

/** Records a window that a script may have opened. It does so at once, since sharing may end before more is known.
 * @param {number} tabId @param {number} openerId @param {Promise<unknown>} attaching The relay's attaching to the new tab. */
export async function noteOpenedWindow(tabId, openerId, attaching) {
  if (!hasScript(openerId)) return;
  const noted = (windows[tabId] = { openerId, host: windows[openerId]?.host ?? "" });
  noted.host = hostOf((await chrome.tabs.get(openerId).catch(ignore))?.url) || noted.host;
  await attaching;
  const about = (await sendOnce(tabId, "Target.getTargetInfo").catch(ignore))?.targetInfo;
  // A link's new tab is out of its opener's reach. A blank one may have been filled in before it was cut loose.
  if (about && !about.canAccessOpener && about.url !== "about:blank") delete windows[tabId];
  await save();
}

/** Records the page that a tab has loaded, or taken from the back-forward cache.
 * @param {number} tabId @param {string} documentId */
export function pageShown(tabId, documentId) {
  if (documentId in pages) showing.add(tabId);
  else showing.delete(tabId);
}

/** @param {number} tabId */
export async function forgetScripts(tabId) {
  if (!(tabId in windows) && !Object.values(pages).includes(tabId)) return;
  pages = Object.fromEntries(Object.entries(pages).filter(([, other]) => other !== tabId));
  delete windows[tabId];
  showing.delete(tabId);
  await save();
}

/** Unloads the tab's page if a script may be in it, and returns the tab that the browser puts in its place.
 * A reload would not do: the page can object to it, and runs on until the site has answered.
 * @param {number} tabId */
export async function unloadScripts(tabId) {
  const tab = await chrome.tabs.get(tabId).catch(ignore);
  const mayHaveScript = showing.has(tabId) || ["", windows[tabId]?.host].includes(hostOf(tab?.url));
  const unloaded = tab && mayHaveScript ? await chrome.tabs.discard(tabId).catch(ignore) : undefined;
  // A browser may refuse to discard a tab.
  if (tab && mayHaveScript && !unloaded) await chrome.tabs.update(tabId, { url: "about:blank" }).catch(ignore);
  await forgetScripts(tabId);
  return unloaded;
}

/** @param {number} tabId */
async function notePage(tabId) {
  const documentId = await documentOf(tabId);
  if (!documentId || documentId in pages) return;
  pages[documentId] = tabId;
  showing.add(tabId);
  await save();
}

/** @param {number} tabId */
async function documentOf(tabId) {
  return (await chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(ignore))?.documentId;
}
