"""Reads what a tab has recorded into masked, typed entries."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from tabyard.browser.page.console_messages import Message
from tabyard.browser.page.log.call_stacks import StackFrame
from tabyard.browser.page.log.traffic import Exchange, Navigation, SocketEvent
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.features.page_log.masking import LogMasker
from tabyard.features.page_log.stacks import StackWriter
from tabyard.results import LogEntry

Kind = Literal["all", "errors", "console", "requests"]
Record = Message | Exchange | SocketEvent | Navigation

# How long a busy page may take to give bodies and logged objects.
_PAGE_S = 3
_MAX_BODIES_ASKED = 50
_MAX_BODY_BYTES = 1_000_000
_MAX_CHARS_ASKED = 3_000_000
_TEXT_TYPES = ("text", "json", "xml", "javascript")


@dataclass(eq=False)
class LogItem:
    """An entry, and the record that it was made from."""

    record: Record
    entry: LogEntry

    def mark_read(self) -> None:
        if isinstance(self.record, Message):
            self.record.read_count = self.record.count
        elif not isinstance(self.record, Navigation):
            self.record.is_read = True


class LogReader:
    """One reading of a tab's log."""

    def __init__(self, tab: Tab, masker: LogMasker, stacks: StackWriter) -> None:
        self._tab, self._masker, self._stacks = tab, masker, stacks
        self._bodies: dict[Exchange, str] = {}
        self._epoch = time.time() - time.monotonic()

    async def read(self, kind: Kind, find: str, with_bodies: bool, only_new: bool) -> list[LogItem]:
        """The matching entries and every navigation, oldest first."""
        tab = self._tab
        if tab.console.expanding and not tab.stopped:
            await asyncio.wait(tab.console.expanding, timeout=_seconds_for_page())
        everything: list[Record] = [*tab.console.messages, *tab.traffic.exchanges, *tab.traffic.socket_events]
        records = [each for each in everything if _is_of_kind(each, kind) and not (only_new and _is_read(each))]
        records = _in_order(records, list(tab.traffic.navigations))
        # A dialog keeps the page from answering.
        if not tab.stopped:
            await self._map_stacks(records)
            exchanges = [each for each in records if isinstance(each, Exchange)]
            await self._read_bodies([each for each in exchanges if with_bodies or each.request.has_failed], find)
        headers = (each for one in tab.traffic.exchanges for each in (one.request_headers, one.response_headers))
        await self._masker.prepare((text for record in records for text in self._texts_of(record)), headers)
        items = []
        for record in records:
            items.append(LogItem(record, self._entry(record, with_bodies, only_new)))
            # Masking a large body is slow, and other sessions share this thread.
            await asyncio.sleep(0)
        return [item for item in items if item.entry.kind == "navigation" or _matches(item.entry, find)]

    async def _map_stacks(self, records: list[Record]) -> None:
        unmapped = [
            record
            for record in records
            if isinstance(record, Message | Exchange) and record.mapped_stack is None and _stack_of(record)
        ]
        await self._stacks.load_maps([(_stack_of(record), _time_of(record)) for record in unmapped])
        for record in unmapped:
            is_thrown = isinstance(record, Message) and record.source == "exception"
            record.mapped_stack = self._stacks.write(_stack_of(record), _time_of(record), is_thrown)

    async def _read_bodies(self, exchanges: list[Exchange], find: str) -> None:
        """Asks the browser for the bodies that were not kept. An asset's is read only if `find` names its address."""

        async def read(exchange: Exchange) -> None:
            body = await exchange.read_response_body()
            total = sum(len(each) for each in self._bodies.values())
            if body is not None and len(body) <= min(_MAX_BODY_BYTES, _MAX_CHARS_ASKED - total):
                self._bodies[exchange] = body

        wanted = [
            each
            for each in exchanges
            if each.response_body is None and each.request.received_bytes <= _MAX_BODY_BYTES
            if each.request.method != "OPTIONS" and any(part in each.request.mime_type for part in _TEXT_TYPES)
            if not each.is_asset or (find and find.casefold() in self._masker.text(each.request.url).casefold())
        ]
        if tasks := [asyncio.create_task(read(exchange)) for exchange in wanted[::-1][:_MAX_BODIES_ASKED]]:
            try:
                await asyncio.wait(tasks, timeout=_seconds_for_page())
            finally:
                for task in tasks:
                    task.cancel()

    def _response_body(self, exchange: Exchange) -> str | None:
        return self._bodies.get(exchange, exchange.response_body)

    def _texts_of(self, record: Record) -> Iterator[str]:
        if isinstance(record, Message):
            yield from (record.text, *(record.mapped_stack or ()))
        elif isinstance(record, Exchange):
            yield from (record.request.url, record.request_body or "", self._response_body(record) or "")
            yield from record.mapped_stack or ()
        else:
            yield from (record.url, (record.data or "") if isinstance(record, SocketEvent) else "")

    def _entry(self, record: Record, with_bodies: bool, only_new: bool) -> LogEntry:
        mask = self._masker.text
        when = datetime.fromtimestamp(self._epoch + _time_of(record), UTC).isoformat(timespec="milliseconds")
        if isinstance(record, Navigation):
            text = "moved" if record.is_in_page else "loaded"
            return LogEntry(kind="navigation", time=when, text=text, url=mask(record.url))
        if isinstance(record, SocketEvent):
            data = mask(record.data) if with_bodies and record.data is not None else None
            entry = LogEntry(kind="socket", time=when, text=record.event, url=mask(record.url))
            return replace(entry, request_body=data) if record.event == "sent" else replace(entry, response_body=data)
        stack = [mask(line) for line in record.mapped_stack or ()]
        if isinstance(record, Exchange):
            return self._request_entry(record, when, stack, with_bodies)
        times = record.count - record.read_count if only_new else record.count
        return LogEntry(
            kind=record.source, time=when, level=record.level, text=mask(record.text), count=times, stack=stack
        )

    def _request_entry(self, exchange: Exchange, when: str, stack: list[str], with_bodies: bool) -> LogEntry:
        request, masker = exchange.request, self._masker
        sent = exchange.request_body if with_bodies else None
        # The body of a refusal usually gives its cause.
        received = self._response_body(exchange) if with_bodies or request.has_failed else None
        failure = request.block_reason or request.failure.removeprefix("net::")
        return LogEntry(
            kind="request",
            time=when,
            level="error" if request.has_failed else "info",
            stack=stack,
            url=masker.text(request.url),
            method=request.method,
            status=exchange.status,
            # The browser also aborts a response that it has no use for, such as a script's 404.
            failure="" if request.status and failure == "ERR_ABORTED" else failure,
            resource_type="preflight"
            if request.method == "OPTIONS" and request.kind == "Other"
            else request.kind.lower(),
            size=(request.received_bytes or request.expected_bytes or 0) if request.status else None,
            duration_ms=None if exchange.ended is None else round(max(exchange.ended - exchange.began, 0) * 1000, 1),
            is_mocked=request.is_mocked,
            request_headers=masker.headers(exchange.request_headers) if with_bodies else {},
            response_headers=masker.headers(exchange.response_headers) if with_bodies else {},
            request_body=sent and masker.text(sent),
            response_body=received and masker.text(received),
        )


