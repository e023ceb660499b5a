// The CSS cascade: the styles that Chromium would compute, for the properties that decide what is visible.

import { parentOf, shadowOf, tagOf } from "../dom.js";
import { FONT_PX } from "./css_lengths.js";
import { ruleIndexOf, unescaped, weightOf } from "./css_rules.js";

/** @import { Block, Declaration, Rule, RuleIndex } from "./css_rules.js" */

/** @param {Record<string, string>} lists @returns {Map<string, string>} */
const byWord = (lists) =>
  new Map(Object.entries(lists).flatMap(([value, words]) => words.split(" ").map((word) => [word, value])));

const DEFAULT_DISPLAYS = byWord({
  block:
    "html body address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure " +
    "footer form frame frameset h1 h2 h3 h4 h5 h6 header hgroup hr legend listing main menu nav ol optgroup option p " +
    "plaintext pre search section summary ul xmp text foreignObject",
  none: "area base basefont datalist noembed noframes param rp title desc metadata defs symbol",
  "inline-block": "button input select textarea meter progress marquee",
  "list-item": "li",
  table: "table",
  "table-caption": "caption",
  "table-row-group": "thead tbody tfoot",
  "table-row": "tr",
  "table-cell": "td th",
  contents: "slot",
});
/** @type {Record<string, object>} */
const TAG_STYLES = Object.create(null);
for (const [tags, style] of Object.entries({
  "pre xmp listing plaintext textarea": { whiteSpace: "pre" },
  "s del strike": { textDecorationLine: "line-through" },
  "b strong th h1 h2 h3 h4 h5 h6": { fontWeight: "700" },
  "button input select textarea": { cursor: "default", fontSize: "13px", color: "", textIndent: "0" },
  label: { cursor: "default" },
}))
  for (const tag of tags.split(" ")) TAG_STYLES[tag] = { ...TAG_STYLES[tag], ...style };

const INHERITED = {
  visibility: "visible",
  cursor: "auto",
  whiteSpace: "normal",
  fontSize: `${FONT_PX}px`,
  fontWeight: "400",
  color: "#000",
  textIndent: "0",
  pointerEvents: "auto",
};
const INITIAL = {
  ...INHERITED,
  display: "inline",
  opacity: "1",
  position: "static",
  float: "none",
  flexDirection: "row",
  textDecorationLine: "none",
  content: "none",
  counterReset: "none",
  counterIncrement: "none",
  counterSet: "none",
  transition: "none",
  contentVisibility: "visible",
  overflowX: "visible",
  overflowY: "visible",
  clip: "auto",
  clipPath: "none",
  transform: "none",
  translate: "none",
  scale: "none",
  animationFillMode: "none",
  colorScheme: "normal",
  gridTemplateRows: "none",
  backgroundColor: "transparent",
  backgroundImage: "none",
  maskImage: "none",
  textShadow: "none",
  zIndex: "auto",
  aspectRatio: "auto",
  ...{ top: "auto", right: "auto", bottom: "auto", left: "auto" },
  ...{ width: "auto", height: "auto", maxWidth: "none", maxHeight: "none", minHeight: "0" },
  ...{
    marginTop: "0",
    marginLeft: "0",
    marginRight: "0",
    paddingTop: "0",
    paddingRight: "0",
    paddingBottom: "0",
    paddingLeft: "0",
  },
  WebkitTextSecurity: "none",
};
/** @typedef {typeof INITIAL & {getPropertyValue(name: string): string, parent: Style | null, root: Node,
 *   variables: Record<string, string>, drawn: Rule[], unsupported: string}} Style */

/** @param {string} name */
export const camelCase = (name) => name.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());

const BLANK_STYLE = {
  ...INITIAL,
  unsupported: "",
  /** @this {any} @param {string} name */
  getPropertyValue(name) {
    return this[camelCase(name)] ?? "";
  },
};

/** @param {string} prefix @returns {(value: string) => Record<string, string>} */
const sides = (prefix) => (value) => {
  const [top, right = top, bottom = top, left = right] = value.split(/\s+(?![^(]*\))/);
  const named = Object.entries({ top, right, bottom, left });
  return Object.fromEntries(named.map(([side, length]) => [prefix ? camelCase(`${prefix}-${side}`) : side, length]));
};

