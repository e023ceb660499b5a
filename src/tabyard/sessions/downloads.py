"""Moves finished downloads into the downloads folder, under safe names that overwrite nothing."""

import asyncio
import itertools
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tabyard import errand
from tabyard.engines.browser import Transfer
from tabyard.engines.scratch import open_untrusted
from tabyard.errors import Blocked, StorageFailed
from tabyard.secrets import Redactor
from tabyard.view.quoting import quote, readable

_LONGEST_NAME_BYTES = 200
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ENDING = re.compile(r"(\.tar)?\.[^. ]{1,10}$")


def safe_name(suggested: str) -> str:
    name = _UNSAFE.sub("_", readable(suggested)).strip(". ") or "download"
    stem, ending = _split(name)
    stem = stem.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    return "_" * bool(_WINDOWS_DEVICE.match(name)) + stem + ending


def _split(name: str) -> tuple[str, str]:
    ending = _ENDING.search(name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")


def candidates(suggested: str) -> Iterator[str]:
    stem, ending = _split(safe_name(suggested))
    return (f"{stem}{f' ({number})' * bool(number)}{ending}" for number in itertools.count())


def is_plain(name: str) -> bool:
    """Whether a file can have this name. With its number, it may be longer than `safe_name` leaves one."""
    return bool(name) and name == readable(name).strip(". ") and len(name.encode()) < 256 and not _UNSAFE.search(name)


def _candidates(folder: Path, suggested: str) -> Iterator[Path]:
    return (folder / name for name in candidates(suggested))


def claim(folder: Path, suggested: str) -> Path:
    """A new, empty file. Creating it exclusively settles any race for the name."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return next(path for path in _candidates(folder, suggested) if _create(path))
    except OSError as error:
        raise StorageFailed(f"cannot write to {folder}: {error.strerror}. Make room or change --downloads.") from None


def _create(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


class Download:
    def __init__(self, transfer: Transfer, folder: Path, needs_approval: bool, redactor: Redactor) -> None:
        transfer.suggested_name = redactor.clean(transfer.suggested_name)
        self.url = redactor.clean(transfer.url)
        self.path: Path | None = None
        self.announced = False
        self._transfer = transfer
        self._folder = folder
        self._problem = ""
        self._decided = asyncio.Event()
        if not needs_approval:
            self._decided.set()
        self.saving = asyncio.create_task(self._save())

    async def seek_approval(self) -> None:
        """Until it is given, the file stays in the browser's temporary folder."""
        if self._decided.is_set():
            return
        name = quote(safe_name(self._transfer.suggested_name))
        try:
            await errand.current().require_approval(f"download {name} from {quote(self.url, 200)}")
        except Blocked as error:
            self._problem = error.message
            self._transfer.context.browser.cancel(self._transfer)
        self._decided.set()
        if self._problem:
            await asyncio.wait([self.saving])

    def describe(self) -> str:
        name = quote(safe_name(self._transfer.suggested_name))
        if self.path:
            return f"Downloaded {self.path} ({self.path.stat().st_size if self.path.exists() else 0} bytes)."
        if self.saving.done():
            return f"The download of {name} failed: {self._problem}"
        planned = next(path for path in _candidates(self._folder, self._transfer.suggested_name) if not path.exists())
        return f"A download is unfinished; a later reply will say when it is at {planned}"

    async def _save(self) -> None:
        try:
            await self._decided.wait()
            self._problem = self._problem or await asyncio.shield(self._transfer.done)
            if not self._problem:
                self.path = await asyncio.to_thread(self._move)
        except StorageFailed as error:
            self._problem = error.message
        finally:
            with suppress(OSError):
                self._transfer.path.unlink()

    def _move(self) -> Path:
        path = claim(self._folder, self._transfer.suggested_name)
        try:
            with open_untrusted(self._transfer.path) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            path.unlink(missing_ok=True)
            raise StorageFailed(f"{error.strerror}. Make room or change --downloads.") from None
        return path
