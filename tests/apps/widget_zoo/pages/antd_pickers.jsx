// Ant Design's date, time, slider, rating, number and colour fields.

import {
  Calendar,
  ColorPicker,
  ConfigProvider,
  DatePicker,
  Form,
  InputNumber,
  Modal,
  Rate,
  Slider,
  TimePicker,
} from "antd";
import german from "antd/locale/de_DE";
import japanese from "antd/locale/ja_JP";
import dayjs from "dayjs";
import "dayjs/locale/de";
import "dayjs/locale/ja";
import { mount } from "../form.jsx";

const field =
  (Control, label, props = {}) =>
  ({ value, setValue }) => (
    <Form component={false} layout="vertical">
      <Form.Item label={label} htmlFor="field">
        <Control id="field" value={value} onChange={setValue} {...props} />
      </Form.Item>
    </Form>
  );
const written = (format) => (value) =>
  Array.isArray(value) ? value.map((each) => each?.format(format)) : value?.format(format);
const date = (Control, props, initial, format = "YYYY-MM-DD") => ({
  render: field(Control, "Delivery", props),
  initial,
  toSaved: written(format),
});
const inLocale = (locale) => (props) => (
  <ConfigProvider locale={locale}>
    <DatePicker {...props} />
  </ConfigProvider>
);
const oldRange = [dayjs("2026-02-03"), dayjs("2026-02-09")];
const isWeekend = (day) => [0, 6].includes(day.day());
const toHex = (colour) => colour?.toHexString?.() ?? colour;

const Provider = ({ children }) =>
  location.search.endsWith("in_dialog") ? (
    <Modal open footer={null} onCancel={() => document.body.replaceChildren()}>
      {children}
    </Modal>
  ) : (
    children
  );

mount(
  {
    date: date(DatePicker),
    held: date(DatePicker, { format: "DD/MM/YYYY" }, dayjs("2026-02-03")),
    read_only: date(DatePicker, { inputReadOnly: true }),
    weekdays: date(DatePicker, { disabledDate: isWeekend }),
    confirmed: date(DatePicker, { needConfirm: true }),
    german: date(inLocale(german), { format: "D. MMMM YYYY" }),
    japanese: date(inLocale(japanese), { inputReadOnly: true }),
    date_in_dialog: date(DatePicker),
    month: date(DatePicker, { picker: "month" }, null, "YYYY-MM"),
    date_time: date(DatePicker, { showTime: true }, null, "YYYY-MM-DDTHH:mm"),
    time: date(TimePicker, { format: "HH:mm" }, null, "HH:mm"),
    time_columns: date(TimePicker, { format: "h:mm a", use12Hours: true, inputReadOnly: true }, null, "HH:mm"),
    range: date(DatePicker.RangePicker),
    held_range: date(DatePicker.RangePicker, {}, oldRange),
    read_only_range: date(DatePicker.RangePicker, { inputReadOnly: true }, oldRange),
    inline: date(Calendar, { fullscreen: false }, dayjs("2026-02-03")),
    slider: { render: field(Slider, "Volume"), initial: 30 },
    wide_slider: { render: field(Slider, "Budget", { max: 50000, step: 10 }), initial: 100 },
    slider_range: { render: field(Slider, "Price", { range: true }), initial: [10, 20] },
    marks: { render: field(Slider, "Heat", { step: null, marks: { 0: "Mild", 40: "Warm", 100: "Hot" } }), initial: 0 },
    rating: { render: field(Rate, "Quality"), initial: 2 },
    half_rating: { render: field(Rate, "Quality", { allowHalf: true }), initial: 0 },
    number: { render: field(InputNumber, "Guests", { min: 1, max: 10 }), initial: 3 },
    colour: { render: field(ColorPicker, "Accent"), initial: "#1677ff", toSaved: toHex },
  },
  { popups: ".ant-picker-dropdown,.ant-popover", Provider },
);
