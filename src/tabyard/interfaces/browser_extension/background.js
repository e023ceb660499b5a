// The extension's service worker: it shares and unshares tabs, connects to Tabyard and handles the browser's events.
// The browser may end it at any time; the state is stored, and an alarm brings it back.

import { handshake, isListening, HandshakeError, OTHER_VERSION, pair } from "./pairing.js";
import * as newTabs from "./new_tabs.js";
import { forgetOwn, markAsOwn, updateRules } from "./site_access.js";
import { Relay } from "./relay.js";
import {
  forgetScripts,
  pageShown,
  restoreScripts,
  scriptedOpenerOf,
  tabsWithScripts,
  unloadScripts,
} from "./agent_scripts.js";
import { endActing, logAction, publish, restored, sharedIds, state } from "./state.js";
import { hostOf, ignore } from "./tabs.js";

const POLL_MS = 250;
const AFTER_REFUSAL_MS = 3000;
// The browser allows so short a period only to an unpacked extension, and makes it 30 s for any other.
const WAKE_MINUTES = 0.05;
const PROBLEMS = {
  version: OTHER_VERSION,
  other: "The program that answered is not the Tabyard that this browser was paired with. Unpair, and pair again.",
};

/** @type {Relay | null} */
let relay = null;
let isPolling = false;
/** The latest run of `endScripts`. Runs are queued, since no tab may be unloaded twice. @type {Promise<unknown>} */
let ending = Promise.resolve();

const ready = restored.then(async () => {
  // A debugger outlives the worker that attached it.
  await Promise.all(sharedIds().map((tabId) => chrome.debugger.detach({ tabId }).catch(ignore)));
  drawIcon();
  await restoreScripts();
  // Reloading the extension ends all sharing.
  await endScripts([]);
  await sharesChanged();
});

function drawIcon() {
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(32, 32).getContext("2d"));
  canvas.fillStyle = "#0f766e";
  canvas.roundRect(1, 1, 30, 30, 7);
  canvas.fill();
  canvas.fillStyle = "white";
  canvas.fillRect(7, 8, 18, 5);
  canvas.fillRect(13.5, 8, 5, 17);
  chrome.action.setIcon({ imageData: canvas.getImageData(0, 0, 32, 32) });
}

async function sharesChanged() {
  if (sharedIds().length) chrome.alarms.create("wake", { periodInMinutes: WAKE_MINUTES });
  else chrome.alarms.clear("wake");
  await Promise.all([publish(), updateRules()]);
  pollForTabyard();
}

/** Tabyard listens only when a session begins, so the extension polls for as long as anything is shared. */
async function pollForTabyard() {
  if (isPolling) return;
  isPolling = true;
  try {
    while (sharedIds().length) {
      /** @type {any} */
      const { pairing } = await chrome.storage.local.get("pairing");
      if (!pairing) break;
      const isServed = (await isListening(pairing.port, "/relay")) ? await serve(pairing.port, pairing.key) : true;
      await new Promise((resolve) => setTimeout(resolve, isServed ? POLL_MS : AFTER_REFUSAL_MS));
    }
  } finally {
    isPolling = false;
  }
}

/** Connects and relays until the connection ends. Returns whether it connected.
 * @param {number} port @param {string} key */
async function serve(port, key) {
  try {
    await handshake(port, "/relay", key, (socket) => {
      relay = new Relay(socket);
      Object.assign(state, { isConnected: true, problem: "" });
      publish();
      return new Promise((resolve) => (socket.onclose = resolve));
    });
    return true;
  } catch (error) {
    if (!(error instanceof HandshakeError)) throw error;
    if (error.message !== "silence") state.problem = error.message === "version" ? PROBLEMS.version : PROBLEMS.other;
    return false;
  } finally {
    await relay?.close();
    relay = null;
    state.isConnected = false;
    endActing("failed");
    await Promise.all([publish(), updateRules()]);
  }
}

/** Shares a tab. One that shows no web page cannot be shared, so a blank one is opened in its place.
 * @param {number} tabId @param {boolean} anySite */
async function share(tabId, anySite) {
  const host = hostOf((await chrome.tabs.get(tabId)).url);
  const id = host ? tabId : Number((await chrome.tabs.create({ url: "about:blank" })).id);
  state.shares[id] = { host, anySite, isAgents: false, usedAt: Date.now() };
  delete state.openers[id];
  await chrome.tabs.update(id, { autoDiscardable: false });
  await sharesChanged();
  await relay?.attach(id);
  await relay?.recheckTabs();
}

/** @param {number[]} tabIds @param {string} reason */
async function unshare(tabIds, reason) {
  for (const tabId of tabIds) {
    delete state.shares[tabId];
    relay?.detach(tabId, reason);
    chrome.tabs.update(tabId, { autoDiscardable: true }).catch(ignore);
  }
  await endScripts(tabIds);
  const opened = Object.entries(state.openers).filter(([, opener]) => tabIds.includes(opener.tabId));
  await Promise.all([...tabIds, ...opened.map(([tabId]) => Number(tabId))].map(markAsOwn));
  await sharesChanged();
  // The sites of these tabs are no longer granted to the others.
  await relay?.recheckTabs();
}

