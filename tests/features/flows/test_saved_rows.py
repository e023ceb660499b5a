"""Cells as spreadsheets and people write them: each gives the right value, or is refused with its cause."""

import json

import pytest

from tabyard.core.decoding import checked_encoding
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import InvalidArgument
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.cell_values import FileFormat, checked_date_format
from tabyard.features.flows.rows.csv_rows import parse_rows, refuse_unclear
from tabyard.features.flows.rows.fingerprints import Fingerprinter
from tabyard.features.flows.rows.journal_file import Journal
from tabyard.features.flows.rows.journal_matching import match
from tabyard.features.flows.rows.journal_upgrade import upgrade

pytestmark = pytest.mark.unit

FLOW = Flow(
    name="pay",
    variables={
        "name": {},
        "amount": {"type": "number", "default": ""},
        "day": {"type": "date", "default": ""},
        "pieces": {"default": ""},
        "card": {"secret": True, "default": ""},
    },
    steps=[{"do": "fill", "element": {"role": "number", "name": "Pieces"}, "value": "{{pieces}}"}],
)


def table_of(text, encoding="UTF-8", **file_format):
    return parse_rows(text.encode(encoding), "rows.csv", FLOW, (), (), FileFormat(encoding, **file_format))


def sent(text, **file_format):
    rows = table_of(text, **file_format).rows
    refuse_unclear(rows, "rows.csv")
    return [list(row.values.values()) for row in rows]


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("amount", "1 250", "1250"),
        ("amount", "1\u202f250,0", "1250.0"),
        ("amount", "1'250'000", "1250000"),
        ("amount", "$1,250", "1250"),
        ("amount", "1.2E+01", "12"),
        ("amount", "1,5E-05", "0.000015"),
        ("amount", "7,25-", "-7.25"),
        ("amount", "１２５０．５", "1250.5"),
        ("day", "31-Jan-2026", "2026-01-31"),
        ("pieces", ' "1; or ""2"""', '1; or "2"'),
        ("pieces", "1E5", "1E5"),
        ("pieces", "#1", "#1"),
    ],
)
def test_a_cell_gives_its_value(column, cell, value):
    assert sent(f"name;{column}\nAda;{cell}\n") == [["Ada", value]]


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("amount", "12.000", "decimals or thousands.*--decimal-mark"),
        ("amount", "1,250", "decimals or thousands.*--decimal-mark"),
        ("pieces", "1.250", "decimals or thousands.*type: number"),
        ("amount", "4.11111E+15", "lost its last digits"),
        ("pieces", "4.11111E+15", "last digits are lost"),
        ("card", "4,11111E+15", "its cell is a long number"),
        ("pieces", "#N/A", "a spreadsheet's error"),
        ("pieces", "\x1b[32m7\x1b[0m", "control character"),
        ("day", "1/31/26", "two-digit year.*--date-format"),
        ("day", "31.01.26 09:30", "two-digit year"),
        ("day", "31-Jan-26", "two-digit year"),
        ("day", "Jan 31, 26", "two-digit year"),
        ("day", "02.11.2026", "day or the month first.*--date-format"),
        ("day", "46328", "count of days"),
    ],
)
def test_a_cell_that_may_be_misread_is_refused(column, cell, cause):
    with pytest.raises(InvalidArgument, match=f"line 2: {column}.*{cause}"):
        sent(f"name;{column}\nAda;{cell}\n")


def test_an_empty_cell_needs_a_default():
    assert sent("name,amount\nAda,\n") == [["Ada", ""]]
    with pytest.raises(InvalidArgument, match=r"line 3: name is empty.*default: ''"):
        sent("name,amount\nAda,1\n,2\n")


