"""The data model of a snapshot: a flat list of lines, and the boxes that hold them. The DOM walker produces it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, count
from typing import NamedTuple


class ElementKey(NamedTuple):
    """Identifies an element: the serial number of its document, and its number in that document."""

    document: int
    element: int


class Control(NamedTuple):
    """An element that can have a ref: a link, button, field or region."""

    key: ElementKey
    role: str
    name: str
    value: str = ""
    states: tuple[str, ...] = ()
    href: str = ""
    options: tuple[str, ...] | None = None
    option_count: int | None = None
    # The visible text, where the name is something else.
    caption: str | None = None
    # Whether it is a form's submit button.
    submits: bool = False
    # Whether its name is a guess, as from an icon's class.
    is_name_guessed: bool = False
    # Its other names, such as a placeholder. A saved flow may know it by one of them.
    aliases: tuple[str, ...] = ()
    # The group of each option, if some have one.
    option_groups: tuple[str, ...] = ()


class Span(NamedTuple):
    """Inline code, or the description of an image."""

    kind: str
    text: str


Part = str | Span | Control


class BoxPlace(NamedTuple):
    """Identifies a box to the page script: the serial number of its document, and its number in that snapshot."""

    document: int
    number: int


@dataclass(slots=True, eq=False)
class Box:
    """A block element. It is a region if it has a role of its own."""

    parent: "Box | None"
    tag: str = ""
    # "class names#id", which often say what the block is for.
    classes_and_id: str = ""
    # For a region, its key, role and name.
    region: Control | None = None
    # For a pane that scrolls, how far it is scrolled, in percent.
    scroll_percent: int | None = None
    # For a grid, the number of rows that it claims to have, which may be more than it shows.
    declared_row_count: int | None = None
    declared_column_count: int | None = None
    # The regions that hold this box, outermost first, itself included.
    regions: tuple["Box", ...] = ()
    # Whether it is raised over the page, as a menu is.
    is_floating: bool = False
    # Whether it is the dialog or menu that blocks the rest of its document.
    is_modal: bool = False
    # Whether it is a dialog by how it is drawn, and its markup does not say so.
    is_bare_dialog: bool = False
    place: BoxPlace | None = None

    @property
    def role(self) -> str:
        return self.region.role if self.region else ""

    def ancestry(self) -> Iterator["Box"]:
        """This box and those around it, innermost first."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent

    def inside(self, *roles: str) -> "Box | None":
        """The innermost region that has one of these roles."""
        for box in reversed(self.regions):
            if box.region and box.region.role in roles:
                return box
        return None


@dataclass(slots=True, eq=False)
class Cell:
    parts: tuple[Part, ...] = ()
    header: bool = False
    col_span: int = 1
    row_span: int = 1
    column: int | None = None
    bold: bool = False


@dataclass(slots=True, eq=False)
class Row:
    """A table row. `section` is "thead", "tfoot" or the like, and `index` the row number that a grid states."""

    cells: list[Cell]
    section: str
    group: int
    index: int | None
    # One cell for each column; a spanning cell stands in each slot that it covers.
    slots: list[Cell] = field(default_factory=list)
    # Whether its cells are its slots: it has some, and none spans or states its column.
    is_plain: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_plain = bool(self.cells) and all(
            cell.col_span == cell.row_span == 1 and not cell.column for cell in self.cells
        )


@dataclass(slots=True, eq=False)
class Line:
    """One line of a page. `kind` is "", "h1" to "h6", "pre", "row", "frame", or a list item's bullet."""

    box: Box
    kind: str
    parts: tuple[Part, ...]
    row: Row | None = None
    # Whether it changes by itself, as by a clock or a poll, and not because of an action.
    is_self_updating: bool = False
    # Kept once they are asked for, since the snapshots of a large page share most of their lines.
    _controls: list[Control] | None = field(default=None, init=False, repr=False)
    _text: str | None = field(default=None, init=False, repr=False)

    @property
    def is_heading(self) -> bool:
        return self.kind in ("h1", "h2", "h3", "h4", "h5", "h6")

    def all_parts(self) -> tuple[Part, ...]:
        if self.row is None:
            return self.parts
        return (*self.parts, *(part for cell in self.row.cells for part in (*cell.parts, " ")))

    def controls(self) -> list[Control]:
        if self._controls is None:
            self._controls = [part for part in self.all_parts() if isinstance(part, Control)]
        return self._controls

    def text(self) -> str:
        """Everything that the line says, the names and values of its controls included."""
        if self._text is None:
            self._text = "".join(map(_text_of, self.all_parts()))
        return self._text


@dataclass(slots=True, eq=False)
class FrameSnapshot:
    """A snapshot of one frame's document. Boxes come after their parents, the root first."""

    title: str
    content_type: str
    lines: list[Line]
    boxes: list[Box]
    focused: ElementKey | None
    fallback_reasons: list[str]
    has_loading_overlay: bool = False
    is_main_empty: bool = False
    is_partly_reused: bool = False
    # The lines as the walker gave them, before the rows of tables were put in order.
    walked_lines: list[Line] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class PageSnapshot:
    """A snapshot of a tab with all its visible frames, or of one region of it."""

    url: str
    title: str
    status: int | None
    lines: list[Line]
    boxes: list[Box]
    focused: ElementKey | None = None
    content_type: str = "text/html"
    # Reasons why an engine without layout may have read it wrongly, and Chromium should take over.
    fallback_reasons: list[str] = field(default_factory=list)
    # Whether a splash screen or a spinner covers it.
    has_loading_overlay: bool = False
    # Whether its main landmark shows nothing.
    is_main_empty: bool = False
    # Whether parts of it that seemed unchanged were not read again.
    is_partly_reused: bool = False
    # Lines that the page hid when a modal popup opened. No reply has called them gone, so their return is no news.
    hidden_by_popup: list[Line] = field(default_factory=list)
    # Lines that changed behind a modal popup as it opened. The reply that closes it shows them.
    changed_behind_popup: list[Line] = field(default_factory=list)
    # `url` has its secrets masked, as the lines do. This is for comparing with the tab's, and not for searching.
    unmasked_url: str = ""

    def __post_init__(self) -> None:
        self.unmasked_url = self.unmasked_url or self.url


def _text_of(part: Part) -> str:
    if isinstance(part, Control):
        return part.name if part.role == "link" else f" {part.name} {part.value} "
    return part if isinstance(part, str) else part.text


def positions_of(wanted: set[Line], lines: list[Line]) -> list[int]:
    """Where these lines are. A page may have 100,000, so the loop is left to `itertools`."""
    return list(compress(count(), map(wanted.__contains__, lines)))


def link_regions(boxes: list[Box]) -> None:
    """Fill in `regions` for each box."""
    for box in boxes:
        outer = box.parent.regions if box.parent else ()
        box.regions = (*outer, box) if box.region else outer


def snapshot_of_text(
    url: str, title: str, status: int | None, paragraphs: list[str], content_type: str
) -> PageSnapshot:
    """A snapshot of a document that the browser does not display, such as a PDF."""
    root = Box(None)
    lines = [Line(root, "pre", (text,)) for text in paragraphs]
    return PageSnapshot(url, title, status, lines, [root], None, content_type)
