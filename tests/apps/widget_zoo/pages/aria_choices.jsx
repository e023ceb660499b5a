import {
  Checkbox,
  CheckboxGroup,
  Label,
  Radio,
  RadioGroup,
  Switch,
  Tag,
  TagGroup,
  TagList,
  ToggleButton,
  ToggleButtonGroup,
} from "react-aria-components";
import { mount } from "../form.jsx";

const SIZES = ["Small", "Medium", "Large"];
// The library has no styles of its own.
const CSS = `.react-aria-Checkbox, .react-aria-Radio, .react-aria-Switch { display: flex; position: relative; gap: 8px }
.react-aria-TagList { display: flex; gap: 8px } .react-aria-Tag { border: 1px solid; padding: 2px 8px }
[data-selected] { background: #cdf }`;
const Provider = ({ children }) => (
  <>
    <style>{CSS}</style>
    {children}
  </>
);

mount(
  {
    switch: {
      initial: false,
      render: ({ value, setValue }) => (
        <Switch isSelected={value} onChange={setValue}>
          Gift
        </Switch>
      ),
    },
    checkboxes: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <CheckboxGroup value={value} onChange={setValue}>
          <Label>Size</Label>
          {SIZES.map((size) => (
            <Checkbox key={size} value={size}>
              {size}
            </Checkbox>
          ))}
        </CheckboxGroup>
      ),
    },
    radios: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <RadioGroup value={value} onChange={setValue}>
          <Label>Size</Label>
          {SIZES.map((size) => (
            <Radio key={size} value={size}>
              {size}
            </Radio>
          ))}
        </RadioGroup>
      ),
    },
    toggle_buttons: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <ToggleButtonGroup
          aria-label="Size"
          selectionMode="multiple"
          selectedKeys={value}
          onSelectionChange={(keys) => setValue([...keys])}
        >
          {SIZES.map((size) => (
            <ToggleButton key={size} id={size}>
              {size}
            </ToggleButton>
          ))}
        </ToggleButtonGroup>
      ),
    },
    tags: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <TagGroup selectionMode="multiple" selectedKeys={value} onSelectionChange={(keys) => setValue([...keys])}>
          <Label>Size</Label>
          <TagList>
            {SIZES.map((size) => (
              <Tag key={size} id={size}>
                {size}
              </Tag>
            ))}
          </TagList>
        </TagGroup>
      ),
    },
  },
  { popups: ".react-aria-Popover", Provider },
);
