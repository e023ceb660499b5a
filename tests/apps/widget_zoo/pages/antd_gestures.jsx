import { Splitter, Tree } from "antd";
import { mount } from "../form.jsx";

function DraggableTree({ value, setValue }) {
  function onDrop({ dragNode, node, dropPosition, dropToGap }) {
    const rest = value.filter((name) => name !== dragNode.key);
    const isBefore = dropPosition - Number(node.pos.split("-").at(-1)) === -1;
    const moved = dropToGap ? dragNode.key : `${dragNode.key} inside ${node.key}`;
    setValue(rest.toSpliced(rest.indexOf(node.key) + Number(!isBefore), 0, moved));
  }
  return <Tree draggable blockNode onDrop={onDrop} treeData={value.map((key) => ({ key, title: key }))} />;
}

mount(
  {
    tree: { initial: ["Ash", "Birch", "Cedar", "Elm"], render: DraggableTree },
    splitter: {
      render: ({ setValue }) => (
        <Splitter style={{ height: 160, width: 600 }} onResizeEnd={(sizes) => setValue(sizes.map(Math.round))}>
          <Splitter.Panel defaultSize={200}>Folders</Splitter.Panel>
          <Splitter.Panel>Letters</Splitter.Panel>
        </Splitter>
      ),
    },
  },
  { popups: ".ant-tooltip" },
);
