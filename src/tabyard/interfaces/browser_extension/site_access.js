// The rules for which sites an agent may load. They matter because a shared tab carries the person's cookies everywhere.

import { hasScript, tabsWithScripts } from "./agent_scripts.js";
import { publish, sharedIds, state } from "./state.js";
import { hostOf, ignore } from "./tabs.js";

/** The hosts of the tabs that are not shared. @type {string[]} */
let privateHosts = [];
/** The tabs that are known to be the person's own. Null while no rule is in force. @type {Set<number> | null} */
let ownTabs = null;
let applied = "";
let applying = Promise.resolve();

/** @param {string} host @param {string} domain */
const isWithin = (host, domain) => `.${host}`.endsWith(`.${domain}`);

const grantedHosts = () => [...new Set(Object.values(state.shares).map((share) => share.host))].filter(Boolean);

/** Why the tab, or a frame in it, may not show this address. Empty if it may.
 * @param {number} tabId @param {string} url */
export function refusalReason(tabId, url, isFrame = false) {
  const host = hostOf(url);
  if (!host) return isFrame || /^(about:blank|chrome-error:|$)/.test(url) ? "" : "only web pages can be shared";
  if (grantedHosts().includes(host)) return "";
  if (privateHosts.some((other) => isWithin(host, other))) return `${host} is open in a tab that is not shared`;
  return isFrame || state.shares[tabId]?.anySite ? "" : `${host} is not among the sites that the person has shared`;
}

/** Looks at the open tabs again, and has the browser itself block such loads while an agent or its script is there. */
export function updateRules() {
  applying = applying.catch(ignore).then(apply);
  return applying;
}

/** Frees a tab that is not shared from every rule. @param {number} tabId */
export async function markAsOwn(tabId) {
  if (tabId in state.openers) {
    delete state.openers[tabId];
    publish();
  }
  if (!ownTabs || ownTabs.has(tabId)) return;
  ownTabs.add(tabId);
  await updateRules();
}

/** @param {number} tabId */
export function forgetOwn(tabId) {
  ownTabs?.delete(tabId);
}

async function apply() {
  const tabs = (await chrome.tabs.query({})).map((tab) => ({ id: Number(tab.id), host: hostOf(tab.url) }));
  const hostsOf = (/** @type {typeof tabs} */ some) => [...new Set(some.map((tab) => tab.host))].filter(Boolean);
  const isHeld = (/** @type {{id: number}} */ { id }) => id in state.shares || id in state.openers || hasScript(id);
  privateHosts = hostsOf(tabs.filter((tab) => !isHeld(tab)));
  let addRules = [];
  if ((state.isConnected && sharedIds().length) || tabsWithScripts().length) {
    ownTabs ??= new Set(tabs.filter((tab) => !isHeld(tab)).map((tab) => tab.id));
    addRules = rules([...ownTabs], hostsOf(tabs.filter(isHeld)));
  } else {
    ownTabs = null;
    state.openers = {};
  }
  const wanted = JSON.stringify(addRules);
  if (wanted === applied) return;
  const removeRuleIds = (await chrome.declarativeNetRequest.getSessionRules()).map((rule) => rule.id);
  await chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds, addRules });
  applied = wanted;
}

/** The policy of `refusalReason` as declarativeNetRequest rules, which the browser enforces.
 * @param {number[]} ownIds @param {string[]} heldHosts Those of the tabs that are not the person's own.
 * @returns {any[]} */
function rules(ownIds, heldHosts) {
  const tabIds = sharedIds();
  const confined = tabIds.filter((id) => !state.shares[id].anySite);
  const resourceTypes = ["main_frame", "sub_frame"];
  const exactly = (/** @type {string} */ host) => `^https?://([^/@]*@)?${host.replace(/[.[\]]/g, "\\$&")}\\.?(:\\d+)?/`;
  const allowed = grantedHosts().map((host) => ({ resourceTypes, regexFilter: exactly(host) }));
  const blocked = [];
  if (tabIds.length && privateHosts.length) blocked.push({ tabIds, resourceTypes, requestDomains: privateHosts });
  if (confined.length) blocked.push({ tabIds: confined, resourceTypes: ["main_frame"] });

  // A rule cannot ask which tab opened a new one, only which host did. No shared page is on one of these.
  const ownOnly = privateHosts.filter((own) => ![...grantedHosts(), ...heldHosts].some((h) => isWithin(h, own)));
  const newTabs = {
    resourceTypes: ["main_frame"],
    regexFilter: "^https?:",
    excludedTabIds: [...new Set([chrome.tabs.TAB_ID_NONE, ...ownIds, ...tabIds])],
    excludedInitiatorDomains: [chrome.runtime.id, ...ownOnly],
  };
  if (confined.length || !tabIds.length) blocked.push(newTabs);
  else if (privateHosts.length) blocked.push({ ...newTabs, requestDomains: privateHosts });
  return [
    ...allowed.map((condition) => ({ priority: 2, action: { type: "allow" }, condition })),
    ...blocked.map((condition) => ({ priority: 1, action: { type: "block" }, condition })),
  ].map((rule, index) => ({ id: index + 1, ...rule }));
}
