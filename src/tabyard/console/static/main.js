// The frame of the console: the pool, the lists of sessions, and what waits for a person.

import { byId, count, element, fill, write } from "./dom.js";
import { connect, signIn } from "./server.js";
import { Session } from "./session.js";
import { takeTasks } from "./tasks.js";

/** @type {{sessions: any[], traces: any[], pages: string[], pool?: any}} */
const known = { sessions: [], traces: [], pages: [] };
/** @type {Session | null} */
let shown = null;
/** @type {ReturnType<typeof connect> | undefined} */
let overview;

const complain = (/** @type {string} */ text) =>
  write(
    "problem",
    text.replace(/^./, (first) => first.toUpperCase()),
  );
const chosenId = () => /^#session=([\w-]+)$/.exec(location.hash)?.[1];

function draw() {
  const { sessions, traces, pages, pool } = known;
  // Until the person chooses, the console follows the agent from one session to the next.
  const isLive = sessions.some((each) => each.id === shown?.id);
  const id = chosenId() ?? (isLive ? shown?.id : (sessions.at(-1)?.id ?? shown?.id ?? traces[0]?.id));
  if (id !== shown?.id) {
    shown?.close();
    shown = id ? new Session(id, complain) : null;
  }
  shown?.describe([...sessions, ...traces].find((each) => each.id === id));
  byId("nothing").hidden = Boolean(shown);
  byId("session").hidden = !shown;
  byId("bridged").hidden = !pages.length;
  const marked = (/** @type {any[]} */ rows) => rows.map((row) => ({ ...row, isShown: row.id === id }));
  fill(byId("sessions"), marked(sessions), sessionRow);
  fill(byId("traces"), marked(traces), sessionRow);
  fill(
    byId("pages"),
    pages.map((id) => ({ id })),
    (page) => [page.id],
  );
  drawAsks();
  if (pool) drawPool(pool);
}

/** @param {any} pool */
function drawPool(pool) {
  write("health", pool.ready ? "Ready" : "Not ready");
  byId("health").className = pool.ready ? "ready" : "";
  const figures = {
    Sessions: `${pool.sessions} of ${pool.most}`,
    Queued: pool.waiting,
    Browsers: pool.browsers,
    Warm: pool.spares,
    // A gateway does not know it.
    ...("memory" in pool && { Memory: `${pool.memory.toLocaleString("en")} MiB` }),
  };
  const pair = (/** @type {any[]} */ [name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, String(value)));
  byId("pool").replaceChildren(...Object.entries(figures).map(pair));
}

/** @param {any} row */
function sessionRow(row) {
  const badge = row.held ? "taken over" : (row.help || row.questions?.length) && "needs you";
  const ended = new Date(row.ended * 1000);
  const isToday = ended.toDateString() === new Date().toDateString();
  const when = ended.toLocaleString([], isToday ? { timeStyle: "short" } : { month: "short", day: "numeric" });
  const state = element("span", { className: badge ? "badge" : "when" }, badge || (row.ended ? when : row.running));
  const page = element("small", {}, row.title || row.url || count(row.calls, "call"));
  const properties = { href: `#session=${row.id}`, ariaCurrent: String(row.isShown) };
  return [element("a", properties, element("b", {}, row.session), state, page)];
}

function drawAsks() {
  const asks = known.sessions.flatMap(({ id, session, help, held, questions }) => [
    ...(help ? [{ id, session, text: help, isHelp: true, held }] : []),
    ...questions.map((/** @type {any} */ question) => ({ ...question, session })),
  ]);
  document.title = asks.length ? `(${asks.length}) Tabyard` : "Tabyard";
  fill(byId("asks"), asks, (ask) => {
    const heading = ask.isHelp ? "The agent asks for your help" : "Approval";
    const text = element("p", {}, element("b", {}, `${heading} · ${ask.session}`), ask.text);
    const button = (/** @type {string} */ name, /** @type {() => void} */ onclick, className = "") =>
      element("button", { onclick, className }, name);
    const answer = (/** @type {boolean} */ yes) => () => overview?.send({ question: ask.id, yes });
    if (ask.isHelp) return [text, !ask.held && button("Help now", () => help(ask.id), "primary")];
    if (!ask.here) return [text, element("span", { className: "muted" }, "Answer in the agent's own app.")];
    return [text, button("Deny", answer(false)), button("Approve", answer(true), "primary")];
  });
}

/** @param {string} id */
function help(id) {
  location.hash = `session=${id}`;
  draw();
  shown?.takeOver();
}

async function begin() {
  const link = /^#link=(.+)$/.exec(location.hash)?.[1];
  complain("");
  if (link) {
    history.replaceState(null, "", location.pathname);
    try {
      await signIn(link);
    } catch (error) {
      write("health", "Not signed in");
      return complain(/** @type {Error} */ (error).message);
    }
  }
  overview?.close();
  overview = connect("overview", {}, { message: hear, drop });
}

/** @param {any} message */
function hear(message) {
  if ("runner" in message) return takeTasks(message.runner);
  if (message.problem) complain(message.problem);
  Object.assign(known, message);
  byId("body").hidden = !known.pool;
  if (known.pool) draw();
}

/** @param {string} refusal */
function drop(refusal) {
  Object.assign(known, { sessions: [], pages: [], pool: null });
  write("health", refusal ? "Not signed in" : "Tabyard is not running. Trying again.");
  byId("health").className = "";
  byId("pool").replaceChildren();
  byId("body").hidden ||= Boolean(refusal);
  if (refusal) complain(refusal);
  draw();
}

addEventListener("hashchange", () => (location.hash.startsWith("#link=") ? begin() : draw()));
begin();
