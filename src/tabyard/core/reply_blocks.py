"""The typed blocks that a reply is made of. Code reads and combines blocks; only `render` makes text of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tabyard.core.untrusted_text import CLOSE, OPEN, fence_verbatim

NoticeKind = Literal[
    "asked_browser",
    "blocked",
    "brief_text",
    "caught",
    "certificate",
    "challenge",
    "clipboard",
    "crash",
    "dialog",
    "download",
    "engine",
    "failed_request",
    "failed_resource",
    "file_chooser",
    "http_auth",
    "loading",
    "mock",
    "over_budget",
    "partial",
    "pending",
    "popup_refused",
    "script_error",
    "self_changes",
    "session",
    "tabs",
    "trackers",
]


@dataclass(frozen=True)
class Block:
    """One part of a reply. A plain block is Tabyard's own words in answer to the call."""

    text: str


@dataclass(frozen=True)
class Step(Block):
    """What an action did, such as `Clicked e5 button "Save".` `detail` follows on the same line."""

    action: str
    detail: str = ""

    def followed_by(self, *sentences: str) -> "Step":
        return replace(self, detail=" ".join(filter(None, [self.detail, *sentences])))


@dataclass(frozen=True)
class Notice(Block):
    """Something that the agent did not ask about and must know, such as a download or a blocked request."""

    kind: NoticeKind


@dataclass(frozen=True)
class SavedFile(Notice):
    """The notice of a download that is in the downloads folder. `earlier_path` is set if it was renamed."""

    path: Path
    earlier_path: Path | None = None


@dataclass(frozen=True)
class Change(Block):
    """What became of the page after a step.

    `changed` and `changed_by_itself` introduce the page text that follows. `none` says that nothing lasting changed.
    """

    kind: Literal["changed", "changed_by_itself", "none"]


@dataclass(frozen=True)
class PageText(Block):
    """Text that comes from the page. Unless it was asked for as JSON or CSV, it is between `<untrusted>` markers."""

    def unmarked(self) -> Block:
        return Block(self.text.removeprefix(OPEN + "\n").removesuffix("\n" + CLOSE))


@dataclass(frozen=True)
class More(Block):
    """What did not fit the reply, and the call that gets it."""


def render(blocks: Iterable[Block]) -> str:
    """A line for each block, except that a change goes on the line of its step."""
    lines: list[str] = []
    previous = None
    for block in blocks:
        if isinstance(block, Step) and block.detail:
            lines.append(f"{block.text} {block.detail}")
        elif isinstance(block, Change) and isinstance(previous, Step | Change):
            lines[-1] += f" {block.text}"
        else:
            lines.append(block.text)
        previous = block
    return "\n".join(lines)


def without_page(blocks: Iterable[Block]) -> list[Block]:
    """The blocks that still make sense when the page's text is left out."""
    kept = (block for block in blocks if not isinstance(block, PageText | More))
    return [block for block in kept if not isinstance(block, Change) or block.kind == "none"]


def cut_data(text: str, limit: int, advice: str = "") -> list[Block]:
    """Data from a page, and a line that says so if it is longer than `limit`."""
    blocks: list[Block] = [PageText(fence_verbatim(text[:limit]))]
    if len(text) > limit:
        blocks.append(More(f"Cut at {limit} of {len(text)} characters{advice}."))
    return blocks
