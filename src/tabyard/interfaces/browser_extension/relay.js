// The relay: one connection to Tabyard, which speaks the DevTools protocol as a browser that has only the shared tabs.

import { Downloads } from "./downloads.js";
import { permittedCommand, permittedEvent, permittedResult, CommandRefused } from "./cdp_allowlist.js";
import { refusalReason, updateRules } from "./site_access.js";
import { isAgentsScript, noteScript } from "./agent_scripts.js";
import { beginActing, endActing, publish, sharedIds, state } from "./state.js";
import { ignore } from "./tabs.js";

/** @typedef {{sessionId: string, targetId: string}} Attachment */

const ERROR_PAGE_ANSWERS_MS = 2000;
const ATTACH_AGAIN_MS = 300;
const OTHER_EXTENSION = "another extension's frame, such as a password manager's menu, is open in the tab";
const DETACHED = /Detached while handling command|Debugger is not attached|different extension/;

export class Relay {
  /** By tab id. @type {Map<number, Attachment>} */
  #attached = new Map();
  /** The sessions of frames in other processes, with their tabs. @type {Map<string, number>} */
  #frames = new Map();
  /** Tabs that Tabyard has let go of, until their page or their sharing changes. @type {Set<number>} */
  #released = new Set();
  /** Tabs that show what is not shared. That can change while they stay as they are. @type {Set<number>} */
  #blockedTabs = new Set();
  /** The timer of each tab that is to be attached again. @type {Map<number, number>} */
  #retries = new Map();
  #hasJoined = false;
  /** Attaching takes several steps, and no two may overlap. @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** A script waits until its page has been noted, and later commands wait behind it. @type {Promise<unknown>} */
  #noting = Promise.resolve();
  #socket;
  downloads = new Downloads((method, params) => this.#send({ method, params }));

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.#socket = socket;
    socket.onmessage = ({ data }) => this.#onCommand(JSON.parse(data));
  }

  /** @param {number} tabId @param {number} [openerId] */
  attach(tabId, openerId) {
    this.#released.delete(tabId);
    const attaching = this.#queue.then(() => this.#attach(tabId, openerId));
    this.#queue = attaching.catch(ignore);
    return attaching;
  }

