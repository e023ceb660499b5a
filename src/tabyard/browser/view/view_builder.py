"""Builds the views that an agent reads: it chooses which lines of a page, a search or a diff go into the budget."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from tabyard.browser.view.boilerplate import class_and_id_words
from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.page_model import Box, Line, PageSnapshot, Part, positions_of
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.table_grid import rows_by_table
from tabyard.browser.view.token_budget import BudgetedWriter, PendingLine
from tabyard.core.untrusted_text import escape_page_text, readable, shorten

# Shares of the budget. What one part leaves unused goes to the next.
_NOTICES_SHARE = 0.25
_DIALOG_SHARE = 0.6
_MAIN_SHARE = 0.75
_TABLE_SHARE = 0.22
_FACTS_SHARE = 0.45
_OUTLINE_LINE_TOKENS = 60
_MAX_SECTION_LINES = 12
_MAX_MENU_ROWS = 30
_MAX_CHARACTERS_PER_TOKEN = 7
_MAX_MATCH_LENGTH = 1000
_MATCH_CONTEXT = 150
_NOTICE_WORDS = frozenset(
    {"alert", "flash", "toast", "snackbar", "errorlist", "errornote", "error", "messagelist", "success"}
)


@dataclass
class ViewPart:
    """One reply's text, and what a cursor would bring next."""

    body: str
    rest: list[PendingLine]


def title_line(page: PageSnapshot) -> str:
    facts = [shorten(" ".join(page.title.split()), 120), shorten(page.url, 200), str(page.status or "")]
    return escape_page_text(" · ".join(filter(None, facts)))


def overview(page: PageSnapshot, refs: Refs, budget: float, urls: bool = False) -> ViewPart:
    """The whole page if it fits; otherwise what needs attention, the main content, and an outline of the rest."""
    entries = pending_lines(page)
    writer = BudgetedWriter(page, refs, budget, urls)
    if _might_fit(page, budget) and all(map(writer.take, entries)):
        return ViewPart(writer.write(count_gaps=False), [])
    writer = BudgetedWriter(page, refs, budget, urls)
    main_lines = set(find_main_content(page))
    main = [entry for entry in entries if entry.line in main_lines]
    for entry in _needing_attention(page, entries):
        writer.take(entry, _NOTICES_SHARE * budget)
    dialogs = _grouped(entry for entry in entries if entry.line.box.inside("dialog"))
    for dialog in reversed(dialogs):
        take_dialog(writer, dialog, _DIALOG_SHARE * budget)
    main_ends = writer.used + _MAIN_SHARE * (budget - writer.used)
    is_whole = _take_with_tables_folded(writer, main, main_ends)
    for entry in _outline([entry for entry in entries if not writer.has(entry)], main_lines, is_whole):
        if writer.used > budget - 8:
            break
        writer.take(entry, writer.used + _OUTLINE_LINE_TOKENS)
    if not is_whole:
        _take_with_tables_folded(writer, main, budget)
    if not writer.used:
        writer.take_run(entries)
    others = [entry for entry in entries if entry.line not in main_lines]
    return ViewPart(writer.write(count_gaps=True), writer.rest(main + others))


def take_dialog(writer: BudgetedWriter, dialog: list[PendingLine], up_to: float) -> None:
    # A long dialog's buttons are at its end.
    for entry in [entry for entry in dialog if _has_action(entry.line)][-4:]:
        writer.take(entry, up_to)
    writer.take_run(dialog, up_to)


def _might_fit(page: PageSnapshot, budget: float) -> bool:
    left = budget * _MAX_CHARACTERS_PER_TOKEN
    return all((left := left - len(line.text()) - _MAX_CHARACTERS_PER_TOKEN) > 0 for line in page.lines)


def continuation(
    page: PageSnapshot, entries: list[PendingLine], refs: Refs, budget: float, urls: bool = False
) -> ViewPart:
    writer = BudgetedWriter(page, refs, budget, urls)
    writer.take_run(entries)
    return ViewPart(writer.write(count_gaps=False), writer.rest(entries))


