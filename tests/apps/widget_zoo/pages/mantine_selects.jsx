import { Autocomplete, Cascader, MantineProvider, MultiSelect, Select, TagsInput, TreeSelect } from "@mantine/core";
import "@mantine/core/styles.css";
import { mount } from "../form.jsx";
import { CITIES, DEPOTS, FRUITS, GROUPS, PLACES } from "../options.jsx";

const field = (Widget, label, data, props, initial) => ({
  initial,
  render: ({ value, setValue }) => <Widget label={label} data={data} value={value} onChange={setValue} {...props} />,
});
const groups = Object.entries(GROUPS).map(([group, names]) => ({
  group,
  items: names.map((label) => ({ label, value: `${group}/${label}` })),
}));

mount(
  {
    select: field(Select, "Fruit", FRUITS, { placeholder: "Choose" }),
    held: field(Select, "Fruit", FRUITS, {}, "Pear"),
    clearable: field(Select, "Fruit", FRUITS, { clearable: true }, "Pear"),
    searchable: field(Select, "Fruit", FRUITS, { searchable: true }, "Apricot"),
    limited: field(Select, "Depot", DEPOTS, { searchable: true, limit: 8 }),
    grouped: field(Select, "Category", groups),
    multiple: field(MultiSelect, "Fruit", FRUITS, {}, ["Apple", "Pear"]),
    multiple_searchable: field(MultiSelect, "Fruit", FRUITS, { searchable: true, hidePickedOptions: true }, [
      "Apple",
      "Pear",
    ]),
    at_most_two: field(MultiSelect, "Fruit", FRUITS, { maxValues: 2 }, []),
    tags: field(TagsInput, "Tags", undefined, {}, ["old", "canary"]),
    suggested_tags: field(TagsInput, "Tags", FRUITS, {}, []),
    autocomplete: field(Autocomplete, "City", CITIES, {}, ""),
    cascader: field(Cascader, "Place", PLACES),
    tree_select: field(TreeSelect, "Place", PLACES),
  },
  { popups: ".mantine-Popover-dropdown", Provider: MantineProvider },
);
