"""The `site` set: many pages at once, and what a site offers to agents."""

import json
import math
from contextlib import closing, suppress
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field

from tabyard.browser.page import webmcp
from tabyard.browser.page.tab import Tab
from tabyard.core import call_context, deadline, hints
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Block, More, PageText, Step, cut_data
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count, fence_verbatim, quote, shorten
from tabyard.errors import (
    Blocked,
    DialogOpen,
    InvalidArgument,
    NavigationFailed,
    ScriptError,
    TabyardError,
    Unsupported,
)
from tabyard.features.bulk.url_normalization import normalize_link, normalize_page_url
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Needs, Trait, tool
from tabyard.runtime.sessions.callers.saved_logins import checked_name
from tabyard.site_results import Reading, Readings, SiteAnswer, SiteInfo, SiteTool
from tabyard.tools.arguments import Offset, Selector, SessionName
from tabyard.tools.replies import notices
from tabyard.tools.replies.batch_reply import part_within, write_readings
from tabyard.tools.replies.wait_for_effects import ActionRunner, perform

_LLMS_TXT_BYTES = 2**20
_LLMS_TXT_TOKENS = 1500
_TOOLS_TOKENS = 2500
_MAX_ANSWER_CHARS = 8000
_UNREAD_SHOWN = 5
_MIN_TOKENS_A_PAGE = 100

_Patterns = Annotated[list[Annotated[str, Field(max_length=500)]] | None, Field(max_length=20)]


def _traits(arguments: Arguments) -> Trait:
    return Trait.LOADS_LOGIN if arguments.get("login") else Trait.NONE


