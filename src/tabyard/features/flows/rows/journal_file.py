"""The journal of a run over rows. A row is recorded as begun, on the disk, before any of its data is sent."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import FileLock, Timeout

from tabyard.core.redaction.redactor import MASK
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.storage.private_files import FILE_MODE, remedy, write_atomically
from tabyard.errors import StorageFailed
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.fingerprints import Fingerprint

VERSION = 2

# `failed` says that none of the row's data left the browser.
# `unchecked` says that every step ran, and no check confirmed it.
Status = Literal["begun", "done", "unchecked", "failed", "in_doubt"]

_VERSION_1_ID = re.compile(r"[\da-f]{24}-\d+")


def new_id() -> str:
    return secrets.token_hex(8)


def path_for(rows: Path, flow: Flow) -> Path:
    return rows.with_suffix(f".{flow.name}.journal")


def has_records(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(file.readline() and file.readline())
    return False


class Journal:
    """A file of JSON lines. The first describes the run; each other is a row's record, and replaces earlier ones."""

    def __init__(
        self, path: Path, flow: Flow, columns: list[str], fixed: Mapping[str, str], store: EncryptedStore
    ) -> None:
        shown = {name: value for name, value in fixed.items() if not flow.variables[name].secret}
        self.path = path
        self.records: dict[str, dict[str, Any]] = {}
        # The key of the fingerprints. It is empty if the journal comes from another data folder.
        self.key = secrets.token_bytes(32)
        self._store = store
        self._run = {"flow": flow.name, "columns": sorted(columns), "values": _masked(shown)}
        self._heading: dict[str, Any] = {"version": VERSION, **self._run}
        self._heading["secret_columns"] = sorted(name for name in columns if flow.variables[name].secret)
        self._heading["key"] = store.encrypt(self.key.hex())

    @property
    def secret_columns(self) -> list[str]:
        """The columns that were secret when the journal was begun, whatever the flow says now."""
        return list(self._heading["secret_columns"])

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._storage_errors():
                stack.enter_context(FileLock(f"{self.path}.lock", timeout=0, mode=FILE_MODE))
                self._load()
            yield

    def append(self, id_: str, status: Status, fingerprint: Fingerprint, **facts: Any) -> None:
        record = {"row": id_, "status": status, **facts, "fingerprint": fingerprint}
        with self._storage_errors(), self.path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(_line(record))
            file.flush()
            os.fsync(file.fileno())
        self.records[id_] = record

    def replace(self, records: dict[str, dict[str, Any]]) -> None:
        """Writes the whole journal anew. A failure leaves it as it was."""
        with self._storage_errors():
            write_atomically(self.path.resolve(), b"".join(map(_line, [self._heading, *records.values()])))
        self.records = records

    def _load(self) -> None:
        content = self.path.read_bytes() if self.path.exists() else b""
        # A line that a kill tore was never acted on, since the action follows the write.
        whole = content[: content.rfind(b"\n") + 1]
        lines = whole.splitlines()
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line)
                if number > 1:
                    self.records[record["row"]] = _checked(record)
                elif len(lines) > 1:
                    self._adopt(record)
            except (ValueError, KeyError, TypeError):
                raise StorageFailed(
                    f"line {number} of {self.path} is damaged, so it is not known which rows were sent. "
                    "Check them on the site, then remove the journal and those rows."
                ) from None
        if not self.records:
            self.replace({})
        elif whole != content:
            os.truncate(self.path, len(whole))

    def _adopt(self, heading: dict[str, Any]) -> None:
        """Takes over a stored journal's first line, if it describes the same run."""
        if heading["version"] not in (1, VERSION):
            raise StorageFailed(f"{self.path} was written by a newer Tabyard. Upgrade to go on with it.")
        heading["values"] = _masked(dict(heading["values"]))
        if {name: heading[name] for name in self._run} != self._run:
            raise StorageFailed(
                f"{self.path} is of a run with the columns {', '.join(heading['columns'])} and the values "
                f"{json.dumps(heading['values'])[:300]}. Go on with those, or remove it to run every row again."
            )
        if heading["version"] == VERSION:
            self._heading, self.key = heading, bytes.fromhex(self._store.decrypt(heading["key"]) or "")
            if self.secret_columns and not self.key:
                raise StorageFailed(
                    f"{self.path} needs the store key that it was begun with, to tell secret values apart. "
                    "Give that --data-dir, or set TABYARD_STORE_KEY to the content of its store.key."
                )

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise StorageFailed(f"another replay is using {self.path}. Wait for it to end.") from None
        except OSError as error:
            raise StorageFailed(
                f"cannot write {self.path}: {error.strerror}. {remedy(error)}, or move the rows."
            ) from None


def _masked(values: dict[str, str]) -> dict[str, str]:
    """Masks card numbers and keys, which a flow may not have marked as secret."""
    return {name: MASK if kind_of([name], value) else value for name, value in values.items()}


def _checked(record: dict[str, Any]) -> dict[str, Any]:
    if "fingerprint" in record:
        is_whole = set(record["fingerprint"]) == set(Fingerprint.__annotations__)
    else:
        is_whole = bool(_VERSION_1_ID.fullmatch(record["row"]))
    if not is_whole or record["status"] not in get_args(Status):
        raise ValueError
    return record


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"
