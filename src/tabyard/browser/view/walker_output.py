"""Parses the JSON of the DOM walker, the page script that reads a document, into the page model."""

from typing import Any

from tabyard.browser.view.page_model import (
    Box,
    BoxPlace,
    Cell,
    Control,
    ElementKey,
    FrameSnapshot,
    Line,
    Part,
    Row,
    Span,
)


def parse_control(raw: dict[str, Any], document: int) -> Control:
    options = raw.get("options")
    return Control(
        ElementKey(document, raw["id"]),
        raw["role"],
        raw["name"],
        raw.get("value", ""),
        tuple(raw.get("states", ())),
        raw.get("href", ""),
        None if options is None else tuple(options),
        raw.get("optionCount"),
        raw.get("caption"),
        "submits" in raw,
        "guessed" in raw,
        tuple(raw.get("aliases", ())),
        tuple(raw.get("optionGroups", ())),
    )


def parse_frame_snapshot(raw: dict[str, Any], document: int, held: FrameSnapshot | None = None) -> FrameSnapshot:
    """A large snapshot may give stretches of its boxes and lines by their place in `held`, and then shares those."""
    focused = ElementKey(document, raw["focused"]) if "focused" in raw else None

    def parts(raw_parts: list[Any]) -> tuple[Part, ...]:
        nonlocal focused
        parsed: list[Part] = []
        for part in raw_parts:
            if isinstance(part, str):
                parsed.append(part)
            elif "role" in part:
                parsed.append(parse_control(part, document))
                if "focused" in part:
                    focused = ElementKey(document, part["id"])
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

    boxes = [held.boxes[0] if held else Box(None)]
    for entry in raw["boxes"]:
        if held and "from" in entry:
            boxes += _kept_boxes(held, entry, document, len(boxes) - 1)
            continue
        box = Box(boxes[entry["parent"] + 1], entry["tag"], entry["hint"], place=BoxPlace(document, len(boxes) - 1))
        box.is_floating, box.is_modal = "floats" in entry, "modal" in entry
        if region := entry.get("region"):
            box.region = parse_control(region, document)
            box.is_bare_dialog = "bare" in region
            box.scroll_percent, box.declared_row_count = region.get("scrolled"), region.get("rowCount")
            box.declared_column_count = region.get("columnCount")
        boxes.append(box)
    lines = []
    for entry in raw["lines"]:
        if held and "from" in entry:
            lines += held.walked_lines[entry["from"] : entry["from"] + entry["count"]]
            continue
        line = Line(boxes[entry["box"] + 1], entry["kind"], parts(entry["parts"]), None, "restless" in entry)
        if "cells" in entry:
            line.row = Row(list(map(cell, entry["cells"])), entry["section"], entry["group"], entry.get("rowIndex"))
        lines.append(line)
    return FrameSnapshot(
        raw["title"],
        raw["contentType"],
        lines,
        boxes,
        focused,
        fallback_reasons=raw.get("doubts", []),
        has_loading_overlay="veiled" in raw,
        is_main_empty="hollow" in raw,
        is_partly_reused="isPartlyReused" in raw,
        walked_lines=lines,
    )


def _kept_boxes(held: FrameSnapshot, stretch: dict[str, int], document: int, first_number: int) -> list[Box]:
    boxes = held.boxes[stretch["from"] + 1 : stretch["from"] + 1 + stretch["count"]]
    if boxes[0].place != (document, first_number):
        for number, box in enumerate(boxes, first_number):
            box.place = BoxPlace(document, number)
    return boxes
