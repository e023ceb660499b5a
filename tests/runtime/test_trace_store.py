"""Stored traces, when some of them cannot be read."""

import pytest

from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StorageFailed
from tabyard.runtime.monitor.trace_store import TraceStore

pytestmark = pytest.mark.unit


def trace(number):
    return {"id": f"20310304-120000-{number:08x}", "ended": number, "entries": []}


def test_a_trace_with_a_lost_key_keeps_no_later_one_from_being_listed_or_pruned(tmp_path):
    traces = TraceStore(EncryptedStore(Settings(data_dir=tmp_path)), "local")
    traces.save(trace(0))
    (tmp_path / "store.key").unlink()
    with pytest.raises(StorageFailed, match="another key"):
        traces.summaries()
    for number in range(1, 22):
        traces.save(trace(number))
    assert [summary["ended"] for summary in traces.summaries()] == list(range(21, 1, -1))
