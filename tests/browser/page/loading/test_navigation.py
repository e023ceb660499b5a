"""Opening addresses and moving through history, and how each can fail."""

import pytest

from tests.support.agent import ref_of
from tests.support.probes import never_answer, redirect, value_of


def test_a_404_with_a_body_is_a_page(show):
    view = show("<h1>No such order</h1>", status=404)
    assert "No such order" in view
    assert "· 404" in view


@pytest.mark.parametrize("status", [404, 500])
def test_an_error_without_a_body_gives_its_status(agent, site, status):
    site.routes["/empty"] = (b"", status, {})
    view = agent.open(site.url + "/empty")
    assert f"{site.url}/empty · {status}" in view
    assert "chrome-error" not in view


def test_opening_a_204_fails_and_keeps_the_page(agent, site, show):
    show("<p>First page</p>")
    site.routes["/nothing"] = (b"", 204, {})
    error = agent.error("open_page", url=site.url + "/nothing")
    assert error.startswith("navigation_failed")
    assert "First page" in agent.snapshot()


def test_a_link_to_a_204_says_what_was_answered(agent, site, show):
    site.routes["/nothing"] = (b"", 204, {})
    show('<a href="/nothing">Ping</a>')
    assert "204" in agent.click("Ping")
    assert len(site.hits("/nothing")) == 1


def test_redirects_across_sites_end_at_the_last_url(agent, site):
    end = site.page("<p>Arrived</p>", other_site=True)
    view = agent.open(redirect(site, "/a", redirect(site, "/b", end)))
    assert f"{end} · 200" in view
    assert "Still loading" not in view


def test_a_redirect_loop_is_named(agent, site):
    assert "loop" in agent.error("open_page", url=redirect(site, "/loop", "/loop"))


@pytest.mark.parametrize(
    "hop",
    [
        '<meta http-equiv="refresh" content="0;url=/end">',
        "<script>location.replace('/end')</script>",
        "<script>onload = () => location.href = '/end'</script>",
        "<script>setTimeout(() => location.href = '/end', 50)</script>",
        "<script>fetch('/slow?ms=200').then(() => location.href = '/end')</script>",
    ],
    ids=["meta", "script", "onload", "timer", "fetch"],
)
def test_a_page_that_forwards_is_followed(site, show, hop):
    site.page("<p>Arrived</p>", "/end")
    assert "Arrived" in show(hop + "<p>One moment</p>")


def test_a_click_returns_the_page_that_it_led_to(agent, site, show):
    def late(request):
        request.hold(0.6)
        request.reply(b"<p>Arrived late</p>")

    site.routes["/late"] = late
    show('<a href="/late">Go</a>')
    assert "Arrived late" in agent.click("Go")


def test_a_superseded_navigation_gives_way_to_the_next(agent, site, show):
    never_answer(site)
    site.page("<p>Second choice</p>", "/end")
    show("""<button onclick="location.href = '/never'; setTimeout(() => location.href = '/end', 100)">Go</button>""")
    assert "Second choice" in agent.click("Go")


def test_hash_navigation_needs_no_load(agent, site):
    url = site.page("""<a href="#two">Two</a><p id=out></p>
        <script>onhashchange = () => $('out').textContent = 'Route ' + location.hash</script>""")
    agent.open(url)
    assert "Route #two" in agent.click("Two")
    assert "Route #three" in agent.open(url + "#three")
    assert "Route #two" in agent.do("back")
    assert len(site.hits("/page0")) == 1


def test_history_api_routes_go_back_and_forward(agent, show):
    show("""<button onclick="history.pushState(0, '', '/orders'); draw()">Orders</button><p id=out></p>
        <script>const draw = onpopstate = () => $('out').textContent = 'At ' + location.pathname; draw()</script>""")
    assert "At /orders" in agent.click("Orders")
    assert "At /page0" in agent.do("back")
    assert "At /orders" in agent.do("forward")


def test_back_and_forward_across_sites(agent, site, show):
    show("<p>First page</p>")
    assert agent.error("interact", action="back").startswith("not_found")
    show("<p>Second page</p>", other_site=True)
    assert "First page" in agent.do("back")
    assert "Second page" in agent.do("forward")
    assert agent.error("interact", action="forward").startswith("not_found")


def test_reload_asks_the_server_again(agent, site, show):
    show("<p>Old</p>", path="/news")
    site.page("<p>Fresh</p>", "/news")
    assert "Fresh" in agent.do("reload")


def test_a_post_is_never_sent_again(agent, site, show):
    site.page('<p>Paid</p><a href="/next">Next</a>', "/pay", headers={"Cache-Control": "no-store"})
    site.page("<p>Onward</p>", "/next")
    show('<form method=post action="/pay"><button>Pay</button></form>')
    agent.click("Pay")
    assert agent.error("interact", action="reload").startswith("blocked")
    agent.click("Next")
    assert "sent again" in agent.do("back")
    agent.raw("interact", action="reload")
    assert len(site.hits("/pay", "POST")) == 1


