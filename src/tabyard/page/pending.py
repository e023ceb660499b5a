"""Requests whose end the agent has not heard of, because they are slow or because their call was cancelled.

Replies name each one until they have given its outcome, and until then the submit that sent it is refused.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tabyard import deadline
from tabyard.errors import Pending
from tabyard.hosts import is_same_site, origin_of, place_of
from tabyard.page.requests import Request
from tabyard.page.submits import Submit, repeated_by
from tabyard.view.quoting import quote

if TYPE_CHECKING:
    from tabyard.page.tab import Tab

HELD = "the page cannot be read or used. Use wait_for, or give up with interact back."

# A script's request that is unanswered for this long is taken for lost. A browser would wait for ever.
_LONGEST_FETCH_S = 300
# A page may validate or animate before it sends. So long after a cancelled call's input, a write still counts as its.
_LATE_WRITE_S = 5
# The next call waits until so long after that input, if no write has come yet.
_AWAITED_WRITE_S = 2
_MOST_NAMED = 3
_RETRY_S = 5


@dataclass(eq=False)
class _Sent:
    tab: "Tab"
    request: Request

    @property
    def holds_tab(self) -> bool:
        """Whether it is a navigation that is still under way, perhaps past a redirect."""
        tab, attempt = self.tab, self.tab.loading.attempt
        is_same = (
            attempt is not None and self.request.is_page_of(tab.id) and attempt.loader_id == self.request.loader_id
        )
        return is_same and tab.loading.is_in_flight and not tab.closed and not tab.crashed

    @property
    def is_out(self) -> bool:
        if self.request.is_page_of(self.tab.id):
            return self.holds_tab
        is_recent = time.monotonic() - self.request.started < _LONGEST_FETCH_S
        return is_recent and self.tab.requests.is_unanswered(self.request) and not (self.tab.closed or self.tab.crashed)

    @property
    def is_elsewhere(self) -> bool:
        hosts = place_of(self.request.url)[0], self.tab.loading.host or ""
        return self.request.kind != "Document" and not is_same_site(*hosts)

    @property
    def name(self) -> str:
        # The query may hold what was typed.
        address = self.request.url.partition("?")[0]
        if self.tab.loading.url.startswith("http"):
            address = address.removeprefix(origin_of(self.tab.loading.url))
        return f"{self.request.method} {quote(address, 80)}"

    def describe(self, is_ending: bool = False) -> str:
        request = self.request
        if self.is_out and not is_ending:
            state = "was answered, and the next page is loading" if request.status else "has no answer yet"
            step = "Do not send it again" if request.is_write else "It is still running"
            age = time.monotonic() - request.started
            return f"{self.name} was sent {age:.0f} s ago and {state}. {step}; a later reply will give the result."
        if request.status:
            return f"The earlier {self.name} was answered: {request.status}."
        reason = f" ({request.outcome})" if request.has_failed else ""
        if not request.is_write:
            return f"The earlier {self.name} ended with no answer{reason}."
        return (
            f"The earlier {self.name} was sent, and its answer was lost{reason}. "
            "The site may have acted on it, so look before sending it again."
        )


@dataclass(eq=False)
class _Action:
    """What one step of a call has sent."""

    submit: Submit | None
    sent: list[_Sent]
    # The running call made it, and its reply will show the page as the action left it.
    is_new: bool = True
    # Its call gave no reply.
    is_cancelled: bool = False
    # What the running call's reply says of it: that a request is out, or how all of them ended.
    is_told_as_out: bool = False
    is_told_as_over: bool = False

    @property
    def out(self) -> list[_Sent]:
        return [sent for sent in self.sent if sent.is_out]

    def describe(self, is_ending: bool = False) -> list[str]:
        if self.is_new:
            return [sent.describe() for sent in self.out[:_MOST_NAMED]]
        lines = [sent.describe(is_ending) for sent in sorted(self.sent, key=lambda sent: not sent.is_out)[:_MOST_NAMED]]
        if self.is_cancelled and self.submit:
            lines.insert(0, f"An earlier call was cancelled after its {self.submit.name} was sent.")
        return lines


class PendingRequests:
    """One session's actions whose outcome no reply has given yet."""

    def __init__(self) -> None:
        self._actions: list[_Action] = []
        # The running call's requests that have been looked at.
        self._recorded: set[Request] = set()
        # Of the running step, and of the last step that had one: a dialog's answer completes that.
        self._submit: Submit | None = None
        self._last_submit: Submit | None = None

    def take_over(self, old: "PendingRequests") -> None:
        """From a session whose browser has died."""
        self._actions, self._recorded = old._actions, old._recorded

    @property
    def has_any_out(self) -> bool:
        return any(action.out for action in self._actions)

    def holding(self, tab: "Tab") -> Request | None:
        """An earlier step's navigation that is under way. Until it ends, the browser keeps the page from us."""
        held = (sent for action in self._actions for sent in action.sent if sent.tab is tab and sent.holds_tab)
        return next((sent.request for sent in held), None)

    def refuse_if_held(self, tab: "Tab") -> None:
        if self.holding(tab):
            raise Pending(f"while it waits for the site, {HELD}", _RETRY_S)

    async def refuse_repeat(self, submit: Submit) -> None:
        """Called before each click and each press of Enter or Space."""
        earlier = {each.submit: each for each in self._actions if each.submit and (each.out or not each.is_new)}
        if not earlier and submit.control:
            return
        for repeated in await repeated_by(submit, list(earlier)):
            if earlier[repeated].out:
                raise Pending(f"this {submit.name} would repeat one that is under way, and was not sent.", _RETRY_S)
            raise Pending(
                f"this {submit.name} would repeat an earlier one, and was not sent. "
                "Take a snapshot, and repeat it only if it is needed twice."
            )

    def note_submit(self, submit: Submit) -> None:
        self._submit = self._last_submit = submit

    def record(self, tabs: list["Tab"], looks_done: bool = False) -> None:
        """Takes up what the running step has sent.

        Where the page `looks_done`, a slow request to another site is more likely analytics than the write itself.
        """
        sent = [_Sent(tab, request) for tab in tabs for request in _sent_by_step(tab) if request not in self._recorded]
        self._recorded.update(each.request for each in sent)
        sent = [each for each in sent if not (looks_done and each.is_elsewhere)]
        submit, self._submit = self._submit, None
        if not submit and sent and self._last_submit and self._last_submit.tab.had_dialog:
            submit = self._last_submit
        if submit:
            submit.may_have_sent_form = any(each.request.kind == "Document" for each in sent)
        if submit or sent:
            self._actions.append(_Action(submit, sent))

    def notices(self) -> list[str]:
        """For the running call's reply. They count as told only once that is given."""
        lines = []
        for action in self._actions:
            if not action.is_told_as_over:
                lines += action.describe()
            action.is_told_as_over = not action.out and not action.is_new
            # The reply of a step may go to a flow, which waits for the answer itself.
            action.is_told_as_out |= bool(action.out) and deadline.current().outer is None
        return lines

    def last_notices(self) -> list[str]:
        """For a session whose pages are about to close."""
        return [line for action in self._actions for line in action.describe(is_ending=True)]

    def end_call(self, was_answered: bool, was_cancelled: bool) -> None:
        """A call that ran out of time is neither: its reply says only that the outcome is unknown."""
        kept = []
        for action in self._actions:
            is_shown_whole = action.is_new and not action.out and not action.is_told_as_out
            if was_answered and (action.is_told_as_over or is_shown_whole):
                continue
            if action.is_new and was_cancelled:
                action.is_cancelled = True
                self._watch_for_late_writes(action)
            if action.sent or action.is_cancelled:
                kept.append(action)
            action.is_new = action.is_told_as_out = action.is_told_as_over = False
        self._actions = kept
        self._recorded.clear()

    async def await_late_writes(self) -> None:
        """Lets the page of a cancelled call send what it was about to."""
        for action in self._actions:
            if action.is_cancelled and action.submit and not action.sent:
                requests = action.submit.tab.requests
                ends = deadline.current().allow(requests.input_at + _AWAITED_WRITE_S - time.monotonic())
                await requests.began.until(lambda: action.sent, ends)  # noqa: B023 (awaited within the loop)

    def _watch_for_late_writes(self, action: _Action) -> None:
        if not action.submit:
            return
        action.submit.may_have_sent_form = True
        tab = action.submit.tab

        def add(request: Request) -> None:
            is_redirect = any(other.request.loader_id == request.loader_id and other.holds_tab for other in action.sent)
            if not is_redirect and (request.is_write or request.is_page_of(tab.id)) and not tab.acting_since:
                action.sent.append(_Sent(tab, request))

        tab.requests.listeners.append(add)
        asyncio.get_running_loop().call_later(_LATE_WRITE_S, tab.requests.listeners.remove, add)


def _sent_by_step(tab: "Tab") -> list[Request]:
    """Its writes, and the navigation that it waits for. What a new page sends as it loads is not the step's."""
    if not tab.acting_since:
        return []
    loading = tab.loading
    new_loader = loading.request.loader_id if loading.request and loading.request.started >= tab.acting_since else None
    requests = [
        request
        for request in tab.requests.log
        if request.started >= tab.acting_since and request.is_caused and request.is_write
        if request.kind == "Document" or request.loader_id != new_loader
    ]
    attempt = loading.attempt
    if not attempt or not loading.is_in_flight or attempt.started < tab.acting_since:
        return requests
    # After a form's redirect, the form stands for the whole navigation.
    is_listed = any(request.is_page_of(tab.id) and request.loader_id == attempt.loader_id for request in requests)
    return requests if is_listed else [*requests, attempt]
