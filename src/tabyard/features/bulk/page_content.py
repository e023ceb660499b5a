"""What a batch takes from a page that has loaded: its Markdown and, for a crawl, its links."""

from dataclasses import dataclass
from typing import NamedTuple

from tabyard.browser.page.links import DocumentLinks, read_links
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.selectors import await_target
from tabyard.browser.page.snapshotter import read_page, read_scope
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.markdown import to_markdown
from tabyard.core import hints
from tabyard.core.untrusted_text import quote
from tabyard.errors import Ambiguous, NotFound, TabyardError
from tabyard.runtime.sessions.session import Session
from tabyard.site_results import Reading


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How each page of a batch is read."""

    # The element to read, in place of the main content.
    selector: str = ""
    # The name of a saved login.
    login: str = ""
    # None for the engine that the operator set.
    engine: str | None = None
    # Whether the Markdown has the addresses of its links.
    keeps_links: bool = False
    # Whether all links of the document are wanted, to follow them.
    finds_links: bool = False


class Visit(NamedTuple):
    """The result for one URL. A page that loaded and has nothing to read has both `links` and an `error`."""

    reading: Reading
    links: DocumentLinks | None = None
    error: TabyardError | None = None


class PageContent(NamedTuple):
    markdown: str
    links: DocumentLinks | None
    # Why there is no Markdown.
    error: TabyardError | None = None


async def read_content(session: Session, options: ReadOptions) -> PageContent:
    tab = session.current
    tab.dialogs.raise_if_open()
    if not tab.opened_file and (failure := navigation.current_failure(tab)):
        raise failure
    markdown, error = "", None
    try:
        markdown = await (_element_text(tab, options) if options.selector else _main_text(tab, options))
    except (NotFound, Ambiguous) as no_text:
        error = no_text
    links = await read_links(tab) if options.finds_links else None
    return PageContent(session.shared.redactor.redact(markdown), links, error)


async def _main_text(tab: Tab, options: ReadOptions) -> str:
    page = await read_page(tab, fresh=False)
    text = to_markdown(find_main_content(page), links=options.keeps_links)
    text = text or to_markdown(page.lines, links=options.keeps_links)
    if not text.strip():
        raise NotFound(f"the page shows no text. Use {hints.OPEN_PAGE}, then {hints.WAIT_FOR} or screenshot.")
    return text


async def _element_text(tab: Tab, options: ReadOptions) -> str:
    if tab.opened_file:
        raise NotFound("it is a PDF, which has no elements. Read it without the selector.")
    await read_page(tab, fresh=False)
    target = await await_target(tab, options.selector)
    async with target.explaining_errors():
        part = await read_scope(tab, target.document, target.control.key.element, False)
    if not (text := to_markdown(part.lines, links=options.keeps_links)).strip():
        raise NotFound(f"{quote(options.selector, 80)} shows no text on this page. Check the selector.")
    return text
