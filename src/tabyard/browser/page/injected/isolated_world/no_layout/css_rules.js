// A CSS parser: it reads style sheets into rules, indexed by what their last compound selector needs.
// Lightpanda's own object model drops nested rules, and its computed styles follow hardly any property.

import { noteChange } from "../page_changes.js";
import { emptyStyleIndex, indexRule, splitList } from "../style_index.js";
import { FONT_PX } from "./css_lengths.js";

const CSS_TOKEN = /\/\*[^]*?(?:\*\/|$)|"(?:[^"\\\n]|\\[^])*"|'(?:[^'\\\n]|\\[^])*'|url\([^"')]*\)|\\.|[{};]/;
// No brace counts inside a bracket, so the "<![CDATA[" of a page that was once XML switches its sheet off.
const BRACKETED_BLOCKS = /\[(?=(?:[^[\]"']|\[[^\]]*\])*\{)(?:[^[\]]|\[(?:[^[\]]|\[[^[\]]*\])*\])*/;
const CSS_TOKENS = new RegExp(`${CSS_TOKEN.source}|${BRACKETED_BLOCKS.source}`, "g");
const NEVER_AT_REST = /:(hover|active|visited|-moz-|-ms-|-o-)|::(?!before|after)|:first-(line|letter)/;
const PSEUDO_ELEMENT = /::?(before|after)$/;
const IDENTIFIER = String.raw`(?:[\w\u0080-\uffff-]|\\[\da-f]{1,6} ?|\\.)+`;
const CLASS_OR_ID = new RegExp(`[.#]${IDENTIFIER}`, "gi");
const LAST_COMPOUND = /(?:\\[\da-f]{1,6} ?|\\.|[^\s>+~])*$/i;
const UNLAYERED = 999;

/** `needs` is a class or id that the element or an ancestor must have. A block's `unsupported` names a condition
 * that cannot be evaluated here.
 * @typedef {{selector: string, pseudo: string, weight: number, needs: string, block: Block}} Rule
 * @typedef {{selectors: string[], applies: boolean, layer: number, unsupported: string, order: number, lines: string[],
 *   declared?: Declaration[]}} Block
 * @typedef {{name: string, value: string, important: boolean}} Declaration */

/** The rules of one document or shadow root. */
export class RuleIndex {
  /** @param {{css: string, media: string}[]} sheets */
  constructor(sheets) {
    this.styleIndex = emptyStyleIndex();
    /** @type {Map<string, Rule[]>} */
    this.byKey = new Map();
    /** @type {string[]} */
    this.layers = [];
    this.blocks = 0;
    this.imports = false;
    for (const { css, media } of sheets) if (mediaApplies(media)) this.read(css);
  }

  /** @param {string} css */
  read(css) {
    /** @type {Block[]} */
    const open = [{ selectors: [], applies: true, layer: UNLAYERED, unsupported: "", order: 0, lines: [] }];
    let held = "";
    let from = 0;
    let isSpoilt = false;
    for (const { 0: token, index } of css.matchAll(CSS_TOKENS)) {
      const isComment = token.startsWith("/*");
      if (token.length > 1 && !isComment) continue;
      held += css.slice(from, index);
      from = index + token.length;
      if (isComment) continue;
      const piece = held.replace(/^\s*(<!--|-->)/, "").trim();
      const block = open[open.length - 1];
      held = "";
      if (token === "{") open.push(this.blockAfter(piece, isSpoilt ? { ...block, applies: false } : block));
      else if (piece.startsWith("@")) this.statement(piece);
      else if (piece && block.applies) block.lines.push(piece);
      // Between rules a semicolon ends nothing: it spoils the selector that it stands in.
      isSpoilt = token === ";" && !block.selectors.length && !piece.startsWith("@");
      if (token === "}" && open.length > 1) this.add(/** @type {Block} */ (open.pop()));
    }
  }

  /** @param {string} text */
  statement(text) {
    if (text.startsWith("@layer")) for (const name of text.slice(6).split(",")) this.layerNamed(name.trim());
    // Font services are imported all over the web, and hide nothing.
    this.imports ||= text.startsWith("@import") && !/font|typekit|\sprint$/i.test(text);
  }

  /** @param {string} name */
  layerNamed(name) {
    if (!name || !this.layers.includes(name)) this.layers.push(name);
    return Math.min(this.layers.lastIndexOf(name), UNLAYERED - 1);
  }

  /** @param {string} prelude @param {Block} outer @returns {Block} */
  blockAfter(prelude, outer) {
    const { selectors, applies, layer, unsupported } = outer;
    const block = { selectors, applies, layer, unsupported, order: ++this.blocks, lines: [] };
    if (!applies) return block;
    const [, kind, condition] = /^@([\w-]+)\s*([^]*)/.exec(prelude) ?? [];
    if (!kind) {
      const around = selectors.length > 1 ? `:is(${selectors})` : selectors[0];
      /** @param {string} own */
      const nested = (own) => (own.includes("&") ? own.replaceAll("&", around) : `${around} ${own}`);
      block.selectors = around ? splitList(prelude).map(nested) : splitList(prelude);
    } else if (kind === "media" && /calc\(|aspect-ratio/.test(condition)) block.unsupported = "a media query";
    else if (kind === "media") block.applies = mediaApplies(condition);
    else if (kind === "supports") block.applies = isSupported(condition);
    else if (kind === "layer") block.layer = this.layerNamed(condition);
    else if (kind === "container" || kind === "scope") block.unsupported = `@${kind}`;
    else block.applies = false;
    return block;
  }

  /** @param {Block} block */
  add(block) {
    if (!block.lines.length) return;
    for (const whole of block.selectors) {
      if (whole.includes(":hover")) indexRule(this.styleIndex, whole, (property) => declaredIn(block, property));
      const pseudo = PSEUDO_ELEMENT.exec(whole);
      const selector = pseudo ? whole.slice(0, pseudo.index).replace(/^$|[\s>+~]$/, "$&*") : whole;
      const plain = /[[(]/.test(selector) ? withoutBrackets(selector) : selector;
      if (NEVER_AT_REST.test(plain)) continue;
      const last = /** @type {RegExpExecArray} */ (LAST_COMPOUND.exec(plain))[0];
      const key = last.startsWith(":host")
        ? ":host"
        : (last.match(CLASS_OR_ID)?.[0] ?? /^[\w-]+/.exec(last)?.[0].toLowerCase() ?? "*");
      const needs = /[+~]|:host/.test(plain) ? "" : (plain.match(CLASS_OR_ID)?.[0] ?? "");
      const rule = { selector, pseudo: pseudo?.[1] ?? "", weight: -1, needs: unescaped(needs), block };
      if (!this.byKey.get(unescaped(key))?.push(rule)) this.byKey.set(unescaped(key), [rule]);
    }
  }
}

/** @param {Block} block @param {string} property */
function declaredIn({ lines }, property) {
  const line = lines.findLast((each) => each.split(":")[0].trim() === property) ?? "";
  return line.replace(/^[^:]*:|!\s*important/g, "").trim();
}

/** @param {string} selector @returns {string} */
function withoutBrackets(selector) {
  const bare = selector.replace(/(?<!\\)\[(?:"[^"]*"|[^\]])*\]|(?<!\\)\([^()]*\)/g, "");
  return bare === selector ? bare : withoutBrackets(bare);
}

/** @param {string} name */
export const unescaped = (name) =>
  name.includes("\\")
    ? name.replace(/\\(?:([\da-f]{1,5}) ?|(.))/gi, (_, hex, plain) => plain ?? String.fromCodePoint(parseInt(hex, 16)))
    : name;

/** Layer, specificity and order as one number. @param {Rule} rule */
export function weightOf(rule) {
  if (rule.weight >= 0) return rule.weight;
  const counted = rule.selector
    .replace(/\\./g, "x")
    .replace(/\[[^\]]*\]/g, ".a")
    .replace(/:where\((?:[^()]|\([^()]*\))*\)|(?<=:nth-[\w-]+)\([^)]*\)/g, "")
    .replace(/:(?:is|not|has)\(([^,()]*)[^()]*\)/g, " $1");
  const [ids, classes, tags] = [/#/g, /[.:]/g, /(^|[\s>+~])[a-z]/gi].map((kind) => counted.match(kind)?.length ?? 0);
  return (rule.weight = (((rule.block.layer * 64 + ids) * 64 + classes) * 64 + tags) * 2 ** 20 + rule.block.order);
}

/** Evaluates `@supports`, taking Chromium to support everything but other browsers' prefixed properties.
 * @param {string} condition */
const isSupported = (condition) => /^\s*\(?\s*not\b/.test(condition) === /-moz-|-ms-|-webkit-touch/.test(condition);

/** @param {string} queries */
function mediaApplies(queries) {
  return splitList(queries.trim().toLowerCase()).some((query) => {
    const terms = query.replace(/^(only|not)\s+/, "").split(/\s*\band\b\s*/);
    const holds = terms.every((term) => term.split(/\bor\b/).some((one) => featureHolds(one.replace(/[()\s]/g, ""))));
    return holds !== query.startsWith("not ");
  });
}

/** Evaluates one media feature, as for a desktop screen with a mouse. @param {string} feature */
function featureHolds(feature) {
  const [, bound, name, value] = /^(?:-webkit-)?(min-|max-|)(?:device-)?([a-z-]+):(.*)/.exec(feature) ?? [];
  /** @type {Record<string, number>} */
  const sizes = { width: innerWidth, height: innerHeight, "pixel-ratio": 1, resolution: 1 };
  /** @param {string} text */
  const number = (text) =>
    sizes[text] ?? parseFloat(text) * (/em$/.test(text) ? FONT_PX : /dpi/.test(text) ? 1 / 96 : 1);
  if (name in sizes)
    return (bound === "max-" || sizes[name] >= number(value)) && (bound === "min-" || sizes[name] <= number(value));
  if (name === "orientation") return (value === "portrait") === innerHeight >= innerWidth;
  if (name) return /^(hover|fine|light|no-preference|enabled)$/.test(value);
  const steps = feature.split(/([<>]=?)/);
  if (steps.length === 1) return /^(all|screen|hover|any-hover|pointer|color|)$/.test(feature);
  return steps.every((sign, i) => {
    if (i % 2 === 0) return true;
    const excess = (number(steps[i - 1]) - number(steps[i + 1])) * (sign[0] === "<" ? -1 : 1);
    return sign.length > 1 ? excess >= 0 : excess > 0;
  });
}

/** @type {WeakMap<Node, {version: string, index: RuleIndex}>} */
const indexes = new WeakMap();

/** The text of each linked sheet, by its address. @type {Map<string, string>} */
const linkedSheets = new Map();

/** @param {string} address @param {string} css */
export function learnSheet(address, css) {
  linkedSheets.set(address.split("#")[0], css.replace(/^\ufeff/, ""));
  noteChange();
}

/** @param {Element} owner */
const writtenIn = (owner) =>
  (owner instanceof HTMLLinkElement ? linkedSheets.get(owner.href.split("#")[0]) : owner.textContent)?.trim() ?? "";

/** @param {Document | ShadowRoot} root */
export function ruleIndexOf(root) {
  /** @param {CSSStyleSheet | null | undefined} sheet */
  const textOf = (sheet) =>
    !sheet || sheet.disabled ? "" : Array.from(sheet.cssRules, (rule) => rule.cssText).join("");
  const owners = /** @type {HTMLStyleElement[]} */ ([
    ...root.querySelectorAll("style,link[rel~=stylesheet i]:not([rel~=alternate i],[disabled])"),
  ]).filter((owner) => /^(text\/css)?$/i.test(owner.getAttribute("type") ?? "") && !owner.closest("noscript"));
  // A link has no sheet of its own here.
  const sheetOf = new Map(Array.from(document.styleSheets, (sheet) => [sheet.ownerNode, sheet]));
  const sources = [
    ...owners.map((owner) => ({
      // Scripts add rules to an empty element. One with text has more in that than in its object model.
      written: writtenIn(owner),
      sheet: owner.sheet ?? sheetOf.get(owner),
      media: owner.getAttribute("media") ?? "",
    })),
    ...(root.adoptedStyleSheets ?? []).map((sheet) => ({ written: "", sheet, media: "" })),
  ];
  const version =
    innerWidth + sources.map(({ written, sheet, media }) => media + (written.length || sheet?.cssRules.length)).join();
  let known = indexes.get(root);
  if (known?.version !== version) {
    const sheets = sources.map(({ written, sheet, media }) => ({ css: written || textOf(sheet), media }));
    indexes.set(root, (known = { version, index: new RuleIndex(sheets) }));
  }
  return known.index;
}
