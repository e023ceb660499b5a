"""What a person answers in the console, and what it keeps, under `serve` on stdio and over HTTP."""

import json
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.interfaces.console.test_console import spot, take_over
from tests.runtime.dispatch.test_approval_targets import FOURTH, INVOICES, fourth_ref
from tests.support.agent import serving
from tests.support.console import audit_of, console_link, opened, started, text_of
from tests.support.http_server import listening, reported

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

FLAGS = ["--tools", "+tasks,intent", "--approve-writes", "localhost"]
FLAGS += ["--allow-hosts", "127.0.0.1,localhost", "--rate-limit", "0"]
SIGN_IN = """<form><p><label>User name <input name=user></label><p><label>Password <input type=password name=pw></label>
<p><label>Card number <input name=card autocomplete=cc-number></label>
<p><label>Code <input name=code autocomplete=one-time-code></label><p><button>Sign in</button></form>"""


@contextmanager
def front(kind, home):
    """An agent whose `link()` gives a link to its console."""
    if kind == "stdio":
        with serving(home, *FLAGS, "--console-port", "0") as agent:
            agent.link = lambda: console_link(home)
            yield agent
    else:
        with listening(home, *FLAGS) as server, server.agent() as agent:
            agent.link = lambda: server.request("POST", "/console/links").json()["link"]
            yield agent


@pytest.fixture(scope="module", params=["stdio", "http"])
def shared_server(request, tmp_path_factory):
    with front(request.param, tmp_path_factory.mktemp("home")) as agent:
        yield agent


@pytest.fixture
def console(window, agent):
    page, errors = window.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(agent.link())
    expect(page.locator("#health")).to_have_text("Ready")
    yield page
    page.evaluate("document.getElementById('hand-back').click()")
    for session in {"a", "b"} & set(page.locator("#sessions b").all_text_contents()):
        agent.close_page(all=True, session=session)
    assert errors == []


def button(console, name):
    return console.get_by_role("button", name=name, exact=True)


def double_click(console, target, until):
    """The second click comes as soon as `until` says that the first has changed the screen."""
    expect(target).to_be_enabled()
    box = target.bounding_box()
    console.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        console.mouse.down(click_count=count)
        console.mouse.up(click_count=count)
        if count == 1:
            until()


def exported(console):
    with console.expect_download() as download:
        button(console, "Export trace").click()
    return download.value.path().read_text()


def test_a_double_click_answers_one_card(agent, site, console):
    url, cards, calls = site.page(INVOICES, other_site=True), console.locator("#asks li"), []
    for session, row in (("a", 1), ("b", 6)):
        agent.open(url, session=session)
        calls.append(started(agent, "click", selector=f"css=#rows tr:nth-child({row}) button", session=session))
        expect(cards).to_have_count(len(calls))
    double_click(console, button(console, "Approve").first, lambda: expect(cards).to_have_count(1))
    assert text_of(calls[0]).startswith("Clicked")
    button(console, "Deny").click(timeout=10_000)
    assert text_of(calls[1]).startswith("blocked")
    assert reported(site) == ["deleted 1"]


def test_a_double_click_neither_takes_over_nor_hands_back(agent, site, console):
    agent.open(site.page(INVOICES, other_site=True))
    before = len(audit_of(agent.data.parent))
    clicking = started(agent, "click", selector=FOURTH)
    double_click(console, button(console, "Approve"), lambda: expect(console.locator("#asks")).to_be_empty())
    text_of(clicking)
    double_click(console, button(console, "Take over"), lambda: expect(button(console, "Hand back")).to_be_visible())
    console.mouse.click(*spot(console, 0.5, 0.9))
    button(console, "Hand back").click(timeout=10_000)
    agent.snapshot()
    tools = [record["tool"] for record in audit_of(agent.data.parent)[before:]]
    assert tools == ["click", "take_over", "hand_back", "snapshot"]


