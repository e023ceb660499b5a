// Stands in for the pickers of the File System Access API, which the DevTools protocol cannot answer. Opening a file
// goes through a file input's chooser, and saving one is a download. Outside an action the browser's own are left alone.

import { action } from "./causes.js";
import { emit, listen, wrap } from "./channel.js";

const { apply } = Reflect;
/** If the connection is lost during an action, its end is never told, and a person's pickers must work again. */
const MAX_ACTION_MS = 60_000;
const DOWNLOAD_START_MS = 60_000;

let beganAt = 0;
listen("begin", () => (beganAt = performance.now()));

/** Where the browser would refuse a picker, it is left to say so, since the page may then take another way. */
function takesOver() {
  const isActing = action.isRunning && action.number > 0 && performance.now() - beganAt < MAX_ACTION_MS;
  const isOwnFrame = [...location.ancestorOrigins].slice(-1).every((top) => top === origin);
  return isActing && isOwnFrame && navigator.userActivation.isActive;
}

/** @param {Blob} content @param {string} name */
function download(content, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  emit("effect", "saved-file");
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_START_MS);
}

/** A stream with the methods of a `FileSystemWritableFileStream`.
 * @param {Blob} content what it starts with @param {(content: Blob) => void} save */
function writableFile(content, save) {
  let position = 0;
  /** @param {number} size */
  const resized = (size) => new Blob([content.slice(0, size), new Uint8Array(Math.max(size - content.size, 0))]);
  /** @param {any} chunk data, or a command with a `type` */
  function write(chunk) {
    const isCommand = !(chunk instanceof Blob) && ["write", "seek", "truncate"].includes(chunk?.type);
    const command = isCommand ? chunk : { type: "write", data: chunk };
    position = command.position ?? position;
    if (command.type === "truncate") {
      content = resized(command.size);
      position = Math.min(position, command.size);
    } else if (command.type === "write") {
      const data = new Blob([command.data]);
      content = new Blob([resized(position), data, content.slice(position + data.size)]);
      position += data.size;
    }
  }
  const stream = new WritableStream({ write, close: () => save(content) });
  /** @param {unknown} chunk */
  function send(chunk) {
    const writer = stream.getWriter();
    const written = writer.write(chunk);
    writer.releaseLock();
    return written;
  }
  return Object.assign(stream, {
    write: send,
    seek: (/** @type {number} */ to) => send({ type: "seek", position: to }),
    truncate: (/** @type {number} */ size) => send({ type: "truncate", size }),
  });
}

/** An object with the methods of a `FileSystemFileHandle`. What is written to it is downloaded. @param {File} file */
function handleOf(file) {
  const { name, type } = file;
  /** @param {Blob} content */
  function save(content) {
    file = new File([content], name, { type });
    download(content, name);
  }
  const members = {
    kind: "file",
    name,
    getFile: async () => file,
    createWritable: async ({ keepExistingData = false } = {}) =>
      writableFile(keepExistingData ? file : new Blob(), save),
    isSameEntry: async (/** @type {unknown} */ other) => other === handle,
    queryPermission: async () => "granted",
    requestPermission: async () => "granted",
  };
  // They are not enumerable, so that a page can store the handle, as it may a real one.
  const properties = Object.fromEntries(Object.entries(members).map(([key, value]) => [key, { value }]));
  /** @type {object} */
  const handle = Object.create(FileSystemFileHandle.prototype, properties);
  return handle;
}

/** Ends the wait of a picker that was never answered. */
let cancelOpening = () => {};

wrap(window, "showOpenFilePicker", (original, self, args) => {
  cancelOpening();
  if (!takesOver()) return apply(original, self, args);
  const input = document.createElement("input");
  input.type = "file";
  input.multiple = Boolean(args[0]?.multiple);
  return new Promise((resolve, reject) => {
    cancelOpening = () => reject(new DOMException("The user aborted a request.", "AbortError"));
    input.addEventListener("cancel", cancelOpening);
    input.addEventListener("change", () => resolve([...(input.files ?? [])].map(handleOf)));
    input.click();
  });
});

wrap(window, "showSaveFilePicker", (original, self, args) => {
  if (!takesOver()) return apply(original, self, args);
  const { suggestedName, types } = args[0] ?? {};
  const [ending = ""] = Object.values(types?.[0]?.accept ?? {}).flat();
  const name = String(suggestedName || "download");
  return Promise.resolve(handleOf(new File([], name.includes(".") ? name : name + ending)));
});
