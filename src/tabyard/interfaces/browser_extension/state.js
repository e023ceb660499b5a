// The extension's state: what the person has shared and what the agent has done. It lasts until the browser closes.

const MAX_LOGGED_ACTIONS = 50;
// Most steps are over sooner than an eye could see them.
const ACTING_SHOWN_MS = 1500;
const PUBLISHED_EVERY_MS = 100;

/** @typedef {{host: string, anySite: boolean, isAgents: boolean, usedAt: number}} Share */
/** @typedef {{text: string, at: number, outcome: string}} LoggedAction */

export const state = {
  /** By tab id. @type {Record<number, Share>} */
  shares: {},
  /** For each tab that was opened from a shared one but is not shared: its opener, and whether the agent may be why.
   * @type {Record<number, {tabId: number, isAgents: boolean}>} */
  openers: {},
  /** The latest actions, newest first. @type {LoggedAction[]} */
  deeds: [],
  isConnected: false,
  isActing: false,
  hasJustActed: false,
  problem: "",
};

export const restored = chrome.storage.session.get("state").then((kept) => {
  Object.assign(state, kept.state, { isConnected: false, isActing: false, hasJustActed: false });
  for (const action of state.deeds) action.outcome ||= "failed";
});

export const sharedIds = () => Object.keys(state.shares).map(Number);

/** Updates the toolbar badge and stores the state, which the popup follows. */
export function publish() {
  const isSharing = sharedIds().length > 0;
  const [text, color, title] = state.hasJustActed
    ? ["ACT", "#c2410c", "Tabyard: an agent is acting"]
    : [isSharing ? "ON" : "", state.isConnected ? "#15803d" : "#64748b", isSharing ? "Tabyard: sharing" : "Tabyard"];
  chrome.action.setBadgeText({ text });
  chrome.action.setBadgeBackgroundColor({ color });
  chrome.action.setTitle({ title });
  return chrome.storage.session.set({ state });
}

/** @param {string} text @param {string} outcome Empty while it goes on. */
export function logAction(text, outcome) {
  state.deeds = [{ text, at: Date.now(), outcome }, ...state.deeds].slice(0, MAX_LOGGED_ACTIONS);
  publishSoon();
}

/** @type {number | undefined} */
let publishing;
/** @type {number | undefined} */
let fading;

function publishSoon() {
  publishing ??= setTimeout(() => {
    publishing = undefined;
    publish();
  }, PUBLISHED_EVERY_MS);
}

/** @param {string} action */
export function beginActing(action) {
  clearTimeout(fading);
  Object.assign(state, { isActing: true, hasJustActed: true });
  logAction(action, "");
}

/** @param {string} outcome */
export function endActing(outcome) {
  state.isActing = false;
  for (const action of state.deeds) action.outcome ||= outcome;
  publishSoon();
  clearTimeout(fading);
  fading = setTimeout(() => {
    state.hasJustActed = false;
    publish();
  }, ACTING_SHOWN_MS);
}
