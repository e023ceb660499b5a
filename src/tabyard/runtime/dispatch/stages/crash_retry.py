"""Restores a session before a tool runs, and decides what becomes of a call that a crash interrupts."""

import asyncio
import time
from contextlib import AbstractContextManager, nullcontext

from tabyard.browser.cdp.connection import BlockedByExtension, CdpError, TargetGone
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline, hints
from tabyard.core.reply_blocks import Block, Notice, render
from tabyard.errors import Blocked, Crashed, NoPage, OutcomeUnknown, StaleRef, TabyardError, Unsupported
from tabyard.intent_results import Extracted
from tabyard.results import Evaluation, Excerpt, Result, Table
from tabyard.runtime.dispatch.pipeline import DispatchedCall, Proceed
from tabyard.runtime.dispatch.stages.what_needs_approval import describe
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Trait
from tabyard.runtime.sessions.crash_recovery import CrashLoop, reload_would_resubmit
from tabyard.runtime.sessions.expiry_messages import LAST_WARNINGS_S, expiry_warning, seconds_to_warn_of
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot

_MAX_ATTEMPTS = 3
_CHECKPOINT_S = 1
# How long a call waits for an earlier call's navigation, besides the time that it has asked for.
_EARLIER_NAVIGATION_S = 5


async def retry_after_crash(sessions: SessionManager, call: DispatchedCall, proceed: Proceed) -> Result:
    """The pipeline stage that restores what a crash took, and runs the tool again only where that is safe."""
    retry = _CrashRetry(sessions, call)
    if call.tool.needs is Needs.STEPS:
        return await retry.run_steps(proceed) if call.context.needs_lock else await proceed()
    attempt = 0
    while True:
        attempt += 1
        try:
            if refusal := await retry.restore(attempt):
                break
            with retry.shown_as_working():
                result = await proceed()
            return await retry.finish(result)
        except asyncio.CancelledError:
            retry.leave_running()
            raise
        except (TabyardError, CdpError, DocumentGone) as error:
            if final := retry.final_error(error, attempt):
                await retry.checkpoint_after_failure()
                raise retry.with_notices(final) from None
    raise refusal


