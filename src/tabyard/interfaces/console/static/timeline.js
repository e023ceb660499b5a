// The timeline of a session's calls, the latest on top. console/trace_export.py makes the same markup.

import { byId, count, element } from "./dom.js";

const MAX_ROWS = 1000;

export class Timeline {
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** The rows that the person has opened or closed. @type {Map<number, boolean>} */
  #chosen = new Map();
  #latest = 0;

  constructor() {
    byId("timeline").replaceChildren();
  }

  /** @param {any} entry */
  put(entry) {
    const { number } = entry;
    if (number > this.#latest) {
      const last = this.#rows.get(this.#latest)?.querySelector("details");
      if (last) last.open = this.#chosen.get(this.#latest) ?? false;
      this.#latest = number;
    }
    const row = draw(entry, this.#chosen.get(number) ?? number === this.#latest, (is) => this.#chosen.set(number, is));
    const earlier = this.#rows.get(number);
    if (earlier) earlier.replaceWith(row);
    else byId("timeline").prepend(row);
    this.#rows.set(number, row);
    this.#rows.get(number - MAX_ROWS)?.remove();
    this.#rows.delete(number - MAX_ROWS);
  }
}

/** @param {any} entry @param {boolean} open @param {(isOpen: boolean) => void} onChoice */
function draw(entry, open, onChoice) {
  const { tool, outcome, blocked, ms } = entry;
  const isPerson = tool === "person";
  // Traces that an earlier version stored have no steps, targets or approvals.
  const { steps = [], approvals = [] } = entry;
  const facts = [
    new Date(entry.began * 1000).toLocaleTimeString([], { hour12: false }),
    outcome && (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`),
    outcome && !isPerson && count(entry.tokens, "token"),
  ];
  const badges = [outcome !== "ok" && (outcome || "running"), blocked.length && `${blocked.length} blocked`];
  const summary = element(
    "summary",
    { onclick: () => onChoice(!details.hasAttribute("open")) },
    element("b", {}, isPerson ? "A person took over" : tool),
    ...badges.map((badge) => badge && element("span", { className: "badge" }, badge)),
    verdict(approvals),
    element("span", { className: "facts" }, facts.filter(Boolean).join(" · ")),
    ...subject(entry),
  );
  const picture = { loading: "lazy", alt: "The page after this call", src: `data:image/jpeg;base64,${entry.picture}` };
  const refusals = blocked.map((/** @type {string} */ each) => element("li", {}, each));
  const body = element(
    "div",
    { hidden: !outcome },
    ...approvals.map((/** @type {any} */ { of, given }) =>
      element("p", { className: "approval" }, `${given ? "A person approved" : "Not approved"}: ${of}`),
    ),
    entry.url && element("p", { className: "address" }, entry.url),
    entry.reply && element("pre", { tabIndex: 0 }, entry.reply),
    blocked.length && element("ul", { className: "blocked", ariaLabel: "Blocked requests" }, ...refusals),
    entry.picture && element("img", picture),
  );
  const details = element("details", { open }, summary, body);
  const kind = { ok: "ok", "": "running" }[String(outcome)] ?? "failed";
  const rows = steps.length && element("ol", { className: "steps", ariaLabel: "Steps" }, ...steps.map(drawStep));
  return element("li", { className: isPerson ? "person" : kind }, details, rows);
}

/** @param {any} step */
function drawStep(step) {
  const name = element("b", {}, `${step.number}. ${step.tool}`);
  const badge = step.outcome !== "ok" && element("span", { className: "badge bad" }, step.outcome);
  return element("li", {}, name, badge, verdict(step.approvals), ...subject(step));
}

/** What a call or a step acted on, and its arguments. @param {any} row */
function subject({ targets = [], arguments: given, label }) {
  const pairs = Object.entries(given).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [
    element("span", { className: "targets" }, targets.join(", ")),
    element("span", { className: "arguments" }, label || pairs.join(" ")),
  ];
}

/** @param {{given: boolean}[]} approvals */
function verdict(approvals) {
  if (!approvals.length) return null;
  if (approvals.every(({ given }) => given)) return element("span", { className: "badge good" }, "approved");
  return element("span", { className: "badge bad" }, "not approved");
}
