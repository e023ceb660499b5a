// The page's text and visible controls, by the browser's own account. Leaves base64 JSON in a global and
// gives its length, so that the caller can fetch it in pieces that no reply cuts or escapes.
(() => {
  const isVisible = (element) => {
    const box = element.getBoundingClientRect();
    return (
      element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
      !element.closest("[inert]") &&
      box.width > 1 &&
      box.height > 1 &&
      box.right + scrollX > 0 &&
      box.bottom + scrollY > 0
    );
  };
  const kindOf = (element) => {
    if (element.matches("button, [role=button], input:is([type=submit], [type=button], [type=reset], [type=image])")) {
      return "button";
    }
    return element.matches("a") ? "link" : "field";
  };
  const namesOf = (element) =>
    [
      element.matches("select, textarea") ? "" : (element.innerText ?? element.textContent),
      ...["aria-label", "title", "alt", "placeholder"].map((name) => element.getAttribute(name)),
      kindOf(element) === "button" ? element.getAttribute("value") : "",
      ...Array.from(element.labels ?? [], (label) => label.innerText),
      ...Array.from(element.querySelectorAll("img[alt]"), (image) => image.alt),
    ].filter(Boolean);

  const controls = new Map();
  for (const element of document.querySelectorAll("a[href], button, [role=button], input, select, textarea")) {
    if (!isVisible(element)) continue;
    const address = element.getAttribute("href");
    const key = address && !/^(#?$|javascript:)/.test(address) ? address : element;
    if (!controls.has(key)) controls.set(key, { kind: kindOf(element), names: [] });
    controls.get(key).names.push(...namesOf(element));
  }
  const json = JSON.stringify({ text: document.body.innerText, controls: [...controls.values()] });
  const bytes = new TextEncoder().encode(json);
  globalThis.benchmarkCensus = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return globalThis.benchmarkCensus.length;
})()
