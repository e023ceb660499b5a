"""Requests whose outcome no reply has reported, because they are slow or because their call was cancelled.

Every reply mentions such a request until one gives its outcome. Until then, repeating the submit that sent it is
refused.
"""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tabyard.browser.page.loading.duplicate_submits import Submit, repeated_by
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.sent_requests import SentRequest, is_next_poll, sent_by_step
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal
from tabyard.errors import Pending

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab


# A page may validate or animate before it sends. For this long after a call was cancelled, a write counts as its
# effect.
_AFTER_CANCEL_S = 5
# For this long after one of an action's requests was answered, a write counts as its follow-up.
_AFTER_ANSWER_S = 2
# If a cancelled call's input has caused no write yet, the next call waits until this long after that input.
_AWAITED_WRITE_S = 2
_MAX_NAMED = 3
_RETRY_S = 5


def notices_in(exported: list[Json]) -> list[Notice]:
    """The notices in what `PendingRequests.export` returned."""
    return [Notice(text, "pending") for action in exported for text in action["notices"]]


@dataclass(eq=False)
class _ActionRequests:
    """What one step of a call has sent."""

    submit: Submit | None
    sent: list[SentRequest]
    # The running call made it, and its reply will show the page as the action left it.
    is_new: bool = True
    # Set if its call gave no reply.
    cancelled_at: float | None = None
    # What the running call's reply says of it: that a request is in flight, or how all of them ended.
    is_reported_in_flight: bool = False
    is_reported_finished: bool = False
    # How it ended, for an action that was made before the session was parked or moved.
    earlier_notices: list[str] = field(default_factory=list)

    @property
    def is_in_flight(self) -> bool:
        return any(sent.is_in_flight for sent in self.sent)

    @property
    def is_unreported(self) -> bool:
        return not self.is_new and bool(self.describe())

    @property
    def may_send_more(self) -> bool:
        now = time.monotonic()
        if self.cancelled_at and now - self.cancelled_at < _AFTER_CANCEL_S:
            return True
        return self.is_in_flight or any(now - sent.request.answered_at < _AFTER_ANSWER_S for sent in self.sent)

    def leads_to(self, tab: "Tab", request: Request) -> bool:
        """Whether a write or navigation that starts now is likely to be this action's."""
        now = time.monotonic()
        from_tab = [sent for sent in self.sent if sent.tab is tab]
        if any(sent.holds_tab and sent.request.loader_id == request.loader_id for sent in from_tab):
            # A redirect.
            return False
        was_just_cancelled = self.cancelled_at and now - self.cancelled_at < _AFTER_CANCEL_S
        if was_just_cancelled and self.submit and self.submit.tab is tab and not tab.action.started_at:
            return True
        answered = [sent.request for sent in from_tab if now - sent.request.answered_at < _AFTER_ANSWER_S]
        # What a new page sends as it loads is no follow-up, and neither is the next round of a poll.
        return any(each.kind != "Document" and each.loose_key != request.loose_key for each in answered)

    def describe(self, is_ending: bool = False) -> list[str]:
        named = [
            sent for sent in self.sent if sent.is_mentioned and (sent.is_in_flight or not self.is_new or is_ending)
        ]
        lines = [
            sent.describe(is_ending) for sent in sorted(named, key=lambda sent: not sent.is_in_flight)[:_MAX_NAMED]
        ]
        if self.cancelled_at and self.submit:
            lines.insert(0, f"An earlier call was cancelled after its {self.submit.name} was sent.")
        return self.earlier_notices + lines

    def mark_reported(self) -> None:
        """Stops mentioning the requests in replies. They are kept, since a follow-up may still come."""
        for sent in self.sent:
            sent.is_mentioned = False
        self.cancelled_at = None
        self.earlier_notices = []


