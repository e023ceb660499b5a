import { Checkbox, Flex, Form, Radio, Segmented, Switch, Tabs, Tag } from "antd";
import { mount } from "../form.jsx";

const SIZES = ["Small", "Medium", "Large"];
const item = (label, control) => (
  <Form component="div">
    <Form.Item label={label}>{control}</Form.Item>
  </Form>
);
const radios =
  (props) =>
  ({ value, setValue }) =>
    item("Size", <Radio.Group options={SIZES} value={value} onChange={(e) => setValue(e.target.value)} {...props} />);

mount(
  {
    switch: {
      initial: false,
      render: ({ value, setValue }) => item("Gift", <Switch checked={value} onChange={setValue} />),
    },
    worded_switch: {
      initial: true,
      render: ({ value, setValue }) =>
        item("Gift", <Switch checkedChildren="Wrap" unCheckedChildren="Plain" checked={value} onChange={setValue} />),
    },
    checkbox: {
      initial: false,
      render: ({ value, setValue }) =>
        item(
          "Extras",
          <Checkbox checked={value} onChange={(e) => setValue(e.target.checked)}>
            Gift
          </Checkbox>,
        ),
    },
    checkboxes: {
      initial: ["Small"],
      render: ({ value, setValue }) =>
        item("Size", <Checkbox.Group options={SIZES} value={value} onChange={setValue} />),
    },
    radios: { initial: "Small", render: radios({}) },
    radio_buttons: { render: radios({ optionType: "button" }) },
    disabled_radios: { initial: "Small", render: radios({ disabled: true }) },
    segmented: {
      initial: "Small",
      render: ({ value, setValue }) => item("Size", <Segmented options={SIZES} value={value} onChange={setValue} />),
    },
    tabs: {
      initial: "Small",
      render: ({ value, setValue }) =>
        item("Size", <Tabs activeKey={value} onChange={setValue} items={SIZES.map((key) => ({ key, label: key }))} />),
    },
    tags: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <Flex gap={4}>
          <span>Size:</span>
          {SIZES.map((size) => (
            <Tag.CheckableTag
              key={size}
              checked={value.includes(size)}
              onChange={(isOn) => setValue(isOn ? [...value, size] : value.filter((other) => other !== size))}
            >
              {size}
            </Tag.CheckableTag>
          ))}
        </Flex>
      ),
    },
  },
  { popups: ".ant-popover" },
);
