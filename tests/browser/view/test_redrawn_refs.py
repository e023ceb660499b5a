"""A ref passes to the element that a redraw puts in its place, and to no other."""

import re

import pytest

from tests.support.agent import ref_of
from tests.support.tokens import count_tokens

pytestmark = pytest.mark.usefixtures("same_tab")


def app(template, state, handlers=""):
    """A page that writes all of its HTML again after each click. A button's `data-do` is its script."""
    return f"""<div id=app></div><button id=redraw>Redraw</button><script>
    let {state};
    const draw = () => $('app').innerHTML = `{template}`;
    document.onclick = ({{target}}) => {{ eval(target.dataset.do ?? ''); draw(); }};
    {handlers}; draw();</script>"""


def refs_of(view, name):
    return re.findall(rf'(e\d+) \w+ "{name}"', view)


ORDERS = app(
    """<h1>Orders</h1><table><tr><th>Order<th>Customer<th>Status<th>${rows.map((row, i) =>
    `<tr><td>ORD-${i}<td>Customer ${i}<td>${row}<td><button
    data-do="report(${i}); rows[${i}] = 'Reminded'">Remind</button>`).join('')}</table>""",
    "rows = Array(30).fill('Unpaid')",
)


def test_a_click_in_a_list_that_redraws_whole_answers_with_its_row_alone(agent, site, show):
    refs = refs_of("".join([show(ORDERS), *agent.whole_page()][1:]), "Remind")
    reply = agent.click(refs[17])
    assert f'| ORD-17 | Customer 17 | Reminded | {refs[17]} button "Remind"' in reply
    assert "ORD-16" not in reply
    assert count_tokens(reply) <= 60
    agent.click(refs[3])
    agent.click(refs[17])
    assert site.reported(3) == ["17", "3", "17"]


def test_every_kind_of_control_keeps_its_ref(agent, show):
    view = show(
        app(
            """<h1>Inbox (${count})</h1><nav><a href=/help>Help</a> <a href=/help>Help</a></nav>
            <form><label>Name <input></label> <select aria-label=Size><option>S</select></form>
            <p>Items: ${count} <button data-do="count++">Add</button></p>""",
            "count = 1",
        )
    )
    agent.click("Add")
    assert re.findall(r"\be\d+", agent.snapshot()) == re.findall(r"\be\d+", view)


def test_a_ref_outlasts_a_redraw_between_calls_as_when_a_toast_expires(agent, site, show):
    template = """${['Ada', 'Bob'].map(name => `<div><b>${name}</b> <button
    data-do="report('${name}')">Open</button></div>`).join('')}<p>${toast}</p>"""
    view = show(app(template, "toast = 'Saved'", "window.expire = () => { toast = ''; draw() }"))
    agent.evaluate(code="expire()")
    assert "Ada" not in agent.click(refs_of(view, "Open")[1])
    assert site.reported() == ["Bob"]


def test_a_removed_row_is_stale_and_the_error_lists_the_rest(agent, site, show):
    view = show(
        app(
            """<ul>${rows.map((name, i) =>
            `<li>${name} <button data-do="report('${name}'); rows.splice(${i}, 1)">Pay</button>`).join('')}</ul>""",
            "rows = ['Order 1', 'Order 2', 'Order 3']",
        )
    )
    first, second, third = refs_of(view, "Pay")
    assert "Order 2" not in agent.click(first)
    error = agent.error("click", selector=first)
    assert error.startswith("stale_ref")
    assert f'{second} button "Pay" in "Order 2"\n{third} button "Pay" in "Order 3"' in error
    assert site.reported() == ["Order 1"]


OTHER_THINGS = {
    "heading": "<h1>${name}</h1><ul><li>January <button>Pay</button><li>March <button>Pay</button></ul>",
    "record": "<div><p>Order of ${name}</p><div><button>Pay</button><button>Print</button></div></div>",
    "dialog": "<div role=dialog><h2>Confirm</h2><p>Charge ${name}?</p><p><button>Pay</button> or wait</p></div>",
    "second_cell": "<table><tr><td>Invoice<td>${name}<td><button>Pay</button><tr><td>Total<td>1<td></table>",
    "record_key": "<ul><li data-id=${name}>Invoice <button>Pay</button><li data-id=9>Fee <button>Pay</button></ul>",
}


@pytest.mark.parametrize("kind", OTHER_THINGS)
def test_a_ref_does_not_pass_to_the_same_button_of_another_record(agent, show, kind):
    view = show(app(OTHER_THINGS[kind], "name = 'Ada'", "$('redraw').dataset.do = `name = 'Bob'`"))
    agent.click("Redraw")
    assert agent.error("click", selector=ref_of(view, "Pay")).startswith("stale_ref")


