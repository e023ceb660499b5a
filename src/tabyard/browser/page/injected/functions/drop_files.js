/**
 * Joins pieces into files, and drags them onto an element as from a file manager. Returns whether the page took them.
 * It runs in the page's own world, which alone sees what is added here to a DataTransfer that a script made.
 * @this {Element}
 * @param {{name: string, type: string, modified: number, parts: number}[]} described
 * @param {Blob[]} parts
 */
// @ts-expect-error Only Python calls it.
async function dropFiles(described, ...parts) {
  const files = described.map(
    ({ name, type, modified, parts: count }) =>
      new File(parts.splice(0, count), name, { type, lastModified: modified }),
  );
  const dataTransfer = new DataTransfer();
  for (const file of files) dataTransfer.items.add(file);
  // Many pages cancel every drop, only to keep the browser from opening the file. Those never look at the files.
  let wasRead = false;
  /** @template T @param {T} value */
  const read = (value) => {
    wasRead = true;
    return value;
  };
  const list = dataTransfer.files;
  // Pages ask for a file's entry to tell it from a folder, and skip a file that has none.
  const items = files.map((file) => ({
    kind: "file",
    type: file.type,
    getAsFile: () => read(file),
    getAsString() {},
    webkitGetAsEntry: () => ({
      isFile: true,
      isDirectory: false,
      name: file.name,
      fullPath: `/${file.name}`,
      file: (/** @type {(file: File) => void} */ take) => take(read(file)),
    }),
  }));
  Object.defineProperties(dataTransfer, {
    files: { get: () => read(list) },
    items: { value: items },
    effectAllowed: { value: "all", writable: true },
    dropEffect: { value: "copy", writable: true },
  });

  const box = this.getBoundingClientRect();
  const [clientX, clientY] = [box.left + box.width / 2, box.top + box.height / 2];
  const root = /** @type {Document} */ (this.getRootNode());
  const hitNow = () => root.elementFromPoint(clientX, clientY) ?? this;
  /** Returns whether the page cancelled the event, which is how it accepts. @param {Element} target @param {string} type */
  const fire = (target, type) =>
    !target.dispatchEvent(
      new DragEvent(type, { dataTransfer, clientX, clientY, bubbles: true, cancelable: true, composed: true }),
    );
  const rendered = () => new Promise((resolve) => setTimeout(resolve));

  let target = hitNow();
  fire(target, "dragenter");
  fire(target, "dragover");
  await rendered();
  // A page may lay a drop area over itself once files are dragged in.
  if (hitNow() !== target) fire((target = hitNow()), "dragenter");
  const isAccepted = fire(target, "dragover") && dataTransfer.dropEffect !== "none";
  wasRead = false;
  fire(target, isAccepted ? "drop" : "dragleave");
  await rendered();
  return isAccepted && wasRead;
}
