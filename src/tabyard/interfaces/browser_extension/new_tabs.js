// Whether a new tab is the agent's or the person's. The browser sends a tab's first request before an extension hears of
// the tab, so the rules in site_access.js block unshared hosts in every tab that is not yet known to be the person's.

import { markAsOwn, refusalReason, updateRules } from "./site_access.js";
import { hasScript, noteOpenedWindow } from "./agent_scripts.js";
import { publish, state } from "./state.js";
import { hostOf, ignore, sendOnce } from "./tabs.js";

/** @typedef {import("./relay.js").Relay} Relay */

const BLOCKED = "net::ERR_BLOCKED_BY_CLIENT";

/** Tabs that have not shown their first web page yet, each with whether a page opened it.
 * @type {Map<number, boolean>} */
const loadingFirstPage = new Map();

/** @param {number} tabId */
export function tabCreated(tabId) {
  if (!loadingFirstPage.has(tabId)) loadingFirstPage.set(tabId, false);
}

/** @param {number} tabId */
export function tabRemoved(tabId) {
  loadingFirstPage.delete(tabId);
  delete state.openers[tabId];
}

/** Handles a tab that a page opened. It is shared as its opener is, but only if the agent's own action opened it.
 * @param {{sourceTabId: number, tabId: number, url: string}} opening @param {Relay | null} relay */
export async function openedByPage({ sourceTabId, tabId, url }, relay) {
  loadingFirstPage.set(tabId, true);
  if (!state.shares[sourceTabId] && !state.openers[sourceTabId]) return;
  const opener = state.isActing ? relay?.targetOf(sourceTabId) : undefined;
  /** @type {Promise<unknown>} */
  let attaching = Promise.resolve();
  if (!relay || !opener || refusalReason(sourceTabId, url)) {
    state.openers[tabId] = { tabId: sourceTabId, isAgents: Boolean(opener) || hasScript(sourceTabId) };
    if (opener && !hostOf(url)) relay?.reportUnsharedTab("an address");
    publish();
  } else {
    state.shares[tabId] = { host: "", anySite: state.shares[sourceTabId].anySite, isAgents: true, usedAt: Date.now() };
    relay.downloads.expect(url, opener);
    publish();
    attaching = relay.attach(tabId, sourceTabId).catch(ignore);
  }
  await noteOpenedWindow(tabId, sourceTabId, attaching);
}

/** The browser names a tab's opener before its first navigation, so a tab that has none by now is the person's.
 * @param {number} tabId */
export async function navigationBegan(tabId) {
  if (!state.shares[tabId] && !state.openers[tabId]) await markAsOwn(tabId);
}

/** @param {number} tabId @param {string} url */
export async function pageLoaded(tabId, url) {
  if (!hostOf(url)) return;
  loadingFirstPage.delete(tabId);
  // An agent's script can still steer a window that it opened.
  if (state.openers[tabId] && !state.openers[tabId].isAgents) await markAsOwn(tabId);
}

/** @param {{tabId: number, url: string, error: string}} failure @param {Relay | null} relay */
export async function loadFailed({ tabId, url, error }, relay) {
  const maySendForm = loadingFirstPage.get(tabId);
  if (error !== BLOCKED || !loadingFirstPage.delete(tabId)) return;
  const opener = state.openers[tabId];
  const isFromSharedTab = Boolean(opener || state.shares[tabId]);
  const isRefused = isFromSharedTab && refusalReason(opener?.tabId ?? tabId, url);
  if (isRefused && (state.shares[tabId] ?? opener).isAgents) {
    relay?.reportBlockedTab(hostOf(url));
    return chrome.tabs.remove(tabId).catch(ignore);
  }
  if (!state.shares[tabId] && !opener?.isAgents) await markAsOwn(tabId);
  // What the person opened from a shared tab stays blocked, until they reload it.
  if (isRefused) return;
  await updateRules();
  // It was blocked only because its tab was not known yet. An ordinary reload would ask whether to send a form "again".
  const isSent = maySendForm && (await sendOnce(tabId, "Page.reload").catch(ignore));
  if (!isSent) await chrome.tabs.reload(tabId).catch(ignore);
}
