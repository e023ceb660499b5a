"""python -m benchmarks.main_content FOLDER [--part tuning] [--list]"""

import argparse
import asyncio
import importlib
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import install, isolation
from benchmarks.main_content.labelled_pages import PARTS, LabelledPage, load, page_server
from benchmarks.words import share_present
from tabyard import Tabyard
from tabyard.errors import TabyardError

_MAX_CHARS = 16_000
_WHOLE_PAGE = "whole page"
# With its scripts off, a page may show little of its labelled content. Those that show this share are scored apart too.
_MIN_SHOWN_SHARE = 0.9


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float

    def __str__(self) -> str:
        return " / ".join(f"{value:.3f}" for value in self)


Scores = dict[LabelledPage, Score]


def _score(text: str, page: LabelledPage) -> Score:
    """Compares words as multisets, as WCXB does. The marks of cuts count as words."""
    found, wanted = (re.findall(r"\w+", each.lower()) for each in (text, page.main_content))
    precision, recall = share_present(found, wanted), share_present(wanted, found)
    return Score(precision, recall, 2 * precision * recall / (precision + recall)) if recall else Score(0, 0, 0)


async def _read_to_end(yard: Tabyard, selector: str) -> str:
    text = ""
    offset: int | None = 0
    while offset is not None:
        excerpt = await yard.get_text(selector, max_chars=_MAX_CHARS, offset=offset)
        text, offset = text + excerpt.content, excerpt.next_offset
    return text


async def _score_tabyard(pages: list[LabelledPage]) -> tuple[Scores, Scores]:
    """The scores of the main content, and of all the text that a page shows. A page that fails scores 0."""
    main_content: Scores = {}
    whole_page: Scores = {}
    with page_server(pages) as server, tempfile.TemporaryDirectory() as data_dir:
        async with Tabyard(data_dir=data_dir, engine="chromium") as yard:
            for page in pages:
                main_content[page] = whole_page[page] = Score(0, 0, 0)
                try:
                    await yard.open_page(f"{server.origin}/{page.name}")
                    main_content[page] = _score(await _read_to_end(yard, ""), page)
                    whole_page[page] = _score(await _read_to_end(yard, "css=body"), page)
                except TabyardError as error:
                    print(f"{page.name}: {error}", file=sys.stderr)
    return main_content, whole_page


def _score_trafilatura(pages: list[LabelledPage]) -> Scores:
    sys.path.append(str(install.TRAFILATURA))
    extract = importlib.import_module("trafilatura").extract
    return {page: _score(extract(page.html()) or "", page) for page in pages}


def _mean(scores: Iterable[Score]) -> Score:
    return Score(*map(fmean, zip(*scores, strict=True)))


def _half_articles(scores: Scores, pages: list[LabelledPage]) -> Score:
    """The mean in which articles weigh as much as all other pages together."""
    articles = [scores[page] for page in pages if page.type == "article"]
    others = [scores[page] for page in pages if page.type != "article"]
    return _mean(_mean(group) for group in (articles, others) if group)


def _report(pages: list[LabelledPage], columns: dict[str, Scores]) -> None:
    def print_row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|")

    print("Precision / recall / F1\n")
    print_row("Pages", "Count", *columns)
    print_row(*["---"] * (2 + len(columns)))
    groups = {kind: [page for page in pages if page.type == kind] for kind in sorted({page.type for page in pages})}
    groups["all, half articles"] = pages
    shown = [page for page in pages if columns[_WHOLE_PAGE][page].recall >= _MIN_SHOWN_SHARE]
    if shown:
        groups[f"showing {_MIN_SHOWN_SHARE:.0%} of their content, half articles"] = shown
    for name, group in groups.items():
        print_row(name, len(group), *(_half_articles(scores, group) for scores in columns.values()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.main_content")
    parser.add_argument("folder", type=Path, help="the folder of labelled pages")
    parser.add_argument("--part", choices=PARTS, default="set-aside")
    parser.add_argument("--list", action="store_true", help="give each page's scores too")
    options = parser.parse_args()
    isolation.enter("benchmarks.main_content", install.install_trafilatura)
    pages = load(options.folder, options.part)
    trafilatura = _score_trafilatura(pages)
    main_content, whole_page = asyncio.run(_score_tabyard(pages))
    columns = {"get_text": main_content, "trafilatura": trafilatura, _WHOLE_PAGE: whole_page}
    _report(pages, columns)
    for page in pages if options.list else ():
        print(page.name, page.type, *(scores[page] for scores in columns.values()), sep="   ")


if __name__ == "__main__":
    main()
