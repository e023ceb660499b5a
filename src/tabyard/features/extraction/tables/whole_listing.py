"""The rows of a table's reading as a listing, from which `extract` fills a schema."""

from dataclasses import replace
from typing import Literal

from tabyard.features.extraction.facts import Listing, Record
from tabyard.features.extraction.listings import column_labels, row_record
from tabyard.features.extraction.tables.reading import TableReading
from tabyard.features.extraction.tables.shown_table import TableRow


def whole_listing(reading: TableReading, shown: Listing | None) -> Listing | None:
    """The listing with all the rows that were read. None if the first snapshot had them all."""
    if not reading.rows or (
        len(reading.gathered.pages) == 1 and not reading.gathered.was_scrolled and not reading.presses
    ):
        return None
    labels = dict(zip(reading.headers, column_labels(reading.headers), strict=True))

    def record_of(row: TableRow) -> Record | None:
        return row.record or row_record([labels[name] for name in row.values], row.cells, row.lines[0])

    records = list(filter(None, map(record_of, reading.rows)))
    kind: Literal["list", "table"] = "list" if reading.has_cards else "table"
    if not shown:
        return Listing(kind, records, box=reading.first.box if reading.first else None)
    # A table's ref ends with the page that it was on.
    return replace(shown, kind=kind, records=records, region=None if reading.presses else shown.region)
