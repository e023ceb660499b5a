"""The requests that an action has sent: which they are, whether each is in flight, and how a reply describes it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tabyard.browser.page.loading.request_log import Request
from tabyard.core.host_patterns import host_and_port, is_same_site, without_origin
from tabyard.core.untrusted_text import quote, shorten

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

# A script's write that is unanswered for this long is taken for lost. A browser would wait for ever.
_MAX_WRITE_S = 300
# A read that is unanswered for this long is taken for a long poll.
_MAX_READ_S = 30
# A poll asks again at once, and only after it has waited.
_POLL_GAP_S = 0.5
_MIN_POLL_S = 3


@dataclass(eq=False)
class SentRequest:
    """A request that an action caused, with the tab that sent it."""

    tab: "Tab"
    request: Request
    # Whether replies mention it. False for a read, which is followed only because a write may come after it.
    is_mentioned: bool = True

    @property
    def holds_tab(self) -> bool:
        """Whether it is a navigation that is still under way, perhaps past a redirect."""
        tab, attempt = self.tab, self.tab.loading.attempt
        if not self.request.is_page_of(tab.id) or tab.closed or tab.crashed:
            return False
        return tab.loading.is_in_flight and attempt is not None and attempt.loader_id == self.request.loader_id

    @property
    def is_in_flight(self) -> bool:
        tab, request = self.tab, self.request
        if request.is_page_of(tab.id):
            return self.holds_tab
        is_recent = time.monotonic() - request.started_at < (_MAX_WRITE_S if request.is_write else _MAX_READ_S)
        return is_recent and tab.requests.is_unanswered(request) and not (tab.closed or tab.crashed)

    @property
    def may_be_analytics(self) -> bool:
        """Whether it is a script's request to another site, and does not look like an API call."""
        request = self.request
        if request.kind == "Document" or request.calls_an_api:
            return False
        return not is_same_site(host_and_port(request.url)[0], self.tab.loading.host or "")

    @property
    def name(self) -> str:
        return name_request(self.request, self.tab)

    def describe(self, is_ending: bool = False) -> str:
        """A sentence on the request's state, for a reply. `is_ending` means that its page is about to close."""
        request = self.request
        if request.is_mocked and self.is_in_flight and not is_ending:
            return f"{self.name} is waiting for its mock; a later reply will give the result."
        if request.is_mocked:
            return f"The earlier {self.name} went to a mock, and not to the site: {request.outcome}."
        if self.is_in_flight and not is_ending:
            state = "was answered, and the next page is loading" if request.status else "has no answer yet"
            advice = "Do not send it again" if request.is_write else "It is still running"
            age = time.monotonic() - request.started_at
            return f"{self.name} was sent {age:.0f} s ago and {state}. {advice}; a later reply will give the result."
        if request.status:
            return f"The earlier {self.name} was answered: {request.status}."
        reason = f" ({request.outcome})" if request.has_failed else ""
        if not request.is_write:
            return f"The earlier {self.name} ended with no answer{reason}."
        return (
            f"The earlier {self.name} was sent, and its answer was lost{reason}. "
            "The site may have acted on it, so look before sending it again."
        )


def name_request(request: Request, tab: "Tab") -> str:
    """How a reply names a request, as in `POST "/pay"`. The query is left out, since it may hold what was typed."""
    return f"{request.method} {quote(short_url(request.url, tab).partition('?')[0], 80)}"


def short_url(url: str, tab: "Tab") -> str:
    return shorten(without_origin(url, tab.loading.url), 200)


def sent_by_step(tab: "Tab") -> list[SentRequest]:
    """The running step's writes, and the reads and navigation that it waits for. A new page's requests are left out."""
    if not (began := tab.action.started_at):
        return []
    loading, attempt = tab.loading, tab.loading.attempt
    new_page = loading.request.loader_id if loading.request and loading.request.started_at >= began else None
    sent = []
    for request in tab.requests.log:
        if request.started_at < began or not request.is_caused:
            continue
        if request.kind != "Document" and (request.loader_id == new_page or is_next_poll(tab, request)):
            continue
        if request.is_write or (request.kind in ("XHR", "Fetch") and tab.requests.is_unanswered(request)):
            sent.append(SentRequest(tab, request, is_mentioned=request.is_write))
    # After a form's redirect, the form stands for the whole navigation.
    if attempt and loading.is_in_flight and attempt.started_at >= began and not any(each.holds_tab for each in sent):
        sent.append(SentRequest(tab, attempt))
    return sent


def is_next_poll(tab: "Tab", request: Request) -> bool:
    """Whether it was sent just as a request like it, which had long been open, was answered."""
    return request.kind != "Document" and any(
        other.loose_key == request.loose_key
        and tab.requests.input_at <= other.answered_at <= request.started_at < other.answered_at + _POLL_GAP_S
        and other.answered_at - other.started_at > _MIN_POLL_S
        for other in tab.requests.log
    )
