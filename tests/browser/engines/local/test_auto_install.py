"""A server with no browser that works: it tries the next, downloads one, and says what to do."""

import asyncio
import re
import shutil
from contextlib import contextmanager

import pytest

from tabyard import Tabyard
from tests.support.browser_mirror import ARCHIVE, PROGRAM, HeldDownload, archive, good_archive, publish, real_browser
from tests.support.command_line import shell_in
from tests.support.probes import eventually, main_process_of
from tests.support.watched_server import AS_USER, open_home, script, watched

pytestmark = pytest.mark.long

NO_SANDBOX = "echo 'No usable sandbox!' >&2; exit 1"


@pytest.fixture
def home():
    with open_home() as home:
        (home / "bin").mkdir()
        (home / "bin").chmod(0o755)
        yield home


@contextmanager
def new_server(home, site, *flags, **options):
    """Its PATH has only what the test puts there, and its mirror is the test's site."""
    with watched(
        home, "--auto-install", "--browser-mirror", site.url, *flags, PATH=str(home / "bin"), **options
    ) as agent:
        yield agent


def working_browser(path):
    return script(path, real_browser().partition("\n")[2])


@pytest.mark.smoke
def test_the_first_call_downloads_a_browser_and_reports_its_progress(home, site):
    download, reports = HeldDownload(site), []

    async def note(done, total, message):
        reports.append((done, total, message))
        if done > 0.1:
            download.release()

    with new_server(home, site, "--no-warm", "--timeout", "200") as agent:
        assert site.requests == []
        arguments = {"url": site.page("<p>Hello</p>")}
        reply = agent.portal.call(lambda: agent.client.call_tool("open_page", arguments, progress_callback=note))
    assert "Hello" in reply.content[0].text
    shares = [done for done, _, _ in reports]
    assert shares == sorted(set(shares))
    assert any(re.fullmatch(r"Downloading the browser from 127.0.0.1: \d of 5 MB", text) for _, _, text in reports)
    assert sorted(path.name for path in (home / "data/browser").iterdir() if path.is_dir()) == [PROGRAM.split("/")[0]]


def test_a_slow_download_outlasts_the_call_and_two_servers_share_it(home, site):
    download, url = HeldDownload(site), site.page("<p>Hello</p>", path="/hello")

    def says(agent, pattern):
        return eventually(lambda: re.search(pattern, agent.raw("open_page", url=url).content[0].text), 60)

    with new_server(home, site, "--timeout", "4") as first:
        assert download.has_begun.wait(60)
        with new_server(home, site, "--timeout", "4") as second:
            assert says(first, r"^browser_unavailable: .*Downloading the browser.* of 5 MB.*Make the same call again")
            assert says(second, r"^browser_unavailable: .*Waiting for another Tabyard.*Make the same call again")
            assert not site.hits("/hello")
            download.release()
            assert says(first, "Hello") and says(second, "Hello")
    assert len(site.hits(ARCHIVE)) == 1


def test_a_program_waits_for_the_download_past_its_timeout(data, site, home, monkeypatch):
    download = HeldDownload(site)
    monkeypatch.setenv("PATH", str(home / "bin"))

    async def use():
        async with Tabyard(auto_install=True, browser_mirror=site.url, timeout=4, warm=False) as browser:
            opening = asyncio.ensure_future(browser.open_page(site.url))
            assert await asyncio.to_thread(download.has_begun.wait, 60)
            # The call's time goes by, and it has neither failed nor been told to call again.
            assert not (await asyncio.wait([opening], timeout=5))[0]
            opening.cancel()
            await asyncio.wait([opening])

    try:
        asyncio.run(use())
    finally:
        download.release()
    assert [path for path in (data / "browser").iterdir() if path.is_dir()] == []


def test_a_failed_download_is_explained_and_tried_again(home, site):
    script(home / "bin/chromium", "echo 'out of order' >&2")
    with new_server(home, site, "--no-warm") as agent:
        error = agent.error("open_page", url=site.url)
        assert re.search("did not start: out of order.*\nDownloading another failed: .*answered 404", error)
        publish(site, good_archive())
        assert "Hello" in agent.open(site.page("<p>Hello</p>"))


def test_a_download_that_cannot_be_written_says_so_and_leaves_nothing(home, site):
    publish(site, good_archive() + bytes(2_000_000))
    small_files = [shutil.which("prlimit"), "--fsize=1000000"]
    with new_server(home, site, "--no-warm", through=small_files) as agent:
        assert f"cannot write to {home}/data/browser" in agent.error("open_page", url=site.url)
    assert [path.name for path in (home / "data/browser").iterdir() if path.suffix != ".lock"] == []


def test_an_archive_that_does_not_start_is_fetched_once(home, site):
    publish(site, archive({PROGRAM: ("#!/bin/sh\necho 'no good' >&2", 0o100755)}))
    with new_server(home, site, "--no-warm") as agent:
        for _ in range(2):
            assert re.search("the download failed: .*no good", agent.error("open_page", url=site.url))
    assert len(site.hits(ARCHIVE)) == 1


def test_nothing_is_downloaded_for_a_sandbox_that_is_refused(home, site):
    script(home / "bin/chromium", NO_SANDBOX)
    (home / "switch").write_text("1\n")
    (home / "bin/sitecustomize.py").write_text(
        "import pathlib, tabyard.browser.engines.local.launch_errors as errors\n"
        f"errors.APPARMOR_SWITCH = pathlib.Path('{home}/switch')\n"
    )
    with new_server(home, site, "--no-warm", PYTHONPATH=str(home / "bin")) as agent:
        error = agent.error("open_page", url=site.url)
    assert re.search(f'AppArmor.*profile tabyard-\\w+ "{home}/bin/chromium" .*userns,.*apparmor_parser -r', error)
    assert site.requests == []


def test_a_browser_that_does_not_start_gives_way_to_the_next(home):
    script(home / "bin/chrome-headless-shell", NO_SANDBOX)
    script(home / "bin/google-chrome", "if ! [ -x /snap/bin/no-such-snap ]; then exit 1; fi")
    working = working_browser(home / "bin/chromium")
    with shell_in(home) as shell:
        report = shell.ok("doctor", PATH=home / "bin")
    assert re.findall(r"^note +Skipped +(\S+) did not start: No usable", report, re.M) == [
        f"{home}/bin/chrome-headless-shell"
    ]
    assert "google-chrome" not in report
    assert f"at {working} started" in report


def test_a_snap_gets_a_folder_that_it_can_see(home, site):
    (home / "usr").mkdir()
    (home / "bin/chromium").symlink_to(working_browser(home / "usr/snap"))
    through = [shutil.which(AS_USER[0]), *AS_USER[1:]]
    with new_server(home, site, through=through, HOME=str(home)) as agent:
        assert "Hello" in agent.open(site.page("<p>Hello</p>"))
        assert f"--user-data-dir={home}/snap/chromium/common/" in " ".join(main_process_of(agent).cmdline())
