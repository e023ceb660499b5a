import { Button, DropZone, FileTrigger, Text } from "react-aria-components";
import { contentsOf } from "../files.js";
import { mount } from "../form.jsx";

const dropped = (event) => Promise.all(event.items.filter(({ kind }) => kind === "file").map((item) => item.getFile()));

const dropZone = (border) => ({
  toSaved: contentsOf,
  render: ({ setValue }) => (
    <DropZone style={{ border, padding: 24 }} onDrop={async (event) => setValue(await dropped(event))}>
      <Text slot="label">Receipts</Text>
    </DropZone>
  ),
});

mount(
  {
    dropZone: dropZone("1px solid"),
    dashedZone: dropZone("2px dashed"),
    trigger: {
      toSaved: contentsOf,
      render: ({ setValue }) => (
        <FileTrigger allowsMultiple onSelect={(files) => setValue([...files])}>
          <Button>Receipts</Button>
        </FileTrigger>
      ),
    },
  },
  { popups: ".react-aria-Popover" },
);
