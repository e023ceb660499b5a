// Accessible names: what a control is called, by its labels, its content or its icon.

import { shownRect } from "#variant/visibility.js";
import { ariaRole, FIELD_CSS, isNativeField, TOGGLE_ROLES } from "./controls.js";
import { cleanText, hasWords, nearest, parentOf, referencedBy, shorten, tagOf } from "./dom.js";
import { MIN_FONT_PX, MIN_OPACITY, shownText, visibilityOf } from "./element_visibility.js";
import { maskedContent, textOf } from "./masked_text.js";
import { walkedVisibility } from "./walk_cache.js";

const MAX_HIDDEN_NAME_LENGTH = 80;
const ICON_CLASS =
  /(?:^|\s)(close|delete|destroy|remove|trash|edit|star|like|share|reply|search|menu|more|next|prev|play)(?:\s|$)/;

/** A cache of each field's labels: `element.labels` searches the whole tree, which is quadratic over a page of fields.
 * @type {Map<Node, Map<Element, Element[]>>} */
export const labelsByRoot = new Map();

/** @param {Element} element @returns {Element[]} */
export function labelsOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  let labels = labelsByRoot.get(root);
  if (!labels) {
    labelsByRoot.set(root, (labels = new Map()));
    for (const label of root.querySelectorAll("label")) {
      if (label.control) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
    }
  }
  return labels.get(element) ?? [];
}

/** The visible text of the labels and, failing that, what they hold for screen readers.
 * @param {Element[]} labels @param {Element} element */
export function labelText(labels, element) {
  if (!labels.length) return "";
  /** @param {Element} inner */
  const skip = (inner) => inner === element || isNativeField(inner) || ariaRole(inner) === "listbox";
  const others = labels.filter((label) => label !== element && !element.contains(label));
  const seen = cleanText(others.map((label) => shownText(label, skip)).join(" "));
  if (hasWords(seen)) return seen;
  const unseen = others.map(
    (label) =>
      label.getAttribute("aria-label") ??
      (label.contains(element)
        ? shownText(label, skip)
        : cleanText(maskedContent(label) ?? label.textContent) || label.querySelector("img")?.alt),
  );
  return shorten(cleanText(unseen.join(" ")), MAX_HIDDEN_NAME_LENGTH);
}

/** @param {Element} element @param {string} name */
export const attributeText = (element, name) => shorten(cleanText(element.getAttribute(name)), MAX_HIDDEN_NAME_LENGTH);

/** Text that sits next to a field that has no label, as a person would take it.
 * @param {Element} element @param {boolean} after */
function neighbourText(element, after) {
  const side = after ? "nextSibling" : "previousSibling";
  for (let node = /** @type {Node | null} */ (element), level = 0; node && level < 4; node = parentOf(node), level++) {
    for (let other = node[side]; other; other = other[side]) {
      if (other instanceof Element && other.matches("input[type=hidden],[aria-hidden=true],script,style")) continue;
      if (other instanceof Element && (other.matches(`${FIELD_CSS},button,h1,h2`) || other.querySelector(FIELD_CSS)))
        return "";
      const parent = parentOf(other);
      const visibility = parent && (walkedVisibility.get(parent) ?? visibilityOf(parent));
      if (((maskedContent(other) ?? other.textContent)?.length ?? 0) > 300) return "";
      let text = "";
      if (other instanceof Element) text = shownText(other, () => false);
      else if (other instanceof Text && visibility && shownRect(other, visibility)) text = cleanText(textOf(other));
      // A bare number is the value in the cell before, or a counter.
      if (hasWords(text)) return text.length <= 60 && (after || /\p{L}/u.test(text)) ? text : "";
    }
  }
  return "";
}

/** Every name that a field goes by, the best first. @param {Element} element @param {string} role */
export function fieldNames(element, role) {
  // Select widgets hide the labelled <select> and draw themselves right after it.
  const replaced =
    role === "combobox" &&
    nearest(element, (e) => e.previousElementSibling?.matches("select[aria-hidden=true],select[hidden]"));
  const labels = [
    labelText(referencedBy(element, "aria-labelledby"), element),
    labelText(labelsOf(replaced ? /** @type {Element} */ (replaced.previousElementSibling) : element), element),
    attributeText(element, "aria-label"),
  ].filter(Boolean);
  const hints = ["placeholder", "aria-placeholder", "data-placeholder", "title"]
    .map((name) => attributeText(element, name))
    .filter(Boolean);
  if (labels.length) return [...labels, ...hints];
  // A label that was never tied to its field stands before it, or floats over it from behind.
  const next = element.nextElementSibling;
  const floats = next instanceof HTMLLabelElement && !next.control && !next.nextElementSibling?.matches(FIELD_CSS);
  const neighbour = neighbourText(element, TOGGLE_ROLES.has(role) || floats) || neighbourText(element, false);
  return [
    ...hints.slice(0, 1),
    neighbour,
    ...hints.slice(1),
    attributeText(element, "name") || attributeText(element, "id"),
  ].filter(Boolean);
}

