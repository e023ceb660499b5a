import {
  SlCheckbox,
  SlColorPicker,
  SlDivider,
  SlIcon,
  SlInput,
  SlOption,
  SlRadio,
  SlRadioButton,
  SlRadioGroup,
  SlRange,
  SlRating,
  SlSelect,
  SlSwitch,
  SlTree,
  SlTreeItem,
} from "@shoelace-style/shoelace/dist/react";
import "@shoelace-style/shoelace/dist/themes/light.css";
import { setBasePath } from "@shoelace-style/shoelace/dist/utilities/base-path.js";
import { Fragment } from "react";
import { mount } from "../form.jsx";
import { DEPOTS, FRUITS, GROUPS, PLACES } from "../options.jsx";
import { sorted } from "../saved.jsx";

setBasePath("/modules/@shoelace-style/shoelace/dist");

// A colour picker has no `open` attribute, so one is kept for `popups`.
addEventListener("sl-show", ({ target }) => target.toggleAttribute("data-open", true));
addEventListener("sl-hide", ({ target }) => target.toggleAttribute("data-open", false));

// An option's value may not hold a space.
const slug = (name) => name.toLowerCase().replaceAll(" ", "-");
const options = (names, prefix = "") =>
  names.map((name) => (
    <SlOption key={name} value={prefix + slug(name)}>
      {name}
    </SlOption>
  ));
const groups = Object.entries(GROUPS).map(([group, names], i) => (
  <Fragment key={group}>
    {i > 0 && <SlDivider />}
    <small>{group}</small>
    {options(names, `${slug(group)}/`)}
  </Fragment>
));

const field = (label, Widget, props, initial = "", toSaved) => ({
  initial,
  toSaved,
  render: ({ value, setValue }) => (
    <Widget label={label} value={value} onSlInput={(event) => setValue(event.target.value)} {...props} />
  ),
});
// These show no label of their own.
const captioned = (label, widget) => ({
  ...widget,
  render: (state) => (
    <>
      <div style={{ marginBottom: 4 }}>{label}</div>
      {widget.render(state)}
    </>
  ),
});
const ticked = (label, Widget, initial) => ({
  initial,
  render: ({ value, setValue }) => (
    <Widget checked={value} onSlChange={(event) => setValue(event.target.checked)}>
      {label}
    </Widget>
  ),
});
const radios = (label, Radio, names) =>
  field(
    label,
    SlRadioGroup,
    {
      children: names.map((name) => (
        <Radio key={name} value={slug(name)}>
          {name}
        </Radio>
      )),
    },
    slug(names[0]),
  );

const items = (places) =>
  places?.map(({ label, children }) => (
    <SlTreeItem key={label} data-place={label}>
      {label}
      {items(children)}
    </SlTreeItem>
  ));
const tree = (selection) =>
  captioned("Place", {
    initial: [],
    toSaved: sorted,
    render: ({ setValue }) => (
      <SlTree
        aria-label="Place"
        selection={selection}
        onSlSelectionChange={({ detail }) =>
          setValue(detail.selection.filter((item) => item.isLeaf).map((item) => item.dataset.place))
        }
      >
        {items(PLACES)}
      </SlTree>
    ),
  });

mount(
  {
    select: field("Fruit", SlSelect, { children: options(FRUITS) }, "blood-orange"),
    clearable: field("Fruit", SlSelect, { clearable: true, children: options(FRUITS) }, "pear"),
    long: field("Depot", SlSelect, {
      hoist: true,
      placeholder: "Select one",
      children: [<SlIcon key="icon" slot="prefix" name="house" />, ...options(DEPOTS.slice(0, 200))],
    }),
    grouped: field("Category", SlSelect, { children: groups }),
    multiple: field(
      "Fruit",
      SlSelect,
      { multiple: true, clearable: true, children: options(FRUITS) },
      ["apple", "cherry", "pear", "plum"],
      sorted,
    ),
    tree: tree("leaf"),
    tree_checkable: tree("multiple"),
    date: field("Delivery date", SlInput, { type: "date" }),
    date_time: field("Pickup", SlInput, { type: "datetime-local" }),
    time: field("Opens at", SlInput, { type: "time" }, "09:00"),
    slider: field("Volume", SlRange, { min: 0, max: 100 }, 20),
    rating: captioned("Quality", {
      initial: 2,
      render: ({ value, setValue }) => (
        <SlRating label="Quality" precision={0.5} value={value} onSlChange={(event) => setValue(event.target.value)} />
      ),
    }),
    colour: captioned("Brand colour", field("Brand colour", SlColorPicker, {}, "#4a90e2")),
    number: field("Quantity", SlInput, { type: "number", min: 1, max: 50 }, "1"),
    switch: ticked("Instant delivery", SlSwitch, false),
    checkbox: ticked("Send me offers", SlCheckbox, true),
    radios: radios("Shipping", SlRadio, ["Standard", "Express", "Collect"]),
    radio_buttons: radios("Frequency", SlRadioButton, ["Daily", "Weekly", "Monthly"]),
  },
  // The lists are in shadow roots, so their hosts stand for them.
  { popups: "sl-select[open], sl-color-picker[data-open]" },
);
