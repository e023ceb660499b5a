// Small helpers for the browser's tabs.

export const ignore = () => undefined;

/** The host of a URL, or empty if it is no web page. @param {string | undefined} url */
export function hostOf(url) {
  const origin = url && URL.canParse(url) ? new URL(url).origin : "";
  return /^https?:/.test(origin) ? new URL(origin).hostname.replace(/\.$/, "") : "";
}

/** Sends one command of the extension's own to a tab, and leaves the debugger as it found it.
 * @param {number} tabId @param {string} method @returns {Promise<any>} */
export async function sendOnce(tabId, method) {
  const isOurs = await chrome.debugger.attach({ tabId }, "1.3").then(() => true, ignore);
  try {
    return await chrome.debugger.sendCommand({ tabId }, method);
  } finally {
    if (isOurs) await chrome.debugger.detach({ tabId }).catch(ignore);
  }
}
