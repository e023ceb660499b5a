import Select from "react-select";
import AsyncSelect from "react-select/async";
import Creatable from "react-select/creatable";
import { mount } from "../form.jsx";
import { FRUITS, GROUPS, labelled, searchCities } from "../options.jsx";

const field = (Widget, label, props, held) => ({
  initial: Array.isArray(held) ? labelled(held) : held && labelled([held])[0],
  toSaved: (chosen) => (Array.isArray(chosen) ? chosen.map(({ value }) => value) : chosen?.value),
  render: ({ value, setValue }) => (
    <>
      <label htmlFor="field">{label}</label>
      <Widget inputId="field" options={labelled(FRUITS)} value={value} onChange={setValue} {...props} />
    </>
  ),
});
const groups = Object.entries(GROUPS).map(([group, names]) => ({
  label: group,
  options: names.map((label) => ({ label, value: `${group}/${label}` })),
}));

mount(
  {
    select: field(Select, "Fruit", {}, "Blood orange"),
    unsearchable: field(Select, "Fruit", { isSearchable: false }),
    clearable: field(Select, "Fruit", { isClearable: true }, "Pear"),
    grouped: field(Select, "Category", { options: groups }),
    multiple: field(Select, "Fruit", { isMulti: true }, ["Apple", "Pear"]),
    creatable: field(Creatable, "Fruit", {}),
    tags: field(Creatable, "Fruit", { isMulti: true }, ["canary", "Pear"]),
    remote: field(AsyncSelect, "City", { loadOptions: (typed) => searchCities(typed).then(labelled) }),
  },
  { popups: "[class$=-menu]" },
);
