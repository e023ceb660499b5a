"""An index of a page's controls, with the context of each: its row or card, its section, its dialog and its frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple
from urllib.parse import urlsplit

from tabyard.browser.view.boilerplate import class_and_id_words
from tabyard.browser.view.page_model import Box, Control, ElementKey, Line, PageSnapshot, Part
from tabyard.browser.view.table_grid import cell_text, header_text, split_header, unique_headers

TOGGLE_ROLES = frozenset({"checkbox", "switch", "radio"})
FIELD_ROLES = frozenset("textbox combobox select slider number file color date time month week datetime".split())
DESTRUCTIVE = re.compile(r"\b(delete|remove|discard|archive|revoke|erase|trash|destroy|purge|wipe)\b", re.IGNORECASE)

_MAX_CARD_LINES = 16
_ITEM_WORDS = frozenset({"card", "item", "tile", "entry", "result", "product"})
_NAMING_ROLES = TOGGLE_ROLES | {"link", "clickable", "draggable", "treeitem"}
_LANDMARKS = ("dialog", "navigation", "aside", "footer", "header", "main", "frame")
_ACTION = re.compile(
    r"(accept|add|approve|buy|cancel|change|close|details|download|edit|more|open|pay|refund|reject|reply|select|send|show"
    r"|view)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w")


@dataclass(eq=False, slots=True)
class Element:
    """A control or a region, and where it is in a snapshot."""

    control: Control
    box: Box
    # The index of its line, or of a region's first line.
    position: int
    page_url: str
    is_region: bool = False

    @property
    def destination(self) -> str:
        """The URL that a link leads to; empty if it only runs a script, or stays on its page."""
        address, _, fragment = self.control.href.partition("#")
        is_route = fragment.startswith(("/", "!/")) and len(fragment) > 2
        leaves = address.startswith("http") and (is_route or address != self.page_url.partition("#")[0])
        return self.control.href if leaves else ""


class RowText(NamedTuple):
    """One text of a table row, list item or card."""

    text: str
    # The header of its column. Outside a table, its kind: "Heading", "Picture", "Text 1".
    column: str = ""
    # Whether it is the value of a field.
    is_value: bool = False


class Scope(NamedTuple):
    """The lines `first` to `last` of one box around an element. `box` is None for the element's own line."""

    box: Box | None
    first: int
    last: int


def is_action(name: str) -> bool:
    """Whether a name is a verb such as "Edit", which says what is done but not to what."""
    return bool(DESTRUCTIVE.search(name) or _ACTION.match(name))


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


