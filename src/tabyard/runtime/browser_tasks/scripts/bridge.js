// The bridge: a script with which any page takes browser tasks from Tabyard. Its tag carries a token in `data-pass`.

import { createRunner } from "./runner.js";

const tag = /** @type {HTMLScriptElement} */ (document.currentScript);
const address = new URL("bridge", tag.src).href.replace(/^http/, "ws");
const REFUSED = 4401;
const MAX_RECONNECT_DELAY_MS = 2000;
// This document's id, so that no other is ever given a task that this one has claimed.
let page = "";
/** @type {Map<string, {runner: TaskRunner, outcome?: TaskReport}>} */
const tasks = new Map();
/** @type {WebSocket | null} */
let socket = null;
let failures = 0;

/** @param {object} message */
const send = (message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
/** @param {string} type @param {object} detail */
const emit = (type, detail) => dispatchEvent(new CustomEvent(`tabyard:${type}`, { detail }));

/** @param {{id: string, source: string, orders: TaskOptions}} grant */
async function run({ id, source, orders }) {
  const known = tasks.get(id);
  // After a reconnect the grant comes again, in case it or the outcome was lost.
  if (known) return known.outcome && send({ type: "report", id, report: known.outcome });
  /** @type {{runner: TaskRunner, outcome?: TaskReport}} */
  const entry = { runner: createRunner(() => (0, eval)(source)) };
  tasks.set(id, entry);
  const cancel = (reason = "") => {
    entry.outcome ??= { state: "cancelled", text: String(reason) };
    entry.runner.abort();
  };
  emit("task", { id, label: orders.label, state: "started", cancel });
  let report = entry.outcome ?? (await entry.runner.start(orders));
  for (; report.state === "progress"; report = await entry.runner.next()) {
    send({ type: "report", id, report });
    emit("task", { id, label: orders.label, ...report, cancel });
  }
  entry.outcome ??= report;
  send({ type: "report", id, report: entry.outcome });
  emit("task", { id, label: orders.label, state: entry.outcome.state });
}

/** @param {string} id */
function forget(id) {
  tasks.get(id)?.runner.abort();
  tasks.delete(id);
}

function connect() {
  const own = (socket = new WebSocket(address));
  own.onopen = () => send({ pass: tag.dataset.pass, page, known: [...tasks.keys()], visible: !document.hidden });
  own.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "offer") send({ type: "claim", id: message.id });
    else if (message.type === "grant") run(message);
    else if (message.type === "forget") forget(message.id);
    else if (message.type === "welcome") {
      failures = 0;
      emit("connection", { state: "open" });
    }
  };
  own.onclose = ({ code, reason }) => {
    if (socket !== own) return;
    emit("connection", { state: code === REFUSED ? "refused" : "closed", reason });
    if (code === REFUSED) console.warn(`Tabyard refused this page: ${reason}`);
    else setTimeout(() => socket === own && connect(), Math.min(25 * 2 ** failures++, MAX_RECONNECT_DELAY_MS));
  };
}

function begin() {
  page = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  connect();
}

addEventListener("pagehide", () => {
  send({ type: "leave" });
  socket?.close();
  socket = null;
  [...tasks.keys()].forEach(forget);
});
addEventListener("pageshow", (event) => event.persisted && begin());
document.addEventListener("visibilitychange", () => send({ type: "visibility", visible: !document.hidden }));
begin();
