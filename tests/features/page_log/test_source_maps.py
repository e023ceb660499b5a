"""Reading source maps."""

import json

import pytest

from tabyard.features.page_log.source_maps import original_places

pytestmark = pytest.mark.unit

# Column 0 is a.js 0:0, column 16 is b.js 2:1, and from column 20 nothing is mapped. The next line is a.js 1:1.
MAP = {"sources": ["a.js", "b.js"], "sourceRoot": "src", "ignoreList": [1], "mappings": "AAAA,gBCEC,I;ADDA"}


def places(source_map, *positions):
    found = original_places(json.dumps(source_map), set(positions))
    return {position: (each.source, each.line, each.column, each.is_ignored) for position, each in found.items()}


def test_a_position_belongs_to_the_segment_before_it():
    assert places(MAP, (0, 15), (0, 16), (0, 25), (1, 9), (2, 0)) == {
        (0, 15): ("src/a.js", 0, 0, False),
        (0, 16): ("src/b.js", 2, 1, True),
        (1, 9): ("src/a.js", 1, 1, False),
    }


def test_a_section_has_an_offset():
    indexed = {"sections": [{"offset": {"line": 3, "column": 10}, "map": MAP}]}
    assert places(indexed, (0, 0), (3, 25), (4, 0)) == {
        (3, 25): ("src/a.js", 0, 0, False),
        (4, 0): ("src/a.js", 1, 1, False),
    }


@pytest.mark.parametrize(
    "broken", [[], {"mappings": 7}, {"mappings": "AAAA"}, MAP | {"mappings": "A!"}, {"mappings": "g"}]
)
def test_a_malformed_map_knows_no_place(broken):
    assert places(broken, (0, 0)) == {}
