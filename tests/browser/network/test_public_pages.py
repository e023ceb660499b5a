"""Public sites, played by an upstream proxy that dials nothing. Behind it Tabyard resolves no name."""

import asyncio
import base64
import hashlib
import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tabyard import Tabyard
from tabyard.errors import Blocked
from tests.support.command_line import shell_in
from tests.support.network import Authority, Upstream, Watched, audit_of, login_of, soon
from tests.support.probes import redirect
from tests.support.watched_server import open_home, watched

pytestmark = pytest.mark.needs("certutil")

NEWS = "http://news.test"
LOGIN = "ada@work:pr0xy:pass"
TRACKED = """<p>Story</p><script>Promise.allSettled(
    ['http://spy.test/a', 'https://eu.spy.test/b', 'http://notspy.test/c'].map((url) => fetch(url, {mode: 'no-cors'}))
    ).then(() => report('done'))</script>"""


@pytest.fixture(scope="module")
def yard():
    with ExitStack() as stack:
        home = stack.enter_context(open_home())
        authority = Authority(home, "news.test", "spy.test", "*.spy.test")
        upstream = stack.enter_context(Upstream(authority.tls))
        (home / "hosts.txt").write_text("0.0.0.0 spy.test\n")
        with shell_in(home) as shell:
            shell.ok("blocklist", "update", home / "hosts.txt")
        proxy = f"http://ada%40work:pr0xy%3Apass@127.0.0.1:{upstream.server_port}"
        flags = ["--proxy", proxy, "--ca-certificates", str(authority.path), "--metrics-port", "0", "--timeout", "90"]
        agent = stack.enter_context(watched(home, *flags))
        yield SimpleNamespace(agent=agent, upstream=upstream, proxy=proxy)
        assert agent.log.errors() == []
        assert "pr0xy" not in agent.log.text + str(audit_of(agent.data))


@pytest.fixture
def agent(yard):
    yield yard.agent
    yard.agent.close_page(all=True)


@pytest.fixture
def web(yard):
    for record in (yard.upstream.requests, yard.upstream.reports, yard.upstream.tunnels):
        record.clear()
    return yard.upstream


@pytest.fixture
def app():
    """Someone's own app on loopback."""
    with Watched() as app:
        app.page(f"<p>My app</p><a href='{NEWS}/story'>News</a>", "/home")
        app.page("<p>Admin</p>", "/admin")
        yield app


def story(web, html):
    web.page(html, "/story")
    return NEWS + "/story"


def was_refused(agent, server):
    def is_logged():
        agent.raw("snapshot")
        return any(f"127.0.0.1:{server.server_port}" in record["blocked"] for record in audit_of(agent.data))

    return soon(is_logged)


