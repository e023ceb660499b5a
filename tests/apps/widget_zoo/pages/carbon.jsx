import {
  Checkbox,
  CheckboxGroup,
  ComboBox,
  ContentSwitcher,
  DatePicker,
  DatePickerInput,
  Dropdown,
  FilterableMultiSelect,
  FormGroup,
  MultiSelect,
  NumberInput,
  RadioButton,
  RadioButtonGroup,
  Select,
  SelectItem,
  SelectItemGroup,
  Slider,
  Switch,
  TimePicker,
  TimePickerSelect,
  Toggle,
  TreeNode,
  TreeView,
} from "@carbon/react";
import { useState } from "react";
import { mount } from "../form.jsx";
import { CITIES, FRUITS, GROUPS, PLACES, useCities } from "../options.jsx";
import { isoDate, sorted } from "../saved.jsx";

// The compiled CSS takes its fonts from IBM's CDN. The same files come with the package.
const css = await fetch("/modules/@carbon/styles/css/styles.min.css").then((response) => response.text());
const textContent = css.replaceAll("https://1.www.s81c.com/common/carbon/plex/fonts/", "/modules/@ibm/plex/");
document.head.append(Object.assign(document.createElement("style"), { textContent }));

const FREQUENCIES = ["Daily", "Weekly", "Monthly"];
const contains = ({ item, inputValue }) => item.toLowerCase().includes((inputValue ?? "").toLowerCase());

const comboBox = (props, initial) => ({
  initial,
  render: ({ setValue }) => (
    <ComboBox
      id="field"
      initialSelectedItem={initial}
      onChange={({ selectedItem, inputValue }) => setValue(selectedItem ?? (inputValue || null))}
      {...props}
    />
  ),
});
const several = (Widget, props, initial) => ({
  initial,
  toSaved: sorted,
  render: ({ setValue }) => (
    <Widget
      id="field"
      titleText="Fruit"
      items={FRUITS}
      initialSelectedItems={initial}
      onChange={({ selectedItems }) => setValue(selectedItems)}
      {...props}
    />
  ),
});

function Remote({ setValue }) {
  const [typed, setTyped] = useState("");
  return (
    <ComboBox
      id="field"
      titleText="City"
      placeholder="Search"
      items={useCities(typed)}
      onInputChange={setTyped}
      onChange={({ selectedItem }) => setValue(selectedItem)}
    />
  );
}

const nodes = (places, onSelect) =>
  places?.map(({ label, children }) => (
    <TreeNode key={label} id={label} label={label} value={label} onSelect={onSelect}>
      {nodes(children, onSelect)}
    </TreeNode>
  ));

