// The service worker. The browser may end it at any time; the state is stored, and an alarm brings it back.

import { greet, knock, LinkError, OTHER_VERSION, pair } from "./link.js";
import { hostOf, refusal, review } from "./reach.js";
import { ignore, Relay } from "./relay.js";
import { endActing, noteDeed, publish, restored, sharedIds, state } from "./state.js";

const KNOCK_MS = 250;
const AFTER_REFUSAL_MS = 3000;
// The browser allows so short a period only to an unpacked extension, and makes it 30 s for any other.
const WAKE_MINUTES = 0.05;
const PROBLEMS = {
  version: OTHER_VERSION,
  other: "The program that answered is not the Tabyard that this browser was paired with. Unpair, and pair again.",
};

/** @type {Relay | null} */
let relay = null;
let isCalling = false;

const ready = restored.then(async () => {
  // A debugger outlives the worker that attached it.
  await Promise.all(sharedIds().map((tabId) => chrome.debugger.detach({ tabId }).catch(ignore)));
  drawIcon();
  await sharesChanged();
});

function drawIcon() {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(32, 32).getContext("2d"));
  pen.fillStyle = "#0f766e";
  pen.roundRect(1, 1, 30, 30, 7);
  pen.fill();
  pen.fillStyle = "white";
  pen.fillRect(7, 8, 18, 5);
  pen.fillRect(13.5, 8, 5, 17);
  chrome.action.setIcon({ imageData: pen.getImageData(0, 0, 32, 32) });
}

async function sharesChanged() {
  if (sharedIds().length) chrome.alarms.create("wake", { periodInMinutes: WAKE_MINUTES });
  else chrome.alarms.clear("wake");
  await Promise.all([publish(), review()]);
  keepCalling();
}

/** Tabyard listens only when a session begins, so the extension knocks for as long as anything is shared. */
async function keepCalling() {
  if (isCalling) return;
  isCalling = true;
  try {
    while (sharedIds().length) {
      /** @type {any} */
      const { pairing } = await chrome.storage.local.get("pairing");
      if (!pairing) break;
      const isServed = (await knock(pairing.port, "/relay")) ? await serve(pairing.port, pairing.key) : true;
      await new Promise((resolve) => setTimeout(resolve, isServed ? KNOCK_MS : AFTER_REFUSAL_MS));
    }
  } finally {
    isCalling = false;
  }
}

/** Returns when the connection ends, with whether there was one. @param {number} port @param {string} key */
async function serve(port, key) {
  try {
    await greet(port, "/relay", key, (socket) => {
      relay = new Relay(socket);
      Object.assign(state, { isConnected: true, problem: "" });
      publish();
      return new Promise((resolve) => (socket.onclose = resolve));
    });
    return true;
  } catch (error) {
    if (!(error instanceof LinkError)) throw error;
    if (error.message !== "silence") state.problem = error.message === "version" ? PROBLEMS.version : PROBLEMS.other;
    return false;
  } finally {
    await relay?.close();
    relay = null;
    state.isConnected = false;
    endActing("failed");
    await Promise.all([publish(), review()]);
  }
}

/** A tab that shows no web page cannot be shared, so a blank one is opened in its place.
 * @param {number} tabId @param {boolean} anySite */
async function share(tabId, anySite) {
  const host = hostOf((await chrome.tabs.get(tabId)).url);
  const id = host ? tabId : Number((await chrome.tabs.create({ url: "about:blank" })).id);
  state.shares[id] = { host, anySite, isAgents: false, usedAt: Date.now() };
  await chrome.tabs.update(id, { autoDiscardable: false });
  await sharesChanged();
  await relay?.attach(id);
  await relay?.reconsider();
}

/** @param {number[]} tabIds @param {string} reason */
async function unshare(tabIds, reason) {
  for (const tabId of tabIds) {
    delete state.shares[tabId];
    relay?.detach(tabId, reason);
    chrome.tabs.update(tabId, { autoDiscardable: true }).catch(ignore);
  }
  await sharesChanged();
  // The sites of these tabs are no longer granted to the others.
  await relay?.reconsider();
}

async function stop() {
  await unshare(sharedIds(), "the person stopped sharing");
  noteDeed("You stopped sharing", "yours");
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
  else relay?.hear(source, method, params);
});
chrome.debugger.onDetach.addListener(({ tabId }, reason) => {
  // The browser's own bar, which says that it is being debugged, has a button too.
  if (reason === "canceled_by_user") ready.then(stop);
  else relay?.detach(Number(tabId), "the tab was closed, or shows no web page");
});

chrome.tabs.onRemoved.addListener(async (tabId) => {
  await ready;
  if (state.shares[tabId]) await unshare([tabId], "the tab was closed");
  else await relay?.reconsider();
});
chrome.webNavigation.onCommitted.addListener(async ({ tabId, frameId, url, documentLifecycle }) => {
  if (!relay || documentLifecycle !== "active") return;
  // The debugger tells of this sooner, but only if the server has asked it to.
  relay.arrived(tabId, url, frameId !== 0);
  if (!frameId) await (state.shares[tabId] ? relay.resume(tabId) : relay.reconsider());
});
// A tab that the agent's own action opens is shared as its opener is. One that the person opens is not.
chrome.webNavigation.onCreatedNavigationTarget.addListener(async ({ sourceTabId, tabId, url }) => {
  const opener = relay?.targetOf(sourceTabId);
  if (!relay || !opener || !state.isActing) return;
  // No rule of the browser's holds for a new tab's first request, so one that is bound elsewhere stays the person's.
  if (refusal(sourceTabId, url)) return relay.tellOfUnsharedTab(hostOf(url) || "an address");
  state.shares[tabId] = { host: "", anySite: state.shares[sourceTabId].anySite, isAgents: true, usedAt: Date.now() };
  relay.downloads.expect(url, opener);
  publish();
  await relay.attach(tabId, sourceTabId).catch(ignore);
});
chrome.downloads.onCreated.addListener((item) => relay?.downloads.created(item));
chrome.downloads.onChanged.addListener(({ id }) => relay?.downloads.changed(id));
