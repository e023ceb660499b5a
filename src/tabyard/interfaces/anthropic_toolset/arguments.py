"""Turns the toolset's targets, keys and values into Tabyard's."""

import re

from anthropic.types.beta import BetaBrowserClickTarget, BetaBrowserCoordinateTarget

from tabyard.browser.page.input.keyboard import split_keys
from tabyard.errors import InvalidArgument

_MAX_REPEAT = 100
_DEFAULT_NOTCHES = 3
_MAX_NOTCHES = 10
# The toolset takes X11's names for keys too.
_X11_KEYS = {
    "super": "Meta",
    "win": "Meta",
    "page_up": "PageUp",
    "page_down": "PageDown",
    "prior": "PageUp",
    "next": "PageDown",
    "kp_enter": "Enter",
    "plus": "+",
    "minus": "-",
    "equal": "=",
    "comma": ",",
    "period": ".",
    "slash": "/",
}


def selector_of(target: BetaBrowserClickTarget) -> str:
    if isinstance(target, BetaBrowserCoordinateTarget):
        return f"xy={target.x},{target.y}"
    return ref_of(target.ref)


def ref_of(ref: str) -> str:
    """The model is told that refs look like `ref_7`, so it may write `e7` that way."""
    return re.sub(r"^ref_e?(\d+)$", r"e\1", ref.strip())


def key_names(text: str) -> str:
    return re.sub(r"\w{2,}", lambda name: _X11_KEYS.get(name[0].lower(), name[0]), text)


def keys_of(text: str, repeat: int | None) -> str:
    if repeat is not None and not 1 <= repeat <= _MAX_REPEAT:
        raise InvalidArgument(f"repeat is {repeat}. Give a number from 1 to {_MAX_REPEAT}.")
    keys = ["Space" if key == " " else key_names(key) for key in split_keys(text)]
    return " ".join(keys * (repeat or 1))


def notches_of(amount: int | None) -> int:
    if amount is not None and not 1 <= amount <= _MAX_NOTCHES:
        raise InvalidArgument(f"scroll_amount is {amount}. Give a number from 1 to {_MAX_NOTCHES}.")
    return amount or _DEFAULT_NOTCHES


def field_value(value: str | float | bool) -> str | bool:
    """The SDK reads every number as a float, and a field wants 3 and not 3.0."""
    if isinstance(value, str | bool):
        return value
    return str(value).removesuffix(".0")
