import {
  Button,
  ButtonGroup,
  Checkbox,
  Chip,
  FormControl,
  FormControlLabel,
  FormGroup,
  FormLabel,
  ListItem,
  ListItemText,
  Radio,
  RadioGroup,
  Stack,
  Switch,
  Tab,
  Tabs,
  ToggleButton,
  ToggleButtonGroup,
  Typography,
} from "@mui/material";
import { mount } from "../form.jsx";

const SIZES = ["Small", "Medium", "Large"];
const toggled = (list, size) => (list.includes(size) ? list.filter((other) => other !== size) : [...list, size]);
const captioned = (control) => (
  <>
    <Typography gutterBottom>Size</Typography>
    {control}
  </>
);
const toggleButtons =
  (exclusive) =>
  ({ value, setValue }) =>
    captioned(
      <ToggleButtonGroup exclusive={exclusive} value={value} onChange={(_, chosen) => setValue(chosen)}>
        {SIZES.map((size) => (
          <ToggleButton key={size} value={size}>
            {size}
          </ToggleButton>
        ))}
      </ToggleButtonGroup>,
    );

mount(
  {
    switch: {
      initial: false,
      render: ({ value, setValue }) => (
        <FormControlLabel label="Gift" control={<Switch checked={value} onChange={(_, isOn) => setValue(isOn)} />} />
      ),
    },
    switch_in_a_list: {
      initial: true,
      render: ({ value, setValue }) => (
        <ListItem>
          <ListItemText primary="Gift" secondary="Wrapped in paper" />
          <Switch checked={value} onChange={(_, isOn) => setValue(isOn)} />
        </ListItem>
      ),
    },
    checkboxes: {
      initial: ["Small"],
      render: ({ value, setValue }) => (
        <FormControl>
          <FormLabel>Size</FormLabel>
          <FormGroup>
            {SIZES.map((size) => (
              <FormControlLabel
                key={size}
                label={size}
                control={<Checkbox checked={value.includes(size)} onChange={() => setValue(toggled(value, size))} />}
              />
            ))}
          </FormGroup>
        </FormControl>
      ),
    },
    radios: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <FormControl>
          <FormLabel id="size">Size</FormLabel>
          <RadioGroup aria-labelledby="size" value={value} onChange={(_, size) => setValue(size)}>
            {SIZES.map((size) => (
              <FormControlLabel key={size} value={size} label={size} control={<Radio />} />
            ))}
          </RadioGroup>
        </FormControl>
      ),
    },
    toggle_button: { initial: "Small", render: toggleButtons(true) },
    toggle_buttons: { initial: ["Small"], render: toggleButtons(false) },
    chips: {
      initial: ["Small"],
      render: ({ value, setValue }) =>
        captioned(
          <Stack direction="row" spacing={1}>
            {SIZES.map((size) => (
              <Chip
                key={size}
                label={size}
                color={value.includes(size) ? "primary" : "default"}
                onClick={() => setValue(toggled(value, size))}
              />
            ))}
          </Stack>,
        ),
    },
    button_group: {
      initial: "Small",
      render: ({ value, setValue }) =>
        captioned(
          <ButtonGroup>
            {SIZES.map((size) => (
              <Button key={size} variant={size === value ? "contained" : "outlined"} onClick={() => setValue(size)}>
                {size}
              </Button>
            ))}
          </ButtonGroup>,
        ),
    },
    tabs: {
      initial: "Small",
      render: ({ value, setValue }) => (
        <Tabs aria-label="Size" value={value} onChange={(_, size) => setValue(size)}>
          {SIZES.map((size) => (
            <Tab key={size} value={size} label={size} />
          ))}
        </Tabs>
      ),
    },
  },
  { popups: ".MuiPopover-paper" },
);