/** What an icon stands for: its alternative text, or the text that it holds for screen readers.
 * @param {Element} element */
export function iconName(element) {
  const named = element.matches("img,input")
    ? element
    : element.querySelector("img[alt]:not([alt='']),[aria-label],[title]");
  // The later sources are costly, so each is tried only if those before it gave nothing.
  const sources = [
    () => element.getAttribute("aria-label"),
    () => labelText(referencedBy(element, "aria-labelledby"), element),
    () => named && ["alt", "aria-label", "title"].map((name) => named.getAttribute(name)).find(Boolean),
    () =>
      element instanceof HTMLElement &&
      element.textContent?.trim() &&
      (tagOf(element) !== "a" || drawsIcon(element)) &&
      (maskedContent(element) ?? element.innerText),
    () => element.querySelector("title")?.textContent,
    () => element.getAttribute("title"),
    () => generatedText(element),
  ];
  for (const source of sources) {
    const name = cleanText(source() || "");
    if (hasWords(name)) return shorten(name, MAX_HIDDEN_NAME_LENGTH);
  }
  return "";
}

/** Whether the element shows an icon. Hidden text counts as a name only if an icon stands in its place.
 * @param {Element} element */
export function drawsIcon(element) {
  if (element.querySelector("svg,img,i,picture,[class*=icon]")) return true;
  return [element, ...(element.firstElementChild ? [element.firstElementChild] : [])].some((box) =>
    [null, "::before", "::after"].some((pseudo) => {
      const style = getComputedStyle(box, pseudo);
      return pseudo ? style.content !== "none" : style.backgroundImage !== "none" || style.maskImage !== "none";
    }),
  );
}

/** Text that CSS draws through ::before and ::after. @param {Element} element */
export function generatedText(element) {
  const drawn = ["::before", "::after"].map((pseudo) => {
    const style = getComputedStyle(element, pseudo);
    if (!style.content.startsWith('"')) return "";
    const shown = style.display !== "none" && style.visibility === "visible" && Number(style.opacity) > MIN_OPACITY;
    return shown && parseFloat(style.fontSize) >= MIN_FONT_PX ? (/^"([^"\\]*)"/.exec(style.content)?.[1] ?? "") : "";
  });
  return cleanText(drawn.join(" ").replace(/\p{Co}/gu, ""));
}

/** The word in an icon's class or file name, such as "trash" in `fa-trash`. @param {Element} element */
export function iconHint(element) {
  for (const icon of [element, ...[...element.querySelectorAll("i,svg,span,use,img")].slice(0, 3)]) {
    const classes = icon.getAttribute("class") ?? "";
    const word =
      /^(\w+)Icon$/.exec(icon.getAttribute("data-testid") ?? "")?.[1] ??
      icon.getAttribute("data-icon")?.replace(/.*:/, "") ??
      /(?:^|\s)(?:fa|bi|mdi|(?:\w+-)?icon|glyphicon|lucide|octicon)-(?!(?:solid|regular|light|fw|lg|sm|xs|\dx)\b)([a-z][\w-]*)/.exec(
        classes,
      )?.[1] ??
      (tagOf(icon) === "use"
        ? /#(?:icon-)?([\w-]+)$/.exec(icon.getAttribute("href") ?? icon.getAttribute("xlink:href") ?? "")?.[1]
        : null);
    if (word) return word.slice(0, 24);
  }
  return element.firstChild ? "" : (ICON_CLASS.exec(element.getAttribute("class") ?? "")?.[1] ?? "");
}

/** Names of a control that is named by its content, the best first.
 * @param {Element} element @param {string} role @param {string} content its visible text */
export function contentNames(element, role, content) {
  const label = attributeText(element, "aria-label");
  if (TOGGLE_ROLES.has(role) && !hasWords(content)) return fieldNames(element, role);
  // A label may add "which one" to a short caption. It may not replace what a person reads.
  const refines =
    role !== "link" && label.length <= content.length + 30 && label.toLowerCase().includes(content.toLowerCase());
  const isSymbol = !hasWords(content) || /^[xX]$/.test(content);
  const labelled = tagOf(element) === "button" ? labelText(labelsOf(element), element) : "";
  const first = isSymbol ? iconName(element) || labelled || content || iconHint(element) : refines ? label : content;
  return [first, content, label, labelled, attributeText(element, "title")].filter(Boolean);
}
