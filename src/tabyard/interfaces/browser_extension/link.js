// Reaches Tabyard on this computer. Each side proves that it knows the secret; pairing.py is the other half.

const PROTOCOL = 2;
const GREETING_MS = 5000;

export const OTHER_VERSION = "This extension and Tabyard are of different versions. Reload it on the extensions page.";

export class LinkError extends Error {}

/** @param {ArrayBuffer | Uint8Array} bytes */
const hex = (bytes) => [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} secret @param {string} text */
async function hmac(secret, text) {
  const encode = (/** @type {string} */ each) => new TextEncoder().encode(each);
  const key = await crypto.subtle.importKey("raw", encode(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", key, encode(text)));
}

/** Whether Tabyard waits there. @param {number} port @param {string} path */
export const knock = (port, path) =>
  fetch(`http://127.0.0.1:${port}${path}`, { credentials: "omit", signal: AbortSignal.timeout(GREETING_MS) }).then(
    (answer) => answer.ok,
    () => false,
  );

/** `onProven` gets the socket before any further message can arrive on it.
 * @template T @param {number} port @param {string} path @param {string} secret
 * @param {(socket: WebSocket, key: string) => T} onProven @returns {Promise<T>} */
export function greet(port, path, secret, onProven) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`);
  const nonce = hex(crypto.getRandomValues(new Uint8Array(32)));
  return new Promise((resolve, reject) => {
    const fail = (/** @type {string} */ why) => {
      reject(new LinkError(why));
      socket.close();
    };
    const timer = setTimeout(fail, GREETING_MS, "silence");
    socket.onclose = ({ reason }) => fail(reason || "refused");
    socket.onopen = () => socket.send(JSON.stringify({ protocol: PROTOCOL, nonce }));
    socket.onmessage = async ({ data }) => {
      socket.onmessage = null;
      const theirs = JSON.parse(data);
      const proof = (/** @type {string} */ role) => hmac(secret, `${role}|${port}|${nonce}|${theirs.nonce}`);
      if (theirs.proof !== (await proof("server"))) return fail("stranger");
      const key = await proof("key");
      socket.send(JSON.stringify({ proof: await proof("extension") }));
      socket.onmessage = () => {
        clearTimeout(timer);
        resolve(onProven(socket, key));
      };
    };
  });
}

/** @param {string} typed As `tabyard pair` printed it, in any case and with any spaces. */
export async function pair(typed) {
  const parts = /^(\d{1,5})-((?:[0-9A-Z]-?){16})$/.exec(typed.toUpperCase().replace(/\s/g, "").replace(/[–—]/g, "-"));
  if (!parts) throw new LinkError("That is not a whole code. It looks like 8767-ABCD-EFGH-JKMN-PQRS.");
  const port = Number(parts[1]);
  const letters = parts[2].replace(/-/g, "").replace(/O/g, "0").replace(/[IL]/g, "1");
  const code = [port, ...(letters.match(/.{4}/g) ?? [])].join("-");
  const wrong = new LinkError("That code is wrong, used or too old. Run “tabyard pair” again.");
  if (!(await knock(port, "/pair"))) throw wrong;
  const key = await greet(port, "/pair", code, (_, key) => key).catch((error) =>
    Promise.reject(error.message === "version" ? new LinkError(OTHER_VERSION) : wrong),
  );
  await chrome.storage.local.set({ pairing: { version: 1, port, key } });
}
