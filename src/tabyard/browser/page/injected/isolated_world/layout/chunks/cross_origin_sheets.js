// Copies of the style sheets from other origins. No script can read or change those, but the debugger gives their text.

const IMPORT = /@import\s*(?:url\(\s*)?(?:"([^"]*)"|'([^']*)'|([^)\s;]+))/gi;

/** By address. Null while the text is wanted, and if it could not be had.
 * @type {Map<string, {sheet: CSSStyleSheet, length: number, imports: string[]} | null>} */
const copies = new Map();
/** @type {string[]} */
let unasked = [];

/** The copies of a sheet and of those that it imports. Null if one is missing, which Python is then asked for.
 * @param {string} address */
export function copiesOf(address) {
  const found = [];
  const addresses = new Set([address]);
  for (const each of addresses) {
    if (!copies.has(each)) {
      copies.set(each, null);
      unasked.push(each);
    }
    const copy = copies.get(each);
    if (!copy) return null;
    found.push(copy);
    for (const imported of copy.imports) addresses.add(imported);
  }
  return found;
}

export const wantsSheets = () => unasked.length > 0;

/** The addresses of the sheets whose text is wanted. Each is given once. */
export function takeWantedSheets() {
  const wanted = unasked;
  unasked = [];
  return wanted;
}

/** @param {string} address @param {string} css */
export function learnSheet(address, css) {
  const sheet = new CSSStyleSheet();
  // A sheet that a script makes cannot import, and would warn of it in the page's console.
  sheet.replaceSync(css.replace(IMPORT, "@imported"));
  const imports = [...css.matchAll(IMPORT)].flatMap(
    ([, double, single, bare]) => URL.parse(double ?? single ?? bare, address)?.href ?? [],
  );
  copies.set(address, { sheet, length: css.length, imports });
  copiesOf(address);
}
