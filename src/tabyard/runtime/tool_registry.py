"""Tools are declared once, as typed functions. Every front derives its interface from here."""

import inspect
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from tabyard.core.settings import Settings
from tabyard.errors import InvalidArgument
from tabyard.results import Result

_Function = TypeVar("_Function", bound=Callable[..., Awaitable[Result]])


class Effect(Enum):
    READS = "reads"
    # Changes the session or saves a file, but nothing on a site.
    LOCAL = "local"
    WRITES = "writes"


class Needs(Enum):
    """What must be restored after a crash before the tool runs."""

    # Such a tool is never run twice, either.
    NOTHING = "nothing"
    SESSION = "session"
    PAGE = "page"
    # It works through other tools, and each of those restores what it needs.
    STEPS = "steps"


@dataclass
class Tool:
    run: Callable[..., Awaitable[Result]]
    tool_set: str
    effect: Effect
    needs: Needs
    # Seconds that these arguments add to the call's deadline.
    extra_seconds: Callable[[dict[str, Any], Settings], float] | None = None

    def seconds(self, arguments: dict[str, Any], settings: Settings) -> float:
        return settings.timeout + (self.extra_seconds(arguments, settings) if self.extra_seconds else 0)

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

    @property
    def result_type(self) -> object:
        return self.run.__annotations__.get("return")

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """Without the first, which is the call, and the keyword-only ones, which are for other tools."""
        return [p for p in list(inspect.signature(self.run).parameters.values())[1:] if p.kind is not p.KEYWORD_ONLY]

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in self.parameters
        }
        with warnings.catch_warnings():
            # An argument called schema hides a deprecated method of pydantic's, which nothing here calls.
            warnings.filterwarnings("ignore", 'Field name "schema"', UserWarning)
            return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = _compact(self._model.model_json_schema())
        del schema["additionalProperties"]
        return schema

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Some clients send null for each argument that the model left out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            problems: dict[str, list[str]] = {}
            for problem in error.errors():
                name = str(problem["loc"][0]) if problem["loc"] else "arguments"
                problems.setdefault(name, []).append(_explain(name, problem["type"], problem["msg"]))
            # A value that may be of several types fails once for each.
            causes = "; ".join(", or ".join(dict.fromkeys(reasons)) for reasons in problems.values())
            names = ", ".join(parameter.name for parameter in self.parameters)
            raise InvalidArgument(f"{causes[:600]}. {self.name} takes: {names}.") from None


def _explain(name: str, kind: str, message: str) -> str:
    if kind in ("missing", "extra_forbidden"):
        return f"{name[:40]} is {'missing' if kind == 'missing' else 'not an argument'}"
    return f"{name}: {message[0].lower()}{message[1:]}"


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """The same constraints in fewer tokens, since every request to a model carries them."""
    compact = {
        key: value
        for key, value in schema.items()
        if key != "title" and (key, value) not in (("default", None), ("default", ""))
    }
    if choices := [choice for choice in compact.pop("anyOf", ()) if choice.get("type") != "null"]:
        compact = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | compact
    if "properties" in compact:
        compact["properties"] = {name: _compact(inner) for name, inner in compact["properties"].items()}
    return compact


@dataclass
class SavedTools:
    """The tools that each caller has made. A layer above fills these in."""

    all: Callable[[Settings, str], list[Tool]] = lambda _settings, _caller: []
    one: Callable[[Settings, str, str], Tool | None] = lambda _settings, _caller, _name: None


TOOLS: dict[str, Tool] = {}
SAVED = SavedTools()


def tool(
    tool_set: str,
    effect: Effect,
    needs: Needs = Needs.PAGE,
    extra_seconds: Callable[[dict[str, Any], Settings], float] | None = None,
) -> Callable[[_Function], _Function]:
    def register(run: _Function) -> _Function:
        TOOLS[run.__name__] = Tool(run, tool_set, effect, needs, extra_seconds)
        return run

    return register
