"""The downloads that a worker has handed to the gateway, and the names that they got in the store."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tabyard.errors import NotFound, TabyardError
from tabyard.interfaces.cluster.wire_protocol import StoredFile
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources


class _Entry(NamedTuple):
    local_name: str
    # None if the store lost it.
    stored: StoredFile | None


class StoredDownloads:
    """Each such file stays in the pod with its name and size, but no content, since the pod's disk is its memory."""

    def __init__(self, resources: GatewayResources) -> None:
        self._resources = resources
        # By inode, which a file keeps when `rename_download` gives it another name.
        self._entries: dict[int, _Entry] = {}

    def names(self) -> dict[str, str]:
        """The name in the store for each name in the pod."""
        return {entry.local_name: entry.stored.name for entry in self._entries.values() if entry.stored}

    def unsent(self, paths: list[Path]) -> list[Path]:
        return [path for path in dict.fromkeys(paths) if path.exists() and path.stat().st_ino not in self._entries]

    def note_sent(self, path: Path, stored: StoredFile | None) -> None:
        if not path.exists():
            return
        facts = path.stat()
        self._entries[facts.st_ino] = _Entry(path.name, stored)
        os.truncate(path, 0)
        os.truncate(path, facts.st_size)

    async def send(self, paths: list[Path]) -> None:
        """Hands over files in the midst of a call. One that the store refuses goes with the reply."""
        for path in self.unsent(paths):
            with suppress(TabyardError):
                self.note_sent(path, await self._resources.store_download(path))

    async def rename(self, path: Path) -> None:
        """Has the store follow a file's renaming, if it has the file already."""
        inode = path.stat().st_ino
        if not (entry := self._entries.get(inode)) or entry.local_name == path.name:
            return
        # If this fails, replies go on naming the file as the store does.
        self._entries[inode] = entry._replace(local_name=path.name)
        if not entry.stored:
            raise NotFound("the latest download was lost, since the store did not take it. Download it again.")
        self._entries[inode] = _Entry(path.name, await self._resources.rename_download(entry.stored, path.name))
