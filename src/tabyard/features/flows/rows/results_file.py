"""Writes the results file: each row with what became of it, as CSV or as lines of JSON."""

import json
from pathlib import Path
from typing import Any

from tabyard.core.csv_writer import to_csv
from tabyard.core.redaction.redactor import MASK
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import StorageFailed
from tabyard.features.flows.rows.csv_rows import InputRow
from tabyard.features.flows.rows.run_rows import BatchRun


def write_results(run: BatchRun, path: Path) -> None:
    table, flow = run.table, run.file.flow
    hidden = {n for name, n in table.columns.items() if flow.variables[name].secret}
    hidden |= {n for n, name in enumerate(table.header) if _is_sensitive(name, n in table.columns.values())}
    kept = [n for n, name in enumerate(table.header) if name and not name.startswith("tabyard_")]
    outputs = list(dict.fromkeys(name for row in table.rows for name in run.outcome(row).get("data", {})))

    def cells_of(row: InputRow) -> list[str]:
        cells = {n: row.cells[n] if n < len(row.cells) else "" for n in kept}
        return [MASK if n in hidden or kind_of([], cell) else cell for n, cell in cells.items()]

    def facts_of(row: InputRow) -> dict[str, Any]:
        outcome = run.outcome(row)
        return {"flow": flow.name, "line": row.line, "status": outcome["status"], "message": outcome.get("message", "")}

    header = [table.header[n] for n in kept]
    if path.suffix.lower() == ".jsonl":
        records = (
            facts_of(row)
            | {"row": dict(zip(header, cells_of(row), strict=True)), "data": run.outcome(row).get("data", {})}
            for row in table.rows
        )
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        lines = [[*header, *(f"tabyard_{name}" for name in ("flow", "line", "status", "message", *outputs))]]
        for row in table.rows:
            data = run.outcome(row).get("data", {})
            lines.append([*cells_of(row), *map(_cell, [*facts_of(row).values(), *(data.get(n, "") for n in outputs)])])
        # Without the mark, Excel takes the file for the system's code page.
        text = "\ufeff" + to_csv(lines)
    try:
        write_atomically(path, text.encode(errors="replace"))
    except OSError as error:
        raise StorageFailed(
            f"cannot write {path}: {error.strerror}. The journal has the results: run this again to write them."
        ) from None


def _is_sensitive(column: str, is_used: bool) -> bool:
    """Whether to mask a column by its name. For a used one called "Expiry", the flow already says if it is secret."""
    kind = kind_of_name(column)
    return kind is not None and not (is_used and kind is SensitiveKind.CARD_EXPIRY)


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
