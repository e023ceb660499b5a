// Ionic's date-time and range components.

import { initialize } from "@ionic/core/components";
import { defineCustomElement as defineButton } from "@ionic/core/components/ion-datetime-button.js";
import { defineCustomElement as defineDatetime } from "@ionic/core/components/ion-datetime.js";
import { defineCustomElement as defineModal } from "@ionic/core/components/ion-modal.js";
import { defineCustomElement as defineRange } from "@ionic/core/components/ion-range.js";
import "@ionic/core/css/core.css";
import { mount } from "../form.jsx";

initialize();
for (const define of [defineButton, defineDatetime, defineModal, defineRange]) define();

const element = (markup, tag, toSaved) => {
  const html = { __html: markup };
  return {
    render: () => <div dangerouslySetInnerHTML={html} />,
    toSaved: () => toSaved(document.querySelector(tag).value),
  };
};
const datetime = (markup, length = 10) =>
  element(`<div>Delivery</div>${markup}`, "ion-datetime", (value) => value?.slice(0, length));
const range = (attributes) => element(`<ion-range ${attributes}></ion-range>`, "ion-range", (value) => value);

mount(
  {
    inline: datetime(`<ion-datetime presentation="date" value="2026-02-03"></ion-datetime>`),
    spanish: datetime(
      `<ion-datetime presentation="date" locale="es-ES" value="2026-02-03" show-default-buttons="true"></ion-datetime>`,
    ),
    date_time: datetime(`<ion-datetime value="2026-02-03T09:15"></ion-datetime>`, 16),
    button: datetime(`<ion-datetime-button datetime="when"></ion-datetime-button>
      <ion-modal keep-contents-mounted="true"><ion-datetime id="when" presentation="date" value="2026-02-03"></ion-datetime></ion-modal>`),
    slider: range(`label="Volume" value="20"`),
    slider_range: range(`aria-label="Price" dual-knobs="true"`),
  },
  { popups: "ion-modal.show-modal" },
);
