"""Pairs the rows of a file, which may have been edited, with a journal's records."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabyard.features.flows.rows.csv_rows import InputRow
from tabyard.features.flows.rows.fingerprints import Fingerprinter

Record = dict[str, Any]

_SIMILAR = "A row like this one was sent, and is no longer in the file as it was. Check on the site whether it is this."
_COPY_REMOVED = "Only some copies of this row were sent, and one was removed since. Check on the site how many arrived."


@dataclass
class JournalMatches:
    # By a row's line: the id of its record.
    ids: dict[int, str] = field(default_factory=dict)
    # By a row's line: why it is not known whether it was sent.
    doubts: dict[int, str] = field(default_factory=dict)


def was_sent(record: Record) -> bool:
    """Whether the row was sent, or may have been."""
    return bool(record["status"] != "failed")


def match(fingerprints: Fingerprinter, records: Mapping[str, Record]) -> JournalMatches:
    """Gives each record to one row at most, so of three equal rows with two records, one is still to be sent."""
    matches = JournalMatches()
    known = [record for record in records.values() if "fingerprint" in record]
    free = {record["row"]: record for record in sorted(known, key=lambda record: not was_sent(record))}
    # A row that a results file marks as sent needs no record, so the others choose first.
    rows = sorted(fingerprints.table.rows, key=lambda row: row.is_settled)
    for kind, hash_of, readings in (
        ("whole", fingerprints.whole, rows),
        ("values", fingerprints.values, rows),
        ("cells", fingerprints.cells, rows),
        ("cells", fingerprints.cells, [row.with_quotes for row in rows if row.cells_with_quotes]),
    ):
        groups = defaultdict[str, list[Record]](list)
        for record in free.values():
            groups[record["fingerprint"][kind]].append(record)
        for row in readings:
            if row.line not in matches.ids and (group := groups.get(hash_of(row))):
                unused = {} if kind == "whole" else fingerprints.unused(row)
                if found := next((each for each in group if _agree(unused, each["fingerprint"]["unused"])), None):
                    group.remove(free.pop(found["row"]))
                    matches.ids[row.line] = found["row"]

    sent_copies = Counter(record["fingerprint"]["whole"] for record in known if was_sent(record))
    orphans = [record["fingerprint"] for record in free.values() if was_sent(record)]
    orphans_hashes = {each for orphan in orphans for each in (orphan["values"], orphan["cells"], *orphan["similar"])}

    def resembles_an_orphan(row: InputRow) -> bool:
        hashes = [fingerprints.values(row), fingerprints.cells(row), *fingerprints.similar(row)]
        if row.cells_with_quotes:
            hashes += fingerprints.similar(row.with_quotes)
        return fingerprints.is_mangled(row) or not orphans_hashes.isdisjoint(hashes)

    for row in rows:
        own = records.get(matches.ids.get(row.line, ""))
        if own and was_sent(own):
            then = own["fingerprint"]
            if then["copies"] > max(fingerprints.copies(row), sent_copies[then["whole"]]):
                matches.doubts[row.line] = _COPY_REMOVED
        elif orphans and not own and not row.is_settled and resembles_an_orphan(row):
            matches.doubts[row.line] = _SIMILAR
    return matches


def _agree(now: dict[str, list[str]], then: dict[str, list[str]]) -> bool:
    """Whether the unused cells agree. One may be added or removed, but another order number is another row."""
    return all(not set(now[name]).isdisjoint(then[name]) for name in now.keys() & then.keys())
