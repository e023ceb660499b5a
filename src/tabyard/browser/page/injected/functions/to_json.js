// Turns what `evaluate` got into JSON: calls a function, awaits a promise, and describes what JSON cannot hold.
async (/** @type {unknown} */ result) => {
  const value = await (typeof result === "function" ? result() : result);
  /** @type {unknown[]} */
  const path = [];
  /** The list that stands for each Map or Set. @type {Map<unknown, unknown[]>} */
  const lists = new Map();
  /** @this {unknown} @param {string} _ @param {any} item */
  function describe(_, item) {
    if (typeof item === "bigint" || typeof item === "function" || item instanceof Error) return String(item);
    if (item instanceof Node) return `<${item.nodeName.toLowerCase()}>`;
    if (typeof item !== "object" || item === null) return item;
    path.length = path.indexOf(this) + 1;
    if (!Array.isArray(item) && Symbol.iterator in item && !lists.has(item)) lists.set(item, [...item]);
    const plain = lists.get(item) ?? item;
    if (path.includes(plain)) return "(circular)";
    path.push(plain);
    return plain;
  }
  return JSON.stringify(value, describe) ?? "null";
};
