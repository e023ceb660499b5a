"""What Tabyard saves is its owner's alone, replaces nothing that was not named, and leaves nothing half written."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from cryptography.fernet import Fernet

from tabyard.core.settings import Settings
from tabyard.interfaces.cluster.gateway.storage import BucketFlows
from tests.support.agent import serving
from tests.support.command_line import shell_in
from tests.support.http_server import listening
from tests.support.watched_server import open_home, watched

pytestmark = pytest.mark.long

COOKIES = "shop.test\tFALSE\t/\tFALSE\t0\tuser\tada\n"


@pytest.fixture
def shell():
    """In a home that every user can enter, with the usual umask."""
    before = os.umask(0o022)
    try:
        with open_home() as home, shell_in(home) as shell:
            (shell.directory / "cookies.txt").write_text(COOKIES)
            yield shell
    finally:
        os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(*tops):
    return [str(path) for top in tops for path in (top, *top.rglob("*")) if mode(path) & 0o077]


def stranger_can_read(path):
    """Only root can become another user. Anyone else works it out from the modes."""
    if os.geteuid():
        return bool(mode(path) & 0o004) and all(mode(folder) & 0o001 for folder in path.parents)
    return not subprocess.run(["cat", path], user=54321, group=54321, extra_groups=[], capture_output=True).returncode


def statement_page(site):
    site.file("/statement.csv", b"balance\n42\n", "text/csv", Content_Disposition="attachment")
    return site.page("<title>Bank</title><a href=/statement.csv>Statement</a>")


@pytest.mark.smoke
def test_all_that_a_session_saves_is_private(shell, site):
    data = shell.home / "new/data"
    flags = ["--data-dir", str(data), "--tools", "+flows", "--profile", "work", "--console", "--console-port", "0"]
    with serving(shell.home, *flags) as agent:
        agent.open(statement_page(site))
        agent.click("Statement")
        agent.screenshot(format="pdf")
        agent.save_flow(name="statement")
        agent.close_page(all=True)
    assert stranger_can_read(shell.directory / "cookies.txt")
    assert not stranger_can_read(data / "downloads/statement.csv")
    assert {"Bank.pdf", "statement.yaml", "work.json", "audit.jsonl"} <= {path.name for path in data.rglob("*")}
    assert open_to_others(data.parent) == []


def test_all_that_commands_save_is_private(shell, site):
    url, work = statement_page(site), shell.directory
    (work / "urls.txt").write_text(url)
    (work / "rows.csv").write_text("name\nAda\n")
    steps = [{"do": "open", "value": url + "?{{name}}"}, {"do": "screenshot"}]
    (work / "look.yaml").write_text(
        json.dumps({"version": 1, "name": "look", "variables": {"name": {}}, "steps": steps})
    )
    inputs = set(work.iterdir())
    shell.ok("logins", "import", "shop", "cookies.txt")
    shell.ok("fetch", url, "--screenshot", "pictures/bank.png")
    shell.ok("fetch", "--from", "urls.txt", "--out", "pages/bank")
    shell.ok("replay", "look.yaml", "--rows", "rows.csv")
    key = Fernet.generate_key().decode()
    shell.ok("logins", "import", "shop", "cookies.txt", "--store", (work / "volume").as_uri(), TABYARD_STORE_KEY=key)
    assert (shell.home / "data/downloads/look.jpeg").exists()
    assert open_to_others(shell.home / "data", *set(work.iterdir()) - inputs) == []


def test_an_upload_is_private_and_still_reaches_the_page(shell, site):
    form = "<input type=file aria-label=File onchange='this.files[0].text().then(report)'>"
    with listening(shell.home, "--allow-hosts", "127.0.0.1") as server, server.agent() as agent:
        server.http.put("/files/note.txt", content=b"Hello", headers=server.bearer()).raise_for_status()
        agent.open(site.page(form))
        agent.do("upload", "File", "note.txt")
        assert site.reported() == ["Hello"]
        assert mode(server.data / "uploads/note.txt") == 0o600


def left_open(data):
    (data / "downloads").mkdir(parents=True)
    (statement := data / "downloads/statement.csv").write_text("balance")
    assert stranger_can_read(statement)
    return statement


@pytest.mark.parametrize("start", ["command", "python"])
def test_a_data_folder_that_was_left_open_is_closed(shell, start):
    statement = left_open(shell.home / "data")
    (shell.home / "data/downloads/link").symlink_to(shell.directory / "cookies.txt")
    if start == "command":
        shell.ok("logins", "list")
    else:
        subprocess.run([sys.executable, "-c", "import tabyard; tabyard.Tabyard()"], env=shell.environment, check=True)
    assert not stranger_can_read(statement)
    assert [mode(path) for path in (shell.home / "data", statement.parent, statement)] == [0o700, 0o700, 0o600]
    assert mode(shell.directory / "cookies.txt") == 0o644


@pytest.mark.parametrize("shared", ["project", "home", "tmp"])
def test_a_folder_with_other_uses_keeps_its_permissions(shell, shared):
    statement = left_open(folder := shell.home / shared)
    if shared == "project":
        (folder / "notes.txt").touch()
    folder.chmod(before := 0o1777 if shared == "tmp" else 0o755)
    shell.ok("logins", "import", "shop", "cookies.txt", "--data-dir", folder, HOME=shell.home / "home")
    assert mode(folder) == before
    assert not stranger_can_read(statement)
    assert open_to_others(folder / "store", folder / "store.key") == []


def test_a_named_downloads_folder_keeps_its_permissions_and_gets_private_files(shell, site):
    with serving(shell.home, "--downloads", str(shell.directory)) as agent:
        agent.open(statement_page(site))
        agent.click("Statement")
    assert (mode(shell.directory), mode(shell.directory / "statement.csv")) == (0o755, 0o600)


def test_a_screenshots_further_parts_replace_nothing(shell, site):
    for name in ("page.png", "page-2.png"):
        (shell.directory / name).write_text("mine")
    url = site.page('<div style="height: 3500px">Long</div>')
    paths = shell.json("fetch", url, "--full-page", "--screenshot", "page.png")["paths"]
    assert (shell.directory / "page-2.png").read_bytes() == b"mine"
    assert paths == [str(shell.directory / name) for name in ("page.png", "page-2 (1).png")]
    assert all((shell.directory / path).read_bytes().startswith(b"\x89PNG") for path in paths)


def test_saving_a_flow_again_and_again_keeps_every_earlier_file(shell, site):
    flows = shell.home / "data/flows"
    with serving(shell.home, "--tools", "+flows") as agent:
        agent.open(site.page("Hello"))
        agent.save_flow(name="hello")
        (flows / "hello.yaml").write_text("# edited by hand")
        for description in ("second", "third", "fourth"):
            assert "kept as hello.yaml.old" in agent.save_flow(name="hello", description=description)
    kept = {"": "fourth", ".old": "third", ".old.2": "second", ".old.1": "edited by hand"}
    assert sorted(path.name for path in flows.iterdir()) == sorted(f"hello.yaml{ending}" for ending in kept)
    assert all(text in (flows / f"hello.yaml{ending}").read_text() for ending, text in kept.items())


def test_a_gateway_keeps_every_earlier_flow_in_its_bucket(tmp_path):
    flows = BucketFlows(Settings(data_dir=tmp_path, store=(tmp_path / "volume").as_uri()))
    saved = [f"{{version: 1, name: hello, steps: [{{do: open, value: page{n}}}]}}".encode() for n in range(4)]
    for content in saved:
        flows.save("local", "hello", content)
    endings = (".old.1", ".old.2", ".old", "")
    assert [(tmp_path / f"volume/flows/hello.yaml{ending}").read_bytes() for ending in endings] == saved


def test_a_pdf_that_does_not_fit_on_the_disk_leaves_no_file(shell, site):
    (small := shell.home / "small").mkdir()
    mount = f'mount -t tmpfs -o size=4k none {small} && head -c 4096 /dev/zero > {small}/full && exec "$@"'
    through = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", mount, "sh"]
    with watched(shell.home, "--downloads", str(small), "--sandbox", "none", through=through) as agent:
        agent.open(statement_page(site))
        assert "No space left on device. Make room" in agent.error("screenshot", format="pdf")
        (server,) = (each for each in psutil.Process().children() if str(small) in each.cmdline())
        assert [path.name for path in Path(f"/proc/{server.pid}/root{small}").iterdir()] == ["full"]


# Runs a command whose first write stops before the file gets its name.
STALLED = """import os, sys, time
from tabyard.interfaces.cli import command_group
os.fsync = lambda _: (print(flush=True), time.sleep(600))
command_group.run(sys.argv[1:])"""


def test_what_a_killed_save_left_is_removed_and_a_running_save_is_left_alone(shell):
    argv = ["logins", "import", "shop", "cookies.txt"]
    shell.ok(*argv)
    options = {"env": shell.environment, "cwd": shell.directory, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STALLED, *argv], **options) as saving:
        try:
            saving.stdout.readline()
            shell.ok(*argv)
            assert len(list(shell.home.rglob("*.part"))) == 1
        finally:
            saving.kill()
    with serving(shell.home, "--no-warm"):
        assert list(shell.home.rglob("*.part")) == []
    assert "shop: 1 cookie" in shell.ok("logins", "list")
