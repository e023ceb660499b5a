import { AutoComplete, Cascader, Form, Select, Tree, TreeSelect } from "antd";
import { useState } from "react";
import { mount } from "../form.jsx";
import { CITIES, DEPOTS, FRUITS, GROUPS, labelled, PLACES, useCities } from "../options.jsx";

const field = (label, Widget, props, initial) => ({
  initial,
  render: ({ value, setValue }) => (
    <Form.Item label={label} htmlFor="field" layout="vertical">
      <Widget id="field" value={value ?? undefined} onChange={setValue} style={{ width: 320 }} {...props} />
    </Form.Item>
  ),
});
const fruit = (props, initial) => field("Fruit", Select, { options: labelled(FRUITS), ...props }, initial);
const place = (props, initial) => field("Place", Cascader, { options: PLACES, ...props }, initial);
const treeSelect = (props, initial) => field("Place", TreeSelect, { treeData: PLACES, ...props }, initial);
const groups = Object.entries(GROUPS).map(([label, names]) => ({
  label,
  options: names.map((name) => ({ label: name, value: `${label}/${name}` })),
}));

function Remote(props) {
  const [typed, setTyped] = useState("");
  return (
    <Select {...props} showSearch={{ onSearch: setTyped, filterOption: false }} options={labelled(useCities(typed))} />
  );
}

const tree = (render) => ({
  initial: [],
  render: (state) => (
    <Form.Item label="Place" layout="vertical">
      <Tree treeData={PLACES} fieldNames={{ title: "label", key: "value" }} {...render(state)} />
    </Form.Item>
  ),
});

mount(
  {
    select: fruit({ placeholder: "Choose" }),
    held: fruit({}, "Blood orange"),
    clearable: fruit({ allowClear: true }, "Pear"),
    searchable: fruit({ showSearch: true }, "Plum"),
    sold_out: fruit({ options: FRUITS.map((value) => ({ value, disabled: value === "Cherry" })) }),
    virtual: field("Depot", Select, { options: labelled(DEPOTS.slice(0, 300)) }, "Depot 250"),
    virtual_searchable: field("Depot", Select, { options: labelled(DEPOTS), showSearch: true }),
    remote: field("City", Remote),
    grouped: field("Category", Select, { options: groups }),
    multiple: fruit({ mode: "multiple" }, ["Apple", "Pear"]),
    counted: fruit({ mode: "multiple", maxTagCount: 1 }, ["Apple", "Pear", "Plum"]),
    tags: fruit({ mode: "tags" }, ["Apple", "canary"]),
    free_tags: field("Tags", Select, { mode: "tags", open: false }, ["old"]),
    autocomplete: field("City", AutoComplete, { options: labelled(CITIES), showSearch: { filterOption: true } }),
    cascader: place({}),
    cascader_held: place({}, ["Africa", "Kenya", "Nairobi"]),
    cascader_hover: place({ expandTrigger: "hover" }),
    cascader_searchable: place({ showSearch: true }),
    cascader_any_level: place({ changeOnSelect: true }),
    cascader_multiple: place({ multiple: true, showCheckedStrategy: Cascader.SHOW_CHILD }, [
      ["Africa", "Kenya", "Nairobi"],
    ]),
    tree_select: treeSelect({}),
    tree_select_searchable: treeSelect({ showSearch: true }),
    tree_select_checkable: treeSelect({ treeCheckable: true }, ["Cusco"]),
    tree: tree(({ value, setValue }) => ({ selectedKeys: value, onSelect: setValue })),
    tree_checkable: tree(({ value, setValue }) => ({ checkable: true, checkedKeys: value, onCheck: setValue })),
  },
  { popups: ".ant-select-dropdown:not([class*=-leave])" },
);
