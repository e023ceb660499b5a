"""What Tabyard's views hold, on each saved page.

The lead is the first 150 words of the expected main content. The default view holds it if, without its markup, it has
95% of those words in order, one of the last five among them. Anything may stand between them, but a word counts only
in a run of three. The allowance is for words that the expected content has and the page does not show.

The whole page is the default view and every continuation by cursor, at the default budget. It is compared with a
census of the page (see `census`).

`get_text` is read to its end and compared with the expected content as a bag of words, without Markdown's markup.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mcp import MCPError

from benchmarks.errors import MeasurementError, describe
from benchmarks.measures.bench import Bench
from benchmarks.measures.census import missing_controls, take_census
from benchmarks.peers.tabyard import DebugTabyard
from benchmarks.peers.tabyard_format import controls, page_text, without_markdown, without_view_markup
from benchmarks.processes import ProcessTree
from benchmarks.words import html_words, positions_in_order, share_present, words
from tests.support.tokens import count_tokens

LEAD_WORDS = 150
LEAD_SHARE = 0.95
_LEAD_END = 5
_MAX_CHARS = 16_000
_EXAMPLES = 8


@dataclass(frozen=True)
class MainContent:
    lead_share: float
    holds_lead: bool
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class PageViews:
    default_tokens: int
    whole_tokens: int
    whole_calls: int
    word_share: float
    control_share: float
    some_missing_words: list[str]
    some_missing_controls: list[str]
    main: MainContent | None  # None without an expected file


@dataclass(frozen=True)
class Views:
    pages: dict[str, PageViews]
    failures: dict[str, str]

    def main_contents(self) -> dict[str, MainContent]:
        return {name: page.main for name, page in self.pages.items() if page.main}


async def measure(bench: Bench) -> Views:
    pages, failures = {}, {}
    with ProcessTree():
        async with DebugTabyard(bench.setup).running() as peer:
            for page in bench.pages:
                try:
                    await peer.open(bench.site.url_of(page))
                    pages[page.stem] = await _measure_page(peer, page.parent / "expected" / page.name)
                except (MeasurementError, MCPError) as error:
                    failures[page.stem] = describe(error)
    if not pages:
        raise MeasurementError(f"no page was read: {failures}")
    return Views(pages, failures)


async def _measure_page(peer: DebugTabyard, expected: Path) -> PageViews:
    replies = await peer.follow(peer.view, "snapshot", "cursor")
    census = await take_census(peer)
    whole = "".join(map(page_text, replies))
    shown = words(without_view_markup(whole))
    missing = missing_controls(census.controls, list(controls(whole)))
    return PageViews(
        default_tokens=count_tokens(peer.view),
        whole_tokens=sum(map(count_tokens, replies)),
        whole_calls=len(replies),
        word_share=share_present(census.words, shown),
        control_share=1 - len(missing) / max(1, len(census.controls)),
        some_missing_words=list(Counter(census.words) - Counter(shown))[:_EXAMPLES],
        some_missing_controls=[" ".join([control.kind, *control.names[:1]])[:40] for control in missing[:_EXAMPLES]],
        main=await _measure_main_content(peer, expected) if expected.is_file() else None,
    )


async def _measure_main_content(peer: DebugTabyard, expected_file: Path) -> MainContent:
    expected = html_words(expected_file.read_text(encoding="utf-8"))
    lead = expected[:LEAD_WORDS]
    if not lead:
        raise MeasurementError(f"{expected_file} holds no words")
    held = positions_in_order(lead, words(without_view_markup(page_text(peer.view))))
    first = await peer.call("get_text", max_chars=_MAX_CHARS)
    replies = await peer.follow(first, "get_text", "offset", max_chars=_MAX_CHARS)
    text = words(without_markdown("".join(map(page_text, replies))))
    precision, recall = share_present(text, expected), share_present(expected, text)
    return MainContent(
        lead_share=len(held) / len(lead),
        holds_lead=len(held) >= LEAD_SHARE * len(lead) and held[-1] >= len(lead) - _LEAD_END,
        precision=precision,
        recall=recall,
        f1=2 * precision * recall / (precision + recall) if recall else 0.0,
    )
