"""Without a layout, names and states come from the markup alone, and what cannot be read is refused."""

import re

import pytest

from tests.browser.page.input.test_choices import CASES, PAGE
from tests.browser.view.test_names import FIELDS
from tests.support.engines import server_fixture

server = server_fixture("--engine", "lite", "--sandbox", "bubblewrap")


@pytest.mark.parametrize("case", ["left", "above", "wrappers_out", "for_a_wrapper", "row_before", "columns", "stars"])
def test_a_field_goes_by_its_own_caption(show, case):
    html, names = FIELDS[case]
    assert re.findall(r'e\d+ (?:textbox|checkbox) "([^"]*)"', show(html)) == names


@pytest.mark.parametrize("case", ["segments", "chips", "switch_by_class"])
def test_a_state_that_a_class_names_is_set(agent, show, site, case):
    html, mark, value, held = CASES[case]
    show(f"""{PAGE}<section>{html}</section><hr><button onclick="held('{mark}')">Done</button>""")
    agent.fill({"Plan": value}, "Done")
    assert site.reported() == [held]


def test_a_state_that_only_a_style_shows_is_refused(agent, show):
    show(PAGE + CASES["segments_by_look"][0])
    assert "does not show whether it is on" in agent.error("fill_form", fields={"Plan": "Week"})
