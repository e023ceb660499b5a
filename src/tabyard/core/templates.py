"""Text with `{{name}}` for a variable. In a pattern, `{{#}}` stands for any number and `{{*}}` for any text."""

import re
from collections.abc import Callable, Mapping

VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"
ANY_NUMBER, ANY_TEXT = "{{#}}", "{{*}}"
# Two braces that the page or the user really wrote.
BRACES = "{{{}}"

_SLOT = re.compile(rf"\{{\{{ ?({VARIABLE_NAME}|[#*{{]) ?\}}\}}")
_NUMBER = r"\d+(?:[.,]\d+)*"
_WILDCARDS = {"#": _NUMBER, "*": ".*?", "{": r"\{\{"}


def variables_in(template: str) -> list[str]:
    return [name for name in _SLOT.findall(template) if name not in _WILDCARDS]


def escape(text: str) -> str:
    return _SLOT.sub(lambda slot: BRACES + slot[0][2:], text)


def expand(template: str, values: Mapping[str, str], encode: Callable[[str], str] = str) -> str:
    """In one pass, so that a value is never read as a template. Other slots stay as they are."""
    return _SLOT.sub(
        lambda slot: "{{" if slot[1] == "{" else encode(values[slot[1]]) if slot[1] in values else slot[0], template
    )


def pattern(template: str, values: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """For text whose white space is folded. A value may have any case, as what is searched for does."""
    parts = _SLOT.split(" ".join(template.split()))
    literal = (
        re.escape(part)
        if n % 2 == 0
        else _WILDCARDS.get(part) or f"(?i:{re.escape(' '.join(values.get(part, '').split()))})"
        for n, part in enumerate(parts)
    )
    return re.compile("".join(literal), flags)


def with_any_numbers(template: str) -> str:
    parts = _SLOT.split(template)
    return "".join("{{" + part + "}}" if n % 2 else re.sub(_NUMBER, ANY_NUMBER, part) for n, part in enumerate(parts))
