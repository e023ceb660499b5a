"""What comes back after a crash or a hang, and what is never sent again."""

import json
import re
import socket

import pytest

from tests.support.agent import ref_of
from tests.support.probes import never_answer, redirect, running, value_of
from tests.support.runtime import Server, frozen, reached, soon, stalling, text_of, watched

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

STORED = "[{...localStorage}, {...sessionStorage}]"
ORDER = "<form method=post action=/order><input name=item aria-label=Item><button>Buy</button></form>"

either_death = pytest.mark.parametrize("die", [Server.kill_pages, Server.kill_browser], ids=["page", "browser"])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with watched(tmp_path_factory.mktemp("restoring")) as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.end_sessions()


@pytest.fixture
def has_served(server, site):
    """For a test that kills before any call has succeeded, which would count as a failure to start."""
    server.open(site.page("<p>Earlier</p>"))
    server.end_sessions()


def cookies_sent(site, path):
    return set(filter(None, site.hits(path)[-1].headers.get("Cookie", "").split("; ")))


def start_browser(server, site):
    """On a busy machine, that can take longer than a short deadline."""
    assert soon(lambda: not server.raw("open_page", url=site.page("<p>First</p>")).is_error)


def reply_while_pages_die(server, site, tool, **arguments):
    """Kills each page that asks for /never, until the call ends."""
    killed, call = len(site.hits("/never")), server.begin(tool, **arguments)

    def is_over():
        nonlocal killed
        if len(site.hits("/never")) > killed and not call.done():
            killed += 1
            server.kill_pages()
        return call.done()

    assert soon(is_over)
    return text_of(call)


def log_in(server, site):
    """Two tabs. The second has come through a sign-in page on another origin."""
    shop = site.page("<title>Shop</title><p>Shelves</p>", "/shop", headers={"Set-Cookie": "seen=1"})
    server.open(shop + "?aisle=3#top", viewport="500x400")
    server.evaluate(code="sessionStorage.tab = 'first'; localStorage.basket = 'tea ☕'; document.cookie = 'theme=dark'")
    account = site.page("<title>Account</title><p>Hello Ada</p>", "/account")
    site.routes["/enter"] = (b"", 302, {"Location": account, "Set-Cookie": "login=ada; HttpOnly"})
    script = f"<script>localStorage.token = 'abc'; location.replace('{site.url}/enter')</script>"
    server.open(redirect(site, "/start", site.page(script, other_site=True)), new_tab=True)
    server.wait_for(selector="Hello Ada", condition="text")
    server.evaluate(code="sessionStorage.tab = 'second'")
    site.routes["/shop"] = site.routes["/shop"][0], 200, None


def assert_logged_in(server, site, reply, cause):
    assert reply.startswith(f"Restored after {cause}"), reply
    assert "Hello Ada" in reply
    assert 'Tabs: 1 "Shop", 2 "Account" (current)' in reply
    assert cookies_sent(site, "/account") == {"seen=1", "theme=dark", "login=ada"}
    assert "login" not in value_of(server, "document.cookie")
    assert value_of(server, STORED) == [{"basket": "tea ☕"}, {"tab": "second"}]
    assert "Restored" not in server.snapshot()
    assert len(site.hits("/shop")) == 1
    assert "Shelves" in server.do("switch_tab", value="1")
    assert value_of(server, STORED) == [{"basket": "tea ☕"}, {"tab": "first"}]
    assert value_of(server, "[location.search, location.hash, innerWidth]") == ["?aisle=3", "#top", 500]
    server.open(site.page("<p>Sign-in</p>", other_site=True))
    assert value_of(server, "({...localStorage})") == {"token": "abc"}
    assert [len(site.hits(path)) for path in ("/start", "/enter", "/")] == [1, 1, 0]


def test_a_login_survives_its_pages_death(server, site):
    log_in(server, site)
    server.kill_pages()
    assert_logged_in(server, site, server.snapshot(), "the page crashed")


