// A parser of CSS selectors, as the browser writes them, that goes only as deep as compounds and their pseudo-classes.

/** `combinator` stands before the compound, and is empty for the first. `plain` is the compound without its `pseudos`.
 * @typedef {{combinator: string, plain: string, pseudos: PseudoClass[]}} Compound
 * @typedef {{name: string, argument: string, text: string}} PseudoClass */

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const ESCAPE = String.raw`\\[\da-f]{1,6} ?|\\.`;
const TOKEN = new RegExp(String.raw`${ESCAPE}|\[(?:${STRING}|\\.|[^\]])*\]|::?[\w-]+|\s*[>+~,]\s*|[\w-]+|.`, "gis");

/** The complex selectors of a list, each as its compounds. Pseudo-elements are left out. @param {string} list */
export function parseSelectors(list) {
  const tokens = list.trim().match(TOKEN) ?? [];
  /** @type {Compound} */
  let compound = { combinator: "", plain: "", pseudos: [] };
  const selectors = [[compound]];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at];
    const sign = token.trim();
    if (/^[>+~,]?$/.test(sign)) {
      compound = { combinator: sign === "," ? "" : sign || " ", plain: "", pseudos: [] };
      if (sign === ",") selectors.push([]);
      selectors[selectors.length - 1].push(compound);
    } else if (token.startsWith(":")) {
      const end = tokens[at + 1] === "(" ? closingOf(tokens, at + 1) : at;
      const [argument, text] = [tokens.slice(at + 2, end).join(""), tokens.slice(at, end + 1).join("")];
      if (!token.startsWith("::")) compound.pseudos.push({ name: token.slice(1), argument, text });
      at = end;
    } else {
      compound.plain += token;
    }
  }
  return selectors;
}

/** @param {string[]} tokens @param {number} opening */
function closingOf(tokens, opening) {
  let depth = 0;
  for (let at = opening; at < tokens.length; at++) {
    if (tokens[at] === "(") depth++;
    else if (tokens[at] === ")" && !--depth) return at;
  }
  return tokens.length;
}

/** Writes compounds as a selector.
 * @param {Compound[]} compounds @param {(pseudo: PseudoClass) => boolean} [isKept] */
export const selectorOf = (compounds, isKept = () => true) =>
  compounds
    .map(({ combinator, plain, pseudos }) => {
      const kept = pseudos.filter(isKept).map(({ text }) => text);
      return combinator + (plain + kept.join("") || "*");
    })
    .join("");
