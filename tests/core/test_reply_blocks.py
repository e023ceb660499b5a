"""How a reply's blocks become text, and what is left of them without the page."""

import pytest

from tabyard.core import call_context
from tabyard.core.reply_blocks import Change, More, Notice, PageText, Step, render, without_page
from tabyard.results import Result

pytestmark = pytest.mark.unit

CLICK = Step('Clicked e1 button "Save".', "click")
CHANGED = [Change("Changed:", "changed"), PageText("<untrusted>\nSaved\n</untrusted>"), More("+3 lines")]


def test_a_change_is_on_the_line_of_its_step_unless_a_notice_comes_between():
    assert render([CLICK, *CHANGED]) == 'Clicked e1 button "Save". Changed:\n<untrusted>\nSaved\n</untrusted>\n+3 lines'
    assert render([CLICK, Notice("Tabs: 2", "tabs"), CHANGED[0]]) == 'Clicked e1 button "Save".\nTabs: 2\nChanged:'


def test_without_the_page_a_step_keeps_its_notices_and_its_lack_of_effect():
    no_effect, notice = Change("No effect.", "none"), Notice("Downloaded a.csv", "download")
    assert without_page([CLICK, notice, *CHANGED]) == [CLICK, notice]
    assert without_page([CLICK, no_effect, Change("Also:", "changed_by_itself"), *CHANGED[1:]]) == [CLICK, no_effect]


def test_a_result_renders_its_text_again_from_new_blocks():
    result = Result(blocks=[CLICK.followed_by("It is late.")])
    assert result.text == 'Clicked e1 button "Save". It is late.'
    assert result.with_blocks(Notice("Restored.", "session"), *result.blocks).text == f"Restored.\n{result.text}"


def test_there_is_no_context_outside_a_call():
    with pytest.raises(LookupError):
        call_context.current()
