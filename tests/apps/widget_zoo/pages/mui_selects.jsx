import {
  Autocomplete,
  Checkbox,
  Chip,
  FormControl,
  InputLabel,
  ListItemText,
  ListSubheader,
  MenuItem,
  NativeSelect,
  Select,
  TextField,
} from "@mui/material";
import { useState } from "react";
import { mount } from "../form.jsx";
import { CITIES, DEPOTS, FRUITS, GROUPS, useCities } from "../options.jsx";

const items = (names) =>
  names.map((name) => (
    <MenuItem key={name} value={name}>
      {name}
    </MenuItem>
  ));
const select = (label, children, props, initial = "") => ({
  initial,
  render: ({ value, setValue }) => (
    <FormControl fullWidth>
      <InputLabel id="label">{label}</InputLabel>
      <Select labelId="label" label={label} value={value} onChange={(event) => setValue(event.target.value)} {...props}>
        {typeof children === "function" ? children(value) : children}
      </Select>
    </FormControl>
  ),
});
const autocomplete = (label, props, initial, Widget = Autocomplete) => ({
  initial,
  render: ({ value, setValue }) => (
    <Widget
      value={value}
      onChange={(_, chosen) => setValue(chosen)}
      renderInput={(input) => <TextField {...input} label={label} />}
      {...props}
    />
  ),
});

function Remote(props) {
  const [typed, setTyped] = useState("");
  return (
    <Autocomplete
      {...props}
      options={useCities(typed)}
      filterOptions={(all) => all}
      onInputChange={(_, text) => setTyped(text)}
    />
  );
}

const ticked = (value) =>
  FRUITS.map((name) => (
    <MenuItem key={name} value={name}>
      <Checkbox checked={value.includes(name)} />
      <ListItemText primary={name} />
    </MenuItem>
  ));
const grouped = Object.entries(GROUPS).flatMap(([group, names]) => [
  <ListSubheader key={group}>{group}</ListSubheader>,
  ...names.map((name) => (
    <MenuItem key={group + name} value={`${group}/${name}`}>
      {name}
    </MenuItem>
  )),
]);

mount(
  {
    select: select("Fruit", items(FRUITS)),
    long: select("Depot", items(DEPOTS.slice(0, 200)), {}, "Depot 3"),
    with_none: select(
      "Fruit",
      [
        <MenuItem key="" value="">
          <em>None</em>
        </MenuItem>,
        ...items(FRUITS),
      ],
      {},
      "Pear",
    ),
    grouped: select("Category", grouped),
    multiple: select("Fruit", items(FRUITS), { multiple: true }, ["Apple", "Pear"]),
    ticked: select("Fruit", ticked, { multiple: true, renderValue: (names) => names.join(", ") }, ["Blood orange"]),
    chips: select(
      "Fruit",
      items(FRUITS),
      { multiple: true, renderValue: (names) => names.map((name) => <Chip key={name} label={name} />) },
      ["Plum"],
    ),
    native: {
      render: ({ setValue }) => (
        <FormControl>
          <InputLabel htmlFor="field" variant="standard">
            Fruit
          </InputLabel>
          <NativeSelect id="field" onChange={(event) => setValue(event.target.value)}>
            {FRUITS.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </NativeSelect>
        </FormControl>
      ),
    },
    autocomplete: autocomplete("Fruit", { options: FRUITS }, "Plum"),
    remote: autocomplete("City", {}, null, Remote),
    free_text: autocomplete("City", { options: CITIES, freeSolo: true, autoSelect: true }),
    several: autocomplete("Fruit", { options: FRUITS, multiple: true }, ["Apple", "Pear"]),
    limited: autocomplete("Fruit", { options: FRUITS, multiple: true, limitTags: 1, filterSelectedOptions: true }, [
      "Apple",
      "Pear",
    ]),
    tags: autocomplete("Tags", { options: FRUITS, multiple: true, freeSolo: true }, ["canary", "Pear"]),
  },
  { popups: ".MuiAutocomplete-popper, .MuiMenu-paper" },
);
