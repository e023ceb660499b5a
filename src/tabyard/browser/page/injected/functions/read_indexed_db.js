// Reads this origin's IndexedDB databases as JSON. A record that JSON cannot hold is tagged, as [type, ...content].
// A database in `known` at the same version is only named. One that is too large, or that holds a key which the browser
// will not export, is named with a `problem`: a part of a database could mislead its app.
async (/** @type {[string, number][]} */ known, /** @type {number} */ room) => {
  class Unsaved extends Error {}
  const BATCH = 200;

  /** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
  const answer = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });

  /** @param {Uint8Array} bytes */
  function base64(bytes) {
    if (bytes.length > room) throw new Unsaved("is too large");
    let text = "";
    for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
    return btoa(text);
  }

  /** @param {any} value @param {Set<object>} seen @returns {boolean} */
  function isPlain(value, seen) {
    if (value === null || typeof value === "string" || typeof value === "boolean") return true;
    if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
    if (typeof value !== "object" || seen.has(value)) return false;
    seen.add(value);
    if (Array.isArray(value)) return Array.from(value).every((item) => isPlain(item, seen));
    return Object.getPrototypeOf(value) === Object.prototype && Object.values(value).every((v) => isPlain(v, seen));
  }

  /** @param {any} value @param {Map<object, number>} seen containers, numbered in order @returns {Promise<any>} */
  async function tagged(value, seen) {
    if (value === undefined) return ["undefined"];
    if (typeof value === "bigint") return ["bigint", String(value)];
    if (typeof value === "number") return ["number", Object.is(value, -0) ? "-0" : String(value)];
    if (value === null || typeof value !== "object") return value;
    if (seen.has(value)) return ["same", seen.get(value)];
    if (value instanceof Date) return ["Date", String(value.getTime())];
    if (value instanceof RegExp) return ["RegExp", value.source, value.flags];
    if (value instanceof Error) return ["Error", value.name, value.message];
    if (value instanceof ArrayBuffer) return ["ArrayBuffer", base64(new Uint8Array(value))];
    if (ArrayBuffer.isView(value))
      return ["view", value.constructor.name, base64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength))];
    if (value instanceof Blob) {
      if (value.size > room) throw new Unsaved("is too large");
      const content = [base64(new Uint8Array(await value.arrayBuffer())), value.type];
      return value instanceof File ? ["File", ...content, value.name, value.lastModified] : ["Blob", ...content];
    }
    if (globalThis.CryptoKey && value instanceof CryptoKey) {
      if (!value.extractable) throw new Unsaved("holds a key that the browser does not let out");
      return ["CryptoKey", await crypto.subtle.exportKey("jwk", value), value.algorithm, value.usages];
    }
    const type =
      value instanceof Map ? "Map" : value instanceof Set ? "Set" : Array.isArray(value) ? "Array" : "Object";
    if (type === "Object" && Object.getPrototypeOf(value) !== Object.prototype)
      throw new Unsaved("holds an object that cannot be copied");
    seen.set(value, seen.size);
    const items = type === "Object" ? Object.entries(value).flat() : type === "Map" ? [...value].flat() : [...value];
    const result = [type];
    for (const item of items) result.push(await tagged(item, seen));
    return result;
  }

  /** @param {string} name @param {any} value */
  const field = async (name, value) =>
    isPlain(value, new Set()) ? { [name]: value } : { [`${name}Tagged`]: await tagged(value, new Map()) };
  /** @param {string | string[] | null} path */
  const keyPathOf = (path) => (Array.isArray(path) ? { keyPathArray: path } : path === null ? {} : { keyPath: path });

  /** Awaits nothing but requests, so that the transaction stays open. @param {IDBObjectStore} store */
  async function contentOf(store, /** @type {{left: number}} */ budget) {
    const indexes = [...store.indexNames].map((name) => {
      const { keyPath, multiEntry, unique } = store.index(name);
      return { name, ...keyPathOf(keyPath), multiEntry, unique };
    });
    /** @type {[IDBValidKey, any][]} */
    const pairs = [];
    for (let range = null; ;) {
      /** @type {[IDBValidKey[], any[]]} */
      const [keys, values] = await Promise.all([
        answer(store.getAllKeys(range, BATCH)),
        answer(store.getAll(range, BATCH)),
      ]);
      keys.forEach((key, at) => pairs.push([key, values[at]]));
      budget.left -= roughSize(values, new Set());
      if (budget.left < 0) throw new Unsaved("is too large");
      if (keys.length < BATCH) break;
      range = IDBKeyRange.lowerBound(keys.at(-1), true);
    }
    return { name: store.name, autoIncrement: store.autoIncrement, path: store.keyPath, indexes, pairs };
  }

  /** A quick estimate, so that a large database is given up early.
   * @param {any} value @param {Set<object>} seen @returns {number} */
  function roughSize(value, seen) {
    if (typeof value === "string") return value.length;
    if (typeof value !== "object" || value === null || seen.has(value)) return 4;
    seen.add(value);
    if (value instanceof Blob) return value.size;
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.byteLength;
    const items = value instanceof Map || value instanceof Set ? [...value] : Object.values(value);
    return items.reduce((sum, item) => sum + roughSize(item, seen), 4);
  }

  /** @param {string} name */
  async function storesOf(name) {
    const opening = indexedDB.open(name);
    // It was deleted a moment ago, and must not be made again.
    opening.onupgradeneeded = () => opening.transaction?.abort();
    const database = await answer(opening);
    const names = [...database.objectStoreNames];
    const transaction = names.length ? database.transaction(names) : null;
    // It closes when the transaction ends, so the page's own upgrade is never blocked.
    database.close();
    const budget = { left: room };
    const contents = transaction ? names.map((each) => contentOf(transaction.objectStore(each), budget)) : [];
    const stores = [];
    for (const { pairs, path, ...store } of await Promise.all(contents)) {
      const records = [];
      for (const [key, value] of pairs)
        records.push({ ...(path === null ? await field("key", key) : {}), ...(await field("value", value)) });
      stores.push({ ...store, ...keyPathOf(path), records });
    }
    return stores;
  }

  const versions = new Map(known);
  const found = [];
  for (const { name = "", version } of await indexedDB.databases()) {
    if (versions.get(name) === version) {
      found.push({ name, version });
      continue;
    }
    try {
      const stores = await storesOf(name);
      const size = JSON.stringify(stores).length;
      if (size > room) throw new Unsaved("is too large");
      room -= size;
      found.push({ name, version, stores });
    } catch (error) {
      found.push({ name, version, problem: error instanceof Unsaved ? error.message : "could not be read" });
    }
  }
  return JSON.stringify(found);
};
