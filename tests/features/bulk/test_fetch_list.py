"""`tabyard fetch --from`, as a user runs it."""

import json
import re
from itertools import pairwise

import psutil
import pytest

from tests.features.bulk.site_behaviours import await_browser, by_browser, hanging, html, negotiated, robots
from tests.support.command_line import finished, survivors

pytestmark = pytest.mark.long

COMMAND = ["fetch", "--from", "urls.txt", "--out", "out", "--host-delay", "0"]


def write_list(shell, *lines, encoding="utf-8"):
    (shell.directory / "urls.txt").write_bytes("\r\n".join(lines).encode(encoding))


def index_of(shell):
    return list(map(json.loads, (shell.directory / "out/index.jsonl").read_text("utf-8").splitlines()))


def saved(shell, record):
    return (shell.directory / "out" / record["file"]).read_text("utf-8")


@pytest.mark.smoke
def test_each_url_gets_a_whole_page_or_an_error(shell, site):
    lines = [f"Paragraph {n} of a page that is longer than any reply." for n in range(700)]
    long = site.page("<title>Long</title>" + "".join(f"<p>{line}</p>" for line in lines), "/long")
    rows = [f"Long;{long.removeprefix('http://')}", ";", f"Again;{long}#end", "Odd;to do", f"Gone;{site.url}/gone"]
    write_list(shell, "Name;URL", *rows, encoding="utf-16")
    done = shell.run(*COMMAND)
    assert done.returncode == 1
    assert done.stdout.startswith("Read 1 of 3 URLs; 2 failed; 1 duplicate left out.")
    assert "[3/3]" in done.stderr
    first, odd, gone = index_of(shell)
    assert (first["version"], first["url"], first["title"], first["status"]) == (1, long, "Long", 200)
    assert saved(shell, first) == "\n\n".join(lines) + "\n"
    assert (odd["error"], odd["file"], odd["message"][:7]) == ("invalid_argument", None, "line 5,")
    assert "404" in gone["message"]


@pytest.mark.smoke
def test_file_names_are_safe_and_distinct(shell, site):
    paths = ["/Page", "/page", "/page?a=1", "/%2e%2e%2f%2e%2e%2fout", "/" + "%C3%A9" * 300, "/a:b*c%00%0A"]
    for path in paths:
        negotiated(site, path.partition("?")[0], b"Words")
    write_list(shell, *(site.url + path for path in paths), site.url.replace("//", "//ada:hunter2@") + "/page")
    done = shell.run(*COMMAND, "--engine", "auto", "--json")
    assert (done.returncode, json.loads(done.stdout)["read"]) == (0, 7)
    names = [record["file"] for record in index_of(shell)]
    assert len({name.lower() for name in names}) == 7
    assert all(re.fullmatch(r"\w[\w.-]+\.md", name) and len(name.encode()) < 130 for name in names)
    assert sorted(path.name for path in shell.directory.rglob("*.md")) == sorted(names)
    assert "hunter2" not in done.stderr + str(index_of(shell))


def test_a_killed_run_resumes(shell, site):
    urls = [html(site, "/a", "A"), html(site, "/b", "B"), hanging(site, "/c"), html(site, "/d", "D")]
    write_list(shell, *urls)
    command = shell.start(*COMMAND, "--readers", "1")
    try:
        await_browser(site, "/c")
        assert "another fetch" in shell.fails(1, *COMMAND)
        family = psutil.Process(command.pid).children(recursive=True)
    finally:
        command.kill()
        finished(command)
    assert survivors(family) == []
    (shell.directory / "out" / index_of(shell)[1]["file"]).unlink()
    with (shell.directory / "out/index.jsonl").open("a") as index:
        index.write('{"version": 1, "id": "to')
    html(site, "/c", "C")
    assert shell.ok(*COMMAND).startswith("Read 3 of 4 URLs; 1 already there.")
    assert [saved(shell, record) for record in index_of(shell)] == ["A\n", "B\n", "C\n", "D\n"]
    assert [len(by_browser(site, f"/{n}")) for n in "abcd"] == [1, 2, 2, 1]


def test_the_operator_sets_the_delay_and_may_ignore_robots(shell, site):
    robots(site, "User-agent: *\nDisallow: /")
    write_list(shell, *(negotiated(site, f"/{n}", b"Words") for n in "abc"))
    shell.ok(*COMMAND, "--engine", "auto", "--no-robots", "--host-delay", "0.3")
    assert [request.path for request in site.requests] == ["/a", "/b", "/c"]
    assert all(later.at - earlier.at >= 0.3 for earlier, later in pairwise(site.requests))


@pytest.mark.parametrize(("index", "named"), [('{"version": 2}\n', "newer Tabyard"), ("my notes", "not Tabyard's")])
def test_an_index_that_is_not_its_own_is_left_alone(shell, site, index, named):
    write_list(shell, site.url)
    (shell.directory / "out").mkdir()
    (path := shell.directory / "out/index.jsonl").write_text(index)
    assert named in shell.fails(1, *COMMAND)
    assert (path.read_text(), site.requests) == (index, [])


def test_wrong_usage_is_named(shell, site):
    assert "needs --out" in shell.fails(2, "fetch", "--from", "urls.txt")
    assert "takes no URL" in shell.fails(2, *COMMAND, site.url)
    write_list(shell, "Old,New", f"{site.url}/old,{negotiated(site, '/new', b'Words')}")
    assert 'columns 1 ("Old") and 2 ("New")' in shell.fails(1, *COMMAND)
    shell.ok(*COMMAND, "--column", "new")
    assert not site.hits("/old")
