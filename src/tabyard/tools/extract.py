"""The tool that reads a page as data."""

import re
from typing import Annotated, Any

from pydantic import Field

from tabyard.core.reply_blocks import Block, Notice, PageText
from tabyard.core.settings import Settings
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import fence_verbatim
from tabyard.features.intent.llm.client import model_seconds
from tabyard.intent_results import Extracted
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Trait, tool
from tabyard.tools.arguments import Offset, SessionName
from tabyard.tools.reading import fence_for
from tabyard.tools.replies import builder, notices
from tabyard.tools.tables import paging_seconds

_DATA_TOKENS = 3200
_TEXT_CHARACTERS = 12_000
_ALL_PAGES = re.compile(
    r",? ?\b(?:(?:from|on|across|over|of|in|through|for) )?"
    r"(?:all (?:of )?(?:the |its |\d+ )?pages|(?:every|each) page)\b",
    re.IGNORECASE,
)


def _asks_for_all_pages(arguments: Arguments) -> bool:
    return bool(_ALL_PAGES.search(str(arguments.get("instruction", ""))))


def _extra_seconds(arguments: Arguments, settings: Settings) -> float:
    return model_seconds(arguments, settings) + (paging_seconds(settings) if _asks_for_all_pages(arguments) else 0)


_record = recorded_as("extract", "instruction", schema=None)


@tool(
    "intent",
    Effect.READS,
    traits=Trait.NEEDS_OPEN_SESSION,
    acts_if=_asks_for_all_pages,
    extra_seconds=_extra_seconds,
    record=_record,
)
async def extract(
    call: ToolCall,
    instruction: Annotated[str, Field(max_length=1000)] = "",
    schema: dict[str, Any] | None = None,
    offset: Offset = 0,
    session: SessionName = "default",
    *,
    for_flow: bool = False,
) -> Extracted:
    """Fill a JSON Schema from the page and list what is missing. instruction picks the table, list or row;
    "from all pages" follows its pager. Without schema: those records, or the main text."""
    from tabyard.features.extraction.paging import slice_to_fit, to_json
    from tabyard.features.extraction.report import report_lines
    from tabyard.features.extraction.schema import parse_schema
    from tabyard.features.extraction.tables.gathering import Gathering
    from tabyard.features.extraction.whole_extraction import WholeExtraction

    # A broken schema is refused before the page is read.
    shape = parse_schema(schema) if schema else None
    words, all_pages = _ALL_PAGES.sub("", instruction), bool(_ALL_PAGES.search(instruction))
    gathering = Gathering(call, session, f"extract {instruction} {schema}", all_pages, to_the_end=for_flow)
    work = WholeExtraction(gathering, words, shape, all_pages)
    recorded = {"instruction": instruction, "schema": schema}
    page, result = await work.run(offset, lambda log: _record(recorded, log))
    owner = call.session(session)
    tab = owner.current
    # A flow takes all of the data, and asks no model. Nor is one asked about rows that the page does not show.
    if shape and result.missing and call.settings.model and not for_flow and not work.has_gathered:
        from tabyard.features.extraction.llm_fallback import complete

        await complete(call, page, work.instruction, shape, result)
    data = owner.shared.redactor.redact(result.data)
    notes = [*gathering.notices, *await notices.collect(owner), *notices.about_challenge(tab, page)]
    if isinstance(data, str) and not schema:
        limit = len(data) + 1 if for_flow else _characters_that_fit(data[offset : offset + _TEXT_CHARACTERS])
        excerpt = builder.excerpt(data, offset, limit, "extract", fence_for(page), [*notes, *map(Block, result.notes)])
        return Extracted(blocks=excerpt.blocks, data=excerpt.content, complete=not all_pages)
    shown = slice_to_fit(data, offset, None if for_flow else _DATA_TOKENS)
    work.note_offset(shown.end)
    blocks = [*notes, PageText(fence_verbatim(to_json(shown.data))), *map(Block, report_lines(result, shown, tab.refs))]
    is_complete, reason = work.completeness()
    if not is_complete:
        blocks.append(Notice(f"The rows are incomplete: {reason}.", "partial"))
    elif reason:
        blocks.append(Block(f"Complete: {reason}."))
    return Extracted(blocks=blocks, data=shown.data, missing=shown.paths(result.missing), complete=is_complete)


def _characters_that_fit(text: str) -> int:
    tokens = estimate(text)
    return _TEXT_CHARACTERS if tokens <= _DATA_TOKENS else int(len(text) * _DATA_TOKENS / tokens)
