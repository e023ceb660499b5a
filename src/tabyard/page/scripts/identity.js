// Numbers for elements. A number lasts while its element stands for the same thing, and is never given again.

const ROW_CSS = "tr,li,[role=row],[role=listitem]";
const DESTRUCTIVE = /\b(delete|remove|discard|archive|revoke|erase|trash)\b/i;

/** @typedef {{id: number, element: Element, what: string, row: string, repeated: boolean, outdated: boolean, plain: boolean}} Identity */

/** @type {WeakMap<Element, Identity>} */
const identityOf = new WeakMap();
/** @type {Map<number, Identity>} */
const identities = new Map();
let lastId = 0;
/** The target of the action whose reply is being written. @type {Element | null} */
let actedOn = null;

/** @param {string} text */
const withoutNumbers = (text) => text.replace(/\d+/g, "");

/** @param {Element} element @param {string} what @param {string} row @param {boolean} repeated @param {boolean} plain */
function identify(element, what, row, repeated, plain) {
  const old = identityOf.get(element);
  if (old) {
    // A counter that counts its own clicks is still that counter, and the reply shows its new number.
    /** @param {string} a @param {string} b */
    const same = (a, b) => a === b || (element === actedOn && withoutNumbers(a) === withoutNumbers(b));
    if (old.plain === plain && same(old.what, what) && (!(repeated || old.repeated) || same(old.row, row))) {
      Object.assign(old, { what, row, repeated });
      identities.set(old.id, old);
      return old.id;
    }
    old.outdated = true;
  }
  const identity = { id: ++lastId, element, what, row, repeated, outdated: false, plain };
  identityOf.set(element, identity);
  identities.set(identity.id, identity);
  return identity.id;
}

/** @param {Iterable<Known>} everything */
function numberControls(everything) {
  const known = [...everything];
  /** @type {Map<string, number>} */
  const uses = new Map();
  /** @param {Known} entry */
  const what = ({ control }) => `${control.role} ${control.name} ${control.href ?? ""}`;
  for (const entry of known) uses.set(what(entry), (uses.get(what(entry)) ?? 0) + 1);
  /** @type {Map<Element, string>} */
  const rowTexts = new Map();
  for (const entry of known) {
    const { element, control } = entry;
    // Lists reuse their elements, so a "Delete" button is known by its row. A real link is known by where it leads.
    const selfEvident = entry.isRegion || (control.href && !/#$|^javascript:/.test(control.href) && uses.get(what(entry)) === 1);
    const row = selfEvident ? null : rowOf(element, rowTexts);
    const repeated = Boolean(row) && (uses.get(what(entry)) !== 1 || row?.matches(ROW_CSS) || DESTRUCTIVE.test(control.name));
    control.id = identify(element, what(entry), (row && rowTexts.get(row)) || "", repeated, false);
  }
  if (identities.size > 2 * known.length + 1000) {
    for (const [id, { element }] of identities) if (!element.isConnected) identities.delete(id);
  }
}

/** The nearest ancestor with text of its own that says what the control is about.
 * @param {Element} element @param {Map<Element, string>} rowTexts */
function rowOf(element, rowTexts) {
  const listed = element.parentElement?.closest(ROW_CSS);
  let row = listed ?? parentOf(element);
  for (let level = 0; row && row !== document.body && level < 5; row = parentOf(row), level++) {
    if (!rowTexts.has(row)) rowTexts.set(row, leadingText(row));
    if (rowTexts.get(row)) return row;
    if (listed) break;
  }
  return null;
}

/** A row's text up to its first word. What follows, such as a status or a time, may change. @param {Element} row */
function leadingText(row) {
  const nodes = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  let text = "";
  for (let node, seen = 0; seen < 60 && (node = /** @type {Text | null} */ (nodes.nextNode())); seen++) {
    if (!node.data.trim()) continue;
    const holder = node.parentElement?.closest("button,select,textarea,label,script,style,[role=button],[role=combobox],[role=alert],[role=status],[contenteditable]");
    if (holder && row.contains(holder) && !(tagOf(holder) === "label" && row.matches(ROW_CSS))) continue;
    text += tidy(node.data).slice(0, 80) + " ";
    if (/\p{L}/u.test(node.data)) break;
  }
  return text.trim();
}

/** @param {Element} element */
const plainIdentity = (element) => (element.textContent ?? "").slice(0, 200);

/** Any element as a control, so that it can be named in a reply. @param {Element} element @returns {Control} */
function describe(element) {
  const known = currentWalk().known.get(element);
  if (known) return known.control;
  const old = identityOf.get(element);
  const id = old && !old.plain ? old.id : identify(element, plainIdentity(element), "", false, true);
  const role = controlRole(element);
  if (role && isNativeField(element)) return { id, role, name: fieldNames(element, role)[0] ?? "" };
  const text = shorten(shownText(element, isNativeField), 60);
  return { id, role: role ?? (text ? "text" : "element"), name: text || iconHint(element) || tagOf(element) };
}

/** @param {number} id */
function elementOf(id) {
  const element = identities.get(id)?.element;
  if (!element?.isConnected) throw new Fault("gone");
  return element;
}

/** The element behind a number that the agent holds, if it still stands for the same thing. @param {number} id */
function verified(id) {
  currentWalk();
  const element = elementOf(id);
  const identity = /** @type {Identity} */ (identities.get(id));
  if (identity.outdated || (identity.plain && identity.what !== plainIdentity(element))) {
    throw new Fault("changed", { other: describe(element) });
  }
  return element;
}
