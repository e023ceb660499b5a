"""Reads a page's JSON-LD as records."""

import html
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tabyard.core.untrusted_text import readable
from tabyard.features.extraction.facts import Basis, Fact, Label, Listing, Record, Value
from tabyard.features.extraction.labelled_facts import joined
from tabyard.features.extraction.property_names import meaning

Node = dict[str, Any]

_MAX_DEPTH = 3
# References let a small block unfold to any size.
_MAX_STEPS = 200_000
# What these hold is said of the thing itself: an offer's price is the product's price.
_TRANSPARENT = frozenset("offers priceSpecification aggregateRating reviewRating address geo nutrition".split())
_ABOUT_THE_SITE = frozenset("WebSite WebPage Organization NewsMediaOrganization Person ImageObject".split())
_NEVER_THE_SUBJECT = frozenset({"BreadcrumbList", "ItemList", "SiteNavigationElement"})
_ALSO_CALLED = {"priceCurrency": "currency", "datePublished": "date", "recipeIngredient": "ingredients"}


class LinkedData:
    """A page's JSON-LD: `own` is what it says of the page's subject, and `listings` are its lists."""

    def __init__(self, blocks: list[Any]) -> None:
        self._steps = 0
        nodes = [node for block in _nodes(blocks) for node in [block, *_nodes(block.get("@graph"))]]
        nodes += [inner for node in nodes for inner in _nodes(node.get("mainEntity"))]
        nodes = [node for node in nodes if "@graph" not in node]
        self._by_id = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 1}
        records = [(_type(node), self._record(node)) for node in nodes if _type(node) not in _NEVER_THE_SUBJECT]
        subjects = [record for kind, record in records if kind not in _ABOUT_THE_SITE] or [r for _, r in records]
        # Where two subjects disagree, the field is ambiguous.
        self.own = Listing("JSON-LD", [Record([fact for record in subjects for fact in record.facts])])
        by_type: dict[str, list[Record]] = {}
        for kind, record in records:
            by_type.setdefault(kind, []).append(record)
        self.listings = [Listing("JSON-LD", alike, kind) for kind, alike in by_type.items() if len(alike) > 1]
        self.listings += [listing for node in nodes for listing in self._lists_in(node)]
        self._by_name: dict[str, list[tuple[Listing, Record]]] = {}
        for listing in [*self.listings, *([] if len(subjects) != 1 else [self.own])]:
            for record in listing.records:
                for name in _identities(record):
                    self._by_name.setdefault(name, []).append((listing, record))

    def twin(self, record: Record) -> tuple[Listing, Record] | None:
        """The one record with the same name or address as a visible one."""
        found = {pair for name in _identities(record) for pair in self._by_name.get(name, ())[:2]}
        return found.pop() if len(found) == 1 else None

    def _lists_in(self, node: Node) -> Iterator[Listing]:
        for key, content in node.items():
            members = [{**member, **next(iter(_nodes(member.get("item"))), {})} for member in _nodes(content)]
            if members and (isinstance(content, list) or key in ("offers", "review")):
                title = f"{_type(node)} {node.get('name', '')}"[:100] if key == "itemListElement" else key
                is_main = key == "itemListElement" and _type(node) != "BreadcrumbList"
                yield Listing("JSON-LD", [self._record(member) for member in members], title, is_main=is_main)

    def _record(self, node: Node) -> Record:
        return Record(list(self._facts(node, "", 0)))

    def _facts(self, node: Node, prefix: str, depth: int) -> Iterator[Fact]:
        for key, content in self._resolved(node).items():
            members = content if isinstance(content, list) else [content]
            self._steps += 1 + len(members)
            if self._steps > _MAX_STEPS:
                return
            if key.startswith("@"):
                continue
            if values := [value for value in map(self._value, members) if value.text]:
                names = [key, _ALSO_CALLED[key]] if key in _ALSO_CALLED else [key]
                yield from (Fact(Label(f"{prefix} {name}".strip()[:100]), joined(values)) for name in names)
                stock = values[0].text.rpartition("/")[2]
                if key == "availability" and not prefix and stock in ("InStock", "OutOfStock", "SoldOut"):
                    yield Fact(Label("in stock"), Value("yes" if stock == "InStock" else "no"))
            for inner in _nodes(members) if depth < _MAX_DEPTH else ():
                yield from self._facts(inner, f"{prefix} {key}", depth + 1)
                if key in _TRANSPARENT:
                    lifted = self._facts(inner, prefix, depth + 1)
                    yield from (fact for fact in lifted if fact.label.text not in ("name", "url", "description"))

    def _resolved(self, node: Node) -> Node:
        return self._by_id.get(node["@id"], node) if len(node) == 1 and isinstance(node.get("@id"), str) else node

    def _value(self, content: Any) -> Value:
        address = None
        if isinstance(content, dict):
            node = self._resolved(content)
            address = node.get("url")
            content = next((node[key] for key in ("name", "@value", "text", "url") if key in node), None)
        if isinstance(content, float):
            content = format(Decimal(repr(content)), "f")
        self._steps += len(content) // 50 if isinstance(content, str) else 0
        if self._steps > _MAX_STEPS:
            return Value("")
        text = readable(html.unescape(str(content))).strip() if isinstance(content, str | int) else ""
        return Value(text, address if isinstance(address, str) else "")


def _nodes(content: Any) -> list[Node]:
    members = content if isinstance(content, list) else [content]
    flat = (inner for member in members for inner in (member if isinstance(member, list) else [member]))
    return [member for member in flat if isinstance(member, dict)]


def _type(node: Node) -> str:
    stated = node.get("@type", "")
    return str(stated[0] if isinstance(stated, list) and stated else stated).rpartition("/")[2][:50]


def _identities(record: Record) -> set[str]:
    facts = (fact for fact in record.facts if fact.label.basis is not Basis.KIND and fact.value.text)
    return {value.text.casefold() for label, value in facts if meaning(label.text) in ({"name"}, {"url"})}
