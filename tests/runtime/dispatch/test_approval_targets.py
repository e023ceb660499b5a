"""A question names what will be acted on, and the yes holds for that and nothing else."""

import anyio
import pytest

from tests.support.agent import ref_of
from tests.support.cue import Cue
from tests.support.http_server import Person, listening, reported

# It reuses its elements for whichever invoices are left, as list components do.
INVOICES = """<h1>Invoices</h1><table><tr><th>Invoice<th>Amount<th>Note<th></tr><tbody id=rows></table><script>
let invoices = [1, 2, 3, 4, 5, 6], price = 10;
for (const n of invoices.keys()) rows.insertAdjacentHTML("beforeend", `<tr><td><td>
  <td><input aria-label=Note onkeydown="event.key == 'Enter' && report('noted ' + invoices[${n}])">
  <td><button onclick="report('deleted ' + invoices[${n}])">Delete</button>`);
function draw() {
  invoices.forEach((id, n) => {
    rows.rows[n].cells[0].textContent = `Invoice ${id}`;
    rows.rows[n].cells[1].textContent = `${id * price} EUR`;
  });
}
draw();
</script>"""
FOURTH = "css=#rows tr:nth-child(4) button"


@pytest.fixture(scope="module")
def server(home):
    flags = ["--tools", "+intent,flows", "--allow-hosts", "127.0.0.1,localhost", "--rate-limit", "0"]
    with listening(home, *flags, "--approve-writes", "localhost") as server:
        yield server


@pytest.fixture
def person():
    return SlowPerson()


@pytest.fixture
def agent(server, person):
    with server.agent(person=person) as agent:
        yield agent
        agent.close_page(all=True)


class SlowPerson(Person):
    """The page may change while they think."""

    meanwhile = staticmethod(lambda: None)

    async def __call__(self, context, params):
        await anyio.to_thread.run_sync(self.meanwhile)
        return await super().__call__(context, params)


def changing(site, html, change):
    """A page's address, and a function that has the page run the script `change`."""
    cue = Cue(site, change)
    return site.page(html + cue.html, other_site=True), cue.give


def fourth_ref(view, name="Delete"):
    return ref_of(next(line for line in view.splitlines() if "Invoice 4" in line), name)


def test_the_question_names_the_row_however_the_control_was_selected(agent, person, site):
    view = agent.open(site.page(INVOICES, other_site=True))
    agent.click(fourth_ref(view))
    agent.click(FOURTH)
    agent.do("double_click", "xpath=//tr[td='Invoice 4']//button")
    agent.act(action="click Delete in the row of Invoice 4")
    assert len(person.questions) == 4
    assert all('button "Delete" in "Invoice 4 | 40 EUR"' in question for question in person.questions)
    assert reported(site, 5) == ["deleted 4"] * 5


def test_a_flows_step_names_its_row(agent, person, site):
    agent.click(fourth_ref(agent.open(site.page(INVOICES, other_site=True))))
    agent.save_flow(name="tidy_up")
    person.action = "decline"
    assert "did not approve" in agent.error("tidy_up")
    assert 'button "Delete" in "Invoice 4' in person.questions[-1]
    assert (len(person.questions), site.reports) == (2, ["deleted 4"])


def test_enter_names_the_field_that_gets_it(agent, person, site):
    agent.type(fourth_ref(agent.open(site.page(INVOICES, other_site=True)), "Note"), "late", submit=True)
    agent.do("press", value="Enter")
    typed, pressed = person.questions
    assert 'type "late" into textbox "Note" in "Invoice 4 | 40 EUR", and press Enter' in typed
    assert 'press "Enter" on textbox "Note" in "Invoice 4 | 40 EUR"' in pressed
    assert reported(site, 2) == ["noted 4"] * 2


@pytest.mark.parametrize(
    ("html", "selector", "words"),
    [
        ("<h1>Invoice 7</h1><p>Paid.<p>In March.<div><button>Refund</button></div>", "Refund", "Invoice 7"),
        ("<div role=dialog aria-label=Sure><p>Erase Ada for good?</p><button>OK</button></div>", "OK", "Erase Ada"),
        ("<div>Ada <b>x</b></div><div>Eve <b id=it>x</b></div>", "css=#it", 'text "x" in "Eve"'),
        ("<button>Go</button><button id=it>Go</button>", "css=#it", "(number 2 of 2)"),
        (
            "<ul><li>Ada <button aria-expanded=false>More</button><li>Eve <button aria-expanded=true>More</button></ul>"
            "<div role=menu><button role=menuitem>Remove</button></div>",
            "Remove",
            'in the menu of button "More" in "Eve"',
        ),
    ],
    ids=["heading", "dialog", "plain text", "twins", "menu"],
)
def test_a_control_outside_a_table_is_named_by_what_is_around_it(agent, person, site, html, selector, words):
    agent.open(site.page(html, other_site=True))
    agent.click(selector)
    assert words in person.questions[0]


def test_the_question_gives_a_dialogs_text(agent, person, site):
    agent.open(site.page("<button onclick=\"report(confirm('Erase Invoice 4?'))\">Go</button>", other_site=True))
    agent.click("Go")
    agent.do("accept_dialog")
    assert 'accept the confirm dialog "Erase Invoice 4?"' in person.questions[1]
    assert reported(site) == ["true"]


