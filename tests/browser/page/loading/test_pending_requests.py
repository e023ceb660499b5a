"""A write whose answer is slow, or whose call was cancelled, never looks unsent."""

import threading

import pytest

from tests.support.runtime import PATIENCE, reached, soon, text_of, watched

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

FORM = """<h1>Checkout</h1><form method=post action=/pay {}><label>Item <input name=item value=teapot></label>
<button>Pay</button><button name=gift>Pay as a gift</button></form>"""
BY_SCRIPT = """<h1>Checkout</h1><p id=state></p>
<div><input aria-label=Item onkeydown="event.key == 'Enter' && pay()"><button onclick="pay()">Pay</button></div>
<div><button onclick="$('help').hidden = false">Help</button><p id=help hidden>Call us</p></div>
<script>async function pay() {
  %s; $('state').textContent = await (await fetch(%r, {method: 'POST'})).text()
}</script>"""
SAVED = b"<p>The order was saved.</p>"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with watched(tmp_path_factory.mktemp("pending"), "--timeout", 6, "--tools", "+intent,flows") as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.end_sessions()


@pytest.fixture
def answer(site):
    """The site holds its answers to /pay until this is set."""
    may_answer = threading.Event()

    def pay(request):
        may_answer.wait(PATIENCE)
        request.reply(*may_answer.reply)

    may_answer.reply = (SAVED,)
    site.routes["/pay"] = pay
    yield may_answer
    may_answer.set()


def cancelled(server, site, tool, path="/pay", **arguments):
    """Cancels the call once its request has reached the site."""
    before = server.metric("calls_total", tool=tool, outcome="cancelled")
    call = server.begin(tool, **arguments)
    assert reached(site, path)
    call.cancel()
    assert soon(lambda: server.metric("calls_total", tool=tool, outcome="cancelled") > before)


def reply_to(server, tool, **arguments):
    return text_of(server.begin(tool, **arguments))


def test_a_cancelled_form_goes_on_and_is_not_sent_twice(server, site, answer):
    server.open(site.page(FORM.format("")))
    cancelled(server, site, "click", selector="Pay")
    waiting = server.snapshot()
    assert 'POST "/pay" was sent' in waiting
    assert "no answer yet" in waiting
    assert "Checkout" not in waiting
    assert server.error("click", selector="Pay").startswith("pending")
    assert server.error("interact", action="reload").startswith("pending")
    answer.set()
    result = server.wait_for(selector="The order was saved")
    assert 'The earlier POST "/pay" was answered: 200' in result
    assert "The order was saved." in result
    assert "POST" not in server.snapshot()
    assert len(site.hits("/pay")) == 1


def test_a_form_that_outlasts_the_call_says_where_it_went(server, site, answer):
    server.open(site.page(FORM.format("")))
    error = server.error("fill_form", fields={"Item": "mug"}, submit_button="Pay")
    assert error.startswith("outcome_unknown")
    assert f"{site.url}/pay to answer" in error
    assert "Do not send it again" in error
    answer.set()
    assert "The order was saved." in server.snapshot()
    assert len(site.hits("/pay")) == 1


@pytest.mark.smoke
@pytest.mark.parametrize(
    "again",
    [
        {"tool": "click", "selector": "Pay"},
        {"tool": "fill_form", "fields": {"Item": "teapot"}, "submit_button": "Pay"},
        {"tool": "type_text", "selector": "Item", "text": "teapot", "submit": True},
        {"tool": "act", "action": "click Pay"},
    ],
    ids=lambda again: again["tool"],
)
def test_a_blind_repeat_is_refused_though_the_answer_has_come(server, site, answer, again):
    answer.reply = (SAVED + FORM.format("").encode(),)
    server.open(site.page(FORM.format("")))
    cancelled(server, site, "click", selector="Pay")
    answer.set()
    refusal = reply_to(server, **again)
    assert refusal.startswith("pending")
    assert 'The earlier POST "/pay" was answered: 200' in refusal
    assert len(site.hits("/pay")) == 1
    # Once the agent knows, a second order is its own choice.
    server.click("Pay")
    assert len(site.hits("/pay")) == 2


