// Monaco as a bundler gives it, with no global through which its model could be reached.

import * as monaco from "monaco-editor/editor/editor.api.js";
import "monaco-editor/features/register.all.js";
import { useEffect, useRef } from "react";
import { mount } from "../form.jsx";

const editor = (value, options) => ({
  initial: value,
  render: function Editor({ setValue }) {
    const box = useRef(null);
    useEffect(() => {
      const made = monaco.editor.create(box.current, { value, ...options });
      made.onDidChangeModelContent(() => setValue(made.getValue()));
    }, []);
    return (
      <>
        <label htmlFor="script">Script</label>
        <div id="script" ref={box} style={{ height: 200 }} />
      </>
    );
  },
});

mount(
  {
    empty: editor(""),
    filled: editor("def f():\n    return 1\n\n".repeat(30)),
    named: editor("select 1", { ariaLabel: "Query", wordWrap: "on" }),
    readonly: editor("fixed = True", { readOnly: true }),
  },
  { popups: ".suggest-widget.visible" },
);
