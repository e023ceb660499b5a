"""Keeps passwords and secrets out of replies, wherever a page repeats them."""

import base64
import dataclasses
import html
import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast

MASK = "••••"

_T = TypeVar("_T")

_MOST_REMEMBERED = 200
# A text that was shortened in the middle of a secret still shows its start.
_TELLING_START = 4
_SPACES = r"(?:[\s+_]|%(?:25)?(?:20|2B|0[9AD]|C2%(?:25)?A0)|\\[nrt]|\\u00a0|&nbsp;|&#\d+;){1,20}"
_AT_A_CUT = r"(?=(?:%\w?)?…)"


def is_distinctive(password: str) -> bool:
    """Masking a password such as "admin" everywhere would garble the page, and the gaps would spell it out."""
    return len(password) >= 12 or (len(password) >= 6 and not password.isalpha())


class Redactor:
    def __init__(self, always: "Redactor | None" = None) -> None:
        """What `always` masks is masked here too, and never forgotten."""
        self._always = always
        self._sources: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._pattern or self._always)

    def add(self, secret: str) -> None:
        if secret in self._sources or not secret.strip():
            return
        self._sources = dict([*self._sources.items(), (secret, _any_spelling(secret))][-_MOST_REMEMBERED:])
        longest_first = sorted(self._sources, key=len, reverse=True)
        # Styles and host names change the case of what they show.
        self._pattern = re.compile("|".join(self._sources[secret] for secret in longest_first), re.IGNORECASE)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._always:
            yield from self._always.spans(text)
        if self._pattern:
            yield from (found.span() for found in self._pattern.finditer(text))

    def clean(self, value: _T, keys_too: bool = True) -> _T:
        """A copy of a string, container or dataclass with every secret masked."""
        value = self._always.clean(value, keys_too) if self._always else value
        return value if self._pattern is None else cast(_T, _mask(value, self._pattern, keys_too))


def _any_spelling(secret: str) -> str:
    """Each character may be encoded or not, since every encoder leaves other ones alone."""
    # Pages trim and fold white space.
    characters = [_SPACES if part.isspace() else _any_form(part) for part in re.findall(r"\s+|\S", secret.strip())]
    rest = "".join(f"(?:{character}|{_AT_A_CUT})" for character in characters[_TELLING_START:])
    in_base64 = re.escape(base64.b64encode(secret.encode(errors="replace")).decode().rstrip("="))
    return "".join(characters[:_TELLING_START]) + rest + f"|{in_base64}" * (len(secret) > _TELLING_START * 2)


def _any_form(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02X}" for byte in character.encode(errors="replace"))
    # File names have an underscore in place of whatever they cannot hold.
    forms = {character, "_", html.escape(character), json.dumps(character)[1:-1], f"&#{ord(character)};"}
    return f"(?:{'|'.join([in_url, *map(re.escape, sorted(forms, key=len, reverse=True))])})"


def _mask(value: Any, pattern: re.Pattern[str], keys_too: bool) -> Any:
    if isinstance(value, str):
        return pattern.sub(MASK, value)
    if isinstance(value, list):
        return [_mask(item, pattern, keys_too) for item in value]
    if isinstance(value, dict):
        keys = [_mask(key, pattern, True) if keys_too else key for key in value]
        return dict(zip(keys, _mask(list(value.values()), pattern, keys_too), strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(
            value, **{name: _mask(item, pattern, keys_too) for name, item in vars(value).items()}
        )
    return value
