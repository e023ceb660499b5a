import {
  ColorSwatch,
  Combobox,
  Dropdown,
  Field,
  FluentProvider,
  Option,
  OptionGroup,
  Radio,
  RadioGroup,
  Rating,
  Slider,
  SpinButton,
  SwatchPicker,
  Switch,
  Tag,
  TagPicker,
  TagPickerControl,
  TagPickerGroup,
  TagPickerInput,
  TagPickerList,
  TagPickerOption,
  useComboboxFilter,
  webLightTheme,
} from "@fluentui/react-components";
import { DatePicker } from "@fluentui/react-datepicker-compat";
import { formatDateToTimeString, TimePicker } from "@fluentui/react-timepicker-compat";
import { useState } from "react";
import { mount } from "../form.jsx";
import { CITIES, DEPOTS, FRUITS, GROUPS, useCities } from "../options.jsx";
import { isoDate, isoTime, sorted } from "../saved.jsx";

const SWATCHES = { Red: "#ff1921", Green: "#00b053", "Steel blue": "#336699", Purple: "#712f9e" };

const field = (label, Control, initial, toSaved) => ({
  initial,
  toSaved,
  render: (state) => (
    <Field label={label}>
      <Control {...state} />
    </Field>
  ),
});
const options = (names) => names.map((name) => <Option key={name}>{name}</Option>);
const dropdown =
  (children, props) =>
  ({ value, setValue }) => (
    <Dropdown
      placeholder="Select an option"
      defaultValue={value ?? ""}
      defaultSelectedOptions={value ? [value] : []}
      onOptionSelect={(_, data) => setValue(data.optionValue)}
      {...props}
    >
      {children}
    </Dropdown>
  );
const groups = Object.entries(GROUPS).map(([group, names]) => (
  <OptionGroup key={group} label={group}>
    {names.map((name) => (
      <Option key={name} value={`${group}/${name}`}>
        {name}
      </Option>
    ))}
  </OptionGroup>
));

function Searchable({ value, setValue }) {
  const [typed, setTyped] = useState(value);
  const matches = useComboboxFilter(typed, DEPOTS.slice(0, 300), { noOptionsMessage: "No depots match your search." });
  function select(_, data) {
    setValue(data.optionValue);
    setTyped(data.optionText ?? "");
  }
  return (
    <Combobox
      value={typed}
      selectedOptions={value ? [value] : []}
      onChange={(event) => setTyped(event.target.value)}
      onOptionSelect={select}
    >
      {matches}
    </Combobox>
  );
}

function Remote({ setValue }) {
  const [typed, setTyped] = useState("");
  return (
    <Combobox
      placeholder="Search"
      onChange={(event) => setTyped(event.target.value)}
      onOptionSelect={(_, data) => setValue(data.optionValue)}
    >
      {options(useCities(typed))}
    </Combobox>
  );
}

const Freeform = ({ setValue }) => (
  <Combobox
    freeform
    onChange={(event) => setValue(event.target.value)}
    onOptionSelect={(_, data) => data.optionText && setValue(data.optionText)}
  >
    {options(CITIES)}
  </Combobox>
);

const Multiple = ({ value, setValue }) => (
  <Dropdown
    multiselect
    value={value.join(", ")}
    selectedOptions={value}
    onOptionSelect={(_, data) => setValue(data.selectedOptions)}
  >
    {options(FRUITS)}
  </Dropdown>
);

