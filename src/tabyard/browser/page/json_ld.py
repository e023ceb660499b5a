"""Reads the JSON-LD of a tab's main document."""

import json
import re
from contextlib import suppress
from typing import Any

from tabyard.browser.page import bundle
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core.redaction.redactor import Redactor

_MAX_CHARACTERS = 1_000_000
# Whole numbers stay text, so that a secret made of digits is masked.
_DECODER = json.JSONDecoder(strict=False, parse_int=str)


async def read_json_ld(tab: Tab, secrets: Redactor) -> list[Any]:
    """The page's JSON-LD blocks, with secrets masked. Malformed blocks are skipped."""
    if tab.opened_file:
        return []
    document = await main_document(tab)
    try:
        found = await document.evaluate(f"JSON.stringify(({bundle.function('read_json_ld')})({_MAX_CHARACTERS}))")
    except DocumentGone:
        return []
    blocks = []
    for text in json.loads(found["value"]):
        with suppress(ValueError, RecursionError):
            # Pages often wrap the block in CDATA, and leave line breaks in its strings.
            start = re.search(r"\{|\[\s*[{\[]", text)
            block, _ = _DECODER.raw_decode(text, start.start() if start else 0)
            blocks.append(secrets.redact(block))
    return blocks
