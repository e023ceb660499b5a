"""Reads a source map (ECMA-426), and finds the original place of a place in a generated script."""

import json
import re
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

_DIGITS = {
    digit: value for value, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}
_CONTINUES, _BITS = 32, 5
_MAX_SHIFT = 35
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")

# A line and a column, from 0.
Position = tuple[int, int]


class OriginalPlace(NamedTuple):
    """A place in a source file. `source` is relative to the map, and `content` is empty if the map has none."""

    source: str
    line: int
    column: int
    content: str
    is_ignored: bool

    @property
    def code(self) -> str:
        lines = _LINE_END.split(self.content, self.line + 1)
        return lines[self.line].strip() if self.line < len(lines) else ""


class _Offset(BaseModel):
    line: int
    column: int


class _Section(BaseModel):
    offset: _Offset
    map: "_Map"


class _Map(BaseModel):
    mappings: str = ""
    sources: list[str | None] = []
    root: str | None = Field(None, alias="sourceRoot")
    contents: list[str | None] | None = Field(None, alias="sourcesContent")
    ignored: list[int] = Field([], alias="ignoreList")
    ignored_by_old_name: list[int] = Field([], alias="x_google_ignoreList")
    sections: list[_Section] = []


def original_places(map_text: str, positions: set[Position]) -> dict[Position, OriginalPlace]:
    """The places that the map knows of these. A map that is not valid knows none."""
    try:
        # A map may start with a line that keeps it from being run as a script.
        parsed = json.loads(map_text.partition("\n")[2] if map_text.startswith(")]}") else map_text)
        return _look_up(_Map.model_validate(parsed), positions)
    except (ValueError, RecursionError):
        return {}


def _look_up(source_map: _Map, positions: set[Position]) -> dict[Position, OriginalPlace]:
    if source_map.sections:
        return _look_up_in_sections(source_map.sections, positions)
    found = {}
    source = line = column = 0
    last_line = max(position[0] for position in positions)
    # Each number is relative to the one before it, so the mappings are read from their start, once for all positions.
    for generated_line, segments in enumerate(source_map.mappings.split(";")[: last_line + 1]):
        wanted = sorted((position for position in positions if position[0] == generated_line), reverse=True)
        generated_column = 0
        before: tuple[int, int, int] | None = None
        for segment in filter(None, segments.split(",")):
            numbers = _decode(segment)
            generated_column += numbers[0]
            while wanted and wanted[-1][1] < generated_column:
                found[wanted.pop()] = before
            if len(numbers) >= 4:
                source, line, column = source + numbers[1], line + numbers[2], column + numbers[3]
            before = (source, line, column) if len(numbers) >= 4 else None
        found |= dict.fromkeys(wanted, before)
    return {position: _place(source_map, *numbers) for position, numbers in found.items() if numbers}


def _look_up_in_sections(sections: list[_Section], positions: set[Position]) -> dict[Position, OriginalPlace]:
    starts = [(section.offset.line, section.offset.column) for section in sections]
    found = {}
    for line, column in positions:
        if (index := bisect_right(starts, (line, column)) - 1) < 0:
            continue
        start_line, start_column = starts[index]
        inner = (line - start_line, column - start_column if line == start_line else column)
        if place := _look_up(sections[index].map, {inner}).get(inner):
            found[line, column] = place
    return found


def _place(source_map: _Map, index: int, line: int, column: int) -> OriginalPlace:
    if not 0 <= index < len(source_map.sources) or line < 0 or column < 0:
        raise ValueError("a mapping points outside the sources")
    root = source_map.root.removesuffix("/") + "/" if source_map.root else ""
    contents = source_map.contents or []
    content = contents[index] if index < len(contents) else ""
    is_ignored = index in source_map.ignored or index in source_map.ignored_by_old_name
    return OriginalPlace(root + (source_map.sources[index] or ""), line, column, content or "", is_ignored)


@lru_cache(maxsize=4096)
def _decode(segment: str) -> tuple[int, ...]:
    """The numbers of one segment, which are in base64 VLQ with the sign in the lowest bit."""
    numbers, value, shift = [], 0, 0
    for character in segment:
        if character not in _DIGITS or shift > _MAX_SHIFT:
            raise ValueError("a mapping is not base64 VLQ")
        digit = _DIGITS[character]
        value |= (digit % _CONTINUES) << shift
        shift += _BITS
        if digit < _CONTINUES:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    if shift:
        raise ValueError("a mapping ends within a number")
    return tuple(numbers)
