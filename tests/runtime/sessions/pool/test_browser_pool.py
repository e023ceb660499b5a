"""Which browsers run, and which sessions are on them."""

import re
from unittest.mock import AsyncMock

import pytest

from tabyard.runtime.sessions.pool import browser_pool
from tests.support.probes import kill, running
from tests.support.runtime import PATIENCE, callers, reached, soon, stalling, starter_for, text_of, watched

pytestmark = [pytest.mark.long, pytest.mark.starts_first]


@pytest.fixture
def url(site):
    return site.page("<p>Shop</p>")


@pytest.fixture
def starter(tmp_path):
    with starter_for(tmp_path) as starter:
        yield starter


def test_a_spare_is_ready_before_the_first_call_and_after_it(tmp_path, url):
    with watched(tmp_path) as server:
        assert soon(lambda: server.metric("spare_sessions") == 1)
        assert server.metric("browsers", state="ready") == 1
        browsers, (spare,) = server.browsers(), server.renderers()
        assert len(browsers) == 1
        server.open(url)
        assert soon(lambda: len(server.renderers()) == 2 and server.metric("spare_sessions") == 1)
        assert server.browsers() == browsers
        (refill,) = server.renderers() - {spare}

        server.close_page()
        assert soon(lambda: not running([spare])), "the session was not in the spare's process"
        kill([refill])
        assert soon(lambda: not running([refill]))
        assert server.open(url).startswith("<untrusted>")
        server.close_page()

        server.kill_browser()
        assert soon(lambda: server.browsers() - browsers and server.metric("spare_sessions") == 1)
        assert server.open(url).startswith("<untrusted>")


def test_a_spare_is_not_warmed_up_while_a_call_waits_for_it(tmp_path, url, starter, monkeypatch):
    monkeypatch.setattr(browser_pool, "warm_up", warm_up := AsyncMock())
    starter.held.touch()
    with callers(tmp_path, browser=str(starter.flags[1]), sandbox="chromium", max_sessions=1) as server:
        server.warm_up()
        call = server.begin("ada", "open_page", url=url)
        assert soon(lambda: starter.starts == 1 and server.metric("sessions") == 1)
        starter.held.unlink()
        assert "Shop" in call.result(PATIENCE).text
        assert not warm_up.await_count
        server.call("ada", "close_page")
        assert soon(lambda: warm_up.await_count == 1)


def test_a_call_that_goes_on_does_not_keep_the_next_spare_away(tmp_path, site):
    with watched(tmp_path, "--timeout", 120) as server:
        assert soon(lambda: server.metric("spare_sessions") == 1)
        call = server.begin("open_page", url=stalling(site, "<p>Shop</p>", visit=1))
        assert reached(site, "/stalling")
        assert soon(lambda: len(server.renderers()) == 2 and server.metric("spare_sessions") == 1)
        assert not call.done()
        call.cancel()


def test_an_idle_pool_gives_everything_back_and_wakes_again(tmp_path, url):
    with watched(tmp_path, "--pool-idle", 1) as server:
        for _ in range(2):
            assert "Shop" in server.open(url)
            assert soon(lambda: server.metric("browser_memory_bytes") and server.metric("spare_sessions"))
            server.close_page()
            assert soon(lambda: not running(server.process.children(recursive=True)))
            assert server.metric("browsers") == server.metric("browser_memory_bytes") == 0


def test_sessions_are_packed_by_count_and_an_empty_browser_is_closed(tmp_path, url):
    with watched(tmp_path, "--no-warm", "--browser-sessions", 2) as server:
        assert not server.process.children()
        calls = [server.begin("open_page", url=url, session=name) for name in "ab"]
        assert all("Shop" in text_of(call) for call in calls)
        (first,) = server.browsers()
        server.open(url, session="c")
        (second,) = server.browsers() - {first}
        server.close_page(session="c")
        server.close_page(session="a")
        # The fuller browser takes it, so that the other stays empty.
        server.open(url, session="d")
        assert soon(lambda: not running([second]))
        assert server.browsers() == {first}
        assert all(server.snapshot(session=name).startswith("<untrusted>") for name in "bd")


def test_a_browser_past_its_memory_takes_no_further_session(tmp_path, url):
    with callers(tmp_path, warm=False, browser_memory=400) as yard:
        for name in "ab":
            yard.call("ann", "open_page", url=url, session=name)
        (first,) = yard.browsers()
        yard.call("ann", "evaluate", code="window.kept = new Uint8Array(400 << 20).fill(1); 0", session="a")
        assert soon(lambda: yard.metric("browser_memory_bytes") > 400 << 20)
        yard.call("ann", "open_page", url=url, session="c")
        assert len(yard.browsers() - {first}) == 1
        assert str(400 << 20) in yard.call("ann", "evaluate", code="kept.length", session="a")


