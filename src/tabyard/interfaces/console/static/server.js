// The console's client for Tabyard's sockets and requests. The access token is kept for this browser tab alone.

const REFUSED = 4401;
const MAX_RECONNECT_DELAY_MS = 2000;

export const viewer = (sessionStorage.viewer ??= crypto.getRandomValues(new BigUint64Array(2)).join("-"));

/** @param {string} path @param {RequestInit} options */
async function request(path, options) {
  const answer = await fetch(path, options).catch(() => {
    throw new Error("Tabyard does not answer. Run `tabyard console` for a new link, or `tabyard trace` for a trace.");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

/** @param {string} link */
export async function signIn(link) {
  const answer = await request("sign-in", { method: "POST", headers: { "Tabyard-Link": link } });
  sessionStorage.pass = await answer.text();
}

/** @param {string} id */
export async function fetchTrace(id) {
  return (await request(`traces/${id}`, { headers: { "Tabyard-Pass": sessionStorage.pass } })).blob();
}

/** A socket that connects again until it is closed or refused.
 * @param {string} path @param {object} hello
 * @param {{message(message: any): void, closed(refusal: string): void}} on */
export function connect(path, hello, on) {
  /** @type {WebSocket} */
  let socket;
  let failures = 0;
  let isWanted = true;
  const send = (/** @type {object} */ message) =>
    socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

  function open() {
    if (!isWanted) return;
    socket = new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
    socket.onopen = () => send({ ...hello, pass: sessionStorage.pass ?? "" });
    socket.onmessage = ({ data }) => {
      failures = 0;
      if (isWanted) on.message(typeof data === "string" ? JSON.parse(data) : { frame: data });
    };
    socket.onclose = ({ code, reason }) => {
      if (isWanted) on.closed(code === REFUSED ? reason : "");
      if (code !== REFUSED) setTimeout(open, Math.min(100 * 2 ** failures++, MAX_RECONNECT_DELAY_MS));
    };
  }

  open();
  return {
    send,
    close() {
      isWanted = false;
      socket.close();
    },
  };
}
