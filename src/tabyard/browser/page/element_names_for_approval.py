"""Names an element for a person: the control, with the row, dialog or section that says what it acts on."""

import re
from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.snapshotter import frame_document, main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Element, Elements, RowText, collapse_whitespace
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.walker_output import parse_control
from tabyard.core.untrusted_text import quote, shorten

_MAX_ROW_TEXTS = 12
_MAX_ROW_TEXT_LENGTH = 80
_MAX_CONTEXT_LENGTH = 400
# An age or a countdown changes while a person thinks, and the record stays the same.
_TICKING = re.compile(r"\b(?:(?:an?|\d+) ?[a-z]+\.? ago|just now|\d+:\d\d(?::\d\d)?)\b", re.IGNORECASE)


@dataclass
class ElementName:
    """An element's name, as an approval request shows it and as the audit log keeps it."""

    # As in `button "Delete" in "Invoice 4 | 40 EUR"`.
    full: str
    # Without what the row's fields hold, since that may have been typed.
    logged: str
    # The part of both that gives the dialog, section and frame, which the fields of a form share.
    place: str = ""

    def is_same_as(self, other: "ElementName") -> bool:
        """Whether both names are the same, apart from ages and countdowns."""
        return _TICKING.sub("", self.full) == _TICKING.sub("", other.full)


async def name_of(target: Target) -> ElementName:
    """Names the element as the page is now. Raises `StaleRef` if it has gone, or stands for something else."""
    elements = Elements(await read_page(target.tab, fresh=False))
    await target.call("check")
    if element := elements.by_key(target.control.key):
        name = name_in(elements, element)
        position = _position(elements, element)
        return ElementName(name.full + position, name.logged + position, name.place)
    words = _role_and_name(target.control)
    if around := await target.call("textAround"):
        words += f" in {quote(around)}"
    return ElementName(words, words)


def name_in(elements: Elements, element: Element) -> ElementName:
    control = _role_and_name(element.control)
    opener = _menu_button(elements, element)
    if opener:
        control += f" in the menu of {_role_and_name(opener.control)}"
    row = elements.row(opener or element)
    place = _place(elements, element, has_row=bool(row))
    fixed = [piece for piece in row if not piece.is_value]
    return ElementName(control + _in_row(row) + place, control + _in_row(fixed) + place, place)


async def focused_target(tab: Tab) -> Target | None:
    """The element that would get a key, in whichever frame it is. None if the page itself would."""
    document = await main_document(tab)
    target = None
    while raw := await document.call("focusedControl"):
        target = Target(tab, document, parse_control(raw, document.serial))
        if target.control.role != "frame" or not (inner := await frame_document(tab, document, raw["id"])):
            break
        document = inner
    return target


async def outline_of(target: Target) -> list[float]:
    """The element's left, top, right and bottom edges in the tab's viewport."""
    if point := target.point:
        return [point.x - 8, point.y - 8, point.x + 8, point.y + 8]
    return list(await target.document.in_viewport(tuple(await target.call("outlineOf"))))


def _role_and_name(control: Control) -> str:
    return f"{control.role} {quote(control.name, 100)}" if control.name else control.role


def _place(elements: Elements, element: Element, has_row: bool) -> str:
    words = ""
    if dialog := _dialog_text(elements, element):
        words += f" in the dialog {quote(dialog, _MAX_CONTEXT_LENGTH)}"
    elif not has_row and (headings := elements.headings(element)):
        words += f" under {quote(' > '.join(reversed(headings)), _MAX_CONTEXT_LENGTH)}"
    if frame := elements.frame(element):
        words += f" in the frame {quote(frame, 100)}"
    return words


def _in_row(row: list[RowText]) -> str:
    texts = [shorten(piece.text, _MAX_ROW_TEXT_LENGTH) for piece in row[:_MAX_ROW_TEXTS]]
    return f" in {quote(' | '.join(texts), _MAX_CONTEXT_LENGTH)}" if texts else ""


def _menu_button(elements: Elements, element: Element) -> Element | None:
    """The button that opened the element's menu. A row's menu is often drawn far from the row; its button is not."""
    if not element.box.inside("menu"):
        return None
    open_ones = [each for each in elements.controls if "expanded" in each.control.states]
    buttons = [each for each in open_ones if not each.box.inside("menu", "navigation")]
    return buttons[0] if len(buttons) == 1 else None


def _dialog_text(elements: Elements, element: Element) -> str:
    """The title and text of the element's dialog, which name the record that "OK" is about."""
    if not (box := element.box.inside("dialog")):
        return ""
    lines = [line for line in elements.page.lines if line.box.inside("dialog") is box]
    parts = [part for line in lines for part in line.all_parts() if not isinstance(part, Control)]
    text = collapse_whitespace(" ".join(part if isinstance(part, str) else part.text for part in parts))
    title = box.region.name if box.region else ""
    return text if title in text else f"{title}: {text}"


def _position(elements: Elements, element: Element) -> str:
    """A suffix such as " (number 2 of 3)" for a control that no words tell apart from others. Otherwise empty."""
    lookalikes = elements.lookalikes(element)
    if len(lookalikes) == 1:
        return ""
    surroundings = elements.row(element), elements.headings(element), elements.dialog(element)
    alike = [
        other
        for other in lookalikes
        if (elements.row(other), elements.headings(other), elements.dialog(other)) == surroundings
    ]
    return f" (number {alike.index(element) + 1} of {len(alike)})" if len(alike) > 1 else ""
