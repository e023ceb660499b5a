"""Waits for a page to settle after an action: navigation, requests, short timers, animations. Each wait has a limit."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.side_effects import SideEffects
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.core.host_patterns import host_and_port, is_same_site
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import shorten
from tabyard.errors import DialogOpen

ACTION_TIMERS_MS = 500
MAX_TIMERS_MS = 2000
_LOAD_TIMERS_MS = 100
_INPUT_TIMERS_MS = 50
ACTION_S = 5.0
_PARSING_S = 5.0
_LOAD_S = 3.0
_SOCKET_REPLY_S = 0.5
_SOCKET_ANSWER_S = 3.0
_BEACON_S = 0.5
_MAX_URLS = 50


@dataclass
class SettleResult:
    navigated: bool = False
    # Whether timers longer than the limit are still to fire.
    timers_remain: bool = False
    unfinished: list[Request] = field(default_factory=list)


async def settle(
    tab: Tab, since_commit: int, timers_ms: int = ACTION_TIMERS_MS, seconds: float = ACTION_S
) -> SettleResult:
    """Waits until the page is quiet, a dialog opens or the tab closes.

    `since_commit` is the tab's count of documents before the action. Timers longer than `timers_ms` are not awaited.
    """
    call_deadline = deadline.current()
    loading = tab.loading
    requests = tab.requests
    began = tab.action.started_at or time.monotonic()
    commit = since_commit
    ends = call_deadline.allow(seconds)
    result = SettleResult()

    def moved_on() -> bool:
        return tab.stopped or loading.navigating or loading.commits != commit

    def is_quiet() -> bool:
        return not requests.busy and not loading.has_loads_since(began)

    while not tab.stopped:
        if loading.navigating:
            if tab.shared.pending.blocking_navigation(tab):
                break
            await _await_commit(tab)
            continue
        if loading.commits != commit:
            commit = loading.commits
            result.navigated = True
            if timers_ms <= ACTION_TIMERS_MS:
                timers_ms = _LOAD_TIMERS_MS
            await tab.signal.until(lambda: moved_on() or not loading.parsing, call_deadline.allow(_PARSING_S))
            ends = call_deadline.allow(0.2 if loading.parsing else _LOAD_S)
        # Only the page can say whether it is able to read a beacon's answer.
        asks_at = min(ends, call_deadline.allow(_BEACON_S)) if requests.awaited_beacons else ends
        await tab.signal.until(lambda: moved_on() or is_quiet(), asks_at)
        if requests.awaiting_message:
            await tab.signal.until(
                lambda: moved_on() or not requests.awaiting_message, min(ends, call_deadline.allow(_SOCKET_REPLY_S))
            )
            requests.awaiting_message = False
        while time.monotonic() < (expected := min(requests.answer_ends_at, began + _SOCKET_ANSWER_S, ends)):
            if await tab.signal.until(moved_on, expected):
                break
        if moved_on():
            continue
        activity = requests.activity
        result.timers_remain = await settle_scripts(tab, ends - time.monotonic(), timers_ms)
        if moved_on():
            continue
        if (is_quiet() and activity == requests.activity and not requests.awaiting_message) or time.monotonic() >= ends:
            result.unfinished = requests.awaited
            break
    if result.navigated:
        requests.treat_as_long_polls([request for request in result.unfinished if request.kind in ("XHR", "Fetch")])
        tab.starts_up_until = time.monotonic() + (MAX_TIMERS_MS / 1000 if result.timers_remain else 0)
    return result


def caused_requests(tab: Tab) -> list[Request]:
    """The requests that the running action has caused."""
    began = tab.action.started_at or math.inf
    return [request for request in tab.requests.log if request.is_caused and request.started_at >= began]


def writes_since(tab: Tab, moment: float) -> list[Request]:
    """The writes (such as POSTs) to the page's own site that actions have caused since `moment`."""
    host = host_and_port(tab.loading.url)[0] if tab.loading.url.startswith("http") else ""
    return [
        request
        for request in tab.requests.log
        if request.started_at >= moment and request.is_caused and request.is_write
        if is_same_site(host_and_port(request.url)[0], host)
    ]


