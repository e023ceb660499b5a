// Which option a name means, and the setting of a native select.

import { visibleOptions } from "../controls.js";
import { cleanText, isWithin, PageScriptError } from "../dom.js";
import { elementOf } from "../element_refs.js";
import { announceChange } from "../form_fields.js";
import { masked } from "../masked_text.js";
import { nameRank, RANK } from "../name_matching.js";
import { regionName } from "../regions.js";
import { requireSearched } from "../secret_search.js";
import { currentWalk } from "../walk_cache.js";

/** The name of the group that holds an option. @param {Element} [option] */
function groupOf(option) {
  const group = option?.closest("optgroup,[role=group]");
  if (!group) return "";
  return group instanceof HTMLOptGroupElement ? cleanText(group.label) : regionName(group);
}

/** A text for each option that names no other. Twins get their group, as in "Travel >> Other", or else a number.
 * @param {string[]} names @param {string[]} groups */
function distinctLabels(names, groups) {
  /** @param {string[]} texts @param {(text: string, i: number, nth: number) => string} extend */
  const extendTwins = (texts, extend) => {
    /** @type {Map<string, number>} */
    const counts = new Map();
    const nths = texts.map((text) => counts.set(text, (counts.get(text) ?? 0) + 1).get(text) ?? 0);
    return texts.map((text, i) => (counts.get(text) === 1 ? text : extend(text, i, nths[i])));
  };
  const grouped = extendTwins(names, (name, i) => [groups[i], name].filter(Boolean).join(" >> "));
  return extendTwins(grouped, (label, _, nth) => `${label} #${nth}`);
}

/** The best matches among options. A part of a name picks none, unless the rest is decoration.
 * `partial` says that none has exactly that name, and `labels` are what to call the options in an error.
 * @param {string[]} names @param {(Element | undefined)[]} options @param {string} given */
export function bestOptions(names, options, given, groups = names.map((_, i) => groupOf(options[i]))) {
  const wanted = masked(given);
  const labels = distinctLabels(names, groups);
  const ranks = names.map((name, i) => {
    const inGroup = wanted.includes(">") ? [">>", ">"].map((sign) => `${groups[i]} ${sign} ${name}`) : [];
    const longer = [labels[i], ...inGroup];
    const isLonger = longer.some((text) => text !== name && nameRank(text, wanted) < RANK.decorated);
    return isLonger ? RANK.name : nameRank(name, wanted, options[i]);
  });
  const best = ranks.reduce((a, b) => Math.min(a, b), Infinity);
  const indexes = ranks.flatMap((rank, i) => (rank === best && best < Infinity ? i : []));
  const isLonePart = best >= RANK.namePart && indexes.length === 1;
  return { partial: best >= RANK.decorated, isPart: best >= RANK.namePart, indexes: isLonePart ? [] : indexes, labels };
}

/** As `bestOptions`, for the names of options that the page shows. @param {string[]} names @param {string} wanted */
export function bestNames(names, wanted) {
  /** @type {Map<string, Element[]>} */
  const shown = new Map(names.map((name) => [name, []]));
  for (const { element, control } of currentWalk().controls.values())
    if (/^(option|menuitem|treeitem|radio|checkbox)$/.test(control.role)) shown.get(control.name)?.push(element);
  const options = names.map((name) => shown.get(name)?.shift());
  // Where the page has more of a name than were given, it is not known which are meant.
  const known = options.map((option, i) => (shown.get(names[i])?.length ? undefined : option));
  return bestOptions(names, known, wanted);
}

/** The options of a listbox that takes several. @param {number} id */
export function optionsIfMultiple(id) {
  const list = elementOf(id);
  const entries = list.getAttribute("aria-multiselectable") === "true" ? [...currentWalk().controls.values()] : [];
  return entries.flatMap(({ element, control }) =>
    control.role === "option" && isWithin(element, list) ? control : [],
  );
}

/** @param {number} id @param {string[]} wanted @returns {string} the value as it should now read */
export function selectOptions(id, wanted, isExact = false) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(id));
  requireSearched([...select.options].map((option) => option.label));
  // A list may repeat its most used options at the top, and either will do.
  const byMeaning = new Map();
  for (const option of visibleOptions(select)) {
    const meaning = `${option.label}\0${option.getAttribute("value") ?? groupOf(option)}`;
    if (byMeaning.get(meaning)?.disabled ?? true) byMeaning.set(meaning, option);
  }
  /** @type {HTMLOptionElement[]} */
  const options = [...byMeaning.values()];
  const names = options.map((option) => cleanText(option.label));
  const chosen = wanted.map((text) => {
    const { partial, indexes, labels } = bestOptions(names, options, text);
    if (partial && isExact) indexes.length = 0;
    const option =
      (partial && options.find(({ value }) => value === text)) || (indexes.length === 1 && options[indexes[0]]);
    if (!option) {
      const near = labels.filter((_, i) => nameRank(names[i], text) < Infinity);
      throw new PageScriptError("no_option", {
        wanted: text,
        options: indexes.length ? indexes.map((i) => labels[i]) : [...new Set([...near, ...labels])],
        several: indexes.length > 1,
      });
    }
    if (option.matches(":disabled")) throw new PageScriptError("option_disabled", { wanted: text });
    return option;
  });
  select.focus();
  for (const option of select.options) option.selected = chosen.includes(option);
  announceChange(select);
  return [...select.options]
    .filter((option) => chosen.includes(option))
    .map((option) => cleanText(option.label))
    .join(", ");
}
