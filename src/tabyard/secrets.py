"""Keeps passwords out of replies, wherever a page repeats them."""

import dataclasses
import html
import json
import re
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

MASK = "••••"

_T = TypeVar("_T")


def is_distinctive(password: str) -> bool:
    """Masking a password such as "admin" everywhere would garble the page, and the gaps would spell it out."""
    return len(password) >= 12 or (len(password) >= 6 and not password.isalpha())


class Redactor:
    def __init__(self) -> None:
        self._spellings: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        in_form = quote_plus(secret, safe="*").replace("~", "%7E")
        in_url = (quote(secret), quote(secret, safe=""), quote(secret, safe="!'()*"), quote_plus(secret), in_form)
        in_text = (html.escape(secret), html.escape(secret, quote=False), json.dumps(secret, ensure_ascii=False)[1:-1])
        self._spellings |= {secret, *in_url, *in_text}
        self._pattern = re.compile("|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))))

    def clean(self, value: _T) -> _T:
        """A copy of a string, container or dataclass with every secret masked."""
        return value if self._pattern is None else cast(_T, _mask(value, self._pattern))


def _mask(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return pattern.sub(MASK, value)
    if isinstance(value, list):
        return [_mask(item, pattern) for item in value]
    if isinstance(value, dict):
        return {_mask(key, pattern): _mask(item, pattern) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **{name: _mask(item, pattern) for name, item in vars(value).items()})
    return value
