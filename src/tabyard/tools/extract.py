"""The tool that reads a page as data."""

import asyncio
import re
from typing import Annotated, Any

from pydantic import Field

from tabyard.browser.page.json_ld import read_json_ld
from tabyard.browser.page.selectors import locate
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey
from tabyard.core.reply_blocks import Block, PageText
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import fence_prose, fence_verbatim
from tabyard.features.intent.llm.client import model_seconds
from tabyard.intent_results import Extracted
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Effect, tool
from tabyard.tools.arguments import Offset, SessionName
from tabyard.tools.reading import read_part
from tabyard.tools.replies import builder, notices

_DATA_TOKENS = 3200
_TEXT_CHARACTERS = 12_000
_REF = re.compile(r"(?<![\w-])e([1-9]\d{0,8})(?![\w-])")


@tool("intent", Effect.READS, extra_seconds=model_seconds, record=recorded_as("extract", "instruction", schema=None))
async def extract(
    call: ToolCall,
    instruction: Annotated[str, Field(max_length=1000)] = "",
    schema: dict[str, Any] | None = None,
    offset: Offset = 0,
    session: SessionName = "default",
    *,
    for_flow: bool = False,
) -> Extracted:
    """Fill a JSON Schema from the page and list what is missing. instruction picks the table, list or row.
    Without schema: those records, or the main text."""
    from tabyard.features.extraction.extractor import extract_from
    from tabyard.features.extraction.paging import slice_to_fit, to_json
    from tabyard.features.extraction.report import report_lines
    from tabyard.features.extraction.schema import parse_schema

    owner = call.session(session)
    # A broken schema is refused before the page is read.
    shape = parse_schema(schema) if schema else None
    tab, secrets = owner.current, owner.shared.redactor
    page = await read_part(tab, "")
    within, instruction = await _take_ref(tab, instruction)
    linked_data = await read_json_ld(tab, secrets) if schema else []
    # A large page takes long enough to hold up other sessions.
    result = await asyncio.to_thread(extract_from, page, linked_data, instruction, shape, within)
    # A flow takes all of the data, and asks no model.
    if shape and result.missing and call.settings.model and not for_flow:
        from tabyard.features.extraction.llm_fallback import complete

        await complete(call, page, instruction, shape, result)
    data = secrets.redact(result.data)
    notes = await notices.collect(owner) + notices.about_challenge(tab, page)
    if isinstance(data, str) and not schema:
        limit = len(data) + 1 if for_flow else _characters_that_fit(data[offset : offset + _TEXT_CHARACTERS])
        is_data = re.search("json|(?<!xhtml\\+)xml$", page.content_type)
        mark = fence_verbatim if is_data else fence_prose
        excerpt = builder.excerpt(data, offset, limit, "extract", mark, [*notes, *map(Block, result.notes)])
        return Extracted(blocks=excerpt.blocks, data=excerpt.content)
    shown = slice_to_fit(data, offset, None if for_flow else _DATA_TOKENS)
    blocks = [*notes, PageText(fence_verbatim(to_json(shown.data))), *map(Block, report_lines(result, shown, tab.refs))]
    return Extracted(blocks=blocks, data=shown.data, missing=shown.paths(result.missing))


async def _take_ref(tab: Tab, instruction: str) -> tuple[ElementKey | None, str]:
    """The element that the instruction gives the ref of, and the instruction's other words."""
    found = _REF.search(instruction)
    # A number that was never given out may be a product's name, unless it is all that was said.
    if not found or not (tab.refs.was_assigned(int(found[1])) or found[0] == instruction.strip()):
        return None, instruction
    target = await locate(tab, found[0], "read")
    return target.control.key, instruction[: found.start()] + instruction[found.end() :]


def _characters_that_fit(text: str) -> int:
    tokens = estimate(text)
    return _TEXT_CHARACTERS if tokens <= _DATA_TOKENS else int(len(text) * _DATA_TOKENS / tokens)
