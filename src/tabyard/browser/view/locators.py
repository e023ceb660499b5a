"""Names an element in words that hold when its page is loaded again, and finds it by them.

Nothing here uses a class, an id or a place in the tree: those hit the wrong row with no error once rows move.
"""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from tabyard.browser.view.elements import Element, Elements, Piece, is_action, tidy
from tabyard.core import templates
from tabyard.core.quoting import quote

_TELLING_PIECES = 2
_MOST_PIECES = 6
_MOST_KEPT = 24
_LONGEST_PIECE = 200
_ID = re.compile(r"\b(id|no|nr|number|order|ticket|invoice)\b", re.IGNORECASE)
_PASSING = re.compile(r"\W*\d{0,3}\W*|.*\b(ago|just now|yesterday|today)\b.*", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")

Values = Mapping[str, str]


class Locator(BaseModel):
    """Each text is a template."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    role: str
    name: str = ""
    # Texts that its row or card must have: by column or place, or anywhere.
    row: dict[str, str] | list[str] = []
    # A heading above it, or a region around it.
    within: str = ""
    dialog: str = ""
    frame: str = ""
    # For twins that nothing else tells apart. There must be exactly `of` of them.
    nth: Annotated[int, Field(ge=0)] = 0
    of: Annotated[int, Field(ge=0)] = 0
    # For what is no control, such as plain text or a point on a canvas.
    selector: str = ""

    def texts(self) -> list[str]:
        row = self.row.values() if isinstance(self.row, dict) else self.row
        return [self.name, *row, self.within, self.dialog, self.frame, self.selector]

    def label(self, values: Values) -> str:
        def shown(template: str) -> str:
            return quote(templates.expand(template, values), 80)

        row = ", ".join(map(shown, self.row.values() if isinstance(self.row, dict) else self.row))
        places = {
            "in the row of ": row,
            "under ": self.within,
            "in the dialog ": self.dialog,
            "in the frame ": self.frame,
        }
        where = [words + (text if text is row else shown(text)) for words, text in places.items() if text]
        return " ".join([self.role, shown(self.name), *where])


def describe(elements: Elements, element: Element) -> Locator:
    control = element.control
    locator = Locator(
        role=control.role,
        name=templates.escape(tidy(control.name)),
        dialog=templates.escape(elements.dialog(element)),
        frame=templates.escape(elements.frame(element)),
    )
    if not is_one(found := find(elements, locator, {})) or not names_itself(elements, element):
        locator = locator.model_copy(update={"row": _telling(elements, element)})
        found = find(elements, locator, {})
    if not is_one(found):
        rivals = {name for other in found if other is not element for name in _sections(elements, other)}
        if own := [name for name in _sections(elements, element) if name not in rivals]:
            return locator.model_copy(update={"within": templates.escape(own[0])})
        locator = locator.model_copy(update={"nth": found.index(element) + 1, "of": len(found)})
    return locator


def find(elements: Elements, locator: Locator, values: Values) -> list[Element]:
    """Every element that fits."""
    name = templates.pattern(locator.name, values)
    named = [
        each
        for each in (*elements.controls, *elements.regions)
        if each.control.role == locator.role and name.fullmatch(tidy(each.control.name))
    ]
    return in_place(elements, named, locator, values)


def the_one(found: list[Element], locator: Locator) -> Element | None:
    if locator.nth:
        return found[locator.nth - 1] if locator.nth <= len(found) == (locator.of or len(found)) else None
    return found[0] if is_one(found) else None


def in_place(elements: Elements, candidates: list[Element], locator: Locator, values: Values) -> list[Element]:
    """Those in the right frame, dialog, section and row."""
    frame, dialog, within = (
        templates.pattern(text, values) for text in (locator.frame, locator.dialog, locator.within)
    )
    cells = locator.row.items() if isinstance(locator.row, dict) else [("", text) for text in locator.row]
    row = [(column, templates.pattern(text, values)) for column, text in cells]

    def fits(element: Element) -> bool:
        if not frame.fullmatch(elements.frame(element)) or not dialog.fullmatch(elements.dialog(element)):
            return False
        if locator.within and not any(map(within.fullmatch, _sections(elements, element))):
            return False
        pieces = (elements.row(element) or elements.card_under_heading(element)) if row else []
        return all(any(column in ("", p.column) and text.fullmatch(p.text) for p in pieces) for column, text in row)

    return list(filter(fits, candidates))


def is_one(found: list[Element]) -> bool:
    """Links to one other page are as good as each other."""
    addresses = {each.destination for each in found}
    return len(found) == 1 or (len(addresses) == 1 and "" not in addresses)


def names_itself(elements: Elements, element: Element) -> bool:
    """Whether its name is the subject of its row, as a link to a record is. A lone "Delete" still needs its row."""
    control, line = element.control, elements.page.lines[element.position]
    if not (row := elements.row(element)) or (element.destination and element.box.inside("navigation")):
        return True
    if len(row[0].text) > 3 and re.search(rf"(?<!\w){re.escape(row[0].text)}(?!\w)", control.name):
        return True
    text = tidy(line.text())
    leads = control.role in ("link", "checkbox", "radio", "clickable") and bool(control.name)
    return leads and not is_action(control.name) and text.find(tidy(control.name)) < text.find(row[0].text)


def row_with_sharers(elements: Elements, element: Element) -> list[tuple[Piece, int]]:
    """Each text of its row, with one bit for each twin whose row has that too."""
    sharers = {piece: 0 for piece in elements.row(element)[:_MOST_KEPT] if len(piece.text) <= _LONGEST_PIECE}
    for bit, twin in enumerate(elements.twins(element) if sharers else ()):
        for piece in sharers.keys() & elements.row(twin) if twin is not element else ():
            sharers[piece] |= 1 << bit
    return list(sharers.items())


def as_row(cells: list[tuple[str, str]]) -> dict[str, str] | list[str]:
    return dict(cells) if cells and len(dict(cells)) == len(cells) else [text for _, text in cells]


def _telling(elements: Elements, element: Element) -> dict[str, str] | list[str]:
    """The row's subject, which is its first text, and what else tells it from the others."""
    row, place = row_with_sharers(elements, element), str(elements.twins(element).index(element) + 1)
    lasting = [
        (piece, sharers)
        for n, (piece, sharers) in enumerate(row)
        if not piece.is_value and not (_PASSING.fullmatch(piece.text) and (n or _is_rank(piece, place)))
    ]
    unique = [piece for piece, sharers in lasting if not sharers]
    # A second text guards against a new row that shares the first; an amount is more likely to be edited.
    worded = [piece for piece in unique[1:] if _LETTER.search(piece.text)]
    chosen = list(dict.fromkeys([lasting[0][0], unique[0], *worded]))[:_TELLING_PIECES] if unique else []
    return as_row([(piece.column, templates.escape(piece.text)) for piece in chosen or dict(row[:_MOST_PIECES])])


def _is_rank(piece: Piece, place: str) -> bool:
    """A number that only counts the rows, or a time that passes."""
    return (
        piece.text.strip("#.") == place and not _ID.search(piece.column) if piece.text.strip("#.").isdecimal() else True
    )


def _sections(elements: Elements, element: Element) -> list[str]:
    regions = [box.region for box in reversed(element.box.regions) if box.region and box.region is not element.control]
    named = [region.name for region in regions if region.name]
    return [*named, *elements.headings(element), *(region.role for region in regions)]
