/**
 * Joins pieces into files, and gives them to a file input as its chooser would.
 * @this {HTMLInputElement}
 * @param {{name: string, type: string, modified: number, parts: number}[]} files
 * @param {Blob[]} parts
 */
// @ts-expect-error Only Python calls it.
function setFiles(files, ...parts) {
  const chosen = new DataTransfer();
  for (const { name, type, modified, parts: count } of files) {
    chosen.items.add(new File(parts.splice(0, count), name, { type, lastModified: modified }));
  }
  this.files = chosen.files;
  this.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  this.dispatchEvent(new Event("change", { bubbles: true }));
}
