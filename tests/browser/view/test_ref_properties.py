"""However a list is redrawn, reordered, filtered and shortened, a ref acts on its own row or on none."""

import json
import random
import re
from collections import Counter

import pytest

from tests.support.agent import Refused

pytestmark = [pytest.mark.long, pytest.mark.starts_first, pytest.mark.usefixtures("same_tab")]

LISTS, CHANGES_EACH = 9, 25
LAYOUTS = {
    "table": ("table", "tr", "<td><b></b><td><i></i><td><button>Open</button> <button>Delete</button>"),
    "list": ("ul", "li", "<button>Open</button> <b></b> <i></i> <button>Delete</button>"),
    "cards": ("div", "div", "<p><b></b></p><p><i></i></p><div><button>Open</button><button>Delete</button></div>"),
}
# How a row gets its element: a new one each time, the one that it had, or the one at its position.
DRAWINGS = {"redrawn": "null", "keyed": "row.id", "recycled": "i"}
PAGE = """<h1>Rows</h1><button id=next>Next</button><p id=out></p><{parent} id=rows></{parent}><script>
const states = {states}, elements = new Map();
let step = 0, clicks = 0;
function draw() {{
  $('rows').replaceChildren(...states[step].map((row, i) => {{
    const key = {key};
    let element = elements.get(key);
    if (!element) element = Object.assign(document.createElement('{item}'), {{innerHTML: '{inner}'}});
    if (key !== null) elements.set(key, element);
    element.querySelector('b').textContent = row.name;
    element.querySelector('i').textContent = row.amount;
    for (const button of element.querySelectorAll('button'))
      button.onclick = () => $('out').textContent = `Click ${{++clicks}} hit row ${{row.id}}.`;
    return element;
  }}));
}}
$('next').onclick = () => {{ step++; $('out').textContent = `Step ${{step}}`; draw(); }};
draw();</script>"""


def text_of(row):
    return row["name"], row["amount"]


def states_of_a_list(chance):
    """The rows shown at each step. The few names and amounts make twins, and rows that only begin alike."""
    names, amounts = ["Ada", "Bob", "Cy", "Dee", "Order 1", "Order 2"], ["10 EUR", "25 EUR", "7"]
    rows = [{"id": n, "name": chance.choice(names), "amount": chance.choice(amounts)} for n in range(10)]
    states = [rows]
    while len(states) <= CHANGES_EACH:
        before = shown = states[-1]
        match chance.choice(["redraw", "reorder", "filter", "filter", "shorten"]):
            case "reorder":
                shown = chance.sample(before, len(before))
            case "filter":
                shown = [row for row in rows if chance.random() < chance.choice([0.15, 0.5, 1])]
            case "shorten" if before and len(rows) > 4:
                gone = chance.choice(before)
                rows, shown = [row for row in rows if row is not gone], [row for row in before if row is not gone]
        # If twins change places and nothing else does, the page is as it was, and no one could tell.
        if shown == before or list(map(text_of, shown)) != list(map(text_of, before)):
            states.append(shown)
    return states


@pytest.mark.parametrize("drawing", DRAWINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_refs_follow_their_rows(agent, show, layout, drawing):
    parent, item, inner = LAYOUTS[layout]
    for seed in range(LISTS):
        chance = random.Random(f"{layout} {drawing} {seed}")
        states = states_of_a_list(chance)
        uses = Counter(map(text_of, states[0]))
        distinct = {row["id"] for row in states[0] if uses[text_of(row)] == 1}
        show(PAGE.format(parent=parent, item=item, inner=inner, key=DRAWINGS[drawing], states=json.dumps(states)))
        owners, before = {}, {}
        for step, rows in enumerate(states):
            case = f"seed {seed}, step {step}: {states[max(step - 1, 0)]} to {rows}"
            if step:
                agent.click("Next")
            view, now = agent.snapshot(), {}
            for name in ("Open", "Delete"):
                for row, ref in zip(rows, re.findall(rf'(e\d+) button "{name}"', view), strict=True):
                    now[row["id"], name] = ref
                    assert owners.setdefault(ref, row["id"]) == row["id"], case
            for control in now.keys() & before.keys():
                assert now[control] == before[control] or control[0] not in distinct, case
            # One ref of the last step is used, to see that it does what the view says.
            ref = chance.choice(sorted(before.values()) or sorted(owners))
            if ref in now.values():
                assert f"hit row {owners[ref]}." in agent.click(ref), case
            else:
                with pytest.raises(Refused, match="stale_ref"):
                    agent.click(ref)
            before = now
