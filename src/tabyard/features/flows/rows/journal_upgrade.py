"""Gives fingerprints to the records of a version 1 journal.

Such a record is named HASH-N: the hash of a row's values as they were typed, without the secret ones, and the row's
place among those with that hash.
"""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from tabyard.core.untrusted_text import count
from tabyard.errors import Ambiguous
from tabyard.features.extraction.value_parsing import Column, Unreadable
from tabyard.features.flows.rows.csv_rows import InputRow, InputRows
from tabyard.features.flows.rows.fingerprints import Fingerprinter
from tabyard.features.flows.rows.journal_file import Journal, new_id
from tabyard.features.flows.rows.journal_matching import Record, match, was_sent
from tabyard.features.flows.variable_values import text_to_type

# Each way in which the other rows of a column can have settled its numbers and dates.
_STYLES = (Column(["0.5", "13/1/2000"]), Column(["0,5", "1/13/2000"]))
_MAX_READINGS = 256
_ONLY_SECRETS_DIFFER = (
    "An earlier Tabyard sent {sent} of the {rows} rows that differ only in a secret, and did not record which. "
    "If the file has not changed since, this one was {status}."
)
_SECRETS_ASSUMED = (
    "An earlier Tabyard began this journal, and did not record the column {columns}. "
    "If you have changed it in a row that is done, send that row with --again."
)


def upgrade(journal: Journal, fingerprints: Fingerprinter, read_results: Callable[[], InputRows | None]) -> str:
    """Upgrades the journal, and returns a note for the user. The last results show the rows before any edit."""
    old = {id_: record for id_, record in journal.records.items() if "fingerprint" not in record}
    if not old:
        return ""
    records = {id_: record for id_, record in journal.records.items() if id_ not in old}
    unplaced = defaultdict[str, dict[int, Record]](dict)
    for id_, record in old.items():
        if was_sent(record):
            digest, _, place = id_.partition("-")
            unplaced[digest][int(place)] = record

    def unmatched() -> list[InputRow]:
        ids = match(fingerprints, records).ids
        return [row for row in fingerprints.table.rows if row.line not in ids]

    if not records and (last_results := read_results()):
        # What the results add to a row is no part of it.
        header = ["" if name.startswith("tabyard_") else name for name in last_results.header]
        rows = [row._replace(status="") for row in last_results.rows]
        earlier = Fingerprinter(
            replace(last_results, header=header), fingerprints.flow, fingerprints.secret_columns, fingerprints.key
        )
        records |= _place(unplaced, earlier, rows)
    placed = _place(unplaced, fingerprints, unmatched())
    records |= placed
    lost = {record["row"]: record for group in unplaced.values() for record in group.values()}
    if lost and any(not row.is_settled for row in unmatched()):
        raise Ambiguous(
            f"an earlier Tabyard sent {count(len(lost), 'row')} that the file no longer has as it was, and "
            f"{journal.path} cannot tell a removed row from a rewritten one, so nothing was run. Undo the edit and run "
            "this once; or check on the site, then remove the journal and the rows that were sent."
        )
    journal.replace(records | lost)
    return (
        _SECRETS_ASSUMED.format(columns=", ".join(fingerprints.secret_columns))
        if placed and fingerprints.secret_columns
        else ""
    )


def _place(
    unplaced: dict[str, dict[int, Record]], fingerprints: Fingerprinter, rows: list[InputRow]
) -> dict[str, Record]:
    """Takes the records that belong to these rows out of `unplaced`, and returns them with fingerprints."""
    groups = defaultdict[str, list[InputRow]](list)
    for row in rows:
        if digest := next((each for each in _hashes(fingerprints, row) if unplaced.get(each)), None):
            groups[digest].append(row)
    placed: list[Record] = []
    for digest, group in groups.items():
        sent = unplaced[digest]
        is_all_done = len(sent) == len(group) and all(record["status"] == "done" for record in sent.values())
        if fingerprints.secret_columns and not is_all_done and len(group) + len(sent) > 2:
            placed += _in_doubt(unplaced.pop(digest), fingerprints, group)
            continue
        places = sorted(enumerate(group, 1), key=lambda pair: (pair[1].is_settled, pair[0] not in sent))
        for (_, row), place in zip(places, sorted(sent), strict=False):
            placed.append(sent.pop(place) | {"fingerprint": fingerprints.of(row)})
    return {record["row"]: record for record in placed}


def _in_doubt(sent: dict[int, Record], fingerprints: Fingerprinter, group: list[InputRow]) -> Iterator[Record]:
    for place, row in enumerate(group, 1):
        status = "not sent"
        if record := sent.get(place, {}):
            status = "done" if record["status"] == "done" else "in doubt"
        message = _ONLY_SECRETS_DIFFER.format(sent=len(sent), rows=len(group), status=status)
        yield record | {"row": new_id(), "status": "in_doubt", "message": message, "fingerprint": fingerprints.of(row)}


def _hashes(fingerprints: Fingerprinter, row: InputRow) -> Iterator[str]:
    """A version 1 hash for each way in which the row can have been read."""
    names = sorted(row.values.keys() - fingerprints.secret_columns)
    for reading in (row, row.with_quotes) if row.cells_with_quotes else (row,):
        ways = [_ways_to_type(fingerprints, reading, name) for name in names]
        for values in itertools.islice(itertools.product(*ways), _MAX_READINGS):
            yield hashlib.sha256(json.dumps(list(zip(names, values, strict=True))).encode()).hexdigest()[:24]


def _ways_to_type(fingerprints: Fingerprinter, row: InputRow, name: str) -> list[str]:
    variable = fingerprints.flow.variables[name]
    cell = row.cells[fingerprints.table.columns[name]] or variable.default or ""
    if variable.type == "string":
        return [cell]
    ways = [row.values[name]]
    for style in _STYLES:
        with suppress(Unreadable):
            ways.append(text_to_type(name, variable, cell, style))
    if variable.type == "number":
        # Version 1 typed a whole number such as 1 250 as 1250.0, and full-width digits as they were.
        ways = [way if "." in way or way == cell else f"{way}.0" for way in ways] + ways
        if not cell.isascii():
            ways.append(cell)
    return list(dict.fromkeys(ways))
