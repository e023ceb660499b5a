"""`read_pages` follows links, and says what it left unread."""

import asyncio

from tabyard import Tabyard
from tests.features.bulk.site_behaviours import linking, negotiated, open_sessions, parts_of, sitemap


def test_links_are_followed_within_the_limits(agent, site):
    start = linking(site, "/docs/", "Home", "a", "b", "skip", "/blog")
    linking(site, "/docs/a", "Alpha", "deep")
    linking(site, "/docs/b", "Beta")
    reply = agent.read_pages(urls=[start, "not a url"], depth=1, exclude=["skip"])
    for part, expected in zip(parts_of(reply), ["Home", "invalid_argument", "Alpha", "Beta"], strict=True):
        assert expected in part
    assert f'Incomplete: 1 page unread past depth.\nUnread: "{site.url}/docs/deep".' in reply
    assert not site.hits("/blog") + site.hits("/docs/skip") + site.hits("/docs/deep")
    assert open_sessions(agent) == []
    assert "Give depth too" in agent.error("read_pages", urls=[start], sitemap=True)


def test_pages_that_have_no_room_are_counted(agent, site):
    start = linking(site, "/", "Home", *(linking(site, f"/{n}", f"Page {n}") for n in range(6)))
    reply = agent.read_pages(urls=[start], depth=1, max_tokens=500)
    assert (len(parts_of(reply)), "No room for 2 more pages" in reply) == (5, True)


def test_python_is_told_whether_it_has_all(tmp_path, site):
    start = linking(site, "/", "Home")
    site.file("/sitemap.xml", sitemap(linking(site, "/a", "Alpha")), "text/xml")

    async def job():
        async with Tabyard(data_dir=tmp_path, warm=False, host_delay=0) as yard:
            return [await yard.read_pages([start], depth=1, sitemap=True, max_pages=most) for most in (1, 2)]

    part, whole = asyncio.run(job())
    assert (part.complete, part.unread) == (False, [f"{site.url}/a"])
    assert (whole.complete, [page.content for page in whole.pages]) == (True, ["Home", "Alpha"])


def test_chromium_reads_unless_another_engine_is_asked_for(agent, site):
    url = negotiated(site, "/a", b"The site's Markdown")
    reply = agent.read_pages(urls=[url])
    assert ("The page as HTML" in reply, "lite" in reply, len(site.hits("/a"))) == (True, False, 1)
    assert "The site's Markdown" in agent.read_pages(urls=[url], engine="auto")


def test_a_saved_login_is_used_only_when_it_is_named(agent, site):
    def private(text):
        return lambda request: request.reply(text.encode() if request.headers["Cookie"] == "user=ada" else b"Nobody")

    site.routes["/mine/"] = private("<p>Home <a href=orders>Orders</a> <a href=logout>Sign out</a>")
    site.routes["/mine/orders"] = private("<p>Order 7")
    agent.open(site.page("<p>Hello", headers={"Set-Cookie": "user=ada; Path=/"}))
    agent.session_state(operation="save", name="shop")
    assert "Order 7" in agent.read_pages(urls=[f"{site.url}/mine/"], depth=1, login="Shop")
    assert not site.hits("/mine/logout")
    assert "Nobody" in agent.read_pages(urls=[f"{site.url}/mine/orders"])
    assert agent.error("read_pages", urls=[site.url], login="other").startswith("not_found")
