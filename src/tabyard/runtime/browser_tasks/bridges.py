"""Pages that have connected through the bridge script, and the tasks that they claim.

A task is offered to each page that fits, and granted to the first that claims it. From then on it is that document's
alone. The grant is repeated only to the same document, which knows whether it has had it.
"""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import NoPage, OutcomeUnknown, TooManyTabs
from tabyard.runtime.browser_tasks.task import BrowserTask

# How long a page may take to reload or reconnect.
_RECONNECT_S = 5
# An HTML fragment may need a person, so visible pages are asked first.
_HEAD_START_S = 0.1
_MAX_PAGES = 100


@dataclass(eq=False)
class BridgePage:
    """A document that has loaded the bridge script. It outlives its socket for a few seconds."""

    caller: str
    origin: str
    id: str
    is_visible: bool
    # None while it is disconnected.
    send: Callable[[Json], None] | None = None
    reconnect_timer: asyncio.TimerHandle | None = None

    def send_message(self, kind: str, **fields: object) -> None:
        if self.send:
            self.send({"type": kind, **fields})


@dataclass
class _TaskRun:
    caller: str
    origin: str
    task: BrowserTask
    claimant: BridgePage | None = None
    done: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    def can_run_in(self, page: BridgePage) -> bool:
        return (page.caller, page.origin) == (self.caller, self.origin)

    def grant(self) -> None:
        if self.claimant:
            source = "" if self.task.is_fragment else self.task.source
            self.claimant.send_message("grant", id=self.task.id, source=source, orders=self.task.run_options())

    def fail(self, error: Exception) -> None:
        if not self.done.done():
            self.done.set_exception(error)


class BridgeRegistry:
    """The connected pages of all callers, and the tasks that are offered to them or running in them."""

    def __init__(self) -> None:
        self._pages: list[BridgePage] = []
        self._runs: dict[str, _TaskRun] = {}

    def origins(self, caller: str) -> list[str]:
        """The origins of the caller's pages. Those that the person is likeliest to be looking at come first."""
        own = [page for page in reversed(self._pages) if page.caller == caller]
        return list(dict.fromkeys(page.origin for page in sorted(own, key=lambda p: (not p.send, not p.is_visible))))

    async def run(self, caller: str, origin: str, task: BrowserTask) -> None:
        run = self._runs[task.id] = _TaskRun(caller, origin, task)
        seconds = task.start_clock()
        pages = list(filter(run.can_run_in, self._pages))
        first = [page for page in pages if page.is_visible and page.send] or pages
        self._offer(run, first)
        later = asyncio.get_running_loop().call_later(_HEAD_START_S, self._offer, run, set(pages) - set(first))
        try:
            async with asyncio.timeout(seconds):
                await run.done
        except TimeoutError:
            raise task.timeout_error() from None
        finally:
            later.cancel()
            del self._runs[task.id]
            deadline.current().sent_input |= task.has_started
            if run.claimant:
                run.claimant.send_message("forget", id=task.id)

    def connect(self, page: BridgePage, known_task_ids: Iterable[str]) -> BridgePage:
        """Registers a page, and returns its record: the earlier one, if this document is reconnecting."""
        own = [other for other in self._pages if other.caller == page.caller]
        if earlier := next((other for other in own if (other.origin, other.id) == (page.origin, page.id)), None):
            earlier.send, earlier.is_visible = page.send, page.is_visible
            page = earlier
            if page.reconnect_timer:
                page.reconnect_timer.cancel()
        elif sum(bool(other.send) for other in own) >= _MAX_PAGES:
            raise TooManyTabs(f"{_MAX_PAGES} pages are connected already. Close some.")
        else:
            self._pages.append(page)
        page.send_message("welcome")
        for task_id in set(known_task_ids) - self._runs.keys():
            page.send_message("forget", id=task_id)
        for run in self._runs.values():
            if run.claimant is page:
                run.grant()
            elif run.can_run_in(page):
                self._offer(run, [page])
        return page

    def handle_message(self, page: BridgePage, message: Json) -> None:
        kind = message.get("type")
        run = self._runs.get(str(message.get("id")))
        if kind == "visibility":
            page.is_visible = bool(message.get("visible"))
        elif kind == "leave":
            self._fail_tasks_of(page, "was left or reloaded")
        elif not run or run.done.done():
            return
        elif kind == "claim" and run.can_run_in(page) and not run.claimant:
            run.claimant = page
            run.task.has_started = True
            run.grant()
        elif kind == "report" and run.claimant is page:
            try:
                if run.task.handle_report(message.get("report")):
                    run.done.set_result(None)
            except Exception as error:  # noqa: BLE001 (it belongs to the call that waits, as does its on_progress)
                run.fail(error)

    def disconnect(self, page: BridgePage) -> None:
        """Notes that the page's socket has closed. Its tasks fail unless it reconnects in time."""
        page.send = None
        page.reconnect_timer = asyncio.get_running_loop().call_later(_RECONNECT_S, self._remove_page, page)

    def _offer(self, run: _TaskRun, pages: Iterable[BridgePage]) -> None:
        if not run.claimant:
            for page in pages:
                page.send_message("offer", id=run.task.id)

    def _fail_tasks_of(self, page: BridgePage, how: str) -> None:
        for run in self._runs.values():
            if run.claimant is page:
                cause = f"the page that had claimed the task {how}."
                run.fail(OutcomeUnknown(f"{cause} It was not run again; look before repeating it."))

    def _remove_page(self, page: BridgePage) -> None:
        self._pages.remove(page)
        self._fail_tasks_of(page, "lost its connection")
        for run in self._runs.values():
            if not run.claimant and not any(map(run.can_run_in, self._pages)):
                run.fail(NoPage("the page with the bridge was closed, so the task did not run. Open it again."))
