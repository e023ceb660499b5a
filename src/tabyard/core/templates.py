"""Templates: text with `{{name}}` for a variable. In a pattern, `{{#}}` is any number and `{{*}}` any text."""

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
    """Fills in the variables that have a value. It makes one pass, so that a value is never read as a template."""

    def fill(slot: re.Match[str]) -> str:
        if slot[1] == "{":
            return "{{"
        return encode(values[slot[1]]) if slot[1] in values else slot[0]

    return _SLOT.sub(fill, template)


def pattern(template: str, values: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """A regex for the template, in text whose white space is folded. A variable's value matches in any case."""

    def slot_pattern(name: str) -> str:
        return _WILDCARDS.get(name) or f"(?i:{re.escape(' '.join(values.get(name, '').split()))})"

    # Splitting puts the slots' names at the odd positions.
    parts = _SLOT.split(" ".join(template.split()))
    return re.compile("".join(slot_pattern(part) if n % 2 else re.escape(part) for n, part in enumerate(parts)), flags)


def with_any_numbers(template: str) -> str:
    parts = _SLOT.split(template)
    return "".join("{{" + part + "}}" if n % 2 else re.sub(_NUMBER, ANY_NUMBER, part) for n, part in enumerate(parts))
