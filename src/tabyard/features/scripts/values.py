"""The values that cross between a script and the host: results going in, arguments and the last value coming out."""

import dataclasses
from typing import Any

from pydantic_monty import MontyClassProxy

from tabyard.core.reply_blocks import Notice, PageText, render
from tabyard.errors import TooLarge
from tabyard.results import Found, FoundElement, Result
from tabyard.runtime.dispatch.tool_registry import with_refs

# A value may hold one list many times over, so its size in the sandbox says little.
_MAX_CHARS = 2_000_000
_CHARS_PER_ITEM = 10
_MAX_DEPTH = 50
_MAX_INT_BITS = 4096


def result_for_script(result: Result) -> Any:
    """A result's fields. Its text has no `<untrusted>` markers or notices, since the script's own reply has those."""
    if isinstance(result, Found):
        return [dataclasses.asdict(element) | {"_label": repr(element)} for element in result.elements]
    fields = {name: _as_data(value) for name, value in vars(result).items() if name != "blocks"}
    blocks = [block for block in result.blocks if not isinstance(block, Notice)]
    return fields | {"text": render(block.unmarked() if isinstance(block, PageText) else block for block in blocks)}


def _as_data(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) and not isinstance(value, type) else value


def text_of_result(value: Any) -> Any:
    """The text of a tool's result that a script gives back, or else the value itself."""
    return value.attributes.get("text") if isinstance(value, MontyClassProxy) else value


def from_script(value: Any) -> Any:
    """A script's value as lists, dicts, text, numbers and `FoundElement`s. A result becomes its text."""
    return _Converter().convert(value, 0)


def as_json(value: Any) -> Any:
    """What `from_script` gave, with each element as a dict."""
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {with_refs(key): as_json(item) for key, item in value.items()}
    return dataclasses.asdict(value) if isinstance(value, FoundElement) else value


class _Converter:
    def __init__(self) -> None:
        self._room = _MAX_CHARS

    def convert(self, value: Any, depth: int) -> Any:
        self._room -= len(value) if isinstance(value, str | bytes) else _CHARS_PER_ITEM
        is_huge = isinstance(value, int) and value.bit_length() > _MAX_INT_BITS
        if self._room < 0 or depth > _MAX_DEPTH or is_huge:
            raise TooLarge(f"a value has over {_MAX_CHARS:,} characters, or is nested too deeply. Give a part of it.")
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, list | tuple | set | frozenset):
            return [self.convert(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {self._key(key, depth + 1): self.convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, MontyClassProxy):
            return self._instance(value.name, value.attributes, depth + 1)
        # Dates and decimals.
        return self.convert(str(value), depth + 1)

    def _key(self, key: Any, depth: int) -> Any:
        converted = self.convert(key, depth)
        return str(converted) if isinstance(converted, list | dict) else converted

    def _instance(self, kind: str, attributes: dict[str, Any], depth: int) -> Any:
        if kind in ("ScriptResult", "ScriptTable") and "_fields" in attributes:
            return self.convert(attributes.get("text"), depth)
        fields = {name: self.convert(value, depth) for name, value in attributes.items() if not name.startswith("_")}
        is_element = kind == "ScriptElement" and fields.keys() == {
            field.name for field in dataclasses.fields(FoundElement)
        }
        if is_element and all(isinstance(value, str) for name, value in fields.items() if name != "states"):
            return FoundElement(**fields)
        return fields
