"""The arguments that several tools share."""

from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field

from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument
from tabyard.runtime.dispatch.tool_registry import Arguments, Trait


def _without_limit(schema: dict[str, Any]) -> None:
    """Every tool has a session, so its name's limit is checked but not listed: a model would pay for it each time."""
    del schema["maxLength"]


SessionName = Annotated[str, Field(max_length=64, json_schema_extra=_without_limit)]
Selector = Annotated[str, Field(max_length=1000)]
Offset = Annotated[int, Field(ge=0)]
TypedText = Annotated[str, Field(max_length=100_000)]
Code = Annotated[str, Field(max_length=20_000)]
Variables = Annotated[dict[str, TypedText], Field(max_length=100)]


def traits_by_format(arguments: Arguments) -> Trait:
    return Trait.GIVES_DATA if arguments.get("format") in ("json", "csv") else Trait.NONE


def check_file_name(file: str, *endings: str) -> None:
    """Refuses a `file` argument that is a path, or has another ending."""
    if PurePath(file).suffix.lower() not in endings:
        choices = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
        raise InvalidArgument(f"file is {quote(file, 80)}. End it in {choices}.")
    if "/" in file or "\\" in file:
        raise InvalidArgument(f"file is {quote(file, 80)}. Give only a name; it is saved in the downloads folder.")
