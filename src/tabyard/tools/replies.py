"""Puts a reply together: Tabyard's own words, then page text inside the fence, then how to get more."""

from collections.abc import Callable
from dataclasses import dataclass

from tabyard import errand
from tabyard.engines.abilities import Ability, Lack
from tabyard.page.requests import Request
from tabyard.page.tab import Tab
from tabyard.results import Excerpt, View
from tabyard.sessions.cursors import Continuation
from tabyard.sessions.session import Session
from tabyard.view import views
from tabyard.view.challenge import is_challenge
from tabyard.view.layout import describe_rest
from tabyard.view.model import Page
from tabyard.view.quoting import count, fence, quote, shorten
from tabyard.view.tokens import estimate

DEFAULT_TOKENS = 2000
_FRAME_TOKENS = 40
_NOTICES_SHOWN = 8
_REFUSALS_SHOWN = 5
_CHALLENGE = (
    "This is a bot challenge, not the page you asked for. It may clear by itself: wait_for the content. "
    "If not, a person must pass it (start Tabyard with --headed), or use the site's API."
)


@dataclass
class Reply:
    text: str
    cursor: str | None = None


async def notices(session: Session) -> list[str]:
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
            errand.current().files += filter(None, [download.path])
    if len(lines) > _NOTICES_SHOWN:
        lines[_NOTICES_SHOWN:] = [f"+{count(len(lines) - _NOTICES_SHOWN, 'more event')}."]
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
    return lines + engine_notices(session)


def engine_notices(session: Session) -> list[str]:
    if not session.tabs or (tab := session.current).has(Ability.LAYOUT):
        return []
    lines = [f"In this page, {describe_lack(lack)}." for lack in tab.lacked]
    doubt = f" Chromium may show something else, because {tab.doubt}." * bool(tab.doubt and not lines)
    tab.lacked.clear()
    return [*lines, f"Read on the {session.context.browser.engine} engine, which may let hidden text through.{doubt}"]


def describe_lack(lack: Lack) -> str:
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


def budgeted(
    session: Session,
    page: Page,
    before: list[str],
    opening: list[str],
    write: Callable[[float], views.Portion],
    max_tokens: int = DEFAULT_TOKENS,
    urls: bool = False,
) -> Reply:
    """`before` is Tabyard's own; `opening` is page text. `write` gets the tokens that are left."""
    part = write(max(max_tokens - estimate("\n".join(before + opening)) - _FRAME_TOKENS, 30))
    shown = "\n".join(filter(None, [*opening, part.body]))
    lines = [*before, fence(shown)] if shown else before
    if not part.rest:
        return Reply("\n".join(lines))
    tab = session.current
    cursor = session.cursors.keep(Continuation(tab, tab.loading.commits, page, part.rest, urls))
    return Reply("\n".join([*lines, f"{describe_rest(part.rest)}: snapshot cursor={cursor}"]), cursor)


def whole_view(
    session: Session, page: Page, before: list[str], max_tokens: int = DEFAULT_TOKENS, urls: bool = False
) -> Reply:
    tab = session.current
    tab.seen = page
    before = before + challenge_notice(tab, page)
    if not page.lines:
        before = [
            *before,
            "The page shows no text or controls. If it is still loading, use wait_for; a screenshot shows graphics.",
        ]
    return budgeted(
        session,
        page,
        before,
        [views.title_line(page)],
        lambda room: views.overview(page, tab.refs, room, urls),
        max_tokens,
        urls,
    )


def challenge_notice(tab: Tab, page: Page) -> list[str]:
    says_so = tab.loading.request is not None and tab.loading.request.is_challenge
    return [_CHALLENGE] * (says_so or is_challenge(page))


def as_view(reply: Reply, page: Page) -> View:
    return View(text=reply.text, url=page.url, title=page.title, status=page.status, cursor=reply.cursor)


def blocked_view(tab: Tab, before: list[str]) -> View:
    """For a page that cannot be read while its dialog is open."""
    return View(
        text="\n".join(before), url=tab.loading.url, title=tab.seen.title if tab.seen else "", status=tab.loading.status
    )


def still_loading(tab: Tab, unfinished: list[Request]) -> list[str]:
    if not unfinished and not tab.loading.parsing:
        is_veiled = bool(tab.latest and tab.latest.is_veiled)
        return ["Still loading: a splash screen or spinner covers the page. Use wait_for."] * is_veiled
    waiting = f": no answer yet from {quote(short_url(unfinished[0].url, tab), 80)}" if unfinished else ""
    return [f"Still loading{waiting}. If something is missing, use wait_for."]


def short_url(url: str, tab: Tab) -> str:
    origin = "/".join(tab.loading.url.split("/", 3)[:3])
    return shorten(url.removeprefix(origin) if url.startswith(origin + "/") else url, 200)


def excerpt(
    whole: str, offset: int, most: int, tool: str, mark: Callable[[str], str], before: list[str], last_words: str = ""
) -> Excerpt:
    """One part of a long text, cut between paragraphs or words where it can be."""
    end = offset + most
    if end < len(whole):
        end = (
            max(whole.rfind("\n", offset + most * 3 // 4, end), 0)
            or max(whole.rfind(" ", offset + most // 2, end), 0)
            or end - 1
        )
        end += 1
    content = whole[offset:end]
    next_offset = end if end < len(whole) else None
    if content:
        after = f"+{len(whole) - end} characters: {tool} offset={end}" if next_offset else last_words
        lines = [mark(content.strip("\n") if next_offset else content.lstrip("\n")), after]
    else:
        lines = [
            f"The text ends at offset {len(whole)}." if whole else "There is no text here. A screenshot shows graphics."
        ]
    return Excerpt(
        text="\n".join(filter(None, before + lines)), content=content, total_chars=len(whole), next_offset=next_offset
    )
