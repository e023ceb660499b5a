"""The console in a real browser, beside an agent on a real MCP client."""

import json
import re
import threading
from concurrent.futures import Future
from unittest.mock import Mock

import pytest
from playwright.sync_api import expect

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.screencast import Screencast
from tests.support.agent import serving
from tests.support.command_line import finished, shell_in
from tests.support.console import PASSWORD, audit_of, console_link, opened, started, text_of, with_login
from tests.support.http_server import eventually, reported, run_tabyard

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

MARKUP = '</pre></title><img src=x onerror="window.ran = 1"><script>window.ran = 1</script>'


@pytest.fixture(scope="module")
def shared_server(home):
    flags = ["--tools", "+tasks,debug", "--console-port", "0", "--approve-writes", "localhost"]
    with serving(home, *flags, "--deny-hosts", "denied.localhost") as agent:
        yield agent


@pytest.fixture
def console(window, shared_server, home):
    page, errors = window.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(console_link(home))
    expect(page.locator("#health")).to_have_text("Ready")
    yield page
    page.evaluate("document.getElementById('hand-back').click()")
    assert errors == []


def take_over(console, button="Take over"):
    console.get_by_role("button", name=button).click()
    expect(console.locator("#control")).to_contain_text("You have control")
    expect(console.locator("#screen")).to_be_visible()


def spot(console, across, down):
    """A place on the agent's page, given in parts of its sides, as a place on the console."""
    screen = console.locator("#screen")
    box, (width, height) = screen.bounding_box(), screen.evaluate("(it) => [it.width, it.height]")
    scale = min(box["width"] / width, box["height"] / height, 1)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + (across - 0.5) * width * scale, middle[1] + (down - 0.5) * height * scale


def await_colour(console, colour):
    console.wait_for_function(
        """(wanted) => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(document.getElementById("screen"), 0, 0, 1, 1);
            return wanted.every((value, index) => Math.abs(pen.getImageData(0, 0, 1, 1).data[index] - value) < 30);
        }""",
        arg=colour,
    )


def test_it_shows_the_pool_the_screen_and_each_call(agent, site, console):
    blocked = f"<img src='http://denied.localhost:{site.server_port}/pixel'>"
    button = "<button onclick=\"document.body.style.background = '#00f'\">Paint</button>"
    agent.open(site.page(f"<title>Studio</title><body style='background: #f00'>{button}{blocked}"))
    expect(console.locator("#pool")).to_contain_text(re.compile(r"Sessions\s*1 of 8"))
    expect(console.locator("#sessions")).to_contain_text("Studio")
    await_colour(console, [255, 0, 0])
    agent.click("Paint")
    await_colour(console, [0, 0, 255])
    agent.error("click", selector="Nowhere")
    failed, clicked, first = (console.locator("#timeline > li").nth(index) for index in range(3))
    expect(failed).to_contain_text("not_found")
    expect(clicked).to_contain_text(re.compile(r"click.*\d+ tokens?.*selector=\"Paint\""))
    first.locator("summary").click()
    expect(first.locator("pre")).to_contain_text('button "Paint"')
    expect(first.get_by_label("Blocked requests")).to_contain_text("denied.localhost")
    expect(first.get_by_role("img")).to_have_js_property("naturalWidth", 1280)


@pytest.mark.smoke
@pytest.mark.parametrize("viewport", ["desktop", "mobile"])
def test_a_person_takes_over_and_signs_in(agent, site, console, home, viewport):
    agent.open(with_login(site), viewport=viewport)
    asking = started(agent, "ask_human", reason="Please sign in.")
    expect(console.locator("#asks")).to_contain_text("Please sign in.")
    take_over(console, "Help now")
    console.mouse.click(*spot(console, 0.5, 0.15))
    console.keyboard.type("wrong")
    console.keyboard.press("Control+a")
    console.keyboard.type("adaa")
    console.keyboard.press("Backspace")
    console.keyboard.press("Tab")
    console.keyboard.type(PASSWORD)
    console.mouse.click(*spot(console, 0.5, 0.55))
    expect(console.locator("#address")).to_have_text(f"{site.url}/enter")
    assert not asking.done()
    console.get_by_role("button", name="Done, go on").click()
    view = text_of(asking)
    assert "Welcome, ada" in view
    assert "42" in agent.open(f"{site.url}/account")
    expect(console.locator("#timeline")).to_contain_text("A person took over")
    with console.expect_download() as download:
        console.get_by_role("button", name="Export trace").click()
    records = [view, console.content(), download.value.path().read_text(), json.dumps(audit_of(home))]
    assert [record for record in records if "tr0ub4dor" in record or "adaa" in record] == []
    assert {"take_over", "hand_back"} <= {record["tool"] for record in audit_of(home)}


