// Returns where the document links to, its canonical address, and whether it asks for a password.
// Hidden links count too, since a menu that is folded away may be the only way to a page.
() => {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  /** @param {string} css */
  const queryAll = (css) => roots.flatMap((root) => [...root.querySelectorAll(css)]);

  /** @param {Element} element */
  function addressOf(element) {
    // The property encodes a query as the document does. Frames and SVG links have only the attribute.
    const { href } = /** @type {HTMLAnchorElement} */ (element);
    if (typeof href === "string") return href;
    try {
      return new URL(element.getAttribute("href") ?? element.getAttribute("src") ?? "", document.baseURI).href;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      return "";
    }
  }

  /** Whether a click asks for confirmation, or is sent with another method than GET. @param {Element} element */
  const isAction = (element) =>
    element.getAttributeNames().some((name) => {
      const value = element.getAttribute(name) ?? "";
      if (name.endsWith("method")) return /^(post|put|patch|delete)$/i.test(value);
      return /confirm|-(post|put|patch|delete)$/.test(name) || (name === "onclick" && /confirm/i.test(value));
    });

  /** @param {Element} element */
  const labelsOf = (element) =>
    [
      element.textContent,
      element.getAttribute("aria-label"),
      element.getAttribute("title"),
      element.getAttribute("alt"),
      element.querySelector("img[alt]")?.getAttribute("alt"),
    ].flatMap((text) => text?.trim().slice(0, 200) || []);

  /** @type {Map<string, {labels: Set<string>, is_action: boolean, is_nofollow: boolean}>} */
  const links = new Map();
  for (const element of queryAll("a[href], area[href], frame[src], iframe[src], link[rel~=next][href]")) {
    // A fragment names a place in a page, unless it is an app's route.
    const url = addressOf(element).replace(/^([^#]*)#(?![!/]).*/, "$1");
    if (!/^https?:/.test(url)) continue;
    const link = links.get(url) ?? { labels: new Set(), is_action: false, is_nofollow: false };
    links.set(url, link);
    // A link within this page, such as a button with href="#", says nothing about loading the page.
    if (element.getAttribute("href")?.match(/^#(?![!/])/)) continue;
    for (const label of labelsOf(element)) link.labels.add(label);
    link.is_action ||= isAction(element);
    link.is_nofollow ||= /\bnofollow\b/i.test(element.getAttribute("rel") ?? "");
  }
  const canonical = document.querySelector("link[rel~=canonical][href]");
  const passwords = queryAll("input[type=password]").filter((field) => field.checkVisibility?.() ?? true);
  return {
    links: [...links].map(([url, link]) => ({ url, ...link, labels: [...link.labels] })),
    canonical: canonical ? addressOf(canonical) : "",
    asks_for_password: passwords.length === 1 && passwords[0].getAttribute("autocomplete") !== "new-password",
  };
};
