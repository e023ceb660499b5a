"""`tabyard crawl`, as a user runs it and as the site sees it."""

import gzip
import json
import os
import pty
import subprocess

import pytest

from benchmarks.crawl.hosts import read_hosts
from benchmarks.crawl.manual import crawl_with_kills
from tests.features.bulk.site_behaviours import answer, linking, redirect, robots, sitemap
from tests.support.agent import TABYARD

pytestmark = pytest.mark.long


def crawl(shell, url, *flags):
    return shell.run("crawl", url, "--out", "out", "--host-delay", "0", *flags)


def files_of(shell):
    """Each saved text, by its path below the host's folder."""
    out = shell.directory / "out"
    return {"/".join(path.relative_to(out).parts[1:]): path.read_text("utf-8") for path in out.rglob("*.md")}


def index_of(shell, site):
    records = map(json.loads, (shell.directory / "out/index.jsonl").read_text("utf-8").splitlines())
    return {record["url"].removeprefix(site.url): record for record in records}


@pytest.mark.smoke
def test_a_folder_is_mirrored_from_links_and_sitemaps(shell, site):
    robots(site, f"User-agent: *\nDisallow: /docs/private\nSitemap: {site.url}/index.xml")
    site.file("/index.xml", sitemap(f"{site.url}/part.xml.gz", is_index=True), "text/xml")
    site.file("/part.xml.gz", gzip.compress(sitemap(f"{site.url}/docs/orphan", f"{site.url}/blog")), "application/gzip")
    links = ["a.html#top", "a.html?utm_source=x", "sub/", "private", "old/x", "a.zip", "away", "/blog", site.other_url]
    linking(site, "/docs/", "Home", *links, "index.html")
    site.routes["/docs/index.html"] = site.routes["/docs/"]
    site.page("<p>A</p><nav hidden><a href='folded'>Folded</a></nav>", "/docs/a.html")
    site.page("<p id=p></p><script>$('p').innerHTML = '<a href=../A>By script</a>'</script>", "/docs/sub/")
    for path in ("/docs/A", "/docs/folded", "/docs/orphan", "/elsewhere"):
        linking(site, path, f"Text of {path}")
    redirect(site, "/docs/away", "/elsewhere")
    done = crawl(shell, redirect(site, "/docs", "/docs/"), "--exclude", "/docs/old/")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("Saved 6 pages.")
    assert "1 duplicate; 1 file, such as images or PDFs; 1 page that robots.txt forbids" in done.stdout
    files, index = files_of(shell), index_of(shell, site)
    assert {"docs/index.md", "docs/a.md", "docs/sub/index.md", "docs/folded.md", "docs/orphan.md"} < set(files)
    assert len({name.lower() for name in files}) == 6
    assert files["docs/sub/index.md"] == f"[By script]({site.url}/docs/A)\n"
    skipped = {path.removeprefix("/docs/"): record["skipped"] for path, record in index.items() if record["skipped"]}
    assert skipped == {"private": "robots", "a.zip": "file", "away": "redirect", "index.html": "duplicate"}
    assert [len(site.hits(path)) for path in ("/docs/a.html", "/docs/private", "/docs/old/x", "/blog")] == [1, 0, 0, 0]
    assert {request.headers["Host"] for request in site.requests} == {site.url.removeprefix("http://")}


def test_limits_and_failures_show_in_the_exit_code_and_a_rerun_reads_only_the_rest(shell, site):
    start = linking(site, "/", "Home", "a", "b")
    linking(site, "/a", "A", "c")
    linking(site, "/b", "B")
    shallow = crawl(shell, start, "--max-pages", "2")
    assert (shallow.returncode, len(files_of(shell))) == (3, 2)
    assert "Incomplete: 2 pages unread past --max-pages." in shallow.stdout
    totals = json.loads(crawl(shell, start, "--depth", "1", "--json").stdout)
    assert (totals["complete"], totals["saved"], totals["already_saved"], totals["unread"]) == (False, 3, 2, 1)
    assert index_of(shell, site)["/c"]["skipped"] == "depth_limit"
    broken = crawl(shell, start)
    assert (broken.returncode, "1 page failed" in broken.stdout) == (1, True)
    linking(site, "/c", "C")
    assert crawl(shell, start).returncode == 0
    assert [len(site.hits(path)) for path in ("/", "/a", "/b", "/c")] == [1, 1, 1, 2]
    assert "another --selector" in crawl(shell, start, "--selector", "css=p").stderr
    site.file("/sitemap.xml", sitemap(start)[:-5], "text/xml")
    torn = crawl(shell, start)
    assert (torn.returncode, "is not valid XML" in torn.stdout) == (3, True)


