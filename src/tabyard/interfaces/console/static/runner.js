// The script of the console's frame for browser tasks. It starts the bridge, and tells the console what is running.
{
  /** @type {Map<string, (reason: string) => void>} */
  const cancels = new Map();
  const tag = Object.assign(document.createElement("script"), { src: "../bridge.js" });

  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    if (data.cancel) return cancels.get(data.cancel)?.("a person cancelled it in the console");
    tag.dataset.pass = data.pass;
    if (!tag.isConnected) document.head.append(tag);
  });
  addEventListener("tabyard:task", (event) => {
    const { cancel, ...update } = /** @type {CustomEvent} */ (event).detail;
    if (cancel) cancels.set(update.id, cancel);
    else cancels.delete(update.id);
    parent.postMessage(update, "*");
  });
  new MutationObserver(() => {
    const height = [...document.querySelectorAll("iframe")].reduce((sum, frame) => sum + frame.offsetHeight, 0);
    parent.postMessage({ height }, "*");
  }).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["style"] });
}
