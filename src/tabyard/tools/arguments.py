"""Argument types that several tools share."""

from typing import Annotated

from pydantic import Field

SessionName = Annotated[str, Field(max_length=64)]
Selector = Annotated[str, Field(max_length=1000)]
Offset = Annotated[int, Field(ge=0)]
TypedText = Annotated[str, Field(max_length=4096)]
Variables = Annotated[dict[str, TypedText], Field(max_length=100)]
