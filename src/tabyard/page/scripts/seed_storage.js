// Gives a restored tab the sessionStorage that its predecessor had.
(/** @type {string} */ wanted, /** @type {[string, string][]} */ items) => {
  if (origin === wanted && top === self && !sessionStorage.length) {
    for (const [key, value] of items) sessionStorage.setItem(key, value);
  }
};
