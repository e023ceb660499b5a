"""The reply of `read_pages`. Each page gets an equal share of the budget, and what a short one leaves is shared."""

from collections.abc import Sequence

from tabyard.core.reply_blocks import Block, More
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count, escape_page_text, fence_prose, quote, shorten
from tabyard.site_results import Reading
from tabyard.tools.replies import builder

# No text has more characters to a token, so no more of a long page needs counting.
_MAX_CHARS_A_TOKEN = 8
_FRAME_TOKENS = 32
_MORE = "read_pages with this URL and"


def part_within(whole: str, offset: int, tokens: float, more: str) -> list[Block]:
    """As much of a text as fits in `tokens`, followed by how to get the rest."""
    limit = min(int(tokens * _MAX_CHARS_A_TOKEN), len(whole) - offset)
    while limit > 1 and (cost := estimate(escape_page_text(whole[offset : offset + limit]))) > tokens:
        limit = int(limit * min(tokens / cost, 0.97))
    return builder.excerpt(whole, offset, max(limit, 1), more, fence_prose, []).blocks


def write_readings(
    pages: list[Reading], repeats: dict[int, int], offset: int, max_tokens: int, notes: Sequence[str] = ()
) -> list[Block]:
    """The reply for all pages. `repeats` maps the position of a duplicate URL to that of its first mention."""
    failures = sum(bool(page.error) for page in pages)
    summary = f"Read {len(pages) - failures} of {count(len(pages), 'URL')}."
    # What holds for several pages is said once.
    warned: dict[str, list[str]] = {}
    for index, page in enumerate(pages):
        if index in repeats:
            continue
        for warning in page.warnings:
            warned.setdefault(warning, []).append(str(index + 1))
    opening = [summary, *notes, *(f"Of {', '.join(numbers)}: {shorten(text, 200)}" for text, numbers in warned.items())]
    heads = [_head(index, pages, repeats) for index in range(len(pages))]
    texts = {index: page.content for index, page in enumerate(pages) if not page.error and index not in repeats}
    room = max_tokens - estimate("\n".join(opening + heads)) - _FRAME_TOKENS * len(texts)
    needs = {
        index: estimate(escape_page_text(text[offset : offset + max_tokens * _MAX_CHARS_A_TOKEN]))
        for index, text in texts.items()
    }
    shown: dict[int, list[Block]] = {}
    for served, index in enumerate(sorted(needs, key=needs.__getitem__)):
        share = max(room, 0) / (len(needs) - served)
        room -= min(needs[index], share)
        if share >= 1:
            shown[index] = part_within(texts[index], offset, share, _MORE)
        else:
            shown[index] = [More(f"No room for its {len(texts[index])} characters: raise max_tokens.")]
    blocks = list(map(Block, opening))
    for index, head in enumerate(heads):
        blocks += [Block(head), *shown.get(index, [])]
    return blocks


def _head(index: int, pages: list[Reading], repeats: dict[int, int]) -> str:
    page = pages[index]
    head = f"{index + 1}. {quote(page.url, 120)}"
    if index in repeats:
        return f"{head} is the same as {repeats[index] + 1}."
    if page.error:
        same = (
            n for n, other in enumerate(pages[:index], 1) if (other.error, other.message) == (page.error, page.message)
        )
        first = next(same, None)
        return f"{head} {page.error}: {f'as for {first}.' if first else shorten(page.message or '', 400)}"
    moved = f", now at {quote(page.final_url, 120)}" if page.final_url and page.final_url != page.url else ""
    return head + moved + (f", titled {quote(page.title, 80)}" if page.title else "")
