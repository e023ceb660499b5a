"""The life of the background process, and who may talk to it."""

import json
import os
import re
import socket
import stat
import threading

import pytest

from tests.support.command_line import finished, shell_in, survivors
from tests.support.runtime import soon
from tests.support.stored_login import HOLDING_ALL, app

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

COUNTER = '<button onclick="$(`n`).textContent++">Add</button><p id="n">0</p>'
TRANSPORTS = ["socket", "port"]


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


def count(shell, **options):
    return int(shell.json("get-text", "css=#n", **options)["content"])


def held_call(shell, site):
    """Starts a command whose request the site never answers. Returns it once the request has arrived."""
    site.routes["/held"] = lambda request: request.hold()
    command = shell.start("evaluate", "fetch('/held', {method: 'POST'})")
    with site.arrived:
        assert site.arrived.wait_for(lambda: site.hits("/held"), timeout=20)
    return command


@pytest.mark.smoke
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_pages_stay_open_until_stop(shell, site, transport):
    shell.ok("open-page", site.page(COUNTER), "--background-transport", transport)
    shell.ok("click", "Add")
    shell.ok("click", "Add")
    assert count(shell) == 2
    process, *browser = shell.family()
    assert browser
    assert [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"] == ["127.0.0.1"] * (
        transport == "port"
    )
    (folder,) = shell.runtime.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert shell.ok("stop") == "Stopped.\n"
    assert survivors([process, *browser]) == []
    assert shell.json("stop")["stopped"] is False


def test_each_directory_has_its_own(shell, site):
    url = site.page(COUNTER)
    (shell.home / "json.py").write_text("raise SystemExit('a file in the working directory was imported')")
    shell.ok("open-page", url)
    shell.ok("open-page", url, cwd=shell.home)
    shell.ok("click", "Add")
    assert (count(shell), count(shell, cwd=shell.home)) == (1, 0)


@pytest.mark.smoke
def test_the_client_imports_nothing_heavy(shell, site):
    for command in (["open-page", site.page(COUNTER)], ["click", "Add"]):
        done = shell.run(*command, PYTHONPROFILEIMPORTTIME=1)
        imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
        assert done.returncode == 0
        assert "tabyard.interfaces.cli.background.client" in imported
        assert not imported & {"pydantic", "click", "asyncio", "tabyard.runtime.dispatch", "importlib.metadata"}
    # The background process inherited the variable.
    for log in shell.runtime.glob("*/*.log"):
        log.unlink()


def test_first_commands_at_once_start_one_process(shell, site):
    url = site.page(COUNTER)
    commands = [shell.start("open-page", url, "--session", name) for name in "abc"]
    assert [finished(command).returncode for command in commands] == [0, 0, 0]
    for name in "abc":
        assert 'button "Add"' in shell.ok("snapshot", "--session", name)


@pytest.mark.parametrize("ending", ["idle", "no pages", "sigterm"])
def test_it_leaves_no_browser(shell, site, ending):
    shell.ok("open-page", site.page(COUNTER), *["--background-idle", "3"] * (ending == "idle"))
    family = shell.family()
    if ending == "no pages":
        shell.ok("close-page")
    if ending == "sigterm":
        family[0].terminate()
    assert len(family) > 1
    assert survivors(family) == []
    assert shell.records() == []


def test_a_call_outlasts_the_idle_time(shell, site):
    assert shell.json("open-page", site.url + "/slow?ms=1500", "--background-idle", "0.1")["status"] == 200


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_killed_process_is_replaced_and_its_command_not_repeated(shell, site, transport):
    shell.environment["TABYARD_BACKGROUND_TRANSPORT"] = transport
    # The browser's profile outlives a killed process.
    shell.environment["TMPDIR"] = str(shell.runtime)
    url = site.page(COUNTER)
    shell.ok("open-page", url)
    family, command = shell.family(), held_call(shell, site)
    family[0].kill()
    done = finished(command)
    assert (done.returncode, done.stderr.split(":")[0]) == (1, "outcome_unknown")
    assert survivors(family) == []
    shell.ok("open-page", url)
    assert count(shell) == 0
    assert len(site.hits("/held")) == 1


def test_stop_tells_a_running_command(shell, site):
    shell.ok("open-page", site.page(COUNTER))
    command = held_call(shell, site)
    shell.ok("stop")
    assert finished(command).stderr.startswith("outcome_unknown: the background process was stopped")


def test_a_vanished_client_cancels_its_call(shell, site):
    shell.ok("open-page", site.page(COUNTER), "--timeout", "600")
    command = held_call(shell, site)
    command.kill()
    finished(command)
    # The session's turn would otherwise stay taken for longer than a test may run.
    assert count(shell) == 0


def test_settings_apply_only_while_no_page_is_open(shell, site):
    url = site.page(COUNTER)
    shell.environment["TABYARD_LOCALE"] = "it-IT"
    shell.ok("open-page", url, "--locale", "de-DE")
    assert shell.json("evaluate", "navigator.language")["value"] == "de-DE"
    shell.ok("open-page", url, "--locale", "de-DE", "--engine", "chromium")
    refusal = shell.fails(2, "open-page", url, "--locale", "fr-FR")
    assert "locale is de-DE, not fr-FR" in refusal
    assert "`tabyard stop`" in refusal
    assert "timeout is 30" in shell.fails(2, "click", "Add", TABYARD_TIMEOUT=9)
    shell.ok("close-page")
    shell.ok("open-page", url, "--downloads", "saved", "--background-transport", "port")
    assert shell.json("evaluate", "navigator.language")["value"] == "it-IT"
    assert shell.json("screenshot")["paths"] == [str(shell.directory / "saved/screenshot.jpg")]
    assert shell.records()[0]["port"]


