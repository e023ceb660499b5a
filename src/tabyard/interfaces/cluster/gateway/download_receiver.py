"""Takes a worker's downloads into the store."""

import asyncio
from pathlib import Path

from tabyard.core.settings import MIB, Settings
from tabyard.errors import Blocked
from tabyard.interfaces.cluster.gateway.pod_seal import PodSeal
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, spool
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.interfaces.cluster.wire_protocol import MAX_FILES, ProtocolViolation, StoredFile
from tabyard.runtime.sessions.callers.account import Account

# One call's files may together have the size of this many of the largest.
_MAX_TOTAL = 100


class DownloadReceiver:
    """Stores and renames the downloads of one call. A worker can rename only what its own pod has stored."""

    def __init__(self, settings: Settings, account: Account, files: BucketFiles, seal: PodSeal) -> None:
        self._settings, self._account, self._files, self._seal = settings, account, files, seal
        self._files_left = MAX_FILES
        self._bytes_left = _MAX_TOTAL * settings.max_download * MIB

    async def receive(self, channel: WorkerConnection, name: str) -> StoredFile:
        """Stores the channel's next blob."""
        self._count_file()
        with spool(self._settings) as draft:
            with draft.open("wb") as file:
                await channel.receive_blob_into(file, min(self._settings.max_download * MIB, self._bytes_left))
            self._bytes_left -= draft.stat().st_size
            async with channel.reading_ahead():
                return await asyncio.to_thread(self._keep, name, draft)

    async def rename(self, receipt: str, name: str) -> StoredFile:
        self._count_file()
        if not (record := self._seal.open("download", receipt)):
            raise Blocked("this session has stored no such download, so the gateway renamed none.")
        old, tag = record
        return await asyncio.to_thread(self._rename, old, tag, name)

    def _count_file(self) -> None:
        self._files_left -= 1
        if self._files_left < 0:
            raise ProtocolViolation("too many files")

    def _keep(self, name: str, draft: Path) -> StoredFile:
        return self._with_receipt(
            self._files.keep_download(self._account.caller, self._account.redactor.redact(name), draft)
        )

    def _rename(self, old: str, tag: str, new: str) -> StoredFile:
        return self._with_receipt(
            self._files.rename_download(self._account.caller, old, tag, self._account.redactor.redact(new))
        )

    def _with_receipt(self, stored: tuple[str, str]) -> StoredFile:
        return StoredFile(name=stored[0], receipt=self._seal.seal("download", stored))
