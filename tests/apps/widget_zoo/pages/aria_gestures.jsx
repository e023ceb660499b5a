import { Button, GridList, GridListItem, ListBox, ListBoxItem, useDragAndDrop } from "react-aria-components";
import { mount } from "../form.jsx";

const initial = ["Ash", "Birch", "Cedar", "Elm"];
const ROW = { padding: 8, border: "1px solid", display: "flex", gap: 8 };

function useReordering({ value, setValue }) {
  return useDragAndDrop({
    getItems: (keys) => [...keys].map((key) => ({ "text/plain": key })),
    onReorder({ keys, target }) {
      const rest = value.filter((name) => !keys.has(name));
      setValue(rest.toSpliced(rest.indexOf(target.key) + Number(target.dropPosition === "after"), 0, ...keys));
    },
  }).dragAndDropHooks;
}

function Rows(state) {
  return (
    <GridList aria-label="Trees" items={state.value.map((id) => ({ id }))} dragAndDropHooks={useReordering(state)}>
      {({ id }) => (
        <GridListItem textValue={id} style={ROW}>
          <Button slot="drag">≡</Button>
          {id}
        </GridListItem>
      )}
    </GridList>
  );
}

function Chips(state) {
  return (
    <ListBox
      aria-label="Trees"
      orientation="horizontal"
      style={{ display: "flex", gap: 8 }}
      items={state.value.map((id) => ({ id }))}
      dragAndDropHooks={useReordering(state)}
    >
      {({ id }) => <ListBoxItem style={ROW}>{id}</ListBoxItem>}
    </ListBox>
  );
}

mount({ rows: { initial, render: Rows }, chips: { initial, render: Chips } }, { popups: ".react-aria-Popover" });
