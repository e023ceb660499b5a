"""The plain state of a tab, in groups by how long it lasts and who changes it."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.engines.capabilities import MissingCapability
from tabyard.browser.page.document import Document
from tabyard.browser.page.side_effects import SideEffects
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.browser.view.page_summary import PageSummary
from tabyard.core.json_types import Json


@dataclass
class ActionState:
    """What the running call has done and found in a tab. The tab gets a new one when the call ends."""

    # None until the call has begun to act.
    started_at: float | None = None
    # The documents that it acts in, and their confirmations that they know of it.
    documents: list[Document] = field(default_factory=list)
    confirmations: list[asyncio.Future[Json]] = field(default_factory=list)
    # Its latest snapshot of the page.
    snapshot: PageSnapshot | None = None
    # Selector searches that were sent along with a snapshot, by document and arguments, until they are used.
    searches: dict[tuple[Document, tuple[object, ...]], asyncio.Future[Json]] = field(default_factory=dict)
    # What each of those documents last reported of the action.
    side_effects: dict[Document, SideEffects] = field(default_factory=dict)
    expected_popups: list[str] = field(default_factory=list)
    expects_download: bool = False
    # Controls whose surrounding text changed when this call loaded the page again on another engine.
    stale_keys: set[ElementKey] = field(default_factory=set)


@dataclass
class ScreenshotTransform:
    """Where a screenshot lies on the page, so that its pixels can be turned into a point."""

    commit: int
    scale: float
    # The page coordinates of its corner; None if it showed the viewport.
    origin: tuple[float, float] | None


@dataclass
class AgentView:
    """What the agent knows of a tab from the replies that it got. An action's changes are measured from here."""

    snapshot: PageSnapshot | None = None
    # The page of the latest view that was of the whole page.
    last_whole: PageSnapshot | None = None
    had_dialog: bool = False
    screenshot: ScreenshotTransform | None = None


@dataclass
class EngineGaps:
    """Where an engine other than Chromium has fallen short in a tab."""

    # What the page tried and the engine could not do, until a reply has said so.
    missing: deque[MissingCapability] = field(default_factory=lambda: deque(maxlen=3))
    # Why Chromium may show something else than the latest snapshot does.
    fallback_reason: str | None = None
    # How long the agent has waited for this page to change. Loaded again elsewhere, it may need as long.
    waited_s: float = 0


@dataclass
class CrashInfo:
    """Why a tab has no page any more."""

    cause: str
    # The page passed a budget. It would only do so again, so it is not reloaded.
    is_final: bool = False
    # Nothing is known of what had been entered in the page.
    is_content_unknown: bool = False
    # The page as the agent last saw it, if the tab was open in another process.
    summary: PageSummary | None = None


@dataclass
class FileChooser:
    """A file chooser that the page has opened, and that waits for an upload."""

    cdp: CdpSession
    node: int
    multiple: bool
