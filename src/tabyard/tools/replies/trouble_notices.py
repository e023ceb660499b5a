"""The notices of a page's script errors and failed requests."""

import math
import re
from dataclasses import replace

from tabyard.browser.page.loading.navigation import advice_for
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.sent_requests import name_request
from tabyard.browser.page.tab import Tab
from tabyard.core import call_context
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import count, quote

_NAMED = 2
# The advice that follows the browser's first sentence is long, and is in the log.
_SENTENCE_END = re.compile(r"(?<=[.])\s+(?=Either|Note|The action|Strict|This request)")


def about_trouble(tab: Tab) -> list[Notice]:
    """What has gone wrong in the page since the last reply, and how to learn more."""
    errors, requests = tab.trouble.take_errors(), tab.trouble.take_failed_requests()
    thrown = [quote(error.text, 120) for error in errors if error.source == "exception"]
    blocked = [
        quote(_SENTENCE_END.split(error.text)[0], 200)
        for error in errors
        if error.source == "browser" and not any(f"'{request.url}'" in error.text for request in requests)
    ]
    notices = [_about_requests(requests, tab)] if requests else []
    if blocked:
        notices.append(Notice(f"The browser reported {_first_few(blocked, 1)}.", "script_error"))
    if thrown:
        notices.append(Notice(f"The page's script threw {_first_few(thrown, _NAMED)}.", "script_error"))
    if notices:
        notices[-1] = replace(notices[-1], text=f"{notices[-1].text} {_how_to_learn_more(tab)}")
    return notices


def _about_requests(requests: list[Request], tab: Tab) -> Notice:
    began = tab.action.started_at or math.inf
    # Writes, data and code matter more than pictures.
    ordered = sorted(requests, key=lambda each: (each.started_at < began, not each.is_write, not each.is_caused))
    clauses: list[str] = []
    for request in ordered[:_NAMED]:
        whose = "an earlier request " if request.started_at < began else "" if clauses else "its request "
        mocked = " (mocked)" if request.is_mocked else ""
        clauses.append(f"{whose}{name_request(request, tab)} failed: {request.outcome}{mocked}")
    if len(ordered) > _NAMED:
        clauses.append(f"{len(ordered) - _NAMED} more failed")
    text = "; ".join(clauses) + "."
    if distrusted := next((each for each in ordered[:_NAMED] if "ERR_CERT_" in each.failure), None):
        text += f" {advice_for(distrusted.url, distrusted.failure)}"
    is_this_steps = ordered[0].is_caused and ordered[0].started_at >= began
    return Notice(f"{text[0].upper()}{text[1:]}", "failed_request" if is_this_steps else "failed_resource")


def _first_few(errors: list[str], most: int) -> str:
    rest = [count(len(errors) - most, "more error")] if len(errors) > most else []
    return " and ".join([*errors[:most], *rest])


def _how_to_learn_more(tab: Tab) -> str:
    granted = call_context.current().tool_sets
    if not tab.shared.records_log:
        return "For details, start Tabyard with --tools +debug and use page_log."
    if granted is not None and "debug" not in granted:
        return "For details, page_log needs the scope tabyard:debug."
    return "Details: page_log."
