"""JavaScript dialogs: how they are reported and answered."""

import pytest

UNSAVED = """<p>Draft</p><input aria-label=Title><a href="/away">Leave</a>
    <script>onbeforeunload = (event) => event.preventDefault()</script>"""


@pytest.mark.parametrize(
    ("call", "action", "value", "result"),
    [
        ("alert('Sure?')", "accept_dialog", "", "undefined"),
        ("confirm('Sure?')", "accept_dialog", "", "true"),
        ("confirm('Sure?')", "dismiss_dialog", "", "false"),
        ("prompt('Sure?', 'Bob')", "accept_dialog", "Ada", "Ada"),
        ("prompt('Sure?', 'Bob')", "accept_dialog", "", "Bob"),
        ("prompt('Sure?')", "dismiss_dialog", "", "null"),
    ],
)
def test_a_dialog_is_reported_and_answered(agent, show, call, action, value, result):
    show(f"""<button onclick="this.after('Got ' + {call})">Ask</button>""")
    assert '"Sure?"' in agent.click("Ask")
    assert f"Got {result}" in agent.do(action, value=value)


def test_every_tool_names_the_dialog_that_blocks_it(agent, show):
    show("""<button onclick="alert('Stop')">Ask</button><input aria-label=Name>""")
    agent.click("Ask")
    calls = {
        "snapshot": {},
        "click": {"selector": "Ask"},
        "type_text": {"selector": "Name", "text": "a"},
        "get_text": {},
        "get_html": {},
        "check_page": {},
        "screenshot": {},
        "extract_table": {},
        "evaluate": {"code": "1"},
        "wait_for": {"selector": "Name"},
        "interact": {"action": "reload"},
    }
    replies = {tool: agent.raw(tool, **arguments).content[0].text for tool, arguments in calls.items()}
    assert {tool: reply for tool, reply in replies.items() if '"Stop"' not in reply} == {}


def test_one_dialog_after_another(agent, site, show):
    show("""<button onclick="report([confirm('One'), confirm('Two')])">Ask</button>""")
    agent.click("Ask")
    assert '"Two"' in agent.do("accept_dialog")
    agent.do("dismiss_dialog")
    assert site.reported() == ["true,false"]
    assert agent.error("interact", action="accept_dialog").startswith("not_found")


def test_a_dialog_while_the_page_loads(agent, show):
    assert '"Welcome"' in show("<script>alert('Welcome')</script><p>Behind it</p>")
    assert "Behind it" in agent.do("accept_dialog")


def test_a_dialog_after_a_request(agent, show):
    show("""<button onclick="fetch('/slow?ms=150').then(() => alert('Saved'))">Save</button>""")
    assert '"Saved"' in agent.click("Save")


def test_a_confirmed_form_goes_on_to_its_page(agent, site, show):
    site.page("<p>Deleted</p>", "/delete")
    show("""<form method=post action=/delete onsubmit="return confirm('Sure?')"><button>Delete</button></form>""")
    agent.click("Delete")
    assert "Deleted" in agent.do("accept_dialog")
    assert len(site.hits("/delete")) == 1


def test_a_dialog_from_a_cross_site_frame(agent, site, show):
    frame = site.page("""<button onclick="this.after('Got ' + confirm('Sure?'))">Ask</button>""", other_site=True)
    show(f'<iframe src="{frame}"></iframe>')
    assert '"Sure?"' in agent.click("Ask")
    assert "Got true" in agent.do("accept_dialog")


def test_a_dialog_in_the_middle_of_a_form_stops_it(agent, site, show):
    show("""<input aria-label=First onchange="alert('Check it')"><input aria-label=Second>
        <button onclick="report('sent')">Send</button>""")
    error = agent.error("fill_form", fields={"First": "a", "Second": "b"}, submit_button="Send")
    assert error.startswith("dialog_open")
    agent.do("accept_dialog")
    assert site.reports == []


@pytest.mark.parametrize("way", ["link", "open_page"])
def test_leaving_unsaved_changes_can_be_refused_and_then_allowed(agent, site, show, way):
    away = site.page("<p>Elsewhere</p>", "/away")
    leave = (lambda: agent.click("Leave")) if way == "link" else (lambda: agent.open(away))
    show(UNSAVED)
    agent.type("Title", "Half done")
    assert "unsaved" in leave()
    agent.do("dismiss_dialog")
    assert "Half done" in agent.snapshot()
    assert site.hits("/away") == []
    assert "unsaved" in leave()
    assert "Elsewhere" in agent.do("accept_dialog")


def test_open_page_gets_out_of_endless_alerts(agent, show):
    show("""<button onclick="for (;;) alert('Again')">Ask</button>""")
    agent.click("Ask")
    assert "Free" in show("<p>Free</p>")


@pytest.mark.parametrize("everything", [True, False])
def test_a_blocked_tab_can_be_closed(agent, site, show, everything):
    show("<p>First page</p>")
    agent.open(site.page("""<button onclick="alert('Stop')">Ask</button>"""), new_tab=True)
    agent.click("Ask")
    assert ("session has ended" if everything else "First page") in agent.close_page(all=everything)
    assert "dialog" not in show("<p>Next</p>")