async def _await_commit(tab: Tab) -> None:
    """Waits for the navigation to end or to send its next request, so that a timeout can name the right address."""
    loading, attempt = tab.loading, tab.loading.attempt
    url = shorten(attempt.url, 120) if attempt and loading.is_in_flight else "the site"
    async with deadline.waiting_for(f"{url} to answer", "Check the address, or try again later."):
        await tab.signal.until(
            lambda: tab.stopped or not loading.navigating or loading.attempt is not attempt, math.inf
        )


async def settle_scripts(tab: Tab, seconds: float, timers_ms: int) -> bool:
    """Waits for timers and animations only. Returns whether longer timers remain."""
    documents = {
        document
        for document in (*tab.action.documents, tab.frames.documents.get(tab.id))
        if document and document.alive
    }
    caused = caused_requests(tab)[-_MAX_URLS:]

    def arguments(document: Document) -> tuple[object, ...]:
        # A frame learns only that other frames, or a socket, sent something.
        urls = [request.url if request.frame_id == document.frame_id else "" for request in caused]
        return timers_ms, [*urls, ""] if tab.requests.has_sent_message else urls

    answers = await _wait_in_each(list(documents), seconds, "settle", arguments)
    for document, answer in answers.items():
        if report := answer["sideEffects"]:
            take_report(tab, document, report)
    return any(answer["timersRemain"] for answer in answers.values())


async def settle_input(tab: Tab) -> None:
    """Waits for the short timers with which a page answers a key, a focus or a selection."""
    await settle_scripts(tab, 1, _INPUT_TIMERS_MS)


def take_report(tab: Tab, document: Document, report: Json) -> None:
    """Keeps what a document says of the action. The reads that its own timers sent are not the action's."""
    tab.action.side_effects[document] = SideEffects.parse(report)
    tab.requests.give_up_on_beacons(report["unreadable"], time.monotonic() - _BEACON_S)
    if report["polls"]:
        for request in caused_requests(tab):
            if not request.is_write and request.frame_id == document.frame_id and request.url in report["polls"]:
                request.is_caused = False


async def finish_starting_up(tab: Tab) -> None:
    """Waits for a new page's timers. One may still attach handlers, and input before that would be lost."""
    if (left := tab.starts_up_until - time.monotonic()) > 0:
        tab.starts_up_until = 0
        await settle_scripts(tab, left, MAX_TIMERS_MS)


async def await_change(tab: Tab, seconds: float) -> bool:
    """Whether the page changed, or began to, within the time."""
    ends = deadline.current().allow(seconds)
    activity, commits = tab.requests.activity, tab.loading.commits

    def has_changed() -> bool:
        return (
            tab.stopped or tab.loading.navigating or (activity, commits) != (tab.requests.activity, tab.loading.commits)
        )

    waits = [asyncio.ensure_future(_changed(document, ends)) for document in tab.frames.visible]
    waits.append(asyncio.ensure_future(tab.signal.until(has_changed, ends)))
    try:
        done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
    return any([wait.result() for wait in done])  # noqa: C419 (each result is collected, so that no error goes unseen)


async def _changed(document: Document, ends: float) -> bool:
    answers = await _wait_in_each([document], ends - time.monotonic(), "awaitChange")
    return any(answers.values()) or not document.alive


async def _wait_in_each(
    documents: list[Document],
    seconds: float,
    name: str,
    arguments: Callable[[Document], tuple[object, ...]] = lambda _: (),
) -> dict[Document, Any]:
    """Calls a waiting function of the injected script in all of these documents at once."""
    seconds = max(seconds, 0.05)
    results = {}
    for document, reply in [
        (document, document.call_nowait(name, round(seconds * 1000), *arguments(document))) for document in documents
    ]:
        # Where scripts are sandboxed away no timer fires, so the page's own limit would never end the wait.
        with suppress(DocumentGone, DialogOpen, CdpError, TimeoutError):
            async with asyncio.timeout(seconds + 1):
                results[document] = await document.result(reply)
    return results
