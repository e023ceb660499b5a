// flatpickr.

import dayjs from "dayjs";
import flatpickr from "flatpickr";
import "flatpickr/dist/flatpickr.css";
import { French } from "flatpickr/dist/l10n/fr.js";
import { useEffect, useRef } from "react";
import { mount } from "../form.jsx";

let picker;
const date = (options = {}, format = "YYYY-MM-DD") => ({
  render() {
    const input = useRef();
    useEffect(() => void (picker = flatpickr(input.current, options)), []);
    return (
      <>
        <label htmlFor="field">Delivery</label> <input id="field" ref={input} />
      </>
    );
  },
  toSaved() {
    const days = picker.selectedDates.map((day) => dayjs(day).format(format));
    return options.mode === "range" ? days : days[0];
  },
});

mount(
  {
    date: date(),
    held: date({ defaultDate: "2026-02-03" }),
    typed: date({ allowInput: true, dateFormat: "d/m/Y" }),
    worded: date({ altInput: true, altFormat: "F j, Y" }),
    french: date({ locale: French, dateFormat: "j F Y", weekNumbers: true }),
    date_time: date({ enableTime: true }, "YYYY-MM-DDTHH:mm"),
    time: date({ enableTime: true, noCalendar: true, time_24hr: true, dateFormat: "H:i" }, "HH:mm"),
    range: date({ mode: "range", defaultDate: ["2026-02-03", "2026-02-09"] }),
    inline: date({ inline: true }),
  },
  { popups: ".flatpickr-calendar.open" },
);
