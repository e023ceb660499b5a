// Keys such as "getItem" hide behind the methods of a Storage object, so it is read by position.
origin.startsWith("http") &&
  JSON.stringify([
    origin,
    ...[localStorage, sessionStorage].map((storage) =>
      Array.from({ length: storage.length }, (_, i) => [storage.key(i), storage.getItem(storage.key(i) ?? "")]),
    ),
  ]);
