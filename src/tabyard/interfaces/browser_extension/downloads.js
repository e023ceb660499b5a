// Download events for shared tabs. The debugger knows a download's tab, and the downloads list knows its file.

const MATCHED_WITHIN_MS = 60_000;

export class Downloads {
  /** @type {{url: string, frameId: string, at: number}[]} */
  #expected = [];
  /** Downloads that have not been matched to a tab yet. @type {{id: number, urls: string[], at: number}[]} */
  #unclaimed = [];
  /** @type {Map<number, {guid: string, frameId: string, isAnnounced: boolean}>} */
  #ours = new Map();
  #emit;

  /** @param {(method: string, params: object) => void} emit */
  constructor(emit) {
    this.#emit = emit;
  }

  /** @param {string} url @param {string} frameId */
  expect(url, frameId) {
    this.#expected.push({ url, frameId, at: Date.now() });
    this.#match();
  }

  /** @param {chrome.downloads.DownloadItem} item */
  created(item) {
    this.#unclaimed.push({ id: item.id, urls: [item.url, item.finalUrl], at: Date.now() });
    this.#match();
  }

  /** @param {number} id */
  async changed(id) {
    const own = this.#ours.get(id);
    const [item] = own ? await chrome.downloads.search({ id }) : [];
    // It has no name until the browser, or the person, has chosen where it goes.
    if (!own || !item || !this.#ours.has(id) || (!item.filename && item.state === "in_progress")) return;
    const { guid, frameId } = own;
    const suggestedFilename = (item.filename.split(/[\\/]/).pop() ?? "").replace(/ \(\d+\)(?=(\.tar)?(\.\w+)?$)/, "");
    if (!own.isAnnounced) this.#emit("Browser.downloadWillBegin", { guid, frameId, url: item.url, suggestedFilename });
    own.isAnnounced = true;
    const state = { in_progress: "inProgress", complete: "completed", interrupted: "canceled" }[item.state];
    const sizes = { totalBytes: item.totalBytes, receivedBytes: item.bytesReceived };
    this.#emit("Browser.downloadProgress", { guid, state, filePath: item.filename, ...sizes });
    if (item.state !== "in_progress") this.#ours.delete(id);
  }

  /** @param {string} guid */
  async cancel(guid) {
    for (const [id, own] of this.#ours) if (own.guid === guid) await chrome.downloads.cancel(id);
  }

  #match() {
    const isRecent = (/** @type {{at: number}} */ each) => Date.now() - each.at < MATCHED_WITHIN_MS;
    this.#expected = this.#expected.filter(isRecent);
    this.#unclaimed = this.#unclaimed.filter(isRecent).filter(({ id, urls, at }) => {
      // An earlier download of the same address is the person's.
      const fits = this.#expected.filter((each) => urls.includes(each.url) && each.at - at < 1000);
      if (!fits.length) return true;
      this.#expected = this.#expected.filter((each) => !fits.includes(each));
      this.#ours.set(id, { guid: crypto.randomUUID(), frameId: fits[0].frameId, isAnnounced: false });
      this.changed(id);
      return false;
    });
  }
}
