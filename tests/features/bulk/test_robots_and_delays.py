"""robots.txt, delays and pauses, as the site sees them. A gap is only ever required to be long enough."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from tests.features.bulk.site_behaviours import answer, by_browser, html, negotiated, parts_of, redirect, robots


def test_wildcards_the_longest_match_and_the_own_group_decide(agent, site):
    rules = "Disallow: /private\nAllow: /private/open\nDisallow: /*.bak$\nDisallow: /*?secret"
    robots(site, f"\ufeffUser-agent: tabyard\n{rules}\n\nUser-agent: *\nDisallow: /")
    allowed = {"/private/a": False, "/private/open/a": True, "/a.bak": False, "/a.bak.html": True, "/b?secret=1": False}
    for path in allowed:
        negotiated(site, path.partition("?")[0], b"Words")
    parts = parts_of(agent.read_pages(engine="auto", urls=[site.url + path for path in allowed]))
    assert ["blocked: " not in part for part in parts] == list(allowed.values())
    assert {request.path for request in site.requests} == {"/robots.txt", *filter(allowed.get, allowed)}
    assert site.requests[0].headers["User-Agent"].startswith("Tabyard/")


def test_a_redirect_does_not_get_round_the_rules(agent, site):
    robots(site, "User-agent: *\nDisallow: /private")
    html(site, "/private", "Kept from robots")
    url = redirect(site, "/door", "/private")
    assert "blocked: it redirects" in agent.read_pages(engine="auto", urls=[url])
    assert not site.hits("/private")
    # From here on the browser loads the site's pages, and has followed a redirect before it can be judged.
    agent.read_pages(engine="auto", urls=[html(site, "/plain", "Plain")])
    assert "Kept from robots" not in agent.read_pages(engine="auto", urls=[url])


def test_rules_that_cannot_be_read_forbid_until_they_can(agent, site):
    site.routes["/robots.txt"] = (b"", 500, {})
    url = negotiated(site, "/a", b"Words")
    assert "robots.txt of" in agent.read_pages(engine="auto", urls=[url])
    assert not site.hits("/a")
    site.routes["/robots.txt"] = (b"", 403, {})
    assert "Words" in agent.read_pages(engine="auto", urls=[url])


def test_crawl_delay_holds_across_calls(agent, site):
    robots(site, "User-agent: *\nCrawl-delay: 0.4")
    for batch in ("ab", "c"):
        agent.read_pages(engine="auto", urls=[html(site, f"/{n}", n) for n in batch])
    times = sorted(by_browser(site, f"/{n}")[0].at for n in "abc")
    assert all(later - earlier >= 0.4 for earlier, later in pairwise(times))


def test_a_delay_past_the_deadline_is_reported_and_holds_up_no_other_site(agent, site):
    answer(site, "/robots.txt", lambda r: (b"User-agent: *\nCrawl-delay: 600" * ("127." in r.headers["Host"]),))
    urls = [negotiated(site, f"/{n}", b"Words") for n in "ab"] + [f"{site.other_url}/{n}" for n in "ab"]
    parts = parts_of(agent.read_pages(engine="auto", urls=urls))
    assert ["Words" in part for part in parts] == [True, False, True, True]
    assert "rate_limited: " in parts[1]
    assert "Crawl-delay" in parts[1]


@pytest.mark.parametrize(("status", "asker", "as_date"), [(429, "browser", False), (503, "direct", True)])
def test_retry_after_is_waited_for(agent, site, status, asker, as_date):
    refused = []

    def respond(request):
        if not refused and ("markdown" in request.headers["Accept"]) == (asker == "direct"):
            refused.append(request)
            return b"Slow down", status, {"Retry-After": formatdate(time.time() + 2, usegmt=True) if as_date else "1"}
        return (b"<p>At last</p>",)

    assert "At last" in agent.read_pages(engine="auto", urls=[answer(site, "/a", respond)])
    after = site.hits("/a")[site.hits("/a").index(refused[0]) + 1]
    assert after.at - refused[0].at >= 0.99


def test_a_long_pause_leaves_the_site_alone(agent, site):
    urls = [answer(site, "/a", lambda _: (b"", 429, {"Retry-After": "3600"})), html(site, "/b", "B")]
    assert "asked for a pause. Retry in 3" in agent.read_pages(engine="auto", urls=urls[:1])
    assert "rate_limited: " in agent.read_pages(engine="auto", urls=urls[1:])
    assert [request.path for request in site.requests] == ["/robots.txt", "/a"]


def test_a_site_that_stays_busy_is_given_up(agent, site):
    url = answer(site, "/a", lambda _: (b"Busy", 429, {"Retry-After": "0"}))
    assert "status 429" in agent.read_pages(engine="auto", urls=[url])
    assert len(site.hits("/a")) <= 4