class PendingRequests:
    """One session's actions whose outcome no reply has given yet."""

    def __init__(self) -> None:
        self._actions: list[_ActionRequests] = []
        # The running call's requests that `record` has already seen.
        self._recorded: set[Request] = set()
        # The running step's submit, and the latest one of any step: answering a dialog completes that one.
        self._submit: Submit | None = None
        self._last_submit: Submit | None = None
        self._request_added = Signal()

    def take_over(self, old: "PendingRequests") -> None:
        """Takes the pending actions of a session that was replaced."""
        self._actions, self._recorded = old._actions, old._recorded

    def export(self) -> list[Json]:
        """The unreported actions as JSON, described as they will stand once this browser has gone."""
        return [
            {"submit": action.submit.export() if action.submit else None, "notices": notices}
            for action in self._actions
            if (notices := action.describe(is_ending=True))
        ]

    def restore(self, exported: list[Json]) -> None:
        for each in exported:
            submit = Submit.from_export(each["submit"]) if each["submit"] else None
            self._actions.append(_ActionRequests(submit, [], is_new=False, earlier_notices=each["notices"]))

    @property
    def has_any_in_flight(self) -> bool:
        return any(sent.is_mentioned and sent.is_in_flight for action in self._actions for sent in action.sent)

    def blocking_navigation(self, tab: "Tab") -> Request | None:
        """An earlier step's navigation that is still under way. Until it ends, the page cannot be read or used."""
        held = (sent for action in self._actions for sent in action.sent if sent.tab is tab and sent.holds_tab)
        return next((sent.request for sent in held), None)

    def refuse_if_held(self, tab: "Tab") -> None:
        if self.blocking_navigation(tab):
            raise Pending(f"while it waits for the site, {held_page_advice()}", _RETRY_S)

    async def refuse_repeat(self, submit: Submit) -> None:
        """Raises if this click, key press or choice would repeat a submit whose outcome is still unreported."""
        earlier = {
            each.submit: each for each in self._actions if each.submit and (each.is_in_flight or each.is_unreported)
        }
        if not earlier and submit.control:
            return
        for repeated in await repeated_by(submit, list(earlier)):
            if earlier[repeated].is_in_flight:
                raise Pending(f"this {submit.name} would repeat one that is under way, and was not sent.", _RETRY_S)
            raise Pending(
                f"this {submit.name} would repeat an earlier one, and was not sent. "
                f"{hints.TAKE_SNAPSHOT}, and repeat it only if it is needed twice."
            )

    def note_submit(self, submit: Submit) -> None:
        self._submit = self._last_submit = submit

    def note_request(self, tab: "Tab", request: Request) -> None:
        """Adds a request that starts after its action's call has ended, as a payment does after its token."""
        if not self._actions or not (request.is_write or request.is_page_of(tab.id)) or is_next_poll(tab, request):
            return
        if tab.loading.is_sent_by_agent and request.is_page_of(tab.id):
            return
        for action in reversed(self._actions):
            if not action.is_new and action.leads_to(tab, request):
                action.sent.append(SentRequest(tab, request))
                action.is_reported_finished = False
                self._recorded.add(request)
                self._request_added.notify()
                return

    def record(self, tabs: list["Tab"], looks_done: bool = False) -> None:
        """Records what the running step has sent. `looks_done` means that the page shows the result already."""
        sent = [each for tab in tabs for each in sent_by_step(tab) if each.request not in self._recorded]
        self._recorded.update(each.request for each in sent)
        if looks_done:
            sent = [each for each in sent if each.is_mentioned and not each.may_be_analytics]
        submit, self._submit = self._submit, None
        last = self._last_submit
        if not submit and sent and last and last.tab and last.tab.agent_view.had_dialog:
            submit = last
        if submit:
            submit.may_have_sent_form = any(each.request.kind == "Document" for each in sent)
        else:
            # With no submit to refuse, only what a reply would name matters.
            sent = [each for each in sent if each.is_mentioned]
        if submit or sent:
            self._actions.append(_ActionRequests(submit, sent))

    def notices(self) -> list[Notice]:
        """Notices for the running call's reply. A nested step gets none, since its reply may reach no one."""
        if deadline.current().outer:
            return []
        lines = []
        for action in self._actions:
            if not action.is_reported_finished:
                lines += action.describe()
            is_in_flight = any(sent.is_mentioned and sent.is_in_flight for sent in action.sent)
            action.is_reported_finished = not is_in_flight and not action.is_new
            action.is_reported_in_flight |= is_in_flight
        return [Notice(line, "pending") for line in lines]

    def end_call(self, was_answered: bool, was_cancelled: bool) -> None:
        """Forgets what the reply has reported.

        A call that timed out is neither answered nor cancelled: its reply says only that the outcome is unknown.
        """
        for action in self._actions:
            if was_answered and action.is_new and not action.is_reported_in_flight:
                # The reply has shown the effect of whatever was answered.
                action.sent = [sent for sent in action.sent if sent.is_in_flight]
            elif was_answered and action.is_reported_finished:
                action.mark_reported()
            elif was_cancelled and action.is_new and action.submit:
                action.cancelled_at = time.monotonic()
                action.submit.may_have_sent_form = True
            action.is_new = action.is_reported_in_flight = action.is_reported_finished = False
        self._actions = [action for action in self._actions if action.is_unreported or action.may_send_more]
        self._recorded.clear()

    def forget_answered(self) -> None:
        """Drops the running call's actions that are over, so that a long script does not gather them."""
        self._actions = [action for action in self._actions if not action.is_new or action.may_send_more]
        self._recorded = {sent.request for action in self._actions for sent in action.sent}

    async def await_late_writes(self) -> None:
        """Lets the page of a cancelled call send what it was about to."""
        for action in self._actions:
            if action.cancelled_at and action.submit and not any(sent.is_mentioned for sent in action.sent):
                ends = deadline.current().allow(action.submit.at + _AWAITED_WRITE_S - time.monotonic())
                await self._request_added.until(lambda: any(sent.is_mentioned for sent in action.sent), ends)  # noqa: B023


def held_page_advice() -> str:
    """The advice for an agent whose page cannot be used because a navigation is under way."""
    return f"the page cannot be read or used. Use {hints.WAIT_FOR}, or give up with {hints.GO_BACK}."
