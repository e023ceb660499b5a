// react-datepicker.

import dayjs from "dayjs";
import DatePicker from "react-datepicker";
import "react-datepicker/dist/react-datepicker.css";
import { mount } from "../form.jsx";

const labelled = (picker) => (
  <>
    <label htmlFor="field">Delivery</label> {picker}
  </>
);
const date = (props = {}, format = "YYYY-MM-DD", initial = null) => ({
  render: ({ value, setValue }) => labelled(<DatePicker id="field" selected={value} onChange={setValue} {...props} />),
  initial,
  toSaved: (value) => value && dayjs(value).format(format),
});
const Opener = ({ value, onClick, id, ref }) => (
  <button type="button" id={id} ref={ref} onClick={onClick}>
    {value || "Choose"}
  </button>
);
const held = new Date(2026, 1, 3);

mount(
  {
    date: date(),
    day_first: date({ dateFormat: "dd/MM/yyyy" }, undefined, held),
    selects: date({ showMonthDropdown: true, showYearDropdown: true, dropdownMode: "select", customInput: <Opener /> }),
    week_numbers: date({ showWeekNumbers: true, monthsShown: 2, customInput: <Opener /> }),
    weekdays: date({ filterDate: (day) => day.getDay() % 6 !== 0 }, undefined, held),
    date_time: date({ showTimeSelect: true, dateFormat: "MMMM d, yyyy h:mm aa" }, "YYYY-MM-DDTHH:mm"),
    time: date({ showTimeSelect: true, showTimeSelectOnly: true, timeIntervals: 15, dateFormat: "h:mm aa" }, "HH:mm"),
    month: date({ showMonthYearPicker: true, dateFormat: "MM/yyyy" }, "YYYY-MM"),
    inline: date({ inline: true }),
    range: {
      render: ({ value: [start, end], setValue }) =>
        labelled(<DatePicker id="field" selectsRange startDate={start} endDate={end} onChange={setValue} />),
      initial: [held, new Date(2026, 1, 9)],
      toSaved: (days) => days.map((day) => day && dayjs(day).format("YYYY-MM-DD")),
    },
  },
  { popups: ".react-datepicker-popper" },
);
