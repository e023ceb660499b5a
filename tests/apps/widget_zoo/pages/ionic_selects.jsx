import "@ionic/core/css/core.css";
import { defineCustomElements } from "@ionic/core/loader";
import { mount } from "../form.jsx";
import { FRUITS } from "../options.jsx";

defineCustomElements();

const select = (props, initial) => ({
  initial,
  render: ({ value, setValue }) => (
    <ion-select
      label="Fruit"
      placeholder="Choose"
      ref={(element) => {
        if (element) {
          element.value = value;
          element.addEventListener("ionChange", (event) => setValue(event.detail.value));
        }
      }}
      {...props}
    >
      {FRUITS.map((name) => (
        <ion-select-option key={name} value={name}>
          {name}
        </ion-select-option>
      ))}
    </ion-select>
  ),
});

mount(
  {
    alert: select({}, "Plum"),
    popover: select({ interface: "popover" }),
    sheet: select({ interface: "action-sheet" }),
    modal: select({ interface: "modal" }),
    multiple: select({ multiple: true }, ["Apple", "Pear"]),
  },
  { popups: "ion-alert, ion-popover, ion-action-sheet, ion-modal" },
);
