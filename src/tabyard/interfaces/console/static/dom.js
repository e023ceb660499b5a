// DOM helpers for the console. They build only elements and text nodes, so no page's text is ever read as markup.

export const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** Creates an element. Children that are false or empty are left out.
 * @param {string} tag @param {object} properties @param {any[]} children */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** @type {WeakMap<Element, {id: string, drawn: string}>} */
const rows = new WeakMap();

/** Fills a list, and leaves alone each row whose item is as it was, so that it keeps the focus and a click.
 * @template {{id: string}} T @param {Element} list @param {T[]} items @param {(item: T) => any[]} draw */
export function fillList(list, items, draw) {
  const present = new Map([...list.children].map((row) => [rows.get(row)?.id, row]));
  const wanted = new Set(items.map((item) => item.id));
  for (const [id, row] of present) if (!wanted.has(String(id))) row.remove();
  items.forEach((item, index) => {
    const row = present.get(item.id) ?? element("li", {});
    const drawn = JSON.stringify(item);
    if (rows.get(row)?.drawn !== drawn) row.replaceChildren(...draw(item).filter(Boolean));
    rows.set(row, { id: item.id, drawn });
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
}

/** Sets an element's text only if it differs, or a screen reader would say it again.
 * @param {string} id @param {string} text */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
