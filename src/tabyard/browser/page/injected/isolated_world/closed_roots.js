// Which elements may have a closed shadow root that the HTML declared. Only the debugger can tell, at a price for each.

import { isBoxShown } from "./element_visibility.js";
import { hasMasks } from "./masked_text.js";
import { checkedHosts, hasCheckedHosts, lacksSlots } from "./walk_cache.js";

const SMALL_PAGE = 300;
const SHADOW_HOSTS = /-|^(div|span|section|article|aside|main|nav|header|footer|p|body)$/;

/** @param {string} tag */
export const canBeHost = (tag) => SHADOW_HOSTS.test(tag);

/** Nothing shows that an element with children has a closed root. Asking about each one is affordable once: on a small
 * page, or where a root is known to be. @param {Walk} walk */
export function shouldCheckEveryHost(walk) {
  // The first walk is thrown away if it met a secret.
  const isFirst = walk.serial === 1 || (hasMasks() && !hasCheckedHosts);
  return lacksSlots || (isFirst && isSmallPage());
}

/** @param {Element} element @param {string} tag @param {Visibility} visibility @param {WalkContext} context
 * @param {boolean} checksEveryHost */
export function mayBeHost(element, tag, visibility, context, checksEveryHost) {
  const isCustom = tag.includes("-");
  const hasSign = !element.firstChild || isCustom || element.firstElementChild?.hasAttribute("slot");
  if (!hasSign) return checksEveryHost && canBeHost(tag);
  if ((context.inControl && !isCustom) || !canBeHost(tag)) return false;
  return !checkedHosts.has(element) && isBoxShown(element, visibility);
}

/** Lists an element for Python to ask the debugger about. @param {Walk} walk @param {Element | null} host */
export function suspectHost({ suspects }, host) {
  if (host && !checkedHosts.has(host) && suspects.at(-1) !== host) suspects.push(host);
}

export const isSmallPage = () => document.getElementsByTagName("*").length <= SMALL_PAGE;
