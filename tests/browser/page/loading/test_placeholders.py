"""A page that shows only a placeholder while it fetches its code or data is not returned yet."""

import pytest

from tests.support.cue import Cue

pytestmark = pytest.mark.long

PULSE = "<style>@keyframes pulse { to { opacity: .5 } } .a { height: 40px; animation: pulse 1s infinite }</style>"
PLACEHOLDERS = {
    "words": "<div id=root>Loading...</div>",
    "words under a menu": "<div><a href=/a>Home</a> <a href=/b>Reports</a></div><div id=root>Loading…</div>",
    "spinner": "<header>Acme</header><div id=root><svg width=40 height=40><circle r=20 /></svg></div>",
    "skeleton under a title": f"{PULSE}<h1>Reports</h1><div id=root><div class=a></div><div class=a></div></div>",
}


def serve_chunk(site, seconds):
    def chunk(request):
        request.hold(seconds)
        request.reply(b"root.innerHTML = '<h1>Sales</h1>'", headers={"Content-Type": "text/javascript"})

    site.routes["/chunk.js"] = chunk


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_a_slow_chunk_is_awaited(site, show, placeholder):
    # Longer than a page with content is given for its requests.
    serve_chunk(site, 3.8)
    view = show(PLACEHOLDERS[placeholder] + "<script>import('/chunk.js')</script>")
    assert "# Sales" in view
    assert "Still loading" not in view


def test_the_chunk_of_a_route_is_awaited(agent, site, show):
    # Longer than an action is given for its requests.
    serve_chunk(site, 6)
    show("""<nav><button onclick="root.innerHTML = '<h1>Reports</h1><progress></progress>'; import('/chunk.js')">
    Reports</button></nav><main id=root>Welcome</main>""")
    assert "# Sales" in agent.click("Reports")


@pytest.mark.smoke
def test_a_snapshot_waits_too(agent, site, show):
    serve_chunk(site, 1.5)
    cue = Cue(site, "root.textContent = 'Loading...'; import('/chunk.js')")
    show("<div id=root>Welcome</div>" + cue.html)
    cue.give()
    assert "# Sales" in agent.snapshot()


def test_a_chunk_that_outlasts_the_call_gives_the_placeholder_and_says_so(hasty, site):
    serve_chunk(site, 15)
    view = hasty.open(site.page(PLACEHOLDERS["words"] + "<script>import('/chunk.js')</script>"))
    assert "Loading..." in view
    assert 'Still loading: no answer yet from "/chunk.js"' in view


@pytest.mark.parametrize("content", ["<h1>Sales</h1><button>Export</button><p>Loading...</p>", "<h1>Sales</h1>"])
def test_a_page_with_content_is_not_held_up_by_a_request(show, content):
    view = show(content + "<script>fetch('/slow?ms=7000').then(() => document.body.append('Late'))</script>")
    assert "# Sales" in view
    assert "Late" not in view
