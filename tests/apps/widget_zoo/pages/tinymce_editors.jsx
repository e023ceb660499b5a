// TinyMCE, in a frame and inline. It loads its own theme and skin.

import { useEffect, useRef } from "react";
import { mount } from "../form.jsx";

await new Promise((onload) =>
  document.head.append(
    Object.assign(document.createElement("script"), { src: "/modules/tinymce/tinymce.min.js", onload }),
  ),
);

function useTinyMce(setValue, options) {
  const target = useRef(null);
  useEffect(() => {
    const setup = (editor) => editor.on("init input change", () => setValue(editor.getContent()));
    window.tinymce.init({
      target: target.current,
      license_key: "gpl",
      promotion: false,
      height: 240,
      setup,
      ...options,
    });
  }, []);
  return target;
}

const framed = (content, options) => ({
  render: ({ setValue }) => (
    <>
      <label htmlFor="message">Message</label>
      <textarea id="message" name="message" defaultValue={content} ref={useTinyMce(setValue, options)} />
    </>
  ),
});

mount(
  {
    framed: framed(""),
    filled: framed('<p>Read <a href="/terms">the terms</a> first.</p><p></p><ul><li>One</li></ul>'),
    readonly: framed("<p>Fixed</p>", { readonly: true }),
    inline: {
      render: ({ setValue }) => (
        <>
          <label htmlFor="summary">Summary</label>
          <div
            id="summary"
            ref={useTinyMce(setValue, { inline: true })}
            dangerouslySetInnerHTML={{ __html: "<p>Old summary</p>" }}
          />
        </>
      ),
    },
    second: {
      render: ({ setValue }) => (
        <>
          <label htmlFor="intro">Intro</label>
          <textarea id="intro" ref={useTinyMce(() => {})} />
          <label htmlFor="body">Body</label>
          <textarea id="body" ref={useTinyMce(setValue)} />
        </>
      ),
    },
  },
  { popups: ".tox-menu,.tox-dialog" },
);