class Elements:
    """The controls and regions of one snapshot. Those with the same role and name are called lookalikes."""

    def __init__(self, page: PageSnapshot) -> None:
        self.page = page
        self.controls = [
            Element(c, line.box, n, page.url) for n, line in enumerate(page.lines) for c in line.controls()
        ]
        self._columns: dict[Box | None, list[str]] = {}
        self._scopes: dict[Element, list[Scope]] = {}

    @cached_property
    def regions(self) -> list[Element]:
        spans = self._spans
        return [
            Element(box.region, box, spans[box][0], self.page.url, True)
            for box in self.page.boxes
            if box.region and box in spans
        ]

    def by_key(self, key: ElementKey) -> Element | None:
        found = next((each for each in self.controls if each.control.key == key), None)
        return found or next((each for each in self.regions if each.control.key == key), None)

    def lookalikes(self, element: Element) -> list[Element]:
        """The elements with the same role and name, this one included."""
        return self._by_role_and_name[element.control.role, element.control.name]

    def scopes(self, element: Element) -> list[Scope]:
        """Ever larger stretches of the page around the element, each no larger than a card and without a lookalike."""
        if element not in self._scopes:
            self._scopes[element] = list(self._find_scopes(element))
        return self._scopes[element]

    def texts_in_scope(self, element: Element, scope: Scope) -> list[RowText]:
        """The texts in a scope that could name its subject. Buttons are left out, being the same in every row."""
        lines = self.page.lines[scope.first : scope.last + 1]
        if scope.box is None and not lines[0].row:
            found = list(_texts_in(self._own_parts(element), element.control, lines[0].is_heading))
        else:
            lines = [line for line in lines if not _is_in_nested_item(line.box, scope.box)]
            found = [piece for line in lines for piece in self._texts_of_line(line, element.control)]
        numbers = count(1)
        return [piece if piece.column else piece._replace(column=f"Text {next(numbers)}") for piece in found]

    def row(self, element: Element) -> list[RowText]:
        """The texts of the table row, list item or card that the element is in; empty if there is none."""
        scopes = [(scope, texts) for scope in self.scopes(element) if (texts := self.texts_in_scope(element, scope))]
        if not scopes:
            return []
        if self.page.lines[element.position].row:
            return scopes[0][1]
        has_lookalikes = len(self.lookalikes(element)) > 1
        for scope, texts in scopes:
            if self._is_item(scope.box or element.box, element, has_lookalikes):
                return texts
        if has_lookalikes:
            return scopes[-1][1]
        scope, texts = scopes[0]
        acts_on_line = not scope.box and self._acts_on_line(element)
        return texts if acts_on_line or DESTRUCTIVE.search(element.control.name) else []

    def card_under_heading(self, element: Element) -> list[RowText]:
        """The texts of the nearest scope with a heading. This finds a list's only card, which has no lookalike."""
        cards = (self.texts_in_scope(element, scope) for scope in self.scopes(element))
        return next((card for card in cards if any(piece.column == "Heading" for piece in card)), [])

    def _acts_on_line(self, element: Element) -> bool:
        """Whether it acts on its own line, as in "Ada, 40 EUR [Approve]". A line with a field is a form or toolbar."""
        is_command = element.control.role not in FIELD_ROLES and (
            not element.destination or is_action(element.control.name)
        )
        has_field = any(control.role in FIELD_ROLES for control in self.page.lines[element.position].controls())
        return is_command and not has_field and not element.box.inside("header", "navigation", "footer", "dialog")

    def headings(self, element: Element) -> list[str]:
        """The headings of the sections that hold the element, innermost first."""
        return list(self._outline[element.position])

    def dialog(self, element: Element) -> str:
        """The name of the dialog that holds the element, or else its first words; empty outside a dialog."""
        if not (box := element.box.inside("dialog")) or not box.region or box.region is element.control:
            return ""
        first, last = self._spans[box]
        texts = (piece.text for line in self.page.lines[first : last + 1] for piece in _texts_in(line.parts, None))
        return box.region.name or next(texts, "dialog")[:80]

    def frame(self, element: Element) -> str:
        """The names of the iframes that hold the element, outermost first."""
        frames = [box.region for box in element.box.regions if box.region and box.role == "frame"]
        named = [frame for frame in frames if frame is not element.control]
        return " > ".join(frame.name or _path(frame.href) or "frame" for frame in named)

    def columns(self, line: Line) -> list[str]:
        """The headers of the row's table, if it has any."""
        table = line.box.inside("table")
        if table not in self._columns:
            first, last = self._spans[table] if table else (0, -1)
            rows = [each for each in self.page.lines[first : last + 1] if each.row]
            headers = [each.row.slots for each in split_header(rows)[1] if each.row] if rows else []
            self._columns[table] = unique_headers(list(map(header_text, headers[-1]))) if headers else []
        return self._columns[table]

    def siblings(self, element: Element) -> list[tuple[int, int]]:
        """The first and last line of each row of the table or list that the element is in."""
        lines = self.page.lines
        if lines[element.position].row:
            table = element.box.inside("table")
            rows = split_header([line for line in lines if line.row and line.box.inside("table") is table])[2]
            body = {line for line in rows if line.row and line.row.section != "tfoot"}
            return [(n, n) for n, line in enumerate(lines) if line in body]
        box: Box | None = element.box
        first, last = (
            min(lookalike.position for lookalike in self.lookalikes(element)),
            self.lookalikes(element)[-1].position,
        )
        while box and box.parent and box.tag not in ("li", "article"):
            if first < last and self._spans[box.parent][0] <= first and self._spans[box.parent][1] >= last:
                break
            box = box.parent
        alike = [other for other in self._spans if box and other.parent is box.parent and other.tag == box.tag]
        return sorted(self._spans[other] for other in alike)

    def is_in_header(self, element: Element) -> bool:
        row = self.page.lines[element.position].row
        return bool(row and (row.section == "thead" or all(cell.header for cell in row.cells)))

    def _texts_of_line(self, line: Line, own: Control) -> Iterator[RowText]:
        if not line.row:
            yield from _texts_in(line.parts, own, line.is_heading)
            return
        columns = self.columns(line)
        for index, cell in enumerate(line.row.slots):
            column = columns[index] if index < len(columns) else f"Column {index + 1}"
            if any(isinstance(part, Control) for part in cell.parts):
                yield from (piece._replace(column=column) for piece in _texts_in(cell.parts, own, in_table=True))
            elif _WORD.search(text := cell_text(cell)):
                yield RowText(text, column)

    def _own_parts(self, element: Element) -> tuple[Part, ...]:
        """The parts of its line that belong to it. Lookalikes on a line own the text on the same side as the first."""
        parts = self.page.lines[element.position].parts
        kind = element.control.role, element.control.name
        places = [n for n, part in enumerate(parts) if isinstance(part, Control) and (part.role, part.name) == kind]
        if len(places) < 2:
            return parts
        own = next(n for n, place in enumerate(places) if parts[place] is element.control)
        edges = [-1, *places, len(parts)]
        start = own if any(_texts_in(parts[: places[0]], None)) else own + 1
        return parts[edges[start] + 1 : edges[start + 1]]

    def _find_scopes(self, element: Element) -> Iterator[Scope]:
        if element.is_region:
            return
        position = element.position
        yield (scope := Scope(None, position, position))
        before, after = self._neighbours[element]
        box: Box | None = None if self.page.lines[position].row else element.box
        while box and box.parent and box.tag not in ("body", "html"):
            first, last = self._spans[box]
            if first <= before or last >= after or last - first >= _MAX_CARD_LINES:
                return
            if (first, last) != scope[1:] or box.tag in ("li", "article"):
                yield (scope := Scope(box, first, last))
            if box.role in _LANDMARKS or box.tag == "fieldset":
                return
            # A list of actions in a card has items too, with nothing else in them.
            if box.tag in ("li", "article") and self.texts_in_scope(element, scope):
                return
            box = box.parent

    def _is_item(self, box: Box, element: Element, has_lookalikes: bool) -> bool:
        if box.tag in ("li", "article"):
            return True
        if element.control.role in FIELD_ROLES and not has_lookalikes:
            return False
        classes = box.classes_and_id.rpartition("#")[0]
        # `card-footer` is a part of a card.
        return any(
            (words := re.findall("[a-z]+", name.lower())) and words[-1] in _ITEM_WORDS for name in classes.split()
        )

    @cached_property
    def _by_role_and_name(self) -> dict[tuple[str, str], list[Element]]:
        kinds = defaultdict(list)
        for element in (*self.controls, *self.regions):
            kinds[element.control.role, element.control.name].append(element)
        return kinds

    @cached_property
    def _neighbours(self) -> dict[Element, tuple[int, int]]:
        """For each element, the lines of its nearest lookalikes before and after."""
        found = {}
        for group in self._by_role_and_name.values():
            positions = [-1, *(lookalike.position for lookalike in group), len(self.page.lines)]
            for n, lookalike in enumerate(group):
                found[lookalike] = positions[n], positions[n + 2]
        return found

    @cached_property
    def _spans(self) -> dict[Box, tuple[int, int]]:
        """The first and last line of each box."""
        spans: dict[Box, tuple[int, int]] = {}
        for position, line in enumerate(self.page.lines):
            spans[line.box] = spans.get(line.box, (position,))[0], position
        for box in reversed(self.page.boxes):
            if box.parent and box in spans:
                outer = spans.get(box.parent, spans[box])
                spans[box.parent] = min(outer[0], spans[box][0]), max(outer[1], spans[box][1])
        return spans

    @cached_property
    def _outline(self) -> list[tuple[str, ...]]:
        """The headings over each line. A section ends at the next heading of its rank, or with its landmark."""
        outline = []
        stack = list[tuple[Line, str]]()
        titles: tuple[str, ...] = ()
        for line in self.page.lines:
            kept = [
                (heading, text)
                for heading, text in stack
                if not (line.is_heading and heading.kind >= line.kind)
                and heading.box.inside(*_LANDMARKS) in (None, *line.box.regions)
            ]
            if line.is_heading:
                kept.append((line, next((piece.text for piece in _texts_in(line.parts, None)), "")))
            if kept != stack:
                stack, titles = kept, tuple(text for _, text in reversed(kept) if text)
            outline.append(titles)
        return outline


