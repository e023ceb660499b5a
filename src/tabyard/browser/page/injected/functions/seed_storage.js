// Fills a new page's local or session storage with saved items.
(
  /** @type {string} */ wanted,
  /** @type {[string, string][]} */ items,
  /** @type {boolean} */ isLocal,
  /** @type {boolean} */ overwrites,
) => {
  if (origin === wanted && top === self && (isLocal || overwrites || !sessionStorage.length)) {
    for (const [key, value] of items) (isLocal ? localStorage : sessionStorage).setItem(key, value);
  }
};
