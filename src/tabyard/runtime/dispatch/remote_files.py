"""A remote caller's uploads and downloads, in the data folder. Every method blocks."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import quote

from tabyard.core.settings import MIB, Settings
from tabyard.errors import NotFound, TooLarge

DOWNLOADS = "tabyard://downloads/"


def for_remote(text: str, settings: Settings, caller: str) -> str:
    """Masks this machine's folders, which mean nothing to a remote caller, by the addresses that it can use."""
    text = text.replace(f"{settings.downloads_of(caller)}{os.sep}", DOWNLOADS)
    return text.replace(str(settings.uploads_of(caller)), "/files (by PUT /files/NAME)")


def no_such_file() -> NotFound:
    return NotFound("you have no such file. Use a name from a reply.")


def refuse_if_larger(name: str, size: int, limit: float) -> None:
    if size > limit:
        raise TooLarge(f"a resource may have {limit / MIB:g} MiB. GET /files/{quote(name)} instead.")


class RemoteFiles:
    """The files that remote callers upload and download. Each caller has its own folders."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def downloads(self, caller: str) -> list[str]:
        return sorted(path.name for path in self._settings.downloads_of(caller).glob("*") if path.is_file())

    def download(self, caller: str, name: str, limit: float = float("inf")) -> AbstractContextManager[Path]:
        if not (path := _plain(self._settings.downloads_of(caller), name)):
            raise no_such_file()
        refuse_if_larger(name, path.stat().st_size, limit)
        return nullcontext(path)

    def keep_upload(self, caller: str, name: str, draft: Path) -> None:
        """Gives a finished upload its name. `draft` is within the caller's uploads folder."""
        draft.replace(self._settings.uploads_of(caller) / name)

    def remove(self, caller: str, name: str) -> None:
        """Removes the upload, the download or both that have this name."""
        folders = self._settings.uploads_of(caller), self._settings.downloads_of(caller)
        if not (found := [path for folder in folders if (path := _plain(folder, name))]):
            raise no_such_file()
        for path in found:
            path.unlink(missing_ok=True)


def _plain(folder: Path, name: str) -> Path | None:
    is_a_name = name == Path(name).name and "\0" not in name and len(name.encode(errors="replace")) < 256
    return folder / name if is_a_name and (folder / name).is_file() and not (folder / name).is_symlink() else None