def test_the_agents_calls_wait_while_a_person_has_control_even_through_a_reload(agent, site, console):
    agent.open(site.page("<button onclick=report('agent')>Go</button><body onkeydown=report(event.key)>"))
    expect(console.locator("#screen")).to_be_visible()
    take_over(console)
    clicking = started(agent, "click", selector="Go")
    expect(console.locator("#timeline > li").first).to_contain_text(re.compile("click.*running"))
    console.reload()
    expect(console.locator("#control")).to_contain_text("You have control")
    console.keyboard.press("p")
    assert (reported(site), clicking.done()) == (["p"], False)
    console.get_by_role("button", name="Hand back").click()
    assert "A person had control" in text_of(clicking)
    assert reported(site, 2) == ["p", "agent"]


def test_an_action_aimed_at_the_page_that_the_person_left_is_not_taken(agent, site, console):
    other = site.page("<button onclick=report('wrong')>Go</button>")
    agent.open(site.page(f"<a href={other} style='position: fixed; inset: 50% 0 0'>Away</a><button>Go</button>"))
    take_over(console)
    clicking = started(agent, "click", selector="Go")
    console.mouse.click(*spot(console, 0.5, 0.8))
    expect(console.locator("#address")).to_have_text(other)
    console.get_by_role("button", name="Hand back").click()
    assert text_of(clicking).startswith("stale_ref: a person took over")
    assert site.reports == []


def test_a_person_drags_scrolls_answers_a_dialog_and_follows_a_popup(agent, site, console):
    popup = site.page(
        "<title>Second factor</title><body style='background: #0f0' onkeydown='report(event.key); window.close()'>"
    )
    page = f"""<title>First</title>
        <style>body {{height: 300vh}} body > * {{position: fixed; left: 0; width: 100vw}}</style>
        <body onscroll="this.onscroll = null; report('scrolled')">
        <input type=range value=0 style="top: 0; height: 20vh" onchange="report(this.value > 80)">
        <button style="top: 30vh; height: 20vh" onclick="report(prompt('Your code?'))">Ask</button>
        <button style="top: 60vh; height: 20vh" onclick="window.open('{popup}')">Open</button>"""
    agent.open(site.page(page))
    take_over(console)
    console.mouse.move(*spot(console, 0.01, 0.1))
    console.mouse.down()
    console.mouse.move(*spot(console, 0.9, 0.1), steps=3)
    console.mouse.up()
    reported(site, 1)
    console.mouse.wheel(0, 300)
    reported(site, 2)
    console.mouse.click(*spot(console, 0.5, 0.4))
    expect(console.locator("#dialog")).to_contain_text("Your code?")
    console.get_by_label("Your answer").fill("1234")
    console.keyboard.press("Enter")
    reported(site, 3)
    expect(console.locator("#dialog")).to_be_hidden()
    console.mouse.click(*spot(console, 0.5, 0.7))
    await_colour(console, [0, 255, 0])
    expect(console.locator("#tabs")).to_contain_text("Second factor")
    console.keyboard.press("y")
    expect(console.locator("#tabs")).to_be_hidden()
    assert reported(site, 4) == ["true", "scrolled", "1234", "y"]
    console.get_by_role("button", name="Hand back").click()


def test_a_person_chooses_from_a_native_select_with_the_mouse_and_the_keys(agent, site, console):
    page = """<style>select {position: fixed; left: 0; width: 100vw; height: 10vh} option {height: 25vh}</style>
        <select style="top: 0" onchange="report(this.value)"><option>Text<option style="background: #00f">Call
        <option style="background: #00f">App</select>"""
    agent.open(site.page(page))
    take_over(console)
    console.mouse.click(*spot(console, 0.5, 0.05))
    await_colour(console, [0, 0, 255])
    console.mouse.click(*spot(console, 0.5, 0.72))
    await_colour(console, [255, 255, 255])
    eventually(lambda: site.reports, "the choice")
    console.keyboard.press("Space")
    await_colour(console, [0, 0, 255])
    console.keyboard.press("ArrowUp")
    console.keyboard.press("Enter")
    assert reported(site, 2) == ["App", "Call"]
    console.get_by_role("button", name="Hand back").click()
    eventually(lambda: "\n0\n" in agent.evaluate(code="document.adoptedStyleSheets.length"), "the page as it was")


