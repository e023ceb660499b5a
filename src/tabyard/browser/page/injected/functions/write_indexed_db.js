// Adds what read_indexed_db.js has read to this origin's IndexedDB. Returns the names of the databases that failed.
async (/** @type {any[]} */ databases) => {
  const VIEWS = /^(DataView|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/;
  /** @param {string} text */
  const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

  /** @param {any} tagged @param {any[]} seen @returns {Promise<any>} */
  async function untagged(tagged, seen) {
    if (!Array.isArray(tagged)) return tagged;
    const [type, ...content] = tagged;
    const [first, second, third, fourth] = content;
    switch (type) {
      case "undefined":
        return undefined;
      case "bigint":
        return BigInt(first);
      case "number":
        return Number(first);
      case "same":
        return seen[first];
      case "Date":
        return new Date(Number(first));
      case "RegExp":
        return new RegExp(first, second);
      case "Error":
        return Object.assign(new Error(second), { name: first });
      case "ArrayBuffer":
        return bytes(first).buffer;
      case "view":
        if (!VIEWS.test(first)) throw new TypeError(first);
        return new /** @type {any} */ (globalThis)[first](bytes(second).buffer);
      case "Blob":
        return new Blob([bytes(first)], { type: second });
      case "File":
        return new File([bytes(first)], third, { type: second, lastModified: fourth });
      case "CryptoKey":
        return crypto.subtle.importKey("jwk", first, second, true, third);
    }
    /** @type {any} */
    const container = type === "Map" ? new Map() : type === "Set" ? new Set() : type === "Array" ? [] : {};
    seen.push(container);
    const items = [];
    for (const item of content) items.push(await untagged(item, seen));
    for (let at = 0; at < items.length; at++) {
      if (type === "Array") container.push(items[at]);
      else if (type === "Set") container.add(items[at]);
      else if (type === "Map") container.set(items[at], items[++at]);
      else Object.defineProperty(container, items[at], { value: items[++at], enumerable: true });
    }
    return container;
  }

  /** @param {any} record @param {string} name */
  function field(record, name) {
    if (`${name}Encoded` in record) throw new TypeError("only Playwright can read this record");
    return `${name}Tagged` in record ? untagged(record[`${name}Tagged`], []) : record[name];
  }

  /** @param {any} saved @returns {Promise<IDBDatabase>} */
  const open = (saved) =>
    new Promise((resolve, reject) => {
      const opening = indexedDB.open(saved.name, saved.version);
      let isGivenUp = false;
      opening.onupgradeneeded = () => {
        if (isGivenUp) return opening.transaction?.abort();
        // Whatever an older version left would not fit the saved one.
        for (const name of [...opening.result.objectStoreNames]) opening.result.deleteObjectStore(name);
        for (const { name, keyPath, keyPathArray, autoIncrement, indexes } of saved.stores) {
          const store = opening.result.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
          for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
        }
      };
      // An open page holds an older version.
      opening.onblocked = () => {
        isGivenUp = true;
        reject(new Error("blocked"));
      };
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = () => reject(opening.error);
    });

  /** @param {any} saved */
  async function write(saved) {
    // Decoded first, since a transaction ends at the first await.
    const rows = [];
    for (const { name, records } of saved.stores)
      for (const record of records) rows.push([name, await field(record, "value"), await field(record, "key")]);
    const database = await open(saved);
    try {
      if (!rows.length) return;
      const transaction = database.transaction([...database.objectStoreNames], "readwrite");
      for (const [name, value, key] of rows) transaction.objectStore(name).put(value, key);
      await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    } finally {
      database.close();
    }
  }

  /** @type {string[]} */
  const refused = [];
  for (const saved of databases) await write(saved).catch(() => refused.push(saved.name));
  return refused;
};