/** @type {Record<string, (value: string) => object>} */
const SHORTHANDS = {
  inset: sides(""),
  margin: sides("margin"),
  padding: sides("padding"),
  overflow: (value) => ({ overflowX: value.split(" ")[0], overflowY: value.split(" ").at(-1) ?? "" }),
  font: (value) => ({ fontSize: /(?:^|\s)([\d.]+(?:px|r?em|pt|%)|0)(?=[\s/])/.exec(value)?.[1] ?? "1em" }),
  textDecoration: (value) => ({ textDecorationLine: value.includes("line-through") ? "line-through" : "none" }),
  flexFlow: (value) => ({ flexDirection: value.includes("column") ? "column" : "row" }),
  background: (value) =>
    /url|gradient|var\(/.test(value) ? { backgroundImage: value } : { backgroundColor: value, backgroundImage: "none" },
  animation: (value) => ({ animationFillMode: /\b(forwards|both)\b/.exec(value)?.[0] ?? "none" }),
  WebkitMaskImage: (value) => ({ maskImage: value }),
  mask: (value) => ({ maskImage: value }),
};

/** @param {string[]} lines @returns {Declaration[]} */
function declarationsIn(lines) {
  return lines.flatMap((line) => {
    const [, written, text, mark] = /^\s*([\w-]+)\s*:\s*([^]*?)\s*(!\s*important)?\s*$/i.exec(line) ?? [];
    // The ending \9 is a trick that only old versions of Internet Explorer fall for.
    if (!text || /\\[09]$|^-(ms|moz)-/.test(text)) return [];
    const important = Boolean(mark);
    if (written.startsWith("--")) return [{ name: written, value: text, important }];
    const name = camelCase(written.toLowerCase());
    const value = /^(content$|counter)/.test(name) || text.includes("var(") ? text : text.toLowerCase();
    const longhands = Object.hasOwn(SHORTHANDS, name)
      ? SHORTHANDS[name](value)
      : name in INITIAL
        ? { [name]: value }
        : {};
    return Object.entries(longhands).map(([name, value]) => ({ name, value, important }));
  });
}

/** @type {Map<Element, Style>} */
export let computedStyles = new Map();
/** @type {Map<Node, RuleIndex>} */
export let rootIndexes = new Map();
/** The classes and ids of the elements styled so far, among which are each element's ancestors. @type {Set<string>} */
let namesMet = new Set();

export function forgetStyles() {
  computedStyles = new Map();
  rootIndexes = new Map();
  namesMet = new Set();
}

/** @param {Node} root */
export function cachedRuleIndex(root) {
  let index = rootIndexes.get(root);
  if (!index) rootIndexes.set(root, (index = ruleIndexOf(/** @type {Document} */ (root))));
  return index;
}

/** @param {Node} root */
const rulesUnder = (root) => cachedRuleIndex(root).byKey;

/** Whether the element matches, or null if Lightpanda does not know the selector.
 * @param {Element} element @param {string} selector */
export function tryMatch(element, selector) {
  try {
    return element.matches(selector);
  } catch {
    return null;
  }
}

/** @param {Block} block */
const hidesOrShows = (block) => block.lines.some((line) => /^(display|visibility)\b/i.test(line));

/** @param {Element} element @param {string} tag @param {Style} style @returns {Rule[]} */
function matchingRules(element, tag, style) {
  const byKey = rulesUnder(style.root);
  const host = tag.includes("-") && shadowOf(element);
  /** @type {Rule[]} */
  const found = host
    ? (rulesUnder(host).get(":host") ?? []).filter(({ selector }) =>
        tryMatch(element, selector.replace(":host(", ":is(").replace(":host", "*")),
      )
    : [];
  if (!byKey.size) return found;
  const [classes, id] = [element.getAttribute("class"), element.getAttribute("id")];
  const names = classes ? classes.split(/\s+/).map((name) => `.${name}`) : [];
  if (id) names.push(`#${id}`);
  for (const name of names) namesMet.add(name);
  for (const key of [...names, tag, "*"]) {
    for (const rule of byKey.get(key) ?? []) {
      if (rule.needs && !namesMet.has(rule.needs)) continue;
      const matches = rule.selector === key || tryMatch(element, rule.selector);
      const unsupported = matches === null ? "a selector" : matches && rule.block.unsupported;
      if (!unsupported && matches) found.push(rule);
      else if (unsupported && key !== "*" && !rule.pseudo && hidesOrShows(rule.block)) style.unsupported = unsupported;
    }
  }
  return found;
}

/** @param {Style | null} parent @param {Node} root @returns {Style} */
function styleUnder(parent, root) {
  const { visibility, cursor, whiteSpace, fontSize, fontWeight, color, textIndent, pointerEvents } =
    parent ?? INHERITED;
  const variables = parent?.variables ?? {};
  const own = { visibility, cursor, whiteSpace, fontSize, fontWeight, color, textIndent, pointerEvents };
  return Object.assign(Object.create(BLANK_STYLE), own, { parent, root, variables });
}

/** @param {Style} style @param {Rule[]} rules @param {Declaration[]} inline */
function applyRules(style, rules, inline) {
  const sorted = rules.sort((a, b) => weightOf(a) - weightOf(b));
  const all = [...sorted.flatMap(({ block }) => (block.declared ??= declarationsIn(block.lines))), ...inline];
  const ordered = all.some(({ important }) => important) ? all.sort((a, b) => +a.important - +b.important) : all;
  const variables = ordered.filter(({ name }) => name.startsWith("--"));
  if (variables.length) style.variables = Object.create(style.variables);
  for (const { name, value } of variables) style.variables[name] = value;
  const [own, inherited, initial] = /** @type {Record<string, string>[]} */ (
    /** @type {unknown} */ ([style, style.parent ?? INITIAL, INITIAL])
  );
  const reverted = new Map(
    ordered.filter(({ value }) => value.startsWith("revert")).map(({ name }) => [name, own[name]]),
  );
  for (const { name, value: written } of ordered) {
    if (name.startsWith("--")) continue;
    const stated = written.startsWith("revert") ? (reverted.get(name) ?? "unset") : written;
    const value = stated.includes("var(") ? substituted(stated, style.variables, 8) || "unset" : stated;
    const inherits = value === "inherit" || (value === "unset" && name in INHERITED);
    own[name] = inherits ? inherited[name] : value === "initial" || value === "unset" ? initial[name] : value;
  }
  if (!style.fontSize.endsWith("px")) {
    const outer = parseFloat(inherited.fontSize);
    const size =
      parseFloat(style.fontSize) *
      (/\d%$/.test(style.fontSize) ? outer / 100 : /\dem$/.test(style.fontSize) ? outer : FONT_PX);
    style.fontSize = `${Number.isNaN(size) ? FONT_PX : size}px`;
  }
  if (style.fontWeight.startsWith("bold")) style.fontWeight = "700";
  if (style.opacity.endsWith("%")) style.opacity = String(parseFloat(style.opacity) / 100);
  // What starts unseen and keeps the end of its animation has most likely faded in.
  if (/forwards|both/.test(style.animationFillMode) && Number(style.opacity) === 0) style.opacity = "1";
}

/** @param {string} value @param {Record<string, string>} variables @param {number} depth @returns {string} */
function substituted(value, variables, depth) {
  const next = value.replace(
    /var\(\s*(--[\w-]+)\s*(?:,([^()]*))?\)/g,
    (_, name, other) => variables[name] ?? other ?? "",
  );
  return depth && next !== value && next.length < 1000 ? substituted(next, variables, depth - 1) : next.trim();
}

/** Applies the browser's default style sheet. @param {Element} element @param {string} tag @param {Style} style */
function applyDefaults(element, tag, style) {
  style.display = DEFAULT_DISPLAYS.get(tag) ?? "inline";
  if (tag in TAG_STYLES) Object.assign(style, TAG_STYLES[tag]);
  if (tag === "a" && element.hasAttribute("href")) Object.assign(style, { cursor: "pointer", color: "#00e" });
  const isFolded =
    element.hasAttribute("hidden") ||
    (tag === "dialog" && !element.hasAttribute("open")) ||
    (element.hasAttribute("popover") && !element.matches(":popover-open"));
  if (isFolded) style.display = "none";
  if (/^(body|table|tr|td|th)$/.test(tag)) {
    style.backgroundColor = element.getAttribute("bgcolor")?.toLowerCase() ?? "transparent";
    style.backgroundImage = element.getAttribute("background") ?? "none";
  } else if (tag === "font") style.color = element.getAttribute("color")?.toLowerCase() ?? style.color;
}

/** @param {Element} element @returns {Style} */
export function styleOf(element) {
  let style = computedStyles.get(element);
  if (style) return style;
  const tag = tagOf(element);
  const above = parentOf(element);
  const parent = above && styleOf(above);
  computedStyles.set(element, (style = styleUnder(parent, element.isConnected ? element.getRootNode() : document)));
  applyDefaults(element, tag, style);
  const rules = matchingRules(element, tag, style);
  const inline = element.getAttribute("style");
  style.drawn = rules.filter(({ pseudo }) => pseudo);
  if (rules.length || inline) {
    const own = style.drawn.length ? rules.filter(({ pseudo }) => !pseudo) : rules;
    applyRules(style, own, inline ? declarationsIn(inline.split(/;(?![^(]*\))/)) : []);
  }
  if (tag === "input" && /** @type {HTMLInputElement} */ (element).type === "hidden") style.display = "none";
  if (style.display.startsWith("inline")) {
    const leavesTheLine = style.float !== "none" || style.position === "absolute" || style.position === "fixed";
    if (leavesTheLine || (parent && /flex|grid|box/.test(parent.display)))
      style.display = style.display.slice(7) || "block";
  }
  return style;
}

/** @param {Element} element @param {string | null} [pseudo] */
export function computedStyle(element, pseudo) {
  const style = styleOf(element);
  if (!pseudo) return style;
  const drawn = styleUnder(style, style.root);
  const rules = style.drawn.filter((rule) => pseudo.endsWith(rule.pseudo));
  if (rules.length) applyRules(drawn, rules, []);
  drawn.content = unescaped(
    drawn.content.replace(/"[^"]*"|'([^']*)'/g, (all, text) => (all[0] === "'" ? `"${text}"` : all)),
  );
  return drawn;
}