/** Reloads each page with an agent's script that is in no shared tab. A window that a script opened is spared while its
 * opener is shared. @param {number[]} unshared The tabs whose sharing has just ended. */
function endScripts(unshared) {
  const isOver = (/** @type {number} */ tabId) =>
    !state.shares[tabId] && (unshared.includes(tabId) || !state.shares[scriptedOpenerOf(tabId) ?? -1]);
  ending = ending.catch(ignore).then(async () => {
    const unloaded = await Promise.all(tabsWithScripts().filter(isOver).map(unloadScripts));
    for (const tab of unloaded) {
      if (!tab) continue;
      await markAsOwn(Number(tab.id));
      // By address, since a reload would offer to send a form again.
      await chrome.tabs.update(Number(tab.id), { url: tab.url }).catch(ignore);
    }
  });
  return ending;
}

/** @param {number} tabId */
async function tabGone(tabId) {
  newTabs.tabRemoved(tabId);
  await forgetScripts(tabId);
  if (state.shares[tabId]) await unshare([tabId], "the tab was closed");
  forgetOwn(tabId);
  await (relay?.recheckTabs() ?? updateRules());
}

async function stop() {
  await unshare(sharedIds(), "the person stopped sharing");
  logAction("You stopped sharing", "yours");
}

/** @type {Record<string, (request: any) => Promise<unknown>>} */
const REQUESTS = {
  pair: async ({ code }) => {
    await pair(code);
    state.problem = "";
    await relay?.close();
    await sharesChanged();
  },
  unpair: async () => {
    await stop();
    await chrome.storage.local.remove("pairing");
    await relay?.close();
  },
  share: ({ tabId, anySite }) => share(tabId, anySite),
  unshare: ({ tabId }) => unshare([tabId], "the person stopped sharing"),
  stop,
};

// Only this extension's own pages can send these, since it has no content script.
chrome.runtime.onMessage.addListener((request, _, reply) => {
  ready
    .then(() => REQUESTS[request.type](request))
    .then(
      () => reply({}),
      (error) => reply({ error: error.message }),
    );
  return true;
});
chrome.commands.onCommand.addListener(() => ready.then(stop));
chrome.alarms.onAlarm.addListener(ignore);
chrome.runtime.onStartup.addListener(ignore);

chrome.debugger.onEvent.addListener((source, method, params) => {
  if (method === "Inspector.targetCrashed" && !source.sessionId) unshare([Number(source.tabId)], "its page crashed");
  else relay?.onEvent(source, method, params);
});
chrome.debugger.onDetach.addListener(({ tabId }, reason) => {
  // The browser's own bar, which says that it is being debugged, has a button too.
  if (reason === "canceled_by_user") ready.then(stop);
  else relay?.lost(Number(tabId));
});

// Each of these waits for `ready` and for nothing else at first, so that they run in the order of their events.
chrome.tabs.onCreated.addListener(({ id }) => ready.then(() => newTabs.tabCreated(Number(id))));
chrome.tabs.onRemoved.addListener((tabId) => ready.then(() => tabGone(tabId)));
// A tab that is discarded gets a new id.
chrome.tabs.onReplaced.addListener((tabId, oldId) => ready.then(() => Promise.all([markAsOwn(tabId), tabGone(oldId)])));
chrome.webNavigation.onCreatedNavigationTarget.addListener(async (opening) => {
  await ready;
  await newTabs.openedByPage(opening, relay);
});
chrome.webNavigation.onBeforeNavigate.addListener(async ({ tabId, frameId }) => {
  await ready;
  if (!frameId) await newTabs.navigationBegan(tabId);
});
chrome.webNavigation.onErrorOccurred.addListener(async (failure) => {
  await ready;
  if (!failure.frameId) await newTabs.loadFailed(failure, relay);
});
chrome.webNavigation.onCommitted.addListener(async ({ tabId, frameId, url, documentId, documentLifecycle }) => {
  await ready;
  if (documentLifecycle !== "active") return;
  // The debugger reports this sooner, but only if the server has asked it to.
  relay?.checkNavigation(tabId, url, frameId !== 0);
  if (frameId) return;
  pageShown(tabId, documentId);
  await newTabs.pageLoaded(tabId, url);
  // Back may have brought a page with a script out of the cache.
  await endScripts([]);
  if (!relay) await updateRules();
  else await (state.shares[tabId] ? relay.resume(tabId) : relay.recheckTabs());
});
chrome.downloads.onCreated.addListener((item) => relay?.downloads.created(item));
chrome.downloads.onChanged.addListener(({ id }) => relay?.downloads.changed(id));
