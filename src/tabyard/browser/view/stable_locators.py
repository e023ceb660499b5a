"""Locators: descriptions of an element that still find it after its page is loaded again.

They use no class, id or position in the DOM: once rows move, those hit the wrong row with no error.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from tabyard.browser.view.element_context import Element, Elements, RowText, collapse_whitespace, is_action
from tabyard.browser.view.page_model import Control
from tabyard.core import templates
from tabyard.core.untrusted_text import quote

_IDENTIFYING_TEXTS = 2
_MAX_LOCATOR_TEXTS = 6
_MAX_ROW_TEXTS = 24
_MAX_TEXT_LENGTH = 200
_ID = re.compile(r"\b(id|no|nr|number|order|ticket|invoice)\b", re.IGNORECASE)
_VOLATILE = re.compile(r"\W*\d{0,3}\W*|.*\b(ago|just now|yesterday|today)\b.*", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")

Values = Mapping[str, str]


class Locator(BaseModel):
    """Identifies an element by its role, name and context. Each text is a template, and may hold variables."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    role: str
    name: str = ""
    # Texts that its row or card must have: by column, or in any column.
    row: dict[str, str] | list[str] = []
    # A heading above it, or a region around it.
    within: str = ""
    dialog: str = ""
    frame: str = ""
    # For lookalikes that nothing else tells apart: the `nth` of exactly `of`.
    nth: Annotated[int, Field(ge=0)] = 0
    of: Annotated[int, Field(ge=0)] = 0
    # A selector, for a target that is not a control, such as plain text or a point on a canvas.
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
    """Build a locator for the element, adding its row, section or position only as far as is needed."""
    control = element.control
    locator = Locator(
        role=control.role,
        name=templates.escape(collapse_whitespace(control.name)),
        dialog=templates.escape(_declared_dialog(elements, element)),
        frame=templates.escape(elements.frame(element)),
    )
    if not is_unambiguous(found := find(elements, locator, {})) or not name_identifies_row(elements, element):
        locator = locator.model_copy(update={"row": _identifying_texts(elements, element)})
        found = find(elements, locator, {})
    if not is_unambiguous(found):
        rivals = {name for other in found if other is not element for name in _sections(elements, other)}
        if own := [name for name in _sections(elements, element) if name not in rivals]:
            return locator.model_copy(update={"within": templates.escape(own[0])})
        locator = locator.model_copy(update={"nth": found.index(element) + 1, "of": len(found)})
    return locator


def find(elements: Elements, locator: Locator, values: Values) -> list[Element]:
    """Every element that the locator matches, ignoring `nth`. If too few have its name, their other names count."""
    name = templates.pattern(locator.name, values)
    of_role = [each for each in (*elements.controls, *elements.regions) if each.control.role == locator.role]

    def called(names_of: Callable[[Control], Iterable[str]]) -> list[Element]:
        named = [
            each for each in of_role if any(name.fullmatch(collapse_whitespace(n)) for n in names_of(each.control))
        ]
        return filter_by_context(elements, named, locator, values)

    found = called(lambda control: [control.name])
    return found if len(found) >= max(locator.of, 1) else called(_all_names)


def _all_names(control: Control) -> list[str]:
    """A control whose name is a guess may have been saved with none."""
    return [control.name, *control.aliases, *([""] if control.is_name_guessed else [])]


def single_match(found: list[Element], locator: Locator) -> Element | None:
    """The match that the locator means; None if that is missing or ambiguous."""
    if locator.nth:
        return found[locator.nth - 1] if locator.nth <= len(found) == (locator.of or len(found)) else None
    return found[0] if is_unambiguous(found) else None


def filter_by_context(elements: Elements, candidates: list[Element], locator: Locator, values: Values) -> list[Element]:
    """The candidates that are in the locator's frame, dialog, section and row."""
    frame, dialog, within = (
        templates.pattern(text, values) for text in (locator.frame, locator.dialog, locator.within)
    )
    cells = locator.row.items() if isinstance(locator.row, dict) else [("", text) for text in locator.row]
    row = [(column, templates.pattern(text, values)) for column, text in cells]

    def fits(element: Element) -> bool:
        if not frame.fullmatch(elements.frame(element)) or not dialog.fullmatch(_declared_dialog(elements, element)):
            return False
        if locator.within and not any(map(within.fullmatch, _sections(elements, element))):
            return False
        texts_in_scope = (elements.row(element) or elements.card_under_heading(element)) if row else []
        return all(
            any(column in ("", p.column) and text.fullmatch(p.text) for p in texts_in_scope) for column, text in row
        )

    return list(filter(fits, candidates))