def changed_lines(page: PageSnapshot, lines: set[Line], refs: Refs, budget: float) -> ViewPart:
    entries = [PendingLine(position, page.lines[position]) for position in positions_of(lines, page.lines)]
    writer = BudgetedWriter(page, refs, budget)
    urgent = [
        *_needing_attention(page, entries),
        *(e for e in entries if e.line.box.inside("dialog", "menu", "listbox")),
    ]
    writer.take_run(urgent, _DIALOG_SHARE * budget)
    _take_with_tables_folded(writer, entries, budget, share=0.6)
    return ViewPart(writer.write(count_gaps=False), writer.rest(entries))


def search(page: PageSnapshot, wanted: str) -> tuple[int, list[PendingLine]]:
    """The number of matching lines, and those lines with their heading, table header and close neighbours."""
    needle = _normalized(wanted)
    entries = pending_lines(page)
    chosen: dict[int, PendingLine] = {}
    matches = 0
    heading: PendingLine | None = None
    first_rows: dict[Box | None, PendingLine] = {}
    for entry in entries:
        line = entry.line
        context = [heading] if heading else []
        if line.is_heading:
            heading, context = entry, []
        if line.row:
            context.append(first_rows.setdefault(line.box.inside("table"), entry))
        options = " ".join(option for control in line.controls() for option in control.options or ())
        if needle not in _normalized(f"{line.text()} {options}"):
            continue
        matches += 1
        if not line.row and len(line.text()) > _MAX_MATCH_LENGTH:
            entry = PendingLine(
                entry.position, Line(line.box, line.kind, tuple(_around(part, wanted) for part in line.parts))
            )
        if not line.row and len(line.text()) < 80:
            first = entry.position if line.is_heading else max(entry.position - 1, 0)
            near = entries[first : entry.position + 2]
            context += [other for other in near if len(other.line.text()) < 200 and not other.line.row]
        chosen |= {other.position: other for other in context if other.position not in chosen}
        chosen[entry.position] = entry
    return matches, [chosen[position] for position in sorted(chosen)]


def _around(part: Part, wanted: str) -> Part:
    """Shorten a long text to the stretches around its matches."""
    if not isinstance(part, str) or len(part) <= _MAX_MATCH_LENGTH:
        return part
    pieces, end = [], 0
    for match in re.finditer(r"\s+".join(map(re.escape, wanted.split())), part, re.IGNORECASE):
        start = max(match.start() - _MATCH_CONTEXT, end)
        if start > end:
            pieces.append(" … ")
        end = match.end() + _MATCH_CONTEXT
        pieces.append(part[start:end])
    if not pieces:
        return shorten(part, _MATCH_CONTEXT)
    return "".join(pieces) + (" …" if end < len(part) else "")


def _normalized(text: str) -> str:
    return " ".join(readable(text).replace("’", "'").casefold().split())


def pending_lines(page: PageSnapshot) -> list[PendingLine]:
    return [PendingLine(position, line) for position, line in enumerate(page.lines)]


def notice_boxes(lines: Iterable[Line]) -> set[Box]:
    """The boxes around these lines that hold alerts, toasts and error messages, by their role or class names."""
    is_notice: dict[Box | None, bool] = {None: False}
    for line in lines:
        unknown = list(takewhile(lambda box: box not in is_notice, line.box.ancestry()))
        for box in reversed(unknown):
            is_styled = (
                len(box.classes_and_id) > 1
                and box.tag not in ("html", "body")
                and not _NOTICE_WORDS.isdisjoint(class_and_id_words(box.classes_and_id))
            )
            is_notice[box] = box.role in ("alert", "status") or is_styled or is_notice[box.parent]
    return {box for box, holds_notice in is_notice.items() if box and holds_notice}


