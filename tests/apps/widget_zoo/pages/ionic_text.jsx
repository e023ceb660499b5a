// Ionic's text fields, which are custom elements.

import { initialize } from "@ionic/core/components";
import { defineCustomElement as defineInput } from "@ionic/core/components/ion-input.js";
import { defineCustomElement as defineToggle } from "@ionic/core/components/ion-input-password-toggle.js";
import { defineCustomElement as defineTextarea } from "@ionic/core/components/ion-textarea.js";
import "@ionic/core/css/core.css";
import { mount } from "../form.jsx";

initialize();
for (const define of [defineInput, defineToggle, defineTextarea]) define();

const field = (Tag, props, children) => ({
  render: ({ setValue }) => (
    <Tag onionInput={(event) => setValue(event.detail.value)} {...props}>
      {children}
    </Tag>
  ),
});

mount(
  {
    textarea: field("ion-textarea", { label: "Comment", labelPlacement: "floating", autoGrow: true, value: "Old" }),
    password: field("ion-input", { label: "Passphrase", type: "password" }, <ion-input-password-toggle slot="end" />),
    short: field("ion-input", { label: "Nickname", maxlength: 6, counter: true, clearInput: true, fill: "outline" }),
  },
  { popups: "ion-popover" },
);
