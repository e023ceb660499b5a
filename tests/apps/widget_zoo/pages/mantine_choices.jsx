import "@mantine/core/styles.css";
import { Checkbox, Chip, Group, Input, MantineProvider, Radio, SegmentedControl, Switch, Text } from "@mantine/core";
import { mount } from "../form.jsx";

const SIZES = ["Small", "Medium", "Large"];
const group =
  (Kind) =>
  ({ value, setValue }) => (
    <Kind.Group label="Size" description="As on the box" withAsterisk value={value} onChange={setValue}>
      <Group>
        {SIZES.map((size) => (
          <Kind key={size} value={size} label={size} />
        ))}
      </Group>
    </Kind.Group>
  );

mount(
  {
    switch: {
      initial: false,
      render: ({ value, setValue }) => (
        <Switch
          label="Gift"
          onLabel="ON"
          offLabel="OFF"
          checked={value}
          onChange={(e) => setValue(e.currentTarget.checked)}
        />
      ),
    },
    switches: { initial: ["Small"], render: group(Switch) },
    checkboxes: { initial: ["Small"], render: group(Checkbox) },
    radios: { render: group(Radio) },
    cards: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <Radio.Group label="Size" value={value} onChange={setValue}>
          {SIZES.map((size) => (
            <Radio.Card key={size} value={size}>
              <Group>
                <Radio.Indicator />
                <Text>{size}</Text>
              </Group>
            </Radio.Card>
          ))}
        </Radio.Group>
      ),
    },
    chips: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <Input.Wrapper label="Size">
          <Chip.Group multiple value={value} onChange={setValue}>
            <Group>
              {SIZES.map((size) => (
                <Chip key={size} value={size}>
                  {size}
                </Chip>
              ))}
            </Group>
          </Chip.Group>
        </Input.Wrapper>
      ),
    },
    segmented: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <>
          <Text size="sm">Size</Text>
          <SegmentedControl data={SIZES} value={value} onChange={setValue} />
        </>
      ),
    },
  },
  { popups: ".mantine-Popover-dropdown", Provider: MantineProvider },
);
