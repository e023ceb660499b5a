"""What a reply says in Tabyard's own words, beside what was asked for."""

from tabyard.browser.engines.capabilities import Capability, MissingCapability
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.challenge_detection import is_challenge
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import call_context
from tabyard.core.quoting import count, quote, shorten
from tabyard.runtime.sessions.session import Session

_NOTICES_SHOWN = 8
_REFUSALS_SHOWN = 5
_CHALLENGE = (
    "This is a bot challenge, not the page you asked for. It may clear by itself: wait_for the content. "
    "If not, a person must pass it (start Tabyard with --headed), or use the site's API."
)


async def news(session: Session) -> list[str]:
    """Everything that the agent has not been told yet, and the tabs if there are several."""
    if not session.context.alive:
        # This reply is lost with the browser, so they wait for the restored session's.
        return []
    for download in list(session.downloads):
        await download.seek_approval()
    lines = session.notices.copy()
    session.notices.clear()
    for download in list(session.downloads):
        if download.saving.done() or not download.announced:
            lines.append(download.describe())
        download.announced = True
        if download.saving.done():
            session.downloads.remove(download)
            call_context.current().files += filter(None, [download.path])
    if len(lines) > _NOTICES_SHOWN:
        lines[_NOTICES_SHOWN:] = [f"+{count(len(lines) - _NOTICES_SHOWN, 'more event')}."]
    session.shared.pending.record(session.tabs)
    lines += session.shared.pending.notices()
    lines += _refusals(session.gate.untold)
    if session.context.route.was_cut:
        lines.append("Your traffic budget is spent, so loading was cut off and the page may be incomplete.")
        session.context.route.was_cut = False
    for tab in session.tabs:
        if blocked := tab.requests.trackers_blocked:
            lines.append(f"Blocked {count(blocked, 'tracker request')}.")
            tab.requests.trackers_blocked = 0
    if len(session.tabs) > 1:
        lines.append("Tabs: " + await list_tabs(session))
    if session.tabs and (dialog := session.current.dialogs.current):
        lines.append(dialog.describe())
    return lines + about_engine(session)


def about_engine(session: Session) -> list[str]:
    if not session.tabs or (tab := session.current).has(Capability.LAYOUT):
        return []
    lines = [f"In this page, {describe_lack(lack)}." for lack in tab.lacked]
    doubt = f" Chromium may show something else, because {tab.doubt}." * bool(tab.doubt and not lines)
    tab.lacked.clear()
    return [*lines, f"Read on the {session.context.browser.engine} engine, which may let hidden text through.{doubt}"]


def describe_lack(lack: MissingCapability) -> str:
    return lack.outcome + f": {quote(lack.said, 200)}" * bool(lack.said)


def _refusals(untold: dict[str, str]) -> list[str]:
    named = [f"{quote(place, 80)} {reason}" for place, reason in untold.items()]
    untold.clear()
    more = f"; +{len(named) - _REFUSALS_SHOWN} more" * (len(named) > _REFUSALS_SHOWN)
    return [f"Blocked by policy: {'; '.join(named[:_REFUSALS_SHOWN])}{more}."] * bool(named)


async def list_tabs(session: Session) -> str:
    pairs = zip(session.tabs, await session.titles(), strict=False)
    return ", ".join(
        f"{n} {quote(title, 40)}{' (current)' * (tab is session.current)}" for n, (tab, title) in enumerate(pairs, 1)
    )


def about_challenge(tab: Tab, page: PageSnapshot) -> list[str]:
    says_so = tab.loading.request is not None and tab.loading.request.is_challenge
    return [_CHALLENGE] * (says_so or is_challenge(page))


def still_loading(tab: Tab, unfinished: list[Request]) -> list[str]:
    if not unfinished and not tab.loading.parsing:
        is_veiled = bool(tab.latest and tab.latest.is_veiled)
        return ["Still loading: a splash screen or spinner covers the page. Use wait_for."] * is_veiled
    waiting = f": no answer yet from {quote(short_url(unfinished[0].url, tab), 80)}" if unfinished else ""
    return [f"Still loading{waiting}. If something is missing, use wait_for."]


def short_url(url: str, tab: Tab) -> str:
    origin = "/".join(tab.loading.url.split("/", 3)[:3])
    return shorten(url.removeprefix(origin) if url.startswith(origin + "/") else url, 200)
