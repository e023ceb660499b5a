// The form around each widget. It posts the app's own state, so a test need not believe what Tabyard says.

import { Fragment, useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";

/** Whether a popup is drawn, and is not fading out. */
function isOpen(popup) {
  const { width, height } = popup.getBoundingClientRect();
  const isDrawn = popup.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  return isDrawn && width > 1 && height > 1;
}

function Form({ Widget, initial, toSaved, popups }) {
  const [value, setValue] = useState(initial);
  const [notes, setNotes] = useState("");
  const [isSaved, setSaved] = useState(false);
  const open = useRef([]);
  useEffect(() => {
    // Noted before the press on Save can close them.
    const note = () => (open.current = [...document.querySelectorAll(popups)].filter(isOpen).map((p) => p.className));
    addEventListener("pointerdown", note, true);
  }, []);
  async function save(event) {
    event.preventDefault();
    const body = JSON.stringify({ value: (await toSaved(value)) ?? null, notes, open: open.current });
    await fetch("/save", { method: "POST", body });
    setSaved(true);
  }
  return (
    <form onSubmit={save} style={{ maxWidth: 640, margin: 24, display: "grid", gap: 12 }}>
      <h1>Order</h1>
      <label>
        Reference <input defaultValue="A-17" />
      </label>
      <div>
        <Widget value={value} setValue={setValue} />
      </div>
      <label>
        Notes <input value={notes} onChange={(event) => setNotes(event.target.value)} />
      </label>
      <button type="submit">Save</button>
      {isSaved && <p role="status">Saved</p>}
    </form>
  );
}

/** Shows the widget that the URL names.
 * `widgets` maps names to `{ render({ value, setValue }), initial, toSaved(value) }`.
 * `popups` is CSS for the library's open lists and calendars, and `Provider` is what it wants around an app. */
export function mount(widgets, { popups, Provider = Fragment }) {
  const name = new URLSearchParams(location.search).get("widget");
  const { render, initial = null, toSaved = (value) => value } = widgets[name];
  createRoot(document.getElementById("root")).render(
    <Provider>
      <Form Widget={render} initial={initial} toSaved={toSaved} popups={popups} />
    </Provider>,
  );
}

/** Gives back the items after a trip to the server. */
export const fromServer = (items) =>
  fetch("/echo", { method: "POST", body: JSON.stringify(items) }).then((r) => r.json());
