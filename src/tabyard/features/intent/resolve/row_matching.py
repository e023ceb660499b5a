"""Decides whether words name a row: as a whole text of it, and before it is destroyed, as a text that identifies it."""

import re
from collections.abc import Set

from tabyard.browser.view.element_context import RowText
from tabyard.features.intent.parse.words import content_of, stems, words_of

# ORD-1005-B, ORD-7.5 and Smith-Jones are each one name.
_COMPOUND = re.compile(r"\w+(?:[-./]\w+)+")
# What parts the facts of a line, as in "Ada · Admin".
_SEPARATOR = re.compile(r"\s[-–—/]\s|[·•|]|[:,;]\s")
_CODE = re.compile(r"[\d@]")
_NAMING_COLUMNS = stems("heading picture name title subject user username email customer product file id".split())
_DESCRIBING_COLUMNS = stems("status state type role priority manager owner assignee assigned author by".split())


def cuts_a_name(shared: Set[str], text: str, said: str) -> bool:
    """Whether the words that a text shares with what was said are only a part of a compound name in either."""

    def is_cut(one: str, other: str) -> bool:
        spelled = " ".join(re.findall(r"\w+", other.casefold()))
        return any(
            not shared.isdisjoint(words_of(name)) and " ".join(re.findall(r"\w+", name.casefold())) not in spelled
            for name in _COMPOUND.findall(one)
        )

    return is_cut(text, said) or is_cut(said, text)


def is_whole_fact(shared: Set[str], text: str, implied: Set[str], is_cell: bool) -> bool:
    """Whether the words are all of a cell, or of one fact of a line, apart from those that go without saying."""
    facts = [text] if is_cell else _SEPARATOR.split(text)
    return any(shared <= set(words) <= shared | implied for words in map(content_of, facts))


def identifies(found: Set[str], row: list[RowText], said: Set[str]) -> bool:
    """Whether words that were found in a row say which record it is. Ada may be only the manager in Bob's row.

    A row is identified by its first name, its codes, a column such as "Title", and a column that the phrase names.
    """
    holding = [piece for piece in row if not found.isdisjoint(content_of(piece.text))]
    names = [
        piece
        for piece in row
        if not _CODE.search(piece.text) and _DESCRIBING_COLUMNS.isdisjoint(words_of(piece.column))
    ]

    def is_identifying(piece: RowText) -> bool:
        column = set(words_of(piece.column))
        label = content_of(piece.text.rpartition(": ")[0])
        if piece is row[0] or not said.isdisjoint([*column, *label]):
            return True
        is_own = piece in names[:1] or bool(_CODE.search(piece.text) or column & _NAMING_COLUMNS)
        return is_own and _DESCRIBING_COLUMNS.isdisjoint([*column, *label])

    return not holding or any(map(is_identifying, holding))
