"""Moves finished downloads into the downloads folder."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from tabyard.browser.engines.download_transfer import DownloadTransfer
from tabyard.browser.engines.local.temp_dir import open_untrusted
from tabyard.core import call_context
from tabyard.core.background_tasks import start_background_task
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.storage.file_names import candidates, claim, safe_name
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, StorageFailed


class Download:
    """One file that a page downloads, from its start through approval until it is in the downloads folder."""

    def __init__(self, transfer: DownloadTransfer, folder: Path, needs_approval: bool, redactor: Redactor) -> None:
        transfer.suggested_name = redactor.redact(transfer.suggested_name)
        self.url = redactor.redact(transfer.url)
        self.path: Path | None = None
        self.is_reported = False
        self._transfer = transfer
        self._folder = folder
        self._problem = ""
        self._decided = asyncio.Event()
        if not needs_approval:
            self._decided.set()
        self.saving = start_background_task(self._save())

    async def request_approval(self) -> None:
        """Asks a person, if that is required. Until they approve, the file stays in the browser's temporary folder."""
        if self._decided.is_set():
            return
        name = quote(safe_name(self._transfer.suggested_name))
        try:
            await call_context.current().approvals.require(f"download {name} from {quote(self.url, 200)}")
        except Blocked as error:
            self._problem = error.message
            self._transfer.context.browser.cancel_download(self._transfer)
        self._decided.set()
        if self._problem:
            await asyncio.wait([self.saving])

    def describe(self, is_ending: bool = False) -> str:
        """A sentence on the download's state, for a reply. `is_ending` means that its browser is about to close."""
        name = quote(safe_name(self._transfer.suggested_name))
        if self.path:
            return f"Downloaded {self.path} ({self.path.stat().st_size if self.path.exists() else 0} bytes)."
        if self.saving.done():
            return f"The download of {name} failed: {self._problem}"
        if is_ending:
            return f"The download of {name} did not finish."
        paths = (self._folder / each for each in candidates(self._transfer.suggested_name))
        planned = next(path for path in paths if not path.exists())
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
