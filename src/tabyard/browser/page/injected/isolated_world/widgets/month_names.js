// The names of the months in many languages. A picker's language is often not the one that its page declares.

const LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs sk hu ro tr ru uk bg el id he ar hi th".split(" ");
const WORD = /[\p{L}\p{M}]{3,}/gu;
const STYLES = /** @type {const} */ (["long", "short"]);

/** @type {Map<string, {month: number, style: "long" | "short"}> | undefined} */
let monthsByName;

function pageLanguage() {
  const { lang } = document.documentElement;
  // `Intl` throws for a tag that is malformed.
  return /^[a-z]{2,3}(-[a-z]{2})?$/i.test(lang) ? lang : navigator.language;
}

/** The twelve names. Some languages inflect them beside a day.
 * @param {string} language @param {"long" | "short"} style @param {boolean} besideDay */
function namesIn(language, style, besideDay) {
  const format = new Intl.DateTimeFormat(language, {
    month: style,
    day: besideDay ? "numeric" : undefined,
    calendar: "gregory",
  });
  return Array.from(
    { length: 12 },
    (_, i) => format.formatToParts(new Date(2001, i, 15)).find(({ type }) => type === "month")?.value ?? "",
  );
}

/** @param {string} word */
function lookUp(word) {
  if (!monthsByName) {
    monthsByName = new Map();
    for (const language of [pageLanguage(), ...LANGUAGES])
      for (const style of STYLES)
        for (const [i, name] of [...namesIn(language, style, false), ...namesIn(language, style, true)].entries()) {
          const key = name.toLowerCase().replace(/\.$/, "");
          if (!monthsByName.has(key)) monthsByName.set(key, { month: (i % 12) + 1, style });
        }
    monthsByName.set("mrz", { month: 3, style: "short" });
  }
  return monthsByName.get(word.toLowerCase());
}

/** The months that a text names, from 1 to 12. @param {string} text */
export function monthsIn(text) {
  const numbered = [...text.matchAll(/(?<!\d)(\d\d?) ?[月월]|tháng (\d\d?)/gi)].map((found) =>
    Number(found[1] ?? found[2]),
  );
  return [...numbered, ...(text.match(WORD) ?? []).flatMap((word) => lookUp(word)?.month ?? [])];
}

/** The month whose name is the whole text, or 0. @param {string} text */
export const monthNamed = (text) => (/^([\p{L}\p{M}]+\.?|\d\d? ?[月월])$/u.test(text) && monthsIn(text)[0]) || 0;

/** @param {string} text @param {string} language */
function translated(text, language) {
  return text.replace(WORD, (word) => {
    const found = lookUp(word);
    return found ? namesIn(language, found.style, true)[found.month - 1] : word;
  });
}

/** A date with its month, and its half of the day, in English. @param {string} text */
export function inEnglish(text) {
  const time = String.raw`\s*(\d\d?:\d\d(?::\d\d)?)`;
  return translated(text, "en")
    .replace(new RegExp(`(?:午前|上午|오전)${time}`, "g"), "$1 AM")
    .replace(new RegExp(`(?:午後|下午|오후)${time}`, "g"), "$1 PM")
    .replace(/\b([ap])\. m\./g, "$1m");
}

/** @param {string} text */
export const inPageLanguage = (text) => translated(text, pageLanguage());
