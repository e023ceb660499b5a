"""The fields of `fill-form`: one JSON object, or NAME=VALUE pairs."""

import json
import re
from typing import Any

from tabyard.interfaces.cli.output import WrongUsage

# A name ends at the first = that is neither part of its prefix nor inside brackets, as in css=[name="a=b"].
_BRACKETS = r"""\[(?:"[^"]*"|'[^']*'|[^\]])*+\]|\([^)]*\)"""
_PREFIX = "(?:css|xpath|text|role|xy)="
# A field may be called "role" or "text", so after `>>` a prefix counts only if another = follows.
_PAIR = re.compile(rf"((?:{_PREFIX})?(?:{_BRACKETS}|\s>>\s+{_PREFIX}(?=.*=)|[^=])++)=(.*)", re.DOTALL)


def parse_fields(words: list[str]) -> dict[str, Any]:
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        try:
            return dict(json.loads(words[0]))
        except ValueError as error:
            raise WrongUsage(f"the fields are not valid JSON: {error}. Correct it, or give NAME=VALUE pairs.") from None
    values: dict[str, list[str]] = {}
    for position, word in enumerate(words, 1):
        # The word stays out of the message, since it may be a password.
        if not (pair := _PAIR.fullmatch(word)):
            raise WrongUsage(f'field {position} is not NAME=VALUE. Quote a pair with spaces: "Full name=Ada Lovelace".')
        values.setdefault(pair[1], []).append(pair[2])
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}
