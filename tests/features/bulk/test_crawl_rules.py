"""A crawl's rules for addresses, file names, sitemaps and links that change something."""

import gzip
from pathlib import PureWindowsPath

import pytest

from tabyard.features.bulk.crawl.link_kinds import has_command, is_command
from tabyard.features.bulk.crawl.mirror_names import mirror_stem
from tabyard.features.bulk.crawl.plan import CrawlPlan, CrawlScope
from tabyard.features.bulk.crawl.sitemaps import parse_sitemap
from tabyard.features.bulk.url_normalization import normalize_link
from tests.features.bulk.site_behaviours import sitemap

pytestmark = pytest.mark.unit
SITE = "https://site.test"


@pytest.mark.parametrize(
    ("link", "normal"),
    [
        ("/docs/%2e%2e/admin", "/admin"),
        ("/../a/./b/.hidden", "/a/b/.hidden"),
        ("/café %7e%2f", "/caf%C3%A9%20~%2F"),
        ("/a?utm_source=x&page=2#part/1", "/a?page=2"),
        ("/#/route", "/#/route"),
    ],
)
def test_an_address_has_one_spelling(link, normal):
    assert normalize_link(SITE + link) == SITE + normal


@pytest.mark.parametrize(
    ("asked", "reached", "links", "folder"),
    [
        ("/docs/intro", "/docs/intro", ["/docs/next"], "/docs/"),
        ("/docs", "/docs", ["/docs/next"], "/docs/"),
        ("/docs", "/docs/", [], "/docs/"),
        ("/", "/en/home", [], "/"),
        ("/old/", "/new/start", [], "/new/"),
    ],
)
def test_the_start_page_sets_the_folder(asked, reached, links, folder):
    scope = CrawlScope(CrawlPlan(starts=[], max_pages=1))
    scope.add_start(SITE + asked, SITE + reached, [SITE + link for link in links])
    assert scope.folders == [SITE + folder]


def test_origins_paths_and_patterns_decide_the_scope():
    rules = {"path": "docs", "origins": ["https://api.test"], "include": ["*.html$", "/v1"], "exclude": ["?print"]}
    scope = CrawlScope(CrawlPlan(starts=[], max_pages=1, **rules))
    scope.add_start(f"{SITE}/", f"{SITE}/", [])
    inside = [f"{SITE}/docs/a.html", "https://api.test/v1/x"]
    outside = [f"{SITE}/docs2/a.html", f"{SITE}/docs/a", f"{SITE}.evil/docs/a.html", "https://api.test/v1?print=1"]
    assert [url for url in inside + outside if url in scope] == inside
    old_links = ["http://site.test/docs/a.html", "http://other.test/docs/a.html"]
    assert list(map(scope.with_https, old_links)) == [f"{SITE}/docs/a.html", old_links[1]]


@pytest.mark.parametrize(
    "path",
    ["/..%2f..%2fx", "/%2e%2e/%2e%2e/x", "/a%5c..%5cb", "/con/nul.txt", "/a./b%20", "/c:*%00", "/x.md/y", "/é" * 400],
)
def test_file_names_are_safe_everywhere(path):
    host, *names = (mirror_stem(SITE + path) + ".md").split("/")
    assert (host, len("/".join(names).encode()) < 190) == ("site.test", True)
    for name in names:
        assert name == name.strip(". ")
        assert not set(name) & set('\\:*?"<>|\0')
        assert name.partition(".")[0].lower() not in ("", "con", "nul")
        assert PureWindowsPath(name).name == name
    assert not any(name.endswith(".md") for name in names[:-1])


@pytest.mark.parametrize(
    "body",
    [
        sitemap(f"{SITE}/a"),
        b"\xef\xbb\xbf\n " + sitemap(f"{SITE}/a"),
        gzip.compress(sitemap(f"{SITE}/a")),
        f"{SITE}/a\r\n\r\n".encode(),
        f"<urlset><url><loc><![CDATA[{SITE}/a]]></loc><i:image><i:loc>/b</i:loc></i:image></url></urlset>".encode(),
        f"<rss><channel><link>/b</link><item><link>{SITE}/a</link></item></channel></rss>".encode(),
        f"<feed><entry><link href='{SITE}/a'/></entry></feed>".encode(),
    ],
    ids=["xml", "space", "gzip", "text", "image", "rss", "atom"],
)
def test_each_form_of_sitemap_is_read(body):
    found = parse_sitemap(body)
    assert (found.pages, found.problem) == ([f"{SITE}/a"], "")


def test_a_bad_sitemap_is_named():
    assert parse_sitemap(gzip.compress(bytes(51 * 2**20), 1)).problem == "is over 50 MiB"
    assert parse_sitemap(gzip.compress(sitemap("/a"))[:-9]).problem == "is a damaged gzip file"
    assert parse_sitemap(b'<!DOCTYPE urlset [<!ENTITY a "b">]><urlset/>').problem == "declares XML entities"
    assert parse_sitemap(b"<!doctype html><p>Not found").is_absent


def test_commands_are_told_from_titles():
    assert all(map(is_command, ["Log out", "Sign Off", "Abmelden", "Se déconnecter", "Delete this order for good"]))
    assert not any(map(is_command, ["Blog outline", "Deleted items", "Archive", "How to delete an account", "Catalog"]))
    assert all(map(has_command, ["/users/sign_out", "/doLogout.jsp", "/deleteuser.php", "/7/archive", "/a?_wpnonce=1"]))
    assert not any(map(has_command, ["/orders/7?page=2", "/archive/2020", "/help/how-to-reset-a-password"]))
