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


def parse_frame_snapshot(raw: dict[str, Any], document: int) -> FrameSnapshot:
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

    boxes = [Box(None)]
    for entry in raw["boxes"]:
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
        line = Line(boxes[entry["box"] + 1], entry["kind"], parts(entry["parts"]), None, "restless" in entry)
        if "cells" in entry:
            line.row = Row(list(map(cell, entry["cells"])), entry["section"], entry["group"], entry.get("rowIndex"))
        lines.append(line)
    doubts = raw.get("doubts", [])
    return FrameSnapshot(
        raw["title"], raw["contentType"], lines, boxes, focused, doubts, "veiled" in raw, "hollow" in raw
    )