  /** Attaches again to a tab that has come back to a shared site. @param {number} tabId */
  async resume(tabId) {
    if (!this.#released.has(tabId)) await this.attach(tabId).catch(ignore);
  }

  /** @param {number} tabId @param {string} reason @param {string} [nextStep] If it is not to share a tab. */
  detach(tabId, reason, nextStep) {
    const attachment = this.#attached.get(tabId);
    if (reason) this.#send({ method: "Tabyard.withdrawn", params: { reason, nextStep } });
    if (!attachment) return;
    this.#attached.delete(tabId);
    this.#send({ method: "Target.detachedFromTarget", params: attachment });
    const detaching = chrome.debugger.detach({ tabId }).catch(ignore);
    this.#queue = this.#queue.then(() => detaching);
  }

  /** The browser has ended the debugging of a tab, and does not say why. @param {number} tabId */
  lost(tabId) {
    this.detach(tabId, "the tab was closed, shows no web page, or has another extension's menu open");
    this.#attachSoon(tabId);
  }

  /** No event says that another extension's frame has gone. @param {number} tabId */
  #attachSoon(tabId) {
    clearTimeout(this.#retries.get(tabId));
    const retry = () => this.#retries.delete(tabId) && this.resume(tabId);
    this.#retries.set(tabId, setTimeout(retry, ATTACH_AGAIN_MS));
  }

  /** @param {string} place */
  reportUnsharedTab(place) {
    this.#send({ method: "Tabyard.openedUnshared", params: { place } });
  }

  /** @param {string} place */
  reportBlockedTab(place) {
    this.#send({ method: "Tabyard.blockedTab", params: { place } });
  }

  /** Checks each shared tab again, after other tabs have changed which sites are shared and which are private. */
  async recheckTabs() {
    await updateRules();
    for (const tabId of sharedIds()) {
      if (this.#attached.has(tabId)) this.#detachIfBlocked(tabId, await whyBlocked(tabId, true));
      else if (this.#blockedTabs.has(tabId)) await this.resume(tabId);
    }
  }

  /** Checks a page that has loaded, since one from the history or from a service worker bypasses the blocking rules.
   * @param {number} tabId @param {string} url @param {boolean} isFrame */
  checkNavigation(tabId, url, isFrame) {
    if (this.#attached.has(tabId)) this.#detachIfBlocked(tabId, refusalReason(tabId, url, isFrame));
  }

  /** Detaches from the tab, unless `why` is empty. @param {number} tabId @param {string} why */
  #detachIfBlocked(tabId, why) {
    if (!why) return;
    this.#blockedTabs.add(tabId);
    this.detach(tabId, why);
  }

  async close() {
    this.#hasJoined = false;
    this.#socket.close();
    for (const tabId of [...this.#attached.keys()]) this.detach(tabId, "");
    await this.#queue;
  }

  /** @param {number} tabId */
  targetOf(tabId) {
    return this.#attached.get(tabId)?.targetId;
  }

  /** @param {chrome.debugger.DebuggerSession} source @param {string} method @param {any} params */
  onEvent(source, method, params) {
    const tabId = Number(source.tabId);
    const attachment = this.#attached.get(tabId);
    if (!attachment || (source.sessionId && !this.#frames.has(source.sessionId))) return;
    if (method === "Page.downloadWillBegin" && state.isActing) this.downloads.expect(params.url, params.frameId);
    if (method === "Page.frameNavigated") {
      this.checkNavigation(tabId, params.frame.url, Boolean(params.frame.parentId));
      if (!this.#attached.has(tabId)) return;
    } else if (method === "Target.attachedToTarget") {
      const { type, url } = params.targetInfo;
      if (type !== "iframe" || refusalReason(tabId, url, true)) return void resumeAndDetach(source, params.sessionId);
      this.#frames.set(params.sessionId, tabId);
    } else if (method === "Target.detachedFromTarget") {
      this.#frames.delete(params.sessionId);
    }
    if (permittedEvent(method, params))
      this.#send({ method, params, sessionId: source.sessionId ?? attachment.sessionId });
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** @param {{id: number, method: string, params: any, sessionId?: string}} command */
  async #onCommand({ id, method, params, sessionId }) {
    try {
      if (sessionId && isAgentsScript(method, params)) this.#noteScript(sessionId);
      await this.#noting;
      const result = await (sessionId ? this.#forward(sessionId, method, params) : this.#asBrowser(method, params));
      this.#send({ id, sessionId, result: result ?? {} });
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      this.#send({ id, sessionId, error: { message, withheld: error instanceof CommandRefused } });
    }
  }

  /** @param {string} sessionId */
  #noteScript(sessionId) {
    const tabId = this.#tabOf(sessionId);
    if (this.#attached.has(tabId)) this.#noting = this.#noting.then(() => noteScript(tabId));
  }

  /** @param {string} sessionId */
  #tabOf(sessionId) {
    return this.#frames.get(sessionId) ?? this.#tabWith("sessionId", sessionId);
  }

  /** Sends a command to a tab. Nothing is awaited before it is sent, so that commands keep their order.
   * @param {string} sessionId @param {string} method @param {any} params */
  async #forward(sessionId, method, params) {
    const inFrame = this.#frames.has(sessionId);
    const tabId = this.#tabOf(sessionId);
    if (!this.#attached.has(tabId)) throw new CommandRefused("that tab is no longer shared. Ask the user.");
    if (method.startsWith("Input.") || method === "Page.navigate") state.shares[tabId].usedAt = Date.now();
    const target = inFrame ? { tabId, sessionId } : { tabId };
    const permitted = permittedCommand(tabId, method, method === "Runtime.callFunctionOn" ? withNulls(params) : params);
    const attachment = this.#attached.get(tabId);
    const result = await chrome.debugger.sendCommand(target, method, permitted).catch((error) => {
      // Commands fail before `onDetach` comes, and that event may have come while the tab was being attached.
      if (DETACHED.test(error.message) && this.#attached.get(tabId) === attachment) this.lost(tabId);
      throw error;
    });
    return permittedResult(tabId, method, result);
  }

  /** @param {string} method @param {any} params */
  async #asBrowser(method, params) {
    switch (method) {
      case "Browser.getVersion":
        return { product: /Chrome\/\S+/.exec(navigator.userAgent)?.[0] ?? "", userAgent: navigator.userAgent };
      case "Browser.cancelDownload":
        return this.downloads.cancel(params.guid);
      case "Tabyard.join":
        return this.#join();
      case "Tabyard.began":
        return beginActing(String(params.deed));
      case "Tabyard.ended":
        return endActing(String(params.outcome));
      case "Target.createTarget":
        return this.#open();
      case "Target.closeTarget":
        return this.#release(this.#tabWith("targetId", params.targetId), true);
      case "Target.detachFromTarget":
        return this.#release(this.#tabWith("sessionId", params.sessionId), false);
      default:
        throw new CommandRefused(`the extension does not allow ${method}. Tell the user.`);
    }
  }

  /** @param {keyof Attachment} name @param {string} value */
  #tabWith(name, value) {
    return [...this.#attached].find(([, attachment]) => attachment[name] === value)?.[0] ?? -1;
  }

  async #join() {
    this.#hasJoined = true;
    const latestFirst = sharedIds().sort((a, b) => state.shares[b].usedAt - state.shares[a].usedAt);
    for (const tabId of latestFirst) await this.attach(tabId).catch((error) => this.detach(tabId, error.message));
  }

  async #open() {
    const [tabId] = this.#attached.keys();
    if (tabId === undefined) throw new CommandRefused("no tab is shared, so none may be opened. Ask the user.");
    const anySite = Object.values(state.shares).some((share) => share.anySite);
    const { windowId } = await chrome.tabs.get(tabId);
    const id = Number((await chrome.tabs.create({ url: "about:blank", active: false, windowId })).id);
    state.shares[id] = { host: "", anySite, isAgents: true, usedAt: Date.now() };
    publish();
    await this.attach(id);
    return { targetId: this.targetOf(id) };
  }

  /** Only a tab that the agent opened is ever closed. @param {number} tabId @param {boolean} mayClose */
  async #release(tabId, mayClose) {
    if (!this.#attached.has(tabId)) return;
    if (mayClose && state.shares[tabId].isAgents) return chrome.tabs.remove(tabId);
    if (mayClose) this.#released.add(tabId);
    this.detach(tabId, "");
  }

  /** @param {number} tabId @param {number} [openerId] */
  async #attach(tabId, openerId) {
    if (!this.#hasJoined || this.#attached.has(tabId) || !state.shares[tabId]) return;
    await updateRules();
    const before = await whyBlocked(tabId, false);
    if (before) return this.#detachIfBlocked(tabId, before);
    try {
      await chrome.debugger.attach({ tabId }, "1.3");
    } catch (error) {
      if (!String(error).includes("different extension")) throw error;
      this.detach(tabId, OTHER_EXTENSION, "Ask the user to close it, and then call again.");
      return this.#attachSoon(tabId);
    }
    const targetId = (await chrome.debugger.getTargets()).find((target) => target.tabId === tabId)?.id;
    const [url, why] = await Promise.all([addressOf(tabId), whyBlocked(tabId, true)]);
    this.#detachIfBlocked(tabId, why);
    if (why || !this.#hasJoined || !state.shares[tabId] || !targetId) return chrome.debugger.detach({ tabId });
    this.#blockedTabs.delete(tabId);
    const sessionId = crypto.randomUUID();
    this.#attached.set(tabId, { sessionId, targetId });
    const targetInfo = { type: "page", targetId, url, openerId: this.targetOf(openerId ?? -1) };
    this.#send({ method: "Target.attachedToTarget", params: { sessionId, targetInfo } });
  }
}

/** `chrome.debugger` drops each null from a command, so arguments that may hold one travel as JSON text.
 * @param {{functionDeclaration: string, arguments?: {value?: unknown}[]}} call */
function withNulls(call) {
  const texts = (call.arguments ?? []).map((each) => ("value" in each ? JSON.stringify(each.value) : ""));
  if (!texts.some((text) => text.includes("null"))) return call;
  const given = texts.map((text, index) => (text ? `JSON.parse(arguments[${index}])` : `arguments[${index}]`));
  return {
    ...call,
    functionDeclaration: `function () { return (${call.functionDeclaration}\n).call(this, ${given}); }`,
    arguments: call.arguments?.map((each, index) => (texts[index] ? { value: texts[index] } : each)),
  };
}

/** The tab's URL, or empty for the browser's own error page. @param {number} tabId */
async function addressOf(tabId) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 });
  return frame && !frame.errorOccurred ? frame.url : "";
}

/** Why the agent may not see the tab's page or one of its frames. Empty if it may see them all.
 * @param {number} tabId @param {boolean} isDebugged */
async function whyBlocked(tabId, isDebugged) {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  for (const { url, frameId, errorOccurred, documentLifecycle } of frames) {
    const why = documentLifecycle === "active" && refusalReason(tabId, url, frameId !== 0);
    if (!why) continue;
    if (!errorOccurred) return frameId ? `its page has a frame that is off limits, since ${why}` : why;
    if (!frameId && isDebugged && !(await showsErrorPage(tabId))) return why;
  }
  return "";
}

/** A page whose loading was stopped counts as failed too, and only the debugger tells the two apart.
 * @param {number} tabId */
async function showsErrorPage(tabId) {
  /** @type {any} */
  const tree = await Promise.race([
    chrome.debugger.sendCommand({ tabId }, "Page.getFrameTree").catch(ignore),
    new Promise((resolve) => setTimeout(resolve, ERROR_PAGE_ANSWERS_MS)),
  ]);
  return Boolean(tree?.frameTree.frame.unreachableUrl);
}

/** Resumes a target and detaches from it. One that is detached while paused would stay paused.
 * @param {chrome.debugger.DebuggerSession} parent @param {string} sessionId */
async function resumeAndDetach(parent, sessionId) {
  await chrome.debugger
    .sendCommand({ tabId: parent.tabId, sessionId }, "Runtime.runIfWaitingForDebugger")
    .catch(ignore);
  await chrome.debugger.sendCommand(parent, "Target.detachFromTarget", { sessionId }).catch(ignore);
}