def test_a_login_survives_its_browsers_death(server, site):
    log_in(server, site)
    old = {*server.browsers(), *server.renderers()}
    server.kill_browser()
    assert_logged_in(server, site, server.snapshot(), "the browser died")
    assert soon(lambda: not running(old))


def test_a_login_survives_a_frozen_browser(server, site):
    log_in(server, site)
    old = server.browsers()
    with frozen(old):
        assert_logged_in(server, site, server.snapshot(), "the browser hung")
        assert soon(lambda: not running(old))
    assert server.metric("crashes_total", kind="browser_hang") == 1


def test_a_login_survives_a_frozen_page(tmp_path, site):
    with watched(tmp_path, "--timeout", 6, "--no-warm") as server:
        start_browser(server, site)
        server.close_page()
        log_in(server, site)
        old = server.renderers()
        with frozen({max(old, key=lambda process: (process.create_time(), process.pid))}):
            assert server.error("snapshot").startswith("timeout")
            reply = server.snapshot()
            assert reply.startswith("Restored after the page hung")
            assert "Hello Ada" in reply
            assert cookies_sent(site, "/account") == {"seen=1", "theme=dark", "login=ada"}
            assert value_of(server, STORED) == [{"basket": "tea ☕"}, {"tab": "second"}]
            assert soon(lambda: len(running(old)) < len(old)), "the frozen process is left behind"
        assert "Shelves" in server.do("switch_tab", value="1")
        assert len(site.hits("/shop")) == 1


def test_a_login_survives_one_death_after_another(server, site):
    log_in(server, site)
    for die in (server.kill_browser, server.kill_pages):
        die()
        assert "Hello Ada" in server.snapshot()
    server.kill_pages()
    server.kill_browser()
    assert_logged_in(server, site, server.snapshot(), "the browser died")


@either_death
def test_a_death_during_restoration_loses_nothing(server, site, die):
    server.open(stalling(site, "<p>Hello Ada</p>", 2))
    server.evaluate(code="document.cookie = 'login=ada'; localStorage.a = 1; sessionStorage.b = 2")
    server.kill_browser()
    call = server.begin("snapshot")
    assert reached(site, "/stalling", 2)
    die(server)
    reply = text_of(call)
    assert reply.startswith("Restored after")
    assert "Hello Ada" in reply
    assert cookies_sent(site, "/stalling") == {"login=ada"}
    assert value_of(server, STORED) == [{"a": "1"}, {"b": "2"}]


def test_sessions_on_one_browser_each_get_their_own_back(server, site):
    url = site.page("<p>Shop</p>")
    for name in "abc":
        server.open(url, session=name)
        server.evaluate(code=f"document.cookie = 'login={name}'; localStorage.{name} = 1", session=name)
    server.kill_browser()
    calls = {
        name: server.begin("evaluate", code="document.cookie + Object.keys(localStorage)", session=name)
        for name in "abc"
    }
    for name, call in calls.items():
        assert f'"login={name}{name}"' in text_of(call)
    assert server.metric("sessions") == 3


def test_cookies_keep_their_attributes(server, site):
    server.open(site.page("<p>Shop</p>", other_site=True))
    cookies = ["a=1; max-age=900", "b=2; path=/deep", "__Host-c=3; secure; path=/", "d=4; samesite=strict", "bare"]
    cookies += ["e=5; secure; samesite=none; partitioned", "f="]
    server.evaluate(code=f"{json.dumps(cookies)}.forEach((cookie) => document.cookie = cookie)")
    server.open(site.page("<p>Deep</p>", "/deep", other_site=True))
    listing = "(await cookieStore.getAll()).map((c) => JSON.stringify({...c, expires: !!c.expires})).sort()"
    before = value_of(server, listing)
    assert len(before) == len(cookies)
    server.kill_browser()
    assert value_of(server, listing) == before


