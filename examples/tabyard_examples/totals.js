async ({ text, group, column, dsv }, task) => {
  const d3 = {};
  new Function("exports", "module", dsv)(d3, {});
  const rows = d3.csvParse(text);
  const missing = [group, column].find((name) => !rows.columns.includes(name));
  if (missing !== undefined) throw new Error(`there is no column ${missing}, only ${rows.columns.join(", ")}`);
  const totals = new Map();
  for (const [index, row] of rows.entries()) {
    const number = Number(row[column]);
    if (Number.isNaN(number)) throw new Error(`row ${index + 2} has no number in ${column}`);
    totals.set(row[group], (totals.get(row[group]) ?? 0) + number);
    if ((index + 1) % 2500) continue;
    task.progress(index + 1, rows.length, "rows");
    // Lets the page draw, and hear that the task was cancelled.
    await new Promise((resume) => setTimeout(resume));
    task.signal.throwIfAborted();
  }
  return [...totals];
};