def test_a_password_is_masked_after_a_reload_of_the_console_and_when_the_page_submits_it(agent, site, console):
    form = "<form action={}><input type=password name=it style='height: 90vh; width: 90vw' {}>"
    end = site.page("In")
    second = site.page(form.format(end, "oninput='if (value.length == 6) form.submit()'"))
    agent.open(site.page(form.format(second, "")))
    take_over(console)
    console.mouse.click(*spot(console, 0.5, 0.5))
    console.keyboard.type("first-secret")
    console.reload()
    expect(console.locator("#control")).to_contain_text("You have control")
    console.keyboard.press("Enter")
    expect(console.locator("#address")).to_have_text(f"{second}?it=••••")
    expect(console.locator("#screen")).to_be_visible()
    console.mouse.click(*spot(console, 0.5, 0.5))
    console.keyboard.type("482913")
    expect(console.locator("#address")).to_contain_text(end)
    console.get_by_role("button", name="Hand back").click()
    view = agent.snapshot() + agent.page_log()
    assert f"{end}?it=••••" in view
    assert not re.search("first-secret|482913", view)


def test_a_person_may_decline_to_help(agent, site, console):
    assert agent.error("ask_human", reason="Help").startswith("no_page")
    agent.open(site.page("Wall"))
    asking = started(agent, "ask_human", reason="Solve the puzzle")
    console.get_by_role("button", name="Decline").click()
    assert text_of(asking).startswith("cancelled: the person declined")
    expect(console.locator("#asks")).to_be_empty()


def test_closing_the_session_withdraws_a_call_for_help(agent, site, console):
    agent.open(site.page("Wall"))
    asking = started(agent, "ask_human", reason="Solve the puzzle")
    expect(console.locator("#asks")).to_contain_text("Solve the puzzle")
    agent.close_page(all=True)
    assert text_of(asking).startswith("cancelled")
    expect(console.locator("#asks")).to_be_empty()


@pytest.mark.smoke
def test_approvals_are_answered_in_the_console(agent, site, console):
    agent.open(site.page("<button onclick=report('paid')>Pay</button>", other_site=True))
    for answer, reply, reports in (("Deny", "blocked: a person did not approve", []), ("Approve", "", ["paid"])):
        clicking = started(agent, "click", selector="Pay")
        expect(console.locator("#asks")).to_contain_text(re.compile("May the agent.*Pay"))
        console.get_by_role("button", name=answer).click()
        assert text_of(clicking).startswith(reply)
        expect(console.locator("#asks")).to_be_empty()
        assert site.reported(len(reports)) == reports


def test_a_pages_text_stays_text_in_the_console_and_in_the_trace(agent, site, console, window, home):
    session = "<b>mine</b>"
    script = f"document.title = document.body.textContent = {json.dumps(MARKUP).replace('</', '<' + chr(92) + '/')}"
    agent.open(site.page(f"<body><script>{script}</script>") + "#<i>x", session=session)
    agent.error("click", selector=f"text={MARKUP} not there", session=session)
    asking = started(agent, "ask_human", reason=MARKUP, session=session)
    expect(console.locator("#sessions")).to_contain_text(session + "needs you" + MARKUP)
    expect(console.locator("#asks")).to_contain_text(MARKUP)
    console.get_by_role("button", name="Done, go on").click()
    text_of(asking)
    agent.close_page(all=True, session=session)
    expect(console.locator("#traces li").first).to_contain_text(MARKUP)
    assert session in run_tabyard(home, "trace").stdout
    assert run_tabyard(home, "trace", "last", "--out", home / "trace.html").returncode == 0
    trace = opened(window, (home / "trace.html").as_uri())
    expect(trace.get_by_role("heading")).to_have_text(f"Session {session}")
    console.reload()
    for page in (console, trace):
        expect(page.locator(".timeline > li")).to_have_count(4)
        expect(page.locator(".timeline")).to_contain_text("onerror=")
        assert page.locator("img[src=x], script:not([src]), i, b b").count() == 0
        assert page.evaluate("window.ran") is None
    expect(trace.get_by_role("img").first).to_have_js_property("naturalWidth", 1280)