def test_the_format_can_be_given():
    text = "name;amount;day\nMüller €;1.250;02.11.26\nWeber;12.000;2026-01-31\n"
    assert sent(text, encoding="windows-1252", decimal_mark=",", date_format="%d.%m.%y") == [
        ["Müller €", "1250", "2026-11-02"],
        ["Weber", "12000", "2026-01-31"],
    ]
    assert sent("name;amount\nИван;1.250\n", encoding="windows-1251", decimal_mark=".") == [["Иван", "1.250"]]


@pytest.mark.parametrize(
    ("check", "given"),
    [(checked_encoding, "ansi"), *((checked_date_format, each) for each in ("dd.mm.yy", "%d.%m", "%d.%d.%y", "%Q"))],
)
def test_a_format_that_cannot_work_is_refused(check, given):
    with pytest.raises(ValueError, match=r"such as|like"):
        check(given)


def test_a_file_from_a_chat_loses_its_fence():
    assert sent("```csv\nname,amount\nAda,1\n```\n") == [["Ada", "1"]]


@pytest.mark.parametrize(
    "rows",
    [
        "Total (2 rows);",
        "TOTAL: 2 orders;9",
        "Gesamtergebnis;3,5",
        "Total amount due;3,5",
        ";3,5",
        "Total",
        "North Total;3,5\nChen;4",
    ],
)
def test_a_row_of_totals_is_refused(rows):
    with pytest.raises(InvalidArgument, match="line 4: it looks like a row of totals"):
        sent(f"name;amount\nAda;1,5\nBea;2\n{rows}\n")


@pytest.mark.parametrize("row", ["Total Energies;9", "Sum Ting;", "Chen;3,5"])
def test_a_last_row_of_data_is_sent(row):
    assert sent(f"name;amount\nAda;1,5\nBea;2\n{row}\n")[-1][0] == row.partition(";")[0]


# The rows, and the names under which a version 1 journal recorded them when it sent "Ada" with its quotes, and 1250.0.
ROWS = 'amount,name\n2, "Ada"\n1 250,Bea\n3,4.11111E+15\n4,\n１２,Zoë\n5,Total (5 rows)\n'
RECORDED = [
    "1a9544533fbbdee07e6a2907-1",
    "d219f7d4c35d138f5a351f54-1",
    "a59f89d8c3a81b97be59db82-1",
    "862b3c072a4e551997fc9279-1",
    "98f6b5071eb4fde722894703-1",
    "db1ae21ae330ff1232703c89-1",
]
RESULTS = ROWS.replace(' "Ada"', '"""Ada"""')


def journal_with(tmp_path, ids):
    heading = {"version": 1, "flow": "pay", "columns": ["amount", "name"], "values": {}}
    lines = [heading, *({"row": each, "status": "done"} for each in ids)]
    (tmp_path / "journal").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Journal(tmp_path / "journal", FLOW, ["amount", "name"], {}, EncryptedStore(Settings(data_dir=tmp_path)))


@pytest.mark.parametrize("results", [None, RESULTS])
def test_rows_that_are_read_another_way_now_keep_their_records(tmp_path, results):
    journal = journal_with(tmp_path, RECORDED)
    with journal.opened():
        fingerprints = Fingerprinter(table_of(ROWS + "6,Eve\n"), FLOW, (), journal.key)
        upgrade(journal, fingerprints, lambda: results and table_of(results))
        matches = match(fingerprints, journal.records)
    assert (matches.ids, matches.doubts) == (dict(enumerate(RECORDED, 2)), {})


@pytest.mark.parametrize(("name", "saved"), [("Łukasz", "?ukasz"), ("Иван", "????"), ("Müller", "MÃ¼ller")])
def test_a_sent_row_whose_letters_a_code_page_changed_is_in_doubt(name, saved):
    before, after = (Fingerprinter(table_of(f"name\n{each}\n"), FLOW, (), b"key") for each in (name, saved + "\nZoë"))
    records = {"a": {"row": "a", "status": "done", "fingerprint": before.of(before.table.rows[0])}}
    assert list(match(after, records).doubts) == [2]
