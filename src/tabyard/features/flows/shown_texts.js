// The texts that a page shows: each line or cell up to a control, and the name of each control.
() => {
  const texts = [""];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) texts[texts.length - 1] += node.data;
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    const { display } = getComputedStyle(node);
    if (display !== "contents" && !node.checkVisibility({ visibilityProperty: true })) return;
    const isField = node.matches("input,select,textarea,[contenteditable]");
    const isControl = isField || node.matches("button,label,[role=button]");
    const isApart = isControl || node.localName === "br" || !/^(inline|contents)/.test(display);
    if (isApart) texts.push((isControl && node.ariaLabel) || "", "");
    const assigned = node.assignedNodes?.() ?? [];
    if (!isField) (assigned.length ? assigned : (node.shadowRoot ?? node).childNodes).forEach(visit);
    if (isApart) texts.push("");
  };
  visit(document.documentElement);
  // Tabyard reads short blocks that sit side by side as one line.
  const lines = [...document.querySelectorAll("body *")].filter((each) =>
    /flex|grid/.test(getComputedStyle(each).display),
  );
  return [...texts, ...lines.map((each) => each.innerText ?? "")].filter((text) => text.trim());
};
