// Mantine's date, time, slider, rating, number and colour fields.

import {
  ColorInput,
  ColorPicker,
  Input,
  MantineProvider,
  Modal,
  NumberInput,
  RangeSlider,
  Rating,
  Slider,
} from "@mantine/core";
import "@mantine/core/styles.css";
import {
  DateInput,
  DatePicker,
  DatePickerInput,
  DateTimePicker,
  MonthPickerInput,
  TimeInput,
  TimePicker,
} from "@mantine/dates";
import "@mantine/dates/styles.css";
import "dayjs/locale/ru";
import { mount } from "../form.jsx";

const field = (Control, label, props = {}, initial = null) => ({
  render: ({ value, setValue }) => <Control label={label} value={value} onChange={setValue} {...props} />,
  initial,
});
const wrapped =
  (Control) =>
  ({ label, ...props }) => (
    <Input.Wrapper label={label}>
      <Control {...props} />
    </Input.Wrapper>
  );
const NativeTime = ({ onChange, ...props }) => (
  <TimeInput {...props} onChange={(event) => onChange(event.target.value)} />
);
const SWATCHES = ["#2e2e2e", "#fa5252", "#be4bdb", "#228be6", "#40c057", "#fab005"];

const Provider = ({ children }) => (
  <MantineProvider>
    {location.search.endsWith("in_dialog") ? (
      <Modal opened onClose={() => document.body.replaceChildren()}>
        {children}
      </Modal>
    ) : (
      children
    )}
  </MantineProvider>
);

mount(
  {
    typed: field(DateInput, "Delivery"),
    button: field(DatePickerInput, "Delivery", { placeholder: "Pick one" }),
    clearable: field(DatePickerInput, "Delivery", { clearable: true }, "2026-02-03"),
    limited: field(DatePickerInput, "Delivery", { minDate: "2026-01-10", maxDate: "2026-03-20" }, "2026-02-03"),
    russian: field(DatePickerInput, "Delivery", { locale: "ru", valueFormat: "D MMMM YYYY" }),
    modal: field(DatePickerInput, "Delivery", { dropdownType: "modal" }),
    range: field(DatePickerInput, "Delivery", { type: "range" }, ["2026-02-03", "2026-02-09"]),
    range_in_dialog: field(DatePickerInput, "Delivery", { type: "range", numberOfColumns: 2 }, [null, null]),
    month: field(MonthPickerInput, "Delivery"),
    date_time: field(DateTimePicker, "Delivery"),
    date_time_in_dialog: field(DateTimePicker, "Delivery"),
    time: field(TimePicker, "Delivery", { withDropdown: true }, ""),
    twelve_hours: field(TimePicker, "Delivery", { format: "12h" }, "09:15:00"),
    native_time: field(NativeTime, "Delivery", {}, ""),
    inline: field(wrapped(DatePicker), "Delivery"),
    slider: field(wrapped(Slider), "Volume", { min: -1, max: 1, step: 0.01 }, 0),
    slider_range: field(wrapped(RangeSlider), "Price", {}, [60, 80]),
    rating: field(wrapped(Rating), "Quality", { fractions: 2 }, 1),
    number: field(NumberInput, "Budget", { prefix: "$", thousandSeparator: "," }, 5),
    colour: field(ColorInput, "Accent", {}, ""),
    rgb_colour: field(ColorInput, "Accent", { format: "rgb" }, "rgb(1, 2, 3)"),
    listed_colour: field(ColorInput, "Accent", { disallowInput: true, withPicker: false, swatches: SWATCHES }, ""),
    swatches: field(wrapped(ColorPicker), "Accent", { withPicker: false, swatches: SWATCHES }, "#2e2e2e"),
  },
  { popups: ".mantine-Popover-dropdown", Provider },
);
