"""The syntax of selectors: a ref, a name, a prefix such as `css=`, and chains of them, as in `Ada >> Edit`."""

import re
from typing import NamedTuple

from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_REF = re.compile(r"e([1-9]\d{0,8})")
_PREFIXED = re.compile(r"(css|xpath|text|role|xy)=(.*)", re.DOTALL)
_CHAIN = re.compile(r"(?<=\s)>>(?=\s+\S)")
# In CSS and XPath, a quoted string may hold a `>>`.
_CHAIN_OR_STRING = re.compile(rf"""{_CHAIN.pattern}|"[^"]*"|'[^']*'""")
# Playwright's form, which models write out of habit.
_ROLE_WITH_NAME = re.compile(r"""([A-Za-z]+)\[name\s*=\s*(?:(["'])(.+)\2\s*[is]?|([^"'\]]+))\]""")
_VISIBLE_OR_STRING = re.compile(r"""("[^"]*"|'[^']*')|(?<=[\w\])*]):visible\b""")
_MAX_STEPS = 8


class SelectorStep(NamedTuple):
    """One side of a `>>`. `kind` is its prefix, "ref", or "" for a name. A role may have a name after a space."""

    kind: str
    query: str

    def __str__(self) -> str:
        if self.kind == "role" and " " in self.query:
            return 'role={}[name="{}"]'.format(*self.query.split(" ", 1))
        return self.query if self.kind in ("", "ref") else f"{self.kind}={self.query}"


def is_ref(selector: str) -> bool:
    return _REF.fullmatch(selector.strip()) is not None


def split_chain(selector: str) -> list[str]:
    """The sides of each `>>`. It needs a space on both sides, so "Next >>" is a name."""
    parts: list[str] = []
    rest = selector.strip()
    while True:
        pattern = _CHAIN_OR_STRING if rest.startswith(("css=", "xpath=", "[")) else _CHAIN
        if not (arrow := next((match for match in pattern.finditer(rest) if match[0] == ">>"), None)):
            return [*parts, rest]
        parts.append(rest[: arrow.start()].strip())
        rest = rest[arrow.end() :].strip()


def parse(selector: str) -> list[SelectorStep]:
    steps = [_step(part) for part in split_chain(selector)]
    if len(steps) > _MAX_STEPS:
        raise InvalidArgument(f"a selector has at most {_MAX_STEPS} parts. Start from a ref.")
    if len(steps) > 1 and any(step.kind == "xy" for step in steps):
        raise InvalidArgument("a point cannot be a side of >>. Give xy= alone.")
    if any(step.kind == "ref" for step in steps[1:]):
        raise InvalidArgument("a ref can only come first in A >> B. Give the ref alone, or text= for a text like one.")
    return steps


def _step(part: str) -> SelectorStep:
    if is_ref(part):
        return SelectorStep("ref", part)
    prefixed = _PREFIXED.fullmatch(part)
    kind, query = (prefixed[1], prefixed[2].strip()) if prefixed else ("", part)
    if not query:
        raise InvalidArgument(
            "the selector is empty. Give a ref such as e12, a control's name, or css=, xpath=, text=, role=."
        )
    if kind == "css":
        # Playwright's word for what holds here of every selector.
        query = _VISIBLE_OR_STRING.sub(lambda found: found[1] or "", query)
    if kind == "role" and (named := _ROLE_WITH_NAME.fullmatch(query)):
        return SelectorStep(kind, f"{named[1].lower()} {named[3] or named[4]}")
    if kind == "role" and not query.isalpha():
        raise InvalidArgument(
            f"{quote(query, 60)} is not a role. Give one word, as the view has it: role=link, or Ada >> role=link."
        )
    return SelectorStep(kind, query.lower() if kind == "role" else query)
