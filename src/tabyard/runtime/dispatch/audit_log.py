"""The audit log: one line of JSON for each call, in files that rotate. Several processes may write to it."""

import json
import logging
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from tabyard.browser.network.url_parsing import mask_login
from tabyard.core.call_context import CallContext
from tabyard.core.quoting import shorten
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.private_files import make_folder
from tabyard.errors import StorageFailed
from tabyard.runtime.dispatch.typed_value_masking import without_typed_values

VERSION = 1
_FILE = "audit.jsonl"
_LONGEST_TEXT = 2000
_MOST_ITEMS = 100
_LONGEST_ARGUMENTS = 16_000
_FREE_CALLS_A_MINUTE = 60

logger = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, settings: Settings, is_remote: bool) -> None:
        self._settings, self._is_remote = settings, is_remote
        self._free_calls = Counter[str]()
        self._skipped = Counter[str]()
        self._minute = 0
        self._problem = ""

    def refuse_if_broken(self) -> None:
        """The refusal is logged too, so the first line that gets through ends this."""
        if self._problem and self._settings.audit == "required":
            raise StorageFailed(f"the audit log cannot be written ({self._problem}), so nothing was run. Make room.")

    def write(self, facts: dict[str, Any], arguments: dict[str, Any], errand: CallContext, redactor: Redactor) -> None:
        if self._settings.audit == "off" or self._is_skipped(facts["caller"], errand):
            return
        details = {
            **({"label": errand.label} if errand.label else {}),
            "url": errand.url,
            "blocked": errand.blocked,
            "approvals": [{"of": deed, "given": given} for deed, given in errand.approvals],
        }
        record = facts | {"arguments": loggable(facts["tool"], arguments, errand, redactor)}
        record |= {name: bounded(value, redactor) for name, value in details.items()}
        if skipped := self._skipped.pop(facts["caller"], 0):
            record["skipped"] = skipped
        self.append(record)

    def append(self, record: dict[str, Any]) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"version": VERSION, "time": now, **record})
        try:
            if self._settings.audit_stdout:
                print(line, flush=True)
            else:
                self._handler.handle(logging.makeLogRecord({"msg": line}))
        except OSError as error:
            if not self._problem:
                logger.error("the audit log cannot be written", extra={"reason": str(error)})
            self._problem = error.strerror or str(error)
        else:
            self._problem = ""

    def _is_skipped(self, caller: str, errand: CallContext) -> bool:
        """Calls that no limit counts must not let one caller rotate everyone's lines away."""
        if not self._is_remote or errand.was_admitted:
            return False
        if (minute := int(time.monotonic() / 60)) != self._minute:
            self._minute, self._free_calls = minute, Counter()
        self._free_calls[caller] += 1
        is_skipped = self._free_calls[caller] > _FREE_CALLS_A_MINUTE
        self._skipped[caller] += is_skipped
        return is_skipped

    @cached_property
    def _handler(self) -> logging.Handler:
        from concurrent_log_handler import ConcurrentRotatingFileHandler

        class Handler(ConcurrentRotatingFileHandler):
            def handleError(self, record: logging.LogRecord) -> None:
                """Logging swallows failures, and this one must be known."""
                raise

        folder = folder_of(self._settings)
        make_folder(folder)
        size, files = int(self._settings.audit_size * MIB), self._settings.audit_files
        return Handler(folder / _FILE, maxBytes=size, backupCount=files, encoding="utf-8", chmod=0o600)


def loggable(tool: str, arguments: dict[str, Any], errand: CallContext, redactor: Redactor) -> dict[str, Any]:
    given = without_typed_values(tool, arguments, errand)
    # An address that was typed may be too malformed for its login to be found in running text.
    if isinstance(given.get("url"), str):
        given["url"] = mask_login(given["url"])
    if isinstance(given.get("urls"), list):
        given["urls"] = [mask_login(str(url)) for url in given["urls"][:_MOST_ITEMS]]
    shown: dict[str, Any] = bounded(given, redactor)
    is_short = len(text := json.dumps(shown)) <= _LONGEST_ARGUMENTS
    return shown if is_short else {"shortened": shorten(text, _LONGEST_ARGUMENTS // 2)}


def folder_of(settings: Settings) -> Path:
    return settings.data_dir / "audit"


def lines_of(settings: Settings) -> Iterator[str]:
    """Oldest first."""
    folder = folder_of(settings)
    rotated = [path for path in folder.glob(_FILE + ".*") if path.suffix[1:].isdecimal()]
    for path in [*sorted(rotated, key=lambda path: -int(path.suffix[1:])), *folder.glob(_FILE)]:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                yield from filter(str.strip, file)
        except OSError as error:
            raise StorageFailed(f"cannot read {path}: {error.strerror}. Check its permissions.") from None


def bounded(value: Any, redactor: Redactor, depth: int = 0) -> Any:
    if isinstance(value, dict) and depth < 3:
        items = list(value.items())[:_MOST_ITEMS]
        return {bounded(str(key), redactor): bounded(item, redactor, depth + 1) for key, item in items}
    if isinstance(value, list) and depth < 3:
        return [bounded(item, redactor, depth + 1) for item in value[:_MOST_ITEMS]]
    if value is None or isinstance(value, bool | int | float):
        return value
    return shorten(redactor.clean_record(str(value)[: 10 * _LONGEST_TEXT]), _LONGEST_TEXT)