@pytest.mark.smoke
def test_a_link_from_the_command_works_once(shared_server, window, home):
    (link,) = json.loads(run_tabyard(home, "console", "--no-open", "--json").stdout)["links"]
    first = opened(window, link)
    expect(first.locator("#health")).to_have_text("Ready")
    assert "link=" not in first.url
    expect(opened(window, link).get_by_role("alert")).to_contain_text("This link is used")
    stranger = opened(window, first.url)
    expect(stranger.get_by_role("alert")).to_contain_text("not signed in")
    expect(stranger.locator("nav")).to_be_hidden()
    assert window.cookies() == []


def test_the_background_process_stays_while_a_person_has_control(tmp_path, site, window):
    # The page is late, so that the command keeps the process until the person is there.
    late, html = threading.Event(), b"<script>setTimeout(fetch, 1500, '/report?value=alive')</script>"
    site.routes["/late"] = lambda request: late.wait(60) and request.reply(html)
    with shell_in(tmp_path) as shell:
        flags = "--console", "--console-port", 0, "--background-idle", 1
        opening = shell.start("open-page", f"{site.url}/late", *flags)
        eventually(lambda: site.requests, "the page to be asked for")
        console = opened(window, console_link(tmp_path))
        console.get_by_role("button", name="Take over").click()
        expect(console.locator("#sessions")).to_contain_text("taken over")
        late.set()
        assert finished(opening).returncode == 0
        assert reported(site) == ["alive"]


@pytest.mark.smoke
def test_an_agent_cannot_open_the_console(agent, home):
    assert agent.error("open_page", url=console_link(home)).startswith("blocked")


def test_with_no_tab_an_agents_task_runs_in_the_console_and_reaches_nothing(agent, site, console):
    code = """async (url) => {
        const attempts = [() => fetch(url), () => parent.origin, () => sessionStorage.pass, () => fetch("icon.svg")];
        return Promise.all(attempts.map((attempt) => Promise.try(attempt).then(() => "reached", () => "refused")));
    }"""
    eventually(lambda: "in the console" in agent.browser_task(code="() => 1"), "the console to take tasks")
    assert agent.browser_task(code=code, payload=f"{site.url}/report?value=out").count("refused") == 4
    assert site.requests == []
    asking = started(
        agent, "browser_task", code="<button onclick='task.complete(task.payload)'>Yes</button>", payload=7
    )
    console.frame_locator("#tasks iframe").frame_locator("iframe").get_by_role("button").click()
    assert "\n7\n" in text_of(asking)
    waiting = started(agent, "browser_task", code="() => new Promise(() => {})")
    console.locator("#tasks").get_by_role("button", name="Cancel").click()
    assert text_of(waiting).startswith("cancelled")


@pytest.mark.parametrize("width", [360, 800, 1400])
def test_nothing_overflows_sideways(agent, site, console, width):
    console.set_viewport_size({"width": width, "height": 800})
    agent.open(site.page(f"<title>{'Long' * 100}</title>{'word' * 200}") + "?" + "q" * 500)
    expect(console.locator("#timeline img")).to_be_visible()
    overflows = (
        "[document.documentElement, document.querySelector('main')].map((it) => it.scrollWidth > it.clientWidth)"
    )
    assert console.evaluate(overflows) == [False, False]


def test_a_screencast_that_was_refused_amid_a_navigation_starts_with_the_next_page():
    """The moment is too short to hit with a real browser."""
    cdp, refusal = Mock(), Future()
    refusal.set_exception(CdpError("Not attached to an active page"))
    cdp.send.return_value = refusal
    Screencast(cdp, may_be_hidden=False).add_viewer(lambda: None)
    dict(each.args for each in cdp.on.call_args_list)["Page.frameNavigated"]({})
    assert [each.args for each in cdp.send.call_args_list] == [("Page.startScreencast",)] * 2


def test_a_page_that_was_frozen_between_calls_is_shown_and_works_under_a_persons_hands(tmp_path, site, window):
    page = """<body style="background: #00f" onkeydown="report(event.key)"><script>
        document.addEventListener("freeze", () => report("frozen"));
        (function draw() {
            for (const ends = performance.now() + 12; performance.now() < ends; );
            requestAnimationFrame(draw);
        })()</script>"""
    with serving(tmp_path, "--console", "--console-port", "0", "--page-cpu", "1") as agent:
        agent.open(site.page(page))
        eventually(lambda: site.reports, "the page to be frozen")
        console = opened(window, console_link(tmp_path))
        await_colour(console, [0, 0, 255])
        take_over(console)
        console.keyboard.press("k")
        eventually(lambda: "k" in site.reports, "the key")
