"""A date is written as its field asks, and is known again in any form."""

import pytest

from tabyard.browser.page.input.text_entry import is_kept
from tabyard.browser.page.widgets.date_patterns import pattern_in_hints
from tabyard.browser.page.widgets.moments import parse_moment, shows

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("hint", "written"),
    [
        ("dd/mm/yyyy", "23/08/1991"),
        ("Date of birth (MM-DD-YYYY)", "08-23-1991"),
        ("TT.MM.JJJJ", "23.08.1991"),
        ("jj/mm/aaaa", "23/08/1991"),
        ("YYYYMMDD", "19910823"),
        ("DD / MM / YYYY", "23 / 08 / 1991"),
        ("MMM D, YYYY", "Aug 23, 1991"),
        ("d/m/yy", "23/8/91"),
        ("For example 31.12.2020", "23.08.1991"),
        ("4 March 2020", "23 August 1991"),
        ("2020年3月4日", "1991年8月23日"),
        ("03/04/2020", None),
        ("mm/yyyy", None),
        ("mm/mm/yyyy", None),
        ("Birthday", None),
    ],
)
def test_an_iso_date_is_written_as_the_hint_says(hint, written):
    moment = parse_moment("1991-08-23")
    pattern = pattern_in_hints(["", hint], moment)
    assert (pattern and pattern.write(moment)) == written


@pytest.mark.parametrize(
    ("value", "hint", "written"),
    [
        ("2027-03-04T14:30", "dd.mm.yyyy hh:mm", "04.03.2027 14:30"),
        ("2027-03-04T00:05", "December 31, 2020 9:00 PM", "March 4, 2027 12:05 AM"),
        ("14:30", "hh:mm aa", "02:30 PM"),
        ("2027-03", "MM/YY", "03/27"),
    ],
)
def test_a_time_or_a_month_is_written_as_the_hint_says(value, hint, written):
    moment = parse_moment(value)
    assert pattern_in_hints([hint], moment).write(moment) == written


@pytest.mark.parametrize("text", ["", "2027", "2027-02-30", "2027-13", "24:00", "2027-03 14:30", "2027-03-04T14:30Z"])
def test_what_is_no_iso_date_is_left_as_text(text):
    assert parse_moment(text) is None


@pytest.mark.parametrize(
    ("text", "values", "order", "is_shown"),
    [
        ("04/03/2027", ["2027-03-04"], "dmy", True),
        ("03/04/2027", ["2027-03-04"], "dmy", False),
        ("Mar 4 May 2027", ["2027-05-04"], "", True),
        ("03/04/2027 - 03/10/2027", ["2027-03-04", "2027-03-10"], "", True),
        ("03/10/2027 - 03/04/2027", ["2027-03-04", "2027-03-10"], "", False),
        ("03/04/2027 - ", ["2027-03-04", "2027-03-10"], "", False),
        ("03/04/2027 - 03/10/2027", ["2027-03-04"], "", False),
        ("03/04/2027", ["2027-03"], "", False),
        ("03/04/2027 2:30 AM", ["2027-03-04T14:30"], "", False),
    ],
)
def test_a_field_shows_all_of_a_value_and_no_more(text, values, order, is_shown):
    assert shows(text, [parse_moment(value) for value in values], order) is is_shown


@pytest.mark.parametrize(
    ("typed", "held"),
    [
        ("2027-03-04", "03/04/2027"),
        ("2027-03-04", "4.3.2027"),
        ("2027-03-04", "04/03/27"),
        ("2027-03-04", "Thu, Mar 4th, 2027"),
        ("2027-03-04", "4. März 2027"),
        ("2027-03-04", "2027年3月4日"),
        ("2027-03-04", "03/04/2027 12:00 AM"),
        ("2027-03-04T14:30", "03/04/2027 2:30 PM"),
        ("3/4/2027", "03/04/2027"),
        ("23/08/1991", "08/23/1991"),
        ("4 March 2027", "2027-03-04"),
        ("14:30", "2:30 pm"),
        ("23081991", "23/08/1991"),
        ("12-03-04", "120304"),
    ],
)
def test_the_same_date_in_another_form_is_kept(typed, held):
    assert is_kept(typed, held)


@pytest.mark.parametrize(
    ("typed", "held"),
    [
        ("1991-08-23", "19/91/0823"),
        ("2012-12-20", "20/12/1220"),
        ("2027-03-04", "20270304"),
        ("2027-03-04", "2027-04-03"),
        ("2027-03-04", "03/03/2027"),
        ("2027-03-04", "April 3, 2027"),
        ("2027-03-04", ""),
        ("03/04/2027", "04/03/2027"),
        ("1/11/2027", "11/1/2027"),
        ("2027-03-04 14:30", "03/04/2027 2:30 AM"),
        ("2027-03-04 14:30", "03/04/2027"),
        ("2:30", "2:30 PM"),
    ],
)
def test_another_date_is_not_kept(typed, held):
    assert not is_kept(typed, held)
