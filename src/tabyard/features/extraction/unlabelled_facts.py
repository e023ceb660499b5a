"""Facts that the page does not label, known by their heading, link, class name or kind of value."""

import re
from collections.abc import Iterator

from tabyard.browser.view.boilerplate import class_and_id_words
from tabyard.browser.view.page_model import Box, Control, Line
from tabyard.core.date_parsing import DATE
from tabyard.features.extraction.facts import Basis, Fact, Label, Value
from tabyard.features.extraction.labelled_facts import LabelledFacts, is_labelled, joined, value_of
from tabyard.features.extraction.value_parsing import MONEY

TITLE = Label("title", Basis.HEADING)
LINK = Label("url", Basis.HEADING)
TEXT = Label("text", Basis.KIND)

_SHORT_LINE = 120
_MIN_PROSE = 40
_MAX_LINES_OF_A_FIELD = 12
_STRUCK = re.compile(r"~~.*?~~")
_NOT_THE_PRICE = re.compile(r"\b(sav\w+|off|shipping|delivery|was|over|under|up to|fee|tax|discount|rrp)\b", re.I)
_OTHER_SUMS = frozenset("shipping delivery discount saving savings tax fee old was".split())
_KINDS = {
    "date": DATE,
    "email": re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "rating": re.compile(r"(?<![\d.,/])\d(?:[.,]\d\d?)?(?= out of 5\b| ?/ ?5(?![\d/])| stars?\b)"),
    "availability": re.compile(r"\b(?:(?:not )?in stock|out of stock|sold out)\b", re.I),
    "author": re.compile(r"(?<=^[Bb]y )[A-Z][\w.'’-]*(?: [A-Z][\w.'’-]*){0,3}(?=$| [|·•]| on )"),
}
_COUNT = re.compile(r"(?:^|[(|·•] ?)(\d[\d,.]*[kK]?) ([a-z]{3,20}s?)(?=$| ?[)|·•]| by )")


def card_clues(lines: list[Line], card: Box, pairs: LabelledFacts, labelled: list[Fact]) -> list[Fact]:
    texts = [pairs.values[line] for line in lines]
    whole = Value(" ".join(value.text for value in texts if value.text), texts[0].href if len(texts) == 1 else "")
    links = [control for line in lines for control in line.controls() if value_of([control]).href]
    titles = _top_headings(lines, pairs) or _leading_link(lines, links, pairs)
    addresses = {title.href for title in titles if title.href} or {link.href for link in links}
    facts = [Fact(TEXT, whole), *(Fact(TITLE, title) for title in titles)]
    facts += [Fact(LINK, Value(address, address)) for address in addresses if len(addresses) == 1]
    plain = [
        value
        for line, value in zip(lines, texts, strict=True)
        if len(value.text) >= _MIN_PROSE and not line.is_heading and value not in titles
    ]
    facts += [Fact(Label("description", Basis.KIND), value) for value in plain if not is_labelled(value.text)]
    return facts + by_class_name(lines, card, pairs) + by_kind(lines, pairs, labelled)


def _top_headings(lines: list[Line], pairs: LabelledFacts) -> list[Value]:
    headings = [line for line in lines if line.is_heading and pairs.values[line].text]
    top = min((line.kind for line in headings), default="")
    return [_without_price(pairs.values[line]) for line in headings if line.kind == top]


def _leading_link(lines: list[Line], links: list[Control], pairs: LabelledFacts) -> list[Value]:
    """The link that the card's text starts with."""
    first = next((line for line in lines if pairs.values[line].text), None)
    leading = next((link for link in links if first and link is first.parts[0]), None)
    return [_without_price(value_of([leading]))] if leading and any(map(str.isalnum, leading.name)) else []


def _without_price(title: Value) -> Value:
    """A card that is all one link has its name and its price in one text."""
    price = MONEY.search(title.text) if title.href and len(title.text) <= _SHORT_LINE else None
    is_appended = price and price.start() and price.end() == len(title.text)
    return title._replace(text=title.text[: price.start()].strip()) if price and is_appended else title


def by_class_name(lines: list[Line], top: Box | None, pairs: LabelledFacts) -> list[Fact]:
    held: dict[Box, list[Value]] = {}
    # A box further up holds too much to be one field.
    too_deep: set[Box] = set()
    for line in lines:
        box: Box | None = line.box
        for height in range(8):
            if box is None or box is top:
                break
            if height > 2 or line.row:
                too_deep.add(box)
            elif pairs.values[line].text:
                held.setdefault(box, []).append(pairs.values[line])
            box = box.parent
    facts = []
    for box, values in held.items():
        if box not in too_deep and len(values) <= _MAX_LINES_OF_A_FIELD:
            is_list = len(values) == 1 or box.tag in ("ul", "ol")
            value = joined(values) if is_list else Value(" ".join(value.text for value in values))
            facts += [Fact(Label(name, Basis.CLASS_NAME), value) for name in _class_names(box.classes_and_id)]
    return facts


def _class_names(hint: str) -> set[str]:
    """In `card__price--sale`, the part that says what it is."""
    names = hint.replace("#", " ").split()[:6]
    return {name.rpartition("__")[2].partition("--")[0] for name in names if not any(map(str.isdigit, name))}


def by_kind(lines: list[Line], pairs: LabelledFacts, labelled: list[Fact]) -> list[Fact]:
    """Each price, date and so on. A field takes one only if there is no other of its kind."""
    # What stands under "Shipping" is not the price, though it be the only one.
    taken = {value for label, value in labelled if label.basis is Basis.LABEL or _NOT_THE_PRICE.search(label.text)}
    free = (
        line
        for line in lines
        if pairs.values[line] not in taken and not class_and_id_words(line.box.classes_and_id) & _OTHER_SUMS
    )
    texts = (pairs.values[line].text for line in free)
    found = (pair for text in texts if len(text) <= _SHORT_LINE and not is_labelled(text) for pair in _kinds(text))
    return [Fact(Label(name, Basis.KIND), Value(text)) for name, text in found]


def _kinds(text: str) -> Iterator[tuple[str, str]]:
    text = _STRUCK.sub("", text)
    if not _NOT_THE_PRICE.search(text):
        for price in MONEY.finditer(text):
            if not re.match(r"[kKmMbB]| (m|b|tr)illion", text[price.end() :]):
                yield "price", price[0]
    for name, pattern in _KINDS.items():
        for found in pattern.finditer(text):
            yield name, found[0]
            if name == "availability":
                yield "in stock", "yes" if found[0].lower() == "in stock" else "no"
    yield from ((found[2], found[1]) for found in _COUNT.finditer(text))
