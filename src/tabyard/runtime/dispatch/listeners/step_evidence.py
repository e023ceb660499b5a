"""Picks, from all that followed an action, what a flow can check: the request that did its work, and its new texts."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus, urlsplit

from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.settling import writes_since
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import Line, PageSnapshot
from tabyard.browser.view.shown_texts import texts_of
from tabyard.runtime.sessions.recording import RecordedAction, RecordedRequest, RecordedText

MAX_TEXT_CHARS = 160
# A new page has many texts. Those that hold nothing which was entered are kept only up to this number.
_MAX_OTHER_TEXTS = 8
_MAX_TEXTS = 24
_MAX_LINES = 500
_MIN_VALUE_CHARS = 3
_TRACKING_PATH = re.compile(
    r"(?<![a-z])(analytics|beacon|collect|events?|heartbeat|logs?|metrics|ping|rum|stats|telemetry|track(ing)?)(?![a-z])",
    re.IGNORECASE,
)


def entered_values(actions: Iterable[RecordedAction]) -> set[str]:
    """What these actions entered, and the texts of the rows that they picked, in lower case."""
    values: list[object] = []
    for action in actions:
        if action.verb in ("type", "fill", "insert_text", "accept_dialog"):
            values += action.value if isinstance(action.value, list) else [action.value]
        if action.target:
            values += [piece.text for piece, _ in action.target.row[:3]]
    return {value.casefold() for value in values if isinstance(value, str) and len(value) >= _MIN_VALUE_CHARS}


def _holds_any(text: str, values: set[str]) -> bool:
    folded = text.casefold()
    return any(value in folded for value in values)


def requests_since(tabs: Iterable[Tab], moment: float) -> list[tuple[Tab, Request]]:
    """The forms and script requests that the last input since `moment` caused, and that did not fail."""
    return [
        (tab, request)
        for tab in tabs
        for request in tab.requests.log
        if request.started_at >= max(moment, tab.requests.input_at) and request.is_caused and not request.has_failed
        if request.is_write or request.kind in ("XHR", "Fetch")
        # A new page's own requests are not the action's.
        if request.kind == "Document" or not _is_of_new_page(tab, request, moment)
    ]


def _is_of_new_page(tab: Tab, request: Request, moment: float) -> bool:
    page = tab.loading.request
    return page is not None and page.started_at >= moment and page.loader_id == request.loader_id


def main_request(requests: list[tuple[Tab, Request]], values: set[str]) -> RecordedRequest | None:
    """The request that most likely did the action's work, as opposed to counting the click or loading a list."""
    ranked = []
    for tab, request in requests:
        has_value = _holds_any(f"{request.body} {unquote_plus(f'{request.url} {request.body}')}", values)
        is_form = request.kind == "Document"
        may_track = not is_form and bool(_TRACKING_PATH.search(urlsplit(request.url).path))
        is_own_write = request in writes_since(tab, request.started_at)
        if has_value:
            # Another site's API may do the work, and so may a read.
            may_do_work = is_own_write or (not may_track and (request.calls_an_api or not request.is_write))
        else:
            may_do_work = is_own_write and not may_track and not _is_also_sent_unasked(tab, request)
        if is_form or may_do_work:
            ranked.append(((request.is_write, not may_track, has_value, is_form or request.calls_an_api), request))
    if not ranked:
        return None
    # Of equal ones the last, since a check of the form comes before its saving.
    _, best = max(reversed(ranked), key=lambda pair: pair[0])
    return RecordedRequest(best.method, best.url.partition("?")[0], best.is_write)


def _is_also_sent_unasked(tab: Tab, request: Request) -> bool:
    """Whether the page sends the like by itself, as to keep its session alive."""
    return any(other.loose_key == request.loose_key and not other.is_caused for other in tab.requests.log)


def new_texts(before: PageSnapshot, added: list[Line], values: set[str]) -> list[RecordedText]:
    """The texts of the `added` lines that the page did not have before, in the page's order."""
    if not added:
        return []
    known = {text for line in before.lines for text in texts_of(line)}
    found: list[RecordedText] = []
    for line in added[:_MAX_LINES]:
        if len(found) >= _MAX_TEXTS:
            break
        if says_loading([line]):
            continue
        is_item = line.row is not None or line.box.tag == "li"
        for text in texts_of(line):
            is_wanted = len(found) < _MAX_OTHER_TEXTS or line.kind == "h1" or _holds_any(text, values)
            if is_wanted and text not in known and len(text) <= MAX_TEXT_CHARS and re.search(r"\w", text):
                known.add(text)
                found.append(RecordedText(text, is_item, line.kind == "h1"))
    return found
