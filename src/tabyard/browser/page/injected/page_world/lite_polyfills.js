// Polyfills in the page's own world, for what Lightpanda silently gets wrong there.

const { apply } = Reflect;
const { fetch, matchMedia } = window;
const { debug } = console;
const OF_A_DESKTOP = /\(\s*((any-)?(hover:\s*hover|pointer:\s*fine)|prefers-color-scheme:\s*light)\s*\)/g;

// Lightpanda's sendBeacon reports success and sends nothing.
/** @param {string | URL} url @param {BodyInit | null} [body] */
Navigator.prototype.sendBeacon = (url, body) =>
  Boolean(fetch(url, { method: "POST", mode: "no-cors", body }).catch(String));

window.matchMedia = (query) =>
  matchMedia(
    String(query)
      .replace(OF_A_DESKTOP, "(min-width: 0px)")
      .replace(/\(\s*(width|height)\s*([<>])=?/g, (_, side, sign) => `(${sign === ">" ? "min" : "max"}-${side}:`),
  );

// Lightpanda's animations change nothing, so what fades in would stay unseen.
Element.prototype.animate = new Proxy(Element.prototype.animate, {
  apply(original, self, [frames, options]) {
    const opacity = Array.isArray(frames) ? frames.at(-1)?.opacity : [frames?.opacity].flat().at(-1);
    if (/forwards|both/.test(options?.fill) && opacity !== undefined) self.style.opacity = opacity;
    return apply(original, self, [frames, options]);
  },
});

// Of a group's radio buttons that the markup ticks, only the last stays ticked.
addEventListener("DOMContentLoaded", () => {
  const ticked = [...document.querySelectorAll("input")].filter(({ type, checked }) => type === "radio" && checked);
  for (const radio of ticked) radio.checked = true;
});

/** Whether fields follow the form outside any form. A parser gives a form the fields up to its end tag, wherever
 * they are; Lightpanda only those inside it. @param {Element | null} form */
function hasStrayFields(form) {
  let latest = null;
  for (const each of document.querySelectorAll("form,:is(input,select,textarea)[name]:not([form])")) {
    if (each.localName === "form") latest = each;
    else if (latest && latest === form && !each.closest("form")) return true;
  }
  return false;
}

addEventListener(
  "submit",
  ({ submitter }) => {
    if (submitter?.matches("input[type=submit]:not([value])")) submitter.setAttribute("value", "Submit");
  },
  true,
);
addEventListener("submit", (event) => {
  if (event.defaultPrevented || !hasStrayFields(/** @type {Element} */ (event.target))) return;
  event.preventDefault();
  debug("tabyard-misnested");
});
addEventListener("click", (event) => {
  const button = /** @type {Element} */ (event.target).closest?.("[type=submit],button:not([type])");
  const isLoose = button && !event.defaultPrevented && !(/** @type {HTMLButtonElement} */ (button).form);
  if (isLoose && button.closest("table")?.querySelector("form:empty")) debug("tabyard-misnested");
});
