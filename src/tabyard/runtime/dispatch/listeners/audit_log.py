"""The audit log: one line of JSON for each call, in files that rotate. Several processes may write to it."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from tabyard.browser.network.url_parsing import mask_login
from tabyard.core.call_context import CallContext, CallLog
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.private_files import make_folder
from tabyard.core.untrusted_text import shorten
from tabyard.errors import StorageFailed
from tabyard.runtime.dispatch.pipeline import CallListener, DispatchedCall
from tabyard.runtime.dispatch.stages.masking import without_typed_values
from tabyard.runtime.dispatch.tool_registry import Arguments

VERSION = 1
_FILE = "audit.jsonl"
_MAX_TEXT_CHARS = 2000
_MAX_ITEMS = 100
_MAX_ARGUMENTS_CHARS = 16_000
_FREE_CALLS_A_MINUTE = 60
_WRITE_S = 5
_STALLED = "it is locked, or its disk does not answer"

logger = logging.getLogger(__name__)


class AuditLog(CallListener):
    """Writes a line for each call and step. Lines are written in a thread, since the file's lock may be held."""

    def __init__(self, settings: Settings, is_remote: bool) -> None:
        self._settings = settings
        self._is_remote = is_remote
        self._free_calls = Counter[str]()
        self._skipped = Counter[str]()
        self._minute = 0
        self._problem = ""
        # One thread keeps the lines in order.
        self._writer = ThreadPoolExecutor(1, "audit")
        self._last_write: asyncio.Future[None] | None = None

    def call_ended(self, call: DispatchedCall, facts: dict[str, Any]) -> None:
        self.write(facts | {"step": True} if call.is_step else facts, call.given, call.context, call.account.redactor)

    async def until_stored(self, call: DispatchedCall) -> None:
        # A required log must not fall behind by even one step. Otherwise the call waits for all its steps' lines.
        if not call.is_step or self._settings.audit == "required":
            await self.flush()

    async def flush(self) -> None:
        """Waits for the lines so far. If they take too long they are written later, and the log counts as broken."""
        if (write := self._last_write) and not write.done():
            await asyncio.wait([write], timeout=_WRITE_S)
            if not write.done():
                self._problem = _STALLED

    def refuse_if_broken(self) -> None:
        """Raises if a required log cannot be written. The refusal is logged too, and ends this if it gets through."""
        if self._problem and self._settings.audit == "required":
            step = "Try again shortly." if self._problem == _STALLED else "Make room."
            raise StorageFailed(f"the audit log cannot be written ({self._problem}), so nothing was run. {step}")

    def write(self, facts: dict[str, Any], arguments: Arguments, context: CallContext, redactor: Redactor) -> None:
        log = context.log
        if self._settings.audit == "off" or self._is_skipped(facts["caller"], log):
            return
        details = {
            **({"label": log.label} if log.label else {}),
            "url": log.url,
            "blocked": log.blocked,
            "approvals": [{"of": action, "given": is_given} for action, is_given in context.approvals.history],
        }
        record = facts | {"arguments": loggable(facts["tool"], arguments, log, redactor)}
        record |= {name: bounded(value, redactor) for name, value in details.items()}
        if skipped := self._skipped.pop(facts["caller"], 0):
            record["skipped"] = skipped
        self.append(record)

    def append(self, record: dict[str, Any]) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"version": VERSION, "time": now, **record})
        self._last_write = asyncio.get_running_loop().run_in_executor(self._writer, self._write_line, line)

    def _write_line(self, line: str) -> None:
        try:
            if self._settings.audit_stdout:
                print(line, flush=True)
            else:
                self._handler.handle(logging.makeLogRecord({"msg": line}))
        # The handler raises `RuntimeError` on a file system that has no locks.
        except (OSError, RuntimeError) as error:
            if not self._problem:
                logger.error("the audit log cannot be written", extra={"reason": str(error)})
            self._problem = getattr(error, "strerror", None) or str(error)
        else:
            self._problem = ""

    def _is_skipped(self, caller: str, log: CallLog) -> bool:
        """Whether to leave out a call that no limit counts, so that one caller cannot rotate everyone's lines away."""
        if not self._is_remote or log.was_admitted:
            return False
        if (minute := int(time.monotonic() / 60)) != self._minute:
            self._minute, self._free_calls = minute, Counter()
        self._free_calls[caller] += 1
        is_skipped = self._free_calls[caller] > _FREE_CALLS_A_MINUTE
        if is_skipped:
            self._skipped[caller] += 1
        return is_skipped

    @cached_property
    def _handler(self) -> logging.Handler:
        from concurrent_log_handler import ConcurrentRotatingFileHandler

        class StrictHandler(ConcurrentRotatingFileHandler):
            def handleError(self, record: logging.LogRecord) -> None:
                """Raises the failure, which logging would swallow."""
                raise

        folder = folder_of(self._settings)
        make_folder(folder)
        size, files = int(self._settings.audit_size * MIB), self._settings.audit_files
        return StrictHandler(folder / _FILE, maxBytes=size, backupCount=files, encoding="utf-8", chmod=0o600)


def loggable(tool: str, arguments: Arguments, log: CallLog, redactor: Redactor) -> dict[str, Any]:
    given = without_typed_values(tool, arguments, log)
    # An address that was typed may be too malformed for its login to be found in running text.
    if isinstance(given.get("url"), str):
        given["url"] = mask_login(given["url"])
    if isinstance(given.get("urls"), list):
        given["urls"] = [mask_login(str(url)) for url in given["urls"][:_MAX_ITEMS]]
    shown: dict[str, Any] = bounded(given, redactor)
    is_short = len(text := json.dumps(shown)) <= _MAX_ARGUMENTS_CHARS
    return shown if is_short else {"shortened": shorten(text, _MAX_ARGUMENTS_CHARS // 2)}


def folder_of(settings: Settings) -> Path:
    return settings.data_dir / "audit"


def lines_of(settings: Settings) -> Iterator[str]:
    """The lines of every file of the log, oldest first."""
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
        items = list(value.items())[:_MAX_ITEMS]
        return {bounded(str(key), redactor): bounded(item, redactor, depth + 1) for key, item in items}
    if isinstance(value, list) and depth < 3:
        return [bounded(item, redactor, depth + 1) for item in value[:_MAX_ITEMS]]
    if value is None or isinstance(value, bool | int | float):
        return value
    text = json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    return shorten(redactor.redact_record(text[: 10 * _MAX_TEXT_CHARS]), _MAX_TEXT_CHARS)