def test_a_slow_request_by_script_is_named_until_it_ends(server, site, answer):
    answer.reply = (b"Paid",)
    server.open(site.page(BY_SCRIPT % ("", "/pay")))
    assert "Do not send it again" in server.click("Pay")
    assert 'POST "/pay" was sent' in server.snapshot()
    assert server.error("click", selector="Pay").startswith("pending")
    assert server.error("type_text", selector="Item", text="mug", submit=True).startswith("pending")
    assert server.error("interact", action="press", selector="Pay", value="Space").startswith("pending")
    assert "Call us" in server.click("Help")
    answer.set()
    assert 'The earlier POST "/pay" was answered: 200' in server.wait_for(selector="Paid")
    assert len(site.hits("/pay")) == 1


def test_a_request_that_leaves_after_the_cancel_counts(server, site, answer):
    delay = "await fetch('/check'); await new Promise((done) => setTimeout(done, 700))"
    server.open(site.page(BY_SCRIPT % (delay, "/pay")))
    cancelled(server, site, "click", "/check", selector="Pay")
    refusal = server.error("click", selector="Pay")
    assert refusal.startswith("pending")
    assert 'POST "/pay" was sent' in refusal
    assert len(site.hits("/pay")) == 1


def test_a_redrawn_button_is_the_same_submit(server, site, answer):
    redraw = "document.querySelector('div').innerHTML += ''"
    server.open(site.page(BY_SCRIPT % (redraw, site.other_url + "/pay")))
    cancelled(server, site, "click", selector="Pay")
    server.snapshot()
    assert server.error("click", selector="Pay").startswith("pending")
    assert len(site.hits("/pay")) == 1


def test_a_write_behind_a_confirm_dialog_is_not_repeated(server, site, answer):
    server.open(site.page(BY_SCRIPT % ("if (!confirm('Sure?')) return", "/pay")))
    server.click("Pay")
    assert "Do not send it again" in server.do("accept_dialog")
    assert server.error("click", selector="Pay").startswith("pending")
    assert len(site.hits("/pay")) == 1


def test_a_form_into_a_new_tab_is_not_sent_twice(server, site, answer):
    server.open(site.page(FORM.format("target=_blank")))
    cancelled(server, site, "click", selector="Pay")
    assert "no answer yet" in server.snapshot()
    assert server.error("click", selector="Pay as a gift").startswith("pending")
    assert len(site.hits("/pay")) == 1


def test_slow_analytics_hold_nothing_up(server, site, answer):
    beacon = f"fetch('{site.other_url}/pay', {{method: 'POST', mode: 'no-cors'}})"
    server.open(site.page(f"""<button onclick="$('n').textContent++; {beacon}">Add</button><p id=n>0</p>"""))
    assert "Do not send" not in server.click("Add")
    answer.set()
    assert "\n2\n" in server.click("Add")


@pytest.mark.parametrize("leave", ["back", "open_page", "crash"])
def test_an_answer_that_is_given_up_is_said_to_be(server, site, answer, leave):
    server.open(url := site.page(FORM.format("")))
    server.type("Item", "red mug")
    cancelled(server, site, "click", selector="Pay")
    if leave == "crash":
        server.kill_browser()
    reply = server.do("back") if leave == "back" else server.open(url)
    assert 'POST "/pay" was sent, and its answer was lost' in reply
    assert ("red mug" in server.snapshot()) == (leave == "back")
    assert len(site.hits("/pay")) == 1


@pytest.mark.parametrize("tool", ["click", "open_page"])
def test_a_slow_export_still_downloads(server, site, answer, tool):
    answer.reply = b"a,b", 200, {"Content-Disposition": f"attachment; filename={tool}.csv"}
    if tool == "click":
        server.open(site.page("<a href=/pay>Export</a>"))
    error = server.error(tool, **({"selector": "Export"} if tool == "click" else {"url": site.url + "/pay"}))
    assert "It is still running" in error
    answer.set()
    assert soon(lambda: "Downloaded" in server.snapshot())
    assert (server.downloads / f"{tool}.csv").read_text() == "a,b"
    assert len(site.hits("/pay")) == 1


