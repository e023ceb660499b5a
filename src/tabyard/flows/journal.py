"""What became of each row, as lines of JSON. A row is noted as begun, on the disk, before any of its data is sent."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

from filelock import FileLock, Timeout

from tabyard.errors import StorageFailed
from tabyard.flows.format import Flow
from tabyard.flows.rows import Row
from tabyard.private_files import FILE_MODE

VERSION = 1

# `failed` says that none of the row's data left the browser.
Status = Literal["begun", "done", "failed", "in_doubt"]


def keys_of(rows: list[Row], flow: Flow) -> list[str]:
    """By content, so that the file may be sorted or added to between runs. Equal rows are counted."""
    seen, keys = Counter[str](), []
    for row in rows:
        values = sorted((name, value) for name, value in row.values.items() if not flow.variables[name].secret)
        digest = hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]
        seen[digest] += 1
        keys.append(f"{digest}-{seen[digest]}")
    return keys


class Journal:
    def __init__(self, path: Path, flow: Flow, columns: list[str], fixed: Mapping[str, str]) -> None:
        shown = {name: value for name, value in fixed.items() if not flow.variables[name].secret}
        self.path = path
        self._heading = {"version": VERSION, "flow": flow.name, "columns": sorted(columns), "values": shown}
        self.records: dict[str, dict[str, Any]] = {}
        self._file: BinaryIO

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._storing():
                stack.enter_context(FileLock(f"{self.path}.lock", timeout=0, mode=FILE_MODE))
                self._file = stack.enter_context(os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600), "r+b"))
                self._load()
            yield

    def note(self, key: str, status: Status, **facts: Any) -> None:
        record = {"row": key, "status": status, **facts}
        self._append(record)
        self.records[key] = record

    def _load(self) -> None:
        content = self._file.read()
        # A line that a kill tore was never acted on, since the action follows the write.
        whole = content[: content.rfind(b"\n") + 1]
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                record = json.loads(line)
                if number == 1:
                    self._check(record)
                elif record["status"]:
                    self.records[record["row"]] = record
            except (ValueError, KeyError, TypeError):
                raise StorageFailed(
                    f"line {number} of {self.path} is damaged, so it is not known which rows were sent. "
                    "Check them on the site, then remove the journal and those rows."
                ) from None
        self._file.truncate(self._file.seek(len(whole)))
        if not whole:
            self._append(self._heading)

    def _check(self, heading: dict[str, Any]) -> None:
        if heading["version"] != VERSION:
            raise StorageFailed(f"{self.path} was written by a newer Tabyard. Upgrade to go on with it.")
        if heading != self._heading:
            raise StorageFailed(
                f"{self.path} is of a run with the columns {', '.join(heading['columns'])} and the values "
                f"{json.dumps(heading['values'])[:300]}. Go on with those, or remove it to run every row again."
            )

    def _append(self, record: dict[str, Any]) -> None:
        with self._storing():
            self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()
            os.fsync(self._file.fileno())

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise StorageFailed(f"another replay is using {self.path}. Wait for it to end.") from None
        except OSError as error:
            raise StorageFailed(f"cannot write {self.path}: {error.strerror}. Make room, or move the rows.") from None
