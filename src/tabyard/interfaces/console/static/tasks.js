// The console's list of browser tasks. They run in a frame with no origin, which can reach nothing of this page.

import { byId, element, fillList } from "./dom.js";

// Most tasks end sooner, and would only make the page jump.
const SHOWN_AFTER_MS = 400;

/** @type {Map<string, {id: string, label: string, text: string, done: number, total: number, isShown: boolean}>} */
const running = new Map();
/** @type {HTMLIFrameElement | null} */
let runner = null;
let height = 0;

/** @param {string | null} token */
export function takeTasks(token) {
  if (!token) return;
  if (runner) return postToRunner({ pass: token });
  runner = /** @type {HTMLIFrameElement} */ (element("iframe", { src: "runner.html", title: "Browser task" }));
  runner.sandbox.add("allow-scripts", "allow-forms");
  runner.addEventListener("load", () => postToRunner({ pass: token }), { once: true });
  byId("tasks").append(runner);
}

/** @param {object} message */
const postToRunner = (message) => runner?.contentWindow?.postMessage(message, "*");

// A task's code can send these too, so they are only ever shown as text.
addEventListener("message", ({ source, data }) => {
  if (!runner || source !== runner.contentWindow) return;
  const id = String(data.id);
  if ("height" in data) height = Number(data.height);
  else if (data.state === "started" || data.state === "progress") {
    const { label = "", text = "", done = 0, total = 0 } = data;
    const isShown = running.get(id)?.isShown ?? false;
    running.set(id, { id, label: `${label}`, text: `${text}`, done: +done || 0, total: +total || 0, isShown });
    if (data.state === "started") setTimeout(reveal, SHOWN_AFTER_MS, id);
  } else running.delete(id);
  draw();
});

/** @param {string} id */
function reveal(id) {
  Object.assign(running.get(id) ?? {}, { isShown: true });
  draw();
}

function draw() {
  const shown = [...running.values()].filter((task) => task.isShown || height);
  byId("tasks").classList.toggle("idle", !shown.length);
  if (runner) runner.style.height = `${height || 1}px`;
  fillList(byId("task-list"), shown, ({ id, label, text, done, total }) => [
    element("p", {}, element("b", {}, label || "A task from the agent"), text && ` · ${text}`),
    total && element("progress", { max: total, value: done }),
    element("button", { onclick: () => postToRunner({ cancel: id }) }, "Cancel"),
  ]);
}
