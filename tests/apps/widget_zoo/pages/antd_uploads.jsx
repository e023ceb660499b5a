import { Button, Form, Upload } from "antd";
import { mount } from "../form.jsx";
import { contentsOf } from "../files.js";

const toSaved = (list) => contentsOf((list ?? []).map((entry) => entry.originFileObj));
const props = ({ value, setValue }) => ({
  fileList: value ?? [],
  beforeUpload: () => false,
  onChange: ({ fileList }) => setValue(fileList),
});

mount(
  {
    button: {
      toSaved,
      render: (state) => (
        <Form.Item label="Receipts">
          <Upload {...props(state)}>
            <Button>Click to Upload</Button>
          </Upload>
        </Form.Item>
      ),
    },
    dragger: {
      toSaved,
      render: (state) => (
        <Form.Item label="Receipts">
          <Upload.Dragger multiple {...props(state)}>
            <p className="ant-upload-text">Click or drag file to this area to upload</p>
          </Upload.Dragger>
        </Form.Item>
      ),
    },
    cards: {
      toSaved,
      render: (state) => (
        <Form.Item label="Receipts">
          <Upload listType="picture-card" {...props(state)}>
            <button type="button" style={{ border: 0, background: "none" }}>
              + Upload
            </button>
          </Upload>
        </Form.Item>
      ),
    },
  },
  { popups: ".ant-tooltip" },
);
