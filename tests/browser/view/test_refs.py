"""A ref lasts while its element keeps its identity, is never reused, and is refused when stale."""

import re

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

# Each row shows `@@`, and its button reports the name that the row holds at the time of the click.
ROWS = {
    "list": "<li><b>@@</b> <button>Delete</button></li>",
    "plain_divs": "<div><div><b>@@</b></div><div><button>Delete</button></div></div>",
    "name_after_the_button": "<div><button>Delete</button> <b>@@</b></div>",
    "same_first_word": "<li><span>Invoice</span> <b>@@</b> <button>Delete</button></li>",
    "same_status_first": "<div><span>Active</span> <b>@@</b> <button>Delete</button></div>",
    "caption_beside_the_button": "<div><h3><b>@@</b></h3><div>Actions: <button>Delete</button></div></div>",
    "actions_in_a_list": "<div><b>@@</b><ul><li><button>Delete</button></li></ul></div>",
    "name_in_a_field": "<li><input aria-label=Name value=@@> <button>Delete</button></li>",
    "name_in_a_button": "<li><button><b>@@</b></button> <button>Delete</button></li>",
    "name_in_a_picture": "<li><img alt=@@ src=/none width=60 height=30> <button>Delete</button></li>",
}


@pytest.mark.parametrize("layout", ROWS)
def test_a_recycled_row_does_not_keep_its_ref(agent, site, show, layout):
    rows = "".join(ROWS[layout].replace("@@", name) for name in ("Ada", "Bob", "Cy"))
    view = show(f"""<div id=rows>{rows}</div><button id=turn>Next page</button><script>
    const slots = [...$('rows').querySelectorAll('b,input,img')];
    $('turn').onclick = () => slots.forEach((slot, i) =>
      slot[{{B: 'textContent', INPUT: 'value', IMG: 'alt'}}[slot.tagName]] = ['Dee', 'Eve', 'Flo'][i]);
    for (const button of $('rows').querySelectorAll('button')) button.onclick = () => report('deleted');
    </script>""")
    agent.click("Next page")
    assert agent.error("click", selector=ref_of(view, "Delete")).startswith("stale_ref")
    assert site.reports == []


def test_a_second_click_does_not_delete_the_row_that_moved_up(agent, site, show):
    view = show("""<ul id=rows><li><b>Order 1</b> <button>Delete</button><li><b>Order 2</b> <button>Delete</button>
    <li><b>Order 3</b> <button>Delete</button></ul><script>
    const orders = [1, 2, 3];
    document.querySelectorAll('button').forEach((button, i) => button.onclick = () => {
      report(orders.splice(i, 1));
      $('rows').lastElementChild.remove();
      document.querySelectorAll('b').forEach((b, j) => b.textContent = 'Order ' + orders[j]);
    })</script>""")
    agent.click(ref_of(view, "Delete"))
    assert agent.error("click", selector=ref_of(view, "Delete")).startswith("stale_ref")
    assert site.reported() == ["1"]


HARMLESS = {
    "restyled": "$('go').className = 'hot'; $('go').style.color = 'red'",
    "row_inserted_above": "$('row').before(Object.assign(document.createElement('li'), {textContent: 'New'}))",
    "moved_to_the_end": "$('row').parentNode.append($('row'))",
    "status_changed": "$('status').textContent = 'shipped'",
    "caption_rerendered": "$('go').innerHTML = '<span>Open</span>'",
    "hidden_and_shown": "$('row').hidden = true; requestAnimationFrame(() => $('row').hidden = false)",
    "address_changed": "history.pushState(0, '', '?tab=2')",
}


@pytest.mark.parametrize("change", HARMLESS)
def test_a_ref_outlives_a_harmless_change(agent, site, show, change):
    view = show(f"""<ul><li id=row><b>Ada</b> <i id=status>new</i> <button id=go onclick="report('Ada')">Open</button>
    <li><b>Bob</b> <button>Open</button></ul><button onclick="{HARMLESS[change]}; this.after('!')">Change</button>""")
    agent.click("Change")
    agent.click(ref_of(view, "Open"))
    assert site.reported() == ["Ada"]


def test_a_ref_outlives_a_clock_and_a_badge(agent, site, show):
    view = show("""<p><a href=#inbox onclick="report('inbox')">Inbox <span id=badge>3</span></a></p>
    <ul><li><time id=age>2 min ago</time> <b>Ada</b> <button onclick="report('reply')">Reply</button></ul>
    <button onclick="$('badge').textContent = 4; $('age').textContent = '3 min ago'">Tick</button>""")
    agent.click("Tick")
    agent.click(ref_of(view, "Inbox 3"))
    agent.click(ref_of(view, "Reply"))
    assert site.reported(2) == ["inbox", "reply"]


def test_a_ref_is_refused_when_its_element_means_something_else(agent, site, show):
    view = show("""<p><button id=b onclick="report('b')">Save draft</button> <a id=a href=/one>Details</a>
    <button id=c onclick="report('c')">Pay 10</button> <button id=d onclick="report('d')">Leave</button></p><button
    onclick="$('b').textContent='Publish'; $('a').href='/two'; $('c').textContent='Pay 900';
    $('d').remove()">Go</button>""")
    agent.click("Go")
    for name in ("Save draft", "Details", "Pay 10", "Leave"):
        assert agent.error("click", selector=ref_of(view, name)).startswith("stale_ref")
    assert site.reports == []


def test_refs_are_stable_between_views_and_never_reused(agent, site):
    url = site.page("<button>One</button> <a href=/x>Two</a>")
    first = agent.open(url)
    assert agent.snapshot() == first
    old = set(re.findall(r"\be\d+", first))
    assert not old & set(re.findall(r"\be\d+", agent.do("reload") + agent.open(url, new_tab=True)))
    assert agent.error("click", selector=ref_of(first, "One")).startswith("stale_ref")
    assert agent.error("click", selector="e999999999").startswith("not_found")
    agent.close_page()


def test_a_ref_from_a_closed_session_is_not_given_again(agent, site, show):
    old = ref_of(show("<button>Keep</button>"), "Keep")
    agent.close_page()
    show("<button onclick=\"report('erased')\">Erase</button>")
    assert agent.error("click", selector=old).startswith(("stale_ref", "not_found"))
    assert site.reports == []