def test_a_canonical_link_is_believed_only_if_the_texts_agree(shell, site):
    words = " ".join(f"word{n}" for n in range(60))
    canonical = "<link rel=canonical href=/story>"
    site.page(f"{canonical}<p>{words} Printed</p>", "/print")
    site.page(f"{canonical}<p>{words}</p>", "/story")
    site.page(f"{canonical}<p>The second part</p>", "/story-2")
    assert crawl(shell, linking(site, "/", "Home", "print", "story-2")).returncode == 0
    assert set(files_of(shell)) == {"index.md", "story.md", "story-2.md"}
    assert index_of(shell, site)["/print"]["duplicate_of"] == f"{site.url}/story"


def test_a_login_is_used_and_never_ended(shell, site):
    sessions = {"ada"}

    def private(path, html):
        def respond(request):
            if (request.headers["Cookie"] or "").removeprefix("session=") in sessions:
                return (f"<nav>Menu</nav><div id=body>{html}</div>".encode(),)
            return b"", 302, {"Location": "/sign-in"}

        return answer(site, path, respond)

    actions = {
        "/logout": ">Bye",
        "/x1": ">Sign out",
        "/x2": "><img alt=Delete>",
        "/x3": " onclick='return confirm(1)'>Go",
        "/x4": " data-method=post>Go",
        "/x5?do=remove": ">Go",
    }
    links = "".join(f"<a href='{path}'{rest}</a> " for path, rest in actions.items())
    start = private("/", f"<a href=/x1>Icon</a> {links}<a href=/orders>Orders</a> <a href=/bills>Bills</a>")
    private("/orders", "Order 7")
    private("/bills", "Bill 8")
    site.page("<form>Sign in <input type=password></form>", "/sign-in")
    (shell.directory / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tada\n")
    shell.ok("logins", "import", "shop", "cookies.txt")
    flags = ("--login", "shop", "--selector", "css=body > :last-child")
    done = crawl(shell, start, *flags)
    assert (done.returncode, "6 links that may log out" in done.stdout) == (0, True), done.stdout + done.stderr
    assert files_of(shell)["orders.md"] == "Order 7\n"
    assert not [request.path for request in site.requests if request.path in actions]
    sessions.clear()
    next((shell.directory / "out").rglob("bills.md")).unlink()
    expired = crawl(shell, start, *flags)
    assert (expired.returncode, "sign-in form" in expired.stderr) == (1, True)
    assert set(files_of(shell)) == {"index.md", "orders.md"}


@pytest.mark.smoke
def test_nothing_is_written_through_a_link_or_over_a_file_of_the_users(shell, site, tmp_path):
    host = shell.directory / "out" / f"127.0.0.1_{site.server_port}"
    host.mkdir(parents=True)
    (host / "index.md").write_text("Mine")
    (outside := tmp_path / "outside").mkdir()
    (host / "sub").symlink_to(outside)
    linking(site, "/sub/a", "A")
    done = crawl(shell, linking(site, "/", "Home", "sub/a"))
    assert (done.returncode, "behind a link" in done.stderr) == (1, True)
    assert ((host / "index.md").read_text(), list(outside.iterdir())) == ("Mine", [])
    assert (shell.directory / "out" / index_of(shell, site)["/"]["file"]).read_text().startswith("Home")


def test_an_apps_routes_are_pages_and_a_terminal_gets_a_bar(shell, site):
    script = "<script>(onhashchange = () => ($('view').textContent = 'View ' + location.hash))()</script>"
    start = site.page(f"<a href='#/one'>One</a> <a href='#/two'>Two</a><p id=view></p>{script}", "/")
    screen, terminal = pty.openpty()
    try:
        argv = [TABYARD, "crawl", start, "--out", "out", "--host-delay", "0", "--readers", "1"]
        subprocess.run(argv, cwd=shell.directory, env=shell.environment, stderr=terminal, timeout=90, check=True)
        assert b"#]  3/3" in os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
    files = files_of(shell)
    assert ("View #/one" in files["index_one.md"], "View #/two" in files["index_two.md"]) == (True, True)


def test_a_killed_crawl_resumes(shell, tmp_path):
    (root := tmp_path / "manual").mkdir()
    for number in range(15):
        links = "".join(f'<a href="{child}.html">Next</a>' for child in (2 * number + 1, 2 * number + 2) if child < 15)
        (root / f"{number or 'index'}.html").write_text(f"<p>Page {number}</p>{links}")
    result = crawl_with_kills(shell, root, 1)
    assert (result.saved, result.missing, result.fetched_after_saved, result.exit_code) == (15, [], [], 0)
    assert 0 < result.saved_at_kills[0] < 15


def test_connections_to_finished_hosts_are_closed(shell):
    result = read_hosts(shell, 40, 256)
    assert (result.saved, result.exit_code) == (40, 0)
    # Up to 16 requests for robots.txt, and those of the readers.
    assert result.most_open_connections <= 30
