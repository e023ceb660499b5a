"""What works in each tier, and what each keeps from the browser."""

import os
import re
import secrets
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.agent import Refused
from tests.support.probes import RED, attachment, box_of, browser_of, eventually, pictures
from tests.support.site import Site
from tests.support.watched_server import AS_USER, IS_ROOT, TIERS, launcher, open_home, scratch_folders, watched

pytestmark = pytest.mark.long

CONFINING = ("bubblewrap", "gvisor")
UPLOAD = """<input type=file aria-label=Attach onchange="this.files[0].text().then(report)">"""
# Runs with all that the browser's main process has, and leaves in the profile a word for each thing that it could do.
PROBE = """
for flag; do case $flag in --user-data-dir=*) profile=${{flag#*=}};; esac; done
{{
    grep -q {canary} {home}/canary && echo file
    grep -q {canary} {home}/data/canary && echo data
    grep -q {canary} /proc/$$/environ /proc/$PPID/environ && echo variable
    (exec 9<>/dev/tcp/127.0.0.1/{port} && printf 'GET /direct HTTP/1.0\\r\\n\\r\\n' >&9 && read -r <&9) && echo network
    [ -n "$TABYARD_DATA_DIR" ] && echo settings
    touch {home}/drop/written
    echo finished
}} >"$profile/probe" 2>/dev/null
"""
DESCRIBE_ALL = r"""for p in /proc/[0-9]*; do tr '\0' ' ' <$p/cmdline; echo; cat $p/status; echo ===; done 2>/dev/null"""


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture(scope="module", params=TIERS)
def tiered(request):
    canary = secrets.token_hex(8)
    with open_home() as home, Site() as outside:
        for name, mode in (("data", 0o755), ("drop", 0o777)):
            (home / name).mkdir()
            (home / name).chmod(mode)
        for path in (home / "canary", home / "data/canary"):
            path.write_text(canary)
            path.chmod(0o644)
        probing = launcher(home, PROBE.format(home=home, canary=canary, port=outside.server_port), "/bin/bash")
        flags = ["--sandbox", request.param, "--browser", probing, "--page-memory", "300", "--timeout", "90"]
        with watched(home, *flags, CANARY=canary) as agent:
            agent.tier, agent.outside = request.param, outside
            yield agent


@pytest.fixture
def agent(tiered):
    """The tests share a session, since starting one takes over a second in gVisor."""
    yield tiered
    shutil.rmtree(tiered.downloads, ignore_errors=True)


def browser_processes(agent):
    """The command line and /proc status of each. The host cannot see those in gVisor, so runsc is asked."""
    described = []
    for process in browser_of(agent):
        with suppress(psutil.Error, OSError):
            command = process.cmdline()
            if agent.tier == "gvisor" and "run" in command:
                state = next(word for word in command if word.startswith("--root="))
                asking = ["runsc", state, "exec", command[-1], "/bin/sh", "-c", DESCRIBE_ALL]
                described = subprocess.check_output(asking, text=True).split("===\n")
                break
            described.append(" ".join(command) + "\n" + Path(f"/proc/{process.pid}/status").read_text())
    return [text for text in described if re.search("--type=|--remote-debugging", text)]


def field(status, name):
    return re.search(rf"^{name}:(.*)", status, re.MULTILINE)[1].split()


def test_a_page_loads_and_is_drawn_and_the_log_names_the_tier(agent, site):
    assert "Hello" in agent.open(site.page("<p style='background:red'>Hello</p>"))
    assert box_of(pictures(agent, format="png")[1][0], RED)
    agent.log.awaited("browser started")
    assert [event["sandbox"] for event in agent.log.events("browser started")] == [agent.tier]


def test_a_private_file_is_uploaded_and_its_copy_goes_with_the_session(agent, site):
    (agent.uploads / "é b.txt").write_text("mine")
    (agent.uploads / "é b.txt").chmod(0o600)
    (agent.uploads / "other.txt").write_text("not named")
    agent.open(site.page(UPLOAD))
    agent.do("upload", "Attach", "é b.txt")
    assert eventually(lambda: site.reports) == ["mine"]
    (scratch,) = scratch_folders(agent.home)
    assert [path.name for path in scratch.glob("uploads/**/*.txt")] == ["é b.txt"]
    agent.close_page(all=True)
    assert eventually(lambda: not list(scratch.glob("uploads/*")))


