"""Which tier is taken, and what the log and `doctor` say of it."""

import os
import re
import shutil
from datetime import date, timedelta

import pytest

from tabyard.browser.engines.local.find_browser import estimate_age_days
from tests.support.command_line import shell_in
from tests.support.probes import browser_of, eventually, full_chromium, kill, main_process_of
from tests.support.watched_server import AS_USER, needs_root, open_home, path_without, scratch_folders, script, watched

pytestmark = [pytest.mark.long, pytest.mark.needs("gvisor")]

REFUSING = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"
ANSWERING = """
import json, os
pending = b""
while chunk := os.read(3, 65536):
    *messages, pending = (pending + chunk).split(b"\\0")
    for message in messages:
        reply = {"id": json.loads(message)["id"], "result": {"product": "HeadlessChrome/%d.0.1.2"}}
        os.write(4, json.dumps(reply).encode() + b"\\0")
"""


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture
def shell(home):
    with shell_in(home) as shell:
        yield shell


def path_with_bwrap(home, text):
    script(home / "bwrap", text)
    return f"{home}:{os.environ['PATH']}"


def lines_of(report):
    return {subject: (mark, text) for mark, subject, text in re.findall(r"^(\w+) +(\w+)  +(.*)", report, re.MULTILINE)}


@pytest.mark.parametrize(("fault", "reason"), [("missing", "not installed"), ("failing", "No permissions")])
def test_auto_falls_back_to_chromium_and_says_why(home, site, fault, reason):
    path = path_without("bwrap", home / "bin") if fault == "missing" else path_with_bwrap(home, REFUSING)
    with watched(home, PATH=path) as agent:
        assert "Hello" in agent.open(site.page("<p>Hello</p>"))
        assert "--no-sandbox" not in " ".join(main_process_of(agent).cmdline())
        assert agent.log.awaited("browser started")["sandbox"] == "chromium"
        assert reason in agent.log.awaited("bubblewrap is not used")["reason"]
        assert len(scratch_folders(home)) == 1


def test_auto_takes_bubblewrap_and_keeps_to_it_when_it_later_fails(home, site):
    with watched(home, PATH=path_with_bwrap(home, f'exec {shutil.which("bwrap")} "$@"')) as agent:
        agent.open(site.page("<p>Hello</p>"))
        script(home / "bwrap", REFUSING)
        kill([main_process_of(agent)])
        agent.log.awaited("crash")
        assert re.match("browser_unavailable: .*No permissions", agent.error("open_page", url=site.url + "/after"))
        assert [event["sandbox"] for event in agent.log.events("browser started")] == ["bubblewrap"]
    assert not site.hits("/after")


@pytest.mark.smoke
def test_auto_never_takes_none(home, site):
    only_bare = 'case "$*" in *--no-sandbox*) exec sleep 60;; esac; echo "No usable sandbox!" >&2; exit 1'
    with watched(home, "--no-warm", "--browser", script(home / "browser", only_bare)) as agent:
        error = agent.error("open_page", url=site.url)
    assert re.match("browser_unavailable: .*No usable sandbox.*--sandbox none", error)


def test_a_named_tier_never_falls_back_and_works_once_mended(home, site):
    with watched(home, "--sandbox", "bubblewrap", "--no-warm", PATH=path_with_bwrap(home, REFUSING)) as agent:
        assert re.match("browser_unavailable: .*No permissions.*--sandbox", agent.error("open_page", url=site.url))
        assert (site.requests, agent.log.events("browser started")) == ([], [])
        assert eventually(lambda: not browser_of(agent) and not scratch_folders(home))
        script(home / "bwrap", f'exec {shutil.which("bwrap")} "$@"')
        assert "Hello" in agent.open(site.page("<p>Hello</p>"))


@pytest.mark.parametrize(
    ("flags", "missing", "advice"),
    [
        (["bubblewrap"], "bwrap", "Install the bubblewrap package"),
        (["gvisor"], "runsc", "Install runsc"),
        (["bubblewrap", "--cdp-transport", "websocket"], "", "--cdp-transport pipe"),
        (["gvisor", "--headed"], "", "--sandbox chromium"),
    ],
)
def test_doctor_says_why_a_named_tier_cannot_start(shell, home, flags, missing, advice):
    done = shell.run("doctor", "--sandbox", *flags, PATH=path_without(missing, home / "bin"))
    mark, finding = lines_of(done.stdout)["Launch"]
    assert (done.returncode, mark) == (1, "problem")
    assert advice in finding


def test_gvisor_without_root_says_so(home, site):
    with watched(home, "--sandbox", "gvisor", through=AS_USER) as agent:
        assert re.match("browser_unavailable: .*needs root", agent.error("open_page", url=site.url))


def test_doctor_names_the_tier_that_auto_takes(shell, home):
    assert lines_of(shell.ok("doctor"))["Sandbox"] == ("ok", "bubblewrap")
    mark, finding = lines_of(shell.ok("doctor", PATH=path_with_bwrap(home, REFUSING)))["Sandbox"]
    assert mark == "note"
    assert re.match("chromium.*No permissions", finding)


@needs_root
def test_gvisor_starts_under_a_long_tmpdir(shell, home):
    """Longer than the path of a Unix socket may be."""
    deep = home / ("d" * 100)
    deep.mkdir()
    deep.chmod(0o755)
    assert lines_of(shell.ok("doctor", "--sandbox", "gvisor", TMPDIR=deep))["Sandbox"] == ("ok", "gvisor")
    assert list(deep.iterdir()) == []


@needs_root
def test_a_recent_gvisor_is_told_to_leave_no_mount_behind(shell, home):
    listing = 'if [ "$1" = flags ]; then echo "  -gofer-network-namespace value" >&2; exit; fi'
    script(home / "runsc", f'{listing}\necho "$@" > {home}/arguments; exit 1')
    shell.run("doctor", "--sandbox", "gvisor", PATH=f"{home}:{os.environ['PATH']}")
    assert "--gofer-network-namespace=new" in (home / "arguments").read_text().partition(" run ")[0].split()


@pytest.mark.needs("display")
def test_the_full_browser_starts_under_a_tmpdir_of_ordinary_length(shell, home):
    """It keeps a Unix socket in its own TMPDIR."""
    deep = home / ("d" * 30)
    deep.mkdir()
    deep.chmod(0o755)
    report = shell.ok("doctor", "--sandbox", "chromium", "--browser", full_chromium(home), TMPDIR=deep)
    assert lines_of(report)["Sandbox"] == ("ok", "chromium")


@pytest.mark.parametrize(("version", "is_old"), [(90, True), (9000, False)])
def test_doctor_warns_of_an_old_build(shell, home, version, is_old):
    browser = script(home / "browser", ANSWERING % version, "/usr/bin/python3")
    lines = lines_of(shell.ok("doctor", "--sandbox", "chromium", "--browser", browser))
    assert f"/{version}.0.1.2 started" in lines["Launch"][1]
    assert ("Age" in lines) == is_old
    if is_old:
        assert re.fullmatch(r"warning this build is about \d+ months old.*Update it.*", " ".join(lines["Age"]))


@pytest.mark.parametrize(
    ("product", "released"),
    [
        ("Chrome/120.0.6099.62", date(2023, 12, 5)),
        ("Edg/131.0.2903.48", date(2024, 11, 14)),
        ("HeadlessChrome/140.0.7339.80", date(2025, 9, 2)),
    ],
)
def test_a_build_is_not_old_at_its_release_and_is_half_a_year_later(product, released):
    assert estimate_age_days(product, released) < 90 < estimate_age_days(product, released + timedelta(days=183))
