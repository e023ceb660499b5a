// The markup that get_html shows.

import { isPassword } from "./controls.js";
import { queryDeep, rootsUnder } from "./dom.js";
import { elementOf } from "./element_refs.js";

/** Markup with its shadow roots, and without the values of password and hidden fields. @param {number | null} id */
export function htmlOf(id) {
  const element = id === null ? document.documentElement : elementOf(id);
  const shadowRoots = rootsUnder(element).filter((root) => root instanceof ShadowRoot);
  const shell = /** @type {Element} */ (document.implementation.createHTMLDocument().importNode(element, false))
    .outerHTML;
  const close = shell.lastIndexOf("</");
  let html = close < 0 ? shell : shell.slice(0, close) + element.getHTML({ shadowRoots }) + shell.slice(close);
  for (const input of [element, ...queryDeep("input", element)]) {
    if (!input.matches("input[value]") || !(isPassword(input) || input.matches("[type=hidden]"))) continue;
    const masked = /** @type {Element} */ (input.cloneNode());
    masked.setAttribute("value", "••••");
    html = html.replaceAll(input.outerHTML, () => masked.outerHTML);
  }
  return html;
}
