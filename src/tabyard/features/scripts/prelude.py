"""The definitions that a sandbox gets before its first script. This file runs in the sandbox, and is never imported."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    def _call_host(name: str, args: Any, kwargs: Any, place: Any, is_unused: bool) -> Any: ...


# A script's names are global, as these are, and last. After its `list = find(...)`, the steps must still work.
_plain_print, _plain_getattr, _plain_hasattr, _setattr = print, getattr, hasattr, setattr
_isinstance, _hash, _iter, _repr = isinstance, hash, iter, repr
_str, _list, _dict, _int, _float = str, list, dict, int, float
_tool_names: dict[Any, str] = {}
_since_assert = {"has_stepped": False}

# Monty has no exception classes of one's own. A step raises `RuntimeError`, whose text starts with the code.
TabyardError = RuntimeError


class _Fields:
    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = _list(fields)
        for name, value in fields.items():
            _setattr(self, name, value)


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

    def __eq__(self, other: Any) -> bool:
        return _isinstance(other, ScriptElement) and other.ref == self.ref

    def __hash__(self) -> int:
        return _hash(self.ref)


class ScriptResult(_Fields):
    """What a tool returned. It can be printed, compared, searched and sliced as its text."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: Any) -> bool:
        text: object = other.text if _isinstance(other, ScriptResult) else other
        return self.text == text

    def __hash__(self) -> int:
        return _hash(self.text)

    def __contains__(self, part: str) -> bool:
        return part in self.text

    def __getitem__(self, key: Any) -> Any:
        return _plain_getattr(self, key) if _isinstance(key, _str) else self.text[key]

    def split(self, *args: Any) -> list[str]:
        return self.text.split(*args)

    def splitlines(self) -> list[str]:
        return self.text.splitlines()

    def strip(self, *args: Any) -> str:
        return self.text.strip(*args)

    def replace(self, *args: Any) -> str:
        return self.text.replace(*args)

    def startswith(self, *args: Any) -> bool:
        return self.text.startswith(*args)

    def endswith(self, *args: Any) -> bool:
        return self.text.endswith(*args)

    def lower(self) -> str:
        return self.text.lower()


class ScriptTable(ScriptResult):
    """A table can be looped over and indexed as its rows."""

    rows: list[dict[str, str]]

    def __iter__(self) -> Any:
        return _iter(self.rows)

    def __getitem__(self, key: Any) -> Any:
        return _plain_getattr(self, key) if _isinstance(key, _str) else self.rows[key]


def _step(name: str, args: Any, kwargs: Any, place: Any, is_unused: bool) -> Any:
    _since_assert["has_stepped"] = True
    fields = _call_host(name, args, kwargs, place, is_unused)
    if _isinstance(fields, _list):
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
    is_data = _isinstance(function, (_Fields, _str, _list, _dict, _int, _float)) or function is None
    if not is_data and _tool_names.get(function) != name:
        return function
    return lambda *args, **kwargs: _step(name, args, kwargs, place, is_unused)


def _is_error_field(value: Any, name: str) -> bool:
    return _isinstance(value, BaseException) and name in ("code", "message")


def getattr(value: Any, name: str, *default: Any) -> Any:
    if not _is_error_field(value, name):
        return _plain_getattr(value, name, *default)
    code, _, message = _str(value).partition(": ")
    if not _isinstance(value, RuntimeError) or not message or " " in code:
        code, message = "script_error", _str(value)
    return code if name == "code" else message


def hasattr(value: Any, name: str) -> bool:
    return _is_error_field(value, name) or _plain_hasattr(value, name)


def print(*values: Any, **options: Any) -> None:
    _plain_print(*[_repr(value) if _isinstance(value, ScriptElement) else value for value in values], **options)
