"""Tidies an existing data folder when a command or a server starts: permissions, and abandoned temporary files."""

import stat
from contextlib import suppress
from pathlib import Path

from tabyard.core.storage.private_files import remove_abandoned, restrict

# The folders that only Tabyard writes to.
_FOLDERS = ("audit", "consoles", "downloads", "flows", "sent", "store")
_OTHER_NAMES = ("blocklist.txt", "browser", "extension", "store.key", "tabyard.toml", "token", "uploads", ".DS_Store")
_TEMP_FILES = ("store/*/*/{}.part", "flows/{}.part", "flows/*/{}.part")


def restrict_data_folder(folder: Path) -> None:
    """Closes the folder to other users. If it holds other things too, as a home does, only Tabyard's parts."""
    # Whatever then uses the folder says what is wrong with it.
    with suppress(OSError, RuntimeError):
        folder = folder.resolve()
        opened = [folder / name for name in _FOLDERS if restrict(folder / name)]
        if _is_dedicated(folder):
            restrict(folder)
            restrict(folder / "uploads")
            for each in opened:
                for path in each.rglob("*"):
                    restrict(path)


def remove_abandoned_temp_files(folder: Path) -> None:
    for pattern in _TEMP_FILES:
        # Earlier versions began their names with tmp.
        for stem in (".tabyard-*", "tmp????????"):
            with suppress(OSError):
                remove_abandoned(folder.glob(pattern.format(stem)))


def _is_dedicated(folder: Path) -> bool:
    # The sticky bit marks a folder that is meant for everyone, such as /tmp.
    if folder.stat().st_mode & stat.S_ISVTX or folder == Path.home().resolve():
        return False
    return all(path.name in _FOLDERS + _OTHER_NAMES or path.suffix == ".part" for path in folder.iterdir())
