"""`install`, against a local stand-in for Chrome for Testing and stand-ins for the package managers."""

import shutil
import socket
import stat

import pytest

from tests.support.browser_mirror import (
    ARCHIVE,
    BUILD,
    FOLDER,
    INDEX,
    PROGRAM,
    archive,
    good_archive,
    publish,
    real_browser,
)
from tests.support.command_line import shell_in
from tests.support.network import Authority, Upstream

pytestmark = pytest.mark.long

LACKING = "#!/bin/sh\necho 'x: error while loading shared libraries: libnss3.so: cannot open shared object file' >&2\n"


@pytest.fixture
def shell(tmp_path, site):
    """Its PATH has no browser and no package manager, and nothing that it downloads can leave this machine."""
    with shell_in(tmp_path) as shell:
        shell.bin, shell.data = tmp_path / "bin", tmp_path / "data"
        shell.bin.mkdir()
        shell.environment |= {"PATH": str(shell.bin), "https_proxy": site.url, "no_proxy": "127.0.0.1"}
        shell.environment |= {"TABYARD_BROWSER_MIRROR": site.url, "SUDO_USER": ""}
        yield shell


def installed(shell):
    files = (path.relative_to(shell.data) for path in shell.data.rglob("*") if path.is_file())
    return sorted(str(path) for path in files if path.parts[0] != "audit" and path.suffix != ".lock")


def test_a_download_is_installed_found_and_used(shell, site):
    mirror, program = publish(site, good_archive()), shell.data / "browser" / PROGRAM
    assert shell.ok("install", "--from", mirror).endswith(f" at {program}.\n")
    assert stat.S_IMODE(program.stat().st_mode) == 0o755
    assert stat.S_IMODE((program.parent / "locales/en-US.pak").stat().st_mode) == 0o644
    assert shell.ok("fetch", site.page("<p>Hello</p>"), "--text") == "Hello\n"
    assert shell.ok("install", "--from", mirror) == f"Found {program}; nothing to install.\n"
    assert len(site.hits(ARCHIVE)) == 1

    publish(site, archive({PROGRAM: ("#!/bin/sh\necho 'no good' >&2", 0o100755)}))
    assert "did not start: no good" in shell.fails(1, "install", "--from", mirror, "--force")
    assert program.read_text() == real_browser()
    publish(site, archive({PROGRAM: (real_browser(), 0o100755)}))
    shell.ok("install", "--from", mirror, "--force")
    assert installed(shell) == [f"browser/{PROGRAM}"]


@pytest.mark.parametrize(
    ("serve", "message"),
    [
        (lambda site: publish(site, good_archive()[:200], Content_Length=5000), "broke off after 200 of 5000 bytes"),
        (lambda site: publish(site, good_archive()[:200]), "damaged or cut short"),
        (lambda site: publish(site, archive({"README": ("", 0o100644)})), f"has no {PROGRAM}"),
        (lambda site: publish(site, archive({"../../escaped": ("", 0o100644)})), "could lead out of its folder"),
        (lambda site: publish(site, archive({"link": ("..", 0o120777)})), "could lead out of its folder"),
        (lambda site: publish(site, good_archive(), platforms=["win64"]), f"lists no headless shell for {BUILD}"),
        (lambda site: site.page("Sign in to the network", path=INDEX), "is not Chrome for Testing's list"),
        (lambda site: None, "the server answered 404"),
    ],
    ids=["broken off", "truncated", "no program", "parent path", "link", "no build", "not a list", "404"],
)
def test_a_bad_download_installs_nothing(shell, site, serve, message):
    serve(site)
    assert message in shell.fails(1, "install", "--from", site.url)
    assert installed(shell) == []


