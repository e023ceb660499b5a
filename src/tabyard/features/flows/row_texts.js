// For each element, the texts of its row or card, as [column, text]. The column is empty outside tables.
(elements) => {
  const tidy = (text) => text.replace(/\s+/g, " ").trim();
  const textsIn = (box) => {
    const texts = [];
    const nodes = document.createTreeWalker(box, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
    for (let node; (node = nodes.nextNode());) {
      const item = (node.parentElement ?? box).closest("li");
      // An item of a nested list is another row.
      if (!box.matches("li") || (item === box && !node.matches?.("ul,ol,li")))
        texts.push(tidy(node.data ?? node.alt ?? (node.type === "text" ? node.value : node.textContent)));
    }
    const loose = [...box.childNodes].filter((node) => !node.matches?.("a,button,ul,ol,input,select"));
    return [...texts, tidy(loose.map((node) => node.textContent).join(" "))].filter((text) =>
      /[\p{L}\p{N}]/u.test(text),
    );
  };
  return elements.map((element) => {
    const row = element.closest("tr,[role=row]");
    if (row) {
      const cellsOf = (each) => [...each.querySelectorAll("th,td,[role$=cell],[role$=header]")];
      const first = row.closest("table,[role$=grid],[role=table]")?.querySelector("tr,[role=row]");
      const headers = first && first !== row ? cellsOf(first).map((cell) => tidy(cell.textContent)) : [];
      const names = (n) => [`Column ${n + 1}`, headers[n] ?? ""];
      return cellsOf(row).flatMap((cell, n) => names(n).flatMap((name) => textsIn(cell).map((text) => [name, text])));
    }
    const own = tidy(element.textContent);
    let texts = [];
    for (let box = element.parentElement, level = 0; box && level < 7; box = box.parentElement, level++) {
      const isItem = box.matches("li,article,[role=listitem]");
      if (!isItem && elements.some((other) => other !== element && box.contains(other))) break;
      texts = textsIn(box).filter((text) => text !== own);
      if (texts.length && (isItem || elements.length === 1 || box.querySelector("h1,h2,h3,h4,h5,h6"))) break;
    }
    const before = tidy(element.previousSibling?.textContent ?? "");
    return (texts.length ? texts : [before]).map((text) => ["", text]);
  });
};