def test_a_card_that_has_just_moved_under_the_pointer_takes_no_click(agent, site, console):
    url, calls = site.page(INVOICES, other_site=True), []
    for session in ("a", "b"):
        agent.open(url, session=session)
        calls.append(started(agent, "click", selector=FOURTH, session=session))
        expect(console.locator("#asks li")).to_have_count(len(calls))
    button(console, "Approve").first.hover()
    expect(button(console, "Approve").first).to_be_enabled()
    # The console's timers stand still, so that the click comes at once however slow this machine is.
    console.clock.install(time=0)
    console.clock.pause_at(3600)
    agent.close_page(all=True, session="a")
    expect(console.locator("#asks li")).to_have_count(1)
    console.mouse.down()
    console.mouse.up()
    console.clock.resume()
    button(console, "Deny").click(timeout=10_000)
    assert text_of(calls[1]).startswith("blocked")
    assert site.reports == []


@pytest.mark.parametrize("is_framed", [False, True], ids=["page", "frame"])
def test_the_target_is_brought_into_view_and_marked_on_the_screen(agent, site, console, is_framed):
    style = "<style>table {margin-top: 150vh} #rows tr:nth-child(4) button {background: #00f; color: #00f}</style>"
    url = site.page(INVOICES + style, other_site=True)
    agent.open(site.page(f"<iframe src={url} style='margin: 90px 200px' width=700></iframe>") if is_framed else url)
    agent.wait_for(selector="Invoice 4")
    clicking = started(agent, "click", selector=FOURTH)
    expect(console.locator("#asks")).to_contain_text('button "Delete" in "Invoice 4 | 40 EUR"')
    console.wait_for_function(
        """() => {
            const mark = document.querySelector("#marks rect")?.getBoundingClientRect();
            const screen = document.getElementById("screen"), box = screen.getBoundingClientRect();
            if (!mark?.width) return false;
            const scale = Math.min(box.width / screen.width, box.height / screen.height, 1);
            const x = screen.width / 2 + (mark.x + mark.width / 2 - box.x - box.width / 2) / scale;
            const y = screen.height / 2 + (mark.y + mark.height / 2 - box.y - box.height / 2) / scale;
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(screen, x, y, 1, 1, 0, 0, 1, 1);
            const [red, , blue] = pen.getImageData(0, 0, 1, 1).data;
            return red < 60 && blue > 200;
        }"""
    )
    button(console, "Approve").click()
    text_of(clicking)
    expect(console.locator("#marks")).to_be_hidden()
    assert reported(site) == ["deleted 4"]


@pytest.mark.parametrize("width", [600, 900])
def test_an_approval_is_in_sight_in_a_narrow_window(agent, site, console, width):
    console.set_viewport_size({"width": width, "height": 600})
    agent.open(site.page(INVOICES, other_site=True))
    for _ in range(12):
        agent.snapshot()
    expect(console.locator("#timeline > li")).to_have_count(13)
    console.locator("#timeline > li").last.scroll_into_view_if_needed()
    clicking = started(agent, "click", selector=FOURTH)
    expect(button(console, "Approve")).to_be_in_viewport(ratio=1)
    button(console, "Deny").click()
    text_of(clicking)


@pytest.mark.parametrize("answer", ["Done, go on", "Decline"])
def test_an_answer_to_a_call_for_help_goes_to_that_call_only(agent, site, console, answer):
    def answer_after_the_call(reason, name):
        asking = started(agent, "ask_human", reason=reason)
        expect(console.locator("#asks")).to_contain_text(reason)
        asking.cancel()
        expect(console.locator("#timeline > li").first).to_contain_text("cancelled")
        button(console, name).click()
        expect(console.locator("#asks")).to_be_empty()

    agent.open(site.page("Wall"))
    answer_after_the_call("Please log in", answer)
    agent.snapshot()
    answer_after_the_call("Now enter the code", "Done, go on")
    assert "The person is done" in agent.ask_human(reason="Now enter the code")


