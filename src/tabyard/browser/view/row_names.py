"""The few words by which a reply tells a control from its lookalikes: the name of its row, or else its place."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tabyard.browser.view.element_context import FIELD_ROLES, Element, Elements, collapse_whitespace, is_action
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.browser.view.stable_locators import is_unambiguous, name_identifies_row
from tabyard.core.untrusted_text import shorten

_MAX_TEXT_LENGTH = 40
# Rows further off are not compared, so that a click in a long list costs no more than one in a short list.
_NEAR_ROWS = 15
_NEAR_LINES = 400
_SMALL_NUMBER = re.compile(r"\W*\d{0,3}\W*")


def row_name(page: PageSnapshot, control: Control) -> str:
    """What a control's row or card is called; empty if it has none, or its own name says it."""
    page = _around(page, control)
    elements = Elements(page)
    element = next((each for each in elements.controls if each.control.key == control.key), None)
    if not element:
        return ""
    alike = [
        each for each in elements.controls if (each.control.name, each.control.role) == (control.name, control.role)
    ]
    is_listed = page.lines[element.position].row or element.box.tag == "li"
    if is_unambiguous(alike) and (not is_listed or (control.name and control.role in FIELD_ROLES)):
        return ""
    if is_unambiguous(alike) and name_identifies_row(elements, element):
        return ""
    texts = _texts_of_row(elements, element)
    if not texts:
        return ""
    # A small number is most often a position or a quantity.
    texts.sort(key=lambda text: bool(_SMALL_NUMBER.fullmatch(text)))
    subject = texts[0]
    if is_unambiguous(alike) and _is_title_link(page, element, subject):
        return ""
    at = alike.index(element)
    near = [each for each in alike[max(at - _NEAR_ROWS, 0) : at + _NEAR_ROWS] if each is not element]
    namesakes = [row for each in near if subject in (row := _texts_of_row(elements, each))]
    own = [text for text in texts if not any(text in row for row in namesakes)][:1] if namesakes else []
    return " | ".join(shorten(text, _MAX_TEXT_LENGTH) for text in [subject, *own])


def _around(page: PageSnapshot, control: Control) -> PageSnapshot:
    """Of a large page, only the lines near a control, and a few of its lookalikes to show that it has some."""
    if len(page.lines) <= 2 * _NEAR_LINES:
        return page
    alike = [
        (position, each)
        for position, line in enumerate(page.lines)
        for each in line.controls()
        if each.name == control.name and each.role == control.role
    ]
    own = [position for position, each in alike if each.key == control.key]
    near = range(max(own[0] - _NEAR_LINES, 0), min(own[0] + _NEAR_LINES, len(page.lines))) if own else ()
    positions = {*near, *(position for position, _ in alike[:_NEAR_ROWS])}
    return replace(page, lines=[page.lines[position] for position in sorted(positions)])


def distinct_contexts(elements: Elements, candidates: Sequence[tuple[Control, str]]) -> list[str]:
    """The context of each candidate, lengthened until no two with the same role and name read the same."""
    controls = [control for control, _ in candidates]
    contexts = [context for _, context in candidates]
    placed = [elements.by_key(control.key) for control in controls]

    def twins() -> list[list[int]]:
        groups: dict[tuple[str, ...], list[int]] = {}
        for n, control in enumerate(controls):
            groups.setdefault((control.role, shorten(control.name, 80), contexts[n]), []).append(n)
        return [group for group in groups.values() if len(group) > 1]

    def add(n: int, words: str) -> None:
        contexts[n] = " | ".join(filter(None, [contexts[n], words]))

    sources: list[Callable[[Element], list[str]]] = [
        lambda element: _texts_of_row(elements, element),
        lambda element: [elements.dialog(element), elements.frame(element), *elements.headings(element)],
        lambda element: [box.region.name or box.role for box in reversed(element.box.regions) if box.region],
        lambda element: [*element.control.states, element.destination.split("/", 3)[-1].partition("?")[0]],
    ]
    for source in sources:
        for group in twins():
            facts = {n: source(element) if (element := placed[n]) else [] for n in group}
            facts = {n: [shorten(text, 60) for text in texts if text] for n, texts in facts.items()}
            uses = Counter(text for texts in facts.values() for text in set(texts))
            for n in group:
                add(n, min((text for text in facts[n] if uses[text] < len(group)), key=uses.__getitem__, default=""))
    for group in twins():
        for nth, n in enumerate(group, 1):
            add(n, f"number {nth} from the top")
    return contexts


def _is_title_link(page: PageSnapshot, element: Element, subject: str) -> bool:
    """Whether it is a link that stands before the row's first words, as a record's name does after its number."""
    control, text = element.control, collapse_whitespace(page.lines[element.position].text())
    is_name = control.role == "link" and bool(control.name) and not is_action(control.name)
    return is_name and (bool(_SMALL_NUMBER.fullmatch(subject)) or 0 <= text.find(control.name) < text.find(subject))


def _texts_of_row(elements: Elements, element: Element) -> list[str]:
    """A row's texts, its heading first. What its fields hold is left out, since that may have been typed."""
    row = [piece for piece in elements.row(element) if not piece.is_value]
    return [piece.text for piece in sorted(row, key=lambda piece: piece.column != "Heading")]
