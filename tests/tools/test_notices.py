"""The wording of notices, in states that a real page cannot be brought into at will."""

import asyncio
from types import SimpleNamespace

import pytest

from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.sent_requests import SentRequest
from tabyard.tools.replies.notices import list_tabs


class TabAt:
    def __init__(self, url):
        self.loading = SimpleNamespace(url=url)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://shop.test/pay?card=1", "/pay"),
        ("https://shop.test:8443/pay", "https://shop.test:8443/pay"),
        ("https://shop.test.bank.test/pay", "https://shop.test.bank.test/pay"),
    ],
)
def test_a_pending_request_is_named_by_its_path_only_on_the_pages_own_origin(url, name):
    request = Request("POST", url, "Fetch", "frame", "loader", 0, 0, 0)
    assert SentRequest(TabAt("https://shop.test/cart"), request).name == f'POST "{name}"'


def test_tabs_keep_their_titles_when_others_open_and_close_meanwhile():
    closing, staying, opening = TabAt("http://a.test/"), TabAt("http://b.test/"), TabAt("about:blank")

    async def titles():
        session.tabs.remove(closing)
        session.tabs.append(opening)
        return ["Sign in", "Shop"]

    session = SimpleNamespace(tabs=[closing, staying], current=staying, titles=titles)
    assert asyncio.run(list_tabs(session)) == '1 "Shop" (current), 2 "about:blank"'