def test_a_short_password_that_the_person_types_is_masked(agent, site, console):
    field = "<input type=password name=pw style='height: 90vh; width: 90vw'>"
    agent.open(site.page(f"<form action={site.page('In')}>{field}</form>"))
    take_over(console)
    console.mouse.click(*spot(console, 0.5, 0.5))
    console.keyboard.type("BlueMonkeys")
    console.keyboard.press("Enter")
    expect(console.locator("#address")).to_contain_text("?pw=")
    button(console, "Hand back").click()
    records = [agent.snapshot(), console.content(), exported(console), json.dumps(audit_of(agent.data.parent))]
    assert site.hits("/page0")[0].path.endswith("pw=BlueMonkeys")
    assert [record for record in records if "BlueMonkeys" in record] == []


def test_a_card_and_a_code_that_the_person_types_are_in_no_record(agent, site, console):
    page = """<style>input {position: fixed; left: 0; width: 90vw; height: 40vh}</style><form action={}>
        <input name=a autocomplete=cc-csc style="top: 0">
        <input name=b autocomplete=one-time-code style="top: 50vh" oninput="if (value.length == 6) form.submit()">"""
    agent.open(site.page(page.replace("{}", site.page("In"))))
    take_over(console)
    console.mouse.click(*spot(console, 0.5, 0.2))
    console.keyboard.type("7391")
    console.keyboard.press("Backspace")
    console.keyboard.press("Tab")
    console.keyboard.type("918273")
    expect(console.locator("#address")).to_contain_text("?a=")
    button(console, "Hand back").click()
    agent.snapshot()
    assert site.hits("/page0")[0].path.endswith("?a=739&b=918273")
    kept = exported(console) + json.dumps(audit_of(agent.data.parent), ensure_ascii=False)
    assert "?a=••••" in kept
    assert re.findall("a=739|b=918273", kept) == []


def test_rows_show_approvals_targets_and_steps(agent, site, console, window, tmp_path):
    view = agent.open(site.page(INVOICES, other_site=True), engine=None, new_tab=False)
    for tool, arguments, answers in (
        ("click", {"selector": fourth_ref(view)}, ["Approve"]),
        ("act", {"action": "click Delete in Invoice 2, then click Delete in Invoice 5", "variables": {}}, [2, 5]),
    ):
        call = started(agent, tool, **arguments)
        for answer in answers:
            expect(console.locator("#asks")).to_contain_text("Invoice " + (str(answer) if tool == "act" else "4"))
            button(console, "Deny" if answer == 5 else "Approve").click()
        text_of(call)
    agent.click(fourth_ref(agent.open(site.page(INVOICES))))
    (tmp_path / "trace.html").write_text(exported(console))
    for page, order in ((console, -1), (opened(window, (tmp_path / "trace.html").as_uri()), 1)):
        expect(page.locator(".timeline > li")).to_have_count(5)
        first, click, act, _, unasked = page.locator(".timeline > li").all()[::order]
        expect(first.locator("summary")).not_to_contain_text(re.compile("null|false"))
        expect(click.locator("summary")).to_contain_text(re.compile('^clickapproved.*"Delete" in "Invoice 4'))
        expect(unasked.locator("summary")).to_contain_text(re.compile(r'^click\d.*"Delete" in "Invoice 4'))
        expect(act.locator("summary")).not_to_contain_text(re.compile("••••|variables"))
        steps = [re.compile("^1. clickapproved.*Invoice 2"), re.compile("^2. clickblockednot approved.*Invoice 5")]
        expect(act.get_by_label("Steps").get_by_role("listitem")).to_have_text(steps)
    assert reported(site, 3) == ["deleted 4", "deleted 2", "deleted 4"]