def _seconds_for_page() -> float:
    return max(deadline.current().allow(_PAGE_S) - time.monotonic(), 0)


def _in_order(records: list[Record], navigations: list[Navigation]) -> list[Record]:
    """Oldest first, except that a page's own request follows the navigation that it led to."""
    committed = {each.request_id: each.at for each in navigations}

    def moment(record: Record) -> float:
        if isinstance(record, Exchange) and not record.is_redirected:
            return committed.get(record.request_id, _time_of(record))
        return _time_of(record)

    return sorted([*navigations, *records], key=moment)


def _time_of(record: Record) -> float:
    return record.request.started_at if isinstance(record, Exchange) else record.at


def _stack_of(record: Message | Exchange) -> list[StackFrame]:
    if isinstance(record, Message):
        return record.stack
    return record.initiator if record.request.has_failed else []


def _is_read(record: Record) -> bool:
    if isinstance(record, Message):
        return record.read_count == record.count
    return not isinstance(record, Navigation) and record.is_read


def _is_of_kind(record: Record, kind: Kind) -> bool:
    if kind == "errors":
        has_failed = isinstance(record, Exchange) and record.request.has_failed
        return has_failed or (isinstance(record, Message) and record.is_problem)
    return kind == "all" or isinstance(record, Message) == (kind == "console")


def _matches(entry: LogEntry, find: str) -> bool:
    """Only what is masked is searched, or guesses could spell out a secret."""
    first_line = f"{entry.method} {entry.url} {entry.status or ''} {entry.failure} {entry.resource_type}"
    parts = [entry.kind, f"{entry.level}: {entry.text}", first_line, entry.request_body, entry.response_body]
    searched = "\n".join([*filter(None, parts), *entry.stack]).casefold()
    return all(word in searched for word in find.casefold().split())
