// The frame of the console: the pool, the lists of sessions, and what waits for a person.

import { settle } from "./clicks.js";
import { byId, count, element, fill, write } from "./dom.js";
import { isHeldAside, keepHolds } from "./holds.js";
import { connect, signIn } from "./server.js";
import { Session } from "./session.js";
import { takeTasks } from "./tasks.js";

const PASSING_MS = 8000;

/** @type {{sessions: any[], traces: any[], pages: string[], pool?: any, problem?: string}} */
const known = { sessions: [], traces: [], pages: [] };
/** @type {Session | null} */
let shown = null;
/** @type {ReturnType<typeof connect> | undefined} */
let overview;
/** Why this tab is not signed in. */
let refused = "";
/** A failure of one action, which says nothing about the next. */
let passing = "";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let clearing;
/** What the cards were when they were last drawn. */
let drawnAsks = "";

const sentence = (/** @type {string} */ text) => text.replace(/^./, (first) => first.toUpperCase());
const drawProblem = () => write("problem", sentence(passing || refused || known.problem || ""));

/** Shows a failure for a few seconds, or until the person goes on to something else. @param {string} text */
function complain(text) {
  passing = text;
  clearTimeout(clearing);
  if (text) clearing = setTimeout(complain, PASSING_MS, "");
  drawProblem();
}

const chosenId = () => /^#session=([\w-]+)$/.exec(location.hash)?.[1];

function draw() {
  const { sessions, traces, pages, pool } = known;
  // Until the person chooses, the console follows the agent from one session to the next.
  // A name whose calls have all failed is listed too, but it has nothing to watch.
  const started = sessions.filter((each) => each.engine);
  const live = started.length ? started : sessions;
  const isLive = live.some((each) => each.id === shown?.id);
  const followed = isLive ? shown?.id : (live.at(-1)?.id ?? (shown?.refusal ? null : shown?.id) ?? traces[0]?.id);
  const asking = sessions.filter((each) => each.questions.length).map((each) => each.id);
  const wanted = chosenId() ?? (asking.includes(shown?.id) ? shown?.id : asking[0]) ?? followed;
  // While Tabyard is away, what has been loaded stays.
  const id = pool ? wanted : shown?.id;
  if (id !== shown?.id) {
    shown?.close();
    shown = id ? new Session(id, complain, draw) : null;
  }
  const heldAside = sessions.filter((each) => each.held && each.id !== id).map((each) => each.id);
  keepHolds(heldAside, drawAsks);
  shown?.describe([...sessions, ...traces].find((each) => each.id === id));
  byId("session").hidden = !shown || Boolean(shown.refusal);
  byId("nothing").hidden = !byId("session").hidden || !pool;
  write("nothing-title", shown ? "This session cannot be shown" : "Nothing to watch yet");
  write("nothing-text", shown ? sentence(shown.refusal) : "When an agent opens a page, it appears here.");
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
    ...questions.map((/** @type {any} */ question) => ({ ...question, session, away: id === shown?.id ? "" : id })),
    ...(isHeldAside(id)
      ? [{ id: `hold-${id}`, session, text: "Its agent waits for you.", isHold: true, away: id }]
      : []),
  ]);
  document.title = asks.length ? `(${asks.length}) Tabyard` : "Tabyard";
  fill(byId("asks"), asks, askCard);
  if (drawnAsks !== JSON.stringify(asks)) settle();
  drawnAsks = JSON.stringify(asks);
}

/** @param {any} ask */
function askCard(ask) {
  let heading = "Approval";
  if (ask.isHelp) heading = "The agent asks for your help";
  if (ask.isHold) heading = "You still have control";
  const text = element("p", {}, element("b", {}, `${heading} · ${ask.session}`), ask.text);
  const link = ask.away && element("a", { href: `#session=${ask.away}` }, "Show its page");
  const button = (/** @type {string} */ name, /** @type {() => void} */ onclick, look = "") =>
    element("button", { onclick, className: `decides ${look}` }, name);
  const answer = (/** @type {boolean} */ yes) => () => overview?.send({ question: ask.id, yes });
  if (ask.isHold) return [text, link];
  if (ask.isHelp) return [text, !ask.held && button("Help now", () => help(ask.id), "primary")];
  if (!ask.here) return [text, link, element("span", { className: "muted" }, "Answer in the agent's own app.")];
  return [text, link, button("Deny", answer(false)), button("Approve", answer(true), "primary")];
}

/** @param {string} id */
function help(id) {
  location.hash = `session=${id}`;
  draw();
  shown?.takeOver();
}

async function begin() {
  const link = /^#link=(.+)$/.exec(location.hash)?.[1];
  if (link) {
    history.replaceState(null, "", location.pathname);
    try {
      await signIn(link);
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      if (!sessionStorage.pass || refused) return drop(message);
      // The tab is signed in already, and stays so.
      complain(message);
    }
  }
  // The link may have been another caller's.
  shown?.close();
  shown = null;
  overview?.close();
  overview = connect("overview", {}, { message: hear, drop });
}

/** @param {any} message */
function hear(message) {
  if ("runner" in message) return takeTasks(message.runner);
  Object.assign(known, message.traces && { problem: "" }, message);
  refused = "";
  drawProblem();
  if (!known.pool) return;
  showStopped(false);
  byId("body").hidden = false;
  draw();
}

/** @param {string} refusal */
function drop(refusal) {
  Object.assign(known, { sessions: [], pages: [], pool: null });
  write("health", refusal ? "Not signed in" : "Tabyard is not running. Trying again.");
  byId("health").className = "";
  byId("pool").replaceChildren();
  byId("body").hidden ||= Boolean(refusal);
  refused = refusal;
  drawProblem();
  showStopped(!refusal);
  draw();
}

/** Says what to do, and puts away all that needs the server. @param {boolean} isStopped */
function showStopped(isStopped) {
  byId("stopped").hidden = !isStopped;
  document.body.classList.toggle("stopped", isStopped);
}

addEventListener("hashchange", () => {
  complain("");
  if (location.hash.startsWith("#link=")) begin();
  else draw();
});
begin();
