"""The tables on Tabyard alone: what its views hold, with the pages that fall short."""

from collections.abc import Iterator
from statistics import mean, median

from benchmarks.measures.actions import CLICKS
from benchmarks.measures.views import LEAD_SHARE, LEAD_WORDS, Views
from benchmarks.report.table import table
from benchmarks.run import Results

GOOD_F1 = 0.95
_WORST = 5


def blocks(results: Results) -> Iterator[str]:
    if views := results.of("views"):
        yield "## Tabyard's views"
        yield from _sizes(views)
        yield from _completeness(views)
        if views.main_contents():
            yield from _lead(views)
            yield from _text(views)
    if command := results.of("command_line"):
        yield "## Tabyard's command line"
        yield (
            f"`tabyard click Add` with the background process running: p50 {command.ms:.0f} ms, "
            f"max {command.max_ms:.0f} ms. The result was visible in {command.clicks_visible} of {CLICKS} calls."
        )


def _sizes(views: Views) -> Iterator[str]:
    pages = views.pages.values()
    series = {
        "default view, tokens": [page.default_tokens for page in pages],
        "whole page by cursor, tokens": [page.whole_tokens for page in pages],
        "whole page by cursor, calls": [page.whole_calls for page in pages],
    }
    rows = ([label, f"{median(values):,.0f}", f"{max(values):,}"] for label, values in series.items())
    yield table([f"{len(pages)} pages", "median", "max"], rows)


def _completeness(views: Views) -> Iterator[str]:
    pages = views.pages
    yield (
        f"The whole page holds on average {mean(page.word_share for page in pages.values()):.1%} of the words of "
        f"`innerText` and {mean(page.control_share for page in pages.values()):.1%} of the visible links, buttons and "
        "fields. Closed selects and text off the page are not counted."
    )
    by_words = sorted((p.word_share, name, p.some_missing_words) for name, p in pages.items())
    by_controls = sorted((p.control_share, name, p.some_missing_controls) for name, p in pages.items())
    for what, ranked in (("words", by_words), ("controls", by_controls)):
        if rows := [[name, f"{share:.1%}", ", ".join(some)] for share, name, some in ranked[:_WORST] if share < 1]:
            yield table([f"worst pages for {what}", "present", "among the missing"], rows)


def _lead(views: Views) -> Iterator[str]:
    mains = views.main_contents()
    yield (
        f"The default view holds the first {LEAD_WORDS} words of the main content on "
        f"{sum(main.holds_lead for main in mains.values())} of {len(mains)} pages: at least {LEAD_SHARE:.0%} of them, "
        "in order, in runs of three or more, and up to the end. It holds every one of them on "
        f"{sum(main.lead_share == 1 for main in mains.values())}."
    )
    if rows := [[name, f"{main.lead_share:.0%}"] for name, main in mains.items() if not main.holds_lead]:
        yield table(["pages that miss", "words held"], rows)


def _text(views: Views) -> Iterator[str]:
    mains = views.main_contents()
    yield f"`get_text` has a mean word F1 of {mean(main.f1 for main in mains.values()):.3f} on {len(mains)} pages."
    weak = sorted((main.f1, main.precision, main.recall, name) for name, main in mains.items() if main.f1 < GOOD_F1)
    if weak:
        rows = ([name, *(f"{score:.3f}" for score in scores)] for *scores, name in weak)
        yield table([f"pages under {GOOD_F1}", "F1", "precision", "recall"], rows)
