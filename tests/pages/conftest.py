import pytest

from tests.support.site import Site


@pytest.fixture(scope="module")
def read_once(shared_server):
    """Returns a page's whole view and its text, for many cases to share."""

    def read(html):
        with Site() as site:
            try:
                shared_server.open(site.page(html))
                view = "\n".join(shared_server.whole_page(max_tokens=10_000))
                return view, shared_server.get_text(selector="css=body", max_chars=16_000)
            finally:
                shared_server.close_page(all=True)

    return read