def test_another_version_is_refused_but_can_be_stopped(shell, site):
    (shell.home / "older/tabyard-0.0.1.dist-info").mkdir(parents=True)
    shell.ok("open-page", site.page(COUNTER), PYTHONPATH=shell.home / "older")
    refusal = shell.fails(1, "click", "Add")
    assert "Tabyard 0.0.1" in refusal
    assert "`tabyard stop`" in refusal
    assert count(shell, PYTHONPATH=shell.home / "older") == 0
    assert shell.ok("stop") == "Stopped.\n"


@pytest.mark.smoke
def test_the_port_needs_the_token(shell, site):
    shell.ok("open-page", site.page(COUNTER), "--background-transport", "port")
    (record,) = shell.records()
    request = {"argv": ["click", "Add"], "directory": str(shell.directory), "variables": {}}
    with socket.create_connection(("127.0.0.1", record["port"]), 20) as link, link.makefile("rw") as lines:
        print('{"challenge": "x"}', file=lines, flush=True)
        greeting = lines.readline()
        print(json.dumps({"proof": json.loads(greeting)["proof"], "request": request}), file=lines, flush=True)
        assert lines.read() == ""
    assert record["token"] not in greeting
    assert count(shell) == 0


def test_a_stranger_on_the_port_learns_nothing(shell, site):
    shell.ok("open-page", site.page(COUNTER), "--background-transport", "port")
    (path,), (record,), family = shell.runtime.glob("*/*.json"), shell.records(), shell.family()
    heard = []

    def pretend():
        for _ in range(2):
            with stranger.accept()[0] as link, link.makefile("rw") as lines:
                heard.append(lines.readline())
                print('{"proof": "0", "challenge": "0", "version": "0.1.0"}', file=lines, flush=True)
                heard.append(lines.read())
        # Its successor waits for it.
        family[0].terminate()

    with socket.create_server(("127.0.0.1", 0)) as stranger:
        # The worst case: the process is still alive, so the record is believed.
        path.write_text(json.dumps(record | {"port": stranger.getsockname()[1]}))
        threading.Thread(target=pretend, daemon=True).start()
        assert shell.fails(1, "type-text", "Password", "hunter2").startswith("no_page: ")
    assert [list(json.loads(line)) for line in heard if line] == [["challenge"], ["challenge"]]
    assert record["token"] not in "".join(heard)


@pytest.mark.smoke
@pytest.mark.parametrize("fault", ["open to others", "a link"])
def test_a_folder_that_is_not_private_is_refused(shell, fault):
    folder = shell.runtime / f"tabyard-cli-{os.geteuid()}"
    if fault == "a link":
        folder.symlink_to(shell.directory)
    else:
        folder.mkdir()
        folder.chmod(0o755)
    assert shell.fails(1, "snapshot").startswith(f"blocked: {folder} is not a folder that only you can open")


def test_long_paths_do_not_break_the_socket(shell):
    deep = shell.home / ("deep" * 40)
    deep.mkdir()
    assert shell.ok("close-page", cwd=deep, XDG_RUNTIME_DIR=deep, TMPDIR=shell.runtime) == "Nothing was open.\n"
    assert len(shell.records()) == 1


def park(shell, site, *flags):
    """Signs in, and waits until the background process has exited."""
    shell.ok("open-page", url := app(site), "--background-idle", 4, *flags)
    shell.ok("click", "Sign in")
    assert survivors(shell.family()) == []
    return url


def parked_files(shell):
    return list(shell.runtime.glob("*/*.session"))


def test_an_idle_exit_loses_no_login_and_no_setting(shell, site):
    park(shell, site, "--allow-hosts", "127.0.0.1")
    files = [path for folder in (shell.runtime, shell.home) for path in folder.rglob("*") if path.is_file()]
    assert parked_files(shell)
    assert not [path for path in files if b"token-of-ada" in path.read_bytes()]
    assert shell.run("snapshot", "--browser", "/nonexistent").stderr.startswith("browser_unavailable")
    (log,) = shell.runtime.glob("*/*.log")
    assert "/nonexistent" in log.read_text()
    log.write_text("")
    view = shell.ok("snapshot", "--timeout", 40)
    assert view.startswith("Restored after the session was parked")
    assert HOLDING_ALL in view
    assert not parked_files(shell)
    assert "Sign in" in shell.ok("save-flow", "sign_in")
    assert shell.run("open-page", site.other_url).stderr.startswith("blocked")


def test_a_password_stays_masked_after_an_idle_exit(shell, site):
    site.page("<p>Welcome</p>", "/in")
    form = "<form action=/in><input type=password name=pw aria-label=Password></form>"
    shell.ok("open-page", site.page(form), "--background-idle", 4)
    shell.ok("type-text", "Password", "Dummy-pass-42", "--submit")
    assert survivors(shell.family()) == []
    view = shell.ok("snapshot")
    assert "Welcome" in view
    assert "Dummy-pass-42" not in view


def test_stop_forgets_a_parked_session(shell, site):
    url = park(shell, site)
    assert shell.ok("stop").strip() == "Stopped."
    assert not parked_files(shell)
    assert "Holding nothing" in shell.ok("open-page", url)


def test_a_parked_session_is_removed_when_its_lifetime_ends(shell, site):
    url = park(shell, site, "--session-lifetime", 15)
    assert soon(lambda: not parked_files(shell))
    assert "--session-lifetime" in shell.run("snapshot").stderr
    view = shell.ok("open-page", url)
    assert "This session is new" in view
    assert "Holding nothing" in view
