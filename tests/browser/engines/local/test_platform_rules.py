"""The rules for systems on which the browser tests do not run."""

import shlex
from collections import namedtuple
from pathlib import Path, PurePosixPath

import pytest

from tabyard.browser.engines.local.chromium_flags import chromium_flags, shared_memory_flags
from tabyard.browser.engines.local.download import download_platform, sandbox_access_arguments
from tabyard.browser.engines.local.launch_errors import (
    MissingLibraries,
    UnusableBrowser,
    apparmor_command,
    combine_failures,
    library_advice,
)
from tabyard.core.settings import MIB, Settings
from tabyard.errors import BrowserUnavailable, Unsupported

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("system", "machine", "build"),
    [
        ("linux", "x86_64", "linux64"),
        ("linux", "aarch64", "linux-arm64"),
        ("darwin", "arm64", "mac-arm64"),
        ("win32", "AMD64", "win64"),
        ("win32", "ARM64", "win64"),
    ],
)
def test_the_build_for_a_machine(system, machine, build):
    assert download_platform(system, machine, "glibc" if system == "linux" else "") == build


def test_alpine_is_sent_to_its_own_package():
    with pytest.raises(Unsupported, match="apk add chromium"):
        download_platform("linux", "x86_64", "")


def test_a_browser_on_windows_may_not_start_itself_anew():
    staying = {"--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"}
    assert staying <= set(chromium_flags(Settings(), False, "win32", "chromium"))
    assert staying.isdisjoint(chromium_flags(Settings(), False, "linux", "chromium"))


def test_sandboxed_processes_on_windows_may_read_the_download_and_not_write_it():
    assert sandbox_access_arguments("C:\\b") == [
        *("C:\\b", "/Q"),
        *("/grant", "*S-1-15-2-1:(OI)(CI)(RX)"),
        *("/grant", "*S-1-15-2-2:(OI)(CI)(RX)"),
    ]


def test_a_small_or_missing_dev_shm_is_not_used(tmp_path, monkeypatch):
    assert shared_memory_flags(str(tmp_path / "missing")) == ["--disable-dev-shm-usage"]
    for mebibytes, flags in ((64, ["--disable-dev-shm-usage"]), (1024, [])):
        usage = namedtuple("Usage", "free")(mebibytes * MIB)
        monkeypatch.setattr("shutil.disk_usage", lambda _, usage=usage: usage)
        assert shared_memory_flags() == flags


@pytest.mark.parametrize(
    ("manager", "listing", "advice"),
    [
        (
            "apt-get",
            PurePosixPath("/a b/deb.deps"),
            "satisfy -y --no-install-recommends \"$(paste -sd, '/a b/deb.deps')\"",
        ),
        ("dnf", None, "sudo dnf install -y 'libnss3.so()(64bit)' 'libgbm.so.1()(64bit)'"),
        ("pacman", None, "sudo pacman -S --needed chromium"),
        (None, None, "Install the packages that provide"),
    ],
)
def test_the_command_for_missing_libraries(manager, listing, advice):
    said = library_advice(["libnss3.so", "libgbm.so.1"], manager, listing)
    assert said.startswith("the system lacks libnss3.so, libgbm.so.1. ")
    assert advice in said


def test_the_apparmor_profile_names_one_path_whatever_is_in_it():
    words = shlex.split(apparmor_command(PurePosixPath("/home/o'neil/[my] *data/shell")))
    file = words[-1]
    profile = f'profile {Path(file).name} "/home/o\'neil/\\[my\\] \\*data/shell" flags=(unconfined) {{ userns, }}'
    assert words[:4] == ["printf", "%s\\n", "abi <abi/4.0>,", profile]
    assert words[4:] == ["|", "sudo", "tee", file, "&&", "sudo", "apparmor_parser", "-r", file]
    assert file not in apparmor_command(PurePosixPath("/home/other/shell"))


def test_each_cause_is_told_once_and_only_broken_browsers_call_for_a_download():
    one, two, three = Path("one"), Path("two"), Path("three")
    broken = {one: MissingLibraries("one lacks it."), two: MissingLibraries("two lacks it.")}
    assert combine_failures(broken) is broken[one]
    assert isinstance(combine_failures(broken | {three: UnusableBrowser("three exited.")}), UnusableBrowser)
    refused = combine_failures(broken | {three: BrowserUnavailable("three has no sandbox.")})
    assert (type(refused), refused.message) == (BrowserUnavailable, "one lacks it.\nAlso, three has no sandbox.")
