"""Reads YAML files that people edit: every plain value stays text, and every error names its line."""

import json
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tabyard.core.decoding import decode_text
from tabyard.core.settings import MIB
from tabyard.core.storage.user_files import read_limited
from tabyard.errors import InvalidArgument

_Model = TypeVar("_Model", bound=BaseModel)
Place = tuple[str | int, ...]

_MAX_NODES = 50_000
_MAX_DEPTH = 40
# Under this key values have YAML's own types, since a JSON Schema needs them.
_TYPED_KEY = "options"


class YamlDocument:
    """A parsed YAML file that remembers the line of each value. A `Place` is a value's path in it."""

    def __init__(self, path: Path, version: int) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._loader = yaml.SafeLoader("")
        try:
            root = yaml.compose(decode_text(read_limited(path, MIB)), yaml.SafeLoader)
            self._data = self._plain(root, (), False) if root else None
        except yaml.MarkedYAMLError as error:
            # An unclosed quote shows only at the file's end.
            mark = (error.context_mark if "scanning" in (error.context or "") else None) or error.problem_mark
            advice = "Check its indents, and quote text that has a colon, a # or {{braces}}"
            raise self._fault(mark.line + 1 if mark else 1, f"{error.problem}. {advice}") from None
        except (yaml.YAMLError, UnicodeDecodeError, RecursionError):
            raise InvalidArgument(f"{path} is not YAML in UTF-8. Save it as UTF-8 text.") from None
        if not isinstance(self._data, dict) or "version" not in self._data:
            raise self._fault(1, f"the file must begin with `version: {version}`")
        if self._data["version"] != str(version):
            raise self.fault(("version",), f"this Tabyard reads version {version}. Upgrade it")

    def read(self, model: type[_Model]) -> _Model:
        try:
            return model.model_validate(self._data)
        except ValidationError as error:
            # A mistyped key also shows as a missing one, and is the better clue.
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            place = problem["loc"]
            key = next((str(step) for step in reversed(place) if "[" not in str(step)), "")
            messages = {"extra_forbidden": f"`{key}` is no key here", "missing": f"`{key}` is missing"}
            reason = problem["msg"].removeprefix("Value error, ")
            if key and not key.isdecimal():
                reason = f"{key}: {reason}"
            raise self.fault(place, messages.get(problem["type"], reason)) from None

    def line(self, place: Place) -> int:
        return next(self._lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in self._lines)

    def fault(self, place: Place, cause: str) -> InvalidArgument:
        return self._fault(self.line(place), cause)

    def _fault(self, line: int, cause: str) -> InvalidArgument:
        return InvalidArgument(f"line {line} of {self.path}: {cause[:400]}.")

    def _plain(self, node: yaml.Node, place: Place, is_typed: bool) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > _MAX_NODES or len(place) > _MAX_DEPTH:
            raise self.fault(place, "the file unfolds to too much. Write out its aliases, or split it")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, n), is_typed) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            is_json = is_typed and node.tag.rpartition(":")[2] in ("int", "float", "bool", "null")
            return self._loader.construct_object(node) if is_json else node.value
        table: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(place, 'a value that begins with braces needs quotes, as in "{{name}}"')
            if key.value in table:
                raise self._fault(key.start_mark.line + 1, f"{json.dumps(key.value[:60])} is there twice. Remove one")
            self._lines[*place, key.value] = key.start_mark.line + 1
            table[key.value] = self._plain(
                value, (*place, key.value), is_typed or (key.value == _TYPED_KEY and len(place) == 2)
            )
        return table
