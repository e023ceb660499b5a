// React Aria's date, time, slider, number and colour fields.

import { parseDate } from "@internationalized/date";
import * as Aria from "react-aria-components";
import { mount } from "../form.jsx";
import "./aria_pickers.css";

const Sections = (props) => (
  <Aria.DateInput {...props}>{(segment) => <Aria.DateSegment segment={segment} />}</Aria.DateInput>
);
const Month = () => (
  <>
    <header>
      <Aria.Button slot="previous">◀</Aria.Button>
      <Aria.Heading />
      <Aria.Button slot="next">▶</Aria.Button>
    </header>
    <Aria.CalendarGrid>{(date) => <Aria.CalendarCell date={date} />}</Aria.CalendarGrid>
  </>
);
const field = (Control, label, parts, props = {}, initial = null, toSaved = undefined) => ({
  render: ({ value, setValue }) => (
    <Aria.I18nProvider locale={props.locale ?? "en-US"}>
      <Control value={value} onChange={setValue} {...props}>
        <Aria.Label>{label}</Aria.Label>
        {parts}
      </Control>
    </Aria.I18nProvider>
  ),
  initial,
  toSaved,
});
const asText = (value) => (value?.start ? [String(value.start), String(value.end)] : value?.toString());
const asHex = (colour) => colour?.toString("hex").toLowerCase();
const date = (Control, parts, props, initial) => field(Control, "Delivery", parts, props, initial, asText);
const picker = (sections, Calendar) => (
  <>
    <Aria.Group>
      {sections}
      <Aria.Button>▼</Aria.Button>
    </Aria.Group>
    <Aria.Popover>
      <Aria.Dialog>
        <Calendar>
          <Month />
        </Calendar>
      </Aria.Dialog>
    </Aria.Popover>
  </>
);
const inline = (Calendar) => ({
  render: ({ value, setValue }) => (
    <Calendar aria-label="Delivery" value={value} onChange={setValue}>
      <Month />
    </Calendar>
  ),
  toSaved: asText,
});
const track = (
  <>
    <Aria.SliderOutput />
    <Aria.SliderTrack>
      {({ state }) =>
        state.values.map((_, i) => (
          <Aria.SliderThumb key={i} index={i} aria-label={state.values.length > 1 ? ["From", "To"][i] : undefined} />
        ))
      }
    </Aria.SliderTrack>
  </>
);
const stepper = (
  <Aria.Group>
    <Aria.Button slot="decrement">-</Aria.Button>
    <Aria.Input />
    <Aria.Button slot="increment">+</Aria.Button>
  </Aria.Group>
);

mount(
  {
    field: date(Aria.DateField, <Sections />),
    held: date(Aria.DateField, <Sections />, {}, parseDate("2026-02-03")),
    picker: date(Aria.DatePicker, picker(<Sections />, Aria.Calendar), { locale: "fr-FR" }),
    korean: date(Aria.DateField, <Sections />, { locale: "ko-KR", granularity: "minute" }),
    time: date(Aria.TimeField, <Sections />),
    range: date(
      Aria.DateRangePicker,
      picker(
        <>
          <Sections slot="start" />–<Sections slot="end" />
        </>,
        Aria.RangeCalendar,
      ),
    ),
    inline: inline(Aria.Calendar),
    inline_range: inline(Aria.RangeCalendar),
    slider: field(Aria.Slider, "Volume", track, {}, 50),
    wide_slider: field(Aria.Slider, "Budget", track, { maxValue: 1000000 }, 0),
    slider_range: field(Aria.Slider, "Price", track, {}, [30, 60]),
    number: field(Aria.NumberField, "Guests", stepper, {}, 2),
    colour_field: field(Aria.ColorField, "Accent", <Aria.Input />, {}, null, asHex),
    colour_popover: {
      render: ({ value, setValue }) => (
        <Aria.ColorPicker value={value} onChange={setValue}>
          <Aria.DialogTrigger>
            <Aria.Button>
              <Aria.ColorSwatch />
              Accent
            </Aria.Button>
            <Aria.Popover>
              <Aria.Dialog>
                <Aria.ColorArea
                  colorSpace="hsb"
                  xChannel="saturation"
                  yChannel="brightness"
                  style={{ width: 160, height: 160 }}
                >
                  <Aria.ColorThumb />
                </Aria.ColorArea>
                <Aria.ColorField>
                  <Aria.Label>Hex</Aria.Label>
                  <Aria.Input />
                </Aria.ColorField>
              </Aria.Dialog>
            </Aria.Popover>
          </Aria.DialogTrigger>
        </Aria.ColorPicker>
      ),
      initial: Aria.parseColor("#5100ff"),
      toSaved: asHex,
    },
    swatches: {
      render: ({ value, setValue }) => (
        <Aria.ColorSwatchPicker aria-label="Accent" value={value} onChange={setValue}>
          {["#aa0000", "#ff8800", "#008800", "#0088ff"].map((colour) => (
            <Aria.ColorSwatchPickerItem key={colour} color={colour}>
              <Aria.ColorSwatch />
            </Aria.ColorSwatchPickerItem>
          ))}
        </Aria.ColorSwatchPicker>
      ),
      initial: Aria.parseColor("#aa0000"),
      toSaved: asHex,
    },
  },
  { popups: ".react-aria-Popover" },
);
