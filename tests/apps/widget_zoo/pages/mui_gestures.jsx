import { DataGrid } from "@mui/x-data-grid";
import { mount } from "../form.jsx";

const months = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"];
const columns = [
  { field: "name", headerName: "Name", width: 150 },
  ...months.map((field) => ({ field, width: 150, valueGetter: (_, row) => `${field.slice(0, 3)}-${row.id}` })),
];
const rows = Array.from({ length: 100 }, (_, id) => ({ id, name: `Meter ${id}` }));

const grid = (propsFor) => ({
  render: ({ setValue }) => (
    <div style={{ height: 360, width: 620 }}>
      <DataGrid aria-label="Readings" rows={rows} columns={columns} {...propsFor(setValue)} />
    </div>
  ),
});

mount(
  {
    resize: grid((setValue) => ({ onColumnWidthChange: ({ colDef, width }) => setValue([colDef.field, width]) })),
    selection: grid((setValue) => ({
      checkboxSelection: true,
      onRowSelectionModelChange: ({ ids }) => setValue([...ids].sort()),
    })),
    sorting: grid((setValue) => ({ onSortModelChange: setValue })),
  },
  { popups: ".MuiDataGrid-menu" },
);
