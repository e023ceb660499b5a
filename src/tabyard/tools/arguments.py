"""The arguments that several tools share."""

from typing import Annotated

from pydantic import Field

from tabyard.runtime.dispatch.tool_registry import Arguments, Trait

SessionName = Annotated[str, Field(max_length=64)]
Selector = Annotated[str, Field(max_length=1000)]
Offset = Annotated[int, Field(ge=0)]
TypedText = Annotated[str, Field(max_length=100_000)]
Code = Annotated[str, Field(max_length=20_000)]
Variables = Annotated[dict[str, TypedText], Field(max_length=100)]


def traits_by_format(arguments: Arguments) -> Trait:
    return Trait.GIVES_DATA if arguments.get("format") in ("json", "csv") else Trait.NONE
