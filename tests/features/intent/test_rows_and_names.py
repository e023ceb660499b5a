"""`act` picks a row by a whole cell that identifies it, and presses no button by a part of its name."""

import pytest

ROWS = [("Bob", "Ada", "ORD-100"), ("Anna Smith-Jones", "Eve", "ORD-1005-B"), ("Carl Ek", "Ida", "ORD-7.5")]
DELETE = """<button onclick="report('{0}')">Delete</button>"""
USERS = "<table><tr><th>Name<th>Manager<th>Order<th>" + "".join(
    f"<tr><td>{'<td>'.join(row)}<td>{DELETE.format(row[0])}" for row in ROWS
)
COMMENTS = f"<ul><li><b>Ada</b> <span>First</span><li><b>Bob</b> I agree with <a href=#>Ada</a> {DELETE.format('Bob')}"
BUTTONS = "".join(
    f"<button onclick=report(1)>{name}</button>" for name in ("Reply all", "Pay $500", "Save draft and publish")
)


@pytest.mark.parametrize(
    ("page", "instructions"),
    [
        (USERS, [f"click Delete in the row of {row}" for row in ("ORD-1005", "ORD-7", "Anna Smith", "Ada", "Carl")]),
        (COMMENTS, ["click Delete for Ada"]),
        (BUTTONS, ["click Reply", "click Pay", "click Save draft"]),
    ],
    ids=["table", "comments", "buttons"],
)
def test_a_part_or_a_mention_is_declined(agent, site, show, page, instructions):
    show(page)
    for instruction in instructions:
        assert agent.error("act", action=instruction).startswith("not_found"), instruction
    assert site.reports == []


def test_a_whole_cell_picks_its_row_and_the_reply_names_it(agent, site, show):
    show(USERS)
    assert 'button "Delete" in "Anna Smith-Jones"' in agent.act(action="click Delete in the row of ORD-1005-B")
    agent.act(action="click Delete for Carl Ek")
    agent.act(action="click Delete in the row whose manager is Ada")
    assert site.reported(3) == ["Anna Smith-Jones", "Carl Ek", "Bob"]
