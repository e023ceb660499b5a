import {
  Button,
  Collection,
  ComboBox,
  Input,
  Label,
  ListBox,
  ListBoxItem,
  Popover,
  Select,
  SelectValue,
  Tree,
  TreeItem,
  TreeItemContent,
} from "react-aria-components";
import { mount } from "../form.jsx";
import { CITIES, FRUITS, PLACES } from "../options.jsx";

const items = (names) =>
  names.map((name) => (
    <ListBoxItem key={name} id={name}>
      {name}
    </ListBoxItem>
  ));
const list = (names) => (
  <Popover style={{ background: "white", border: "1px solid", padding: 8 }}>
    <ListBox>{items(names)}</ListBox>
  </Popover>
);
const select = (props, initial) => ({
  initial,
  render: ({ value, setValue }) => (
    <Select value={value} onChange={setValue} {...props}>
      <Label>Fruit</Label>
      <Button>
        <SelectValue />
        <span aria-hidden="true">▼</span>
      </Button>
      {list(FRUITS)}
    </Select>
  ),
});
const comboBox = (propsFor, initial) => ({
  initial,
  render: (state) => (
    <ComboBox {...propsFor(state)}>
      <Label>City</Label>
      <div>
        <Input />
        <Button>▼</Button>
      </div>
      {list(CITIES)}
    </ComboBox>
  ),
});
const branch = ({ label, children }) => (
  <TreeItem id={label} textValue={label}>
    <TreeItemContent>
      {children && <Button slot="chevron">›</Button>}
      {label}
    </TreeItemContent>
    <Collection items={children}>{branch}</Collection>
  </TreeItem>
);
const asSet = { toSaved: (keys) => [...keys] };

mount(
  {
    select: select({}),
    held: select({}, "Plum"),
    multiple: select({ selectionMode: "multiple" }, ["Apple", "Pear"]),
    combobox: comboBox(({ value, setValue }) => ({ value, onChange: setValue }), "Oslo"),
    custom_value: comboBox(
      ({ value, setValue }) => ({ allowsCustomValue: true, inputValue: value, onInputChange: setValue }),
      "",
    ),
    listbox: {
      ...asSet,
      initial: ["Apple"],
      render: ({ value, setValue }) => (
        <>
          <Label id="label">Fruit</Label>
          <ListBox aria-labelledby="label" selectionMode="multiple" selectedKeys={value} onSelectionChange={setValue}>
            {items(FRUITS)}
          </ListBox>
        </>
      ),
    },
    tree: {
      ...asSet,
      initial: [],
      render: ({ value, setValue }) => (
        <Tree
          aria-label="Place"
          items={PLACES.map((place) => ({ ...place, id: place.label }))}
          selectionMode="single"
          selectedKeys={value}
          onSelectionChange={setValue}
        >
          {branch}
        </Tree>
      ),
    },
  },
  { popups: ".react-aria-Popover" },
);
