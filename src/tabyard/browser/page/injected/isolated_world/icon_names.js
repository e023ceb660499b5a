// The names of icons: what the page says that an icon stands for, or else a guess from its markup.

import { attributeText, labelText, MAX_HIDDEN_NAME_LENGTH } from "./accessible_names.js";
import { classOf } from "./captions.js";
import { cleanText, hasWords, referencedBy, shadowOf, shorten, tagOf } from "./dom.js";
import { MIN_FONT_PX, MIN_OPACITY } from "./element_visibility.js";
import { maskedContent } from "./masked_text.js";

const MAX_HINT_LENGTH = 24;
const MAX_PARTS_SEARCHED = 6;
const TOOLTIP_ATTRIBUTE =
  /^(?:data-)?(?:\w+-)?(?:(?:mat)?tooltip(?:-content|-text)?|tip|tippy-content|original-title)$|^data-(?:bs-)?title$/;
// The prefixes of icon sets, as in `fa-trash`, `el-icon-delete` and `i-mdi-pencil`.
const ICON_CLASS =
  /^(?:fa|bi|mdi|pi|ri|ti|bx[sl]?|ph|la|uil|ion|lucide|feather|i-[a-z]+|(?:[a-z]+-)*[a-z]*icons?|ico)[-_:]+([a-z][\w-]*)$/;
// Words of such classes that say how an icon is drawn, and not what it shows.
const STYLE_WORDS =
  /^(?:solid|regular|light|thin|duotone|brands|fw|lg|md|sm|xs|xl|\d+x?|small|medium|large|size|default|btn|button|only|left|right|start|end|wrap|wrapper|container|box|inner|outlined?|filled|fill|line|round|rounded|sharp|spin|svg|img|image|font|icons?|ic|link|text|primary|secondary|white|dark|root|holder|no|px|dp)$/;
const ACTION_WORDS =
  /^(?:close|clear|dismiss|delete|destroy|remove|trash|edit|add|plus|minus|star|like|favou?rite|bookmark|pin|share|reply|search|filter|sort|menu|hamburger|more|next|prev|previous|back|play|pause|copy|print|save|download|upload|refresh|undo|redo|settings|help|info|expand|collapse|increase|decrease)$/;

/** Whether an element holds only the word by which an icon font draws an icon. @param {Element} element */
export function isLigature(element) {
  const text = element.firstChild;
  if (!(text instanceof Text) || text.length > 60 || !/^\s*[a-z\d][a-z\d_]+\s*$/.test(text.data)) return false;
  if (element.firstElementChild) return false;
  if (/material-(?:icons|symbols)/.test(classOf(element)) || tagOf(element).endsWith("-icon")) return true;
  // Lists of text fonts often end in a symbol font, so only the first counts.
  return /^[^,]*(?:icon|symbols)/i.test(getComputedStyle(element).fontFamily ?? "");
}

/** The words of the icon fonts in a control. @param {Element} element */
export function ligaturesIn(element) {
  const parts = [element];
  for (const part of parts) {
    if (parts.length > 4 * MAX_PARTS_SEARCHED) break;
    for (let child = part.firstElementChild; child; child = child.nextElementSibling) parts.push(child);
  }
  return parts.filter(isLigature).map((icon) => cleanText(icon.textContent));
}

/** The text of a tooltip that a script would show. @param {Element} element */
function tooltipOf(element) {
  const wrapper = element.parentElement?.childElementCount === 1 ? element.parentElement : null;
  for (const holder of [element, element.firstElementChild, wrapper]) {
    const name = holder?.getAttributeNames().find((each) => TOOLTIP_ATTRIBUTE.test(each));
    const text = holder && name ? attributeText(holder, name) : "";
    if (text && !/^(true|false|top|bottom|left|right)$/.test(text)) return text;
  }
  const root = element.getRootNode();
  // A web component's button is named on its host.
  const host = root instanceof ShadowRoot && root.querySelectorAll("button,a").length === 1 ? root.host : null;
  const ofHost = host && ["aria-label", "label", "title"].map((name) => attributeText(host, name)).find(Boolean);
  const tooltip = referencedBy(element, "aria-describedby").find((other) => other.matches("[role=tooltip]"));
  const ofWrapper = wrapper && !wrapper.textContent?.trim() ? attributeText(wrapper, "title") : "";
  return ofHost || ofWrapper || (tooltip ? (maskedContent(tooltip) ?? tooltip.textContent) : "");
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
      !ligaturesIn(element).length &&
      (tagOf(element) !== "a" || drawsIcon(element)) &&
      (maskedContent(element) ?? element.innerText),
    () => element.querySelector("title")?.textContent,
    () => element.getAttribute("title"),
    () => tooltipOf(element),
    () => generatedText(element),
  ];
  for (const source of sources) {
    const name = cleanText(source() || "");
    if (hasWords(name) && !/^[xX]$/.test(name)) return shorten(name, MAX_HIDDEN_NAME_LENGTH);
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

/** @param {string} identifier */
const wordsOf = (identifier) =>
  cleanText(identifier)
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);

