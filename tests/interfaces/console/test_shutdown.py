"""What is left of the console and its traces when Tabyard stops, or is killed."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.command_line import shell_in, survivors
from tests.support.console import console_link, opened
from tests.support.http_server import eventually, listening, run_tabyard

pytestmark = pytest.mark.long

PAGE = "<title>Ledger</title><button onclick=report('paid')>Pay</button>"
CONSOLE = "--console", "--console-port", 0


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


def test_a_trace_survives_a_kill_of_the_background_process(shell, tmp_path, site):
    shell.ok("open-page", site.page(PAGE), *CONSOLE)
    shell.ok("click", "Pay")
    assert "Ledger" not in shell.ok("trace")
    shell.ok("snapshot")
    family = shell.family()
    family[0].kill()
    assert survivors(family) == []
    assert re.search('"default"  3 calls  "Ledger"', shell.ok("trace"))
    shell.ok("trace", "last", "--out", tmp_path / "trace.html")
    trace = (tmp_path / "trace.html").read_text()
    assert re.findall(r"<summary><b>(\w+)", trace) == ["open_page", "click", "snapshot"]
    assert "unfinished" not in trace and "data:image/jpeg" in trace
    stored = [path.read_bytes() for path in (tmp_path / "data/store").rglob("*") if path.is_file()]
    assert stored and not any(b"Ledger" in content for content in stored)


def test_a_session_whose_only_call_failed_has_a_trace(shell, tmp_path, site):
    shell.ok("open-page", site.page(PAGE), *CONSOLE)
    assert shell.run("click", "Pay", "--session", "mistyped").returncode
    shell.ok("stop")
    assert re.findall(r'"(\w+)"  1 call', shell.ok("trace")) == ["default", "mistyped"]
    assert list((tmp_path / "data/store").glob("*/trace-entries/*")) == []


def test_over_http_a_tab_says_what_to_do_after_a_kill_and_then_shows_the_trace(tmp_path, site, window):
    flags = "--console", "--allow-hosts", "127.0.0.1"
    with listening(tmp_path, *flags) as server:
        for tool, arguments in (("open_page", {"url": site.page(PAGE)}), ("click", {"selector": "Pay"})):
            server.post("tools/call", {"name": tool, "arguments": arguments})
        console = opened(window, server.request("POST", "/console/links").json()["link"])
        expect(console.locator("#timeline > li")).to_have_count(2)
        server.process.kill()
        expect(console.get_by_text("tabyard console", exact=True)).to_be_visible()
    assert "2 calls" in run_tabyard(tmp_path, "trace").stdout
    with listening(tmp_path, *flags, "--port", server.port):
        expect(console.locator("#traces")).to_contain_text("Ledger")
        expect(console.locator("#about")).to_contain_text("Finished")
        expect(console.locator("#timeline > li")).to_have_count(2)
        for gone in ("#stage", "#problem", "#stopped"):
            expect(console.locator(gone)).to_be_hidden()


def test_after_a_stop_the_tab_says_what_to_do_and_offers_nothing_that_fails(shell, tmp_path, site, window):
    shell.ok("open-page", site.page(PAGE), *CONSOLE)
    console = opened(window, console_link(tmp_path))
    expect(console.locator("#screen")).to_be_visible()
    shell.ok("stop")
    for command in ("tabyard console", "tabyard trace"):
        expect(console.get_by_text(command, exact=True)).to_be_visible()
    expect(console.locator("#timeline")).to_be_visible()
    for useless in (console.get_by_role("button"), console.get_by_role("link")):
        expect(useless).to_have_count(0)
    expect(console.get_by_text("The agent has control")).to_be_hidden()


def test_an_open_console_outlasts_the_last_page_and_a_command_without_its_flag(shell, tmp_path, site, window):
    shell.ok("open-page", site.page(PAGE), *CONSOLE)
    console = opened(window, console_link(tmp_path))
    expect(console.locator("#screen")).to_be_visible()
    process = shell.family()[0]
    shell.ok("close-page")
    # A second process with no page and no viewer starts later, and its idle exit shows that the first has stayed.
    (other_home := tmp_path / "other").mkdir()
    with shell_in(other_home) as other:
        other.ok("open-page", site.page(PAGE))
        other.ok("close-page")
        eventually(lambda: not other.records(), "the other process to exit")
    assert process.is_running()
    for title, flags in (("Same", ()), ("Other settings", ("--timeout", 45))):
        shell.ok("open-page", site.page(f"<title>{title}</title>"), *flags)
        expect(console.locator("#sessions")).to_contain_text(title)
        shell.ok("close-page")
