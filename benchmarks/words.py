"""Compare texts as words.

A word is a run of letters and digits, in NFKC form and without case. Chinese, Japanese and Korean characters are a
word each.
"""

import re
import unicodedata
from collections import Counter
from difflib import SequenceMatcher
from html.parser import HTMLParser

_CJK = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
_WORD = re.compile(f"[{_CJK}]|[^\\W_{_CJK}]+")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
_INLINE_TAGS = re.compile(
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span|strike|strong|sub|sup|"
    "time|tt|u|var|wbr"
)
_UNSHOWN_TAGS = ("script", "style", "noscript", "template")
_SHORTEST_RUN = 3


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold())


def html_words(html: str) -> list[str]:
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    return words("".join(parser.parts))


def share_present(wanted: list[str], found: list[str]) -> float:
    """The share of `wanted` that is in `found`, in any order. A word wanted twice must be there twice."""
    return (Counter(wanted) & Counter(found)).total() / len(wanted) if wanted else 1.0


def positions_in_order(wanted: list[str], found: list[str]) -> list[int]:
    """The positions in `wanted` of the words that `found` has in the same order, whatever it puts between them.

    A word counts only in a run of three, or common words scattered over a page would pass for a sentence.
    """
    runs = SequenceMatcher(None, wanted, found, autojunk=False).get_matching_blocks()
    shortest = min(_SHORTEST_RUN, len(wanted))
    return [position for start, _, size in runs if size >= shortest for position in range(start, start + size)]


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unshown_depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._edge(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._edge(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unshown_depth:
            self.parts.append(data)

    def _edge(self, tag: str, step: int) -> None:
        if tag in _UNSHOWN_TAGS:
            self._unshown_depth = max(0, self._unshown_depth + step)
        elif not _INLINE_TAGS.fullmatch(tag):
            self.parts.append(" ")