/** An icon's identifier without the words for its style; empty if it has no other. @param {string} identifier */
function meaningOf(identifier) {
  const words = wordsOf(identifier);
  if (words.every((word) => STYLE_WORDS.test(word)) || words.some((word) => /\d.*[a-z].*\d|\d{4}/.test(word)))
    return "";
  // "Left" is a style in `icon-left`, and the meaning in `arrow-left`.
  return words.filter((word) => /^(left|right)$/.test(word) || !STYLE_WORDS.test(word)).join("-");
}

/** The name of an image file, if it is a few words. @param {string} address */
function fileWords(address) {
  const name = /([\w-]+)(?:[.@][\w-]+)*\.(?:svg|png|gif|webp|ico)(?:[?#"]|$)/.exec(address.slice(0, 300))?.[1] ?? "";
  return address.includes("data:") || name.length > MAX_HINT_LENGTH ? "" : meaningOf(name);
}

/** What one element of an icon says that it shows. @param {Element} icon */
function hintOf(icon) {
  const tag = tagOf(icon);
  const testId = /^(\w+)Icon$/.exec(icon.getAttribute("data-testid") ?? "")?.[1];
  if (testId) return testId;
  const stated = [
    "data-icon",
    "data-lucide",
    "data-feather",
    "data-direction",
    "icon",
    ...(tag.endsWith("-icon") ? ["name"] : []),
  ]
    .map((name) => icon.getAttribute(name)?.replace(/.*:/, ""))
    .find(Boolean);
  if (stated) return meaningOf(stated) && stated;
  if (tag === "use") {
    const address = icon.getAttribute("href") ?? icon.getAttribute("xlink:href") ?? "";
    return meaningOf(/#([\w-]+)$/.exec(address)?.[1] ?? "");
  }
  const ofClass = [...icon.classList].map((name) => ICON_CLASS.exec(name)?.[1] ?? "").find(meaningOf);
  // A link's address says more than its picture's file name.
  const isLinked = icon.closest("a[href]:not([href^='#'],[href^='javascript:'])");
  return (
    ofClass || (tag === "img" && !isLinked && icon.clientWidth <= 64 ? fileWords(icon.getAttribute("src") ?? "") : "")
  );
}

/** A guess at what an icon shows, such as "trash" from the class `fa-trash`. @param {Element} element */
export function iconHint(element) {
  const root = element.getRootNode();
  const slotted = root instanceof ShadowRoot && element.querySelector("slot") ? [root.host, ...root.host.children] : [];
  const inside = (shadowOf(element) ?? element).querySelectorAll(":not(path,g,circle,rect,line,slot)");
  const parts = [element, ...slotted, ...[...inside].slice(0, MAX_PARTS_SEARCHED)];
  /** @param {Element} part */
  const actionOf = (part) =>
    ["data-action", "data-testid", "class", "id", "name"]
      .flatMap((name) => (part.getAttribute(name) ?? "").split(" "))
      .filter((token) => !/[:[]/.test(token))
      .flatMap(wordsOf)
      .find((word) => ACTION_WORDS.test(word));
  const isSmall = element.clientWidth <= 80 && element.clientHeight <= 80;
  const hint =
    ligaturesIn(element)[0] ||
    parts.map(hintOf).find(Boolean) ||
    (isSmall || !element.firstChild ? parts.map(actionOf).find(Boolean) : "") ||
    (isSmall ? fileWords(getComputedStyle(element).backgroundImage) : "");
  return cleanText(hint).slice(0, MAX_HINT_LENGTH);
}
