// An expression that reads the page's origin, local storage and session storage as JSON.
// Items are read by position, since keys such as "getItem" hide behind the methods of a Storage object.
origin.startsWith("http") &&
  JSON.stringify([
    origin,
    ...[localStorage, sessionStorage].map((storage) =>
      Array.from({ length: storage.length }, (_, i) => [storage.key(i), storage.getItem(storage.key(i) ?? "")]),
    ),
  ]);
