import { FormLabel, Stack } from "@mui/material";
import { basicSetup, EditorView as CodeView } from "codemirror";
import { baseKeymap, toggleMark } from "prosemirror-commands";
import { history, redo, undo } from "prosemirror-history";
import { keymap } from "prosemirror-keymap";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView as ProseView } from "prosemirror-view";
import { useEffect, useRef } from "react";

// Both start with text, so that a test can tell replacing from appending.
export const INITIAL_CODE = "// Write your script here";
export const INITIAL_NOTES = "No notes yet.";

// Both report their own document, not the DOM: text that only looks typed is not saved.
export function Editors({ update }) {
  return (
    <Stack spacing={1}>
      <FormLabel id="code-label">Script</FormLabel>
      <Mounted create={(parent) => codeEditor(parent, (code) => update({ code }))} />
      <FormLabel id="notes-label">Notes</FormLabel>
      <Mounted create={(parent) => proseEditor(parent, (notes) => update({ notes }))} />
    </Stack>
  );
}

function Mounted({ create }) {
  const parent = useRef(null);
  useEffect(() => {
    const view = create(parent.current);
    return () => view.destroy();
  }, []);
  return <div ref={parent} />;
}

function codeEditor(parent, onChange) {
  return new CodeView({
    parent,
    doc: INITIAL_CODE,
    extensions: [
      basicSetup,
      CodeView.contentAttributes.of({ "aria-labelledby": "code-label" }),
      CodeView.updateListener.of((change) => change.docChanged && onChange(change.state.doc.toString())),
    ],
  });
}

function proseEditor(parent, onChange) {
  const keys = { ...baseKeymap, "Mod-z": undo, "Mod-y": redo, "Mod-b": toggleMark(schema.marks.strong) };
  const view = new ProseView(parent, {
    state: EditorState.create({
      doc: schema.node("doc", null, schema.node("paragraph", null, schema.text(INITIAL_NOTES))),
      plugins: [history(), keymap(keys)],
    }),
    attributes: { role: "textbox", "aria-multiline": "true", "aria-labelledby": "notes-label" },
    dispatchTransaction(transaction) {
      view.updateState(view.state.apply(transaction));
      const { doc } = view.state;
      if (transaction.docChanged) onChange(doc.textBetween(0, doc.content.size, "\n", "\n"));
    },
  });
  return view;
}
