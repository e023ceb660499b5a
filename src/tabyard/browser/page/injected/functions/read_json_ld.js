// Returns the text of the page's JSON-LD blocks. One that does not fit is left out whole, since half would not parse.
(/** @type {number} */ room) =>
  [...document.querySelectorAll('script[type^="application/ld+json" i]')]
    .map((block) => block.textContent ?? "")
    .filter((text) => text.length <= room && (room -= text.length) >= 0);
