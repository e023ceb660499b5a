"""Upload widgets of real libraries."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of

pytestmark = ZOO_MARKS


ONE, BOTH = ("a.txt", ["a.txt:one"]), (["a.txt", "b.txt"], ["a.txt:one", "b.txt:two"])
WIDGETS = [
    Widget("antd_uploads", "button", "Receipts", *ONE),
    Widget("antd_uploads", "dragger", "Receipts", *BOTH),
    Widget("antd_uploads", "cards", "Receipts", *ONE),
    Widget("mantine_uploads", "input", "Receipts", *ONE),
    Widget("mantine_uploads", "multiple", "Receipts", *BOTH),
    Widget("mantine_uploads", "button", "Receipts", *ONE),
    Widget("mantine_uploads", "dropzone", "Receipts", *BOTH),
    Widget("mantine_uploads", "dropOnly", "Receipts", *BOTH),
    Widget("aria_uploads", "dropZone", "Receipts", *BOTH),
    Widget("aria_uploads", "dashedZone", "Receipts", *ONE),
    Widget("aria_uploads", "trigger", "Receipts", *BOTH),
    Widget("mui_uploads", "button", "Receipts", *BOTH),
]


@pytest.fixture(autouse=True)
def files(agent):
    paths = [agent.uploads / "a.txt", agent.uploads / "b.txt"]
    for path, text in zip(paths, ("one", "two"), strict=True):
        path.write_text(text)
    yield
    for path in paths:
        path.unlink()


@each(WIDGETS)
def test_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each([Widget("antd_uploads", "button", "Receipts", ["a.txt", "b.txt"], None)])
def test_more_files_than_a_widget_takes_are_refused(agent, zoo, widget):
    assert "takes one file" in refusal_of(agent, zoo, widget)
