"""Named sessions, and what keeps them apart."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support.agent import serving
from tests.support.probes import arrived, eventually, never_answer, renderers_of, running, value_of


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    # Without a spare, every page's process is a session's.
    flags = ("--tools", "+debug", "--max-sessions", "2", "--queue-size", "0", "--no-warm")
    with serving(tmp_path_factory.mktemp("small"), *flags) as agent:
        yield agent


@pytest.fixture
def two(small_server):
    """A server with room for two sessions, and no queue."""
    yield small_server
    for name in "abcd":
        small_server.close_page(all=True, session=name)


def test_sessions_share_nothing_and_tabs_share_all(two, site):
    url = site.page("<p>Shop</p>")
    stored = "[document.cookie, localStorage.length]"
    two.open(url, session="a")
    two.evaluate(code="document.cookie = 'login=ada'; localStorage.basket = 1", session="a")
    two.open(url, session="b")
    assert value_of(two, stored, session="b") == ["", 0]
    two.open(url, session="a", new_tab=True)
    assert value_of(two, stored, session="a") == ["login=ada", 1]
    two.close_page(session="a", all=True)
    two.open(url, session="a")
    assert value_of(two, stored, session="a") == ["", 0]


def test_the_limit_holds_under_a_rush_and_closing_frees_a_slot(two, site):
    url = site.page("<p>Shop</p>")
    with ThreadPoolExecutor() as pool:
        results = dict(zip("abcd", pool.map(lambda n: two.raw("open_page", url=url, session=n), "abcd"), strict=True))
    refused = [name for name, result in results.items() if result.content[0].text.startswith("too_many_sessions")]
    assert len(refused) == 2
    two.close_page(session=next(name for name in results if name not in refused))
    assert "Shop" in two.open(url, session=refused[0])


def test_a_failed_opening_takes_no_slot(two, site, refusing_url):
    for name in "abc":
        assert two.error("open_page", url=refusing_url, session=name).startswith("navigation_failed")
    assert "Shop" in two.open(site.page("<p>Shop</p>"), session="d")


@pytest.mark.long
def test_a_cancelled_opening_gives_up_its_slot_when_that_is_needed(two, site):
    for number, name in enumerate("ab", 1):
        arguments = {"url": never_answer(site), "session": name}
        call = two.portal.start_task_soon(partial(two.client.call_tool, "open_page", arguments))
        assert arrived(site, "/never", number)
        call.cancel()
        # It takes its turn after the cancelled call, and fails, so the session has still given no result.
        assert two.error("interact", action="drag", session=name).startswith("invalid_argument")
    for name in "cd":
        assert "Shop" in two.open(site.page("<p>Shop</p>"), session=name)
    assert "ended with no answer" in two.close_page(session="a")
    two.close_page(session="b")


def test_a_waiting_session_does_not_hold_up_another(two, site):
    two.open(site.page("<p>Shop</p>"), session="a")
    with ThreadPoolExecutor() as pool:
        code = "report('waiting'); while (!(await fetch('/later')).ok) await fetch('/slow?ms=50'); 'released'"
        waiting = pool.submit(two.evaluate, code=code, session="a")
        assert site.reported() == ["waiting"]
        assert "Other" in two.open(site.page("<p>Other</p>"), session="b")
        site.page("", "/later")
        assert "released" in waiting.result()


def test_parallel_calls_on_one_session_take_turns(agent, show):
    show("""<button onclick="$('n').textContent++">Add</button><p id=n>0</p>""")
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(agent.click, ["Add"] * 5))
    assert sorted(reply.splitlines()[-2] for reply in replies) == list("12345")


def test_closing_ends_the_pages_processes(two, site):
    two.open(site.page("<p>Shop</p>"), session="a")
    renderers = renderers_of(two)
    assert renderers
    assert "session has ended" in two.close_page(session="a")
    assert eventually(lambda: not running(renderers))


def test_with_nothing_open(two, site):
    assert two.close_page(session="a") == "Nothing was open."
    two.open(site.page("<p>Shop</p>"), session="b")
    error = two.error("click", selector="Go", session="a")
    assert error.startswith("no_page")
    assert '"b"' in error
