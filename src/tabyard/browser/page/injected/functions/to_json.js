// Turns what `evaluate` got into JSON: calls a function, awaits a promise, and describes what JSON cannot hold.
async (/** @type {unknown} */ result) => {
  const value = await (typeof result === "function" ? result() : result);
  /** @type {unknown[]} */
  const path = [];
  /** @this {unknown} @param {string} _ @param {any} item */
  function describe(_, item) {
    if (typeof item === "bigint" || typeof item === "function" || item instanceof Error) return String(item);
    if (item instanceof Node) return `<${item.nodeName.toLowerCase()}>`;
    if (typeof item !== "object" || item === null) return item;
    path.length = path.indexOf(this) + 1;
    if (path.includes(item)) return "(circular)";
    const plain = !Array.isArray(item) && Symbol.iterator in item ? [...item] : item;
    path.push(plain);
    return plain;
  }
  return JSON.stringify(value, describe) ?? "null";
};
