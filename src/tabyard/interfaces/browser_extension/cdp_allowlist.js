// The allowlist of DevTools commands and events. None reaches a file, another tab, the clipboard or a cookie's value.

import { refusalReason } from "./site_access.js";

/** A command that the extension refuses. Its message is shown to the agent. */
export class CommandRefused extends Error {}

/** @param {Record<string, string>} table */
const namesIn = (table) =>
  new Set(Object.entries(table).flatMap(([domain, names]) => names.split(/\s+/).map((name) => `${domain}.${name}`)));

const COMMANDS = namesIn({
  DOM: "describeNode resolveNode",
  DOMDebugger: "getEventListeners",
  Emulation: `clearDeviceMetricsOverride setDeviceMetricsOverride setFocusEmulationEnabled setLocaleOverride
    setTimezoneOverride setTouchEmulationEnabled setUserAgentOverride`,
  Fetch: "continueRequest enable failRequest",
  HeapProfiler: "collectGarbage",
  Input: "dispatchDragEvent dispatchKeyEvent dispatchMouseEvent insertText setInterceptDrags",
  Log: "enable",
  Network: "enable getCookies",
  Page: `addScriptToEvaluateOnNewDocument captureScreenshot createIsolatedWorld enable getFrameTree getLayoutMetrics
    getNavigationHistory handleJavaScriptDialog navigate navigateToHistoryEntry printToPDF reload
    removeScriptToEvaluateOnNewDocument screencastFrameAck setInterceptFileChooserDialog startScreencast
    stopLoading stopScreencast`,
  Performance: "enable getMetrics",
  Runtime: `callFunctionOn enable evaluate releaseObjectGroup runIfWaitingForDebugger setMaxCallStackSizeToCapture
    terminateExecution`,
  Target: "detachFromTarget getTargetInfo setAutoAttach",
  WebMCP: "cancelInvocation disable enable invokeTool",
});

const EVENTS = namesIn({
  Fetch: "requestPaused",
  Input: "dragIntercepted",
  Inspector: "targetCrashed targetReloadedAfterCrash",
  Log: "entryAdded",
  Network: `dataReceived loadingFailed loadingFinished requestWillBeSent responseReceived webSocketClosed
    webSocketCreated webSocketFrameReceived webSocketFrameSent`,
  Page: `domContentEventFired fileChooserOpened frameAttached frameDetached frameNavigated frameRequestedNavigation
    frameStartedLoading frameStoppedLoading javascriptDialogClosed javascriptDialogOpening navigatedWithinDocument
    screencastFrame windowOpen`,
  Runtime: `consoleAPICalled exceptionThrown executionContextCreated executionContextDestroyed
    executionContextsCleared`,
  Target: "attachedToTarget detachedFromTarget",
  WebMCP: "toolResponded toolsAdded",
});

const CREDENTIALS = /^(cookie|set-cookie|authorization|proxy-authorization)$/i;

const [CONTROL, META, SHIFT] = [2, 4, 8];
const [INSERT, V] = [45, 86];

/** Whether the input pastes, which could bring in text from any tab. On Linux the middle button pastes too.
 * @param {any} input */
function pastes({ modifiers, windowsVirtualKeyCode: code, key, commands, button }) {
  if (button === "middle") return navigator.userAgent.includes("Linux");
  if (key === "Paste" || /paste|yank/i.test(String(commands))) return true;
  return Boolean(code === V ? modifiers & (CONTROL | META) : code === INSERT && modifiers & SHIFT);
}

/** Returns the parameters that a command may have, or throws if it is not allowed.
 * @param {number} tabId @param {string} method @param {any} given */
export function permittedCommand(tabId, method, given) {
  if (!COMMANDS.has(method)) throw new CommandRefused(`the extension does not allow ${method}. Tell the user.`);
  switch (method) {
    case "Page.navigate": {
      const why = refusalReason(tabId, String(given.url));
      if (why) throw new CommandRefused(`${why}, so it was not opened. Ask the user to share a tab on that site.`);
      return { url: given.url };
    }
    case "Page.reload":
    case "Network.getCookies":
    case "Target.getTargetInfo":
      return {};
    case "Page.createIsolatedWorld":
      return { frameId: given.frameId, worldName: given.worldName };
    case "Fetch.enable":
      return { patterns: given.patterns.map((/** @type {any} */ { urlPattern }) => ({ urlPattern })) };
    case "Fetch.continueRequest":
      return { requestId: given.requestId };
    case "Input.dispatchKeyEvent":
    case "Input.dispatchMouseEvent":
      if (pastes(given))
        throw new CommandRefused("the clipboard is the person's, so nothing is pasted. Use type_text.");
      return given;
    case "Input.dispatchDragEvent":
      return { ...given, data: { ...given.data, files: undefined } };
    default:
      return given;
  }
}

/** @param {number} tabId @param {string} method @param {any} result */
export function permittedResult(tabId, method, result) {
  if (method === "Network.getCookies")
    for (const cookie of result.cookies) cookie.value = "x".repeat(cookie.value.length);
  if (method === "Page.getNavigationHistory") {
    const blank = { url: "about:blank", userTypedURL: "", title: "" };
    for (const entry of result.entries) if (refusalReason(tabId, entry.url)) Object.assign(entry, blank);
  }
  return result ?? {};
}

/** Returns the event without its credentials, or null if it is not allowed.
 * @param {string} method @param {any} event */
export function permittedEvent(method, event) {
  if (!EVENTS.has(method)) return null;
  for (const part of [event.request, event.response, event.redirectResponse]) {
    if (!part?.headers) continue;
    part.headers = Object.fromEntries(Object.entries(part.headers).filter(([name]) => !CREDENTIALS.test(name)));
    part.requestHeaders = part.headersText = part.requestHeadersText = undefined;
  }
  return event;
}
