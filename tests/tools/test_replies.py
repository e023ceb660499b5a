"""An action answers with what changed."""

import pytest

from tests.support.agent import ref_of
from tests.support.tokens import count_tokens

FILLER = "".join(f"<p>Paragraph {n} of the old text.</p>" for n in range(30))


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize(
    "html",
    [
        "<button onclick='$(\"n\").textContent++'>Add one</button><p>Count: <span id=n>0</span></p>",
        "<button onclick='$(\"n\").textContent++'>Count: <span id=n>0</span></button>",
    ],
    ids=["beside", "inside"],
)
def test_a_counter_click_is_cheap(agent, show, html):
    show(html + FILLER)
    for number in (1, 2):
        reply = agent.click("css=button")
        assert f"Count: {number}" in reply
        assert count_tokens(reply) <= 40


CHANGES = {
    "added": ("this.after('Saved at last')", "Saved at last"),
    "removed": ("$('old').remove()", "Old banner"),
    "title": ("document.title = 'Two unread'", "Two unread"),
    "address": ("history.pushState(0, '', '/step-two')", "/step-two"),
    "disabled": ("this.disabled = true", "disabled"),
    "value": ("$('field').value = 'set by script'", "set by script"),
    "ticked": ("$('box').checked = true", "checked"),
    "style_sheet": ("document.styleSheets[0].deleteRule(0)", "Revealed"),
    "after_a_request": ("fetch('/slow?ms=400').then(() => this.after('Fetched'))", "Fetched"),
    "after_a_timer": ("setTimeout(() => this.after('Later'), 700)", "Later"),
    "after_a_spinner": (
        "$('old').textContent = 'Saving…'; setTimeout(() => $('old').textContent = 'Done', 900)",
        "Done",
    ),
    "brief_toast": (
        "$('old').textContent = 'Copied'; setTimeout(() => $('old').textContent = 'Old banner', 200)",
        "Copied",
    ),
    "faded_in": ("$('faint').style.opacity = 1", "Faded in"),
    "replaced_by_something_else": ("$('old').outerHTML = '<h2>Welcome</h2>'", "Welcome"),
    "error": ("null.x", "threw"),
    "silent_request": ("fetch('/missing', {method: 'POST'})", "404"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_reply_names_the_change_and_nothing_else(agent, show, change):
    script, expected = CHANGES[change]
    show(f"""<style>.off{{display:none}}</style><p id=old>Old banner</p><p><button onclick="{script}">Go</button></p>
    <p><input id=field aria-label=Field></p><p><input id=box type=checkbox aria-label=Box></p><p class=off>Revealed</p>
    <p id=faint style="opacity:0;transition:opacity .3s">Faded in</p>{FILLER}""")
    reply = agent.click("Go")
    assert expected in reply
    assert "Paragraph" not in reply


def test_no_effect_is_reported_as_no_effect(agent, show):
    show("<button>Go</button>")
    assert "No effect" in agent.click("Go")


def test_a_ticking_clock_is_not_the_effect_of_a_click(agent, show):
    show("""<button>Go</button><p id=clock>0</p><script>setInterval(() => $('clock').textContent++, 50)</script>""")
    assert "No effect" in agent.click("Go")


def test_a_tick_beside_a_clock_is_an_effect(agent, show):
    show("""<p><label><input type=checkbox> Agree</label> <span id=clock>0</span> s</p>
    <script>setInterval(() => $('clock').textContent++, 5)</script>""")
    assert "No effect" not in agent.click("Agree")


def test_a_choice_shown_only_by_style_is_not_called_no_effect(agent, show):
    show("""<style>.active{background:navy;color:#fff}</style>
    <button onclick="this.className = 'active'">Size M</button> <button onclick="className = 'x'">Size L</button>""")
    assert '"Size M" selected?' in agent.click("Size M")
    assert "styling did" in agent.click("Size L")


def test_a_removed_row_is_named_among_its_twins(agent, show):
    row = "<li>{} <button onclick='this.parentNode.remove()'>Delete</button>"
    view = show("<ul>" + "".join(map(row.format, ["Ada", "Bob", "Cy"])) + "</ul>")
    reply = agent.click(ref_of(view, "Delete"))
    assert "gone" in reply and "Ada" in reply and "Bob" not in reply


def test_a_dialog_is_named_when_it_opens_and_closes(agent, show):
    show(f"""<button onclick="$('d').showModal()">Edit</button>{FILLER}
    <dialog id=d aria-label=Address>
    <form method=dialog><input aria-label=Street><button>Cancel</button></form></dialog>""")
    opened = agent.click("Edit")
    assert 'dialog "Address"' in opened and "Street" in opened
    assert 'gone: dialog "Address"' in agent.click("Cancel")


@pytest.mark.needs("node-modules")
def test_a_large_change_is_bounded_and_can_be_continued(agent, show):
    show("""<button onclick="for (let n = 0; n < 900; n++)
    $('list').insertAdjacentHTML('beforeend', `<li>Result ${n}`)">
    Search</button><ul id=list></ul>""")
    reply = agent.click("Search")
    assert count_tokens(reply) <= 2200
    assert "Result 899" in reply + "".join(agent.whole_page(cursor=reply.rpartition("cursor=")[2]))


def test_a_form_that_the_browser_rejects_says_why(agent, show):
    show("<form><label>Email <input type=email required></label><button>Send</button></form>")
    assert "invalid" in agent.click("Send")
    assert "@" in agent.fill({"Email": "nope"}, "Send")


def test_a_timer_that_a_click_starts_is_awaited_every_time(agent, show):
    # Input and scripts reach the page by different routes, so one click would not show a race between them.
    for _ in range(8):
        show("""<button onclick="setTimeout(() => this.after('Later'), 400)">Go</button>""")
        assert "Later" in agent.click("Go")


TABLE = """<nav><a href=/help>Help centre</a></nav><h1>Orders</h1><p>Prices include tax.</p>
<button onclick="draw(rows.map(n => n + 20))">Next page</button>
<button onclick="draw([...rows.slice(0, 8), ...rows.slice(8).reverse()])">Sort</button>
<table><thead><tr><th>Order<th>Total</thead><tbody id=rows></tbody></table>
<script>
const rows = [...Array(20).keys()];
const draw = numbers => $('rows').innerHTML = numbers.map(n => `<tr><td>A-${n}<td>${n * 3}`).join('');
draw(rows);
</script>"""


@pytest.mark.parametrize(
    ("button", "numbers"), [("Next page", range(20, 40)), ("Sort", [*range(8), *range(19, 7, -1)])]
)
def test_a_table_that_mostly_changed_comes_whole_and_alone(agent, show, button, numbers):
    show(TABLE)
    reply = agent.click(button)
    rows = [line for line in reply.splitlines() if line.startswith("|")]
    assert rows == ["| Order | Total", *(f"| A-{n} | {n * 3}" for n in numbers)]
    assert "Help centre" not in reply
    assert "Prices include tax" not in reply
