"""URL rules as pure functions: nothing here is requested."""

import pytest

from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.errors import Blocked, InvalidArgument

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com"),
        ("  www.example.com/a b?q=1\n", "https://www.example.com/a b?q=1"),
        ("//example.com/x", "https://example.com/x"),
        ("example.com:8080/x", "http://example.com:8080/x"),
        ("example.com:443", "https://example.com:443"),
        ("bücher.example", "https://bücher.example"),
        ("localhost", "http://localhost"),
        ("localhost:8000/admin", "http://localhost:8000/admin"),
        ("127.0.0.1/x", "http://127.0.0.1/x"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("HTTP://Example.com", "HTTP://Example.com"),
    ],
)
def test_addresses_as_people_type_them(typed, url):
    assert parse_web_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        "file:///etc/hostname",
        " FILE:/etc/hostname",
        "fi\tle:///etc/hostname",
        "\x01file:///etc/hostname",
        "view-source:http://localhost",
        "chrome://version",
        "devtools://devtools",
        "about:blank",
        "javascript:alert(1)",
        "javascript:1",
        "data:text/html,hello",
        "blob:http://localhost/1",
        r"C:\Users\page.html",
    ],
)
def test_other_schemes_are_refused(typed):
    with pytest.raises(Blocked, match="only http: and https:"):
        parse_web_url(typed)


@pytest.mark.parametrize(
    "typed", ["", "http://", "/etc/hostname", "./page.html", "two words", "http://a:99999", "http://[::1"]
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(InvalidArgument, match="is not a URL"):
        parse_web_url(typed)


def test_a_site_is_no_tracker_to_itself(tmp_path):
    is_third_party = Trackers(tmp_path).is_third_party
    assert is_third_party("static.hotjar.com", ["shop.example"])
    assert is_third_party("static.hotjar.com", ["nothotjar.com"])
    assert not is_third_party("static.hotjar.com", ["shop.example", "www.hotjar.com"])
    assert not is_third_party("nothotjar.com", ["shop.example"])
