"""A download while the browser receives it, and the limit on its size."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tabyard.core.json_types import Json
from tabyard.core.settings import MIB

if TYPE_CHECKING:
    from tabyard.browser.engines.browser import BrowserContext


@dataclass
class DownloadTransfer:
    """A download on its way into the browser's temp dir. `done` gives what went wrong, or "" on success."""

    guid: str
    url: str
    suggested_name: str
    frame_id: str
    path: Path
    context: "BrowserContext"
    done: asyncio.Future[str]


def size_problem(progress: Json, limit_mib: float) -> str:
    """Why a download must be cancelled, going by one of the browser's progress events. Empty if it need not be."""
    if max(progress["totalBytes"], progress["receivedBytes"]) > limit_mib * MIB:
        return f"it is past the limit of {limit_mib:g} MiB. Raise --max-download."
    return ""