def test_a_reused_row_is_not_taken_for_its_neighbour_with_the_next_number(agent, site, show):
    view = show("""<ul id=rows><li><b>Order 1</b> <button>Pay</button><li><b>Order 2</b> <button>Pay</button></ul>
    <script>const orders = [1, 2, 3];
    document.querySelectorAll('button').forEach((button, i) => button.onclick = () => {
      report(orders.splice(i, 1));
      document.querySelectorAll('b').forEach((b, j) => b.textContent = 'Order ' + orders[j]);
    })</script>""")
    first, second = refs_of(view, "Pay")
    agent.click(first)
    assert agent.error("click", selector=first).startswith("stale_ref")
    agent.click(second)
    assert site.reported(2) == ["1", "2"]


def test_twin_rows_lose_their_refs_in_a_redraw_and_are_not_printed_again(agent, show):
    view = show(
        app("<h1>List</h1><ul>${'<li>Milk <button>Buy</button>'.repeat(2)}</ul><p>Drawn ${++times}</p>", "times = 0")
    )
    assert "Milk" not in agent.click("Redraw")
    assert agent.error("click", selector=ref_of(view, "Buy")).startswith("stale_ref")


def test_a_ref_outlasts_the_empty_list_that_shows_while_it_loads(agent, site, show):
    handlers = "$('redraw').dataset.do = `rows = []; setTimeout(() => { rows = ['Bob', 'Ada']; draw() }, 900)`"
    template = """${rows.map(name => `<p>${name} <button
    data-do="report('${name}')">Open</button>`).join('') || 'Loading...'}"""
    view = show(app(template, "rows = ['Ada', 'Bob']", handlers))
    agent.click("Redraw")
    agent.click(ref_of(view, "Open"))
    assert site.reported() == ["Ada"]


def test_a_picker_whose_name_follows_its_value_keeps_its_ref(agent, site, show):
    view = show("""<p><button aria-haspopup=listbox onclick="report(this.textContent); this.textContent = 'Oldest'"
    >Newest</button></p>""")
    for _ in range(2):
        agent.click(ref_of(view, "Newest"))
    assert site.reported(2) == ["Newest", "Oldest"]


def test_a_changed_line_of_a_card_comes_with_the_title_of_that_card_alone(agent, show):
    card = """<div class=card><h3>${name}</h3><p>Since 2020</p><p>${paid == name ? 'Paid' : 'Open'}</p>
    <div><button data-do="paid = '${name}'">Pay</button></div></div>"""
    view = show(app(f"${{['Ada', 'Bob', 'Cy'].map(name => `{card}`).join('')}}", "paid = ''"))
    assert agent.click(refs_of(view, "Pay")[1]).endswith("<untrusted>\n### Bob\n…\nPaid\n</untrusted>")


def test_a_toolbars_button_keeps_its_ref_when_the_title_beside_it_changes(agent, show, site):
    view = show("""<div><span id=t>Contacts</span><ul><li><button onclick=report('made')>Create</button></ul></div>
    <button onclick="$('t').textContent = 'Workshop'">Group</button>""")
    agent.click("Group")
    agent.click(ref_of(view, "Create"))
    assert site.reported() == ["made"]


@pytest.mark.parametrize(
    ("name", "address"), [("Pay", "javascript:void(${i})"), ("Pay", "#pay-${i}"), ("Remove", "/remove?row=${i}")]
)
def test_a_position_in_a_links_address_passes_no_ref_to_a_twin(agent, site, show, name, address):
    rows = f"""${{rows.map((row, i) => `<div>${{row.slice(0, 3)}} <a href="{address}" onclick="return false"
    data-do="report(rows.splice(${{i}}, 1)[0])">{name}</a></div>`).join('')}}"""
    view = show(app(rows, "rows = ['Ann', 'Bob1', 'Bob2', 'Cyd']"))
    refs = re.findall(rf"{name}\]\((e\d+)", view)
    agent.click(refs[1])
    assert agent.error("click", selector=refs[1]).startswith("stale_ref")
    assert agent.error("click", selector=refs[2]).startswith("stale_ref")
    agent.click(refs[0])
    assert site.reported(2) == ["Bob1", "Ann"]


def test_a_key_that_is_the_rows_position_passes_no_ref_to_a_twin(agent, site, show):
    rows = """${rows.map((row, i) => `<div data-id=item-${i}>Milk <button
    data-do="report(rows.splice(${i}, 1)[0])">Buy</button></div>`).join('')}"""
    refs = refs_of(show(app(rows, "rows = ['a', 'b', 'c']")), "Buy")
    agent.click(refs[0])
    for ref in refs:
        assert agent.error("click", selector=ref).startswith("stale_ref")
    assert site.reported() == ["a"]
