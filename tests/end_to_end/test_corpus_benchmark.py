"""The benchmark's generated pages load whole, and its check notices a page that does not."""

from urllib.parse import urlsplit

import pytest

from benchmarks.corpus.catalog import PAGES, Page, serving_pages
from benchmarks.corpus.check import check_page
from benchmarks.corpus.server import Resource
from benchmarks.errors import SetupError

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def server():
    with serving_pages([]) as server:
        yield server


@pytest.mark.parametrize("name", ["news-article", "shop-product"])
def test_a_generated_page_loads_whole(browser, server, name):
    page = check_page(browser, server, PAGES[name])
    assert server.wait_until_served(page.requests, seconds=30) == []
    assert server.not_found() == []
    urls = [urlsplit(url) for url in page.requests]
    frame_hosts = [url.hostname for url in urls if url.path == "/impression"]
    assert (len(frame_hosts), len(set(frame_hosts))) == (30, 10)
    assert {"photos", "fonts", "bundles", "api"} <= {url.path.split("/")[1] for url in urls}


def test_a_page_with_a_missing_picture_is_refused(browser):
    files = {"/": Resource("text/html", b"<h1>Welcome</h1><img src=/lost.jpg>")}
    with serving_pages([]) as server:
        server.add_site("broken", files.get)
        with pytest.raises(SetupError, match=r"status 404 for \S+/lost\.jpg"):
            check_page(browser, server, Page("broken", "/", "Welcome"))
