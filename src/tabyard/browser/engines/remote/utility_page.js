// The jobs that utility_page.py runs in a remote browser's blank page, to probe its features and reach its downloads.
(/** @type {string} */ job, /** @type {string} */ name) => {
  /** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {object} properties */
  const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
  /** @type {Record<string, () => unknown>} */
  const jobs = {
    runs: () => true,
    laysOut() {
      const box = add("div", { innerHTML: '<p style="margin: 0 0 0 50%; height: 20px"></p>' });
      box.style.cssText = "position: fixed; left: 10px; top: 10px; width: 80px";
      return (
        box.children[0].getBoundingClientRect().left === 50 && document.elementFromPoint(60, 20) === box.firstChild
      );
    },
    takesFiles() {
      const chosen = new DataTransfer();
      chosen.items.add(new File(["x"], "x"));
      return add("input", { type: "file", files: chosen.files }).files?.length === 1;
    },
    focusEditor: () => add("div", { contentEditable: "true", id: "editor" }).focus(),
    wasEdited: () => document.getElementById("editor")?.textContent === "x",
    hasTouch: () => navigator.maxTouchPoints > 0,
    listening: () => add("div", { onclick() {} }),
    asks: () => prompt("") === "x",
    opensPopup: () => Boolean(open("about:blank")),
    blob: () => new Blob(["x"]),
    fileInput: () => add("input", { type: "file" }),
    chosenFile: () => document.querySelector("input")?.files?.[0],
    saveEmptyFile() {
      const href = URL.createObjectURL(new Blob([], { type: "application/octet-stream" }));
      add("a", { href, download: name }).click();
    },
  };
  return jobs[job]();
};
