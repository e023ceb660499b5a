"""A saved step keeps the row that was picked, unless a variable is what picked it."""

import pytest

from tests.support.agent import ref_of


def stock(label="Quantity", rows=((2, "Mug"), (5, "Pot"))):
    row = """<tr><td>{0}<td><a href=/{1}>{1}</a><td class=left>{0}0 left
        <td><button onclick="report('{1} ' + $('n').value)">Restock</button>"""
    head = f"<label>{label} <input id=n></label><table><tr><th>Shelf<th>Item<th>Stock<th>"
    return head + "".join(row.format(*each) for each in rows)


@pytest.mark.parametrize(("label", "pick"), [("Quantity", "act"), ("Crates", "click")])
def test_a_typed_number_that_equals_a_cell_does_not_pick_the_row(agent, site, label, pick):
    agent.open(site.page(stock(label)))
    agent.type(label, "2")
    if pick == "act":
        agent.act(action="click Restock in the row of Mug")
    else:
        agent.click("Mug >> Restock")
    agent.save_flow(name="restock", variables={label.lower(): "2"})
    agent.restock(**{label.lower(): "5"})
    assert site.reported(2) == ["Mug 2", "Mug 5"]


def test_a_match_that_may_be_chance_is_not_saved(agent, site):
    agent.open(site.page(stock("Crates")))
    agent.type("Crates", "2")
    agent.act(action="click Restock in the row of Mug")
    assert "perhaps by chance" in agent.error("save_flow", name="restock", variables={"crates": "2"})


def test_chains_are_replayed_after_the_rows_have_moved(agent, site):
    mug = ref_of(agent.open(site.page(stock(), "/stock")), "Mug")
    agent.wait_for(selector=f"{mug} >> Restock")
    agent.click("Mug >> Restock")
    agent.get_text(selector=f"{mug} >> css=.left")
    agent.save_flow(name="restock_item", variables={"item": "Mug"})
    site.page(stock(rows=((7, "Pot"), (8, "Pot lid"), (9, "Mug"))), "/stock")
    assert "70 left" in agent.restock_item(item="Pot")
    assert site.reported(2) == ["Mug ", "Pot "]