def test_a_download_becomes_the_users_own_file(agent, site):
    body = os.urandom(200_000)
    agent.open(site.page(f'<a href="{attachment(site, "/file", "report.bin", body)}">Get</a>'))
    agent.click("Get")
    saved = agent.downloads / "report.bin"
    assert eventually(lambda: saved.exists() and saved.read_bytes() == body)
    assert saved.stat().st_uid == os.geteuid()
    assert eventually(lambda: not list(agent.home.glob("tabyard-browser-*/downloads/*")))


@pytest.mark.smoke
def test_the_browser_is_not_root_and_pages_are_filtered(agent, site):
    agent.open(site.page("<p>Text</p>"))
    processes = browser_processes(agent)
    assert {uid for status in processes for uid in field(status, "Uid")} == {str(65534 if IS_ROOT else os.geteuid())}
    if IS_ROOT:
        assert "0" not in {gid for status in processes for gid in field(status, "Gid") + field(status, "Groups")}

    def filters():
        return {field(status, "Seccomp")[0] for status in browser_processes(agent) if "--type=renderer" in status}

    assert any("--no-sandbox" in status for status in processes) == (agent.tier == "none")
    # A container has a filter of its own.
    (inherited,) = field(Path("/proc/self/status").read_text(), "Seccomp")
    # The spare session's process may be too young to have its filter.
    assert eventually(lambda: filters() == {inherited if agent.tier == "none" else "2"}), filters()


@pytest.mark.smoke
def test_only_an_unconfined_browser_reaches_files_variables_and_the_network(agent, site):
    agent.open(site.page("<p>Text</p>"))
    (probe,) = agent.home.glob("tabyard-browser-*/**/probe")
    is_free = agent.tier not in CONFINING
    assert probe.read_text().split() == ["file", "data", "variable", "network"] * is_free + ["finished"]
    assert bool(agent.outside.hits("/direct")) == is_free
    assert (agent.home / "drop/written").exists() == is_free


def test_a_page_past_its_memory_is_ended_and_its_neighbour_is_not(agent, site):
    hoard = "window.kept = Array.from({length: 20}, () => new Uint8Array(20e6).fill(1))"
    agent.open(site.page("<input aria-label=Note>"), session="calm")
    agent.type("Note", "unsent", session="calm")
    agent.open(site.page(f'<button onclick="{hoard}">Hoard</button>'))
    with suppress(Refused):
        agent.click("Hoard")
    assert agent.log.awaited("crash")["kind"] == "page_memory"
    assert eventually(lambda: agent.raw("snapshot").is_error)
    assert re.match("crashed: .*memory budget of 300 MiB", agent.error("snapshot"))
    view = agent.snapshot(session="calm")
    assert "unsent" in view
    assert "Restored" not in view
    assert len(agent.log.events("crash")) == 1


@pytest.mark.parametrize("tier", ["chromium", "bubblewrap"])
def test_a_server_that_is_not_root(home, site, tier):
    with watched(home, "--sandbox", tier, through=AS_USER) as agent:
        agent.tier = tier
        (agent.uploads / "a.txt").write_text("mine")
        agent.open(site.page(f'{UPLOAD}<a href="{attachment(site, "/file", "report.csv")}">Get</a>'))
        agent.do("upload", "Attach", "a.txt")
        agent.click("Get")
        assert eventually(lambda: site.reports) == ["mine"]
        assert eventually(lambda: [path.read_bytes() for path in agent.downloads.glob("*")] == [b"content"])
        assert agent.log.awaited("browser started")["sandbox"] == tier
        assert ["2"] in [field(status, "Seccomp") for status in browser_processes(agent) if "=renderer" in status]
    assert eventually(lambda: not scratch_folders(home))


@pytest.mark.parametrize("tier", TIERS[1:])
def test_a_browser_and_tmpdir_in_a_private_folder(tmp_path, site, tier):
    """As after `tabyard install` in root's home, under a strict umask: a program that needs the files beside it."""
    folder = tmp_path / "private/browser"
    folder.mkdir(parents=True)
    (folder / "icudtl.dat").write_text("data")
    program = launcher(folder, 'grep -q data "${0%/*}/icudtl.dat" || exit 1')
    for path in (folder.parent, folder, *folder.iterdir()):
        path.chmod(0o700)
    strictly = ["/bin/sh", "-c", 'umask 077; exec "$@"', "sh"]
    with watched(tmp_path, "--sandbox", tier, "--browser", program, "--no-warm", through=strictly) as agent:
        (agent.uploads / "a.txt").write_text("mine")
        agent.open(site.page(UPLOAD))
        agent.do("upload", "Attach", "a.txt")
        assert eventually(lambda: site.reports) == ["mine"]
