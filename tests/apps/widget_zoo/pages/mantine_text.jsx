// Mantine's text fields.

import { JsonInput, MantineProvider, NumberInput, PasswordInput, PinInput, Textarea, Input } from "@mantine/core";
import "@mantine/core/styles.css";
import { mount } from "../form.jsx";

const byEvent = (Field, props, initial = "") => ({
  initial,
  render: ({ value, setValue }) => (
    <Field value={value} onChange={(event) => setValue(event.currentTarget.value)} {...props} />
  ),
});
const byValue = (Field, props, initial = "") => ({
  initial,
  render: ({ value, setValue }) => <Field value={value} onChange={setValue} {...props} />,
});

mount(
  {
    textarea: byEvent(Textarea, { label: "Comment", autosize: true, maxRows: 6, withAsterisk: true }, "Old"),
    password: byEvent(PasswordInput, { label: "Passphrase" }),
    json: byValue(JsonInput, { label: "Settings", formatOnBlur: true, autosize: true }),
    price: byValue(NumberInput, { label: "Price", prefix: "$", thousandSeparator: ",", decimalScale: 2 }, 5),
    pin: {
      initial: "",
      render: ({ value, setValue }) => (
        <Input.Wrapper label="Door code">
          <PinInput mask value={value} onChange={setValue} />
        </Input.Wrapper>
      ),
    },
  },
  { popups: ".mantine-Popover-dropdown", Provider: MantineProvider },
);
