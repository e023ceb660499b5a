// The editable cells of MUI's DataGrid.

import { DataGrid } from "@mui/x-data-grid";
import dayjs from "dayjs";
import { mount } from "../form.jsx";

const ROWS = [
  { id: 1, part: "Hinge", note: "Brass", count: 30, bin: "B1", stocked: true, due: new Date(2027, 0, 5), code: "H-1" },
  { id: 2, part: "Bolt", note: "Steel", count: 12, bin: "A3", stocked: false, due: new Date(2027, 1, 9), code: "B-2" },
];
const COLUMNS = [
  { field: "part", headerName: "Part", width: 80 },
  { field: "note", headerName: "Remark", width: 90, editable: true },
  {
    field: "count",
    headerName: "Count",
    type: "number",
    width: 80,
    editable: true,
    preProcessEditCellProps: ({ props }) => ({ ...props, error: props.value < 0 }),
  },
  {
    field: "bin",
    headerName: "Bin",
    type: "singleSelect",
    valueOptions: ["A3", "B1", "C7"],
    width: 80,
    editable: true,
  },
  { field: "stocked", headerName: "Stocked", type: "boolean", width: 90, editable: true },
  { field: "due", headerName: "Due", type: "date", width: 120, editable: true },
  { field: "code", headerName: "Code", width: 70 },
];

const asText = (value) => (value instanceof Date ? dayjs(value).format("YYYY-MM-DD") : value);

/** Saves the cells that differ from how they began. */
const grid = (props) => ({
  initial: ROWS,
  toSaved: (rows) =>
    rows.flatMap((row, n) =>
      Object.keys(row).flatMap((key) =>
        asText(row[key]) === asText(ROWS[n][key]) ? [] : [[row.part, key, asText(row[key])]],
      ),
    ),
  render: ({ value, setValue }) => (
    <DataGrid
      rows={value}
      columns={COLUMNS}
      hideFooter
      processRowUpdate={(changed) => {
        setValue(value.map((row) => (row.id === changed.id ? changed : row)));
        return changed;
      }}
      {...props}
    />
  ),
});

mount(
  {
    cells: grid(),
    rows: grid({ editMode: "row" }),
    sorted: grid({ initialState: { sorting: { sortModel: [{ field: "count", sort: "asc" }] } } }),
    refusing: grid({ processRowUpdate: (_, old) => old }),
  },
  { popups: ".MuiMenu-paper,.MuiDataGrid-cell--editing" },
);
