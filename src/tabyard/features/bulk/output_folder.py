"""The output of `tabyard fetch --from`: a Markdown file for each page, and an index from which a run resumes."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout

from tabyard.core.redaction.redactor import MASK, Redactor
from tabyard.core.storage.file_names import safe_name
from tabyard.core.storage.private_files import FILE_MODE, make_folder, remedy
from tabyard.errors import StorageFailed
from tabyard.site_results import Reading

VERSION = 1
INDEX = "index.jsonl"
_MAX_STEM_BYTES = 100
_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")
_RECORD_START = b'{"version": '


def key_of(url: str) -> str:
    """A URL's id. The index may hold the URL only in masked form, and file systems may fold its case."""
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]


class OutputFolder:
    """The folder of one fetch, which is locked while it is `opened`."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        self.index = path / INDEX
        self._path = path
        self._redactor = redactor
        self._records: dict[str, dict[str, Any]] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        lock = FileLock(self._path / ".lock", timeout=0, mode=FILE_MODE)
        with self._storage_errors():
            make_folder(self._path)
            try:
                lock.acquire()
            except Timeout:
                raise StorageFailed(
                    f"another fetch or crawl is writing to {self._path}. Wait, or change --out."
                ) from None
        try:
            with self._storage_errors():
                self._load()
            yield
        finally:
            lock.release()

    def has(self, url: str) -> bool:
        """Whether the page is saved."""
        return self._has_file(self._records.get(key_of(url), {}))

    def _has_file(self, record: dict[str, Any]) -> bool:
        """After a power cut a file can be empty, though the index names it."""
        with suppress(OSError):
            return bool(record.get("file") and (self._path / record["file"]).stat().st_size)
        return False

    def add(self, url: str, page: Reading) -> dict[str, Any]:
        """Saves a page or its error. The file comes first, so the index never names one that is not whole."""
        name = None if page.error else f"{self._stem(url)}-{key_of(url)}.md"
        record = self._record(url, page, name)
        with self._storage_errors():
            if name:
                self._replace(self._path / name, page.content.rstrip("\n") + "\n")
            self._append(record)
        return record

    def _record(self, url: str, page: Reading, file: str | None, **further: Any) -> dict[str, Any]:
        """Makes a URL's line of the index, and keeps it in memory."""
        key = key_of(url)
        facts = {field: value for field, value in vars(page).items() if field != "content"}
        for field in ("url", "final_url", "message"):
            facts[field] = facts[field] and _LOGIN.sub(MASK, self._redactor.redact(facts[field]))
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._records[key] = {"version": VERSION, "id": key, **facts, **further, "file": file, "time": now}
        return self._records[key]

    def _append(self, record: dict[str, Any]) -> None:
        self.index.touch(FILE_MODE)
        with self.index.open("ab") as index:
            index.write(_line(record).encode(errors="replace"))

    def put_in_order(self, urls: Iterable[str]) -> None:
        """Leaves one line for each URL. Pages of other lists stay before them; their errors are dropped."""
        listed = {key: self._records[key] for key in map(key_of, urls) if key in self._records}
        self._records = {k: r for k, r in self._records.items() if k not in listed and r.get("file")} | listed
        with self._storage_errors():
            self._replace(self.index, "".join(map(_line, self._records.values())))

    def _load(self) -> None:
        content = self.index.read_bytes() if self.index.exists() else b""
        *lines, last = content.split(b"\n")
        for number, line in enumerate([*lines, last], 1):
            try:
                record = json.loads(line)
                if record["version"] != VERSION:
                    raise StorageFailed(f"{self.index} was written by a newer Tabyard. Upgrade, or change --out.")
                self._records[record["id"]] = record
            except (ValueError, KeyError, TypeError):
                is_torn = number > len(lines) and _RECORD_START.startswith(line[: len(_RECORD_START)])
                if line.strip() and not is_torn:
                    raise StorageFailed(
                        f"line {number} of {self.index} is not Tabyard's. Remove it, or change --out."
                    ) from None
        if last:
            self._replace(self.index, "".join(map(_line, self._records.values())))

    def _stem(self, url: str) -> str:
        parts = urlsplit(url)
        words = self._redactor.redact(f"{parts.hostname}{unquote(parts.path)}")
        stem = re.sub(r"[^\w.]+|\.{2,}", "-", words).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        return safe_name(stem.strip("-."))

    def _replace(self, path: Path, text: str) -> None:
        self._temp_file(text).replace(path)

    def _temp_file(self, text: str) -> Path:
        temp_file = self._path / ".part"
        temp_file.unlink(missing_ok=True)
        temp_file.touch(FILE_MODE)
        temp_file.write_bytes(text.encode(errors="replace"))
        return temp_file

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageFailed(
                f"cannot use {self._path} as a folder: {error.strerror}. "
                f"{remedy(error)} and run this again, or change --out."
            ) from None


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"
