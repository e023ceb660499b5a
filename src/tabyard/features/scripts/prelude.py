"""The definitions that a sandbox gets before its first script. This file runs in the sandbox, and is never imported."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    def _call_host(name: str, args: Any, kwargs: Any, place: Any, is_unused: bool) -> Any: ...


_plain_print = print
_plain_getattr = getattr
_plain_hasattr = hasattr
_tool_names: dict[Any, str] = {}
_since_assert = {"has_stepped": False}

# Monty has no exception classes of one's own. A step raises `RuntimeError`, whose text starts with the code.
TabyardError = RuntimeError


class _Fields:
    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = list(fields)
        for name, value in fields.items():
            setattr(self, name, value)


class ScriptElement(_Fields):
    """One match of `find`. As text it is its ref, so that it can start a selector: f"{row} >> Edit"."""

    ref: str
    _label: str

    def __str__(self) -> str:
        return self.ref

    def __repr__(self) -> str:
        return self._label

    def __add__(self, text: str) -> str:
        return self.ref + text

    def __getitem__(self, name: str) -> Any:
        return _plain_getattr(self, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScriptElement) and other.ref == self.ref

    def __hash__(self) -> int:
        return hash(self.ref)


class ScriptResult(_Fields):
    """What a tool returned. It can be printed, searched and sliced as its text."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text

    def __contains__(self, part: str) -> bool:
        return part in self.text

    def __getitem__(self, key: Any) -> Any:
        return _plain_getattr(self, key) if isinstance(key, str) else self.text[key]

    def split(self, *args: Any) -> list[str]:
        return self.text.split(*args)

    def splitlines(self) -> list[str]:
        return self.text.splitlines()

    def strip(self) -> str:
        return self.text.strip()

    def lower(self) -> str:
        return self.text.lower()


class ScriptTable(ScriptResult):
    """A table can be looped over and indexed as its rows."""

    rows: list[dict[str, str]]

    def __iter__(self) -> Any:
        return iter(self.rows)

    def __getitem__(self, key: Any) -> Any:
        return _plain_getattr(self, key) if isinstance(key, str) else self.rows[key]


def _step(name: str, args: Any, kwargs: Any, place: Any, is_unused: bool) -> Any:
    _since_assert["has_stepped"] = True
    fields = _call_host(name, args, kwargs, place, is_unused)
    if isinstance(fields, list):
        return [ScriptElement(each) for each in fields]
    if fields is None:
        return None
    return ScriptTable(fields) if "rows" in fields else ScriptResult(fields)


def _asserted() -> None:
    """A flow's script calls this after each `assert`. The host hears only of the first after a step."""
    if _since_assert["has_stepped"]:
        _since_assert["has_stepped"] = False
        _call_host("assert", (), {}, None, True)


def _tool(name: str) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return _step(name, args, kwargs, None, False)

    _tool_names[call] = name
    return call


def _at(place: Any, is_unused: bool, name: str, function: Any) -> Any:
    """What a call of a tool's name calls. After `snapshot = snapshot()`, that is still the tool."""
    is_data = isinstance(function, (_Fields, str, list, dict, int, float)) or function is None
    if not is_data and _tool_names.get(function) != name:
        return function
    return lambda *args, **kwargs: _step(name, args, kwargs, place, is_unused)


def _is_error_field(value: Any, name: str) -> bool:
    return isinstance(value, BaseException) and name in ("code", "message")


def getattr(value: Any, name: str, *default: Any) -> Any:
    if not _is_error_field(value, name):
        return _plain_getattr(value, name, *default)
    code, _, message = str(value).partition(": ")
    if not isinstance(value, RuntimeError) or not message or " " in code:
        code, message = "script_error", str(value)
    return code if name == "code" else message


def hasattr(value: Any, name: str) -> bool:
    return _is_error_field(value, name) or _plain_hasattr(value, name)


def print(*values: Any, **options: Any) -> None:
    _plain_print(*[repr(value) if isinstance(value, ScriptElement) else value for value in values], **options)
