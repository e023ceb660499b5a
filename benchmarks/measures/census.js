// The page's text and visible controls, by the browser's own account. Leaves base64 JSON in a global and
// gives its length, so that the caller can fetch it in pieces that no reply cuts or escapes.
(() => {
  const isFixed = (element) => element && (getComputedStyle(element).position === "fixed" || isFixed(element.parentElement));
  const isOnPage = (box, element) =>
    box.right + scrollX > 0 && box.bottom + scrollY > 0 && (box.left < innerWidth || !isFixed(element));
  const isVisible = (element) => {
    const box = element.getBoundingClientRect();
    return (
      element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
      !element.closest("[inert]") &&
      box.width > 1 &&
      box.height > 1 &&
      isOnPage(box, element)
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
      ...Array.from(element.querySelectorAll("svg title"), (title) => title.textContent),
    ].filter(Boolean);

  const controls = new Map();
  for (const element of document.querySelectorAll("a[href], button, [role=button], input, select, textarea")) {
    if (!isVisible(element)) continue;
    const address = element.getAttribute("href");
    const key = address && !/^(#?$|javascript:)/.test(address) ? address : element;
    if (!controls.has(key)) controls.set(key, { kind: kindOf(element), names: [] });
    controls.get(key).names.push(...namesOf(element));
  }

  // What innerText has and a person does not see.
  const unseen = Array.from(document.querySelectorAll("select:not([size], [multiple]) option:not(:checked)"))
    .filter((option) => option.closest("select").checkVisibility())
    .map((option) => option.text);
  const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = nodes.nextNode()); ) {
    const range = new Range();
    range.selectNodeContents(node);
    const isDrawn = node.data.trim() && range.getClientRects().length && node.parentElement.checkVisibility({ visibilityProperty: true });
    const box = range.getBoundingClientRect();
    if (isDrawn && (!box.height || !isOnPage(box, node.parentElement))) unseen.push(node.data);
  }
  const json = JSON.stringify({ text: document.body.innerText, unseen: unseen.join(" "), controls: [...controls.values()] });
  const bytes = new TextEncoder().encode(json);
  globalThis.benchmarkCensus = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return globalThis.benchmarkCensus.length;
})()
