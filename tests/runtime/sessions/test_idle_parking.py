"""An idle session gives up its browser and its slot, and loses nothing."""

import re

import pytest
import yaml

from tests.support.runtime import callers, reached, soon, watched
from tests.support.stored_login import EVERYWHERE, HOLDING_ALL, app

pytestmark = [pytest.mark.long, pytest.mark.starts_first]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    flags = ("--session-idle", 2, "--max-sessions", 1, "--max-parked-sessions", 2, "--tools", "+flows", "--no-warm")
    with watched(tmp_path_factory.mktemp("parking"), *flags) as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.end_sessions()


def until_parked(server, count=1):
    assert soon(lambda: server.metric("parked_sessions") == count and not server.metric("sessions"))


def test_a_parked_session_comes_back_whole(server, site):
    server.open(site.page("<title>Notes</title><p>Some notes</p>"))
    server.open(url := app(site), new_tab=True)
    server.click("Sign in")
    server.open(url)
    until_parked(server)
    assert soon(lambda: not server.renderers())
    stored = [path.read_bytes() for path in server.data.rglob("*") if path.is_file()]
    assert not [content for content in stored if b"token-of-ada" in content]
    view = server.snapshot()
    assert view.startswith("Restored after the session was parked")
    assert HOLDING_ALL in view
    assert "Some notes" in server.do("switch_tab", value="1")
    server.save_flow(name="sign_in")
    steps = yaml.safe_load((server.data / "flows" / "sign_in.yaml").read_text())["steps"]
    assert "Sign in" in str(steps[2])
    assert len(site.hits("/sign-in")) == 1


def test_its_slot_is_free_and_it_stays_parked_until_it_gets_one(server, site):
    server.open(app(site, EVERYWHERE))
    server.click("Sign in")
    until_parked(server)
    assert "Another" in server.open(site.page("<p>Another</p>"), session="other")
    # It queues until the other is parked in its turn.
    assert HOLDING_ALL in server.get_text()


def test_an_action_is_not_run_on_a_page_that_has_lost_its_draft(server, site):
    server.open(site.page("<form action=/send><input aria-label=Message name=m><button>Send</button></form>"))
    server.type("Message", "Dear Ada")
    until_parked(server)
    assert 'Gone from it: the input in "Message"' in server.error("click", selector="Send")
    assert not site.hits("/send")


def test_a_forms_answer_is_not_loaded_again(server, site):
    site.page("<p>Ordered</p>", "/order")
    server.open(site.page("<form method=post action=/order><button>Order</button></form>"))
    server.click("Order")
    until_parked(server)
    assert "could send a form twice" in server.error("snapshot")
    assert len(site.hits("/order")) == 1


def test_closing_a_parked_session_forgets_it(server, site):
    server.open(url := app(site))
    server.click("Sign in")
    server.open(site.page("<p>Second</p>"), new_tab=True)
    until_parked(server)
    assert url in server.close_page()
    assert "the session has ended" in server.close_page()
    assert "Holding nothing" in server.open(url)


def test_past_the_bound_the_longest_parked_ends(server, site):
    for name in "abc":
        server.open(site.page(f"<p>Page {name}</p>"), session=name)
    assert soon(lambda: server.metric("sessions_expired_total") and not server.metric("sessions"))
    assert re.match(r"expired: .*--max-parked-sessions", server.error("snapshot", session="a"))
    assert "Page b" in server.snapshot(session="b")


def test_one_caller_cannot_push_out_anothers(tmp_path, site):
    url = site.page("<p>Kept</p>")
    with callers(tmp_path, session_idle=0.2, max_parked_sessions=2, warm=False) as yard:
        expired = yard.metric("sessions_expired_total")
        for count, (caller, name) in enumerate([("ada", "a"), ("bob", "a")], 1):
            yard.call(caller, "open_page", url=url, session=name)
            assert soon(lambda: yard.metric("parked_sessions") == count)  # noqa: B023
        yard.call("bob", "open_page", url=url, session="b")
        assert soon(lambda: yard.metric("sessions_expired_total") > expired)
        assert "Kept" in yard.call("ada", "snapshot", session="a")


def test_replies_warn_of_the_lifetime_which_parking_does_not_renew(tmp_path, site):
    with watched(tmp_path, "--session-idle", 0.5, "--session-lifetime", 12) as server:
        server.open(site.page("<p>Page</p>"))
        until_parked(server)
        assert soon(lambda: re.search(r"This session expires in \d s \(--session-lifetime\)", server.snapshot()))
        assert soon(lambda: server.metric("sessions_expired_total") == 1 and not server.metric("parked_sessions"))
        assert re.match(r"expired: .*--session-lifetime", server.error("snapshot"))


def test_a_profile_is_parked_and_taken_up_again(tmp_path, site):
    with watched(tmp_path, "--session-idle", 2, "--profile", "work") as server:
        server.open(app(site))
        server.click("Sign in")
        until_parked(server)
        # The page reads IndexedDB after it has loaded.
        server.wait_for(selector="Holding")
        assert HOLDING_ALL in server.snapshot()


def test_a_cancelled_write_is_not_repeated_after_parking(server, site):
    site.routes["/pay"] = lambda request: (request.hold(1), request.reply(b"ok"))
    server.open(site.page("""<button onclick="fetch('/pay', {method: 'POST'})">Pay</button>"""))
    call = server.begin("click", selector="Pay")
    assert reached(site, "/pay")
    call.cancel()
    until_parked(server)
    refusal = server.error("click", selector="Pay")
    assert refusal.startswith("pending")
    assert 'POST "/pay" was answered: 200' in refusal
    assert len(site.hits("/pay")) == 1
