import { DataGrid } from "@mui/x-data-grid";
import { useMemo } from "react";

const CATEGORIES = ["Tools", "Garden", "Kitchen", "Office"];
const COLUMNS = [
  { field: "sku", headerName: "SKU", flex: 1 },
  { field: "product", headerName: "Product", flex: 1 },
  { field: "category", headerName: "Category", flex: 1 },
  { field: "price", headerName: "Price", type: "number", flex: 1 },
  { field: "inStock", headerName: "In stock", type: "boolean", flex: 1 },
];
const ROWS = Array.from({ length: 200 }, (_, index) => {
  const id = index + 1;
  return {
    id,
    sku: `SKU-${String(id).padStart(3, "0")}`,
    product: `Product ${id}`,
    category: CATEGORIES[index % CATEGORIES.length],
    // Each price from 1 to 200 once, scattered, so that sorting has one right answer.
    price: ((id * 37) % 200) + 1,
    inStock: id % 3 !== 0,
  };
});

export function Inventory({ state, update, shown }) {
  const selection = useMemo(() => ({ type: "include", ids: new Set(state.selected) }), [state.selected]);
  // The grid measures its parent, which has no size in a hidden panel.
  if (!shown) return null;
  // Too short for a page of 25 rows, so the grid keeps only some of them in the DOM.
  return (
    <div style={{ height: 500 }}>
      <DataGrid
        aria-label="Products"
        rows={ROWS}
        columns={COLUMNS}
        initialState={{ pagination: { paginationModel: { pageSize: 25 } } }}
        pageSizeOptions={[5, 25, 100]}
        checkboxSelection
        disableRowSelectionExcludeModel
        rowSelectionModel={selection}
        onRowSelectionModelChange={({ ids }) => update({ selected: [...ids] })}
      />
    </div>
  );
}
