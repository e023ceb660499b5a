"""Rich text editors, code editors, grid cells, click-to-edit texts and long or masked text fields."""

import json

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of
from tests.support.agent import ref_of

pytestmark = [*ZOO_MARKS, pytest.mark.starts_first]


CODE = "def g(x):\n\tif x:\n        return [x, 'y'\n\n\nprint(g(1))\n"
LETTER = "Dear Ada,\n\n  the parts are in."

WIDGETS = [
    Widget("tinymce_editors", "framed", "Message", "Fair & square <b>", "<p>Fair &amp; square &lt;b&gt;</p>"),
    Widget("tinymce_editors", "framed", "Message", "One\nTwo", "<p>One</p>\n<p>Two</p>"),
    Widget("tinymce_editors", "filled", "Message", "New text", "<p>New text</p>"),
    Widget("tinymce_editors", "filled", "Message", "", ""),
    Widget("tinymce_editors", "inline", "Summary", "New summary", "<p>New summary</p>"),
    Widget("tinymce_editors", "second", "Body", "Second", "<p>Second</p>"),
    Widget("monaco_editors", "empty", "Script", CODE, CODE),
    Widget("monaco_editors", "filled", "Script", CODE * 40, CODE * 40),
    Widget("monaco_editors", "filled", "Script", "", ""),
    Widget("monaco_editors", "named", "Query", "select (2", "select (2"),
    Widget("mui_cells", "cells", "Bolt >> Remark", "Zinc plated", [["Bolt", "note", "Zinc plated"]]),
    Widget("mui_cells", "cells", "Bolt >> Remark", "", [["Bolt", "note", ""]]),
    Widget("mui_cells", "cells", "Bolt >> Count", "3100", [["Bolt", "count", 3100]]),
    Widget("mui_cells", "cells", "Bolt >> Bin", "C7", [["Bolt", "bin", "C7"]]),
    Widget("mui_cells", "cells", "Bolt >> Stocked", True, [["Bolt", "stocked", True]]),
    Widget("mui_cells", "cells", "Hinge >> Stocked", False, [["Hinge", "stocked", False]]),
    Widget("mui_cells", "cells", "Bolt >> Due", "2027-03-14", [["Bolt", "due", "2027-03-14"]]),
    Widget("mui_cells", "rows", "Bolt >> Count", "31", [["Bolt", "count", 31]]),
    Widget("mui_cells", "sorted", "Bolt >> Count", "99", [["Bolt", "count", 99]]),
    Widget("antd_inline", "table", "Bolt >> Remark", "Zinc", [["Brass", 30], ["Zinc", 12]]),
    Widget("antd_inline", "table", "Bolt >> Count", "31", [["Brass", 30], ["Steel", 31]]),
    Widget("antd_inline", "paragraph", "Campaign", "Autumn sale", "Autumn sale"),
    Widget("antd_inline", "byText", "Campaign", "Autumn sale", "Autumn sale"),
    Widget("antd_inline", "textarea", "Remark", LETTER, LETTER),
    Widget("mantine_text", "textarea", "Comment", LETTER, LETTER),
    Widget("mantine_text", "password", "Passphrase", "dummy-pass-5120", "dummy-pass-5120"),
    Widget("mantine_text", "json", "Settings", '{"a": [1]}', json.dumps({"a": [1]}, indent=2)),
    Widget("mantine_text", "price", "Price", "1234.5", 1234.5),
    Widget("mantine_text", "pin", "Door code", "4821", "4821"),
    Widget("ionic_text", "textarea", "Comment", LETTER, LETTER),
    Widget("ionic_text", "password", "Passphrase", "dummy-pass-7731", "dummy-pass-7731"),
    Widget("ionic_text", "short", "Nickname", "Ada", "Ada"),
]
# Here `saved` is what the app must still hold, where the refusal can leave it unchanged.
REFUSED = [
    Widget("tinymce_editors", "readonly", "Message", "New", "<p>Fixed</p>"),
    Widget("monaco_editors", "readonly", "Script", "new = 1", "fixed = True"),
    Widget("mui_cells", "cells", "Bolt >> Code", "X-9", []),
    Widget("mui_cells", "cells", "Bolt >> Count", "-4", []),
    Widget("mui_cells", "cells", "Bolt >> Bin", "Z9", []),
    Widget("mui_cells", "cells", "Steel", "Zinc", []),
    Widget("mui_cells", "refusing", "Bolt >> Count", "31", []),
    Widget("antd_inline", "table", "Bolt >> Part", "Screw", [["Brass", 30], ["Steel", 12]]),
    Widget("antd_inline", "table", "Bolt >> Remark", "", [["Brass", 30], ["Steel", 12]]),
    Widget("antd_inline", "short", "Campaign", "The great autumn sale", "Spring sale"),
    Widget("ionic_text", "short", "Nickname", "Augusta Ada", "August"),
]


@each(WIDGETS)
def test_it_is_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(REFUSED)
def test_a_value_that_cannot_be_set_is_refused(agent, zoo, widget):
    error = refusal_of(agent, zoo, widget)
    assert not error.startswith("internal"), error
    agent.click("Save")
    assert zoo.take_save()["value"] == widget.saved, error


def test_a_rich_editor_shows_its_label_lines_and_links(agent, zoo):
    agent.open(zoo.url("tinymce_editors", "filled"))
    agent.wait_for(selector="the terms")
    view = agent.snapshot(urls=True)
    assert 'textbox "Message" = "Read the terms first.\\n\\nOne"' in view
    assert "Links in it: [the terms](e" in view and "terms)" in view


def test_a_grid_cell_is_set_by_its_ref_and_no_row_is_selected(agent, zoo):
    view = agent.open(zoo.url("mui_cells", "cells"))
    assert "opened no field" in agent.error("fill_form", fields={ref_of(view, "B-2"): "X-9"})
    agent.fill({ref_of(view, "Steel"): "Zinc"}, "Save")
    assert zoo.take_save()["value"] == [["Bolt", "note", "Zinc"]]
    assert "selected" not in agent.snapshot()
