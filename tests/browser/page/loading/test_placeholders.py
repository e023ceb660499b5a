"""A page that shows only a placeholder while it fetches its code is not returned yet."""

import pytest

PLACEHOLDERS = {
    "words": "<div id=root>Loading...</div>",
    "words under a menu": "<div><a href=/a>Home</a> <a href=/b>Reports</a></div><div id=root>Loading…</div>",
    "spinner": "<header>Acme</header><div id=root><svg width=40 height=40><circle r=20 /></svg></div>",
}


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_a_slow_chunk_is_awaited(site, show, placeholder):
    def chunk(request):
        # Longer than a page with content is given for its requests.
        request.hold(3.6)
        request.reply(b"root.innerHTML = '<h1>Sales</h1>'", headers={"Content-Type": "text/javascript"})

    site.routes["/chunk.js"] = chunk
    assert "# Sales" in show(PLACEHOLDERS[placeholder] + "<script>import('/chunk.js')</script>")


def test_a_page_with_content_is_not_held_up_by_its_loading_widget(show):
    view = show(
        "<h1>Sales</h1><button>Export</button><p id=more>Loading...</p>"
        "<script>fetch('/slow?ms=7000').then(() => $('more').textContent = 'Late')</script>"
    )
    assert "Loading..." in view
