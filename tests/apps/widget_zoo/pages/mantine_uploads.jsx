import "@mantine/core/styles.css";
import "@mantine/dropzone/styles.css";
import { Button, FileButton, FileInput, Input, MantineProvider, Text } from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { contentsOf } from "../files.js";
import { mount } from "../form.jsx";

const dropzone = (options) => ({
  toSaved: contentsOf,
  render: ({ setValue }) => (
    <Input.Wrapper label="Receipts">
      <Dropzone onDrop={setValue} {...options}>
        <Text p="xl">Drag files here</Text>
      </Dropzone>
    </Input.Wrapper>
  ),
});

mount(
  {
    input: {
      toSaved: contentsOf,
      render: ({ value, setValue }) => (
        <FileInput label="Receipts" placeholder="Pick a file" value={value} onChange={setValue} />
      ),
    },
    multiple: {
      initial: [],
      toSaved: contentsOf,
      render: ({ value, setValue }) => (
        <FileInput label="Receipts" multiple clearable value={value} onChange={setValue} />
      ),
    },
    button: {
      toSaved: contentsOf,
      render: ({ setValue }) => (
        <FileButton onChange={setValue}>{(props) => <Button {...props}>Receipts</Button>}</FileButton>
      ),
    },
    dropzone: dropzone({}),
    dropOnly: dropzone({ activateOnClick: false }),
  },
  { popups: ".mantine-Popover-dropdown", Provider: MantineProvider },
);