class _CrashRetry:
    """The work before and after each attempt at one call."""

    def __init__(self, sessions: SessionManager, call: DispatchedCall) -> None:
        self.sessions = sessions
        self.call = call
        self.tool = call.tool
        self.began = time.monotonic()

    @property
    def _slot(self) -> SessionSlot | None:
        return self.sessions.slot(self.call.caller, self.call.session)

    @property
    def _lost_tab(self) -> Tab | None:
        tab = self.sessions.current_tab(self.call.caller, self.call.session)
        return tab if tab and tab.crashed else None

    async def run_steps(self, proceed: Proceed) -> Result:
        """Runs a tool that works through others. Their replies may reach no one, so its own names what is pending."""
        try:
            result = await proceed()
        except TabyardError as error:
            error.message = render([Block(error.message), *self._pending_notices()])
            raise
        if notices := self._pending_notices():
            return result.with_blocks(*notices, *result.blocks)
        return result

    def shown_as_working(self) -> AbstractContextManager[None]:
        """Lets the user's own browser show them what the call does."""
        return self._slot.session.context.browser.announce_action(self._describe) if self._slot else nullcontext()

    async def checkpoint_after_failure(self) -> None:
        """Saves the session's cookies, since a call that fails may have logged out first."""
        if slot := self._slot:
            timeout = deadline.current().allow(_CHECKPOINT_S) - time.monotonic()
            await asyncio.wait([slot.recovery.checkpoint(slot.session)], timeout=timeout)

    def _describe(self) -> str:
        call = self.call
        if Trait.INTERNAL in call.traits:
            return call.context.log.label or ("run a script" if self.tool.effect is Effect.WRITES else "read the page")
        tab = self.sessions.current_tab(call.caller, call.session)
        return call.account.redactor.redact(describe(tab, self.tool, call.arguments))

    def _pending_notices(self) -> list[Notice]:
        return self._mock_notices() + self._slot.session.shared.pending.notices() if self._slot else []

    def _mock_notices(self) -> list[Notice]:
        """What mocks have answered. A step's reply may reach no one, so it is left to the call that the step is in."""
        if not self._slot or deadline.current().outer:
            return []
        return self._slot.session.shared.overrides.mocks.take_notices()

    def leave_running(self) -> None:
        """Notes what a cancelled call has sent. The site may act on it, so later replies must tell how that ends."""
        if slot := self._slot:
            pending = slot.session.shared.pending
            pending.record(slot.session.tabs)
            notices = pending.notices() if pending.has_any_in_flight else []
            deadline.current().left_running = " ".join(notice.text for notice in notices)

    async def _await_earlier_calls(self, slot: SessionSlot) -> None:
        """Gives what a cancelled or timed-out call left running a few seconds to end."""
        session, call = slot.session, deadline.current()
        pending = session.shared.pending
        await pending.await_late_writes()
        if not session.tabs or not (request := pending.blocking_navigation(tab := session.current)):
            return
        needs_this_page = self.tool.needs is Needs.PAGE and Trait.LEAVES_TAB not in self.call.traits
        may_cut_off_a_write = self.tool.effect is Effect.WRITES and request.is_write
        if needs_this_page or may_cut_off_a_write:
            asked_for = max(call.ends_at - self.began - session.settings.timeout, 0)
            ends = call.allow(min(_EARLIER_NAVIGATION_S, session.settings.timeout / 3) + asked_for)
            commits = tab.loading.commits
            if (
                await tab.signal.until(lambda: not pending.blocking_navigation(tab), ends)
                and tab.loading.commits != commits
            ):
                tab.begin_action()
                await settle(tab, commits)
                tab.end_action()

    async def restore(self, attempt: int) -> TabyardError | None:
        """Brings back what the tool needs. Returns the reason if the tool must not run."""
        if self.tool.needs is Needs.NOTHING:
            return None
        await self.sessions.unpark(self.call.caller, self.call.session)
        if slot := self._slot:
            for each in slot.session.tabs:
                each.freezer.thaw(slot.session.notices)
            await self._await_earlier_calls(slot)
        # A session that is missing is to be the user's browser, unless the call names another engine.
        may_join = self.sessions.uses_user_browser and not self.call.arguments.get("engine")
        if (self._slot or may_join) and not self.sessions.is_connected(self.call.caller, self.call.session):
            await self.sessions.connect_user_browser(self.call.caller, self.call.session)
        if not (slot := self._slot):
            return None
        if slot.session.context.browser.is_user_browser:
            if not slot.session.tabs:
                slot.session.context.browser.check_can_open_page(slot.session.gate.unreported_refusals)
            return None
        recovery = slot.recovery
        if not slot.session.context.alive:
            await self.sessions.move_to_new_browser(self.call.caller, slot)
        await recovery.restore_data(slot.session)
        if slot.session.tabs:
            await recovery.check_for_hang(slot.session, time.monotonic() - slot.last_used)
        if not (tab := self._lost_tab):
            return None
        # A call that leaves for another tab restores that one, once its first attempt has found it lost.
        needs_page = self.tool.needs is Needs.PAGE and not (Trait.LEAVES_TAB in self.call.traits and attempt == 1)
        if needs_page and (refusal := recovery.reload_refusal(tab)):
            return self.with_notices(refusal)
        await recovery.note_crashed_page(slot.session)
        is_action = self.tool.effect is Effect.WRITES and Trait.LEAVES_TAB not in self.call.traits
        if needs_page and await recovery.reload(slot.session) and is_action:
            return self.with_notices(
                Crashed(f"{self.tool.name} was not run. {hints.TAKE_SNAPSHOT}, and enter what is missing.")
            )
        if needs_page and recovery.page_differs and self._gives_data:
            step = f"{hints.TAKE_SNAPSHOT}, and bring the page back to the state that you meant to read."
            return self.with_notices(Crashed(f"the page has changed, so nothing was read. {step}"))
        return None

    @property
    def _gives_data(self) -> bool:
        """Whether the result may be used without a look at the notice before it."""
        if Trait.GIVES_DATA in self.call.traits or self.tool.result_type in (Table, Extracted):
            return True
        if self.call.is_step and self.tool.effect is Effect.READS:
            return True
        return self.sessions.serves_a_program and self.tool.result_type in (Excerpt, Evaluation)

    async def finish(self, result: Result) -> Result:
        """Saves a checkpoint of the session, and puts what the agent has yet to hear of it before the reply."""
        if not (slot := self._slot) or self.tool.needs is Needs.NOTHING:
            return result
        slot.session.shared.pending.record(slot.session.tabs)
        # Before the reply, so that no login that it confirms can be lost.
        await slot.recovery.checkpoint(slot.session, slot.session.settled_cookies)
        await slot.recovery.checkpoint_storage(slot.session)
        self.sessions.note_success(slot)
        if Trait.GIVES_DATA in self.call.traits:
            return result
        _warn_of_expiry(slot)
        if notices := slot.recovery.take_notices() + self._mock_notices():
            return result.with_blocks(*notices, *result.blocks)
        return result

    def final_error(self, error: Exception, attempt: int) -> TabyardError | None:
        """The error that the agent gets, or None if the call is to be tried again."""
        slot, tab, sent_input = self._slot, self._lost_tab, deadline.current().sent_input
        if isinstance(error, CrashLoop):
            return Crashed(error.message, error.retry_after)
        if isinstance(error, Unsupported):
            return error
        if isinstance(error, BlockedByExtension):
            return Blocked(str(error))
        if tab and tab.crash and (self.tool.needs is Needs.PAGE or isinstance(error, Crashed)):
            cause = tab.crash.cause
        elif isinstance(error, Crashed):
            cause = error.message.removesuffix(".")
        elif not isinstance(error, TabyardError) and not (slot and slot.session.context.alive):
            cause = "the browser died"
        else:
            return _translate(error, sent_input)
        is_final = bool(tab and tab.crash and tab.crash.is_final)
        sent_form = any(other.loading.form_sent_at >= self.began for other in slot.session.tabs) if slot else False
        if sent_input or sent_form:
            stays_lost = is_final or (tab and reload_would_resubmit(tab))
            step = f"Use {hints.OPEN_PAGE}, and look" if stays_lost else "The next call restores the session. Look"
            sent = "the input" if sent_input else "a form"
            return OutcomeUnknown(f"{cause}, after {sent} was sent. It was not sent again. {step} before repeating it.")
        if is_final:
            return Crashed(f"{cause}. The session has its cookies and storage. Use {hints.OPEN_PAGE}.")
        if attempt < _MAX_ATTEMPTS and self.tool.needs is not Needs.NOTHING:
            return None
        times = f", {attempt} times" if attempt > 1 else ""
        return Crashed(f"{cause} during the call{times}. Try later, or open another page.")

    def with_notices(self, error: TabyardError) -> TabyardError:
        if slot := self._slot:
            _warn_of_expiry(slot)
            slot.session.shared.pending.record(slot.session.tabs)
            error.message = render([Block(error.message), *slot.recovery.take_notices(), *self._pending_notices()])
        return error


def _warn_of_expiry(slot: SessionSlot) -> None:
    left = seconds_to_warn_of(slot.session.settings, time.time() - slot.opened_at)
    if left is not None and (left < LAST_WARNINGS_S or not slot.is_warned_of_expiry):
        # A step's reply may not reach the agent.
        slot.is_warned_of_expiry = deadline.current().outer is None
        slot.recovery.queue_notice(expiry_warning(left), "lifetime")


def _translate(error: Exception, sent_input: bool) -> TabyardError:
    if isinstance(error, TabyardError):
        return error
    if sent_input:
        return OutcomeUnknown(
            f"the page went away after the input was sent. {hints.TAKE_SNAPSHOT} before repeating it."
        )
    if isinstance(error, TargetGone):
        return NoPage(f"the tab closed during the call. {hints.TAKE_SNAPSHOT}, or use {hints.OPEN_PAGE}.")
    if isinstance(error, DocumentGone):
        return StaleRef(f"the page navigated during the call. {hints.TAKE_SNAPSHOT}.")
    return TabyardError(f"the browser refused a command ({error}). {hints.TAKE_SNAPSHOT}, or load the page again.")
