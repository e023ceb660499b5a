"""The account of a script's steps and notices, folded where they repeat."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import Control, Line, PageSnapshot
from tabyard.browser.view.view_builder import notice_boxes
from tabyard.core.reply_blocks import Block, Change, Notice, SavedFile, Step, render, without_page
from tabyard.core.untrusted_text import count, quote, shorten
from tabyard.errors import Blocked, OutcomeUnknown, OverBudget, Pending, TabyardError
from tabyard.results import Outcome, Result, Screenshot, View
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Tool

# The agent hears of these in full, whatever the script does with them.
_NEVER_SILENT = (Blocked, OutcomeUnknown, OverBudget, Pending)
# These describe a state, so a later step outdates them.
_PASSING_NOTICES = ("tabs", "file_chooser", "loading", "self_changes")
_URGENT_NOTICES = ("blocked", "caught", "crash", "over_budget", "pending")
_FOLD_FROM = 3
_MAX_LINES = 40
_MAX_REMARKS = 5
_MAX_NOTICES = 15
_MAX_FILES = 4
_MAX_MESSAGES = 2
_MAX_STEP_CHARS = 400
_MAX_ERROR_CHARS = 300
_RECENT_STEPS = 8
_TITLE_PARTS = re.compile(r"(.+)( [-–—|·:]+ .+)")
_WORD = re.compile(r"\w+")


class Place(NamedTuple):
    """Where a call is in a script. The line is 0 if that is not known."""

    line: int
    column: int


@dataclass
class _StepRecord:
    place: Place
    tool: str
    text: str
    # What else is worth knowing, such as a message that the page showed.
    remark: str = ""
    # The remark's words, without those that the script itself used in this round of a loop.
    words: tuple[str, ...] = ()
    error: TabyardError | None = None


@dataclass
class Transcript:
    """What a script has done during one call."""

    steps: int = 0
    screenshot: Screenshot | None = None
    # The title of the last page that a step named.
    last_title: str = ""
    _records: list[_StepRecord] = field(default_factory=list)
    _notices: Counter[Notice] = field(default_factory=Counter)
    _passing: list[Notice] = field(default_factory=list)
    _files: dict[Path, SavedFile] = field(default_factory=dict)
    _recent_words: deque[set[str]] = field(default_factory=lambda: deque(maxlen=_RECENT_STEPS))
    # What each call in the script brought up the last time that it ran.
    _last_messages: dict[Place, list[str]] = field(default_factory=dict)

    @property
    def downloads(self) -> list[str]:
        return list(map(str, self._files))

    @property
    def last_line(self) -> str | None:
        return self._records[-1].text if self._records else None

    def add_result(
        self,
        place: Place,
        tool: Tool,
        arguments: Arguments,
        result: Result,
        before: PageSnapshot | None,
        after: PageSnapshot | None,
    ) -> None:
        """`before` and `after` are the page around the step, where they are known."""
        self.steps += 1
        if tool.effect is Effect.READS and not isinstance(result, Outcome):
            # What was read then may be incomplete.
            self._notices |= Counter(notice for notice in self._passing if notice.kind == "loading")
        self.add_notices(result)
        if isinstance(result, Screenshot) and result.parts and not result.path:
            self.screenshot = result
        notices = [block for block in result.blocks if isinstance(block, Notice)]
        # These belong to their step, so that a loop's reply can name the round.
        failed_requests = [notice for notice in notices if notice.kind == "failed_request"]
        if tool.effect is Effect.READS and not (isinstance(result, Screenshot) and result.path):
            self._notices.update(failed_requests)
            return
        blocks = [block for block in without_page(result.blocks) if not isinstance(block, Notice)]
        text = render(block for block in blocks if not isinstance(block, Change)).replace("\n", " ")
        remarks = [block.text for block in blocks if isinstance(block, Change)]
        remarks += [notice.text for notice in failed_requests]
        if isinstance(result, View):
            text = text or f"Opened {self._name_page(result.title, result.url, result.status)}."
        elif isinstance(result, Outcome) and result.navigated and after and not _is_same_page(before, after):
            remarks.append(f"Led to {self._name_page(after.title, after.url, after.status)}.")
        if isinstance(result, Outcome) and result.dialog is not None:
            remarks.append(f"A dialog asks {quote(result.dialog, 120)}.")
        elif after and (remark := self._describe_messages(place, before, after)):
            remarks.append(remark)
        if text or remarks:
            self._add(_StepRecord(place, tool.name, shorten(text, _MAX_STEP_CHARS), " ".join(remarks)), arguments)

    def add_error(self, place: Place, tool: str, arguments: Arguments, error: TabyardError) -> None:
        self.steps += 1
        cause = shorten(error.message.partition("\n")[0].removesuffix("."), _MAX_ERROR_CHARS)
        self._add(_StepRecord(place, tool, f"Caught from {tool}: {error.code}: {cause}.", error=error), arguments)

    def drop_error(self, error: TabyardError) -> None:
        """Takes back an error that was not caught after all. The reply starts with it."""
        self._records = [record for record in self._records if record.error is not error]

    def add_notices(self, result: Result) -> None:
        notices = [block for block in result.blocks if isinstance(block, Notice)]
        has_dialog = isinstance(result, Outcome) and result.dialog is not None
        self._passing = []
        for notice in notices:
            if isinstance(notice, SavedFile):
                self._files.pop(notice.earlier_path or notice.path, None)
                self._files[notice.path] = notice
            elif notice.kind in _PASSING_NOTICES or (notice.kind == "dialog" and has_dialog):
                self._passing.append(notice)
            elif notice.kind != "failed_request":
                self._notices[notice] += 1

    def step_blocks(self) -> list[Block]:
        """A line for each step, or one for all the steps of a call in the script that ran three times or more."""
        groups: dict[object, list[_StepRecord]] = {}
        records = [record for record in self._records if not isinstance(record.error, _NEVER_SILENT)]
        rounds = Counter(map(_fold_key, records))
        for number, record in enumerate(records):
            groups.setdefault(_fold_key(record) if rounds[_fold_key(record)] >= _FOLD_FROM else number, []).append(
                record
            )
        blocks: list[Block] = [Step(_folded(group), group[0].tool) for group in groups.values()]
        if len(blocks) > _MAX_LINES:
            start, end = _MAX_LINES // 4, len(blocks) - _MAX_LINES * 3 // 4
            left_out = sum(map(len, list(groups.values())[start:end]))
            blocks[start:end] = [Block(f"+{count(left_out, 'more step')}")]
        return blocks

    def notice_blocks(self, folds_files: bool = True) -> list[Block]:
        caught = Counter(
            Notice(f"Caught at line {record.place.line}: {record.error}", "caught")
            for record in self._records
            if isinstance(record.error, _NEVER_SILENT)
        )
        ordered = sorted((caught + self._notices).items(), key=lambda item: item[0].kind not in _URGENT_NOTICES)
        notices = [each if times == 1 else Notice(f"{each.text} ({times} times)", each.kind) for each, times in ordered]
        if len(notices) > _MAX_NOTICES:
            kinds = Counter(notice.kind for notice in notices[_MAX_NOTICES:])
            rest = ", ".join(f"{number} {kind.replace('_', ' ')}" for kind, number in kinds.items())
            notices[_MAX_NOTICES:] = [Notice(f"More notices of these kinds: {rest}.", "session")]
        files: list[Notice] = list(self._files.values())
        if folds_files and len(files) > _MAX_FILES:
            files[1:-1] = [Notice(f"+{len(files) - 2} more downloads, {len(files)} in all. The last:", "download")]
        return [*notices, *files, *(notice for notice in self._passing if notice.kind != "self_changes")]

    def _describe_messages(self, place: Place, before: PageSnapshot | None, after: PageSnapshot) -> str:
        """The alerts, toasts and error messages that a step brought. A script seldom prints those, and they matter."""
        messages = _messages(after)
        known = set(_messages(before)) if before and messages else set()
        new = [message for message in messages if message not in known]
        # The same error in the next round of a loop changes nothing on the page.
        again = [message for message in messages if message in self._last_messages.get(place, ())]
        self._last_messages[place] = shown = (new or again)[-_MAX_MESSAGES:]
        if not shown:
            return ""
        return f"{'Shown' if new else 'Still shown'}: {', '.join(quote(message, 160) for message in shown)}."

    def _name_page(self, title: str, url: str, status: int | None) -> str:
        """A page's title without the site's name, or its path where the title says nothing new."""
        earlier, self.last_title = self.last_title, title
        name = title if title != earlier or urlsplit(url).path == "/" else ""
        if (parts := _TITLE_PARTS.fullmatch(name)) and earlier.endswith(parts[2]):
            name = parts[1]
        return quote(name or urlsplit(url).path or url, 60) + (f", status {status}" if status and status >= 400 else "")

    def _add(self, record: _StepRecord, arguments: Arguments) -> None:
        self._recent_words.append(set(_WORD.findall(f"{list(arguments.values())} {record.text}")))
        own = set().union(*self._recent_words)
        words = _WORD.findall(record.remark.replace("Still shown:", "Shown:"))
        record.words = tuple(word for word in words if word not in own)
        self._records.append(record)


def _fold_key(record: _StepRecord) -> tuple[Place, str, str]:
    return record.place, record.tool, record.error.code if record.error else ""


def _folded(group: list[_StepRecord]) -> str:
    first, last = group[0], group[-1]
    if len(group) == 1:
        return f"{first.text} {first.remark}".rstrip()
    text = f"{len(group)} times: {first.text}"
    if last.text != first.text:
        text += f" … {last.text}"
    # The exception is what matters, so the rarest come first.
    kinds = sorted(_rounds_by_remark(group), key=len)
    for kind in kinds[:_MAX_REMARKS]:
        number, record = kind[-1]
        if len(kind) == len(group):
            text += f" {record.remark}"
        elif len(kind) == 1:
            text += f"\n  Time {number}: {record.text} {record.remark}"
        else:
            text += f"\n  {len(kind)} times, as time {number}: {record.remark}"
    if len(kinds) > _MAX_REMARKS:
        text += f"\n  +{sum(map(len, kinds[_MAX_REMARKS:]))} times with other messages"
    return text


def _rounds_by_remark(group: list[_StepRecord]) -> list[list[tuple[int, _StepRecord]]]:
    """The numbered rounds that have a remark, with those that say the same together.

    Numbers that differ in most rounds, such as ids, do not count. A number that most rounds share, such as a
    status, does.
    """
    rounds = [(number, record) for number, record in enumerate(group, 1) if record.remark]
    usual = Counter(word for _, record in rounds for word in set(record.words) if _has_digit(word))
    shared = {word for word, times in usual.items() if times > max(len(rounds) / 2, 1)}
    alike: dict[tuple[str, ...], list[tuple[int, _StepRecord]]] = {}
    for number, record in rounds:
        key = tuple(word for word in record.words if word in shared or not _has_digit(word))
        alike.setdefault(key, []).append((number, record))
    return list(alike.values())


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_same_page(before: PageSnapshot | None, after: PageSnapshot) -> bool:
    if not before or (before.title, before.status) != (after.title, after.status):
        return False
    return urlsplit(before.url).path == urlsplit(after.url).path


def _messages(page: PageSnapshot) -> list[str]:
    boxes = notice_boxes(page.lines)
    # A class name such as "messagelist" may also be that of a mailbox's table.
    lines = [line for line in page.lines if line.box in boxes and not line.is_self_updating and not line.row]
    texts = (_words_of(line) for line in lines if not says_loading([line]))
    return list(dict.fromkeys(text for text in texts if _WORD.search(text)))


def _words_of(message: Line) -> str:
    """A message without its buttons, such as "Close". A line of nothing but links is a menu, and gives no words."""
    parts = tuple(part for part in message.parts if not isinstance(part, Control) or part.role != "button")
    if all(part.role != "clickable" if isinstance(part, Control) else part == " " for part in parts):
        return ""
    return collapse_whitespace(Line(message.box, message.kind, parts).text())
