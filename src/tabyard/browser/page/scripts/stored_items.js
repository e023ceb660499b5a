// Keys such as "getItem" hide behind the methods of a Storage object, so it is read by position.
(/** @type {Storage} */ storage) =>
  Array.from({ length: storage.length }, (_, i) => /** @type {string} */ (storage.key(i))).map((key) => [
    key,
    storage.getItem(key),
  ]);
