import "@ionic/core/css/core.css";
import { initialize } from "@ionic/core/components";
import { defineCustomElement as checkbox } from "@ionic/core/components/ion-checkbox.js";
import { defineCustomElement as chip } from "@ionic/core/components/ion-chip.js";
import { defineCustomElement as item } from "@ionic/core/components/ion-item.js";
import { defineCustomElement as label } from "@ionic/core/components/ion-label.js";
import { defineCustomElement as listHeader } from "@ionic/core/components/ion-list-header.js";
import { defineCustomElement as radioGroup } from "@ionic/core/components/ion-radio-group.js";
import { defineCustomElement as radio } from "@ionic/core/components/ion-radio.js";
import { defineCustomElement as segmentButton } from "@ionic/core/components/ion-segment-button.js";
import { defineCustomElement as segment } from "@ionic/core/components/ion-segment.js";
import { defineCustomElement as toggle } from "@ionic/core/components/ion-toggle.js";
import { mount } from "../form.jsx";

initialize();
for (const define of [checkbox, chip, item, label, listHeader, radioGroup, radio, segmentButton, segment, toggle])
  define();
document.documentElement.classList.add("ion-ce");

const SIZES = ["Small", "Medium", "Large"];
const toggled = (list, size) => (list.includes(size) ? list.filter((other) => other !== size) : [...list, size]);

mount(
  {
    toggle: {
      initial: false,
      render: ({ value, setValue }) => (
        <ion-item>
          <ion-toggle checked={value} onionChange={(e) => setValue(e.detail.checked)}>
            Gift
          </ion-toggle>
        </ion-item>
      ),
    },
    checkbox: {
      initial: true,
      render: ({ value, setValue }) => (
        <ion-checkbox checked={value} onionChange={(e) => setValue(e.detail.checked)}>
          Gift
        </ion-checkbox>
      ),
    },
    radios: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <ion-radio-group value={value} onionChange={(e) => setValue(e.detail.value)}>
          <ion-list-header>
            <ion-label>Size</ion-label>
          </ion-list-header>
          {SIZES.map((size) => (
            <ion-item key={size}>
              <ion-radio value={size}>{size}</ion-radio>
            </ion-item>
          ))}
        </ion-radio-group>
      ),
    },
    segment: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <>
          <ion-label>Size</ion-label>
          <ion-segment value={value} onionChange={(e) => setValue(e.detail.value)}>
            {SIZES.map((size) => (
              <ion-segment-button key={size} value={size}>
                <ion-label>{size}</ion-label>
              </ion-segment-button>
            ))}
          </ion-segment>
        </>
      ),
    },
    chips: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <>
          <ion-label>Size</ion-label>
          <div>
            {SIZES.map((size) => (
              <ion-chip key={size} outline={!value.includes(size)} onClick={() => setValue(toggled(value, size))}>
                {size}
              </ion-chip>
            ))}
          </div>
        </>
      ),
    },
  },
  { popups: "ion-popover" },
);
