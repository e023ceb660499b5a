"""Names an element for a person: the control, with the row, dialog or section that says what it acts on."""

import re
from dataclasses import dataclass

from tabyard.browser.page.selectors import Target
from tabyard.browser.page.snapshotter import frame_document, main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.elements import Element, Elements, Piece, tidy
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.walker_output import parse_control
from tabyard.core.quoting import quote, shorten

_MOST_PIECES = 12
_LONGEST_PIECE = 80
_LONGEST_CONTEXT = 400
# An age or a countdown changes while a person thinks, and the record stays the same.
_TICKING = re.compile(r"\b(?:(?:an?|\d+) ?[a-z]+\.? ago|just now|\d+:\d\d(?::\d\d)?)\b", re.IGNORECASE)


@dataclass
class ElementName:
    # As in `button "Delete" in "Invoice 4 | 40 EUR"`.
    full: str
    # Without what the row's fields hold, since that may have been typed.
    logged: str
    # The part of both that gives the dialog, section and frame, which the fields of a form share.
    place: str = ""

    def reads_as(self, other: "ElementName") -> bool:
        return _TICKING.sub("", self.full) == _TICKING.sub("", other.full)


async def name_of(target: Target) -> ElementName:
    """As the page is now. Raises `StaleRef` if the element has gone, or stands for something else."""
    elements = Elements(await read_page(target.tab, fresh=False))
    await target.call("check")
    if element := elements.of(target.control.key):
        name, position = name_in(elements, element), _position(elements, element)
        return ElementName(name.full + position, name.logged + position, name.place)
    words = _control(target.control)
    if around := await target.call("textAround"):
        words += f" in {quote(around)}"
    return ElementName(words, words)


def name_in(elements: Elements, element: Element) -> ElementName:
    control, opener = _control(element.control), _menu_button(elements, element)
    if opener:
        control += f" in the menu of {_control(opener.control)}"
    row = elements.row(opener or element)
    place = _place(elements, element, has_row=bool(row))
    fixed = [piece for piece in row if not piece.is_value]
    return ElementName(control + _in_row(row) + place, control + _in_row(fixed) + place, place)


async def focused_target(tab: Tab) -> Target | None:
    """The element that would get a key, in whichever frame it is. None if the page itself would."""
    document, target = await main_document(tab), None
    while raw := await document.call("focusedControl"):
        target = Target(tab, document, parse_control(raw, document.serial))
        if target.control.role != "frame" or not (inner := await frame_document(tab, document, raw["id"])):
            break
        document = inner
    return target


async def outline_of(target: Target) -> list[float]:
    """Its left, top, right and bottom in the tab's viewport."""
    if point := target.point:
        return [point.x - 8, point.y - 8, point.x + 8, point.y + 8]
    left, top, right, bottom = await target.call("outlineOf")
    for document in target.document.chain:
        if document.owner:
            frame = await document.owner[0].call("frameBoxOf", document.owner[1])
            left, right = (frame["left"] + x * frame["scaleX"] for x in (left, right))
            top, bottom = (frame["top"] + y * frame["scaleY"] for y in (top, bottom))
    return [left, top, right, bottom]


def _control(control: Control) -> str:
    return f"{control.role} {quote(control.name, 100)}" if control.name else control.role


def _place(elements: Elements, element: Element, has_row: bool) -> str:
    words = ""
    if dialog := _dialog_text(elements, element):
        words += f" in the dialog {quote(dialog, _LONGEST_CONTEXT)}"
    elif not has_row and (headings := elements.headings(element)):
        words += f" under {quote(' > '.join(reversed(headings)), _LONGEST_CONTEXT)}"
    if frame := elements.frame(element):
        words += f" in the frame {quote(frame, 100)}"
    return words


def _in_row(pieces: list[Piece]) -> str:
    texts = [shorten(piece.text, _LONGEST_PIECE) for piece in pieces[:_MOST_PIECES]]
    return f" in {quote(' | '.join(texts), _LONGEST_CONTEXT)}" if texts else ""


def _menu_button(elements: Elements, element: Element) -> Element | None:
    """A row's menu is often drawn at the end of the page, and only the button that opened it is in the row."""
    if not element.box.inside("menu"):
        return None
    open_ones = [each for each in elements.controls if "expanded" in each.control.states]
    buttons = [each for each in open_ones if not each.box.inside("menu", "navigation")]
    return buttons[0] if len(buttons) == 1 else None


def _dialog_text(elements: Elements, element: Element) -> str:
    """Its title and its sentences, which name the record that "OK" is about."""
    if not (box := element.box.inside("dialog")):
        return ""
    lines = [line for line in elements.page.lines if line.box.inside("dialog") is box]
    parts = [part for line in lines for part in line.all_parts() if not isinstance(part, Control)]
    text = tidy(" ".join(part if isinstance(part, str) else part.text for part in parts))
    title = box.region.name if box.region else ""
    return text if title in text else f"{title}: {text}"


def _position(elements: Elements, element: Element) -> str:
    """For one of several controls that no words tell apart."""
    twins = elements.twins(element)
    if len(twins) == 1:
        return ""
    own = elements.row(element), elements.headings(element), elements.dialog(element)
    alike = [twin for twin in twins if (elements.row(twin), elements.headings(twin), elements.dialog(twin)) == own]
    return f" (number {alike.index(element) + 1} of {len(alike)})" if len(alike) > 1 else ""
