"""Saved logins: moved in and out as files, kept sealed, and made by a person in a window."""

import json
import os
import subprocess
import time
from unittest.mock import Mock

import pytest
from cryptography.fernet import Fernet

from tabyard.errors import Expired, InvalidArgument, NotFound, StorageFailed
from tabyard.runtime.sessions.callers import saved_logins
from tests.support.agent import TABYARD
from tests.support.command_line import finished
from tests.support.display import display
from tests.support.network import soon
from tests.support.probes import full_chromium
from tests.support.watched_server import PATIENCE_S, environment_in, open_home

ROW = "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\ts3ssion-value\n"
SIGNED_IN = {"Set-Cookie": "sid=s3ssion-value; HttpOnly"}
SIGN_IN = "<p>Welcome</p><script>localStorage.token = 't0ken-value'; report('in')</script>"


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture
def saved(cli, data, tmp_path):
    """The file that holds the login `shop`."""
    (tmp_path / "cookies.txt").write_text(ROW)
    cli("logins", "import", "shop", tmp_path / "cookies.txt")
    return next(data.rglob("shop.json"))


def seen_with(agent, site, name):
    """The cookie and the stored token that the site finds in a new session with this login."""
    agent.close_page(all=True)
    site.reports.clear()
    agent.session_state(operation="load", name=name)
    agent.open(site.page("<script>report([localStorage.token, document.cookie])</script>", "/account"))
    assert soon(lambda: site.reports)
    return site.hits("/account")[-1].headers["Cookie"], site.reports[0]


@pytest.mark.parametrize(("file", "stored"), [("state.json", "t0ken-value,"), ("cookies.txt", ",")])
def test_an_exported_login_logs_in_after_a_windows_editor_saved_it(agent, site, cli, tmp_path, file, stored):
    path, same_store = tmp_path / file, ("--data-dir", agent.data)
    agent.open(site.page(SIGN_IN, headers=SIGNED_IN))
    assert soon(lambda: site.reports)
    agent.session_state(operation="save", name="leaving")
    assert "not encrypted" in cli("logins", "export", "leaving", path, *same_store)
    assert path.stat().st_mode & 0o077 == 0
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    cli("logins", "import", "arriving", path, *same_store)
    assert seen_with(agent, site, "arriving") == ("sid=s3ssion-value", stored)


def test_one_odd_or_expired_cookie_does_not_spoil_the_rest(agent, site, cli, tmp_path):
    odd = "127.0.0.1\tFALSE\t/\tFALSE\t1000\told\tx\n127.0.0.1\tFALSE\t/\tFALSE\t0\tbad;name\tx\n"
    (tmp_path / "cookies.txt").write_text(odd + ROW)
    cli("logins", "import", "mixed", tmp_path / "cookies.txt", "--data-dir", agent.data)
    told = agent.session_state(operation="load", name="mixed")
    assert "1 of the cookies had expired" in told
    assert "refused 1" in told
    assert seen_with(agent, site, "mixed")[0] == "sid=s3ssion-value"


def test_an_expired_login_is_not_loaded_listed_as_such_and_can_be_deleted(agent, cli, tmp_path, monkeypatch):
    (tmp_path / "cookies.txt").write_text(ROW)
    monkeypatch.setenv("TABYARD_DATA_DIR", str(agent.data))
    with monkeypatch.context() as earlier:
        earlier.setattr(saved_logins, "time", Mock(time=lambda: time.time() - 31 * 86400))
        for name, days in (("stale", 30), ("fresh", 32), ("lasting", 0)):
            cli("logins", "import", name, tmp_path / "cookies.txt", "--login-days", days)
    assert agent.error("session_state", operation="load", name="stale").startswith('expired: the login "stale"')
    assert all("Loaded 1 cookie" in agent.session_state(operation="load", name=name) for name in ("fresh", "lasting"))
    with pytest.raises(Expired):
        cli("logins", "export", "stale", tmp_path / "out.json")
    assert 'stale: the login "stale" expired on' in cli("logins", "list")
    cli("logins", "delete", "stale")
    assert "stale" not in cli("logins", "list")


def test_a_login_is_sealed_and_only_its_callers(saved, cli, data):
    envelope = json.loads(saved.read_text())
    assert envelope.keys() == {"version", "fernet"}
    assert b"s3ssion-value" in Fernet((data / "store.key").read_bytes()).decrypt(envelope["fernet"])
    files = [path for path in data.rglob("*") if path.is_file()]
    assert [path for path in files if b"s3ssion" in path.read_bytes() or path.stat().st_mode & 0o077] == []
    with pytest.raises(NotFound):
        cli("logins", "delete", "shop", "--caller", "https://login.test#bo")


@pytest.mark.parametrize(
    ("key", "message"),
    [(Fernet.generate_key(), "another key"), (b"half", "key .* is damaged"), (None, "key")],
    ids=["wrong", "damaged", "missing"],
)
def test_a_bad_key_is_explained_and_the_right_one_works_again(saved, cli, data, tmp_path, key, message):
    path, sealed = data / "store.key", saved.read_bytes()
    right = path.read_bytes()
    path.write_bytes(key) if key else path.unlink()
    with pytest.raises(StorageFailed, match=message):
        cli("logins", "export", "shop", tmp_path / "out.txt")
    assert saved.read_bytes() == sealed
    path.write_bytes(right)
    cli("logins", "export", "shop", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text().endswith(ROW)


def test_a_corrupt_login_is_named_and_overwrites_no_export(saved, cli, tmp_path):
    cli("logins", "import", "whole", tmp_path / "cookies.txt")
    saved.write_bytes(saved.read_bytes()[:100])
    with pytest.raises(StorageFailed, match=r"shop\.json is damaged"):
        cli("logins", "export", "shop", tmp_path / "cookies.txt")
    assert (tmp_path / "cookies.txt").read_text() == ROW
    assert ["damaged" in line for line in cli("logins", "list").splitlines()] == [True, False]


def test_a_bad_import_or_a_full_disk_leaves_the_login_whole(saved, cli, tmp_path):
    sealed, path = saved.read_bytes(), tmp_path / "new.txt"
    path.write_text(ROW.expandtabs())
    with pytest.raises(InvalidArgument, match="line 1"):
        cli("logins", "import", "shop", path)
    path.write_text(ROW.replace("s3ssion", "x" * 3000))
    # A limit on the size of files makes the write fail half way, as a full disk does.
    command = ["prlimit", "--fsize=1000", TABYARD, "logins", "import", "shop", path]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.returncode, done.stderr.partition(" /")[0]) == (1, "storage_failed: cannot write")
    assert (list(saved.parent.iterdir()), saved.read_bytes()) == ([saved], sealed)


@pytest.mark.needs("display")
def test_a_person_signs_in_through_a_window(agent, site, home):
    url = site.page(SIGN_IN, headers=SIGNED_IN)
    command = [TABYARD, "login", "By-Hand", url, "--browser", full_chromium(home), "--data-dir", agent.data]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        display() as screen,
        subprocess.Popen(command, env=environment_in(home, DISPLAY=screen, TMPDIR="/tmp"), text=True, **pipes) as login,
    ):
        try:
            assert "press Enter" in login.stderr.readline()
            assert soon(lambda: site.reports)
            print(file=login.stdin, flush=True)
            done = finished(login)
        finally:
            login.terminate()
            login.wait(PATIENCE_S)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith('Saved 1 cookie and the storage of 1 origin as "by-hand"')
    assert "Headless" not in site.requests[0].headers["User-Agent"]
    assert seen_with(agent, site, "by-hand") == ("sid=s3ssion-value", "t0ken-value,")
