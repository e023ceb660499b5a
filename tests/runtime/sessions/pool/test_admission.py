"""Slots, the queue, lifetimes, rates and budgets."""

import re
import time

import pytest

from tabyard.errors import Expired, OverBudget, TooManySessions
from tests.support.probes import never_answer
from tests.support.runtime import PATIENCE, callers, reached, soon, text_of, watched

pytestmark = pytest.mark.long


@pytest.fixture
def url(site):
    return site.page("<p>Shop</p>")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    flags = ("--max-sessions", 1, "--queue-size", 2, "--queue-wait", 100, "--timeout", 120, "--max-tabs", 2)
    with watched(tmp_path_factory.mktemp("admission"), *flags) as server:
        yield server


@pytest.fixture
def server(shared):
    """One slot, two places in the queue, two tabs."""
    yield shared
    shared.end_sessions()
    assert shared.metric("sessions") == shared.metric("queue_length") == 0


def queued(server, *caller, **arguments):
    before = server.metric("queue_length")
    call = server.begin(*caller, "open_page", **arguments)
    assert soon(lambda: server.metric("queue_length") > before)
    return call


@pytest.mark.smoke
def test_the_queue_is_served_in_order_and_a_full_one_refuses(server, url):
    server.open(url, session="a")
    second, third = (queued(server, url=url, session=name) for name in "bc")
    error = server.error("open_page", url=url, session="d")
    assert re.match(r'too_many_sessions: .*--max-sessions.*Retry in \d+ s.*close_page.*"a"', error)
    assert "Shop" in server.snapshot(session="a")
    server.close_page(session="a")
    assert "Shop" in text_of(second)
    assert not third.done()
    server.close_page(session="b")
    assert "Shop" in text_of(third)


def test_a_cancelled_wait_leaves_the_queue(server, url):
    server.open(url, session="a")
    cancelled, patient = (queued(server, url=url, session=name) for name in "bc")
    cancelled.cancel()
    assert soon(lambda: server.metric("queue_length") == 1)
    server.close_page(session="a")
    assert "Shop" in text_of(patient)
    assert server.error("snapshot", session="b").startswith("no_page")


def test_a_cancelled_load_hands_its_slot_on(server, site, url):
    loading = server.begin("open_page", url=never_answer(site), session="a")
    assert reached(site, "/never")
    waiting = queued(server, url=url, session="b")
    loading.cancel()
    assert "Shop" in text_of(waiting)


def test_a_lost_session_keeps_its_slot(server, url):
    server.open(url, session="a")
    waiting = queued(server, url=url, session="b")
    server.kill_browser()
    assert server.snapshot(session="a").startswith("Restored")
    assert not waiting.done()
    server.close_page(session="a")
    assert "Shop" in text_of(waiting)


def test_calls_cancelled_at_any_moment_strand_no_slot(tmp_path, url):
    with callers(tmp_path, max_sessions=2, browser_sessions=2, pool_idle=1) as yard:
        for milliseconds in range(0, 200, 10):
            calls = [yard.begin("ann", "open_page", url=url, session=name) for name in "abc"]
            time.sleep(milliseconds / 1000)
            for call in calls:
                call.cancel()
            for name in "abc":
                yard.call("ann", "close_page", all=True, session=name)
            assert yard.metric("sessions") == yard.metric("queue_length") == 0
        assert all("Shop" in yard.call("ann", "open_page", url=url, session=name) for name in "de")
        for name in "de":
            yard.call("ann", "close_page", session=name)
        assert soon(lambda: not yard.browsers())


def test_tabs_and_popups_stop_at_the_limit(server, site, url):
    server.open(url)
    server.open(site.page(f"<a href={url} target=_blank>Help</a>"), new_tab=True)
    assert server.error("open_page", url=url, new_tab=True).startswith("too_many_tabs")
    reply = server.click("Help")
    assert "A popup was refused" in reply
    assert '3 "' not in reply
    server.kill_pages()
    assert "Help" in server.snapshot()
    server.close_page()
    assert "Shop" in server.open(url, new_tab=True)


def test_a_caller_at_its_cap_waits_in_vain_and_others_do_not(tmp_path, url):
    with callers(tmp_path, warm=False, caller_sessions=1, queue_wait=0.5) as yard:
        yard.call("ann", "open_page", url=url, session="anns")
        refused = yard.begin("ann", "open_page", url=url, session="more")
        assert "Shop" in yard.call("bob", "open_page", url=url, session="bobs")
        error = refused.exception(PATIENCE)
        assert isinstance(error, TooManySessions)
        assert f"Retry in {error.retry_after} s" in error.message
        assert "--caller-sessions" in error.message
        assert "anns" in error.message
        assert "bobs" not in error.message


def test_the_queue_is_fair_between_callers(tmp_path, url):
    with callers(tmp_path, warm=False, max_sessions=2, queue_size=3, queue_wait=100, timeout=120) as yard:
        for name in "ab":
            yard.call("ann", "open_page", url=url, session=name)
        first, second, newest = (queued(yard, "ann", url=url, session=name) for name in "cde")
        bobs = yard.begin("bob", "open_page", url=url)
        assert isinstance(newest.exception(PATIENCE), TooManySessions)
        yard.call("ann", "close_page", session="a")
        assert "Shop" in bobs.result(PATIENCE).text
        assert not first.done()
        yard.call("bob", "close_page")
        assert "Shop" in first.result(PATIENCE).text
        assert not second.done()
        second.cancel()


