// The first script in an HTML fragment's frame. It defines `task`, and then writes the fragment.

addEventListener("message", function begin({ source, data, ports: [port] }) {
  if (source !== parent) return;
  removeEventListener("message", begin);
  const send = (/** @type {unknown[]} */ ...message) => port.postMessage(message);
  const fail = (/** @type {unknown} */ error) => send("fail", String(error));
  /** @type {any} */ (window).task = {
    payload: JSON.parse(data.payload),
    fail,
    cancel: (reason = "") => send("cancel", String(reason)),
    progress: (/** @type {unknown[]} */ ...args) => send("progress", ...args),
    complete: (/** @type {unknown} */ value) => send("complete", JSON.parse(JSON.stringify(value) ?? "null")),
  };
  // Opening the document wipes the window's listeners, so these come after.
  document.open();
  addEventListener("error", (event) => fail(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => fail(event.reason));
  document.write(`<!doctype html>${data.html}`);
  document.close();
  const measure = () => send("height", document.body?.offsetHeight ? document.documentElement.offsetHeight : 0);
  new ResizeObserver(measure).observe(document.documentElement);
  measure();
});