def test_a_cookie_that_the_page_renews_between_calls_is_kept(server, site):
    site.page("", "/renew", headers={"Set-Cookie": "login=renewed; HttpOnly"})
    script = """(async () => {
        while (!(await fetch('/go')).ok) await fetch('/slow?ms=50');
        await fetch('/renew'); await fetch('/slow?ms=3000'); fetch('/done') })(); 0"""
    server.open(site.page("<p>Shop</p>", "/shop"))
    server.evaluate(code=script)
    site.page("", "/go")
    assert reached(site, "/done")
    server.kill_browser()
    server.snapshot()
    assert cookies_sent(site, "/shop") == {"login=renewed"}


def by_script(server, site):
    server.evaluate(code="document.cookie = 'login=; max-age=0'; localStorage.removeItem('t'); sessionStorage.clear()")


def by_a_script_that_then_fails(server, site):
    # Long enough for the checkpoint that follows the page's traffic to be over.
    server.evaluate(code="await new Promise((done) => setTimeout(done, 1000))")
    server.error(
        "evaluate", code="document.cookie = 'login=; max-age=0'; localStorage.clear(); sessionStorage.clear(); x"
    )


def by_a_passing_page(server, site):
    bye = site.page("<p>Bye</p>", other_site=True)
    script = f"<script>localStorage.clear(); sessionStorage.clear(); location.replace('{bye}')</script>"
    server.open(site.page(script, headers={"Set-Cookie": "login=; Max-Age=0"}))
    server.wait_for(selector="Bye", condition="text")


def by_header(server, site):
    server.open(site.page("<p>Bye</p>", headers={"Clear-Site-Data": '"cookies", "storage"'}))


def by_a_redirects_header(server, site):
    bye = site.page("<p>Bye</p>", other_site=True)
    site.routes["/logout"] = (b"", 302, {"Location": bye, "Clear-Site-Data": '"cookies", "storage"'})
    server.open(site.url + "/logout")


def by_tool(server, site):
    server.session_state(operation="clear")


@pytest.mark.parametrize(
    "log_out", [by_script, by_a_script_that_then_fails, by_a_passing_page, by_header, by_a_redirects_header, by_tool]
)
def test_a_logout_is_not_undone(server, site, log_out):
    url = site.page("<p>Shop</p>", "/shop")
    server.open(url)
    server.evaluate(code="document.cookie = 'login=ada'; localStorage.t = sessionStorage.t = 'abc'")
    log_out(server, site)
    server.kill_browser()
    assert server.open(url).startswith("Restored after the browser died")
    assert [cookies_sent(site, "/shop"), *value_of(server, STORED)] == [set(), {}, {}]


def test_storage_cleared_after_a_restoration_stays_cleared(server, site):
    url = site.page("<p>Shop</p>")
    server.open(url)
    server.evaluate(code="sessionStorage.token = 'abc'")
    server.open(site.page("<p>Elsewhere</p>", other_site=True))
    server.kill_pages()
    server.snapshot()
    server.session_state(operation="clear")
    server.open(url)
    assert value_of(server, STORED) == [{}, {}]


def test_storage_from_a_popup_that_closed_itself_is_kept(server, site):
    popup = site.page(
        "<script>localStorage.token = 'abc'; opener.postMessage(1, '*'); close()</script>", other_site=True
    )
    page = f"""<button onclick="window.open('{popup}')">Sign in</button>
        <script>onmessage = () => document.body.append('Signed in')</script>"""
    server.open(site.page(page))
    server.click("Sign in")
    assert soon(lambda: "Signed in" in (view := server.snapshot()) and "Tabs:" not in view)
    server.kill_browser()
    server.open(site.page("<p>Sign-in</p>", other_site=True))
    assert value_of(server, "({...localStorage})") == {"token": "abc"}


def test_a_scripts_own_address_is_restored(server, site):
    site.page("<p>Order 7</p>", "/orders/7")
    server.open(site.page("""<button onclick="history.pushState(0, '', '/orders/7')">Next</button>"""))
    server.click("Next")
    server.kill_pages()
    assert "Order 7" in server.snapshot()


