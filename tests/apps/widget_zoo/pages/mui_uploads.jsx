import { Button } from "@mui/material";
import { contentsOf } from "../files.js";
import { mount } from "../form.jsx";

const HIDDEN = { clipPath: "inset(50%)", height: 1, width: 1, overflow: "hidden", position: "absolute" };

mount(
  {
    button: {
      toSaved: contentsOf,
      render: ({ setValue }) => (
        <Button component="label" role={undefined} variant="contained" tabIndex={-1}>
          Receipts
          <input type="file" multiple style={HIDDEN} onChange={(event) => setValue([...event.target.files])} />
        </Button>
      ),
    },
  },
  { popups: ".MuiPopover-root" },
);
