"""Refuses to type a redaction mask, or a `%NAME%` placeholder of an unset secret: a site would take it literally."""

import re
from collections.abc import Collection, Iterable

from tabyard.core.redaction.redactor import MASK
from tabyard.core.redaction.sensitive_names import kind_of_name, words_in
from tabyard.errors import InvalidArgument

_PLACEHOLDER = re.compile(r"%([A-Za-z_][A-Za-z0-9_-]{0,99})%")
_SEARCH_WORDS = re.compile(r"\b(?:search|filter|find|query|like|pattern|q|suchen?|recherche\w*|buscar)\b")
_MAX_NAMES_LISTED = 20


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and _PLACEHOLDER.fullmatch(value.strip()) is not None


def unescaped(text: str) -> str:
    """Removes a backslash before a whole `%NAME%`, which asks for those very characters to be typed."""
    return text[1:] if text.startswith("\\") and is_placeholder(text[1:]) else text


def refuse_unset_secret(
    value: object, secrets: Collection[str], field_names: Iterable[str], is_sensitive: bool = False
) -> None:
    """Raises for a mask, and for a whole `%NAME%` that is meant as a secret but is none of `secrets`."""
    if value == MASK:
        raise InvalidArgument(f"{MASK} only hides a value, so nothing was typed. Give the value itself.")
    found = _PLACEHOLDER.fullmatch(value.strip()) if isinstance(value, str) else None
    if not found or (name := found[1]) in secrets or not _means_secret(name, secrets, list(field_names), is_sensitive):
        return
    listed = ", ".join(f"%{each}%" for each in sorted(secrets)[:_MAX_NAMES_LISTED])
    variable = name.upper().replace("-", "_")
    raise InvalidArgument(
        f"no secret %{name}% is set for you, so nothing was typed. You have {listed or 'no secrets'}. "
        f"To add it, the operator sets TABYARD_SECRET_{variable} and TABYARD_ORIGINS_{variable}, and restarts Tabyard. "
        f"To type these very characters, write \\%{name}%."
    )


def _means_secret(name: str, secrets: Collection[str], field_names: list[str], is_sensitive: bool) -> bool:
    """Whether the placeholder is meant as a secret. `%foo%` is also how SQL and search boxes say "contains foo"."""
    if is_sensitive or any(map(kind_of_name, field_names)):
        return True
    if any(_SEARCH_WORDS.search(words_in(each)) for each in field_names):
        return False
    return name.isupper() or bool(kind_of_name(name)) or name.upper() in map(str.upper, secrets)