def _needing_attention(page: PageSnapshot, entries: list[PendingLine]) -> list[PendingLine]:
    """The focused control, invalid fields with their messages, and notices."""
    notices = notice_boxes(entry.line for entry in entries)
    focused, invalid = [], []
    for index, entry in enumerate(entries):
        for control in entry.line.controls():
            if control.key == page.focused:
                focused.append(entry)
            if control.states and any(state.startswith("invalid") for state in control.states):
                invalid += entries[index : index + 2]
    return focused + [entry for entry in entries if entry.line.box in notices][:20] + invalid[:60]


def _grouped(entries: Iterable[PendingLine]) -> list[list[PendingLine]]:
    """Runs of neighbouring lines that share their innermost region."""
    groups: list[list[PendingLine]] = []
    for entry in entries:
        last = groups[-1][-1] if groups else None
        if last and last.position == entry.position - 1 and _section(last.line) is _section(entry.line):
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups


def _section(line: Line) -> Box | None:
    return line.box.inside("dialog") or line.box.inside("navigation", "header", "footer", "aside", "form", "frame")


def _has_action(line: Line) -> bool:
    return any(control.role not in ("link", "clickable", "row") for control in line.controls())


def _take_with_tables_folded(
    writer: BudgetedWriter, entries: list[PendingLine], up_to: float, share: float = _TABLE_SHARE
) -> bool:
    """Take lines, but only the first rows of a long table, to leave room. Returns whether the end was reached."""
    table_ends: dict[Box | None, float] = {}
    folded: set[Box | None] = set()
    for entry in entries:
        if not entry.line.row:
            if not writer.take(entry, up_to, may_split=True):
                return False
            continue
        table = entry.line.box.inside("table")
        if table in folded or writer.has(entry):
            continue
        # The first rows of a list stand for the others; the rows of a table of facts do not.
        is_facts = len(entry.line.row.slots) <= 2
        table_share = max(share, _FACTS_SHARE) if is_facts else share
        ends = table_ends.setdefault(table, writer.used + table_share * writer.budget)
        if not writer.take(entry, min(ends, up_to), may_split=not writer.used):
            if ends >= up_to:
                return False
            folded.add(table)
    return True


def _link_tables(rows: list[Line]) -> set[Box]:
    """Small tables that serve as menus: most of their rows hold links, and no other words."""
    return {
        table
        for table, lines in rows_by_table(rows).items()
        if len(lines) <= _MAX_MENU_ROWS and 2 * sum(map(_is_only_links, lines)) >= len(lines)
    }


def _is_only_links(row: Line) -> bool:
    has_words = any(isinstance(part, str) and any(map(str.isalpha, part)) for part in row.all_parts())
    return not has_words and {control.role for control in row.controls()} == {"link"}


def _outline(left: list[PendingLine], main: set[Line], main_is_whole: bool) -> Iterator[PendingLine]:
    """The lines that outline the rest of a page, by priority: fields and buttons, each section's start, headings."""
    menus = _link_tables([entry.line for entry in left if entry.line.row and entry.line not in main])
    left = [entry for entry in left if not entry.line.row or entry.line.box.inside("table") in menus]
    actions = [entry for entry in left if _has_action(entry.line)]
    yield from [entry for entry in actions if entry.line in main][:8]
    yield from [entry for entry in actions if entry.line not in main][:8]
    sections = _grouped(entry for entry in left if entry.line not in main)
    # A navigation's heading says no more than its name does.
    sections = [[e for e in s if not (e.line.is_heading and e.line.box.inside("navigation"))] or s for s in sections]
    sections.sort(key=lambda section: not section[0].line.box.inside("navigation", "header"))
    depth = None if main_is_whole else _MAX_SECTION_LINES
    for section in sections[:3]:
        yield from section[:5]
    yield from [entry for entry in left if entry.line in main and entry.line.kind in ("h1", "h2")][:10]
    for turn in zip_longest(*(section[:depth] for section in sections[: 40 if main_is_whole else 6])):
        yield from filter(None, turn)
