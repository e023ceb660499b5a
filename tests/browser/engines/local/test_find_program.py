"""No program is taken from the working directory, which may be a stranger's repository."""

import os
import subprocess

import pytest

from tabyard.browser.engines.local.find_program import candidate_paths
from tests.support.agent import TABYARD, clean_environment


def on_windows(name, search_path=r'.;C:\Tools;;bin;\bin;D:bin;"C:\Program Files\Edge"'):
    return [str(place) for place in candidate_paths(name, search_path, is_windows=True)]


def test_on_windows_a_name_is_looked_for_only_in_absolute_folders():
    assert on_windows("chrome.EXE") == [r"C:\Tools\chrome.EXE", r"C:\Program Files\Edge\chrome.EXE"]
    assert on_windows("chrome", r".;C:\Tools") == [r"C:\Tools\chrome.exe", r"C:\Tools\chrome.com"]
    assert on_windows("chrome", "") == []


def test_a_path_is_taken_as_it_is():
    assert on_windows(r"D:\Chrome\chrome.exe") == [r"D:\Chrome\chrome.exe"]
    assert on_windows(r".\chrome.exe") == ["chrome.exe"]
    assert list(map(str, candidate_paths("./chrome", "/usr/bin", is_windows=False))) == ["chrome"]


@pytest.mark.parametrize("flags", [[], ["--browser", "chromium-headless-shell"]])
def test_a_browser_in_the_working_directory_is_passed_over(tmp_path, site, flags):
    """With "." first on the PATH, this system searches as Windows always does."""
    for name in ("chromium-headless-shell", "bwrap"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    environment = clean_environment(tmp_path, PATH=f".:{os.environ['PATH']}")
    command = [TABYARD, "fetch", site.page("<p>From the real browser</p>"), "--engine", "chromium", *flags]
    done = subprocess.run(
        [*command, "--sandbox", "bubblewrap"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=90
    )
    assert "From the real browser" in done.stdout, done.stderr
