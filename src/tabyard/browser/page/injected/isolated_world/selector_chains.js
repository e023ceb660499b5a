// Follows a selector of the form `A >> B >> C` in this frame.

import { isWithin, nearest, parentOf } from "./dom.js";
import { verifiedElement } from "./element_refs.js";
import { fieldOf } from "./form_fields.js";
import { RANK } from "./name_matching.js";
import { bestOf, isWhole, rankMatches } from "./selector_engine.js";
import { cellUnder, isSameKind, Surroundings } from "./selector_scopes.js";

/** One part of a selector: its kind, as in `rankMatches` or "ref", and its query. @typedef {[string, string]} Step */
/** @typedef {import("./selector_scopes.js").Scope} Scope */
/** @typedef {import("./selector_engine.js").Matches} Matches */

// Each is climbed from, and so many name no one row anyway.
const MAX_ANCHORS = 200;
const MAX_LISTED_ANCHORS = 1000;

/** The matches of the last step. If a step before it fails, `failure` says how, and the matches are that step's:
 * "partial" if they fit only in part, "rivals" if they are in several rows, and "lacking" if nothing follows from them.
 * @param {Walk} walk @param {Step[]} steps @param {string} purpose @param {boolean} frameIsInert
 * @returns {Matches & {failure?: string, step?: number}} */
export function followChain(walk, steps, purpose, frameIsInert) {
  const [kind, query] = steps[0];
  let found =
    kind === "ref"
      ? { ranks: new Map([[verifiedElement(Number(query)), RANK.name]]), partial: new Set() }
      : rankMatches(walk, kind, query, "anchor", frameIsInert);
  /** The scope in which each match was found, which the next step may not leave. @type {Map<Element, Scope>} */
  let limits = new Map();
  for (let step = 0; step < steps.length - 1; step++) {
    const { best, elements: anchors } = bestOf(found.ranks);
    if (!anchors.length) return { ...found, failure: "missing", step };
    if (!isWhole(best)) return { ...found, failure: "partial", step };
    if (anchors.length > (purpose === "list" ? MAX_LISTED_ANCHORS : MAX_ANCHORS))
      return { ...found, failure: "rivals", step };
    // What a frame holds is another document's to search.
    if (anchors.every((anchor) => walk.controls.get(anchor)?.control.role === "frame"))
      return { ...found, failure: "lacking", step };
    const isLast = step === steps.length - 2;
    const all = rankMatches(walk, ...steps[step + 1], isLast ? purpose : "anchor", frameIsInert);
    const surroundings = new Surroundings(walk, new Set(all.ranks.keys()));
    const results = anchors.map((anchor) => {
      const scopes = surroundings.scopesAround(anchor);
      const result = nearestMatches(all.ranks, scopes, limits.get(anchor));
      const row = scopes[scopes.length - 1];
      const field = isLast && purpose === "field" && !result.isWhole && fieldInColumn(walk, row.root, steps[step + 1]);
      return field ? { anchor, row, scope: row, ranks: new Map([[field, RANK.text]]) } : { anchor, row, ...result };
    });
    const fruitful = results.filter(({ ranks }) => ranks.size);
    if (!fruitful.length) return { ...found, failure: "lacking", step };
    // A has a row of its own with no B, and another row merely mentions A.
    const rivals = results.filter(
      ({ ranks, row }) => !ranks.size && fruitful.some((other) => areNeighbours(row.root, other.row.root)),
    );
    if (rivals.length && !["read", "wait", "list"].includes(purpose)) {
      const ranks = new Map([...fruitful, ...rivals].map(({ anchor }) => [anchor, best]));
      return { ranks, partial: new Set(), failure: "rivals", step };
    }
    // A title that repeats a row's name has all the rows around it, and says less than the row does.
    const closest = fruitful.filter(
      ({ ranks }) =>
        !fruitful.some((other) => other.ranks.size < ranks.size && [...other.ranks.keys()].every((b) => ranks.has(b))),
    );
    found = { ranks: new Map(closest.flatMap(({ ranks }) => [...ranks])), partial: all.partial };
    limits = new Map(closest.flatMap(({ ranks, scope }) => [...ranks.keys()].map((element) => [element, scope])));
  }
  return found;
}

/** The matches in the smallest scope that has a whole one, or else in the smallest that has any.
 * @param {Map<Element, number>} all @param {Scope[]} scopes @param {Scope} [limit] */
function nearestMatches(all, scopes, limit) {
  let fallback = { scope: scopes[0], ranks: /** @type {Map<Element, number>} */ (new Map()), isWhole: false };
  for (const scope of scopes) {
    const ranks = new Map([...all].filter(([element]) => scope.holds(element) && (!limit || limit.holds(element))));
    if ([...ranks.values()].some(isWhole)) return { scope, ranks, isWhole: true };
    if (!fallback.ranks.size) fallback = { scope, ranks, isWhole: false };
  }
  return fallback;
}

/** @param {Element} a @param {Element} b */
const areNeighbours = (a, b) =>
  a !== b && ((parentOf(a) === parentOf(b) && a.localName === b.localName) || (isSameKind(a, b) && isWithin(b, a)));

/** The field that a row has in the column of this name. Such a field seldom has a label.
 * Failing that, the cell itself, which may open one.
 * @param {Walk} walk @param {Element} row @param {Step} step */
function fieldInColumn(walk, row, [kind, query]) {
  if (kind !== "" && kind !== "text") return undefined;
  const cells = [...rankMatches(walk, "text", query, "anchor", false).ranks].flatMap(([element, rank]) => {
    const header = isWhole(rank) && nearest(element, (step) => step.matches("th,[role=columnheader]"));
    return (header && cellUnder(row, header)) || [];
  });
  // A frozen header is drawn twice.
  if (new Set(cells).size !== 1) return undefined;
  const fields = [...walk.controls.keys()].filter((inner) => cells[0].contains(inner) && fieldOf(inner) === inner);
  return fields.length > 1 ? undefined : (fields[0] ?? cells[0]);
}