def test_an_action_runs_once_on_a_page_that_died_before_it(server, site):
    view = server.open(site.page("""<button onclick="report('paid')">Pay</button>"""))
    server.kill_browser()
    error = server.error("click", selector=ref_of(view, "Pay"))
    assert error.startswith("stale_ref")
    assert "Restored after" in error
    server.kill_pages()
    assert server.click("Pay").startswith("Restored after")
    assert site.reported() == ["paid"]


def test_an_action_is_not_run_once_its_input_is_gone(server, site):
    fields = """<input aria-label=Item><input type=password aria-label=PIN><input type=checkbox aria-label=Gift>
        <select aria-label=Size><option>S<option>L</select><input aria-label=Country value=NZ>"""
    server.open(site.page(f"<form method=post action=/order>{fields}<button>Buy</button></form>"))
    server.fill({"Item": "tea", "PIN": "73914", "Gift": True, "Size": "L"})
    server.kill_browser()
    error = server.error("click", selector="Buy")
    assert error.startswith("crashed: click was not run")
    assert re.findall(r'the input in "(\w+)"', error) == ["Item", "PIN", "Gift", "Size"]
    assert not site.hits("/order")


def test_an_action_is_not_run_once_its_dialog_is_gone(server, site):
    page = """<button onclick="$('d').showModal()">Remove</button><button onclick="report('all')">Confirm</button>
        <dialog id=d aria-label="Remove one"><button onclick="report('one')">Confirm</button></dialog>"""
    server.open(site.page(page))
    server.click("Remove")
    server.kill_pages()
    error = server.error("click", selector="Confirm")
    assert error.startswith("crashed")
    assert 'the dialog "Remove one"' in error
    assert not site.reports


def test_a_confirm_box_that_is_gone_is_named(server, site):
    server.open(site.page("""<button onclick="confirm('Sure?') && report('removed')">Remove</button>"""))
    server.click("Remove")
    server.kill_pages()
    error = server.error("interact", action="accept_dialog")
    assert not site.reports
    assert error.startswith("crashed"), error
    assert "dialog" in error


def test_switching_away_from_a_page_that_lost_its_input_works(server, site):
    server.open(site.page("<title>Help</title><p>Answers</p>"))
    server.open(site.page(ORDER), new_tab=True)
    server.type("Item", "tea")
    server.kill_browser()
    assert "Answers" in server.do("switch_tab", value="1")
    assert 'the input in "Item"' in server.do("switch_tab", value="2")


@either_death
def test_a_read_is_run_again(server, site, die):
    script = "<script>if (localStorage.again) document.write('Ready'); localStorage.again = 1</script>"
    server.open(site.page("<p>Shop</p>" + script))
    call = server.begin("wait_for", selector="Ready", condition="text", timeout_ms=30_000)
    # Gives the wait time to begin.
    server.open(site.page("<p>Other</p>"), session="other")
    die(server)
    assert text_of(call).startswith("Restored after")
    assert not call.result().is_error


@either_death
def test_an_opening_is_run_again(server, site, die):
    server.open(site.page("<p>First</p>", headers={"Set-Cookie": "login=ada"}))
    call = server.begin("open_page", url=stalling(site, "<p>Second</p>", 1))
    assert reached(site, "/stalling")
    die(server)
    assert text_of(call).startswith("Restored after")
    assert "Second" in text_of(call)
    assert "Tabs:" not in text_of(call)
    assert cookies_sent(site, "/stalling") == {"login=ada"}


@pytest.mark.usefixtures("has_served")
def test_an_opening_is_run_three_times_at_most(server, site):
    never_answer(site)
    url = site.page("<script src=/never></script>", "/shop")
    assert reply_while_pages_die(server, site, "open_page", url=url).startswith("crashed")
    assert len(site.hits("/shop")) == 3
    assert "Alive" in server.open(site.page("<p>Alive</p>"))


