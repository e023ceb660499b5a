// The console's entry point: the pool's status, the lists of sessions, and the requests that wait for a person.

import { pauseDecidingButtons } from "./click_guard.js";
import { byId, count, element, fillList, setText } from "./dom.js";
import { isHeldByYou, holdSessions } from "./held_sessions.js";
import { connect, signIn } from "./server.js";
import { Session } from "./session.js";
import { takeTasks } from "./tasks.js";

const ERROR_SHOWN_MS = 8000;

/** @type {{sessions: any[], traces: any[], pages: string[], pool?: any, problem?: string}} */
const latest = { sessions: [], traces: [], pages: [] };
/** @type {Session | null} */
let shown = null;
/** @type {ReturnType<typeof connect> | undefined} */
let overview;
/** Why this tab is not signed in. */
let refused = "";
/** The failure of the latest action, which is shown for a few seconds. */
let latestError = "";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let errorTimer;
/** What the cards were when they were last drawn. */
let drawnRequests = "";

const sentence = (/** @type {string} */ text) => text.replace(/^./, (first) => first.toUpperCase());
const drawProblem = () => setText("problem", sentence(latestError || refused || latest.problem || ""));

/** Shows a failure for a few seconds, or until the person goes on to something else. @param {string} text */
function showError(text) {
  latestError = text;
  clearTimeout(errorTimer);
  if (text) errorTimer = setTimeout(showError, ERROR_SHOWN_MS, "");
  drawProblem();
}

const chosenId = () => /^#session=([\w-]+)$/.exec(location.hash)?.[1];

function draw() {
  const { sessions, traces, pages, pool } = latest;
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
    shown = id ? new Session(id, showError, draw) : null;
  }
  const heldAside = sessions.filter((each) => each.held && each.id !== id).map((each) => each.id);
  holdSessions(heldAside, drawRequests);
  shown?.describe([...sessions, ...traces].find((each) => each.id === id));
  byId("session").hidden = !shown || Boolean(shown.refusal);
  byId("nothing").hidden = !byId("session").hidden || !pool;
  setText("nothing-title", shown ? "This session cannot be shown" : "Nothing to watch yet");
  setText("nothing-text", shown ? sentence(shown.refusal) : "When an agent opens a page, it appears here.");
  byId("bridged").hidden = !pages.length;
  const marked = (/** @type {any[]} */ rows) => rows.map((row) => ({ ...row, isShown: row.id === id }));
  fillList(byId("sessions"), marked(sessions), sessionRow);
  fillList(byId("traces"), marked(traces), sessionRow);
  fillList(
    byId("pages"),
    pages.map((id) => ({ id })),
    (page) => [page.id],
  );
  drawRequests();
  if (pool) drawPool(pool);
}

/** @param {any} pool */
function drawPool(pool) {
  setText("health", pool.ready ? "Ready" : "Not ready");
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

function drawRequests() {
  const requests = latest.sessions.flatMap(({ id, session, help, held, questions }) => [
    ...(help ? [{ id, session, text: help, isHelp: true, held }] : []),
    ...questions.map((/** @type {any} */ question) => ({ ...question, session, away: id === shown?.id ? "" : id })),
    ...(isHeldByYou(id)
      ? [{ id: `hold-${id}`, session, text: "Its agent waits for you.", isHold: true, away: id }]
      : []),
  ]);
  document.title = requests.length ? `(${requests.length}) Tabyard` : "Tabyard";
  fillList(byId("asks"), requests, requestCard);
  if (drawnRequests !== JSON.stringify(requests)) pauseDecidingButtons();
  drawnRequests = JSON.stringify(requests);
}

/** @param {any} request */
function requestCard(request) {
  let heading = "Approval";
  if (request.isHelp) heading = "The agent asks for your help";
  if (request.isHold) heading = "You still have control";
  const text = element("p", {}, element("b", {}, `${heading} · ${request.session}`), request.text);
  const link = request.away && element("a", { href: `#session=${request.away}` }, "Show its page");
  const button = (/** @type {string} */ name, /** @type {() => void} */ onclick, look = "") =>
    element("button", { onclick, className: `decides ${look}` }, name);
  const answer = (/** @type {boolean} */ yes) => () => overview?.send({ question: request.id, yes });
  if (request.isHold) return [text, link];
  if (request.isHelp) return [text, !request.held && button("Help now", () => help(request.id), "primary")];
  if (!request.here) return [text, link, element("span", { className: "muted" }, "Answer in the agent's own app.")];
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
      if (!sessionStorage.pass || refused) return onClose(message);
      // The tab is signed in already, and stays so.
      showError(message);
    }
  }
  // The link may have been another caller's.
  shown?.close();
  shown = null;
  overview?.close();
  overview = connect("overview", {}, { message: onMessage, closed: onClose });
}

/** @param {any} message */
function onMessage(message) {
  if ("runner" in message) return takeTasks(message.runner);
  Object.assign(latest, message.traces && { problem: "" }, message);
  refused = "";
  drawProblem();
  if (!latest.pool) return;
  showStopped(false);
  byId("body").hidden = false;
  draw();
}

/** @param {string} refusal */
function onClose(refusal) {
  Object.assign(latest, { sessions: [], pages: [], pool: null });
  setText("health", refusal ? "Not signed in" : "Tabyard is not running. Trying again.");
  byId("health").className = "";
  byId("pool").replaceChildren();
  byId("body").hidden ||= Boolean(refusal);
  refused = refusal;
  drawProblem();
  showStopped(!refusal);
  draw();
}

/** Shows the notice that Tabyard has stopped, and hides all that needs the server. @param {boolean} isStopped */
function showStopped(isStopped) {
  byId("stopped").hidden = !isStopped;
  document.body.classList.toggle("stopped", isStopped);
}

addEventListener("hashchange", () => {
  showError("");
  if (location.hash.startsWith("#link=")) begin();
  else draw();
});
begin();