def test_another_tab_can_be_used_meanwhile(server, site, answer):
    server.open(site.page("<p>Catalogue</p>"))
    server.open(site.page(FORM.format("")), new_tab=True)
    cancelled(server, site, "click", selector="Pay")
    reply = server.do("switch_tab", value="1")
    assert "Catalogue" in reply
    assert "no answer yet" in reply
    answer.set()
    assert soon(lambda: "The order was saved." in reply_to(server, "interact", action="switch_tab", value="2"))


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_write_that_follows_a_slow_request_is_the_same_submit(server, site, answer, method):
    has_token = threading.Event()
    site.routes["/token"] = lambda request: (has_token.wait(PATIENCE), request.reply(b"ok"))
    server.open(site.page(BY_SCRIPT % (f"await fetch('/token', {{method: '{method}'}})", "/pay")))
    server.click("Pay")
    assert server.error("click", selector="Pay").startswith("pending")
    has_token.set()
    assert reached(site, "/pay")
    assert soon(lambda: 'POST "/pay" was sent' in server.snapshot())
    assert server.error("click", selector="Pay").startswith("pending")
    assert len(site.hits("/token")) == 1


@pytest.mark.parametrize(
    "page",
    [
        """<button onclick="$('hint').remove(); fetch('{other}/pay', {{method: 'POST'}})">Pay</button>
        <p id=hint>Hint</p>""",
        """<button onclick="$('state').textContent = 'Nearly there';
        fetch('{other}/pay', {{method: 'POST', body: new URLSearchParams('a=1')}})">Pay</button><p id=state></p>""",
        """<button onclick="worker.postMessage(1)">Pay</button><script>const worker = new Worker(URL.createObjectURL(
        new Blob(["onmessage = () => fetch('{own}/pay', {{method: 'POST'}})"])))</script>""",
    ],
    ids=["another site", "an API on another site", "a worker"],
)
def test_a_write_by_any_way_is_followed(server, site, answer, page):
    server.open(site.page(page.format(own=site.url, other=site.other_url)))
    assert "Do not send it again" in server.click("Pay")
    assert server.error("click", selector="Pay").startswith("pending")
    assert len(site.hits("/pay")) == 1


def test_a_choice_that_writes_is_not_repeated(server, site, answer):
    menu = """<select aria-label=Action onchange="fetch('/pay', {method: 'POST'}); this.selectedIndex = 0">"""
    server.open(site.page(f"{menu}<option>Choose<option>Refund</select>"))
    cancelled(server, site, "fill_form", fields={"Action": "Refund"})
    assert server.error("fill_form", fields={"Action": "Refund"}).startswith("pending")
    assert len(site.hits("/pay")) == 1


def test_a_flow_that_was_cancelled_says_so_when_it_is_run_again(server, site, answer):
    answer.set()
    server.open(site.page(FORM.format("")))
    server.click("Pay")
    server.save_flow(name="pay")
    answer.clear()
    site.requests.clear()
    before = server.metric("calls_total", tool="flow", outcome="cancelled")
    call = server.begin("pay")
    assert reached(site, "/pay")
    call.cancel()
    assert soon(lambda: server.metric("calls_total", tool="flow", outcome="cancelled") > before)
    refusal = server.error("pay")
    assert refusal.startswith("pending")
    assert 'POST "/pay" was sent' in refusal
    assert len(site.hits("/pay")) == 1


def test_closing_the_session_says_what_was_out(server, site, answer):
    server.open(site.page(FORM.format("")))
    cancelled(server, site, "click", selector="Pay")
    assert 'POST "/pay" was sent, and its answer was lost' in server.close_page()


def test_another_tabs_form_and_another_rows_button_are_no_repeats(server, site, answer):
    row = """<li>Row <button onclick="fetch('/pay', {method: 'POST'}); parentNode.remove()">Delete</button></li>"""
    server.open(site.page(f"<ul>{row * 2}</ul>"))
    cancelled(server, site, "click", selector="css=li:first-child button")
    server.click("Delete")
    assert reached(site, "/pay", 2)
    server.open(site.page("""<button onclick="report('other')">Delete</button>"""), new_tab=True)
    server.click("Delete")
    assert site.reported() == ["other"]


def test_a_long_poll_is_not_the_doing_of_each_click(server, site):
    message = threading.Semaphore(0)
    site.routes["/poll"] = lambda request: (message.acquire(timeout=PATIENCE), request.reply(b"ok"))
    site.routes["/say"] = lambda request: (message.release(), request.reply(b"ok"))
    chat = """<button onclick="listen()">Join</button><button onclick="fetch('/say', {method: 'POST'})">Send</button>
        <script>async function listen() { for (;;) await fetch('/poll', {method: 'POST'}) }</script>"""
    server.open(site.page(chat))
    server.click("Join")
    server.click("Send")
    server.click("Send")
    assert len(site.hits("/say")) == 2
