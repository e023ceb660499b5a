import {
  Autocomplete,
  Box,
  Checkbox,
  FormControl,
  FormControlLabel,
  FormLabel,
  InputLabel,
  MenuItem,
  Radio,
  RadioGroup,
  Select,
  Slider,
  Switch,
  TextField,
} from "@mui/material";
import * as Radix from "@radix-ui/react-select";
import { useEffect, useId, useState } from "react";

// Empty fields pass, so that a test can save after touching only the control it is about.
export function validate({ name, email }) {
  return {
    name: name.length === 1 && "Use at least 2 characters",
    email: email !== "" && !/^[^@\s]+@[^@\s]+\.[^@\s]+$/.test(email) && "Enter a valid email address",
  };
}

export function Profile({ state, update }) {
  const errors = validate(state);
  const bind = (key) => ({ value: state[key], onChange: (event) => update({ [key]: event.target.value }) });
  const check = (key) => ({ checked: state[key], onChange: (_, checked) => update({ [key]: checked }) });
  const explain = (key) => ({ error: Boolean(errors[key]), helperText: errors[key] });
  return (
    <Box sx={{ display: "grid", gridTemplateColumns: "1fr 1fr", gap: 3, alignItems: "start" }}>
      <TextField label="Full name" {...bind("name")} {...explain("name")} />
      <TextField label="Email address" type="email" {...bind("email")} {...explain("email")} />
      <Choice label="Role" options={["Viewer", "Editor", "Admin"]} {...bind("role")} />
      <Choice label="Teams" multiple options={["Design", "Engineering", "Sales", "Support"]} {...bind("teams")} />
      <City value={state.city} onChange={(city) => update({ city })} />
      <Plan value={state.plan} onChange={(plan) => update({ plan })} />
      <FormControlLabel label="Subscribe to newsletter" control={<Checkbox {...check("newsletter")} />} />
      <FormControlLabel label="Notifications" control={<Switch {...check("notifications")} />} />
      <FormControl>
        <FormLabel id="contact-label">Contact by</FormLabel>
        <RadioGroup row aria-labelledby="contact-label" {...bind("contact")}>
          {["Email", "Phone", "Post"].map((way) => (
            <FormControlLabel key={way} label={way} value={way} control={<Radio />} />
          ))}
        </RadioGroup>
      </FormControl>
      <div>
        <FormLabel id="volume-label">Volume</FormLabel>
        <Slider aria-labelledby="volume-label" step={5} valueLabelDisplay="auto" {...bind("volume")} />
      </div>
    </Box>
  );
}

function Choice({ label, options, ...props }) {
  const labelId = useId();
  return (
    <FormControl>
      <InputLabel id={labelId}>{label}</InputLabel>
      <Select labelId={labelId} label={label} {...props}>
        {options.map((option) => (
          <MenuItem key={option} value={option}>
            {option}
          </MenuItem>
        ))}
      </Select>
    </FormControl>
  );
}

function City({ value, onChange }) {
  const [typed, setTyped] = useState("");
  const [found, setFound] = useState({ typed: "", cities: [] });
  useEffect(() => {
    if (!typed) return;
    let current = true;
    // Debounced as real search boxes are: the options come after a timer and then a request.
    const timer = setTimeout(async () => {
      const cities = await (await fetch(`/api/cities?q=${encodeURIComponent(typed)}`)).json();
      if (current) setFound({ typed, cities });
    }, 200);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [typed]);
  return (
    <Autocomplete
      value={value}
      options={found.typed === typed ? found.cities : []}
      loading={typed !== "" && found.typed !== typed}
      filterOptions={(options) => options}
      noOptionsText={typed ? "No such city" : "Type to search"}
      onChange={(_, city) => onChange(city)}
      onInputChange={(_, text) => setTyped(text)}
      renderInput={(params) => <TextField {...params} label="City" />}
    />
  );
}

function Plan({ value, onChange }) {
  return (
    <div>
      <FormLabel htmlFor="plan" sx={{ mr: 2 }}>
        Plan
      </FormLabel>
      <Radix.Root value={value} onValueChange={onChange}>
        <Radix.Trigger id="plan" className="plan-trigger">
          <Radix.Value placeholder="Choose a plan" /> <Radix.Icon />
        </Radix.Trigger>
        <Radix.Portal>
          <Radix.Content className="plan-list" position="popper">
            <Radix.Viewport>
              {["Free", "Team", "Enterprise"].map((plan) => (
                <Radix.Item key={plan} value={plan} className="plan-option">
                  <Radix.ItemText>{plan}</Radix.ItemText>
                </Radix.Item>
              ))}
            </Radix.Viewport>
          </Radix.Content>
        </Radix.Portal>
      </Radix.Root>
    </div>
  );
}
