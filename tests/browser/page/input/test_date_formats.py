"""A date is written as its field asks, and is known again in any form."""

import pytest

from tabyard.browser.page.input.text_entry import is_kept
from tabyard.browser.page.widgets.date_formats import as_field_asks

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
        ("mm/mm/yyyy", "1991-08-23"),
        ("Birthday", "1991-08-23"),
    ],
)
def test_an_iso_date_is_written_as_the_hint_says(hint, written):
    assert as_field_asks("1991-08-23", ["", hint]) == written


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
