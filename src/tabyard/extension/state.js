// What the person has shared and what the agent has done. It outlives this worker, and ends with the browser.

const DEEDS_KEPT = 50;

/** @typedef {{host: string, anySite: boolean, isAgents: boolean, usedAt: number}} Share */
/** @typedef {{text: string, at: number, outcome: string}} Deed */

export const state = {
  /** By tab id. @type {Record<number, Share>} */
  shares: {},
  /** @type {Deed[]} */
  deeds: [],
  isConnected: false,
  isActing: false,
  problem: "",
};

export const restored = chrome.storage.session.get("state").then((kept) => {
  Object.assign(state, kept.state, { isConnected: false, isActing: false });
  for (const deed of state.deeds) deed.outcome ||= "failed";
});

export const sharedIds = () => Object.keys(state.shares).map(Number);

/** The popup follows the stored state. */
export function publish() {
  const isSharing = sharedIds().length > 0;
  const [text, color, title] = state.isActing
    ? ["ACT", "#c2410c", "Tabyard: an agent is acting"]
    : [isSharing ? "ON" : "", state.isConnected ? "#15803d" : "#64748b", isSharing ? "Tabyard: sharing" : "Tabyard"];
  chrome.action.setBadgeText({ text });
  chrome.action.setBadgeBackgroundColor({ color });
  chrome.action.setTitle({ title });
  return chrome.storage.session.set({ state });
}

/** @param {string} text @param {string} outcome Empty while it goes on. */
export function noteDeed(text, outcome) {
  state.deeds = [{ text, at: Date.now(), outcome }, ...state.deeds].slice(0, DEEDS_KEPT);
  publish();
}
