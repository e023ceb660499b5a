// The sessions that the person has taken over, and keeps control of while they look at another one.

import { connect, viewer } from "./server.js";

/** The server hands a session back once no socket of its holder is left, so each has one here.
 * @type {Map<string, {socket: ReturnType<typeof connect>, isYours: boolean}>} */
const holds = new Map();

/** @param {string[]} ids the sessions that someone has taken over, and that are not shown @param {() => void} onChange */
export function holdSessions(ids, onChange) {
  for (const [id, { socket }] of holds) {
    if (ids.includes(id)) continue;
    socket.close();
    holds.delete(id);
  }
  for (const id of ids.filter((id) => !holds.has(id))) {
    const message = (/** @type {any} */ { state }) => {
      if (!state) return;
      hold.isYours = state.holder === "you";
      onChange();
    };
    const hold = { socket: connect("session", { session: id, viewer }, { message, closed() {} }), isYours: false };
    holds.set(id, hold);
  }
}

/** @param {string} id */
export const isHeldByYou = (id) => Boolean(holds.get(id)?.isYours);