def ancestor_words(box: Box) -> set[str]:
    """The roles, tags and class words of a box and its ancestors."""
    words: set[str] = set()
    ancestor: Box | None = box
    while ancestor:
        if ancestor.tag not in ("html", "body"):
            words |= {ancestor.role, ancestor.tag, *class_and_id_words(ancestor.classes_and_id)}
        ancestor = ancestor.parent
    return words


def _is_in_nested_item(box: Box | None, item: Box | None) -> bool:
    """Whether `box` is in another item of the same kind inside `item`, as a reply is inside a comment."""
    if not item or not (item.tag in ("li", "article") or (kind := item.classes_and_id.rpartition("#")[0].split()[:1])):
        return False
    while box and box is not item:
        if box.tag == item.tag and (
            item.tag in ("li", "article") or box.classes_and_id.rpartition("#")[0].split()[:1] == kind
        ):
            return True
        box = box.parent
    return False


def _path(href: str) -> str:
    try:
        return urlsplit(href).path[:80]
    except ValueError:
        return ""


def _texts_in(
    parts: tuple[Part, ...], own: Control | None, is_heading: bool = False, in_table: bool = False
) -> Iterator[RowText]:
    place = "Heading" if is_heading else ""
    for part in parts:
        if isinstance(part, str):
            piece = RowText(part, place)
        elif not isinstance(part, Control):
            piece = RowText(part.text, "Picture" if part.kind == "image" else place)
        elif part is own or (in_table and part.role in TOGGLE_ROLES):
            continue
        elif part.role == "textbox":
            piece = RowText(part.value, "Field", is_value=True)
        else:
            piece = RowText(part.name if part.role in _NAMING_ROLES else "", place)
        if _WORD.search(piece.text):
            yield piece._replace(text=collapse_whitespace(piece.text))
