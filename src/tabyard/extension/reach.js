// Which sites an agent may load. A shared tab carries the person's cookies wherever it goes, so this guards those.

import { sharedIds, state } from "./state.js";

/** The hosts of the tabs that are not shared. @type {string[]} */
let privateHosts = [];
let applied = "";
let applying = Promise.resolve();

/** @param {string | undefined} url */
export function hostOf(url) {
  const origin = url && URL.canParse(url) ? new URL(url).origin : "";
  return /^https?:/.test(origin) ? new URL(origin).hostname.replace(/\.$/, "") : "";
}

const grantedHosts = () => [...new Set(Object.values(state.shares).map((share) => share.host))].filter(Boolean);

/** Why the tab, or a frame in it, may not show this address. Empty if it may.
 * @param {number} tabId @param {string} url */
export function refusal(tabId, url, isFrame = false) {
  const host = hostOf(url);
  if (!host) return isFrame || /^(about:blank|chrome-error:|$)/.test(url) ? "" : "only web pages can be shared";
  if (grantedHosts().includes(host)) return "";
  if (privateHosts.some((other) => `.${host}`.endsWith(`.${other}`)))
    return `${host} is open in a tab that is not shared`;
  return isFrame || state.shares[tabId]?.anySite ? "" : `${host} is not among the sites that the person has shared`;
}

/** Looks at the open tabs again, and has the browser itself block such loads while an agent is connected. */
export function review() {
  applying = applying.catch(() => {}).then(apply);
  return applying;
}

async function apply() {
  const others = (await chrome.tabs.query({})).filter((tab) => !state.shares[Number(tab.id)]);
  privateHosts = [...new Set(others.map((tab) => hostOf(tab.url)))].filter(Boolean);
  const addRules = state.isConnected && sharedIds().length ? rules() : [];
  const wanted = JSON.stringify(addRules);
  if (wanted === applied) return;
  const removeRuleIds = (await chrome.declarativeNetRequest.getSessionRules()).map((rule) => rule.id);
  await chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds, addRules });
  applied = wanted;
}

/** The same as `refusal`, for the browser. @returns {any[]} */
function rules() {
  const tabIds = sharedIds();
  const confined = tabIds.filter((id) => !state.shares[id].anySite);
  const documents = { tabIds, resourceTypes: ["main_frame", "sub_frame"] };
  const exactly = (/** @type {string} */ host) => `^https?://([^/@]*@)?${host.replace(/[.[\]]/g, "\\$&")}\\.?(:\\d+)?/`;
  const allowed = grantedHosts().map((host) => ({ ...documents, regexFilter: exactly(host) }));
  const blocked = [
    ...(privateHosts.length ? [{ ...documents, requestDomains: privateHosts }] : []),
    ...(confined.length ? [{ tabIds: confined, resourceTypes: ["main_frame"] }] : []),
  ];
  return [
    ...allowed.map((condition) => ({ priority: 2, action: { type: "allow" }, condition })),
    ...blocked.map((condition) => ({ priority: 1, action: { type: "block" }, condition })),
  ].map((rule, index) => ({ id: index + 1, ...rule }));
}
