"""The Python API without `await`."""

from tabyard.interfaces.sync_api import SyncTabyard as Tabyard
from tabyard.interfaces.sync_api import SyncToolContext as ToolContext

__all__ = ["Tabyard", "ToolContext"]