@tool("site", Effect.READS, needs=Needs.SESSION, traits=_traits)
async def read_pages(
    call: ToolCall,
    urls: Annotated[list[str], Field(min_length=1, max_length=20)],
    max_tokens: Annotated[int, Field(ge=500, le=20_000, description="For all pages together")] = 4000,
    offset: Annotated[Offset, Field(description="Characters to skip in each page")] = 0,
    session: SessionName = "default",
    selector: Annotated[Selector, Field(description="Read this element, not the main content")] = "",
    depth: Annotated[int, Field(ge=0, le=20, description="Follow links this far, within each URL's folder")] = 0,
    max_pages: Annotated[int, Field(ge=1, le=100, description="With depth")] = 20,
    path: Annotated[str, Field(max_length=2000, description="With depth: another folder, such as /")] = "",
    include: Annotated[_Patterns, Field(description="With depth: only paths like /docs/*.html")] = None,
    exclude: _Patterns = None,
    sitemap: Annotated[bool, Field(description="With depth: also the pages in sitemaps")] = False,
    engine: Literal["chromium", "lite", "auto"] | None = None,
    login: Annotated[str, Field(max_length=64, description="Read with this saved login")] = "",
) -> Readings:
    """Read the main content of up to 20 URLs, and of pages that they link to, as Markdown.

    Uses no session's tabs or cookies, and obeys robots.txt.
    """
    from tabyard.features.bulk.batch import BulkReader, failed_reading
    from tabyard.features.bulk.crawl.crawler import Crawler
    from tabyard.features.bulk.crawl.pages import PagesInMemory
    from tabyard.features.bulk.crawl.plan import CrawlPlan
    from tabyard.features.bulk.page_content import ReadOptions, Visit

    if not depth and (path or include or exclude or sitemap):
        raise InvalidArgument("path, include, exclude and sitemap choose which links to follow. Give depth too.")
    readings: dict[str, Reading] = {}
    addresses = []
    for typed in urls:
        try:
            addresses.append(normalize_page_url(typed))
        except TabyardError as error:
            addresses.append(typed)
            readings[typed] = failed_reading(typed, error)
    wanted = [url for url in dict.fromkeys(addresses) if url not in readings]
    repeats = {index: first for index, url in enumerate(addresses) if (first := addresses.index(url)) != index}
    if login:
        granted = call_context.current().tool_sets
        if granted is not None and "core" not in granted:
            raise Blocked("a saved login needs the scope tabyard:core, which your token lacks. Get one that has it.")
        login = checked_name(login)
        # A wrong name fails here, and not as the error of each page.
        await call.account.resources.load_login(login)
    options, ends_at = ReadOptions(selector=selector, engine=engine, login=login), deadline.current().allow(math.inf)
    if not depth:

        def keep(url: str, visit: Visit) -> None:
            readings[url] = visit.reading

        with closing(BulkReader(call, session, options, keep, ends_at)) as reader:
            await reader.read(wanted)
        pages = [readings[url] for url in addresses]
        blocks = write_readings(pages, repeats, offset, max_tokens)
        return Readings(blocks=blocks, pages=pages, complete=not any(page.error for page in pages))

    plan = CrawlPlan(
        starts=wanted,
        max_pages=max_pages,
        max_depth=depth,
        path=path,
        include=include or (),
        exclude=exclude or (),
        finds_sitemaps=sitemap,
    )
    store = PagesInMemory()
    report = await Crawler(call, session, plan, options, store, ends_at=ends_at).run()
    pages = [readings.get(url) or store.pages[normalize_link(url)].reading for url in addresses]
    pages += store.followed_readings()
    unread = call.account.redactor.redact(report.unread)
    notes = report.describe(depth_option="depth", pages_option="max_pages")
    if unread:
        notes.append(f"Unread: {', '.join(quote(url, 120) for url in unread[:_UNREAD_SHOWN])}")
        notes[-1] += f" and {len(unread) - _UNREAD_SHOWN} more." if len(unread) > _UNREAD_SHOWN else "."
    shown = pages[: max(len(addresses), max_tokens // _MIN_TOKENS_A_PAGE)]
    if len(shown) < len(pages):
        notes.append(f"No room for {count(len(pages) - len(shown), 'more page')} that links led to: raise max_tokens.")
    blocks = write_readings(shown, repeats, offset, max_tokens, notes)
    return Readings(blocks=blocks, pages=pages, unread=unread, complete=report.is_complete and not readings)


@tool("site", Effect.READS)
async def site_info(call: ToolCall, session: SessionName = "default") -> SiteInfo:
    """What the current page's site offers to agents: its llms.txt, and its WebMCP tools if those are switched on."""
    tab = call.session(session).current
    address = tab.opened_file.url if tab.opened_file else tab.loading.url
    if not address.startswith("http"):
        raise Unsupported(f"this tab shows no site. Use {hints.OPEN_PAGE}.")
    tools, about_tools = await _tools_of(tab) if call.settings.webmcp and not tab.opened_file else (None, [])
    llms_txt, about_site = await _llms_txt(call, session, address)
    url, text = llms_txt or (None, None)
    blocks = [*await notices.collect(call.session(session)), *about_site, *about_tools]
    return SiteInfo(blocks=blocks, llms_txt=text, llms_txt_url=url, tools=tools)


async def _llms_txt(call: ToolCall, session: str, address: str) -> tuple[tuple[str, str] | None, list[Block]]:
    """Reads the site's llms.txt, and returns its URL and text, and the reply. A manual's is often one folder down."""
    from tabyard.browser.network.http_fetcher import FetchOptions
    from tabyard.features.bulk.direct_requests import DirectRequests, RedirectChain

    # Many sites answer every path with their HTML.
    wanted = FetchOptions("text/markdown, text/plain", _LLMS_TXT_BYTES, lambda kind: "html" not in kind)
    origin, folders = origin_of(address), urlsplit(address).path.split("/")[1:-1]
    owner = call.session(session)
    gate = owner.gate if owner.context.browser.shares_network else None
    with closing(DirectRequests(call)) as direct:
        for url in [f"{origin}/llms.txt", *(f"{origin}/{folder}/llms.txt" for folder in folders[:1] if folder)]:
            try:
                answer = await direct.get(url, wanted, RedirectChain(gate))
            except (NavigationFailed, Blocked) as error:
                return None, [Block(f"The site's llms.txt could not be read: {error.message}")]
            if answer.text and answer.text.strip():
                text = call.account.redactor.redact(answer.text)
                shown = part_within(text, 0, _LLMS_TXT_TOKENS, "read_pages with its URL and")
                cut = " (its first MiB)" if answer.is_truncated else ""
                heading = Block(f"The site's guide for agents, {quote(answer.url, 200)}{cut}:")
                return (answer.url, text), [heading, *shown]
            if answer.status >= 400 and answer.status not in (404, 410):
                return None, [Block(f"The site's llms.txt could not be read: it answered with status {answer.status}.")]
    return None, [Block(f"{origin} has no llms.txt.")]


async def _tools_of(tab: Tab) -> tuple[list[SiteTool] | None, list[Block]]:
    try:
        found = await webmcp.list_tools(tab)
    except Unsupported as error:
        return None, [Block(f"No WebMCP tools can be listed: {error.message}")]
    tools = [
        SiteTool(name=each["name"], description=each.get("description", ""), input_schema=each.get("inputSchema") or {})
        for each in tab.shared.redactor.redact(found)
    ]
    if not tools:
        return tools, [Block("The page registers no WebMCP tools.")]
    room, lines, left_out = float(_TOOLS_TOKENS), [], []
    for each in tools:
        line = _compact({"name": each.name, "description": shorten(each.description, 500), "input": each.input_schema})
        if (cost := estimate(line)) <= room:
            room -= cost
            lines.append(line)
        else:
            left_out.append(quote(each.name, 40))
    more = [More(f"+{count(len(left_out), 'tool')} with no room here: {', '.join(left_out[:40])}")] if left_out else []
    heading = f"{count(len(tools), 'WebMCP tool')} for call_site_tool (experimental):"
    return tools, [Block(heading), PageText(fence_verbatim("\n".join(lines))), *more]


@tool("site", Effect.WRITES, typed=["arguments"], record=recorded_as("call_site_tool", "name", arguments=None))
async def call_site_tool(
    call: ToolCall,
    name: Annotated[str, Field(max_length=200)],
    arguments: dict[str, Any] | None = None,
    session: SessionName = "default",
) -> SiteAnswer:
    """Experimental: call a WebMCP tool that site_info lists. Needs --webmcp."""
    if not call.settings.webmcp:
        raise Unsupported(
            "WebMCP is experimental, and switched off. Start Tabyard with --webmcp, or use the page's controls."
        )
    owner = call.session(session)
    owner.shared.vault.refuse_if_given("a page's tool could carry it past the masking")
    report: Json = {}

    async def act(runner: ActionRunner) -> Step:
        with suppress(DialogOpen):
            answer = await webmcp.invoke(runner.tab, name, arguments or {})
            report.update(owner.shared.redactor.redact(answer or {}, False))
        if report and report["status"] != "Completed":
            cause = report.get("errorText") or report.get("exception", {}).get("description") or report["status"]
            raise ScriptError(
                f"the page's tool {quote(name, 60)} failed with {quote(cause.partition(chr(10))[0], 300)}. "
                f"It may have done a part: {hints.TAKE_SNAPSHOT.lower()} before repeating it."
            )
        return Step(f"Called {quote(name, 60)}{'' if report else ', which has not answered'}.", "call_site_tool")

    outcome = await perform(owner, act, expects_change=False)
    blocks = outcome.blocks
    if (value := report.get("output")) is not None:
        text = value if isinstance(value, str) else _compact(value)
        blocks = [Block("The tool answered:"), *cut_data(text, _MAX_ANSWER_CHARS), *blocks]
    return SiteAnswer(blocks=blocks, value=value, url=outcome.url, navigated=outcome.navigated)


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
