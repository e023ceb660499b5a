// Sends local storage to Python just before the page navigates away. The browser reports a write only after a round
// trip, which a page that leaves at once can outrun.
(/** @type {(storage: Storage) => [string, string][]} */ itemsOf, /** @type {string} */ binding) => {
  const MAX_CHARACTERS = 1_000_000;
  const scope = /** @type {any} */ (globalThis);
  if (top !== self || !origin.startsWith("http")) return;
  scope.navigation?.addEventListener("navigate", (/** @type {any} */ { destination }) => {
    if (destination.sameDocument) return;
    // After the rest of the script that is leaving.
    queueMicrotask(() => {
      const text = JSON.stringify([origin, itemsOf(localStorage)]);
      if (text.length <= MAX_CHARACTERS) scope[binding](text);
    });
  });
};