mount(
  {
    dropdown: {
      initial: "Blood orange",
      render: ({ value, setValue }) => (
        <Dropdown
          id="field"
          titleText="Fruit"
          label="Choose an option"
          items={FRUITS}
          selectedItem={value}
          onChange={({ selectedItem }) => setValue(selectedItem)}
        />
      ),
    },
    grouped: {
      initial: "",
      render: ({ value, setValue }) => (
        <Select id="field" labelText="Category" value={value} onChange={(event) => setValue(event.target.value)}>
          <SelectItem value="" text="Choose an option" disabled hidden />
          {Object.entries(GROUPS).map(([group, names]) => (
            <SelectItemGroup key={group} label={group}>
              {names.map((name) => (
                <SelectItem key={name} value={`${group}/${name}`} text={name} />
              ))}
            </SelectItemGroup>
          ))}
        </Select>
      ),
    },
    searchable: comboBox({ titleText: "Fruit", items: FRUITS, shouldFilterItem: contains }, "Plum"),
    remote: { render: Remote },
    custom_value: comboBox({ titleText: "City", items: CITIES, shouldFilterItem: contains, allowCustomValue: true }),
    multiple: several(MultiSelect, { label: "Choose options" }, ["Apple", "Pear"]),
    multiple_searchable: several(FilterableMultiSelect, { placeholder: "Filter" }, ["Apple", "Pear"]),
    tree: {
      render: ({ setValue }) => <TreeView label="Place">{nodes(PLACES, (_, node) => setValue(node.value))}</TreeView>,
    },
    date: {
      toSaved: isoDate,
      render: ({ setValue }) => (
        <DatePicker datePickerType="single" onChange={([date]) => setValue(date)}>
          <DatePickerInput id="field" labelText="Delivery date" placeholder="mm/dd/yyyy" />
        </DatePicker>
      ),
    },
    date_range: {
      toSaved: isoDate,
      render: ({ setValue }) => (
        <FormGroup legendText="Stay">
          <DatePicker datePickerType="range" onChange={(dates) => setValue([...dates])}>
            <DatePickerInput id="start" labelText="Start date" placeholder="mm/dd/yyyy" />
            <DatePickerInput id="end" labelText="End date" placeholder="mm/dd/yyyy" />
          </DatePicker>
        </FormGroup>
      ),
    },
    time: {
      initial: { time: "", half: "AM" },
      toSaved({ time, half }) {
        const [, hour, minute] = time.match(/^(0?[1-9]|1[0-2]):([0-5]\d)$/) ?? [];
        return hour ? `${String((hour % 12) + (half === "PM" ? 12 : 0)).padStart(2, "0")}:${minute}` : null;
      },
      render: ({ value, setValue }) => (
        <TimePicker
          id="field"
          labelText="Opens at"
          value={value.time}
          onChange={(event) => setValue({ ...value, time: event.target.value })}
        >
          <TimePickerSelect
            id="half"
            aria-label="AM or PM"
            value={value.half}
            onChange={(event) => setValue({ ...value, half: event.target.value })}
          >
            <SelectItem value="AM" text="AM" />
            <SelectItem value="PM" text="PM" />
          </TimePickerSelect>
        </TimePicker>
      ),
    },
    slider: {
      initial: 20,
      render: ({ value, setValue }) => (
        <Slider labelText="Volume" min={0} max={100} value={value} onChange={(now) => setValue(now.value)} />
      ),
    },
    range_slider: {
      initial: [100, 200],
      render: ({ value, setValue }) => (
        <Slider
          labelText="Price"
          ariaLabelInput="Lower bound"
          unstable_ariaLabelInputUpper="Upper bound"
          min={0}
          max={500}
          step={10}
          hideTextInput
          value={value[0]}
          unstable_valueUpper={value[1]}
          onChange={(now) => setValue([now.value, now.valueUpper])}
        />
      ),
    },
    number: {
      initial: 1,
      render: ({ value, setValue }) => (
        <NumberInput
          id="field"
          label="Quantity"
          min={1}
          max={50}
          value={value}
          onChange={(_, now) => setValue(now.value)}
        />
      ),
    },
    toggle: {
      initial: false,
      render: ({ value, setValue }) => (
        <Toggle id="field" labelText="Instant delivery" labelA="Off" labelB="On" toggled={value} onToggle={setValue} />
      ),
    },
    radios: {
      initial: "Standard",
      render: ({ value, setValue }) => (
        <RadioButtonGroup legendText="Shipping" name="shipping" valueSelected={value} onChange={setValue}>
          {["Standard", "Express", "Collect"].map((name) => (
            <RadioButton key={name} id={name} labelText={name} value={name} />
          ))}
        </RadioButtonGroup>
      ),
    },
    checkboxes: {
      initial: ["Insurance"],
      toSaved: sorted,
      render: ({ value, setValue }) => (
        <CheckboxGroup legendText="Extras">
          {["Gift wrap", "Insurance", "Tracking"].map((name, i) => (
            <Checkbox
              key={name}
              id={`extra-${i}`}
              labelText={name}
              checked={value.includes(name)}
              onChange={(_, { checked }) =>
                setValue(checked ? [...value, name] : value.filter((other) => other !== name))
              }
            />
          ))}
        </CheckboxGroup>
      ),
    },
    switcher: {
      initial: "Daily",
      render: ({ value, setValue }) => (
        <FormGroup legendText="Frequency">
          <ContentSwitcher selectedIndex={FREQUENCIES.indexOf(value)} onChange={({ name }) => setValue(name)}>
            {FREQUENCIES.map((name) => (
              <Switch key={name} name={name} text={name} />
            ))}
          </ContentSwitcher>
        </FormGroup>
      ),
    },
  },
  { popups: ".cds--list-box--expanded .cds--list-box__menu, .flatpickr-calendar.open" },
);
