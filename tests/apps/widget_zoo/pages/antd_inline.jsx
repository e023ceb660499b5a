// Ant Design's editable table cells and editable text.

import { Form, Input, InputNumber, Table, Typography } from "antd";
import { useEffect, useRef, useState } from "react";
import { mount } from "../form.jsx";

const ROWS = [
  { key: 1, part: "Hinge", note: "Brass", count: 30 },
  { key: 2, part: "Bolt", note: "Steel", count: 12 },
];

function Cell({ Field, field, row, onSave, children, ...props }) {
  const [isEditing, setEditing] = useState(false);
  const [form] = Form.useForm();
  const input = useRef(null);
  useEffect(() => input.current?.focus(), [isEditing]);
  const save = () =>
    form.validateFields().then(
      (values) => {
        setEditing(false);
        onSave({ ...row, ...values });
      },
      () => {},
    );
  if (!Field) return <td {...props}>{children}</td>;
  return (
    <td {...props}>
      {isEditing ? (
        <Form form={form} component={false} initialValues={row}>
          <Form.Item name={field} style={{ margin: 0 }} rules={[{ required: true, message: "It is required." }]}>
            <Field ref={input} onPressEnter={save} onBlur={save} />
          </Form.Item>
        </Form>
      ) : (
        <div style={{ cursor: "pointer" }} onClick={() => setEditing(true)}>
          {children}
        </div>
      )}
    </td>
  );
}

function Parts({ value, setValue }) {
  const onSave = (changed) => setValue(value.map((row) => (row.key === changed.key ? changed : row)));
  const column = (title, field, Field) => ({
    title,
    dataIndex: field,
    onCell: (row) => ({ Field, field, row, onSave }),
  });
  const columns = [column("Part", "part"), column("Remark", "note", Input), column("Count", "count", InputNumber)];
  return <Table components={{ body: { cell: Cell } }} dataSource={value} columns={columns} pagination={false} />;
}

const text = (Text, options) => ({
  initial: "Spring sale",
  render: ({ value, setValue }) => (
    <Form component={false} layout="vertical">
      <Form.Item label="Campaign">
        <Text editable={{ onChange: setValue, ...options }}>{value}</Text>
      </Form.Item>
    </Form>
  ),
});

mount(
  {
    table: { initial: ROWS, render: Parts, toSaved: (rows) => rows.map(({ note, count }) => [note, count]) },
    paragraph: text(Typography.Paragraph),
    byText: text(Typography.Text, { triggerType: ["text"] }),
    short: text(Typography.Paragraph, { maxLength: 12 }),
    textarea: {
      initial: "Old",
      render: ({ value, setValue }) => (
        <Form component={false}>
          <Form.Item label="Remark" htmlFor="remark">
            <Input.TextArea
              id="remark"
              autoSize
              showCount
              allowClear
              value={value}
              onChange={(e) => setValue(e.target.value)}
            />
          </Form.Item>
        </Form>
      ),
    },
  },
  { popups: ".ant-typography-edit-content,td input" },
);
