(passage) => {
  // A passage may run through links and line breaks, so spaces are left out on both sides.
  const wanted = passage.replace(/\s/g, "");
  const places = [];
  let text = "";
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    if (!node.parentElement.checkVisibility()) continue;
    for (const found of node.data.matchAll(/\S/g)) {
      text += found[0];
      places.push([node, found.index]);
    }
  }
  const start = wanted ? text.indexOf(wanted) : -1;
  if (start < 0) return false;
  const [lastNode, lastOffset] = places[start + wanted.length - 1];
  const range = new Range();
  range.setStart(...places[start]);
  range.setEnd(lastNode, lastOffset + 1);
  // This changes no element, so the page's own scripts are not disturbed.
  const style = new CSSStyleSheet();
  style.replaceSync("::highlight(cited) { background: #ffe45c; color: black }");
  if (!CSS.highlights.has("cited")) document.adoptedStyleSheets.push(style);
  CSS.highlights.set("cited", new Highlight(range));
  range.startContainer.parentElement.scrollIntoView({ block: "center" });
  return true;
};