def test_banners_clear(agent, site, console):
    agent.open(site.page("<title>Studio</title>"), session="a")
    link = agent.link()
    for _ in range(2):
        console.goto(link)
        expect(console).not_to_have_url(re.compile("link="))
    expect(console.get_by_role("alert")).to_contain_text("This link is used")
    expect(console.locator("#health")).to_have_text("Ready")
    console.evaluate("location.hash = 'session=20200101-000000-00000000'")
    expect(console.locator("main")).to_contain_text("There is no trace")
    expect(console.locator("#name")).to_be_hidden()
    console.locator("#sessions").get_by_role("link", name="Studio").click()
    expect(console.locator("#name")).to_have_text("a")
    expect(console.locator("#problem")).to_be_hidden()
    expect(console.get_by_text("There is no trace")).to_be_hidden()


def test_a_prompt_gets_the_keyboard_and_a_file_input_says_what_to_do(agent, site, console):
    page = """<style>body > * {position: fixed; left: 0; width: 100vw; height: 40vh}</style>
        <button style="top: 0" onclick="report(prompt('Your code?', 'none'))">Ask</button>
        <input type=file style="top: 50vh">"""
    agent.open(site.page(page))
    take_over(console)
    console.mouse.click(*spot(console, 0.5, 0.2))
    expect(console.get_by_label("Your answer")).to_be_focused()
    console.keyboard.type("1234")
    console.keyboard.press("Enter")
    assert reported(site) == ["1234"]
    expect(console.locator("#dialog")).to_be_hidden()
    console.mouse.click(*spot(console, 0.5, 0.7))
    expect(console.get_by_text("The page asks for a file")).to_be_visible()
    console.mouse.click(*spot(console, 0.5, 0.45))
    expect(console.get_by_text("The page asks for a file")).to_be_hidden()


def test_control_is_kept_while_the_person_looks_at_another_session(agent, site, console):
    """The server hands a session back only when no socket of its holder has been open for half a minute."""
    sockets = []
    console.on("websocket", lambda socket: socket.on("framesent", lambda sent: sockets.append((socket, sent))))
    agent.open(site.page("<title>First</title>"), session="a")
    take_over(console)
    held = console.url.partition("#session=")[2]
    agent.open(site.page("<title>Second</title>"), session="b")
    console.locator("#sessions").get_by_role("link", name="Second").click()
    expect(console.locator("#asks")).to_contain_text("You still have control · a")
    assert any(held in sent and not socket.is_closed() for socket, sent in sockets)
    console.get_by_role("link", name="Show its page").click()
    expect(console.locator("#control")).to_contain_text("You have control")


def test_taking_over_while_an_approval_waits_says_so(agent, site, console):
    agent.open(site.page(INVOICES, other_site=True))
    clicking = started(agent, "click", selector=FOURTH)
    expect(button(console, "Deny")).to_be_visible()
    button(console, "Take over").click()
    expect(console.locator("#control")).to_contain_text("waits for an answer")
    button(console, "Deny").click()
    text_of(clicking)
    expect(console.locator("#control")).to_contain_text("You have control")


def test_what_a_refused_call_would_have_typed_is_kept_nowhere(agent, site, console):
    agent.open(site.page(SIGN_IN, other_site=True))
    fields = {"User name": "ada", "Password": "Denied-pw-4242", "Card number": "4111111111111111", "Code": "918273"}
    records = []
    for tool, arguments in (
        ("fill_form", {"fields": fields, "submit_button": "Sign in"}),
        ("type_text", {"selector": "Password", "text": "tulip"}),
        ("act", {"action": 'type "Act-secret-31" into Password'}),
    ):
        call = started(agent, tool, **arguments)
        expect(console.locator("#asks")).to_contain_text('textbox "Password"')
        records.append(console.locator("#asks").inner_text())
        button(console, "Deny").click()
        records.append(text_of(call))
        assert "did not approve" in records[-1]
        expect(console.locator("#asks")).to_be_empty()
    assert '"ada"' in records[0]
    assert agent.error("act", action='type "Act-secret-31" into Passcode').startswith("not_found")
    expect(console.locator("#timeline > li")).to_have_count(5)
    records += [console.content(), exported(console), json.dumps(audit_of(agent.data.parent))]
    assert re.findall("Denied-pw|4111111111111111|918273|tulip|Act-secret", "".join(records)) == []
