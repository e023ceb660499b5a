// Tables and lists that draw only what is in sight. The widget is NAME-ROWS-COLUMNS, and a cell's text is rROWcCOLUMN.

import { DataGrid } from "@mui/x-data-grid";
import { useVirtualizer, useWindowVirtualizer } from "@tanstack/react-virtual";
import { AllCommunityModule, createGrid, ModuleRegistry } from "ag-grid-community";
import { Table } from "antd";
import Handsontable from "handsontable";
import { useRef } from "react";
import { createRoot } from "react-dom/client";
import { Grid, List } from "react-window";

const [name, ...size] = new URLSearchParams(location.search).get("widget").split("-");
const [rowCount, columnCount] = size.map(Number);
const names = Array.from({ length: columnCount }, (_, column) => `H${column}`);
const text = (row, column) => `r${row}c${column}`;
const records = Array.from({ length: rowCount }, (_, row) => ({
  id: row,
  ...Object.fromEntries(names.map((header, column) => [header, text(row, column)])),
}));
const root = document.getElementById("root");
const render = (element) => createRoot(root).render(element);
const PANE = { height: 500, width: 900 };

function TanStackTable() {
  const pane = useRef(null);
  const getScrollElement = () => pane.current;
  const rows = useVirtualizer({ count: rowCount, getScrollElement, estimateSize: () => 30 });
  const columns = useVirtualizer({ count: columnCount, getScrollElement, estimateSize: () => 120, horizontal: true });
  const drawn = columns.getVirtualItems();
  const cells = (Cell, content) => (
    <>
      <Cell style={{ width: drawn[0]?.start, padding: 0 }} />
      {drawn.map(({ index }) => (
        <Cell key={index} style={{ width: 120, padding: 0 }}>
          {content(index)}
        </Cell>
      ))}
      <Cell style={{ width: columns.getTotalSize() - (drawn.at(-1)?.end ?? 0), padding: 0 }} />
    </>
  );
  return (
    <div ref={pane} style={{ ...PANE, overflow: "auto" }}>
      <table style={{ display: "grid" }}>
        <thead style={{ display: "grid", position: "sticky", top: 0, zIndex: 1, background: "white" }}>
          <tr style={{ display: "flex" }}>{cells("th", (column) => names[column])}</tr>
        </thead>
        <tbody style={{ display: "grid", height: rows.getTotalSize(), position: "relative" }}>
          {rows.getVirtualItems().map(({ index, start }) => (
            <tr
              key={index}
              style={{ display: "flex", position: "absolute", height: 30, transform: `translateY(${start}px)` }}
            >
              {cells("td", (column) => text(index, column))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Cards of different heights, which scroll with the page. */
function TanStackCards() {
  const rows = useWindowVirtualizer({ count: rowCount, estimateSize: () => 60 });
  return (
    <div style={{ height: rows.getTotalSize(), position: "relative" }}>
      {rows.getVirtualItems().map(({ index, start }) => (
        <div
          key={index}
          data-index={index}
          ref={rows.measureElement}
          style={{ position: "absolute", transform: `translateY(${start}px)` }}
        >
          <h3>{text(index, 0)}</h3>
          <p style={{ height: 20 + (index % 4) * 15 }}>{text(index, 1)}</p>
        </div>
      ))}
    </div>
  );
}

const WindowCell = ({ ariaAttributes, rowIndex, columnIndex, style }) => (
  <div style={style} {...(name === "window" ? ariaAttributes : {})}>
    {text(rowIndex, columnIndex)}
  </div>
);
const WindowItem = ({ index, style }) => <div style={style}>{text(index, 0)}</div>;
const windowGrid = () =>
  render(
    <Grid
      style={PANE}
      cellComponent={WindowCell}
      cellProps={{}}
      {...{ rowCount, columnCount }}
      rowHeight={30}
      columnWidth={120}
    />,
  );
const antColumns = names.map((header) => ({ title: header, dataIndex: header, width: 120 }));

const widgets = {
  ag() {
    ModuleRegistry.registerModules([AllCommunityModule]);
    root.style.cssText = "height: 600px";
    const columnDefs = names.map((field, n) => ({ field, headerName: field, width: 120, pinned: n ? null : "left" }));
    createGrid(root, { rowData: records, columnDefs });
  },
  handsontable() {
    new Handsontable(root, {
      ...PANE,
      data: records.map((record) => names.map((header) => record[header])),
      colHeaders: names,
      colWidths: 120,
      fixedColumnsStart: 1,
      licenseKey: "non-commercial-and-evaluation",
    });
  },
  mui: () =>
    render(
      <div style={PANE}>
        <DataGrid rows={records} columns={names.map((field) => ({ field, width: 120 }))} />
      </div>,
    ),
  antd: () =>
    render(
      <Table
        virtual
        rowKey="id"
        dataSource={records}
        columns={antColumns}
        pagination={false}
        scroll={{ x: 120 * columnCount, y: 500 }}
      />,
    ),
  antdpaged: () => render(<Table rowKey="id" dataSource={records} columns={antColumns} />),
  tanstack: () => render(<TanStackTable />),
  tanstackcards: () => render(<TanStackCards />),
  window: windowGrid,
  windowplain: windowGrid,
  windowlist: () =>
    render(<List style={PANE} rowComponent={WindowItem} rowProps={{}} rowCount={rowCount} rowHeight={30} />),
};
widgets[name]();
