"""The `auto` engine, for the tools that work on an open page: moves the session to Chromium, and its page after it."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard.browser.engines.capabilities import CapabilityError
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.core.quoting import quote
from tabyard.errors import BrowserUnavailable, DialogOpen, NotFound, NotVisible, StaleRef, Timeout, Unsupported
from tabyard.results import Excerpt, Result, Table, View
from tabyard.runtime.auto_engine.ref_migration import SavedRefs, carry_refs, held_refs, words_of
from tabyard.runtime.sessions.crash_recovery import has_sent_a_form
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot
from tabyard.runtime.tool_registry import Effect, Needs, Tool

_PARTING_S = 3
# The share of the words that the agent saw which must be there again, for its action to make sense.
_SAME_PAGE = 0.8
_NOTHING_NEW = 0.95


@dataclasses.dataclass
class EngineFallback:
    sessions: SessionManager
    caller: str
    name: str
    tool: Tool
    # The call reads what an earlier one kept, and not the page.
    is_continuing: bool

    async def run(self, run_tool: Callable[[], Awaitable[Result]]) -> Result:
        seat = self.sessions.seat(self.caller, self.name)
        if seat and self.tool.needs is Needs.PAGE and self.tool.effect is Effect.WRITES:
            if seat.may_leave_lite and seat.session.tabs:
                await self._move(seat, "to act", is_for_action=True)
            seat.is_settled = True
        if seat and seat.may_leave_lite and self.tool.effect is not Effect.WRITES and not self.is_continuing:
            result = await self._try_on_lite(seat, run_tool)
        else:
            try:
                result = await run_tool()
            except (NotFound, NotVisible, Timeout) as error:
                if seat and seat.session.tabs and (doubt := seat.session.current.doubt):
                    if isinstance(error, NotFound) and (seen := seat.session.current.seen) and not seen.lines:
                        raise Unsupported(
                            "the lite engine cannot show anything of this page. Use open_page with engine=chromium."
                        ) from None
                    error.message += f" The lite engine may be at fault, because {doubt}. Try engine=chromium."
                raise
        if isinstance(result, View | Excerpt | Table) and (seat := self.sessions.seat(self.caller, self.name)):
            return dataclasses.replace(result, engine=seat.engine)
        return result

    async def _try_on_lite(self, seat: SessionSlot, run_tool: Callable[[], Awaitable[Result]]) -> Result:
        try:
            result = await run_tool()
        except CapabilityError:
            await self._move(seat, f"for {self.tool.name}")
            seat.is_settled = True
            return await run_tool()
        except Timeout:
            if self.tool.needs is not Needs.PAGE or has_sent_a_form(seat.session.current):
                raise
            await self._move(seat, "because it did not come on lite")
            return await run_tool()
        if self.tool.needs is not Needs.PAGE or not (tab := seat.session.current).doubt or has_sent_a_form(tab):
            return result
        self.sessions.engine_memory.note_failure(self.caller, tab.loading.url)
        try:
            await self._move(seat, f"because {tab.doubt}")
        except BrowserUnavailable:
            # It names its doubt.
            return result
        return await run_tool()

    async def _move(self, seat: SessionSlot, why: str, is_for_action: bool = False) -> None:
        if self.tool.needs is not Needs.PAGE:
            await self.sessions.move(self.caller, seat, self.sessions.pools.full)
            return
        old, held = seat.session.current, SavedRefs()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_S):
                held = await held_refs(old)
        await self.sessions.move(self.caller, seat, self.sessions.pools.full)
        if has_sent_a_form(old):
            seat.is_settled = True
            raise Unsupported(
                f"the session moved to Chromium {why}, with its cookies and storage. {quote(old.loading.url, 200)} "
                "has sent a form or answers one, and was not loaded again. Use open_page."
            )
        seat.recovery.tell(f"Moved to Chromium {why}; the URL was loaded again.")
        async with seat.session.replacing(old) as tab:
            tab.configure(old.viewport)
            await navigation.navigate(tab, old.loading.url)
            await settle(tab, 0)
            displaced = set[ElementKey]()
            with suppress(DialogOpen):
                page = await read_page(tab)
                displaced = await self._compare(seat, old, held, tab, page, is_for_action)
            tab.end()
            tab.displaced = displaced
        if is_for_action and not old.loading.is_error_page and (error := navigation.current_failure(tab)):
            raise error
        seat.session.current.refuse_if_crashed()

    async def _compare(
        self, seat: SessionSlot, old: Tab, held: SavedRefs, tab: Tab, page: PageSnapshot, is_for_action: bool
    ) -> set[ElementKey]:
        before, after = words_of(old.seen.lines if old.seen else []), words_of(page.lines)
        is_same = page.url == old.loading.url and len(before & after) >= _SAME_PAGE * len(before)
        displaced = await carry_refs(held, tab, page) if is_same else set()
        tab.seen = page
        if not is_for_action or tab.loading.is_error_page or old.loading.is_error_page:
            return set()
        if not is_same:
            seat.is_settled = True
            tab.end()
            raise StaleRef(f"the page is not as you saw it, so {self.tool.name} was not run. Take a snapshot.")
        if len(before & after) < _NOTHING_NEW * len(after):
            seat.session.notices.append("The page shows more here than you saw; a snapshot has it.")
        elif before - after:
            seat.session.notices.append("Some of the text that you saw is not there now; a snapshot has the page.")
        return displaced
