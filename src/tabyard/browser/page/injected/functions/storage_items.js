// Lists a Storage object's items. It is read by position, since keys such as "getItem" hide behind its methods.
(/** @type {Storage} */ storage) =>
  Array.from({ length: storage.length }, (_, i) => /** @type {string} */ (storage.key(i))).map((key) => [
    key,
    storage.getItem(key),
  ]);
