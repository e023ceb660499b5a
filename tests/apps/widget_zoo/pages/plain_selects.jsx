// Libraries that take over a native field: Choices and Tagify.

import Tagify from "@yaireo/tagify";
import "@yaireo/tagify/dist/tagify.css";
import Choices from "choices.js";
import "choices.js/public/assets/styles/choices.css";
import { useEffect, useRef } from "react";
import { mount } from "../form.jsx";
import { DEPOTS, FRUITS } from "../options.jsx";

const enhanced = (label, html, start, toSaved) => ({
  toSaved,
  render({ setValue }) {
    const box = useRef();
    useEffect(() => {
      box.current.innerHTML = `<label for="field">${label}</label>${html}`;
      setValue(start(box.current.lastElementChild));
    }, []);
    return <div ref={box} />;
  },
});
const options = (names, ...held) =>
  names.map((name) => `<option ${held.includes(name) ? "selected" : ""}>${name}</option>`).join("");
const choices = (label, html, settings) =>
  enhanced(
    label,
    html,
    (field) => new Choices(field, settings),
    (widget) => widget.getValue(true),
  );
const tagify = (held, settings) =>
  enhanced(
    "Tags",
    `<input id="field" value="${held}">`,
    (field) => new Tagify(field, settings),
    (widget) => widget.value.map(({ value }) => value),
  );

mount(
  {
    choices: choices("Fruit", `<select id="field">${options(FRUITS)}</select>`),
    choices_unsearchable: choices("Fruit", `<select id="field">${options(FRUITS, "Plum")}</select>`, {
      searchEnabled: false,
    }),
    choices_long: choices("Depot", `<select id="field">${options(DEPOTS.slice(0, 300))}</select>`, {
      renderChoiceLimit: 10,
    }),
    choices_multiple: choices("Fruit", `<select id="field" multiple>${options(FRUITS, "Apple", "Pear")}</select>`, {
      removeItemButton: true,
    }),
    choices_no_buttons: choices("Fruit", `<select id="field" multiple>${options(FRUITS, "Apple", "Pear")}</select>`),
    choices_tags: choices("Tags", '<input id="field" value="old,canary">', { removeItemButton: true }),
    tagify: tagify("old,canary"),
    tagify_listed: tagify("Pear", { whitelist: FRUITS, enforceWhitelist: true, dropdown: { enabled: 0 } }),
    tagify_select: tagify("Pear", { whitelist: FRUITS, enforceWhitelist: true, mode: "select" }),
  },
  { popups: ".choices__list--dropdown.is-active, .tagify__dropdown" },
);
