"""How far the whole view of each saved page on lite and on auto is the one that Chromium gives.

Words are compared as multisets, and so are controls, by kind and name. A page's figure is the lower of two shares: of
Chromium's that the other has, and of the other's that Chromium has.
"""

from dataclasses import dataclass

from benchmarks.measures.bench import Bench
from benchmarks.peers import AutoTabyard, LiteTabyard, Tabyard, tabyard_format
from benchmarks.processes import ProcessTree
from benchmarks.words import share_present, words

ENOUGH = 0.98


@dataclass(frozen=True)
class Match:
    words: float
    controls: float
    # What the reply said of a move or a doubt.
    notice: str
    is_on_lite: bool

    @property
    def agrees(self) -> bool:
        return min(self.words, self.controls) >= ENOUGH


@dataclass(frozen=True)
class Agreement:
    lite: dict[str, Match]
    auto: dict[str, Match]


@dataclass(frozen=True)
class Seen:
    words: list[str]
    controls: list[str]
    notices: str


async def measure(bench: Bench) -> Agreement:
    chromium = await see_all(bench, Tabyard)
    others = [await see_all(bench, peer) for peer in (LiteTabyard, AutoTabyard)]
    return Agreement(*({name: _compare(chromium[name], seen[name]) for name in seen} for seen in others))


async def see_all(bench: Bench, kind: type[Tabyard]) -> dict[str, Seen]:
    seen = {}
    with ProcessTree():
        async with kind(bench.setup).running() as peer:
            for page in bench.pages:
                await peer.open(bench.site.url_of(page))
                first = await peer.call("snapshot", max_tokens=10_000)
                parts = await peer.follow(first, "snapshot", "cursor", max_tokens=10_000)
                text = "".join(map(tabyard_format.page_text, parts))
                seen[page.stem] = Seen(
                    words(tabyard_format.without_view_markup(text)),
                    [" ".join([each.kind, *words(each.name)]) for each in tabyard_format.controls(text)],
                    "".join(reply.partition("<untrusted>")[0] for reply in (peer.view, first)),
                )
    return seen


def _compare(chromium: Seen, other: Seen) -> Match:
    def both_ways(one: list[str], two: list[str]) -> float:
        return min(share_present(one, two), share_present(two, one))

    return Match(
        both_ways(chromium.words, other.words),
        both_ways(chromium.controls, other.controls),
        other.notices.partition("because ")[2].partition("\n")[0].partition(";")[0].rstrip("."),
        "lite engine" in other.notices and "Moved to" not in other.notices,
    )
