// The options of native selects and of custom dropdowns.

import { ariaRole, isNativeField, isReadOnly, visibleOptions } from "./controls.js";
import { cleanText, focusedElement, isWithin, nearest, PageScriptError, referencedBy } from "./dom.js";
import { describeElement, elementOf, identities } from "./element_refs.js";
import { announceChange, fieldBeforeOpening, fieldKind, textBeforeOpening } from "./form_fields.js";
import { nameRank, RANK } from "./selector_engine.js";
import { currentWalk } from "./walk_cache.js";

/** The indexes of the best matches among names. @param {string[]} names @param {string} wanted */
export function bestNames(names, wanted) {
  const ranks = names.map((name) => nameRank(name, wanted));
  const best = ranks.reduce((a, b) => Math.min(a, b), Infinity);
  return {
    partial: best >= RANK.namePart,
    indexes: ranks.flatMap((rank, i) => (rank === best && best < Infinity ? i : [])),
  };
}

/** @param {number} id @param {string[]} wanted @returns {string} the value as it should now read */
export function selectOptions(id, wanted, isExact = false) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(id));
  const options = visibleOptions(select);
  const names = options.map((option) => cleanText(option.label));
  const chosen = wanted.map((text) => {
    const { partial, indexes } = bestNames(names, text);
    if (partial && isExact) indexes.length = 0;
    const option =
      (partial && options.find(({ value }) => value === text)) ||
      ((indexes.length === 1 || !partial) && options[indexes[0]]);
    if (!option)
      throw new PageScriptError("no_option", {
        wanted: text,
        options: indexes.length ? indexes.map((i) => names[i]) : names,
        several: indexes.length > 1,
      });
    if (option.matches(":disabled")) throw new PageScriptError("option_disabled", { wanted: text });
    return option;
  });
  select.focus();
  for (const option of select.options) option.selected = chosen.includes(option);
  announceChange(select);
  return options
    .filter((option) => chosen.includes(option))
    .map((option) => cleanText(option.label))
    .join(", ");
}

/** The options that a custom dropdown offers now. @param {number} id */
export function offeredOptions(id) {
  const field = identities.get(id)?.element;
  const { controls } = currentWalk();
  const own = field
    ? [
        ...referencedBy(field, "aria-controls"),
        ...referencedBy(field, "aria-owns"),
        ...(ariaRole(field) === "listbox" ? [field] : []),
      ]
    : [];
  const all = [...controls.values()].filter(
    ({ element, control }) => /^(option|menuitem|treeitem)$/.test(control.role) || /^menuitem/.test(ariaRole(element)),
  );
  const owned = all.filter(({ element }) => own.some((list) => isWithin(element, list)));
  const isExpanded = field?.getAttribute("aria-expanded") === "true";
  const options = own.length ? owned : all.filter(({ element }) => isExpanded || !textBeforeOpening.has(element));
  if (!options.length && field && !isNativeField(field)) {
    // Options that have no role are whatever text the opening brought.
    const brought = currentWalk().texts.filter(
      ({ element }) =>
        !textBeforeOpening.has(element) && (!isWithin(element, field) || element.closest("[role=listbox] a")),
    );
    const holders = brought.map(
      ({ element }) => nearest(element, (step) => controls.has(step) && !controls.get(step)?.isRegion) ?? element,
    );
    return { multiple: false, options: [...new Set(holders)].slice(0, 500).map(describeElement) };
  }
  const list = options[0] && nearest(options[0].element, (step) => ariaRole(step) === "listbox");
  return {
    multiple: list?.getAttribute("aria-multiselectable") === "true",
    options: options.map(({ control }) => control),
  };
}

/** The text field that an open dropdown has given the focus to. @param {number} id */
export function searchBoxOf(id) {
  const focused = focusedElement();
  const isOwn = focused && (focused !== fieldBeforeOpening || isWithin(focused, elementOf(id)));
  return isOwn && fieldKind(focused) === "text" && !isReadOnly(focused) ? describeElement(focused) : null;
}
