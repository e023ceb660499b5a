import * as monaco from "monaco-editor/editor/editor.api.js";
import { useEffect, useRef } from "react";
import { mount } from "../form.jsx";

const initial = Array.from({ length: 200 }, (_, n) => `const limit${n} = "step ${n} of the plan";`).join("\n");

function Editor({ value, setValue }) {
  const holder = useRef();
  useEffect(() => {
    const editor = monaco.editor.create(holder.current, { value, ariaLabel: "Script" });
    editor.onDidChangeModelContent(() => setValue(editor.getValue()));
  }, []);
  return <div ref={holder} style={{ height: 300, width: 620 }} />;
}

const changedLines = (text) => text.split("\n").filter((line) => !initial.split("\n").includes(line));

mount({ editor: { initial, render: Editor, toSaved: changedLines } }, { popups: ".suggest-widget.visible" });
