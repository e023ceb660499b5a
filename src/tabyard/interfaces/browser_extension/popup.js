// The extension's popup, in which a person pairs, shares tabs, sees what the agent did, and stops it.

import { hostOf } from "./tabs.js";

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const [activeTab] = await chrome.tabs.query({ active: true, currentWindow: true });
let lastError = "";

/** @param {string} tag @param {object} properties @param {(Node | string)[]} children */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} type */
async function request(type, details = {}) {
  lastError = (await chrome.runtime.sendMessage({ type, ...details })).error ?? "";
  await draw();
}

async function draw() {
  /** @type {any[]} */
  const [{ pairing }, { state = { shares: {}, deeds: [] } }, tabs] = await Promise.all([
    chrome.storage.local.get("pairing"),
    chrome.storage.session.get("state"),
    chrome.tabs.query({}),
  ]);
  const shared = tabs.filter((/** @type {any} */ tab) => state.shares[tab.id]);
  const host = hostOf(activeTab?.url);
  const own = state.shares[Number(activeTab?.id)];
  const waiting = state.isConnected ? "An agent is connected" : "Waiting for an agent";
  const idle = pairing ? (shared.length ? waiting : "Nothing is shared") : "Not paired";

  byId("status").textContent = state.hasJustActed ? "An agent is acting" : idle;
  byId("status").className = state.hasJustActed ? "acting" : "";
  byId("problem").textContent = lastError || state.problem || "";
  byId("pairing").hidden = Boolean(pairing);
  byId("paired").hidden = !pairing;
  byId("stop").hidden = byId("shared").hidden = !shared.length;
  byId("offer").hidden = Boolean(own?.anySite && (!host || own.host === host));
  byId("share-site").hidden = !host || own?.host === host;
  byId("share-site").textContent = `Share this tab for ${host}`;
  byId("share-any").textContent = `Share ${host ? "this" : "a new"} tab for any site`;
  byId("activity").hidden = !state.deeds.length;
  byId("tabs").replaceChildren(...shared.map((/** @type {any} */ tab) => tabRow(tab, state.shares[tab.id])));
  byId("deeds").replaceChildren(...state.deeds.map(actionRow));
  if (!document.activeElement?.checkVisibility() || document.activeElement === document.body) {
    const controls = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("input, button")]);
    controls.find((control) => control.checkVisibility())?.focus();
  }
}

/** @param {chrome.tabs.Tab} tab @param {import("./state.js").Share} share */
function tabRow(tab, share) {
  const scope = share.anySite ? "Any site" : share.host || "The shared sites";
  const detail = element("small", {}, scope + (share.isAgents ? " · opened by the agent" : ""));
  const remove = element(
    "button",
    { className: "link", onclick: () => request("unshare", { tabId: tab.id }) },
    "Remove",
  );
  return element("li", {}, element("span", {}, tab.title ?? "", detail), remove);
}

/** @param {import("./state.js").LoggedAction} action */
function actionRow({ text, at, outcome }) {
  const ending = { "": " …", failed: " (failed)" }[outcome] ?? "";
  const time = element("time", {}, new Date(at).toLocaleTimeString());
  return element("li", { className: outcome }, element("span", {}, text + ending), time);
}

byId("pairing").onsubmit = (event) => {
  event.preventDefault();
  request("pair", { code: byId("code").value });
};
byId("share-site").onclick = () => request("share", { tabId: activeTab.id, anySite: false });
byId("share-any").onclick = () => request("share", { tabId: activeTab.id, anySite: true });
byId("stop").onclick = () => request("stop");
byId("unpair").onclick = () => request("unpair");
chrome.storage.onChanged.addListener(draw);
draw();