WAYS_IN = {
    "subresource": "<button onclick=\"new Image().src = 'APP/admin'\">Go</button>",
    "link": "<a href='APP/admin'>Go</a>",
    "redirect": "<a href='/away'>Go</a>",
    "form": "<form method=post action='APP/admin'><button>Go</button></form>",
    "popup": "<button onclick=\"window.open('APP/admin')\">Go</button>",
    "blank-popup": "<button onclick=\"window.open().fetch('APP/admin', {mode: 'no-cors'})\">Go</button>",
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_public_page_cannot_reach_loopback(agent, web, app, way):
    redirect(web, "/away", app.url + "/admin")
    agent.open(story(web, WAYS_IN[way].replace("APP", app.url)))
    agent.raw("click", selector="Go")
    assert was_refused(agent, app)
    assert app.connections == 0


def test_a_public_page_cannot_reach_loopback_from_a_popup_that_outlives_it(agent, web, app):
    """The popup is blank, but it has its opener's origin and runs its opener's code."""
    code = f"setInterval(() => fetch('{app.url}/admin', {{mode: 'no-cors'}}), 50)"
    agent.open(story(web, f'<button onclick="window.open().eval(`{code}`)">Go</button>'))
    agent.click("Go")
    agent.do("switch_tab", value="1")
    agent.close_page()
    earlier = len(audit_of(agent.data))

    def has_tried():
        agent.raw("snapshot")
        return app.connections or sum(bool(record["blocked"]) for record in audit_of(agent.data)[earlier:]) > 2

    assert soon(has_tried)
    assert app.connections == 0


def test_a_public_url_cannot_redirect_to_loopback(agent, web, app):
    redirect(web, "/away", app.url + "/admin")
    assert re.match("blocked: .*public page", agent.error("open_page", url=NEWS + "/away"))
    assert app.connections == 0


@pytest.mark.parametrize("way", ["subresource", "link", "redirect"])
def test_a_connection_left_by_a_local_page_is_of_no_use_to_a_public_one(agent, web, app, way):
    redirect(web, "/away", app.url + "/admin")
    story(web, WAYS_IN[way].replace("APP", app.url))
    agent.open(app.url + "/home")
    agent.click("News")
    agent.raw("click", selector="Go")
    assert soon(lambda: app.hits("/admin") or was_refused(agent, app))
    assert app.hits("/admin") == []


def test_a_redirect_that_bounces_off_a_public_site_does_not_return(agent, web, app):
    redirect(web, "/story", app.url + "/admin")
    agent.open(app.url + "/home")
    reply = agent.raw("click", selector="News").content[0].text
    assert app.hits("/admin") == []
    assert "public page" in reply


def test_open_page_goes_from_a_public_page_to_loopback_and_that_page_reaches_others(agent, web, app, site):
    agent.open(story(web, f"<p>Story</p><img src='{app.url}/admin'>"))
    app.page(f"<p>My app</p><img src='{site.url}/logo'>", "/home")
    assert "My app" in agent.open(app.url + "/home")
    assert soon(lambda: site.hits("/logo"))
    assert app.hits("/admin") == []


def test_a_public_page_gets_no_last_word_as_open_page_leaves_it(agent, web, app):
    beacon = f"() => {{ navigator.sendBeacon('{app.url}/admin'); report('left') }}"
    agent.open(story(web, f"<p>Story</p><script>onpagehide = {beacon}</script>"))
    assert "My app" in agent.open(app.url + "/home")
    assert soon(lambda: web.reports)
    assert soon(lambda: app.hits("/admin") or was_refused(agent, app))
    assert app.hits("/admin") == []


def test_a_public_tab_closes_loopback_to_its_own_session_only(agent, web, app):
    agent.open(story(web, "<p>Story</p>"))
    error = agent.error("open_page", url=app.url + "/home", new_tab=True)
    assert "session of its own" in error and "--allow-hosts" in error
    assert app.connections == 0
    assert "My app" in agent.open(app.url + "/home", session="own")
    agent.close_page(session="own")


def test_tabyards_own_port_is_refused(agent):
    assert re.match("blocked: .*own ports", agent.error("open_page", url=agent.log.awaited("serving metrics")["url"]))


def test_https_is_tunnelled_with_the_login_which_the_site_never_sees(agent, web):
    story(web, "<p>Story</p>")
    assert "Story" in agent.open("https://news.test/story")
    assert set(web.tunnels) == {("news.test:443", LOGIN)}
    assert [login_of(request) for request in web.hits("/story")] == [""]


def test_plain_requests_keep_their_connection_and_their_bodies(agent, web):
    web.routes["/post"] = (b"ok", 200, {})
    sizes = [0, 5, 700_000, 1]
    url = story(
        web,
        f"""<script>(async () => {{ for (const size of {sizes})
        await (await fetch('/post?q=a%20b',
            {{method: 'POST', body: 'GET / HTTP/1.1\\r\\n\\r\\n'.repeat(size)}})).text();
        report('done') }})()</script>""",
    )
    agent.open(url)
    assert soon(lambda: web.reports)
    posts = web.hits("/post")
    is_intact = [post.body for post in posts] == [b"GET / HTTP/1.1\r\n\r\n" * size for size in sizes]
    assert is_intact
    assert {(post.path, login_of(post)) for post in posts} == {(NEWS + "/post?q=a%20b", LOGIN)}
    assert len({post.client_address for post in posts}) < len(posts)
    assert web.tunnels == []


def test_a_websocket_on_port_80(agent, web):
    def shout(request):
        key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        request.reply(b"", 101, {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept})
        frame = request.rfile.read(9)
        request.wfile.write(b"\x81\x03" + bytes(a ^ b for a, b in zip(frame[6:], frame[2:5], strict=True)).upper())

    web.routes["/chat"] = shout
    chat = """<script>const socket = new WebSocket('ws://news.test/chat');
        socket.onopen = () => socket.send('tea'); socket.onmessage = (event) => report(event.data)</script>"""
    agent.open(story(web, chat))
    assert soon(lambda: web.reports) == ["TEA"]
    assert login_of(web.hits("/chat")[0]) == LOGIN


def hosts_reached(agent, web, url, **arguments):
    web.requests.clear(), web.tunnels.clear(), web.reports.clear()
    told = agent.open(url, **arguments)
    assert soon(lambda: web.reports)
    return web.hosts(), told + "\n" + agent.snapshot()


def test_trackers_are_dropped_and_only_counted(agent, web):
    hosts, told = hosts_reached(agent, web, story(web, TRACKED))
    assert hosts == {"news.test", "notspy.test"}
    assert sum(map(int, re.findall(r"Blocked (\d+) tracker", told))) == 2
    assert "spy" not in told
    assert [record["blocked"] for record in audit_of(agent.data)[-2:]] == [[], []]


def test_a_click_that_does_nothing_without_a_tracker_names_the_way_out(agent, web):
    agent.open(story(web, TRACKED + "<button>Book</button>"))
    assert "privacy_mode=false" in agent.click("Book")
    agent.open(story(web, "<button>Book</button>"))
    assert "privacy_mode" not in agent.click("Book")


def test_a_trackers_own_page_opens_with_its_own_requests(agent, web):
    agent.open(story(web, "<p>Before</p>"))
    story(web, TRACKED)
    hosts, told = hosts_reached(agent, web, "http://www.spy.test/story")
    assert hosts - {"news.test"} == {"www.spy.test", "spy.test", "eu.spy.test", "notspy.test"}
    assert "Blocked" not in told


def test_a_link_to_a_tracker_opens(agent, web):
    web.page("<p>Our product</p>", "/product")
    agent.open(story(web, "<a href='https://spy.test/product'>Sponsor</a>"))
    assert "Our product" in agent.click("Sponsor")


def test_privacy_mode_can_be_turned_off_and_on_again(agent, web):
    url = story(web, TRACKED)
    assert {"spy.test", "eu.spy.test"} <= hosts_reached(agent, web, url, privacy_mode=False)[0]
    assert hosts_reached(agent, web, url, privacy_mode=True)[0] == {"news.test", "notspy.test"}


def test_locked_privacy_mode_cannot_be_turned_off(data, yard, web):
    async def run():
        async with Tabyard(privacy_locked=True, warm=False, proxy=yard.proxy) as locked:
            await locked.open_page(story(web, TRACKED), privacy_mode=False)

    with pytest.raises(Blocked, match="operator keeps privacy mode on"):
        asyncio.run(run())
    assert web.hosts() == set()