def test_a_post_that_redirected_can_be_reloaded(agent, site, show):
    redirect(site, "/pay", site.page("<p>Receipt</p>"))
    show('<form method=post action="/pay"><button>Pay</button></form>')
    agent.click("Pay")
    assert "Receipt" in agent.do("reload")
    assert len(site.hits("/pay")) == 1


@pytest.mark.long
def test_a_silent_server_times_out_and_the_page_stays(hasty, site):
    hasty.open(site.page("<p>First page</p>"))
    error = hasty.error("open_page", url=never_answer(site))
    assert error.startswith("timeout")
    assert "/never" in error
    assert 'GET "/never" ended with no answer' in hasty.do("back")
    assert "First page" in hasty.snapshot()


@pytest.mark.long
def test_after_a_link_to_a_silent_server_the_advised_way_back_works(hasty, site):
    hasty.open(site.page(f'<p>First page</p><a href="{never_answer(site)}">Go</a>'))
    error = hasty.error("click", selector="Go")
    assert error.startswith("outcome_unknown")
    assert "It is still running" in error
    assert "give up with interact back" in hasty.snapshot()
    hasty.do("back")
    assert "First page" in hasty.snapshot()


@pytest.mark.long
def test_a_page_that_never_ends_is_shown_as_far_as_it_came(hasty, site):
    def trickle(request):
        request.reply(b"<!doctype html><p>Early text</p>" + b" " * 2000, headers={"Content-Length": 99999})
        request.hold()

    site.routes["/endless"] = trickle
    view = hasty.open(site.url + "/endless")
    assert "Early text" in view
    assert "Still loading" in view


def test_a_refused_connection_is_explained(agent, show, refusing_url):
    error = agent.error("open_page", url=refusing_url)
    assert error.startswith("navigation_failed")
    assert "Nothing listens" in error
    assert "Alive" in show("<p>Alive</p>")


def test_a_dead_link_is_explained_and_back_returns(agent, show, refusing_url):
    show(f'<p>First page</p><a href="{refusing_url}">Go</a>')
    assert "CONNECTION_REFUSED" in agent.click("Go")
    assert "First page" in agent.do("back")


def test_https_to_a_plain_server_is_explained(agent, site):
    assert "http://" in agent.error("open_page", url=site.url.replace("http:", "https:"))


@pytest.mark.parametrize("other_site", [False, True], ids=["address", "localhost"])
def test_a_url_needs_no_scheme(agent, site, other_site):
    assert "Found" in agent.open(site.page("<p>Found</p>", other_site=other_site).removeprefix("http://"))


@pytest.mark.parametrize(
    "url",
    [
        "file://{file}",
        " FI\tLE://{file}",
        "view-source:file://{file}",
        "chrome://version",
        "javascript:report('ran')",
        "data:text/html,<p>made up",
    ],
)
def test_other_schemes_are_refused_and_the_session_lives_on(agent, site, show, tmp_path, url):
    show("<p>First page</p>")
    assert agent.error("open_page", url=url.format(file=tmp_path)).startswith("blocked")
    assert "First page" in agent.snapshot()
    assert site.reports == []


def test_a_redirect_cannot_reach_a_file(agent, site, tmp_path):
    (tmp_path / "note.txt").write_text("private words")
    error = agent.error("open_page", url=redirect(site, "/out", (tmp_path / "note.txt").as_uri()))
    assert error.startswith("navigation_failed")
    assert "private words" not in error


@pytest.mark.parametrize("url", ["", "http://", "two words", "http://localhost:99999/", "http://[::1"])
def test_a_malformed_url_is_refused(agent, url):
    assert agent.error("open_page", url=url).startswith("invalid_argument")


def test_a_page_behind_basic_authentication(agent, site):
    def guarded(request):
        if request.headers["Authorization"] == "Basic YWRhOnB3":
            request.reply(b"<p>Members only</p>")
        else:
            request.reply(b"<p>Who are you?</p>", 401, {"WWW-Authenticate": 'Basic realm="club"'})

    site.routes["/club"] = guarded
    refusal = agent.raw("open_page", url=site.url + "/club").content[0].text
    assert "401" in refusal or "authentication" in refusal
    assert "Members only" in agent.open(site.url.replace("//", "//ada:pw@") + "/club")


def test_refs_last_until_the_element_or_document_changes(agent, site):
    url = site.page("""<button id=b onclick="report('hit')">Save</button>""")
    ref = ref_of(agent.open(url), "Save")
    agent.evaluate(code="document.body.prepend(document.createElement('input'))")
    assert ref_of(agent.snapshot(), "Save") == ref
    agent.evaluate(code="$('b').textContent = 'Delete'")
    assert agent.error("click", selector=ref).startswith("stale_ref")
    assert ref_of(agent.open(url), "Save") != ref
    assert agent.error("click", selector=ref).startswith("stale_ref")
    assert site.reports == []


def test_repeated_navigation_stays_correct_and_installs_its_scripts_once(agent, site):
    depth = "new Promise((done) => setTimeout(() => done(new Error().stack.split('\\n').length)))"
    depths = set()
    for number in range(12):
        assert f"Visit {number}" in agent.open(site.page(f"<p>Visit {number}</p>", other_site=number % 3 == 0))
        depths.add(value_of(agent, depth))
    assert len(depths) == 1