@pytest.mark.parametrize(
    "change",
    ["invoices.reverse(); draw()", "rows.prepend(rows.lastElementChild)", "price = 1000; draw()"],
    ids=["another record", "another element", "another amount"],
)
def test_a_yes_is_not_used_on_a_row_that_changed(agent, person, site, change):
    url, person.meanwhile = changing(site, INVOICES, change)
    agent.open(url)
    assert "changed while the person was asked" in agent.error("click", selector=FOURTH)
    agent.open(site.page("Afterwards"))
    assert site.reports == []


def test_a_yes_is_not_used_in_a_dialog_that_is_now_about_another_record(agent, person, site):
    html = "<div role=dialog aria-label=Sure><p id=what>Pay Ada?</p><button onclick=report('paid')>OK</button></div>"
    url, person.meanwhile = changing(site, html, "what.textContent = 'Pay Eve?'")
    assert agent.error("click", selector=ref_of(agent.open(url), "OK")).startswith("stale_ref")
    assert site.reports == []


def test_a_yes_to_enter_is_not_used_once_the_focus_has_moved(agent, person, site):
    focus = "document.querySelectorAll('input')[{}].focus()"
    url, person.meanwhile = changing(site, f"{INVOICES}<script>{focus.format(3)}</script>", focus.format(4))
    agent.open(url)
    assert agent.error("interact", action="press", value="Enter").startswith("stale_ref")
    assert site.reports == []


def test_a_yes_holds_while_other_rows_and_an_age_change(agent, person, site):
    html = "<ul><li>Ada <span id=age>1 minute ago</span> <button id=it onclick=report('Ada')>Pay</button>"
    html += "<li><span id=other>Eve</span> <button>Pay</button></ul>"
    url, person.meanwhile = changing(site, html, "age.textContent = '2 minutes ago'; other.textContent = 'Bob'")
    agent.open(url)
    agent.click("css=#it")
    assert reported(site) == ["Ada"]


def test_a_control_that_a_form_brings_later_is_asked_about_when_it_comes(agent, person, site):
    html = """<label>Name <input oninput="later.hidden = false"></label>
        <p id=later hidden>40 EUR <button onclick=report('paid')>Pay</button>"""
    agent.open(site.page(html, other_site=True))
    agent.fill({"Name": "Ada"}, "Pay")
    first, second = person.questions
    assert 'set textbox "Name" to "Ada"' in first
    assert 'click button "Pay" in "40 EUR"' in second
    assert reported(site) == ["paid"]


def test_a_whole_form_is_one_question_even_if_typing_draws_its_button_anew(agent, person, site):
    html = """<h1>Order</h1><form onsubmit="return false"><button onclick=report('other')>Send</button></form>
        <form onsubmit="return false"><p><label>Name <input oninput="end.innerHTML += ''"></label>
        <p><label>Size <select><option>S<option>L</select></label><p><label><input type=checkbox> Gift</label>
        <p id=end><button onclick=report('sent')>Send</button></form>"""
    agent.open(site.page(html, other_site=True))
    agent.fill({"Name": "Ada", "Size": "L", "Gift": True}, "Send")
    assert (len(person.questions), reported(site)) == (1, ["sent"])
    assert 'set textbox "Name" under "Order" to "Ada"; set select "Size" to "L"; ' in person.questions[0]


def test_an_option_of_an_open_select_is_named(agent, person, site):
    html = "<label>Size <select onchange=report(this.value)><option>Small<option>Large</select></label>"
    agent.open(site.page(html, other_site=True))
    agent.click("Size")
    agent.click("Large")
    assert 'choose "Large" in select "Size"' in person.questions[1]
    assert reported(site) == ["Large"]


def test_no_one_is_asked_about_a_control_that_is_not_there(agent, person, site):
    agent.open(site.page(INVOICES, other_site=True))
    assert agent.error("click", selector="Delete").startswith("ambiguous")
    assert agent.error("interact", action="accept_dialog").startswith("not_found")
    assert person.questions == []


def test_keys_that_move_to_another_control_are_asked_about_again(agent, person, site):
    note = fourth_ref(agent.open(site.page(INVOICES, other_site=True)), "Note")
    person.meanwhile = lambda: setattr(person, "action", "decline" if person.questions else "accept")
    assert "did not approve" in agent.error("interact", action="press", selector=note, value="Home Enter Tab Enter")
    first, second = person.questions
    assert 'press "Home Enter Tab Enter" on textbox "Note"' in first
    assert 'press "Enter" on button "Delete" in "Invoice 4' in second
    assert reported(site, 1) == ["noted 4"]


def test_the_question_names_modifiers_places_and_inserted_text(agent, person, site):
    note = fourth_ref(agent.open(site.page(INVOICES, other_site=True)), "Note")
    agent.click("Invoice 4 >> Delete", modifiers="shift")
    agent.do("drag", "Invoice 4", "before=Invoice 2")
    agent.do("drag", "Invoice 4", "by=5,-20")
    agent.do("insert_text", note, "late fee")
    agent.do("select_text", note, "fee")
    wanted = ["with Shift held", 'drop it before text "Invoice 2"', "by 5,-20", 'insert "late fee"', 'select "fee"']
    assert [words in question for words, question in zip(wanted, person.questions, strict=True)] == [True] * 5
