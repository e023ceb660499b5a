// Pairing and the handshake with Tabyard on this computer, in which each side proves that it knows the secret.
// browser/engines/user_browser/pairing.py is the other half.

const PROTOCOL = 2;
const HANDSHAKE_MS = 5000;

export const OTHER_VERSION = "This extension and Tabyard are of different versions. Reload it on the extensions page.";

export class HandshakeError extends Error {}

/** @param {ArrayBuffer | Uint8Array} bytes */
const hex = (bytes) => [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} secret @param {string} text */
async function hmac(secret, text) {
  const encode = (/** @type {string} */ each) => new TextEncoder().encode(each);
  const key = await crypto.subtle.importKey("raw", encode(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", key, encode(text)));
}

/** Whether Tabyard is listening there. @param {number} port @param {string} path */
export const isListening = (port, path) =>
  fetch(`http://127.0.0.1:${port}${path}`, { credentials: "omit", signal: AbortSignal.timeout(HANDSHAKE_MS) }).then(
    (answer) => answer.ok,
    () => false,
  );

/** Opens a socket and authenticates both sides. `onAuthenticated` gets it before any further message can arrive.
 * @template T @param {number} port @param {string} path @param {string} secret
 * @param {(socket: WebSocket, key: string) => T} onAuthenticated @returns {Promise<T>} */
export function handshake(port, path, secret, onAuthenticated) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`);
  const nonce = hex(crypto.getRandomValues(new Uint8Array(32)));
  return new Promise((resolve, reject) => {
    const fail = (/** @type {string} */ why) => {
      reject(new HandshakeError(why));
      socket.close();
    };
    const timer = setTimeout(fail, HANDSHAKE_MS, "silence");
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
        resolve(onAuthenticated(socket, key));
      };
    };
  });
}

/** Pairs with Tabyard, and stores the key.
 * @param {string} typed The code as `tabyard pair` printed it, in any case and with any spaces. */
export async function pair(typed) {
  const parts = /^(\d{1,5})-((?:[0-9A-Z]-?){16})$/.exec(typed.toUpperCase().replace(/\s/g, "").replace(/[–—]/g, "-"));
  if (!parts) throw new HandshakeError("That is not a whole code. It looks like 8767-ABCD-EFGH-JKMN-PQRS.");
  const port = Number(parts[1]);
  const letters = parts[2].replace(/-/g, "").replace(/O/g, "0").replace(/[IL]/g, "1");
  const code = [port, ...(letters.match(/.{4}/g) ?? [])].join("-");
  const wrong = new HandshakeError("That code is wrong, used or too old. Run “tabyard pair” again.");
  if (!(await isListening(port, "/pair"))) throw wrong;
  const key = await handshake(port, "/pair", code, (_, key) => key).catch((error) =>
    Promise.reject(error.message === "version" ? new HandshakeError(OTHER_VERSION) : wrong),
  );
  await chrome.storage.local.set({ pairing: { version: 1, port, key } });
}
