"""Collects the notices of a reply: downloads, dialogs, blocked requests and whatever else the agent must know."""

from dataclasses import replace

from tabyard.browser.engines.capabilities import Capability, MissingCapability
from tabyard.browser.page.input import clipboard
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.sent_requests import short_url
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.challenge_detection import is_challenge
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import call_context, hints
from tabyard.core.reply_blocks import Notice, SavedFile
from tabyard.core.untrusted_text import count, quote
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies.trouble_notices import about_trouble

_NOTICES_SHOWN = 8
_REFUSALS_SHOWN = 5


async def collect(session: Session) -> list[Notice]:
    """Everything that the agent has not been told yet, and the tabs if there are several."""
    if not session.context.alive:
        # This reply is lost with the browser, so they wait for the restored session's.
        return []
    notices = await _events(session)
    session.shared.pending.record(session.tabs)
    notices += session.shared.pending.notices()
    if session.gate.unreported_refusals:
        notices.append(_take_refusals(session.gate.unreported_refusals))
    if session.context.route.was_over_budget:
        text = "Your traffic budget is spent, so loading was cut off and the page may be incomplete."
        notices.append(Notice(text, "over_budget"))
        session.context.route.was_over_budget = False
    for tab in session.tabs:
        if blocked := tab.requests.trackers_blocked:
            notices.append(Notice(f"Blocked {count(blocked, 'tracker request')}.", "trackers"))
            tab.requests.trackers_blocked = 0
    if session.tabs:
        notices += about_trouble(session.current)
    if len(session.tabs) > 1:
        notices.append(Notice("Tabs: " + await list_tabs(session), "tabs"))
    if session.tabs and (dialog := session.current.dialogs.current):
        notices.append(Notice(dialog.describe(), "dialog"))
    return notices + about_engine(session)


async def collect_events(session: Session) -> list[Notice]:
    """The part of `collect` that tells what has happened, and not how things stand."""
    if not session.context.alive:
        return []
    refusals = session.gate.unreported_refusals
    return [*await _events(session), *([_take_refusals(refusals)] if refusals else [])]


async def _events(session: Session) -> list[Notice]:
    """What has happened in the session since the last reply, downloads included."""
    for download in list(session.downloads):
        await download.request_approval()
    # This one arises between calls, where the caller's tools are not known.
    notices = [
        replace(each, text=f"{each.text} Use {hints.CLOSE_PAGE}.") if each.kind == "popup_refused" else each
        for each in session.notices
    ]
    session.notices.clear()
    notices += await clipboard.take_notices(session.shared.vault, session.shared.masked)
    for download in list(session.downloads):
        if download.saving.done() and download.path:
            notices.append(SavedFile(download.describe(), "download", download.path))
            session.latest_download = download.path
        elif download.saving.done() or not download.is_reported:
            notices.append(Notice(download.describe(), "download"))
        download.is_reported = True
        if download.saving.done():
            session.downloads.remove(download)
            call_context.current().files += filter(None, [download.path])
    if len(notices) > _NOTICES_SHOWN:
        notices[_NOTICES_SHOWN:] = [Notice(f"+{count(len(notices) - _NOTICES_SHOWN, 'more event')}.", "session")]
    return notices


def about_engine(session: Session) -> list[Notice]:
    if not session.tabs or (tab := session.current).has(Capability.LAYOUT):
        return []
    notices = [Notice(f"In this page, {describe_missing(missing)}.", "engine") for missing in tab.engine_gaps.missing]
    tab.engine_gaps.missing.clear()
    text = f"Read on the {session.context.browser.engine} engine, which may let hidden text through."
    if tab.engine_gaps.fallback_reason and not notices:
        text += f" Chromium may show something else, because {tab.engine_gaps.fallback_reason}."
    return [*notices, Notice(text, "engine")]


def describe_missing(missing: MissingCapability) -> str:
    return f"{missing.outcome}: {quote(missing.page_text, 200)}" if missing.page_text else missing.outcome


def _take_refusals(unreported: dict[str, str]) -> Notice:
    named = [f"{quote(place, 80)} {reason}" for place, reason in unreported.items()]
    unreported.clear()
    if len(named) > _REFUSALS_SHOWN:
        named[_REFUSALS_SHOWN:] = [f"+{len(named) - _REFUSALS_SHOWN} more"]
    return Notice(f"Blocked by policy: {'; '.join(named)}.", "blocked")


async def list_tabs(session: Session) -> str:
    # A tab may open or close while the titles are read.
    titles = dict(zip(list(session.tabs), await session.titles(), strict=True))
    return ", ".join(
        f"{n} {quote(titles.get(tab, tab.loading.url), 40)}{' (current)' if tab is session.current else ''}"
        for n, tab in enumerate(session.tabs, 1)
    )


def about_challenge(tab: Tab, page: PageSnapshot) -> list[Notice]:
    if not (tab.loading.request and tab.loading.request.is_challenge) and not is_challenge(page):
        return []
    text = (
        f"This is a bot challenge, not the page you asked for. It may clear by itself: {hints.WAIT_FOR} the content. "
        "If not, a person must pass it (start Tabyard with --headed), or use the site's API."
    )
    return [Notice(text, "challenge")]


def still_loading(tab: Tab, unfinished: list[Request]) -> list[Notice]:
    if unfinished or tab.loading.parsing:
        waiting = f": no answer yet from {quote(short_url(unfinished[0].url, tab), 50)}" if unfinished else ""
        return [Notice(f"Still loading{waiting}. If something is missing, use {hints.WAIT_FOR}.", "loading")]
    if tab.action.snapshot and tab.action.snapshot.has_loading_overlay:
        return [Notice(f"Still loading: a splash screen or spinner covers the page. Use {hints.WAIT_FOR}.", "loading")]
    return []
