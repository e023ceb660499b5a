"""Tabyard's own lines under the data: where it came from, and what is missing."""

import re

from tabyard.browser.view.refs import Refs
from tabyard.core.quoting import count, quote, shorten
from tabyard.features.extraction.facts import Basis, Extraction, Label, Listing
from tabyard.features.extraction.paging import DataSlice

_INDEX = re.compile(r"\[\d+\]")
_MOST_FIELDS = 12
_MOST_REASONS = 5
_MOST_LABELS = 25
_MOST_OTHERS = 3
_OF_THE_WHOLE = {"url": "its address", "title": "its title", "page title": "its title", "text": "the whole text"}


def account_of(result: Extraction, shown: DataSlice, refs: Refs) -> list[str]:
    lines = []
    if result.sources:
        renamed = [f"{shorten(path, 40)} from {_origin(label)}" for path, label in result.read_as.items()]
        sources = _some([_described(source, refs) for source in result.sources], _MOST_OTHERS, " and ")
        lines.append(f"From {sources}{': ' * bool(renamed)}{_some(renamed, _MOST_FIELDS)}.")
    lines += [
        f"The grid says that it has {count(source.undrawn, 'more row')}; scroll it or turn its page for them."
        for source in result.sources[:_MOST_OTHERS]
        if source.undrawn
    ]
    if linked := shown.paths(result.from_linked_data):
        lines.append(f"From JSON-LD, which a person cannot see: {_some(list(_grouped(linked)), _MOST_FIELDS)}.")
    lines += list(dict.fromkeys(result.notes))[:_MOST_REASONS]
    others = [other for other in dict.fromkeys(result.others) if other not in result.sources]
    if missing := shown.paths(result.missing):
        lines.append(f"Missing: {_missing(result, missing, shown)}.")
        lines += filter(None, (_labels(listing, refs) for listing in [*result.sources, *others][:2]))
    if others:
        lines.append(f"Also here: {_some([_described(other, refs) for other in others], _MOST_OTHERS, '; ')}.")
    if shown.is_cut:
        lines.append("Long values were cut to fit. Ask for fewer fields, or read the text without a schema.")
    if shown.end < shown.total:
        lines.append(f"+{count(shown.total - shown.end, 'item')}: extract offset={shown.end}")
    elif shown.start and shown.start >= shown.total:
        lines.append(f"The items end at offset {shown.total}.")
    return lines


def _some(texts: list[str], most: int, separator: str = ", ") -> str:
    return separator.join(texts[:most] + [f"+{len(texts) - most} more"] * (len(texts) > most))


def _grouped(paths: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(shorten(_INDEX.sub("[]", path), 60), []).append(path)
    return groups


def _missing(result: Extraction, missing: list[str], shown: DataSlice) -> str:
    explained = [path for path in result.reasons if shown.paths([path])]
    first = list(_grouped(explained).items())[:_MOST_REASONS]
    reasons = {name: result.reasons[paths[0]] for name, paths in first}
    entries = []
    for name, paths in _grouped(missing).items():
        where = shorten(paths[0], 60) if len(paths) == 1 else f"{name} in {count(len(paths), 'item')}"
        entries.append(("the list" if where == "[]" else where) + (f" ({reasons[name]})" if name in reasons else ""))
    return _some(entries, _MOST_FIELDS, "; ")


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
    name = f"{refs.name(listing.region)} table" if listing.region else "a list" if listing.kind == "list" else "JSON-LD"
    title = f" {quote(listing.title, 50)}" * bool(listing.title)
    return f"{name}{title} ({count(len(listing.records), 'row' if listing.region else 'item')})"


def _labels(listing: Listing, refs: Refs) -> str:
    stated = [label for label in listing.labels if label.basis is Basis.LABEL]
    implied = [label for label in listing.labels if label.basis is not Basis.LABEL and listing.kind == "list"]
    names = list(dict.fromkeys(label.text for label in stated + sorted(implied, key=lambda label: label.basis.value)))
    listed = _some([quote(name, 30) for name in names], _MOST_LABELS)
    if not names:
        return "The page has no labelled values; without a schema, extract gives its text." * (listing.kind == "page")
    return f"{'Columns' if listing.region else 'Labels'} of {_described(listing, refs)}: {listed}."