def test_an_idle_session_expires_and_says_so_where_none_is_parked(tmp_path, site):
    url = site.page("<p>Shop</p>", "/shop", headers={"Set-Cookie": "login=ada"})
    with watched(tmp_path, "--session-idle", 1, "--max-parked-sessions", 0, "--no-warm") as server:
        server.open(url)
        server.open(url, session="closed")
        assert soon(lambda: server.metric("sessions_expired_total") == 2)
        assert soon(lambda: not server.renderers())
        assert server.metric("sessions") == 0
        for tool in ("snapshot", "session_state", "snapshot"):
            assert re.match(r"expired: .*--session-idle.*open_page", server.error(tool))
        assert "expired" in server.close_page(session="closed")
        assert server.close_page(session="closed") == "Nothing was open."

        site.routes["/dropped"] = lambda request: None
        error = server.error("open_page", url=site.url + "/dropped")
        reply = server.open(url)
        assert "Cookie" not in site.hits("/shop")[-1].headers
        assert "the last one expired" in error + reply


def test_a_session_outlives_its_lifetime_only_during_a_call(tmp_path, site):
    with callers(tmp_path, warm=False, session_lifetime=1) as yard:
        assert "ok" in yard.call("ann", "open_page", url=site.url + "/slow?ms=2000")
        with pytest.raises(Expired, match="--session-lifetime"):
            yard.call("ann", "snapshot")
        # On a busy machine, the warning that this one will expire too comes first.
        assert "This session is new" in yard.call("ann", "open_page", url=site.page("<p>Shop</p>"))


def outcome(yard, caller, tool="snapshot", **arguments):
    return yard.begin(caller, tool, **arguments).exception(PATIENCE)


@pytest.mark.smoke
def test_each_caller_has_a_rate_of_its_own(tmp_path):
    with callers(tmp_path, warm=False, rate_limit=0.01, rate_burst=3) as yard:
        for caller in ("ann", "bob"):
            errors = [outcome(yard, caller) for _ in range(5)]
            assert [error.code for error in errors] == ["no_page"] * 3 + ["rate_limited"] * 2
            assert 0 < errors[-1].retry_after <= 100
            assert yard.call(caller, "close_page") == "Nothing was open."


def test_waiting_as_told_is_enough_for_a_rate_limit(tmp_path):
    with watched(tmp_path, "--no-warm", "--rate-limit", 1, "--rate-burst", 1) as server:
        error = soon(lambda: re.match(r"rate_limited: .* Retry in ([\d.]+) s", server.error("snapshot")))
        time.sleep(float(error[1]))
        assert server.error("snapshot").startswith("no_page")


@pytest.mark.smoke
def test_each_caller_has_a_budget_of_calls(tmp_path, url):
    with callers(tmp_path, warm=False, budget_calls=2) as yard:
        yard.call("ann", "open_page", url=url)
        yard.call("ann", "snapshot")
        error = outcome(yard, "ann")
        assert isinstance(error, OverBudget)
        assert f"Retry in {error.retry_after} s" in error.message
        assert outcome(yard, "bob").code == "no_page"
        assert "session has ended" in yard.call("ann", "close_page")
        assert isinstance(outcome(yard, "ann"), OverBudget)


def test_a_budget_is_whole_again_after_its_window(tmp_path):
    with callers(tmp_path, warm=False, budget_calls=1, budget_window=1) as yard:
        error = soon(lambda: isinstance(error := outcome(yard, "ann"), OverBudget) and error)
        time.sleep(error.retry_after)
        assert outcome(yard, "ann").code == "no_page"


def test_open_sessions_spend_the_budget_of_seconds(tmp_path, url):
    with callers(tmp_path, warm=False, budget_seconds=1) as yard:
        yard.call("ann", "open_page", url=url)
        assert "browser seconds" in soon(lambda: outcome(yard, "ann")).message
        assert outcome(yard, "bob").code == "no_page"


@pytest.mark.smoke
def test_spent_traffic_cuts_a_callers_pages_off(tmp_path, site, url):
    cut = []

    def endless(request):
        request.reply(b"", headers={"Content-Length": 2**28})
        try:
            for _ in range(2**12):
                request.wfile.write(bytes(2**16))
        except OSError:
            cut.append(True)

    site.routes["/endless"] = endless
    with callers(tmp_path, warm=False, budget_traffic=1) as yard:
        yard.call(
            "ann", "open_page", url=site.page("<p>Film</p><script>fetch('/endless').then((r) => r.blob())</script>")
        )
        assert soon(lambda: cut)
        with pytest.raises(OverBudget, match="1 MiB of traffic"):
            yard.call("ann", "snapshot")
        assert "Shop" in yard.call("bob", "open_page", url=url)


def test_a_page_cut_short_by_the_traffic_budget_says_so(tmp_path, site):
    url = site.page(f"<p>Start</p><!-- {'x' * 2**21} --><p>End</p>")
    with callers(tmp_path, warm=False, budget_traffic=1) as yard:
        call = yard.begin("ann", "open_page", url=url)
        reply = str(call.exception(PATIENCE) or call.result().text)
        assert "End" not in reply
        assert "budget" in reply, reply
