"""The parts of `tabyard config` that depend on the system, or on how Tabyard was installed."""

from pathlib import PurePosixPath, PureWindowsPath

import pytest

from tabyard.interfaces.cli.commands.config import claude_code_command, desktop_config_file
from tabyard.interfaces.cli.uvx_command import requirement_for, runs_in_uv_cache

pytestmark = pytest.mark.unit


def test_powershell_keeps_every_word_of_the_command():
    line = claude_code_command(["C:\\My Python\\python.exe", "-P", "--tools", "core,debug", "D:\\a&b\\"], "win32")
    assert line.endswith(' tabyard "--" "C:\\My Python\\python.exe" -P --tools "core,debug" "D:\\a&b\\\\"')


def test_the_packaged_claude_desktop_has_a_folder_of_its_own(tmp_path):
    variables = {"LOCALAPPDATA": str(tmp_path)}
    assert desktop_config_file("win32", variables) == "%APPDATA%\\Claude\\claude_desktop_config.json"
    folder = tmp_path / "Packages/Claude_abc123/LocalCache/Roaming/Claude"
    folder.mkdir(parents=True)
    assert desktop_config_file("win32", variables) == str(folder / "claude_desktop_config.json")


@pytest.mark.parametrize(
    ("prefix", "is_temporary"),
    [
        (PurePosixPath("/home/ada/.cache/uv/archive-v0/Xy12"), True),
        (PureWindowsPath("C:/Users/ada/AppData/Local/uv/cache/environments-v2/ab/cd"), True),
        (PurePosixPath("/home/ada/.local/share/uv/tools/tabyard"), False),
        (PurePosixPath("/usr"), False),
    ],
)
def test_which_environments_do_not_last(prefix, is_temporary):
    assert runs_in_uv_cache(prefix) == is_temporary


def test_the_source_is_pinned_with_its_extras():
    vcs = {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}
    record = {"url": "https://example.com/all.git", "vcs_info": vcs, "subdirectory": "t"}
    assert requirement_for(record, ["lite", "llm"]) == (
        "tabyard[lite,llm] @ git+https://example.com/all.git@abc#subdirectory=t"
    )
    assert requirement_for({"url": "file:///a%20b/t.whl", "archive_info": {}}, []) == "tabyard @ file:///a%20b/t.whl"
