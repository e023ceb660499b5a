"""Tabyard's own lines under the data: where it came from, and what is missing."""

import re

from tabyard.browser.view.ref_numbers import Refs
from tabyard.core.untrusted_text import count, quote, shorten
from tabyard.features.extraction.facts import Basis, Extraction, Label, Listing
from tabyard.features.extraction.paging import DataSlice

_INDEX = re.compile(r"\[\d+\]")
_MAX_FIELDS = 12
_MAX_REASONS = 5
_MAX_LABELS = 25
_MAX_OTHERS = 3
_OF_THE_WHOLE = {"url": "its address", "title": "its title", "page title": "its title", "text": "the whole text"}


def report_lines(result: Extraction, shown: DataSlice, refs: Refs) -> list[str]:
    lines = []
    if result.sources:
        renamed = [f"{shorten(path, 40)} from {_origin(label)}" for path, label in result.read_as.items()]
        sources = _first_few([_described(source, refs) for source in result.sources], _MAX_OTHERS, " and ")
        lines.append(f"From {sources}: {_first_few(renamed, _MAX_FIELDS)}." if renamed else f"From {sources}.")
    if linked := shown.paths(result.from_linked_data):
        lines.append(f"From JSON-LD, which a person cannot see: {_first_few(list(_grouped(linked)), _MAX_FIELDS)}.")
    lines += list(dict.fromkeys(result.notes))[:_MAX_REASONS]
    others = [other for other in dict.fromkeys(result.others) if other not in result.sources]
    if missing := shown.paths(result.missing):
        lines.append(f"Missing: {_missing(result, missing, shown)}.")
        lines += filter(None, (_labels(listing, refs) for listing in [*result.sources, *others][:2]))
    if others:
        lines.append(f"Also here: {_first_few([_described(other, refs) for other in others], _MAX_OTHERS, '; ')}.")
    if shown.is_cut:
        lines.append("Long values were cut to fit. Ask for fewer fields, or read the text without a schema.")
    if shown.end < shown.total:
        lines.append(f"+{count(shown.total - shown.end, 'item')}: extract offset={shown.end}")
    elif shown.start and shown.start >= shown.total:
        lines.append(f"The items end at offset {shown.total}.")
    return lines


def _first_few(texts: list[str], limit: int, separator: str = ", ") -> str:
    return separator.join([*texts[:limit], f"+{len(texts) - limit} more"] if len(texts) > limit else texts)


def _grouped(paths: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(shorten(_INDEX.sub("[]", path), 60), []).append(path)
    return groups


def _missing(result: Extraction, missing: list[str], shown: DataSlice) -> str:
    explained = [path for path in result.reasons if shown.paths([path])]
    first = list(_grouped(explained).items())[:_MAX_REASONS]
    reasons = {name: result.reasons[paths[0]] for name, paths in first}
    entries = []
    for name, paths in _grouped(missing).items():
        where = shorten(paths[0], 60) if len(paths) == 1 else f"{name} in {count(len(paths), 'item')}"
        entries.append(("the list" if where == "[]" else where) + (f" ({reasons[name]})" if name in reasons else ""))
    return _first_few(entries, _MAX_FIELDS, "; ")


def _origin(label: Label) -> str:
    if label.basis is Basis.CLASS_NAME:
        return f"class {quote(label.text, 30)}"
    if label.basis is Basis.KIND:
        if label.text in _OF_THE_WHOLE:
            return _OF_THE_WHOLE[label.text]
        return f"the one {quote(label.text, 30)}"
    is_implied = label.basis is Basis.HEADING and label.text in ("title", "url")
    return {"title": "the heading", "url": "the link"}[label.text] if is_implied else quote(label.text, 30)


def _described(listing: Listing, refs: Refs) -> str:
    if listing.kind == "page":
        return "the page"
    name = listing.kind if listing.kind == "JSON-LD" else f"a {listing.kind}"
    if listing.region:
        name = f"{refs.ref_for(listing.region)} table"
    title = f" {quote(listing.title, 50)}" if listing.title else ""
    return f"{name}{title} ({count(len(listing.records), 'row' if listing.region else 'item')})"


def _labels(listing: Listing, refs: Refs) -> str:
    stated = [label for label in listing.labels if label.basis is Basis.LABEL]
    implied = [label for label in listing.labels if label.basis is not Basis.LABEL and listing.kind == "list"]
    names = list(dict.fromkeys(label.text for label in stated + sorted(implied, key=lambda label: label.basis.value)))
    listed = _first_few([quote(name, 30) for name in names], _MAX_LABELS)
    if not names:
        return (
            "The page has no labelled values; without a schema, extract gives its text."
            if listing.kind == "page"
            else ""
        )
    return f"{'Columns' if listing.region else 'Labels'} of {_described(listing, refs)}: {listed}."