def is_unambiguous(found: list[Element]) -> bool:
    """Whether the elements amount to a single choice. Several links to the same page do."""
    addresses = {each.destination for each in found}
    return len(found) == 1 or (len(addresses) == 1 and "" not in addresses)


def name_identifies_row(elements: Elements, element: Element) -> bool:
    """Whether its name is the subject of its row, as a link to a record is. A lone "Delete" still needs its row."""
    control, line = element.control, elements.page.lines[element.position]
    if not (row := elements.row(element)) or (element.destination and element.box.inside("navigation")):
        return True
    if len(row[0].text) > 3 and re.search(rf"(?<!\w){re.escape(row[0].text)}(?!\w)", control.name):
        return True
    text = collapse_whitespace(line.text())
    leads = control.role in ("link", "checkbox", "radio", "clickable") and bool(control.name)
    return (
        leads and not is_action(control.name) and text.find(collapse_whitespace(control.name)) < text.find(row[0].text)
    )


def row_texts_with_sharers(elements: Elements, element: Element) -> list[tuple[RowText, int]]:
    """Each text of the element's row, with a bit mask of the lookalikes whose rows have that text too."""
    sharers = {piece: 0 for piece in elements.row(element)[:_MAX_ROW_TEXTS] if len(piece.text) <= _MAX_TEXT_LENGTH}
    for bit, other in enumerate(elements.lookalikes(element) if sharers else ()):
        if other is not element:
            for piece in sharers.keys() & elements.row(other):
                sharers[piece] |= 1 << bit
    return list(sharers.items())


def as_row(cells: list[tuple[str, str]]) -> dict[str, str] | list[str]:
    return dict(cells) if cells and len(dict(cells)) == len(cells) else [text for _, text in cells]


def _identifying_texts(elements: Elements, element: Element) -> dict[str, str] | list[str]:
    """The texts that identify the element's row: the first, which is its subject, and those that no other row has."""
    row = row_texts_with_sharers(elements, element)
    row_number = str(elements.lookalikes(element).index(element) + 1)
    stable = [
        (piece, sharers)
        for n, (piece, sharers) in enumerate(row)
        if not piece.is_value and not (_VOLATILE.fullmatch(piece.text) and (n or _is_rank_or_time(piece, row_number)))
    ]
    unique = [piece for piece, sharers in stable if not sharers]
    # A second text guards against a new row that shares the first; an amount is more likely to be edited.
    with_letters = [piece for piece in unique[1:] if _LETTER.search(piece.text)]
    chosen = list(dict.fromkeys([stable[0][0], unique[0], *with_letters]))[:_IDENTIFYING_TEXTS] if unique else []
    return as_row([(piece.column, templates.escape(piece.text)) for piece in chosen or dict(row[:_MAX_LOCATOR_TEXTS])])


def _is_rank_or_time(piece: RowText, row_number: str) -> bool:
    """Whether a volatile text is useless even as the first of its row: it is the row's number, or a relative time."""
    number = piece.text.strip("#.")
    return not number.isdecimal() or (number == row_number and not _ID.search(piece.column))


def _declared_dialog(elements: Elements, element: Element) -> str:
    """A dialog with no role is known only by its layout, which neither lite nor an exported script can go by."""
    box = element.box.inside("dialog")
    return "" if box and box.is_bare_dialog else elements.dialog(element)


def _sections(elements: Elements, element: Element) -> list[str]:
    boxes = [box for box in reversed(element.box.regions) if not box.is_bare_dialog]
    regions = [box.region for box in boxes if box.region and box.region is not element.control]
    named = [region.name for region in regions if region.name]
    return [*named, *elements.headings(element), *(region.role for region in regions)]
