"""Finds the programs that Tabyard starts, and never in the working directory.

MCP clients start a server in the folder of a project, which may be anyone's. Windows, and `shutil.which` there, would
look in that folder before the PATH.
"""

import os
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

# Batch files are left out, since cmd.exe would interpret their arguments.
_WINDOWS_SUFFIXES = (".exe", ".com")


def find_program(name: str | Path) -> Path | None:
    """The absolute path of a program. A bare name is looked for on the PATH, and a path is taken as it is."""
    for place in candidate_paths(str(name), os.environ.get("PATH", os.defpath), sys.platform == "win32"):
        if os.access(place, os.X_OK) and Path(place).is_file():
            return Path(place).absolute()
    return None


def candidate_paths(name: str, search_path: str, is_windows: bool) -> list[PurePath]:
    """The files that `name` may mean, in order. Relative entries of `search_path` are skipped."""
    path_type = PureWindowsPath if is_windows else PurePosixPath
    names = [name]
    if is_windows and not name.lower().endswith((*_WINDOWS_SUFFIXES, ".bat", ".cmd")):
        names = [name + suffix for suffix in _WINDOWS_SUFFIXES]
    if path_type(name).name != name:
        return [path_type(each) for each in names]
    folders = [path_type(entry.strip('"')) for entry in search_path.split(";" if is_windows else ":")]
    return [folder / each for folder in folders if folder.is_absolute() for each in names]


def open_in_default_browser(url: str) -> None:
    """Open a link for the user. Callers print it too, so a failure is no error."""
    if sys.platform == "win32":
        # Where this fails, `webbrowser` would go on to try names such as firefox.exe in the working directory.
        with suppress(OSError):
            os.startfile(url)
    else:
        webbrowser.open(url)
