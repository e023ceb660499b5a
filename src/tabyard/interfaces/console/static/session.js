// The view of the selected session: its live screen, its buttons and its timeline.

import { pauseDecidingButtons } from "./click_guard.js";
import { byId, count, element, fillList, setText } from "./dom.js";
import { forwardInput } from "./input.js";
import { drawOutlines } from "./approval_outlines.js";
import { connect, fetchTrace, viewer } from "./server.js";
import { Timeline } from "./timeline.js";

const NO_STATE = { tabs: [], shown: null, holder: "", takesInput: false, help: "", dialog: null, marks: [] };

export class Session {
  /** Why the server will not show it. */
  refusal = "";
  /** @type {any} */
  #state = NO_STATE;
  #isOver = false;
  #hasFrame = false;
  #wantsControl = false;
  #closed = new AbortController();
  #timeline = new Timeline();
  #socket;

  /** @param {string} id @param {(text: string) => void} showError @param {() => void} onRefusal */
  constructor(id, showError, onRefusal) {
    this.id = id;
    const { signal } = this.#closed;
    const closed = (/** @type {string} */ refusal) => {
      this.#show(NO_STATE);
      this.refusal = refusal;
      if (refusal) onRefusal();
    };
    this.#socket = connect(
      "session",
      { session: id, viewer },
      { message: (message) => this.#onMessage(message), closed },
    );
    const { send } = this.#socket;
    const onClick = (/** @type {string} */ id, /** @type {() => unknown} */ act) =>
      byId(id).addEventListener("click", act, { signal });
    for (const id of ["hand-back", "helped", "decline", "back", "forward", "reload"]) {
      onClick(id, () => send({ type: id.replace("-", "_"), help: this.#state.helpId }));
    }
    onClick("take-over", () => this.takeOver());
    onClick("export", () => this.#export().catch((error) => showError(error.message)));
    onClick("dialog-cancel", () => send({ type: "dialog", accept: false }));
    byId("dialog").onsubmit = (event) => {
      event.preventDefault();
      send({ type: "dialog", accept: true, value: byId("dialog-value").value });
    };
    byId("dialog").onkeydown = (event) => {
      if (event.key === "Escape") send({ type: "dialog", accept: false });
      // A key that is held down opened this dialog, or answered the one before it.
      if (event.key === "Enter" && event.repeat) event.preventDefault();
    };
    setText("name", "");
    setText("about", "");
    forwardInput(() => this.#state.takesInput, send, signal);
    this.#show(NO_STATE);
  }

  /** Fills in the heading. @param {any} row the session's entry in the lists */
  describe(row) {
    if (!row) return;
    const began = new Date(row.began * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = [row.ended ? "Finished" : row.engine, began, count(row.calls, "call"), count(row.tokens, "token")];
    setText("name", row.session);
    setText("about", facts.filter(Boolean).join(" · "));
  }

  takeOver() {
    // Or the console would move on to a newer session.
    location.hash = `session=${this.id}`;
    this.#wantsControl = !this.#state.shown;
    this.#socket.send({ type: "take_over" });
  }

  close() {
    this.#closed.abort();
    this.#socket.close();
  }

  /** @param {any} message */
  #onMessage({ entry, state, frame, over }) {
    if (entry) this.#timeline.put(entry);
    if (frame) this.#paint(frame);
    if (state) this.#show(state);
    if (state?.shown && this.#wantsControl) this.takeOver();
    if (over) {
      this.#isOver = true;
      this.#socket.close();
      this.#show(NO_STATE);
    }
  }

  /** @param {Blob} frame */
  async #paint(frame) {
    try {
      const picture = await createImageBitmap(frame);
      if (this.#closed.signal.aborted) return;
      const screen = /** @type {HTMLCanvasElement} */ (document.getElementById("screen"));
      Object.assign(screen, { width: picture.width, height: picture.height });
      screen.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
      drawOutlines(this.#state.marks);
      if (!this.#hasFrame) {
        this.#hasFrame = true;
        this.#show(this.#state);
      }
    } finally {
      // A hidden console gets no animation frames, and so asks for no pictures.
      requestAnimationFrame(() => this.#socket.send({ type: "drawn" }));
    }
  }

  /** @param {any} state */
  #show(state) {
    const before = this.#state;
    const { tabs, shown, holder, takesInput, help, dialog } = (this.#state = state);
    const isYours = holder === "you";
    const isSeen = Boolean(shown) && this.#hasFrame;
    const visible = {
      stage: !this.#isOver,
      screen: isSeen,
      tabs: tabs.length > 1,
      dialog,
      "take-over": shown && !isYours && !state.watchOnly,
      "hand-back": isYours && !help,
      helped: help && holder !== "other",
      decline: help && holder !== "other",
      "no-files": takesInput && state.wantsFile,
      "dialog-value": dialog?.kind === "prompt",
      "dialog-cancel": dialog?.kind !== "alert",
    };
    for (const [id, isVisible] of Object.entries(visible)) byId(id).hidden = !isVisible;
    for (const id of ["back", "forward", "reload", "keys", "dialog-ok", "dialog-cancel", "dialog-value"]) {
      byId(id).disabled = !takesInput;
    }
    byId("session").classList.toggle("over", this.#isOver);
    byId("stage").classList.toggle("yours", isYours);
    byId("take-over").classList.toggle("primary", !help);
    byId("helped").classList.toggle("primary", isYours);
    const address = (tabs.find((/** @type {any} */ tab) => tab.id === shown) ?? tabs[0])?.url ?? "";
    setText("address", (byId("address").title = address));
    setText("blind", isSeen ? "" : whyNoPicture(state));
    setText("control", whoControls(state));
    setText("dialog-text", dialog?.kind === "beforeunload" ? "Leave this page?" : (dialog?.text ?? ""));
    drawOutlines(isSeen ? state.marks : []);
    const isNewDialog = JSON.stringify(dialog) !== JSON.stringify(before.dialog);
    if (isNewDialog || holder !== before.holder || state.helpId !== before.helpId) pauseDecidingButtons();
    if (dialog && isNewDialog) byId("dialog-value").value = dialog.value;
    if (dialog && takesInput && (isNewDialog || !before.takesInput)) {
      byId(dialog.kind === "prompt" ? "dialog-value" : "dialog-ok").focus();
      if (dialog.kind === "prompt") byId("dialog-value").select();
    }
    if (takesInput && !dialog && (!before.takesInput || before.dialog)) byId("keys").focus({ preventScroll: true });
    const marked = tabs.map((/** @type {any} */ tab) => ({ ...tab, isShown: tab.id === shown }));
    fillList(byId("tabs"), marked, (/** @type {any} */ tab) => {
      const onclick = () => this.#socket.send({ type: "show", tab: tab.id });
      return [element("button", { onclick, ariaCurrent: String(tab.isShown) }, tab.title || tab.url || "New tab")];
    });
  }

  async #export() {
    const href = URL.createObjectURL(await fetchTrace(this.id));
    element("a", { href, download: `tabyard-${this.id}.html` }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
  }
}

/** @param {any} state */
function whyNoPicture({ tabs, shown }) {
  if (shown) return "Waiting for a picture";
  return tabs.length ? "There is no picture: this engine draws none, or the page has crashed." : "No page is open.";
}

/** @param {any} state */
function whoControls({ holder, takesInput, asking, watchOnly }) {
  if (watchOnly) return "A script has control, through the DevTools endpoint. You can only watch.";
  if (takesInput)
    return "You have control, and the agent waits. What you type is not recorded. Shift+Esc frees the keyboard.";
  if (holder === "you" && asking)
    return "The agent waits for an answer to its question above. You get control after that.";
  if (holder === "you") return "The agent is finishing its step.";
  return holder ? "Someone has taken over in another window." : "The agent has control.";
}
