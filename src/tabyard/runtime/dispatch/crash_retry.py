"""Runs a tool on a session that is whole: restores what a crash took, and runs it again only where that is safe."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext

from tabyard.browser.cdp.connection import BlockedByExtension, CdpError, TargetGone
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.errors import Blocked, Crashed, NoPage, OutcomeUnknown, StaleRef, TabyardError, Unsupported
from tabyard.intent_results import Extracted
from tabyard.results import Evaluation, Excerpt, Result, Table
from tabyard.runtime.sessions.crash_recovery import CrashLoop, rests_on_a_form
from tabyard.runtime.sessions.expiry import LAST_WARNINGS_S, seconds_to_warn_of, warning_of_expiry
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot
from tabyard.runtime.tool_registry import Effect, Needs, Tool

_MOST_ATTEMPTS = 3
_CHECKPOINT_S = 1
# How long a call waits for an earlier call's navigation, besides the time that it has asked for.
_EARLIER_NAVIGATION_S = 5


@dataclasses.dataclass
class CrashRetry:
    sessions: SessionManager
    caller: str
    name: str
    tool: Tool
    # The reply is data alone, with no room for a notice.
    is_data: bool
    # The call only goes to another tab. That one is restored, once the first attempt has found it lost.
    is_leaving: bool
    # Says what the call does, for a person who sees it happen.
    deed: Callable[[], str]
    # Whether a session that is missing is to be the person's browser.
    may_join: bool
    began: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def _seat(self) -> SessionSlot | None:
        return self.sessions.seat(self.caller, self.name)

    @property
    def _lost_tab(self) -> Tab | None:
        session = self.sessions.find(self.caller, self.name)
        return session.current if session and session.tabs and session.current.crashed else None

    async def run(self, run_tool: Callable[[], Awaitable[Result]]) -> Result:
        attempt = 0
        while True:
            attempt += 1
            try:
                outcome = await self._restore(attempt) or await self._run_once(run_tool)
            except asyncio.CancelledError:
                self._leave_running()
                raise
            except (TabyardError, CdpError, DocumentGone) as error:
                if final := self._final_error(error, attempt):
                    # A call that fails may have logged out first.
                    if seat := self._seat:
                        patience = deadline.current().allow(_CHECKPOINT_S) - time.monotonic()
                        await asyncio.wait([seat.recovery.checkpoint(seat.session)], timeout=patience)
                    raise self._with_news(final) from None
                continue
            if isinstance(outcome, TabyardError):
                raise outcome
            return outcome

    async def run_steps(self, run_tool: Callable[[], Awaitable[Result]]) -> Result:
        """For a tool that works through others. Their replies may reach no one, so its own names what is pending."""
        try:
            result = await run_tool()
        except TabyardError as error:
            error.message = "\n".join([error.message, *self._pending_notices()])
            raise
        if notices := self._pending_notices():
            return dataclasses.replace(result, text="\n".join([*notices, result.text]))
        return result

    def _pending_notices(self) -> list[str]:
        return self._seat.session.shared.pending.notices() if self._seat else []

    def _leave_running(self) -> None:
        """The site may have acted on what the call has sent, so later replies must tell how that ends."""
        if seat := self._seat:
            pending = seat.session.shared.pending
            pending.record(seat.session.tabs)
            deadline.current().left_running = " ".join(pending.notices()) if pending.has_any_out else ""

    async def _await_earlier_calls(self, seat: SessionSlot) -> None:
        """Gives what a cancelled or timed-out call left running a few seconds to end."""
        session, call = seat.session, deadline.current()
        pending = session.shared.pending
        await pending.await_late_writes()
        if not session.tabs or not (request := pending.holding(tab := session.current)):
            return
        needs_this_page = self.tool.needs is Needs.PAGE and not self.is_leaving
        may_cut_off_a_write = self.tool.effect is Effect.WRITES and request.is_write
        if needs_this_page or may_cut_off_a_write:
            asked_for = max(call.ends - self.began - session.settings.timeout, 0)
            ends = call.allow(min(_EARLIER_NAVIGATION_S, session.settings.timeout / 3) + asked_for)
            commits = tab.loading.commits
            if await tab.signal.until(lambda: not pending.holding(tab), ends) and tab.loading.commits != commits:
                tab.begin()
                await settle(tab, commits)
                tab.end()

    async def _restore(self, attempt: int) -> TabyardError | None:
        """Returns the reason, if the tool must not run."""
        if self.tool.needs is Needs.NOTHING:
            return None
        await self.sessions.wake(self.caller, self.name)
        if seat := self._seat:
            for each in seat.session.tabs:
                each.freezer.thaw(seat.session.notices)
            await self._await_earlier_calls(seat)
        if (self._seat or self.may_join) and not self.sessions.is_joined(self.caller, self.name):
            await self.sessions.join(self.caller, self.name)
        if not (seat := self._seat):
            return None
        if seat.session.context.browser.is_borrowed:
            if not seat.session.tabs:
                seat.session.context.browser.require_a_page(seat.session.gate.untold)
            return None
        recovery = seat.recovery
        if not seat.session.context.alive:
            await self.sessions.move_to_new_browser(self.caller, seat)
        await recovery.restore_data(seat.session)
        if seat.session.tabs:
            await recovery.check_for_hang(seat.session)
        if not (tab := self._lost_tab):
            return None
        needs_page = self.tool.needs is Needs.PAGE and not (self.is_leaving and attempt == 1)
        if needs_page and (refusal := recovery.refusal_to_reload(tab)):
            return self._with_news(refusal)
        await recovery.note_lost_page(seat.session)
        is_action = self.tool.effect is Effect.WRITES and not self.is_leaving
        if needs_page and await recovery.reload(seat.session) and is_action:
            return self._with_news(
                Crashed(f"{self.tool.name} was not run. Take a snapshot, and enter what is missing.")
            )
        if needs_page and recovery.page_differs and self._gives_data:
            step = "Take a snapshot, and bring the page back to the state that you meant to read."
            return self._with_news(Crashed(f"the page has changed, so nothing was read. {step}"))
        return None

    @property
    def _gives_data(self) -> bool:
        """Whether the result may be used without a look at the notice before it."""
        is_step = deadline.current().outer is not None
        if (
            self.is_data
            or self.tool.result_type in (Table, Extracted)
            or (is_step and self.tool.effect is Effect.READS)
        ):
            return True
        return self.sessions.serves_a_program and self.tool.result_type in (Excerpt, Evaluation)

    async def _run_once(self, run_tool: Callable[[], Awaitable[Result]]) -> Result:
        browser = self._seat.session.context.browser if self._seat else None
        with browser.at_work(self.deed) if browser else nullcontext():
            result = await run_tool()
        if not (seat := self._seat) or self.tool.needs is Needs.NOTHING:
            return result
        seat.session.shared.pending.record(seat.session.tabs)
        # Before the reply, so that no login that it confirms can be lost.
        await seat.recovery.checkpoint(seat.session, seat.session.settled_cookies)
        await seat.recovery.checkpoint_storage(seat.session)
        self.sessions.note_success(seat)
        if self.is_data:
            return result
        _warn_of_expiry(seat)
        if not (news := seat.recovery.news):
            return result
        seat.recovery.told()
        return dataclasses.replace(result, text=f"{news}\n{result.text}")

    def _final_error(self, error: Exception, attempt: int) -> TabyardError | None:
        """None if the call is to be tried again."""
        seat, tab, sent_input = self._seat, self._lost_tab, deadline.current().sent_input
        if isinstance(error, CrashLoop):
            return Crashed(error.message, error.retry_after)
        if isinstance(error, Unsupported):
            return error
        if isinstance(error, BlockedByExtension):
            return Blocked(str(error))
        if tab and tab.loss and (self.tool.needs is Needs.PAGE or isinstance(error, Crashed)):
            cause = tab.loss.cause
        elif isinstance(error, Crashed):
            cause = error.message.removesuffix(".")
        elif not isinstance(error, TabyardError) and not (seat and seat.session.context.alive):
            cause = "the browser died"
        else:
            return _translate(error, sent_input)
        is_final = bool(tab and tab.loss and tab.loss.is_final)
        sent_form = any(other.loading.form_sent_at >= self.began for other in seat.session.tabs) if seat else False
        if sent_input or sent_form:
            stays_lost = is_final or (tab and rests_on_a_form(tab))
            step = "Use open_page, and look" if stays_lost else "The next call restores the session. Look"
            sent = "the input" if sent_input else "a form"
            return OutcomeUnknown(f"{cause}, after {sent} was sent. It was not sent again. {step} before repeating it.")
        if is_final:
            return Crashed(f"{cause}. The session has its cookies and storage. Use open_page.")
        if attempt < _MOST_ATTEMPTS and self.tool.needs is not Needs.NOTHING:
            return None
        return Crashed(
            f"{cause} during the call{f', {attempt} times' * (attempt > 1)}. Try later, or open another page."
        )

    def _with_news(self, error: TabyardError) -> TabyardError:
        if seat := self._seat:
            _warn_of_expiry(seat)
            pending = seat.session.shared.pending
            pending.record(seat.session.tabs)
            error.message = "\n".join(filter(None, [error.message, seat.recovery.news, *pending.notices()]))
            seat.recovery.told()
        return error


def _warn_of_expiry(seat: SessionSlot) -> None:
    left = seconds_to_warn_of(seat.session.settings, time.time() - seat.opened)
    if left is not None and (left < LAST_WARNINGS_S or not seat.is_warned_of_expiry):
        # A step's reply may not reach the agent.
        seat.is_warned_of_expiry = deadline.current().outer is None
        seat.recovery.tell(warning_of_expiry(left), "lifetime")


def _translate(error: Exception, sent_input: bool) -> TabyardError:
    if isinstance(error, TabyardError):
        return error
    if sent_input:
        return OutcomeUnknown("the page went away after the input was sent. Take a snapshot before repeating it.")
    if isinstance(error, TargetGone):
        return NoPage("the tab closed during the call. Take a snapshot, or use open_page.")
    if isinstance(error, DocumentGone):
        return StaleRef("the page navigated during the call. Take a snapshot.")
    return TabyardError(f"the browser refused a command ({error}). Take a snapshot, or load the page again.")