@pytest.mark.smoke
def test_an_unreachable_server(shell):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refusal = shell.fails(1, "install", "--from", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "Connection refused. Check the network" in refusal


def test_an_unsupported_machine(shell, site):
    (shell.bin / "sitecustomize.py").write_text("import platform\nplatform.machine = lambda: 'riscv64'")
    refusal = shell.fails(1, "install", "--from", site.url, PYTHONPATH=shell.bin)
    assert refusal.startswith("unsupported: Chrome for Testing has no build for linux riscv64")


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def as_user(shell, user_id):
    (shell.bin / "sitecustomize.py").write_text(f"import os\nos.geteuid = lambda: {user_id}\n")
    shell.environment["PYTHONPATH"] = str(shell.bin)


def stand_in(shell, manager, offers=()):
    """A package manager that notes its arguments and installs the real browser. Returns its notes."""
    log, source = shell.home / "calls", shell.home / "browser"
    script(source, real_browser())
    script(shell.bin / manager, f'#!/bin/sh\necho "$*" >> {log}\n{shutil.which("cp")} {source} {shell.bin}/chromium\n')
    known = "|".join(offers) or "nothing"
    script(
        shell.bin / "apt-cache",
        f'#!/bin/sh\ncase $2 in {known}) echo "Candidate: 1.0";; *) echo "Candidate: (none)";; esac',
    )
    return log


@pytest.mark.parametrize(
    ("manager", "offers", "call"),
    [
        ("apt-get", ["chromium", "chromium-headless-shell"], "--no-install-recommends chromium-headless-shell"),
        ("apt-get", ["chromium", "fonts-liberation"], "--no-install-recommends chromium fonts-liberation"),
        ("dnf", [], "install -y chromium"),
        ("apk", [], "add chromium"),
        ("pacman", [], "-S --needed --noconfirm chromium"),
    ],
)
def test_the_system_package(shell, manager, offers, call):
    log = stand_in(shell, manager, offers)
    assert shell.ok("install", "--method", "system").endswith(f" at {shell.bin}/chromium.\n")
    assert log.read_text().endswith(call + "\n")


@pytest.mark.smoke
def test_a_failing_package_manager(shell):
    assert "there is no apt, dnf, apk or pacman" in shell.fails(1, "install", "--method", "system")
    script(shell.bin / "dnf", "#!/bin/sh\necho 'This needs superuser privileges.' >&2; exit 1")
    assert "superuser privileges. Run it yourself as root" in shell.fails(1, "install", "--method", "system")


@pytest.mark.parametrize(
    ("user_id", "offers", "downloads", "last_call"),
    [(1000, ["chromium"], 1, None), (0, ["chromium"], 0, " chromium"), (0, [], 1, " -- libnss3 (>= 3), libgbm1")],
    ids=["user", "root", "root without a package"],
)
def test_the_method_follows_the_user(shell, site, user_id, offers, downloads, last_call):
    log = stand_in(shell, "apt-get", offers)
    publish(
        site, archive({PROGRAM: (real_browser(), 0o100755), f"{FOLDER}/deb.deps": ("libnss3 (>= 3)\nlibgbm1\n", 0)})
    )
    as_user(shell, user_id)
    shell.ok("install", "--sandbox", "none")
    assert len(site.hits(ARCHIVE)) == downloads
    assert log.read_text().endswith(last_call + "\n") if last_call else not log.exists()


def test_under_sudo_only_the_libraries_are_installed(shell, site):
    log = stand_in(shell, "apt-get")
    publish(site, archive({PROGRAM: (LACKING, 0o100755), f"{FOLDER}/deb.deps": ("libnss3\n", 0)}))
    as_user(shell, 0)
    assert "ada's data folder: run `tabyard install` without sudo" in shell.ok("install", SUDO_USER="ada")
    assert log.read_text().endswith(" -- libnss3\n")
    assert installed(shell) == []


def test_a_download_that_lacks_libraries_is_kept_with_the_command_for_them(shell, site):
    stand_in(shell, "apt-get")
    publish(site, archive({PROGRAM: (LACKING, 0o100755), f"{FOLDER}/deb.deps": ("libnss3\n", 0)}))
    as_user(shell, 1000)
    for _ in range(2):
        refusal = shell.fails(1, "install", "--sandbox", "none")
        assert "the system lacks libnss3.so. Run `sudo apt-get update && sudo apt-get satisfy" in refusal
        assert f"{shell.data}/browser/{FOLDER}/deb.deps" in refusal
    assert len(site.hits(ARCHIVE)) == 1


def test_a_found_browser_that_does_not_start_is_no_reason_to_stop(shell, site):
    script(shell.bin / "chromium", "#!/bin/sh\necho 'out of order' >&2")
    done = shell.run("install", "--from", publish(site, good_archive()))
    assert "chromium did not start: out of order" in done.stderr
    assert done.stdout.endswith(f" at {shell.data}/browser/{PROGRAM}.\n")


def test_the_download_takes_the_proxy_and_its_authority(shell):
    authority = Authority(shell.home, "mirror.test")
    with Upstream(authority.tls) as proxy:
        address, proxy.url = proxy.url, "https://mirror.test"
        publish(proxy, archive({"README": ("", 0o100644)}))
        command = ["install", "--from", proxy.url, "--proxy", address]
        assert "give its authority with --ca-certificates" in shell.fails(1, *command)
        assert f"the archive has no {PROGRAM}" in shell.fails(1, *command, "--ca-certificates", authority.path)
        assert (proxy.hosts(), len(proxy.hits(ARCHIVE))) == ({"mirror.test"}, 1)