@pytest.mark.parametrize(
    ("die", "tool", "arguments"),
    [
        (Server.kill_browser, "click", {"selector": "Pay"}),
        (Server.kill_pages, "interact", {"action": "press", "value": "Enter"}),
        (Server.kill_pages, "evaluate", {"code": "pay()"}),
    ],
    ids=["click", "key", "script"],
)
def test_input_is_never_sent_again(server, site, die, tool, arguments):
    never_answer(site, "/pay")
    # A synchronous request keeps the call from ending first.
    script = "function pay() { const r = new XMLHttpRequest(); r.open('POST', '/pay', false); r.send() }"
    server.open(site.page(f"<script>{script}</script><button autofocus onclick=pay()>Pay</button>"))
    call = server.begin(tool, **arguments)
    assert reached(site, "/pay")
    die(server)
    assert text_of(call).startswith("outcome_unknown")
    assert server.snapshot().startswith("Restored after")
    assert len(site.hits("/pay")) == 1


@pytest.mark.smoke
def test_a_form_on_its_way_is_never_sent_again(server, site):
    never_answer(site, "/order")
    server.open(site.page(ORDER))
    call = server.begin("type_text", selector="Item", text="tea", submit=True)
    assert reached(site, "/order")
    server.kill_browser()
    error = text_of(call)
    assert error.startswith("outcome_unknown")
    assert server.error("snapshot").startswith("crashed")
    assert len(site.hits("/order")) == 1
    assert "The next call restores" not in error


@either_death
def test_the_answer_to_a_form_is_never_loaded_again(server, site, die):
    site.page("<p>Thanks</p>", "/order", headers={"Set-Cookie": "order=7"})
    url = site.page(ORDER, "/shop")
    server.open(url)
    assert "Thanks" in server.fill({"Item": "tea"}, "Buy")
    die(server)
    for error in (server.error("snapshot"), server.error("interact", action="reload")):
        assert error.startswith("crashed")
        assert "could send a form twice" in error
    assert "Buy" in server.open(url)
    assert cookies_sent(site, "/shop") == {"order=7"}
    assert len(site.hits("/order")) == 1


def test_a_read_of_a_forms_answer_claims_no_input(server, site):
    site.page("<p>Thanks</p>", "/order")
    server.open(site.page(ORDER))
    server.click("Buy")
    call = server.begin("wait_for", selector="Shipped", condition="text", timeout_ms=30_000)
    server.open(site.page("<p>Other</p>"), session="other")
    server.kill_pages()
    assert text_of(call).startswith("crashed"), text_of(call)
    assert len(site.hits("/order")) == 1


def test_the_page_that_a_form_redirected_to_is_loaded_again(server, site):
    redirect(site, "/order", site.page("<p>Receipt</p>"))
    server.open(site.page(ORDER))
    server.click("Buy")
    server.kill_pages()
    assert "Receipt" in server.snapshot()
    assert len(site.hits("/order")) == 1


@either_death
@pytest.mark.usefixtures("has_served")
def test_a_page_that_submits_itself_is_never_loaded_again(server, site, die):
    never_answer(site, "/order")
    call = server.begin("open_page", url=site.page(ORDER + "<script>document.forms[0].submit()</script>"))
    assert reached(site, "/order")
    die(server)
    assert text_of(call).startswith(("outcome_unknown", "crashed"))
    assert server.error("snapshot").startswith("crashed")
    assert len(site.hits("/order")) == 1


@pytest.mark.usefixtures("has_served")
def test_an_opening_that_ended_in_a_form_is_not_run_again(server, site):
    """As at a payment gateway: a page that submits itself, a redirect, and then the receipt."""
    never_answer(site)
    redirect(site, "/order", site.page("<p>Receipt</p><script src=/never></script>"))
    call = server.begin("open_page", url=site.page(ORDER + "<script>document.forms[0].submit()</script>"))
    assert reached(site, "/never")
    site.page("", "/never")
    server.kill_pages()
    reply = text_of(call)
    assert len(site.hits("/order")) == 1, reply


