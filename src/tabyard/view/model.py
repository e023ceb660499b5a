"""The page model: what the walker saw, as a flat list of lines and the boxes that hold them."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Key(NamedTuple):
    """Names an element: the serial number of its document, and its number there."""

    document: int
    element: int


class Control(NamedTuple):
    key: Key
    role: str
    name: str
    value: str = ""
    states: tuple[str, ...] = ()
    href: str = ""
    options: tuple[str, ...] | None = None
    option_count: int | None = None
    # The visible text, where the name is something else.
    caption: str | None = None
    # It is a form's submit button.
    submits: bool = False


class Span(NamedTuple):
    """Inline code, or the description of an image."""

    kind: str
    text: str


Part = str | Span | Control


@dataclass(slots=True, eq=False)
class Box:
    """A block element. It is a region if it has a role of its own."""

    parent: "Box | None"
    tag: str = ""
    # "class names#id", which often say what the block is for.
    hint: str = ""
    region: Control | None = None
    scrolled: int | None = None
    stated_rows: int | None = None
    # The regions that hold this box, outermost first, itself included.
    regions: tuple["Box", ...] = ()

    @property
    def role(self) -> str:
        return self.region.role if self.region else ""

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
    cells: list[Cell]
    section: str
    group: int
    index: int | None
    # One cell for each column; a spanning cell stands in each slot that it covers.
    slots: list[Cell] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Line:
    """`kind` is "", "h1" to "h6", "pre", "row", "frame", or a list item's bullet."""

    box: Box
    kind: str
    parts: tuple[Part, ...]
    row: Row | None = None
    # A clock or a poll wrote it, not the action.
    restless: bool = False

    @property
    def is_heading(self) -> bool:
        return self.kind.startswith("h")

    def all_parts(self) -> tuple[Part, ...]:
        if self.row is None:
            return self.parts
        return (*self.parts, *(part for cell in self.row.cells for part in (*cell.parts, " ")))

    def controls(self) -> list[Control]:
        return [part for part in self.all_parts() if isinstance(part, Control)]

    def text(self) -> str:
        """Everything that the line says, the names and values of its controls included."""
        return "".join(map(_words, self.all_parts()))


@dataclass(slots=True, eq=False)
class Reading:
    """One frame's document as one walk saw it. Boxes come after their parents, the root first."""

    title: str
    content_type: str
    lines: list[Line]
    boxes: list[Box]
    focused: Key | None
    doubts: list[str]
    is_veiled: bool = False
    is_hollow: bool = False


@dataclass(slots=True, eq=False)
class Page:
    """A tab with all its visible frames, or one region of it."""

    url: str
    title: str
    status: int | None
    lines: list[Line]
    boxes: list[Box]
    focused: Key | None = None
    content_type: str = "text/html"
    # Why an engine without layout may have read it wrongly.
    doubts: list[str] = field(default_factory=list)
    # A splash screen or a spinner covers it.
    is_veiled: bool = False
    # Its main landmark shows nothing.
    is_hollow: bool = False


def _words(part: Part) -> str:
    if isinstance(part, Control):
        return part.name if part.role == "link" else f" {part.name} {part.value} "
    return part if isinstance(part, str) else part.text


def parse_control(raw: dict[str, Any], document: int) -> Control:
    options = raw.get("options")
    return Control(
        Key(document, raw["id"]),
        raw["role"],
        raw["name"],
        raw.get("value", ""),
        tuple(raw.get("states", ())),
        raw.get("href", ""),
        None if options is None else tuple(options),
        raw.get("optionCount"),
        raw.get("caption"),
        "submits" in raw,
    )


def parse_reading(raw: dict[str, Any], document: int) -> Reading:
    focused = None

    def parts(raw_parts: list[Any]) -> tuple[Part, ...]:
        nonlocal focused
        parsed: list[Part] = []
        for part in raw_parts:
            if isinstance(part, str):
                parsed.append(part)
            elif "role" in part:
                parsed.append(parse_control(part, document))
                if "focused" in part:
                    focused = Key(document, part["id"])
            else:
                parsed.append(Span(part["kind"], part["text"]))
        return tuple(parsed)

    def cell(raw: dict[str, Any]) -> Cell:
        return Cell(
            parts(raw["parts"]),
            "header" in raw,
            raw.get("colSpan", 1),
            raw.get("rowSpan", 1),
            raw.get("column"),
            "bold" in raw,
        )

    boxes = [Box(None)]
    for entry in raw["boxes"]:
        box = Box(boxes[entry["parent"] + 1], entry["tag"], entry["hint"])
        if region := entry.get("region"):
            box.region = parse_control(region, document)
            box.scrolled, box.stated_rows = region.get("scrolled"), region.get("rowCount")
        boxes.append(box)
    lines = []
    for entry in raw["lines"]:
        line = Line(boxes[entry["box"] + 1], entry["kind"], parts(entry["parts"]), None, "restless" in entry)
        if "cells" in entry:
            line.row = Row(list(map(cell, entry["cells"])), entry["section"], entry["group"], entry.get("rowIndex"))
        lines.append(line)
    doubts = raw.get("doubts", [])
    return Reading(raw["title"], raw["contentType"], lines, boxes, focused, doubts, "veiled" in raw, "hollow" in raw)


def link_regions(boxes: list[Box]) -> None:
    for box in boxes:
        outer = box.parent.regions if box.parent else ()
        box.regions = (*outer, box) if box.region else outer


def text_page(url: str, title: str, status: int | None, paragraphs: list[str], content_type: str) -> Page:
    """A page for a document that the browser does not draw."""
    root = Box(None)
    return Page(url, title, status, [Line(root, "pre", (text,)) for text in paragraphs], [root], None, content_type)


_BUSY = re.compile(r"\w+ing\b.{0,30}(…|\.\.\.)\s*$|^\s*(loading|please wait)", re.IGNORECASE)


def looks_unfinished(lines: list[Line]) -> bool:
    return any(len(text := line.text()) < 60 and _BUSY.search(text) for line in lines[:200])
