// Writes out an object that the page logged, a few levels deep. It calls no getter, and cuts no string, since a part
// of a secret could not be masked.
(/** @type {unknown} */ logged) => {
  const [MAX_DEPTH, MAX_ITEMS, MAX_STRING] = [4, 30, 2000];
  let valuesLeft = 200;
  /** @type {unknown[]} */
  const path = [];

  /** @template T @param {Iterable<T>} items @param {number} total @param {(item: T) => string} write */
  function listed(items, total, write) {
    const parts = [];
    for (const item of items) {
      if (parts.length >= MAX_ITEMS || valuesLeft <= 0) break;
      parts.push(write(item));
    }
    if (total > parts.length) parts.push(`+${total - parts.length} more`);
    return parts.join(", ");
  }

  /** @param {any} value @returns {string} */
  function contentOf(value) {
    if (Array.isArray(value)) return `[${listed(value, value.length, format)}]`;
    if (value instanceof Set) return `Set {${listed(value, value.size, format)}}`;
    if (value instanceof Map)
      return `Map {${listed(value, value.size, ([key, item]) => `${format(key)}: ${format(item)}`)}}`;
    const keys = Object.keys(value);
    const fields = listed(keys, keys.length, (key) => {
      const property = Object.getOwnPropertyDescriptor(value, key);
      const name = /^[\w$]+$/.test(key) ? key : JSON.stringify(key);
      return `${name}: ${property?.get ? "(getter)" : format(property?.value)}`;
    });
    const className = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
    return className === "Object" ? `{${fields}}` : `${className} {${fields}}`;
  }

  /** @param {any} value @returns {string} */
  function format(value) {
    valuesLeft--;
    if (typeof value === "string")
      return value.length > MAX_STRING ? `(${value.length} characters)` : JSON.stringify(value);
    if (typeof value === "function") return `function ${value.name}`.trim();
    if (typeof value !== "object" || value === null) return String(value);
    if (value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value);
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
    // A worker has no Node.
    if (globalThis.Node && value instanceof Node) return `<${value.nodeName.toLowerCase()}>`;
    if (value === globalThis) return "(global object)";
    if (ArrayBuffer.isView(value)) return `${value.constructor.name} (${value.byteLength} bytes)`;
    if (path.includes(value)) return "(circular)";
    if (path.length >= MAX_DEPTH) return Array.isArray(value) ? "[…]" : "{…}";
    path.push(value);
    const content = contentOf(value);
    path.pop();
    return content;
  }

  return format(logged);
};