/** Picks among `offered`, or takes any text when there are none. */
const tagPicker = (offered) =>
  function Tags({ value, setValue }) {
    const [typed, setTyped] = useState("");
    const matches = offered?.filter(
      (name) => !value.includes(name) && name.toLowerCase().includes(typed.toLowerCase()),
    );
    function select(_, data) {
      setValue(data.selectedOptions);
      setTyped("");
    }
    function add(event) {
      if (event.key !== "Enter" || !typed) return;
      event.preventDefault();
      select(event, { selectedOptions: [...new Set([...value, typed])] });
    }
    const control = (
      <TagPickerControl>
        <TagPickerGroup aria-label="Selected">
          {value.map((name) => (
            <Tag key={name} shape="rounded" value={name}>
              {name}
            </Tag>
          ))}
        </TagPickerGroup>
        <TagPickerInput
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={offered ? undefined : add}
        />
      </TagPickerControl>
    );
    if (!offered)
      return (
        <TagPicker noPopover selectedOptions={value} onOptionSelect={select}>
          {control}
        </TagPicker>
      );
    return (
      <TagPicker selectedOptions={value} onOptionSelect={select}>
        {control}
        <TagPickerList>
          {matches.map((name) => (
            <TagPickerOption key={name} value={name}>
              {name}
            </TagPickerOption>
          ))}
        </TagPickerList>
      </TagPicker>
    );
  };

const datePicker =
  (props) =>
  ({ value, setValue }) => (
    <DatePicker placeholder="Select a date..." value={value} onSelectDate={setValue} {...props} />
  );

function Time({ value, setValue }) {
  const [text, setText] = useState("");
  function change(_, { selectedTime }) {
    setValue(selectedTime);
    setText(selectedTime ? formatDateToTimeString(selectedTime) : "");
  }
  return (
    <TimePicker
      selectedTime={value}
      value={text}
      onInput={(event) => setText(event.target.value)}
      onTimeChange={change}
    />
  );
}

const Quantity = ({ value, setValue }) => (
  <SpinButton
    min={1}
    max={50}
    value={value}
    onChange={(_, data) => {
      const number = data.value ?? parseFloat(data.displayValue);
      if (!Number.isNaN(number)) setValue(number);
    }}
  />
);

const Swatches = ({ value, setValue }) => (
  <SwatchPicker selectedValue={value} onSelectionChange={(_, data) => setValue(data.selectedValue)}>
    {Object.entries(SWATCHES).map(([name, colour]) => (
      <ColorSwatch key={name} color={colour} value={colour} aria-label={name} />
    ))}
  </SwatchPicker>
);

const Radios = ({ value, setValue }) => (
  <RadioGroup value={value} onChange={(_, data) => setValue(data.value)}>
    {["Standard", "Express", "Collect"].map((name) => (
      <Radio key={name} value={name} label={name} />
    ))}
  </RadioGroup>
);

mount(
  {
    dropdown: field("Fruit", dropdown(options(FRUITS)), "Blood orange"),
    clearable: field("Fruit", dropdown(options(FRUITS), { clearable: true }), "Pear"),
    grouped: field("Category", dropdown(groups)),
    searchable: field("Depot", Searchable, "Depot 7"),
    remote: field("City", Remote),
    freeform: field("City", Freeform),
    multiple: field("Fruit", Multiple, ["Apple", "Pear"], sorted),
    tag_picker: field("Fruit", tagPicker(FRUITS), ["Apple", "Pear"], sorted),
    tags: field("Tags", tagPicker(), ["old", "canary"], sorted),
    date_read_only: field("Delivery date", datePicker(), new Date(2026, 10, 20), isoDate),
    date_typed: field("Date of birth", datePicker({ allowTextInput: true }), null, isoDate),
    time: field("Opens at", Time, null, isoTime),
    slider: field(
      "Volume",
      ({ value, setValue }) => <Slider value={value} onChange={(_, data) => setValue(data.value)} />,
      20,
    ),
    rating: field(
      "Quality",
      ({ value, setValue }) => <Rating value={value} onChange={(_, data) => setValue(data.value)} />,
      2,
    ),
    swatches: field("Brand colour", Swatches, "#ff1921"),
    number: field("Quantity", Quantity, 1),
    switch: {
      initial: true,
      render: ({ value, setValue }) => (
        <Switch label="Instant delivery" checked={value} onChange={(_, data) => setValue(data.checked)} />
      ),
    },
    radios: field("Shipping", Radios, "Standard"),
  },
  {
    popups: ".fui-Listbox, .fui-DatePicker__popupSurface",
    Provider: ({ children }) => <FluentProvider theme={webLightTheme}>{children}</FluentProvider>,
  },
);
