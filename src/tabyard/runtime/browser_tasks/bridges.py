"""Pages that have connected through the bridge script, and the tasks that they claim.

A task is offered to each page that fits, and granted to the first that claims it. From then on it is that document's
alone. The grant is repeated only to the same document, which knows whether it has had it.
"""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tabyard.browser.cdp.connection import Json
from tabyard.core import deadline
from tabyard.errors import NoPage, OutcomeUnknown, TooManyTabs
from tabyard.runtime.browser_tasks.task import BrowserTask

# How long a page may take to reload or reconnect.
_ABSENCE_S = 5
# A fragment may need a person, so pages in view are asked first.
_HEAD_START_S = 0.1
_MOST_PAGES = 100


@dataclass(eq=False)
class BridgePage:
    caller: str
    origin: str
    id: str
    is_visible: bool
    # None while it is away.
    send: Callable[[Json], None] | None = None
    absence: asyncio.TimerHandle | None = None

    def tell(self, kind: str, **fields: object) -> None:
        if self.send:
            self.send({"type": kind, **fields})


@dataclass
class _Run:
    caller: str
    origin: str
    task: BrowserTask
    claimant: BridgePage | None = None
    done: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    def fits(self, page: BridgePage) -> bool:
        return (page.caller, page.origin) == (self.caller, self.origin)

    def grant(self) -> None:
        if self.claimant:
            source = "" if self.task.is_fragment else self.task.source
            self.claimant.tell("grant", id=self.task.id, source=source, orders=self.task.orders())

    def fail(self, error: Exception) -> None:
        if not self.done.done():
            self.done.set_exception(error)


class Bridges:
    def __init__(self) -> None:
        self._pages: list[BridgePage] = []
        self._runs: dict[str, _Run] = {}

    def origins(self, caller: str) -> list[str]:
        """Of the caller's pages, the likeliest to have the person's eye first."""
        own = [page for page in reversed(self._pages) if page.caller == caller]
        return list(dict.fromkeys(page.origin for page in sorted(own, key=lambda p: (not p.send, not p.is_visible))))

    async def run(self, caller: str, origin: str, task: BrowserTask) -> None:
        run = self._runs[task.id] = _Run(caller, origin, task)
        seconds, pages = task.start_clock(), list(filter(run.fits, self._pages))
        first = [page for page in pages if page.is_visible and page.send] or pages
        self._offer(run, first)
        later = asyncio.get_running_loop().call_later(_HEAD_START_S, self._offer, run, set(pages) - set(first))
        try:
            async with asyncio.timeout(seconds):
                await run.done
        except TimeoutError:
            raise task.lateness() from None
        finally:
            later.cancel()
            del self._runs[task.id]
            deadline.current().sent_input |= task.has_started
            if run.claimant:
                run.claimant.tell("forget", id=task.id)

    def join(self, page: BridgePage, known: Iterable[str]) -> BridgePage:
        """Returns the page as it is kept, which is the earlier one if this document has been here before."""
        own = [other for other in self._pages if other.caller == page.caller]
        if earlier := next((other for other in own if (other.origin, other.id) == (page.origin, page.id)), None):
            earlier.send, earlier.is_visible, page = page.send, page.is_visible, earlier
            if page.absence:
                page.absence.cancel()
        elif sum(bool(other.send) for other in own) >= _MOST_PAGES:
            raise TooManyTabs(f"{_MOST_PAGES} pages are connected already. Close some.")
        else:
            self._pages.append(page)
        page.tell("welcome")
        for task_id in set(known) - self._runs.keys():
            page.tell("forget", id=task_id)
        for run in self._runs.values():
            if run.claimant is page:
                run.grant()
            elif run.fits(page):
                self._offer(run, [page])
        return page

    def hear(self, page: BridgePage, message: Json) -> None:
        kind, run = message.get("type"), self._runs.get(str(message.get("id")))
        if kind == "visibility":
            page.is_visible = bool(message.get("visible"))
        elif kind == "leave":
            self._lose_tasks_of(page, "was left or reloaded")
        elif not run or run.done.done():
            return
        elif kind == "claim" and run.fits(page) and not run.claimant:
            run.claimant, run.task.has_started = page, True
            run.grant()
        elif kind == "report" and run.claimant is page:
            try:
                if run.task.hear(message.get("report")):
                    run.done.set_result(None)
            except Exception as error:  # noqa: BLE001 (it belongs to the call that waits, as does its on_progress)
                run.fail(error)

    def part(self, page: BridgePage) -> None:
        """Its socket has closed."""
        page.send = None
        page.absence = asyncio.get_running_loop().call_later(_ABSENCE_S, self._give_up_on, page)

    def _offer(self, run: _Run, pages: Iterable[BridgePage]) -> None:
        for page in () if run.claimant else pages:
            page.tell("offer", id=run.task.id)

    def _lose_tasks_of(self, page: BridgePage, how: str) -> None:
        for run in self._runs.values():
            if run.claimant is page:
                cause = f"the page that had claimed the task {how}."
                run.fail(OutcomeUnknown(f"{cause} It was not run again; look before repeating it."))

    def _give_up_on(self, page: BridgePage) -> None:
        self._pages.remove(page)
        self._lose_tasks_of(page, "lost its connection")
        for run in self._runs.values():
            if not run.claimant and not any(map(run.fits, self._pages)):
                run.fail(NoPage("the page with the bridge was closed, so the task did not run. Open it again."))
