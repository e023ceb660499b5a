"""What the readers of URL lists and of rows share."""

import pytest

from tabyard.errors import InvalidArgument
from tabyard.features.bulk.url_list import parse_url_list
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.cell_values import FileFormat
from tabyard.features.flows.rows.csv_rows import parse_rows

pytestmark = pytest.mark.unit

FLOW = Flow(version=1, name="add", variables={"name": {}}, steps=[{"do": "open", "value": "{{name}}"}])


def names_in(content):
    return [row.values["name"] for row in parse_rows(content, "rows.csv", FLOW, (), (), FileFormat()).rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    assert names_in("\ufeffname\r\nZoë 中\r\n".encode(encoding)) == ["Zoë 中"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_encodings_are_refused_and_never_guessed(encoding):
    with pytest.raises(InvalidArgument, match=r"line 1 of rows\.csv is not UTF-8"):
        names_in("name\n中".encode(encoding))
    with pytest.raises(InvalidArgument, match="line 1 of list is not UTF-8"):
        parse_url_list("https://a.example/中".encode(encoding), "list", None)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_an_empty_last_column_is_no_part_of_the_value(delimiter):
    assert names_in(f"name{delimiter}\nAda{delimiter}\n".encode()) == ["Ada"]
