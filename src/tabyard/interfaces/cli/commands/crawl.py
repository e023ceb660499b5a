"""`tabyard crawl`: every page of a site, or of a part of it, into a folder."""

from collections import Counter
from pathlib import Path

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.host_patterns import origin_of
from tabyard.core.open_files import allow_many_connections
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import count, readable, shorten
from tabyard.features.bulk.crawl.crawler import Crawler
from tabyard.features.bulk.crawl.mirror_folder import MirrorFolder
from tabyard.features.bulk.crawl.pages import CrawledPage
from tabyard.features.bulk.crawl.plan import CrawlPlan
from tabyard.features.bulk.crawl.report import CrawlReport
from tabyard.features.bulk.page_content import ReadOptions
from tabyard.features.bulk.url_normalization import normalize_link, normalize_page_url
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_with_dispatcher
from tabyard.interfaces.cli.output import CommandOutput, to_json
from tabyard.interfaces.cli.progress import growing_progress
from tabyard.interfaces.cli.setting_flags import SettingsCommand
from tabyard.runtime.dispatch.dispatcher import Dispatcher, ToolCall
from tabyard.runtime.sessions.callers.saved_logins import checked_name

_INCOMPLETE = 3


@click.command(params=[json_flag()], cls=SettingsCommand, shown_settings=("host_delay", "readers", "robots", "engine"))
@click.argument("url")
@click.option("--out", "folder", metavar="DIR", required=True, help="The folder for the pages. Run it again to resume.")
@click.option("--path", default="", metavar="PATH", help="Stay in this folder of the site, not in the URL's; / is all.")
@click.option("--origin", "origins", multiple=True, metavar="ORIGIN", help="Also follow links to this origin.")
@click.option("--include", multiple=True, metavar="PATTERN", help="Follow only links such as '/docs/*.html'.")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Follow no such links.")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="Go at most this many links from the URL.")
@click.option(
    "--max-pages", type=click.IntRange(1), default=10_000, show_default=True, metavar="N", help="Save no more."
)
@click.option("--sitemap", "sitemaps", multiple=True, metavar="URL", help="Read this sitemap, in place of the site's.")
@click.option("--no-sitemap", is_flag=True, help="Do not look for the site's sitemaps.")
@click.option("--login", default="", metavar="NAME", help="Read with this saved login.")
@click.option("--selector", default="", help="Save this element of each page, not its main content.")
def crawl(
    settings: Settings,
    url: str,
    folder: str,
    path: str,
    origins: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    depth: int | None,
    max_pages: int,
    sitemaps: tuple[str, ...],
    no_sitemap: bool,
    login: str,
    selector: str,
    as_json: bool,
) -> CommandOutput:
    """Save a site's pages as Markdown, following its links and sitemaps.

    The exit code is 1 if a page failed, and 3 if none did but some are unread.
    """
    if "://" in path:
        raise click.UsageError("--path takes a folder such as /docs, without the origin.")
    if sitemaps and (no_sitemap or depth == 0):
        raise click.UsageError("--sitemap goes with neither --no-sitemap nor --depth 0.")
    plan = CrawlPlan(
        starts=[normalize_page_url(url)],
        max_pages=max_pages,
        max_depth=depth,
        path=path,
        origins=[origin_of(normalize_link(origin)) for origin in origins],
        include=include,
        exclude=exclude,
        # A sitemap lists pages of every depth.
        finds_sitemaps=not (no_sitemap or sitemaps) and depth is None,
        sitemaps=[normalize_link(sitemap) for sitemap in sitemaps],
    )
    options = ReadOptions(selector=selector, login=checked_name(login) if login else "", keeps_links=True)
    if settings.engine == "user":
        # A saved login must not be loaded into the user's own browser.
        settings = settings.model_copy(update={"engine": "chromium"})
    out = Path(folder).expanduser().absolute()
    allow_many_connections()
    return run_with_dispatcher(settings, lambda dispatcher: _crawl(dispatcher, plan, options, out, as_json))


async def _crawl(
    dispatcher: Dispatcher, plan: CrawlPlan, options: ReadOptions, out: Path, as_json: bool
) -> CommandOutput:
    call = ToolCall(LOCAL_CALLER, dispatcher.settings, dispatcher.sessions, dispatcher)
    if options.login:
        # A wrong name fails here, and not as the error of a page.
        await call.account.resources.load_login(options.login)
    folder = MirrorFolder(out, call.account.redactor)
    with folder.opened():
        folder.claim(normalize_link(plan.starts[0]), options.selector, options.login)
        with growing_progress() as advance:

            def show(page: CrawledPage, done: int, total: int) -> None:
                reading = page.reading
                has_failed = not page.is_saved and not page.skipped
                error = f"{reading.error}: {reading.message}"
                outcome = error if has_failed else folder.file_of(page.url) or f"skipped: {page.skipped}"
                advance(readable(f"{shorten(reading.url, 120)} -> {outcome}"), has_failed, done, total)

            crawler = Crawler(call, "crawl", plan, options, folder, show)
            report = await crawler.run()
        folder.finish(crawler.depths, report.skipped)
    summary = to_json(_totals(report, folder.index)) if as_json else _summary(report, folder.index)
    if report.failed or not report.saved:
        return CommandOutput(summary, code=1)
    return CommandOutput(summary, code=0 if report.is_complete else _INCOMPLETE)


def _totals(report: CrawlReport, index: Path) -> dict[str, object]:
    return {
        "complete": report.is_complete,
        "saved": report.saved,
        "already_saved": report.already_saved,
        "with_warnings": report.with_warnings,
        "failed": report.failed,
        "unread": len(report.unread),
        "skipped": Counter(report.skipped.values()),
        "out_of_scope": report.out_of_scope,
        "scope": report.folders,
        "sitemap_problems": report.sitemap_problems,
        "stopped_by": report.stopped_by or None,
        "index": str(index),
    }


def _summary(report: CrawlReport, index: Path) -> str:
    parts = [f"Saved {count(report.saved, 'page')}"]
    if report.already_saved:
        parts.append(f"{report.already_saved} of them already there")
    if report.with_warnings:
        parts.append(f"{report.with_warnings} with warnings")
    lines = [f"{'; '.join(parts)}. The index is {index}.", *report.describe("--depth", "--max-pages")]
    if not report.is_complete:
        lines.append("Run it again, with any higher limit, to try only what is missing.")
    return "\n".join(lines)
