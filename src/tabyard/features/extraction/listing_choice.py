"""Chooses which of a page's listings an instruction and a schema mean."""

import re
from typing import NamedTuple

from tabyard.features.extraction.facts import Basis, Listing
from tabyard.features.extraction.field_filling import Field, Filler
from tabyard.features.extraction.instruction import PLAIN_WORDS
from tabyard.features.extraction.property_names import meaning

_SAMPLE = 30
_WANTS_TEXT = re.compile(r"\b(text|article|content|markdown|summar\w+|about|page)\b", re.IGNORECASE)
_WANTS_TABLE = re.compile(r"\b(table|grid|rows)\b", re.IGNORECASE)
_WANTS_LIST = re.compile(r"\b(list|cards|items|results)\b", re.IGNORECASE)


class _Rank(NamedTuple):
    title_words: int
    coverage: float
    is_main: bool
    other_words: int
    size: float


def _asked(instruction: str) -> frozenset[str]:
    """The instruction's words without a leading verb, which could pass for a caption such as "Returns"."""
    return meaning(re.sub(r"(?i)^(return|list|show|extract|read) ", "", instruction))


def _rank(listing: Listing, asked: frozenset[str], coverage: float = 0) -> _Rank:
    labels = [label.text for label in listing.labels[:60] if label.basis is Basis.LABEL]
    title = meaning(listing.title) - PLAIN_WORDS or meaning(listing.title)
    # The heading above a list is often not about it, so one shared word is not enough.
    named = len(asked & title) if listing.kind == "table" or 2 * len(asked & title) > len(title) else 0
    others = title.union(meaning(listing.context), *map(meaning, labels))
    return _Rank(named, round(coverage), listing.is_main, len(asked & others - PLAIN_WORDS), size_of(listing))


def size_of(listing: Listing) -> float:
    sample = listing.records[:_SAMPLE]
    # Many words count for more than many items, which keeps rows of buttons from winning.
    letters = sum(min(sum(len(line.text()) for line in record.lines), 200) + 1 for record in sample)
    return letters / max(len(sample), 1) * len(listing.records) * (3 if listing.kind == "table" else 1)


def coverage(filler: Filler) -> float:
    """How many fields a usual record has one value for."""
    sample = filler.listing.records[:_SAMPLE]
    if not sample:
        return sum(bool(match.labels) for match in filler.matches.values())
    total = 0.0
    for field in filler.matches:
        for record in sample:
            found = filler.candidates(field, record)
            is_one = len({value.text for _, value in found}) == 1 or field.shape.kind == "array"
            if found:
                total += 1 if is_one or filler.listing.kind == "table" else 0.2
    return total / len(sample)


def for_fields(listings: list[Listing], fields: list[Field], instruction: str, name: str = "") -> list[Filler]:
    """The listings that fit, the best first."""
    asked = _asked(instruction) | meaning(name)
    fillers = [Filler(listing, fields, name) for listing in listings]
    covered = {filler: coverage(filler) for filler in fillers}
    ranks = {filler: _rank(filler.listing, asked, covered[filler]) for filler in fillers}
    eligible = [filler for filler in fillers if filler.listing.is_main or ranks[filler].title_words]
    eligible = eligible or [filler for filler in fillers if filler.listing.kind == "table"]
    best = max((covered[filler] for filler in eligible), default=0)
    fitting = [filler for filler in eligible if covered[filler] >= max(best / 2, 0.5) or not fields]
    # A table that is asked for by its whole title is not swapped for another that has the columns.
    named = [f for f in eligible if f.listing.kind == "table" and frozenset() < meaning(f.listing.title) <= asked]
    if named and not any(ranks[f].title_words or ranks[f].other_words for f in fitting if f.listing.kind == "list"):
        fitting += [filler for filler in named if filler not in fitting]
    return sorted(fitting, key=ranks.__getitem__, reverse=True)


def named_by(listings: list[Listing], instruction: str) -> list[Listing]:
    """Without a schema: the listings that the instruction names, the best first."""
    asked = _asked(instruction)
    wants_table, wants_list = _WANTS_TABLE.search(instruction), _WANTS_LIST.search(instruction)
    if not wants_table and not wants_list and _WANTS_TEXT.search(re.sub("(on|from) th(e|is) page", "", instruction)):
        return []
    ranks = {listing: _rank(listing, asked) for listing in listings if listing.kind == "table" or not wants_table}
    found = [
        listing
        for listing, rank in ranks.items()
        if rank.title_words or (listing.is_main and (wants_table or wants_list or rank.other_words))
    ]
    return sorted(found, key=ranks.__getitem__, reverse=True)