def test_a_page_that_keeps_dying_is_given_up(server, site):
    never_answer(site)
    server.open(site.page("<p>Shop</p>", "/shop"))
    site.page("<script src=/never></script>", "/shop")
    server.kill_pages()
    errors = [reply_while_pages_die(server, site, "snapshot") for _ in range(2)]
    assert all(error.startswith("crashed") for error in errors)
    assert "keeps failing" in errors[-1]
    assert len(site.hits("/shop")) == 1 + 3
    assert "Alive" in server.open(site.page("<p>Alive</p>"))
    server.kill_pages()
    assert "Alive" in server.snapshot()


def test_a_crash_loop_says_when_to_retry(tmp_path, site):
    never_answer(site)
    url = site.page("<script src=/never></script>")
    with watched(tmp_path, "--timeout", 7, "--no-warm") as server:
        start_browser(server, site)
        errors = (reply_while_pages_die(server, site, "open_page", url=url) for _ in range(6))
        assert any(re.match(r"crashed: .* times in a row\. Retry in \d+ s", error) for error in errors)
        alive = site.page("<p>Alive</p>")
        server.close_page()
        assert "Alive" in server.open(alive)


def test_data_is_kept_clean_and_the_next_reply_tells(server, site):
    server.open(site.page("<table><tr><th>Item<th>Price<tr><td>Tea<td>3</table>"))
    server.kill_pages()
    assert json.loads(server.extract_table(format="json"))
    assert server.snapshot().startswith("Restored after the page crashed")


def test_a_site_that_is_gone_at_restoration_is_told(server, site):
    url = site.page("<p>Shop</p>", "/shop")
    server.open(url)
    page, site.routes["/shop"] = site.routes["/shop"], lambda request: None
    server.kill_pages()
    reply = server.raw("snapshot").content[0].text
    assert "Restored after" in reply
    assert "did not load" in reply
    assert "was loaded again" not in reply, reply
    site.routes["/shop"] = page
    assert "Shop" in server.open(url)


def test_closing_a_lost_tab_loads_nothing(server, site):
    server.open(site.page("<p>First</p>", "/first"))
    server.open(site.page("<p>Second</p>", "/second"), new_tab=True)
    server.kill_browser()
    assert server.close_page().startswith("Closed the tab")
    assert "First" in server.snapshot()
    assert len(site.hits("/second")) == 1
    server.kill_browser()
    assert "session has ended" in server.close_page()
    assert server.metric("sessions") == 0


def test_a_cancelled_restoration_loses_nothing(server, site):
    server.open(stalling(site, "<p>Hello Ada</p>", 2))
    server.evaluate(code="document.cookie = 'login=ada'; localStorage.a = 1; sessionStorage.b = 2")
    server.kill_browser()
    call = server.begin("snapshot")
    assert reached(site, "/stalling", 2)
    call.cancel()
    reply = server.snapshot()
    assert reply.startswith("Restored after the browser died")
    assert "Tabs:" not in reply
    assert cookies_sent(site, "/stalling") == {"login=ada"}
    assert value_of(server, STORED) == [{"a": "1"}, {"b": "2"}]
    server.close_page()
    assert server.metric("sessions") == 0


def test_only_a_failure_to_connect_is_tried_again(server, site):
    server.open(site.page("<p>Shop</p>"))
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        refusing = f"http://127.0.0.1:{held.getsockname()[1]}/refusing"
        assert "CONNECTION_REFUSED" in server.error("open_page", url=refusing)
        server.open(site.page("<p>Shop</p>"))
        assert server.page_log(kind="requests").count("/refusing") == 3
        assert "CONNECTION_REFUSED" in server.error("open_page", url=redirect(site, "/moved", refusing))
    site.routes["/dropped"] = lambda request: None
    assert server.error("open_page", url=site.url + "/dropped").startswith("navigation_failed")
    assert "Busy" in server.open(site.page("<p>Busy</p>", "/busy", status=503))
    assert [len(site.hits(path)) for path in ("/moved", "/dropped", "/busy")] == [1, 1, 1]