def test_a_worn_browser_is_drained_and_replaced(tmp_path, url):
    with watched(tmp_path, "--browser-pages", 4) as server:
        server.open(url, session="old")
        (worn,) = server.browsers()
        for _ in range(3):
            server.open(url, session="passing")
            server.close_page(session="passing")
        assert soon(lambda: server.metric("browsers", state="draining") == 1)
        server.open(url, session="new")
        assert server.open(url, session="old").startswith("<untrusted>")
        assert running([worn])
        server.close_page(session="old")
        assert soon(lambda: not running([worn]))
        assert server.snapshot(session="new").startswith("<untrusted>")
        assert server.metric("crashes_total") == 0


def test_loads_in_replaced_tabs_wear_a_browser_too(tmp_path, url):
    with callers(tmp_path, warm=False, browser_pages=4) as yard:
        # Leaving a phone's viewport takes a new tab.
        for viewport in ("mobile", "desktop") * 3:
            yard.call("ann", "open_page", url=url, viewport=viewport)
        yard.call("ann", "open_page", url=url, session="next")
        assert len(yard.browsers()) == 2


@pytest.mark.smoke
def test_callers_never_share_a_browser(tmp_path, url):
    with callers(tmp_path, warm=False) as yard:
        yard.call("ann", "open_page", url=url)
        yard.call("ann", "evaluate", code="document.cookie = 'login=ann'")
        (anns,) = yard.browsers()
        yard.call("bob", "open_page", url=url)
        (bobs,) = yard.browsers() - {anns}
        assert "login" not in yard.call("bob", "evaluate", code="document.cookie")

        kill([anns])
        assert soon(lambda: not running([anns]))
        reply = yard.call("ann", "snapshot")
        assert reply.startswith("Restored after the browser died")
        assert yard.call("bob", "snapshot").startswith("<untrusted>")
        assert len(yard.browsers() - {bobs}) == 1

        # Nor one after the other.
        used = yard.browsers()
        yard.call("bob", "close_page")
        yard.call("cat", "open_page", url=url)
        assert len(yard.browsers() - used) == 1


def test_callers_that_rush_a_warm_pool_get_a_browser_each(tmp_path, url):
    names = ("ann", "bob", "cat")
    with callers(tmp_path) as yard:
        calls = [yard.begin(name, "open_page", url=url) for name in names]
        assert all("Shop" in call.result().text for call in calls)
        oldest = min(yard.browsers(), key=lambda process: (process.create_time(), process.pid))
        kill([oldest])
        assert soon(lambda: not running([oldest]))
        assert sum(yard.call(name, "snapshot").startswith("Restored") for name in names) == 1


def test_a_browser_that_does_not_start_is_tried_ever_more_slowly(tmp_path, url, starter):
    starter.broken.touch()
    with watched(tmp_path, *starter.flags) as server:
        assert soon(lambda: starter.starts == 3 and not server.metric("browsers"))
        errors = []
        while not errors or not re.search(r"[Rr]etry in \d+ s", errors[-1]):
            errors.append(server.error("open_page", url=url))
            assert errors[-1].startswith("browser_unavailable")
            assert len(errors) < 6
        assert starter.starts <= 3 + len(errors)
        assert server.metric("sessions") == 0
        starter.broken.unlink()
        assert soon(lambda: not server.raw("open_page", url=url).is_error)


def test_a_call_cancelled_while_the_browser_starts_strands_nothing(tmp_path, url, starter):
    flags = ("--no-warm", "--max-sessions", 1, "--browser-sessions", 1, "--queue-size", 0, "--pool-idle", 1)
    starter.held.touch()
    with watched(tmp_path, *starter.flags, *flags) as server:
        call = server.begin("open_page", url=url, session="a")
        assert soon(lambda: starter.starts == 1 and server.metric("sessions") == 1)
        call.cancel()
        assert soon(lambda: server.metric("sessions") == 0)
        starter.held.unlink()
        assert "Shop" in server.open(url, session="b")
        server.evaluate(code="document.cookie = 'login=ada'", session="b")
        assert soon(lambda: server.metric("browsers") == 1)

        starter.held.touch()
        starts = starter.starts
        server.kill_browser()
        call = server.begin("snapshot", session="b")
        assert soon(lambda: starter.starts > starts)
        call.cancel()
        assert soon(lambda: server.metric("calls_total", outcome="cancelled") == 2)
        starter.held.unlink()
        assert "login=ada" in server.evaluate(code="document.cookie", session="b")
        server.close_page(session="b")
        assert soon(lambda: not running(server.process.children(recursive=True)))
