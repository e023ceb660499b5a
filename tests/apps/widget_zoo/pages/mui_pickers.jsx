// MUI's sliders and ratings, and the date and time pickers of MUI X.

import { Box, Dialog, Rating, Slider, Typography } from "@mui/material";
import {
  DateCalendar,
  DateField,
  DatePicker,
  DateTimePicker,
  LocalizationProvider,
  MobileDatePicker,
  TimePicker,
} from "@mui/x-date-pickers";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { deDE } from "@mui/x-date-pickers/locales";
import dayjs from "dayjs";
import "dayjs/locale/de";
import { mount } from "../form.jsx";

const date = (Control, props = {}, initial = null, format = "YYYY-MM-DD") => ({
  render: ({ value, setValue }) => <Control label="Delivery" value={value} onChange={setValue} {...props} />,
  initial,
  toSaved: (value) => value?.format(format),
});
const German = (props) => (
  <LocalizationProvider
    dateAdapter={AdapterDayjs}
    adapterLocale="de"
    localeText={deDE.components.MuiLocalizationProvider.defaultProps.localeText}
  >
    <DatePicker {...props} />
  </LocalizationProvider>
);
const Inline = ({ label, ...props }) => (
  <>
    <Typography>{label}</Typography>
    <DateCalendar {...props} />
  </>
);
const slider = (initial, props = {}) => ({
  render: ({ value, setValue }) => (
    <Box>
      <Typography id="caption" gutterBottom>
        Volume
      </Typography>
      <Slider aria-labelledby="caption" value={value} onChange={(_, next) => setValue(next)} {...props} />
    </Box>
  ),
  initial,
});
const rating = (initial, props = {}) => ({
  render: ({ value, setValue }) => (
    <Box>
      <Typography component="legend">Quality</Typography>
      <Rating name="quality" value={value} onChange={(_, next) => setValue(next)} {...props} />
    </Box>
  ),
  initial,
});
const SIZES = ["Small", "Medium", "Large", "Huge"];

const Provider = ({ children }) => (
  <LocalizationProvider dateAdapter={AdapterDayjs}>
    {location.search.endsWith("in_dialog") ? (
      <Dialog open onClose={() => document.body.replaceChildren()}>
        {children}
      </Dialog>
    ) : (
      children
    )}
  </LocalizationProvider>
);

mount(
  {
    date: date(DatePicker),
    held: date(DatePicker, {}, dayjs("2026-01-31")),
    past_only: date(DatePicker, { maxDate: dayjs("2026-01-31") }),
    month_name: date(DateField, { format: "MMMM D, YYYY" }),
    german: date(German),
    mobile: date(MobileDatePicker),
    date_in_dialog: date(DatePicker),
    month: date(DatePicker, { views: ["year", "month"] }, null, "YYYY-MM"),
    time: date(TimePicker, {}, null, "HH:mm"),
    date_time: date(DateTimePicker, {}, null, "YYYY-MM-DDTHH:mm"),
    inline: date(Inline, {}, dayjs("2026-02-03")),
    slider: slider(30),
    stepped: slider(20, { step: 10, marks: true }),
    slider_range: slider([20, 37], { disableSwap: true }),
    vertical: slider(30, { orientation: "vertical", sx: { height: 200 }, max: 1000 }),
    worded: slider(0, { max: 3, getAriaValueText: (index) => SIZES[index] }),
    rating: rating(2),
    half_rating: rating(null, { precision: 0.5 }),
  },
  { popups: ".MuiPickerPopper-root,.MuiPickersLayout-root", Provider },
);
